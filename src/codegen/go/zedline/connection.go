package zedline

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	inboxBytes  = 32 << 10
	idRingHello = 9
)

// A connection is a transport that has been greeted, and that frames are read from. One goroutine uses it at a time.
type connection struct {
	transport
	pool *pool
	// inbox[start:end] has arrived and is unread.
	inbox      []byte
	start, end int
}

// connect opens a connection and authenticates.
func connect(ctx context.Context, to endpoint, config *Config) (*connection, error) {
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(config.ConnectTimeout, cancel).Stop()
	c := &connection{inbox: make([]byte, inboxBytes)}
	err := c.greet(limited, to, config)
	if err == nil {
		return c, nil
	}
	if c.transport != nil {
		c.close()
	}
	var refusal *ServerError
	switch {
	case errors.As(err, &refusal), errors.Is(err, ErrArgument):
		return nil, err
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		err = ErrTimeout
	case errors.Is(err, ErrConnection):
		return nil, err
	}
	return nil, fmt.Errorf("%w: %s%s: %w", ErrConnection, to.scheme, to.address, err)
}

func (c *connection) greet(ctx context.Context, to endpoint, config *Config) error {
	var b batch
	b.encodeHello(helloOptions{
		User: config.User, Password: config.Password, ClientName: config.Name, WholeCluster: Some(!config.isForOneShard),
	})
	frame, err := c.open(ctx, to, config, b.frames)
	if err != nil {
		return err
	}
	if err := refusalIn(frame); err != nil {
		return err
	}
	if templateOf(frame) != idHelloReply {
		return malformed("it does not answer Hello")
	}
	hello, err := decodeFrame(&b.reader, frame, decodeHelloReply)
	switch {
	case err != nil:
		return err
	case c.transport == nil:
		return errors.New("no ring came with the server's reply; are too many files open?")
	case hello.SchemaVersion < schemaVersion:
		return &ServerError{ErrUnsupportedVersion, "the server is older than this client: generate the client from it"}
	case !config.ReplicaReads:
		return nil
	}
	b = batch{}
	b.encodeReplicaReads(replicaReadsOptions{Allow: true})
	return c.exchangeAll(ctx, &b, 0)
}

// open sets the transport, and returns the reply to the hello.
func (c *connection) open(ctx context.Context, to endpoint, config *Config, hello []byte) (reply []byte, err error) {
	if to.scheme == schemeRing {
		// RingHello has the fields of Hello.
		block(hello).putUint16(templateAt, idRingHello)
		c.transport, reply, err = dialRing(ctx, to.address, hello, config.Spin)
		return reply, err
	}
	socket, err := dialSocket(ctx, to, config)
	if err != nil {
		return nil, err
	}
	c.transport = socket
	// A server that turns the client away may have closed already. Its reason can still be read.
	_ = c.send(hello)
	if reply, err = c.nextFrame(ctx, 0); err != nil {
		return nil, err
	}
	return reply, c.finishSending()
}

// nextFrame returns a frame that is valid until the next call. If the wait ends early, nothing is lost.
func (c *connection) nextFrame(ctx context.Context, silence time.Duration) ([]byte, error) {
	for {
		if c.start == c.end {
			c.start, c.end = 0, 0
			if len(c.inbox) > maxIdleBuffer {
				c.inbox = make([]byte, inboxBytes)
			}
		} else if frame, err := firstFrame(c.inbox[c.start:c.end]); frame != nil || err != nil {
			c.start += len(frame)
			return frame, err
		}
		if len(c.inbox)-c.end < minRoom {
			c.makeRoom()
		}
		n, err := c.receive(ctx, c.inbox[c.end:], silence)
		if err != nil {
			return nil, transportFailure(ctx, err)
		}
		c.end += n
	}
}

// hasFrame reports whether nextFrame would return without reading.
func (c *connection) hasFrame() bool {
	frame, err := firstFrame(c.inbox[c.start:c.end])
	return frame != nil || err != nil
}

// makeRoom grows the inbox with what has arrived, and never by what a frame claims.
func (c *connection) makeRoom() {
	unread := c.inbox[c.start:c.end]
	if len(unread) > len(c.inbox)/2 {
		c.inbox = make([]byte, 2*len(c.inbox))
	}
	c.start, c.end = 0, copy(c.inbox, unread)
}

func transportFailure(ctx context.Context, err error) error {
	if errors.Is(err, ErrTimeout) || errors.Is(err, ctx.Err()) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrConnection, err)
}

// refusalIn returns the error that a frame holds, if any.
func refusalIn(frame []byte) error {
	switch templateOf(frame) {
	case idErrorReply:
		reply, err := decodeFrame(new(reader), frame, decodeErrorReply)
		if err != nil {
			return err
		}
		return &ServerError{reply.Code, reply.Text}
	case idRedirectReply:
		reply, err := decodeFrame(new(reader), frame, decodeRedirectReply)
		if err != nil {
			return err
		}
		if reply.Slot >= slotCount || !isHostAndPort(reply.Address) {
			return malformed("a redirect names no node")
		}
		return (*redirection)(&reply)
	}
	return nil
}
