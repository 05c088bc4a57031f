package zedline

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"
)

const (
	// maxDirectWrite fits in an idle socket's buffer, so writing it cannot wait for the server.
	maxDirectWrite = 8 << 10
	// writeChunk is the step in which a long write shows that it makes progress.
	writeChunk = 256 << 10
)

// longAgo is a deadline that ends a read or a write at once.
var longAgo = time.Unix(1, 0)

// socket is the transport over TCP, TLS or a Unix socket.
type socket struct {
	conn net.Conn
	// raw is conn without its TLS.
	raw net.Conn
	// written has the outcome of the goroutine that writes long frames, and is nil if there is none.
	written     chan error
	hasProgress atomic.Bool
	spinner     spinner
}

func dialSocket(ctx context.Context, to endpoint, config *Config) (*socket, error) {
	network := "tcp"
	if to.scheme == schemeUnix {
		network = "unix"
	}
	if to.scheme == schemeTLS {
		conn, err := (&tls.Dialer{Config: config.TLS}).DialContext(ctx, network, to.address)
		if err != nil {
			return nil, err
		}
		return &socket{conn: conn, raw: conn.(*tls.Conn).NetConn()}, nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, to.address)
	if err != nil {
		return nil, err
	}
	return &socket{conn: conn, raw: conn, spinner: spinner{limit: min(config.Spin, maxSocketSpin)}}, nil
}

func (s *socket) send(frames []byte) error {
	if len(frames) <= maxDirectWrite {
		_, err := s.conn.Write(frames)
		return err
	}
	written := make(chan error, 1)
	s.written = written
	go func() { written <- s.writeLong(frames) }()
	return nil
}

func (s *socket) writeLong(frames []byte) error {
	for len(frames) > 0 {
		n, err := s.conn.Write(frames[:min(len(frames), writeChunk)])
		if err != nil {
			return err
		}
		frames = frames[n:]
		s.hasProgress.Store(true)
	}
	return nil
}

func (s *socket) finishSending() error {
	if s.written == nil {
		return nil
	}
	// Setting a deadline fails only on a closed socket, whose writes end anyway.
	_ = s.conn.SetWriteDeadline(longAgo)
	err := <-s.written
	s.written = nil
	_ = s.conn.SetWriteDeadline(time.Time{})
	return err
}

func (s *socket) receive(ctx context.Context, room []byte, silence time.Duration) (int, error) {
	// TLS may hold bytes that the socket does not show, and a goroutine that writes needs the processor.
	if s.conn == s.raw && s.written == nil {
		spinUntilReadable(s.raw, &s.spinner)
	}
	for {
		var n int
		err := readWithin(ctx, s.conn, silence, func() (err error) {
			n, err = s.conn.Read(room)
			return err
		})
		if n > 0 {
			return n, nil
		}
		if !errors.Is(err, ErrTimeout) || !s.hasProgress.Swap(false) {
			return 0, err
		}
	}
}

// readWithin runs a read of conn, and ends it early with the context or after the silence.
func readWithin(ctx context.Context, conn net.Conn, silence time.Duration, read func() error) error {
	var deadline time.Time
	if silence > 0 {
		deadline = time.Now().Add(silence)
	}
	// On a closed socket this fails, and so does the read.
	_ = conn.SetReadDeadline(deadline)
	if ctx.Done() != nil {
		interrupted := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			_ = conn.SetReadDeadline(longAgo)
			close(interrupted)
		})
		defer func() {
			// A late interruption must not hit the next read.
			if !stop() {
				<-interrupted
			}
		}()
	}
	err := read()
	switch {
	case !errors.Is(err, os.ErrDeadlineExceeded):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return ErrTimeout
}

// Unrequested bytes also mean that the server is closing: they are a final error, or TLS's close_notify.
func (s *socket) hasEnded() bool { return isReadable(s.raw) }

func (s *socket) interrupt() { _ = s.raw.Close() }

func (s *socket) close() {
	// Frames say where they end, so closing without TLS's close_notify hides nothing, and it never waits.
	s.interrupt()
	_ = s.finishSending()
}
