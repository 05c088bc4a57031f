package zedline

import (
	"errors"
	"math/bits"
	"sync/atomic"
	"unsafe"
)

// The layout of the shared file, in bytes. Zedline's docs/ring.md describes it.
const (
	ringMagic      = 0x3130474e49524c5a // "ZLRING01"
	serverAsleepAt = 128
	clientAsleepAt = 256
	requestsReadAt = 384
	repliesReadAt  = 512
	ringsAt        = 640
	wordBytes      = 8
	lineBytes      = 64
	minRingLines   = 4
)

var errCorruptRing = errors.New("the ring is corrupt")

// ringMemory is the client's side of the two rings. Positions count lines and never wrap.
// Whatever comes from shared memory is read once and checked.
type ringMemory struct {
	shared []byte
	lines  uint64
	read   uint64
	// readPublished is what the server has been told of read.
	readPublished uint64
	written       uint64
	// The lines from written up to cleared start with a zero word.
	cleared uint64
	// The lines before writable may be written, as far as is known.
	writable uint64
	// hasPublished is whether anything was published since the server was last checked for sleep.
	hasPublished bool
}

func newRingMemory(shared []byte) (ringMemory, error) {
	lines := uint64(max(len(shared)-ringsAt, 0)) / (2 * lineBytes)
	m := ringMemory{shared: shared, lines: lines, cleared: lines, writable: lines}
	fits := lines >= minRingLines && bits.OnesCount64(lines) == 1
	if !fits || m.word(0).Load() != ringMagic {
		return m, errors.New("the ring's layout is unknown")
	}
	return m, nil
}

func (m *ringMemory) word(at uint64) *atomic.Uint64 {
	// The mapping starts on a page, its size and every offset are multiples of 8, and the index is checked.
	return (*atomic.Uint64)(unsafe.Pointer(&m.shared[at]))
}

func (m *ringMemory) requestAt(line uint64) uint64 { return ringsAt + line&(m.lines-1)*lineBytes }

func (m *ringMemory) replyAt(line uint64) uint64 { return m.requestAt(line) + m.lines*lineBytes }

// longestRecord is how many bytes a record at this line can carry if it may take that many lines.
func (m *ringMemory) longestRecord(line, lines uint64) uint64 {
	return min(minRoom, min(lines, m.lines-line&(m.lines-1))*lineBytes) - wordBytes
}

func recordLines(length uint64) uint64 { return (wordBytes + length + lineBytes - 1) / lineBytes }

// write publishes as much as there is room for, and returns the rest.
func (m *ringMemory) write(rest []byte) ([]byte, error) {
	for len(rest) > 0 {
		if hasRoom, err := m.hasRoom(); !hasRoom {
			return rest, err
		}
		length := min(uint64(len(rest)), m.longestRecord(m.written, m.writable-m.written-1))
		at := m.requestAt(m.written)
		m.written += recordLines(length)
		// The server reads the next line at once, and must not mistake its old contents for a length.
		m.clear(m.written)
		copy(m.shared[at+wordBytes:], rest[:length])
		m.word(at).Store(length)
		rest, m.hasPublished = rest[length:], true
		// Clearing ahead while the server works takes those cache misses off the next record's critical path.
		for line := m.written + 1; line < min(m.written+3, m.writable); line++ {
			m.clear(line)
		}
	}
	return nil, nil
}

// clear needs no atomic store, as the server reads the line only after a later atomic store publishes it.
func (m *ringMemory) clear(line uint64) {
	if line >= m.cleared {
		*(*[wordBytes]byte)(m.shared[m.requestAt(line):]) = [wordBytes]byte{}
		m.cleared = line + 1
	}
}

// hasRoom looks for a line and one more to clear. It loads the server's position only when room is short.
func (m *ringMemory) hasRoom() (bool, error) {
	if m.writable-m.written <= m.lines/4 {
		read := m.word(requestsReadAt).Load()
		if read < m.writable-m.lines || read > m.written {
			return false, errCorruptRing
		}
		m.writable = read + m.lines
	}
	return m.writable-m.written > 1, nil
}

// nextLength is the word that stays 0 until the next record has arrived.
func (m *ringMemory) nextLength() *atomic.Uint64 { return m.word(m.replyAt(m.read)) }

// readRecord copies out the next record and returns its length, or 0 if there is none.
func (m *ringMemory) readRecord(room []byte) (int, error) {
	length := m.nextLength().Load()
	if length == 0 {
		return 0, nil
	}
	if length > m.longestRecord(m.read, m.lines) {
		return 0, errCorruptRing
	}
	copy(room[:length], m.shared[m.replyAt(m.read)+wordBytes:])
	m.read += recordLines(length)
	if m.read-m.readPublished > m.lines/4 {
		m.word(repliesReadAt).Store(m.read)
		m.readPublished, m.hasPublished = m.read, true
	}
	return int(length), nil
}

// mustWakeServer reports whether to ring the doorbell. Go's atomics are sequentially consistent,
// so either the server sees the news or this sees it asleep.
func (m *ringMemory) mustWakeServer() bool {
	hadPublished := m.hasPublished
	m.hasPublished = false
	return hadPublished && m.word(serverAsleepAt).Load() != 0 && m.word(serverAsleepAt).Swap(0) != 0
}
