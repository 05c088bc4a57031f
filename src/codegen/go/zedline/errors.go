package zedline

import (
	"errors"
	"fmt"
)

// Test for these with [errors.Is]. A failed request has not run unless its error is [ErrOutcomeUnknown].
var (
	// ErrArgument means that an argument or a setting cannot be used. Nothing was sent.
	ErrArgument = errors.New("zedline: bad argument")
	// ErrClosed means that Close was called.
	ErrClosed = errors.New("zedline: closed")
	// ErrConflict means that a watched key changed or its watch was lost, so the transaction did nothing.
	ErrConflict = errors.New("zedline: a watched key may have changed")
	// ErrConnection means that a connection could not be opened, or broke. The next call opens another.
	ErrConnection = errors.New("zedline: the connection failed")
	// ErrMalformed means that the server's reply does not follow the protocol.
	ErrMalformed = errors.New("zedline: malformed reply")
	// ErrMessagesLost stands where published messages may have been missed. The [Listener] can be read on.
	ErrMessagesLost = errors.New("zedline: messages may have been lost while reconnecting")
	// ErrOutcomeUnknown means that a write was sent and no reply came. It wraps the reason.
	ErrOutcomeUnknown = errors.New("zedline: the request may or may not have run")
	// ErrPending is the result of a request whose pipeline has not been executed.
	ErrPending = errors.New("zedline: the request has not been sent")
	// ErrTimeout means that a timeout of the [Config] passed.
	ErrTimeout = errors.New("zedline: the server stayed silent")
)

// ServerError is a request that the server refused. It matches its code: errors.Is(err, ErrWrongType).
type ServerError struct {
	// Code is what to act on.
	Code ErrorCode
	// Text is for people, and may change.
	Text string
}

// Error returns the code's name and the text.
func (e *ServerError) Error() string { return e.Code.Error() + ": " + e.Text }

// Unwrap returns the code.
func (e *ServerError) Unwrap() error { return e.Code }

// Error returns the code's name.
func (c ErrorCode) Error() string { return "zedline: " + c.String() }

// redirection is the error Moved, in the parts that a client acts on.
type redirection redirectReply

func (r *redirection) Error() string { return r.Unwrap().Error() }

func (r *redirection) Unwrap() error {
	return &ServerError{ErrMoved, fmt.Sprint(r.Slot, " ", r.Address)}
}

// isTransient reports whether a refusal may end if the request is sent again, perhaps to another node.
func isTransient(refusal error) bool {
	return errors.Is(refusal, ErrMoved) || errors.Is(refusal, ErrClusterDown) || errors.Is(refusal, ErrLoading)
}

func outcomeUnknown(reason error) error { return fmt.Errorf("%w: %w", ErrOutcomeUnknown, reason) }

func malformed(what string) error { return fmt.Errorf("%w: %s", ErrMalformed, what) }
