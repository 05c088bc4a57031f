package zedline

import (
	"context"
	"errors"
	"fmt"
)

// Pending is the result of a request in a [Pipeline] or a [Transaction].
type Pending[T any] struct {
	value  T
	err    error
	decode func(*reader) T
}

// Result returns the request's own result. Before Exec, the error is [ErrPending].
func (p *Pending[T]) Result() (T, error) { return p.value, p.err }

// Value returns the result, for use after an Exec that returned nil. Otherwise it may be the zero value.
func (p *Pending[T]) Value() T { return p.value }

func (p *Pending[T]) accept(r *reader, frame []byte) (err error) {
	if p.value, err = decodeFrame(r, frame, p.decode); err == nil {
		p.err = nil
	}
	return err
}

func (p *Pending[T]) fail(err error) { p.err = err }

// Queue has a method for each request, which queues it. [Pipeline] and [Transaction] embed it.
// It is not safe for concurrent use.
type Queue struct {
	client   *Client
	isAtomic bool
	// queued is nil while nothing is.
	queued *batch
}

func (q *Queue) batch() *batch {
	if q.queued == nil {
		q.queued = newBatch()
		if q.isAtomic {
			q.queued.isAtomic = true
			q.queued.encodeMulti()
			q.queued.last().isRepeatable = true
		}
	}
	return q.queued
}

// take returns the queued requests, and leaves the queue empty.
func (q *Queue) take() *batch {
	b := q.batch()
	q.queued = nil
	if q.isAtomic {
		b.encodeExec()
		// Whether it may be sent again depends on the requests within.
		b.last().isRepeatable = true
	}
	return b
}

// pending attaches a result to the request that was queued last.
func pending[T any](b *batch, decode func(*reader) T) *Pending[T] {
	result := &Pending[T]{err: ErrPending, decode: decode}
	b.last().sink = result
	return result
}

// Pipeline queues requests and sends them together. Other clients' requests may run between them.
type Pipeline struct{ Queue }

// Pipeline returns an empty pipeline.
func (c *Client) Pipeline() *Pipeline { return &Pipeline{Queue{client: c}} }

// Exec sends the queued requests, reads their results, and leaves the pipeline empty for more. A refused
// request does not stop the others. The error is the first of theirs, or before that [ErrOutcomeUnknown].
// If one has a bad argument, none is sent.
func (p *Pipeline) Exec(ctx context.Context) error {
	b := p.take()
	defer b.recycle()
	return p.client.router.deliver(ctx, b)
}

// Transaction queues requests and runs them atomically. In a cluster its keys must share a slot.
type Transaction struct {
	Queue
	// watching has the watched keys, or is nil.
	watching    *connection
	watchedSlot uint16
}

// Transaction returns an empty transaction.
func (c *Client) Transaction() *Transaction {
	return &Transaction{Queue: Queue{client: c, isAtomic: true}}
}

// Watch returns a transaction that does nothing if one of the keys changes before its Exec. Read them through
// the client meanwhile. It holds a connection, so defer its Close.
func (c *Client) Watch(ctx context.Context, keys ...string) (*Transaction, error) {
	b := newBatch()
	defer b.recycle()
	b.encodeWatch(keys)
	slot, _ := b.leadingSlot()
	watching, err := c.router.prepare(ctx, b)
	if err != nil {
		return nil, err
	}
	t := c.Transaction()
	t.watching, t.watchedSlot = watching, slot
	return t, nil
}

// Exec runs the queued requests, and ends the watch. Nothing has run if it returns [ErrConflict], or the error
// of a request that was refused while queueing. A request that fails while it runs does not stop the others.
func (t *Transaction) Exec(ctx context.Context) error {
	b := t.take()
	defer b.recycle()
	if t.watching == nil {
		return t.client.router.deliver(ctx, b)
	}
	isReusable := t.execWatched(ctx, b)
	t.watching.pool.release(t.watching, false, isReusable)
	t.watching = nil
	return b.firstError()
}

// execWatched settles the batch, and reports whether the connection is sound and watches nothing.
func (t *Transaction) execWatched(ctx context.Context, b *batch) bool {
	router := &t.client.router
	problem := errors.Join(b.rejection, ctx.Err())
	if router.isClosed.Load() {
		problem = ErrClosed
	} else if problem == nil && t.watching.hasEnded() {
		problem = fmt.Errorf("%w: the connection that watched it has closed", ErrConflict)
	}
	if problem != nil {
		b.failRest(problem)
		return false
	}
	b.watchedSlot = Some(t.watchedSlot)
	b.selectPart(nil)
	refusal, failure := t.watching.exchange(ctx, b, router.config.Timeout)
	switch {
	case errors.Is(failure, ErrConnection) && b.isPartRepeatable():
		b.failRest(fmt.Errorf("%w: %v", ErrConflict, failure))
	case failure != nil:
		b.abandon(failure)
	case refusal != nil:
		router.learn(t.watching.pool, refusal)
		b.failRest(fmt.Errorf("%w: %v", ErrConflict, refusal))
	}
	return refusal == nil && failure == nil
}

// Close drops the queued requests and ends the watch. After Exec it does nothing.
func (t *Transaction) Close() error {
	t.queued = nil
	if c := t.watching; c != nil {
		var b batch
		b.encodeUnwatch()
		err := c.exchangeAll(context.Background(), &b, min(t.client.router.config.ConnectTimeout, clusterConnectTimeout))
		c.pool.release(c, false, err == nil)
		t.watching = nil
	}
	return nil
}
