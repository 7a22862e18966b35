// Package web is what every HTTP front end shares: who may call, the limits on
// bodies and streams, server-sent events, and what an end user sees and may do.
//
// A front end reaches sessions only through an [Exchange]. Each of its methods
// asks the host's hooks for what it needs, keeps within the [Grant], and returns the caller's view.
package web

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/link"
)

// Config is converted from httpapi.Config, so the compiler holds their fields equal. That one is
// not an alias of this, because go doc does not show the fields of an alias, or their comments.
type Config struct {
	Token     string
	Authorize func(r *http.Request, session string, action Action) error
	Permit    func(r *http.Request, access Access) (Grant, error)
	Hosts     []string
	Origins   []string
	Limits    Limits
	Logger    *slog.Logger

	ShareStreamsWith http.Handler
}

// Limits is documented in httpapi.
type Limits struct {
	BodyBytes int64
	Streams   int
	StallTime time.Duration
}

// Check returns the error that [New] would.
func (c Config) Check() error {
	_, canShare := c.ShareStreamsWith.(Handler)
	switch {
	case c.ShareStreamsWith != nil && !canShare:
		return errors.New("ShareStreamsWith is not a handler that httpapi.New returned")
	case c.Token == "" && c.Authorize == nil && c.Permit == nil:
		return errors.New("a Token or an Authorize hook, or a Permit hook, is required")
	case c.Limits.BodyBytes < 0 || c.Limits.Streams < 0 || c.Limits.StallTime < 0:
		return errors.New("a limit is negative")
	}
	return c.checkGuards()
}

// Server is what the requests of a handler share.
type Server struct {
	config  Config
	node    *actors.Node
	streams *atomic.Int64
	// Count, if it is set, is told of each request that has been answered.
	Count func(route string, status int)
}

// New checks a configuration and fills in its defaults.
func New(node *actors.Node, config Config) (*Server, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	config.Limits.BodyBytes = cmp.Or(config.Limits.BodyBytes, 32<<20)
	config.Limits.Streams = cmp.Or(config.Limits.Streams, 4096)
	config.Limits.StallTime = cmp.Or(config.Limits.StallTime, 30*time.Second)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	server := &Server{config: config, node: node, streams: &atomic.Int64{}}
	if other, ok := config.ShareStreamsWith.(Handler); ok {
		server.streams, server.Count = other.Server().streams, other.Server().Count
	}
	return server, nil
}

// NewForEndUsers makes every caller an end user, unless the host has a Permit hook to say otherwise.
// That suits a protocol whose answers are passed on to others, whoever holds the token.
func NewForEndUsers(node *actors.Node, config Config) (*Server, error) {
	server, err := New(node, config)
	if err == nil && config.Permit == nil {
		server.config.Permit = func(*http.Request, Access) (Grant, error) { return Grant{}, nil }
	}
	return server, err
}

// Handler is a front end that another can share its counts of streams and requests with.
type Handler interface{ Server() *Server }

// Streams returns how many event streams and waits are open.
func (s *Server) Streams() int64 { return s.streams.Load() }

// QuietTime is how long a stream may be silent, for a front end that sends its own comments.
func (s *Server) QuietTime() time.Duration { return s.config.Limits.StallTime / 2 }

// Serve has a function answer a request, and answers its error as a [Problem].
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, serve func(*Exchange) error) {
	ctx := r.Context()
	if !trace.SpanContextFromContext(ctx).IsValid() { // or else the host's middleware has done this
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(r.Header))
	}
	x := &Exchange{config: &s.config, node: s.node, streams: s.streams, w: newPeer(w, r, s.config.Limits), r: r, ctx: link.FromOutside(ctx)}
	x.body.exchange = x
	defer x.body.release()
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")

	if err := serve(x); err != nil {
		x.fail(err)
	}
	x.w.finish()
	if s.Count != nil {
		s.Count(x.Route, x.w.status)
	}
}
