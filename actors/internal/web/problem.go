package web

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/quire/quire/messages"
)

// The kinds of failure that only HTTP has.
const (
	errForbidden messages.ErrorKind = "forbidden"
	errMethod    messages.ErrorKind = "method_not_allowed"
	errStalled   messages.ErrorKind = "stalled"
	errRange     messages.ErrorKind = "range"
	errInternal  messages.ErrorKind = "internal"
)

// statusClientLeft is nginx's, and is seen only in metrics.
const statusClientLeft = 499

var statusOf = map[messages.ErrorKind]int{
	messages.ErrInvalid:     http.StatusBadRequest,
	messages.ErrAuth:        http.StatusUnauthorized,
	errForbidden:            http.StatusForbidden,
	messages.ErrRefusal:     http.StatusForbidden,
	messages.ErrNotFound:    http.StatusNotFound,
	errMethod:               http.StatusMethodNotAllowed,
	errStalled:              http.StatusRequestTimeout,
	messages.ErrConflict:    http.StatusConflict,
	messages.ErrBudget:      http.StatusConflict,
	messages.ErrTooLarge:    http.StatusRequestEntityTooLarge,
	messages.ErrBlocked:     http.StatusUnprocessableEntity,
	messages.ErrGone:        http.StatusGone,
	errRange:                http.StatusRequestedRangeNotSatisfiable,
	messages.ErrFull:        http.StatusTooManyRequests,
	messages.ErrRateLimit:   http.StatusTooManyRequests,
	messages.ErrQuota:       http.StatusTooManyRequests,
	messages.ErrUnsupported: http.StatusNotImplemented,
	messages.ErrTooNew:      http.StatusServiceUnavailable, // a newer node can serve it
	messages.ErrUnavailable: http.StatusServiceUnavailable,
	messages.ErrClosed:      http.StatusServiceUnavailable,
}

// Problem is a failure in the form of RFC 9457.
type Problem struct {
	Title  string             `json:"title"`
	Status int                `json:"status"`
	Detail string             `json:"detail"`
	Kind   messages.ErrorKind `json:"kind"`
	// Command is the id to repeat a command with, when it may have been stored.
	Command string `json:"command,omitempty"`
}

// callersError marks an error whose text was written for the caller, whoever that is.
type callersError struct{ error }

func (e callersError) Unwrap() error { return e.error }

// ForCaller marks an error whose text even an end user is told. Of any other, they learn only the kind.
func ForCaller(err error) error { return callersError{err} }

// Errorf returns a new error that is [ForCaller].
func Errorf(kind messages.ErrorKind, format string, args ...any) error {
	return ForCaller(kind.Errorf(format, args...))
}

// Explain returns what the caller may be told of an error.
func (x *Exchange) Explain(err error) *messages.Error {
	failure, isKnown := errors.AsType[*messages.Error](err)
	switch kind, hasKind := errors.AsType[messages.ErrorKind](err); {
	case isKnown:
	case hasKind:
		failure = kind.Errorf("%v", err)
	case x.ctx.Err() != nil:
		return messages.ErrUnavailable.Errorf("the request ended early: %v", x.ctx.Err())
	default:
		x.config.Logger.Error("a request failed", "route", x.Route, "error", err)
		return errInternal.Errorf("the server failed; its log has the cause")
	}
	if _, isForCaller := errors.AsType[callersError](err); isForCaller || x.grant.Operator {
		return failure
	}
	x.config.Logger.Info("an end user's request failed", "route", x.Route, "error", err)
	return viewError(failure)
}

func (x *Exchange) fail(err error) {
	if x.w.broken {
		return
	}
	failure := x.Explain(err)
	if x.w.status != 0 {
		x.config.Logger.Error("an answer was cut short", "route", x.Route, "error", err)
		panic(http.ErrAbortHandler) // so that the caller cannot take the part for the whole
	}
	status := cmp.Or(statusOf[failure.Kind], http.StatusInternalServerError)
	body := Problem{Title: http.StatusText(status), Status: status, Detail: failure.Message, Kind: failure.Kind}
	header := x.w.Header()
	switch status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		body.Command = x.command
		fallthrough
	case http.StatusTooManyRequests:
		header.Set("Retry-After", "1")
	}
	if x.r.ProtoMajor == 1 && !errors.Is(x.w.readErr, io.EOF) {
		header.Set("Connection", "close") // or the server would wait for the body before it answers
	}
	header.Set("Content-Type", "application/problem+json")
	x.w.WriteHeader(status)
	_ = NewEncoder(x.w).Encode(body)
	if status == http.StatusServiceUnavailable && errors.Is(x.ctx.Err(), context.Canceled) {
		x.w.status = statusClientLeft
	}
}
