package zedline

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"
)

// The frame's header, in bytes. Zedline's docs/protocol.md describes it.
const (
	encodingAt      = 4
	blockLengthAt   = 6
	templateAt      = 8
	schemaAt        = 10
	versionAt       = 12
	blockAt         = 14
	minFrameBytes   = blockAt + 8
	littleEndianSBE = 0xEB50
	maxRequestBytes = 512 << 20
	// A reply's content has at most 1 GiB.
	maxReplyBytes = 1<<30 + 1<<20
)

// A block is the fixed fields of a message or of a group's entry.
type block []byte

func (f block) putUint8(at int, value uint8)    { f[at] = value }
func (f block) putUint16(at int, value uint16)  { binary.LittleEndian.PutUint16(f[at:], value) }
func (f block) putUint32(at int, value uint32)  { binary.LittleEndian.PutUint32(f[at:], value) }
func (f block) putUint64(at int, value uint64)  { binary.LittleEndian.PutUint64(f[at:], value) }
func (f block) putInt64(at int, value int64)    { f.putUint64(at, uint64(value)) }
func (f block) putDouble(at int, value float64) { f.putUint64(at, math.Float64bits(value)) }

func (f block) putBool(at int, value bool) {
	f[at] = 0
	if value {
		f[at] = 1
	}
}

func (f block) putOptionalBool(at int, flag Optional[bool]) {
	f[at] = math.MaxUint8
	if value, isSet := flag.Get(); isSet {
		f.putBool(at, value)
	}
}

// begin starts a request, and returns its block. Its correlation id is its place in the batch, from 1.
func (b *batch) begin(m method, blockLength int) block {
	b.calls = append(b.calls, call{method: m, start: len(b.frames)})
	header := b.block(blockAt + blockLength)
	binary.BigEndian.PutUint16(header[encodingAt:], littleEndianSBE)
	header.putUint16(blockLengthAt, uint16(blockLength))
	header.putUint16(templateAt, m.id)
	header.putUint16(schemaAt, schemaID)
	header.putUint16(versionAt, schemaVersion)
	header.putUint64(blockAt, uint64(len(b.calls)))
	return header[blockAt:]
}

// end completes the request.
func (b *batch) end() {
	last := b.last()
	last.end = len(b.frames)
	if last.end-last.start > maxRequestBytes {
		b.reject("the request", "is longer than 512 MiB")
	}
	binary.BigEndian.PutUint32(b.frames[last.start:], uint32(last.end-last.start))
}

// block appends room that the caller fills entirely, before anything else is appended.
func (b *batch) block(size int) block {
	start := len(b.frames)
	b.frames = slices.Grow(b.frames, size)[:start+size]
	return b.frames[start:]
}

func (b *batch) group(blockLength uint16, count int) {
	header := b.block(6)
	header.putUint16(0, blockLength)
	header.putUint32(2, uint32(count))
}

func (b *batch) data(value string) {
	b.frames = append(binary.LittleEndian.AppendUint32(b.frames, uint32(len(value))), value...)
}

// key is data that routes the request, unless an earlier key does.
func (b *batch) key(value string) {
	b.data(value)
	if last := b.last(); last.keyEnd == 0 {
		last.keyStart, last.keyEnd = len(b.frames)-len(value), len(b.frames)
	}
}

// reject keeps the whole batch from being sent.
func (b *batch) reject(name, problem string) {
	if b.rejection == nil {
		b.rejection = fmt.Errorf("%w: %s %s", ErrArgument, name, problem)
	}
}

// atMostOne returns the options that a method was given.
func atMostOne[T any](b *batch, options []T) (only T) {
	if len(options) > 1 {
		b.reject("a method", "takes at most one value of options")
	}
	if len(options) > 0 {
		return options[0]
	}
	return only
}

func (b *batch) number(name string, score Score) (value float64, isExact bool) {
	value, isExact = score.double()
	if math.IsNaN(value) {
		b.reject(name, "is missing or NaN")
	}
	return value, isExact
}

// putScore sends an integer as its twin, beside the same number or else NaN.
func (b *batch) putScore(f block, at, twinAt int, name string, score Score) {
	value, isExact := b.number(name, score)
	twin := int64(math.MinInt64)
	if score.IsInt() {
		twin = int64(score.bits)
	}
	if !isExact {
		value = math.NaN()
	}
	f.putDouble(at, value)
	f.putInt64(twinAt, twin)
}

// exactDouble is for a score that has no twin.
func (b *batch) exactDouble(name string, score Score) float64 {
	value, isExact := b.number(name, score)
	if !isExact {
		b.reject(name, "is an integer that a double would round: use Zinsert")
	}
	return value
}

func (b *batch) unsigned(name string, value Optional[int], fallback uint64) uint64 {
	if !value.present {
		return fallback
	}
	if value.value < 0 {
		b.reject(name, "is negative")
	}
	return uint64(value.value)
}

func signed(value Optional[int], fallback int64) int64 {
	if !value.present {
		return fallback
	}
	return int64(value.value)
}

func (b *batch) duration(name string, value Optional[time.Duration], fallback uint64) uint64 {
	if !value.present {
		return fallback
	}
	if value.value < 0 {
		b.reject(name, "is negative")
	}
	return uint64(milliseconds(value.value))
}

// blocking notes how long the request waits, and returns that as the server reads it: there 0 is for ever.
// A wait of zero or less, such as the time until a deadline that has passed, becomes noWait.
func (b *batch) blocking(wait time.Duration, noWait uint64) uint64 {
	if wait <= 0 {
		return noWait
	}
	// A read that waits may ask for what comes next, so a repeat could skip something.
	b.last().wait, b.last().isRepeatable, b.mayBlock = wait, false, true
	if wait == Forever {
		return 0
	}
	return uint64(milliseconds(wait))
}

func (b *batch) requiredExpiry(expiry Expiry) int64 {
	if !expiry.milliseconds.present {
		b.reject("the expiry", "is missing")
	}
	return expiry.milliseconds.value
}
