package zedline

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
)

// Push is what a [Listener] receives: a [WatchPush], a [MessagePush], or one of a feed's [FeedResetPush],
// [FeedChangesPush] and [FeedPositionPush].
type Push interface{ isPush() }

// maxUnreadBytes limits the pushes that arrive during a listener's own requests and are kept for Next.
const maxUnreadBytes = 64 << 20

// An arrival is a push and the size of its frame. Without a push it marks a gap in published messages.
type arrival struct {
	push  Push
	bytes int
}

// Listener receives the pushes of watches, a feed and subscriptions, on connections of its own. It is safe for
// concurrent use, so one goroutine may subscribe while another waits in Next.
//
// If a connection is lost, Next opens another and renews what it had, with no silent gap: a watch sends its
// state again, a feed resumes or starts again with resets, and a subscription has [ErrMessagesLost].
type Listener struct {
	router *router
	// turn is the lock of the fields below it, which can be waited for with a context.
	turn        chan struct{}
	connections []*connection
	// needsRenewal is whether a connection has closed since everything was last renewed.
	needsRenewal bool
	interests    interests
	unread       []arrival
	unreadBytes  int
	isClosed     bool
	reader       reader

	mutex sync.Mutex
	// urgent counts the requests that wait for the turn. yield makes Next give it up.
	urgent int
	yield  context.CancelFunc
}

// Listen returns a listener, which connects at its first request. Defer its Close.
func (c *Client) Listen() *Listener {
	return &Listener{router: &c.router, turn: make(chan struct{}, 1), interests: newInterests()}
}

// Next waits for the next push. If the context ends first nothing is lost, and it can be called again.
// A server that cannot be reached is tried for the [Config]'s FailoverTimeout.
func (l *Listener) Next(ctx context.Context) (Push, error) {
	var retries retrier
	for {
		if err := l.lock(ctx); err != nil {
			return nil, err
		}
		push, err := l.nextOrYield(ctx)
		l.unlock()
		if push != nil {
			return push, nil
		}
		if errors.Is(err, ErrConnection) || errors.Is(err, ErrTimeout) {
			err = retries.pause(ctx, l.router.config.FailoverTimeout, err)
		} else if err == nil {
			retries = retrier{}
		}
		if err != nil {
			return nil, err
		}
	}
}

// All yields what Next returns. It goes on after [ErrMessagesLost], and ends after any other error.
func (l *Listener) All(ctx context.Context) iter.Seq2[Push, error] {
	return func(yield func(Push, error) bool) {
		for {
			push, err := l.Next(ctx)
			if !yield(push, err) || err != nil && !errors.Is(err, ErrMessagesLost) {
				return
			}
		}
	}
}

// Close ends all that the listener listens to. A waiting Next returns [ErrClosed].
func (l *Listener) Close() error {
	if l.lockUrgently(context.Background()) == nil {
		l.disconnectAll()
		l.isClosed, l.unread = true, nil
		l.unlock()
	}
	return nil
}

func (l *Listener) lock(ctx context.Context) error {
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.isClosed || l.router.isClosed.Load() {
		l.disconnectAll()
		l.unlock()
		return ErrClosed
	}
	return nil
}

func (l *Listener) unlock() { <-l.turn }

// lockUrgently takes the lock, and interrupts a Next that is waiting with it.
func (l *Listener) lockUrgently(ctx context.Context) error {
	l.mutex.Lock()
	l.urgent++
	if l.yield != nil {
		l.yield()
	}
	l.mutex.Unlock()
	err := l.lock(ctx)
	l.mutex.Lock()
	l.urgent--
	l.mutex.Unlock()
	return err
}

// nextOrYield returns neither a push nor an error if the caller should try again.
func (l *Listener) nextOrYield(ctx context.Context) (Push, error) {
	// A gap is reported once the subscriptions are renewed, so that no message is missed after the report.
	if len(l.unread) > 0 && (l.unread[0].push != nil || !l.interests.areSubscriptionsLost()) {
		first := l.unread[0]
		l.unread[0], l.unread, l.unreadBytes = arrival{}, l.unread[1:], l.unreadBytes-first.bytes
		if first.push == nil {
			return nil, ErrMessagesLost
		}
		return first.push, nil
	}
	wait, yield := context.WithCancel(ctx)
	defer yield()
	l.mutex.Lock()
	if l.yield = yield; l.urgent > 0 {
		yield()
	}
	l.mutex.Unlock()
	if err := l.receive(wait); err != nil && (wait.Err() == nil || ctx.Err() != nil) {
		return nil, err
	}
	return nil, nil
}

// keep queues a push that has arrived.
func (l *Listener) keep(frame []byte) error {
	if !isPush(templateOf(frame)) {
		if refusal := refusalIn(frame); refusal != nil {
			return refusal
		}
		return malformed("it answers no request")
	}
	if l.unreadBytes > maxUnreadBytes {
		return fmt.Errorf("%w: over 64 MiB of pushes are unread", ErrConnection)
	}
	push, err := decodeFrame(&l.reader, frame, decodePush)
	if err == nil {
		l.interests.note(push)
		l.unread, l.unreadBytes = append(l.unread, arrival{push, len(frame)}), l.unreadBytes+len(frame)
	}
	return err
}
