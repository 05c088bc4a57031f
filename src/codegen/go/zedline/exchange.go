package zedline

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// exchange sends the batch's part, and settles its calls as their replies come. Those with a transient
// refusal stay open, and it returns the first such refusal. After a failure the connection is of no more use.
func (c *connection) exchange(ctx context.Context, b *batch, timeout time.Duration) (refusal, failure error) {
	if err := c.send(b.partFrames()); err != nil {
		return nil, transportFailure(ctx, err)
	}
	if b.isAtomic {
		refusal, failure = c.readTransaction(ctx, b, timeout)
	} else {
		refusal, failure = c.readReplies(ctx, b, timeout)
	}
	if failure == nil {
		if err := c.finishSending(); err != nil {
			return nil, transportFailure(ctx, err)
		}
	}
	return refusal, failure
}

// exchangeAll is for a batch that belongs on this connection and no other. It returns the first error.
func (c *connection) exchangeAll(ctx context.Context, b *batch, timeout time.Duration) error {
	b.selectPart(nil)
	refusal, failure := c.exchange(ctx, b, timeout)
	if failure != nil {
		return failure
	}
	b.failRest(refusal)
	return b.firstError()
}

func (c *connection) readReplies(ctx context.Context, b *batch, timeout time.Duration) (firstRefusal, failure error) {
	// The calls that wait to be sent again, by slot.
	var deferred map[uint16][]*call
	for _, i := range b.part {
		each := &b.calls[i]
		frame, refusal, err := c.nextReply(ctx, b, i, timeout)
		if err != nil {
			return nil, err
		}
		if refusal != nil && isTransient(refusal) {
			if firstRefusal == nil {
				firstRefusal, deferred = refusal, map[uint16][]*call{}
			}
			slot, _ := b.slot(each)
			each.err, deferred[slot] = refusal, append(deferred[slot], each)
			continue
		}
		if refusal != nil {
			each.fail(refusal)
		} else if err := b.accept(each, frame); err != nil {
			return nil, err
		}
		if deferred != nil && each.keyEnd != 0 {
			// Retrying earlier requests for this slot would now run them out of order.
			slot, _ := b.slot(each)
			for _, overtaken := range deferred[slot] {
				overtaken.fail(overtaken.err)
			}
			delete(deferred, slot)
		}
	}
	return firstRefusal, nil
}

func (c *connection) readTransaction(ctx context.Context, b *batch, timeout time.Duration) (refusal, failure error) {
	var frame []byte
	last := len(b.calls) - 1
	for i := range b.calls {
		var refused error
		if frame, refused, failure = c.nextReply(ctx, b, i, timeout); failure != nil {
			return nil, failure
		}
		if refused == nil && i > 0 && i < last && templateOf(frame) != idQueuedReply {
			return nil, malformed("a request of a transaction was not queued")
		}
		if refusal == nil {
			refusal = refused
		}
	}
	var moved *redirection
	slot, hasKey := b.leadingSlot()
	switch template := templateOf(frame); {
	case template == idExecReply:
		return nil, c.readResults(ctx, b, frame, timeout)
	case template == idNullReply:
		refusal = ErrConflict
	case refusal == nil:
		return nil, malformed("it does not answer Exec")
	case errors.As(refusal, &moved) && hasKey && moved.Slot != slot:
		refusal = &ServerError{ErrCrossSlot, "the keys of a transaction must share a slot"}
	case isTransient(refusal):
		return refusal, nil
	}
	b.failRest(refusal)
	return nil, nil
}

// readResults reads the replies that follow ExecReply.
func (c *connection) readResults(ctx context.Context, b *batch, exec []byte, timeout time.Duration) error {
	last := len(b.calls) - 1
	if count, err := decodeFrame(&b.reader, exec, decodeExecReply); err != nil || count != uint64(last-1) {
		return malformed("a transaction has the wrong number of replies")
	}
	// It has run, so it must not be sent again, even if all that is unanswered are reads.
	b.calls[last].isRepeatable = false
	for i := 1; i < last; i++ {
		frame, refusal, err := c.nextReply(ctx, b, i, timeout)
		if refusal != nil {
			b.calls[i].fail(refusal)
		} else if err == nil {
			err = b.accept(&b.calls[i], frame)
		}
		if err != nil {
			return err
		}
	}
	b.calls[0].isSettled, b.calls[last].isSettled = true, true
	return nil
}

// nextReply returns the reply to the call at that place, and the refusal that it holds, if any.
func (c *connection) nextReply(
	ctx context.Context, b *batch, place int, timeout time.Duration,
) (frame []byte, refusal, failure error) {
	if wait := b.calls[place].wait; wait > Forever-timeout {
		timeout = 0
	} else if timeout > 0 {
		timeout += wait
	}
	for {
		if frame, failure = c.nextFrame(ctx, timeout); failure != nil {
			return nil, nil, failure
		}
		if b.onPush == nil || !isPush(templateOf(frame)) {
			break
		}
		if failure = b.onPush(frame); failure != nil {
			return nil, nil, failure
		}
	}
	refusal = refusalIn(frame)
	switch isExpected := correlationOf(frame) == uint64(place+1); {
	case refusal != nil && errors.Is(refusal, ErrMalformed):
		return nil, nil, refusal
	case refusal != nil && !isExpected:
		// An error about the connection as a whole, which the server then closes.
		return nil, nil, fmt.Errorf("%w: %v", ErrConnection, refusal)
	case !isExpected:
		return nil, nil, malformed("it answers another request")
	}
	return frame, refusal, nil
}
