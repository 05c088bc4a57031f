package zedline

import (
	"context"
	"slices"
	"sync"
	"time"
)

// A pool has the connections to one server.
type pool struct {
	endpoint endpoint
	config   *Config

	mutex sync.Mutex
	idle  []*connection
	// open has every connection, so that closing the pool can end the calls that are in progress.
	open map[*connection]struct{}
	// turns counts the calls that MaxConnections limits.
	turns int
	// Each waiter's channel is closed when it is handed a turn.
	waiters  []chan struct{}
	isClosed bool
}

func newPool(to endpoint, config *Config) *pool {
	return &pool{endpoint: to, config: config, open: map[*connection]struct{}{}}
}

// acquire returns an idle connection or a new one. With mustBeLive it first checks that the server is there.
func (p *pool) acquire(ctx context.Context, takesTurn, mustBeLive bool) (*connection, error) {
	p.mutex.Lock()
	if takesTurn {
		if p.turns < p.config.MaxConnections {
			p.turns++
		} else if err := p.awaitTurn(ctx); err != nil {
			p.mutex.Unlock()
			return nil, err
		}
	}
	for len(p.idle) > 0 {
		c := p.idle[len(p.idle)-1]
		p.idle = p.idle[:len(p.idle)-1]
		p.mutex.Unlock()
		if !mustBeLive || !c.hasEnded() {
			return c, nil
		}
		p.mutex.Lock()
		p.forget(c)
	}
	return p.dial(ctx, takesTurn)
}

// ask sends a request of the client's own to this server, whatever its answer. It returns the first error.
func (p *pool) ask(ctx context.Context, b *batch, timeout time.Duration) error {
	c, err := p.acquire(ctx, false, true)
	if err != nil {
		return err
	}
	err = c.exchangeAll(ctx, b, timeout)
	p.release(c, false, b.isSettled())
	return err
}

// dial is called with the mutex, and releases it.
func (p *pool) dial(ctx context.Context, hasTurn bool) (c *connection, err error) {
	defer p.mutex.Unlock()
	if !p.isClosed {
		p.mutex.Unlock()
		c, err = connect(ctx, p.endpoint, p.config)
		p.mutex.Lock()
	}
	if p.isClosed {
		if c != nil {
			c.close()
		}
		c, err = nil, ErrClosed
	}
	if err == nil {
		c.pool, p.open[c] = p, struct{}{}
	} else if hasTurn {
		p.passTurn()
	}
	return c, err
}

// awaitTurn is called with the mutex, which it lets go of while it waits.
func (p *pool) awaitTurn(ctx context.Context) error {
	turn := make(chan struct{})
	p.waiters = append(p.waiters, turn)
	p.mutex.Unlock()
	select {
	case <-turn:
	case <-ctx.Done():
	}
	p.mutex.Lock()
	err := ctx.Err()
	if err == nil {
		return nil
	}
	if place := slices.Index(p.waiters, turn); place >= 0 {
		p.waiters = slices.Delete(p.waiters, place, place+1)
	} else {
		p.passTurn()
	}
	return err
}

func (p *pool) passTurn() {
	if len(p.waiters) == 0 {
		p.turns--
		return
	}
	close(p.waiters[0])
	p.waiters = p.waiters[1:]
}

// release takes a connection back. One that has failed or that has state on the server is not reusable.
func (p *pool) release(c *connection, hasTurn, isReusable bool) {
	p.mutex.Lock()
	if isReusable && !p.isClosed && len(p.idle) < p.config.MaxConnections {
		p.idle = append(p.idle, c)
	} else {
		p.forget(c)
	}
	if hasTurn {
		p.passTurn()
	}
	p.mutex.Unlock()
}

func (p *pool) forget(c *connection) {
	delete(p.open, c)
	c.close()
}

func (p *pool) close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, c := range p.idle {
		p.forget(c)
	}
	for c := range p.open {
		c.interrupt()
	}
	p.idle, p.isClosed = nil, true
}
