package main

import (
	"context"
	"net"
	"net/http"
	"sync"

	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/messages"
)

// serveSpareConnections are accepted past the limit, for one request each: to
// be told 429, or to ask for health or metrics. Any more are closed at once.
const serveSpareConnections = 256

// serveConnections holds a server to a number of connections.
type serveConnections struct {
	limit int

	mu              sync.Mutex
	admitted, spare map[net.Conn]bool
}

// serveSpare is the context key that marks a connection past the limit.
type serveSpare struct{}

func (s *serveConnections) serve(server *http.Server, listener net.Listener) error {
	s.admitted, s.spare = map[net.Conn]bool{}, map[net.Conn]bool{}
	server.ConnContext, server.ConnState = s.opened, s.changed
	api := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Context().Value(serveSpare{}) != nil {
			w.Header().Set("Connection", "close")
		}
		api.ServeHTTP(w, r)
	})
	if server.TLSConfig != nil {
		return server.ServeTLS(listener, "", "")
	}
	return server.Serve(listener)
}

func (s *serveConnections) opened(ctx context.Context, conn net.Conn) context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(s.admitted) < s.limit:
		s.admitted[conn] = true
		return ctx
	case len(s.spare) < serveSpareConnections:
		s.spare[conn] = true
	default:
		_ = conn.Close()
	}
	return context.WithValue(ctx, serveSpare{}, true)
}

func (s *serveConnections) changed(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.admitted, conn)
		delete(s.spare, conn)
	}
}

// admit is the API's authorisation hook.
func (s *serveConnections) admit(r *http.Request, _ string, action httpapi.Action) error {
	if r.Context().Value(serveSpare{}) != nil && action != httpapi.Metrics {
		return messages.ErrFull.Errorf("the server is at its limit of %d connections", s.limit)
	}
	return nil
}
