package zedline

import (
	"errors"
	"sync"
	"time"
)

// A method is what the runtime needs to know about a request.
type method struct {
	id uint16
	// reply is the template of its result, or anyReply.
	reply     uint16
	mayBeNull bool
	// isRepeatable is whether it changes nothing, and so may be sent again.
	isRepeatable bool
}

const anyReply = 0

// A sink takes the outcome of a pipelined request.
type sink interface {
	accept(r *reader, frame []byte) error
	fail(err error)
}

// A call is one request of a batch.
type call struct {
	method
	isSettled bool
	// These are places in the batch's frames. keyEnd is 0 if it has no key.
	start, end, keyStart, keyEnd int
	// wait is how long it asks to block.
	wait time.Duration
	// sink is nil if the reply goes to the batch's own buffer.
	sink sink
	// err is its outcome once it is settled, and before that the last transient refusal.
	err error
}

// A batch is requests that are sent together: one call, a pipeline or a transaction.
type batch struct {
	frames []byte
	calls  []call
	// rejection is the first bad argument.
	rejection error
	mayBlock  bool
	// isAtomic means that the first call is Multi and the last is Exec.
	isAtomic bool
	// watchedSlot is the slot of a transaction's watched keys, which decides its node.
	watchedSlot Optional[uint16]
	// keepsConnection means that all calls go over one connection, which is then left in kept.
	keepsConnection bool
	kept            *connection
	// onPush takes the pushes that arrive between the replies.
	onPush func(frame []byte) error
	// part has the places of the calls that the present attempt sends.
	part []int
	// reply is the frame that last answered a call without a sink.
	reply  []byte
	reader reader
}

// maxIdleBuffer is the most that a buffer keeps between uses.
const maxIdleBuffer = 1 << 20

var batches = sync.Pool{New: func() any { return new(batch) }}

func newBatch() *batch { return batches.Get().(*batch) }

func (b *batch) recycle() {
	if max(cap(b.frames), cap(b.reply)) <= maxIdleBuffer {
		clear(b.calls)
		b.frames, b.calls, b.rejection, b.mayBlock = b.frames[:0], b.calls[:0], nil, false
		b.isAtomic, b.keepsConnection, b.kept, b.onPush = false, false, nil, nil
		b.watchedSlot = Optional[uint16]{}
		batches.Put(b)
	}
}

func (b *batch) last() *call { return &b.calls[len(b.calls)-1] }

// slot returns the hash slot of a call's key, if it has one.
func (b *batch) slot(c *call) (uint16, bool) {
	return hashSlot(b.frames[c.keyStart:c.keyEnd]), c.keyEnd != 0
}

// leadingSlot is the slot of the watched keys, or else of the first unsettled call that has a key.
func (b *batch) leadingSlot() (uint16, bool) {
	if slot, isWatching := b.watchedSlot.Get(); isWatching {
		return slot, true
	}
	for i := range b.calls {
		if c := &b.calls[i]; !c.isSettled && c.keyEnd != 0 {
			return b.slot(c)
		}
	}
	return 0, false
}

// next returns the first unsettled call, or nil.
func (b *batch) next() *call {
	for i := range b.calls {
		if c := &b.calls[i]; !c.isSettled {
			return c
		}
	}
	return nil
}

// selectPart chooses the unsettled calls, or those of them that belong. A WaitForReplicas is sent alone, when
// the requests before it have run on whichever shards.
func (b *batch) selectPart(belongs func(*call) bool) {
	b.part = b.part[:0]
	for i := range b.calls {
		c := &b.calls[i]
		switch {
		case c.isSettled:
		case b.awaitsReplicas(c):
			if c == b.next() {
				b.part = append(b.part, i)
			}
			return
		case belongs == nil || belongs(c):
			b.part = append(b.part, i)
		}
	}
}

// awaitsReplicas reports whether every shard must answer a call. In a transaction only its own shard does.
func (b *batch) awaitsReplicas(c *call) bool { return c.id == idWaitForReplicas && !b.isAtomic }

func (b *batch) partFrames() []byte {
	if len(b.part) == len(b.calls) {
		return b.frames
	}
	var frames []byte
	for _, i := range b.part {
		frames = append(frames, b.frames[b.calls[i].start:b.calls[i].end]...)
	}
	return frames
}

// isPartRepeatable reports whether only reads of the part are unanswered.
func (b *batch) isPartRepeatable() bool {
	for _, i := range b.part {
		if c := &b.calls[i]; !c.isSettled && !c.isRepeatable {
			return false
		}
	}
	return true
}

func (b *batch) isSettled() bool { return b.next() == nil }

// unsettle marks every call as unanswered again.
func (b *batch) unsettle() {
	for i := range b.calls {
		b.calls[i].isSettled = false
	}
}

// accept settles a call with its result. It fails if that is no reply that the request can have.
func (b *batch) accept(c *call, frame []byte) error {
	template := templateOf(frame)
	if template != c.reply && c.reply != anyReply && (template != idNullReply || !c.mayBeNull) {
		return malformed("it does not suit the request")
	}
	if c.sink == nil {
		b.reply = append(b.reply[:0], frame...)
	} else if err := c.sink.accept(&b.reader, frame); err != nil {
		return err
	}
	c.isSettled, c.err = true, nil
	return nil
}

func (c *call) fail(err error) {
	c.isSettled, c.err = true, err
	if c.sink != nil {
		c.sink.fail(err)
	}
}

// failRest settles the calls that are still open as not having run.
func (b *batch) failRest(err error) {
	for i := range b.calls {
		if c := &b.calls[i]; !c.isSettled {
			c.fail(err)
		}
	}
}

// failPart settles the open calls of the part as not having run.
func (b *batch) failPart(err error) {
	for _, i := range b.part {
		if c := &b.calls[i]; !c.isSettled {
			c.fail(err)
		}
	}
}

// abandon settles the batch after its part was sent and the connection failed.
func (b *batch) abandon(reason error) {
	for _, i := range b.part {
		if c := &b.calls[i]; !c.isSettled && !c.isRepeatable {
			c.fail(outcomeUnknown(reason))
		}
	}
	b.failRest(reason)
}

// firstError returns the first call's error, or before that an unknown outcome, which must not be missed.
func (b *batch) firstError() (first error) {
	for i := range b.calls {
		if err := b.calls[i].err; err != nil && errors.Is(err, ErrOutcomeUnknown) {
			return err
		} else if first == nil {
			first = err
		}
	}
	return first
}
