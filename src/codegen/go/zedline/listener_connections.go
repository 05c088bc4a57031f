package zedline

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// The caller of each method here has the listener's turn.

// request sends a request over the connection whose node serves it, which it opens if need be, and returns that.
func (l *Listener) request(ctx context.Context, encode func(*batch)) (*connection, error) {
	for _, c := range slices.Clone(l.connections) {
		err := l.send(ctx, c, encode)
		if err == nil {
			return c, nil
		}
		if !isTransient(err) && !errors.Is(err, ErrConnection) {
			return nil, err
		}
	}
	b := &batch{onPush: l.keep}
	encode(b)
	return l.open(ctx, b)
}

// send sends a request over one connection, and closes that if it fails.
func (l *Listener) send(ctx context.Context, c *connection, encode func(*batch)) error {
	b := &batch{onPush: l.keep}
	if encode(b); b.rejection != nil || ctx.Err() != nil {
		return errors.Join(b.rejection, ctx.Err())
	}
	err := c.exchangeAll(ctx, b, l.router.config.Timeout)
	if !b.isSettled() {
		l.disconnect(c)
	}
	return err
}

// open delivers a batch over a new connection, and returns that.
func (l *Listener) open(ctx context.Context, b *batch) (*connection, error) {
	c, err := l.router.prepare(ctx, b)
	if err == nil {
		l.connections = append(l.connections, c)
	}
	return c, err
}

func (l *Listener) disconnect(c *connection) {
	place := slices.Index(l.connections, c)
	if place < 0 {
		return
	}
	c.pool.release(c, false, false)
	l.connections, l.needsRenewal = slices.Delete(l.connections, place, place+1), true
	endsInGap := len(l.unread) > 0 && l.unread[len(l.unread)-1].push == nil
	if l.interests.subscribedOn == c && len(l.interests.subscriptions) > 0 && !endsInGap {
		l.unread = append(l.unread, arrival{})
	}
	l.interests.lose(c)
}

func (l *Listener) disconnectAll() {
	for len(l.connections) > 0 {
		l.disconnect(l.connections[0])
	}
}

// receive renews what was lost, or else waits for a push. A connection that breaks is no error yet.
func (l *Listener) receive(ctx context.Context) error {
	if l.needsRenewal {
		l.needsRenewal = false
		err := l.renew(ctx)
		l.needsRenewal = l.needsRenewal || err != nil
		return err
	}
	if len(l.connections) == 0 {
		_, err := l.request(ctx, (*batch).encodePing)
		return err
	}
	for _, c := range l.connections {
		if len(l.connections) == 1 || c.hasFrame() {
			frame, err := c.nextFrame(ctx, 0)
			return l.accept(ctx, c, frame, err)
		}
	}
	return l.receiveFromAny(ctx)
}

// receiveFromAny reads all connections at once until one has a frame. Ending the other reads loses nothing.
func (l *Listener) receiveFromAny(ctx context.Context) error {
	wait, stop := context.WithCancel(ctx)
	defer stop()
	connections := slices.Clone(l.connections)
	frames, failures := make([][]byte, len(connections)), make([]error, len(connections))
	var readers sync.WaitGroup
	for i, c := range connections {
		readers.Add(1)
		go func() {
			defer readers.Done()
			frames[i], failures[i] = c.nextFrame(wait, 0)
			stop()
		}()
	}
	readers.Wait()
	var problem error
	for i, c := range connections {
		if !errors.Is(failures[i], wait.Err()) {
			problem = errors.Join(problem, l.accept(wait, c, frames[i], failures[i]))
		}
	}
	return errors.Join(problem, ctx.Err())
}

// accept takes the outcome of a read.
func (l *Listener) accept(ctx context.Context, c *connection, frame []byte, err error) error {
	if err != nil && errors.Is(err, ctx.Err()) {
		return err
	}
	if err == nil {
		err = l.keep(frame)
	}
	if err != nil {
		l.disconnect(c)
	}
	if errors.Is(err, ErrConnection) {
		return nil
	}
	return err
}
