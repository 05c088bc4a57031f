package zedline

import (
	"encoding/binary"
	"math"
)

// firstFrame returns the frame at the start of bytes, or nil if not all of it is there.
func firstFrame(bytes []byte) ([]byte, error) {
	if len(bytes) < minFrameBytes {
		return nil, nil
	}
	length := binary.BigEndian.Uint32(bytes)
	isOurs := binary.BigEndian.Uint16(bytes[encodingAt:]) == littleEndianSBE && block(bytes).uint16(schemaAt) == schemaID
	if !isOurs || length < minFrameBytes || length > maxReplyBytes {
		return nil, malformed("it is not a frame of Zedline's; is this the SBE port, and is TLS right?")
	}
	if len(bytes) < int(length) {
		return nil, nil
	}
	return bytes[:length], nil
}

func templateOf(frame []byte) uint16 { return block(frame).uint16(templateAt) }

func correlationOf(frame []byte) uint64 { return block(frame).uint64(blockAt) }

// A reader walks through one frame. Past the frame's end it returns nothing, and notes that it failed.
type reader struct {
	frame []byte
	at    int
	// copied is the frame as a string. All byte strings are cut from it, which costs one allocation.
	copied    string
	hasFailed bool
}

// decodeFrame runs a decoder. The reader is the caller's, so that none is allocated.
func decodeFrame[T any](r *reader, frame []byte, decode func(*reader) T) (T, error) {
	r.frame, r.at, r.hasFailed = frame, blockAt, false
	value := decode(r)
	r.frame, r.copied = nil, ""
	if r.hasFailed {
		var none T
		return none, malformed("its parts do not fit together")
	}
	return value, nil
}

func (r *reader) take(size int) block {
	if uint(size) > uint(len(r.frame)-r.at) {
		r.hasFailed = true
		return nil
	}
	r.at += size
	return r.frame[r.at-size : r.at]
}

// block returns the message's fixed fields. A later version of the schema may have more than are needed.
func (r *reader) block(needed int) block {
	size := int(block(r.frame).uint16(blockLengthAt))
	r.hasFailed = r.hasFailed || size < needed
	return r.take(size)
}

// group returns the size of each entry's block and their number, which the rest of the frame has room for.
func (r *reader) group(needed, byteStrings int) (size, count int) {
	header := r.take(6)
	size = int(header.uint16(0))
	claimed := uint64(header.uint32(2))
	if r.hasFailed || size < needed || claimed*uint64(max(size+4*byteStrings, 1)) > uint64(len(r.frame)-r.at) {
		r.hasFailed = true
		return 0, 0
	}
	return size, int(claimed)
}

func (r *reader) data() string {
	rest := r.frame[r.at:]
	if len(rest) < 4 || uint64(binary.LittleEndian.Uint32(rest)) > uint64(len(rest)-4) {
		r.hasFailed = true
		return ""
	}
	if r.copied == "" {
		r.copied = string(r.frame)
	}
	start := r.at + 4
	r.at = start + int(binary.LittleEndian.Uint32(rest))
	return r.copied[start:r.at]
}

// share cuts the next count items off all.
func share[T any](r *reader, all *[]T, count uint64) []T {
	if count > uint64(len(*all)) {
		r.hasFailed = true
		return nil
	}
	part := (*all)[:count:count]
	*all = (*all)[count:]
	return part
}

func pairsToMap(pairs []Pair) map[string]string {
	all := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		all[pair.Name] = pair.Value
	}
	return all
}

// decodeSuccess is for a request that is answered by OkReply or NullReply.
func decodeSuccess(r *reader) bool { return templateOf(r.frame) != idNullReply }

// field returns the bytes of a field. If the block is too short to have it, they are all ones, which is the null
// value of every unsigned type.
func (f block) field(at, size int) []byte {
	if len(f) < at+size {
		return allOnes[:size]
	}
	return f[at : at+size]
}

var allOnes = [8]byte{255, 255, 255, 255, 255, 255, 255, 255}

func (f block) uint8(at int) uint8   { return f.field(at, 1)[0] }
func (f block) uint16(at int) uint16 { return binary.LittleEndian.Uint16(f.field(at, 2)) }
func (f block) uint32(at int) uint32 { return binary.LittleEndian.Uint32(f.field(at, 4)) }
func (f block) uint64(at int) uint64 { return binary.LittleEndian.Uint64(f.field(at, 8)) }

func (f block) int64(at int) int64 {
	if len(f) < at+8 {
		return math.MinInt64
	}
	return int64(f.uint64(at))
}

// A uint64's null value has the bits of a NaN.
func (f block) double(at int) float64 { return math.Float64frombits(f.uint64(at)) }

// score joins a double and its twin, which applies if the double is NaN or equals it.
func (f block) score(at, twinAt int) Score {
	value := f.double(at)
	if len(f) >= twinAt+8 {
		if twin := f.int64(twinAt); value == float64(twin) || math.IsNaN(value) && twin != math.MinInt64 {
			return Int(twin)
		}
	}
	return Float(value)
}
