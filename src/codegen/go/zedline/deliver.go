package zedline

import (
	"context"
	"errors"
	"time"
)

const retryPause = 50 * time.Millisecond

// deliver settles every call of a batch, and returns the first error. It reconnects, follows redirects and
// waits out a failover, but never sends a write again that may have run.
func (r *router) deliver(ctx context.Context, b *batch) error {
	var retries retrier
	wasResent := false
	for err := b.rejection; !b.isSettled(); {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			b.failRest(err)
			break
		}
		node, problem, hasFailed := r.attempt(ctx, b, wasResent)
		if problem == nil {
			continue
		}
		if r.isClosed.Load() {
			problem = ErrClosed
		} else if ctx.Err() == nil {
			r.learn(node, problem)
		}
		isUnreachable := errors.Is(problem, ErrConnection) || errors.Is(problem, ErrTimeout)
		switch {
		case hasFailed && !wasResent && errors.Is(problem, ErrConnection) && b.isPartRepeatable():
			wasResent = true
		case hasFailed:
			b.abandon(problem)
		case r.staysLocal && errors.Is(problem, ErrMoved):
			b.failPart(&ServerError{ErrInvalid, "another node of the cluster is needed, but " + unencrypted})
		case isTransient(problem) || isUnreachable && r.isCluster.Load():
			err = retries.pause(ctx, r.config.FailoverTimeout, problem)
		default:
			err = problem
		}
	}
	return b.firstError()
}

// prepare delivers requests that set up the state of one connection, and returns that connection.
func (r *router) prepare(ctx context.Context, b *batch) (*connection, error) {
	// Such state ends with its connection, so setting it up again does no harm.
	for i := range b.calls {
		b.calls[i].isRepeatable = true
	}
	b.keepsConnection = true
	err := r.deliver(ctx, b)
	if err == nil {
		return b.kept, nil
	}
	if b.kept != nil {
		b.kept.pool.release(b.kept, false, false)
	}
	return nil, err
}

// attempt sends one part. hasFailed means that the problem came after sending, so the part may have run.
func (r *router) attempt(ctx context.Context, b *batch, isResend bool) (node *pool, problem error, hasFailed bool) {
	if next := b.next(); b.awaitsReplicas(next) && r.isCluster.Load() {
		node, problem = r.waitOnEveryShard(ctx, b, next)
		return node, problem, false
	}
	if node, problem = r.route(ctx, b); problem != nil {
		return nil, problem, false
	}
	// Blocking calls bypass MaxConnections, or they could starve the calls that would unblock them.
	takesTurn := !b.mayBlock && !b.keepsConnection
	c, problem := node.acquire(ctx, takesTurn, isResend || !b.isPartRepeatable())
	if problem != nil {
		return node, problem, false
	}
	refusal, failure := c.exchange(ctx, b, r.config.Timeout)
	if b.keepsConnection && refusal == nil && failure == nil {
		b.kept = c
		return node, nil, false
	}
	node.release(c, takesTurn, failure == nil && !b.keepsConnection)
	if b.keepsConnection {
		// The state that the successful requests set up is lost with the connection.
		b.unsettle()
	}
	if failure != nil {
		return node, failure, true
	}
	return node, refusal, false
}

// A retrier paces the attempts of one call. The second follows the first at once.
type retrier struct{ since time.Time }

// pause returns nil when it is time for the next attempt, or else the reason to give up.
func (r *retrier) pause(ctx context.Context, patience time.Duration, problem error) error {
	if r.since.IsZero() {
		r.since = time.Now()
		return nil
	}
	if time.Since(r.since) > patience {
		return problem
	}
	select {
	case <-time.After(retryPause):
		return nil
	case <-ctx.Done():
		return errors.Join(ctx.Err(), problem)
	}
}
