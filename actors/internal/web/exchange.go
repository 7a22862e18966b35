package web

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

// Exchange is one request and its answer. A front end calls [Exchange.CheckHost],
// [Exchange.CheckOrigin] and [Exchange.Admit], and then the methods that reach the session.
type Exchange struct {
	// Route names the request in the log and the metrics, so it holds nothing that a caller chose.
	Route string

	config  *Config
	node    *actors.Node
	streams *atomic.Int64

	w    *peer
	r    *http.Request
	ctx  context.Context
	body countedBody
	// keepsBody says that the body outlasts a command. See [Exchange.KeepBody].
	keepsBody bool

	session *actors.Session
	allowed []Action // on the session, so far
	grant   Grant    // the narrowest of those actions'
	// isAbsent says that the grant has labels, and there was no session to hold them against.
	isAbsent bool
	command  string // the id of the command that was sent, if any
}

// Context is the request's, with the caller's trace.
func (x *Exchange) Context() context.Context { return x.ctx }

// Writer takes the answer, and gives up on a caller that stalls.
func (x *Exchange) Writer() http.ResponseWriter { return x.w }

// Flush sends what has been written. If that fails, so will the next write.
func (x *Exchange) Flush() { _ = x.w.flush() }

// Hold counts the request as a stream, until release is called.
func (x *Exchange) Hold() (release func(), err error) {
	release = func() { x.streams.Add(-1) }
	if x.streams.Add(1) > int64(x.config.Limits.Streams) {
		release()
		return nil, Errorf(messages.ErrFull, "the server is at its limit of %d event streams and waits", x.config.Limits.Streams)
	}
	return release, nil
}

// ReadBody has a parser read the body into memory, under the node's budget. The parser's error is [ForCaller].
func ReadBody[T any](x *Exchange, parse func(io.Reader) (T, error)) (T, error) {
	body, err := parse(&x.body)
	if err != nil {
		err = ForCaller(err)
	}
	return body, x.w.blame(err)
}

// ReadText is a parser for [ReadBody] that leaves out a byte order mark.
func ReadText(body io.Reader) ([]byte, error) {
	return io.ReadAll(transform.NewReader(body, unicode.BOMOverride(transform.Nop)))
}

// NewEncoder writes JSON as all front ends do.
func NewEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// Reply answers with JSON.
func Reply[T any](x *Exchange, status int, body T) error {
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	return NewEncoder(x.w).Encode(body)
}
