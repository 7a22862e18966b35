package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/quire/quire/messages"
)

// eventError is the last event of a stream that the server ends.
const eventError messages.EventKind = "error"

// events writes each event as the session's feed yields it. Nothing is queued
// here: while a write is held up, the caller's place in the feed just stays behind.
func (x *exchange) events() error {
	release, err := x.hold()
	if err != nil {
		return err
	}
	defer release()
	x.w.Header().Set("Content-Type", "text/event-stream")
	x.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	if x.r.Method == http.MethodHead {
		return nil
	}

	ctx, cancel := context.WithCancel(x.ctx)
	defer cancel()
	stream := &eventStream{w: x.w, hangUp: cancel}
	stream.keepAlive()
	defer stream.close()
	// The header wins, because a browser that reconnects repeats its first URL.
	cursor := messages.Cursor(cmp.Or(x.r.Header.Get("Last-Event-ID"), x.query.Get("cursor")))
	for event, err := range x.session.Events(ctx, cursor) {
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			event = messages.Event{Kind: eventError, Cursor: cursor, Error: x.explain(err)}
		}
		if err := stream.send(event); err != nil {
			return err
		}
		cursor = event.Cursor
	}
	return stream.close()
}

// eventStream lets the request's goroutine and a timer share one answer.
type eventStream struct {
	w      *peer
	hangUp func()

	mu     sync.Mutex
	timer  *time.Timer
	closed bool
	err    error
}

func (s *eventStream) send(event messages.Event) error {
	var frame bytes.Buffer
	if event.Kind != eventError {
		fmt.Fprintf(&frame, "id: %s\n", event.Cursor)
	}
	fmt.Fprintf(&frame, "event: %s\ndata: ", event.Kind)
	if err := newEncoder(&frame).Encode(event); err != nil {
		return err
	}
	frame.WriteByte('\n')
	return s.write(frame.Bytes())
}

// keepAlive writes a comment, which holds proxies open and finds a caller that has vanished.
func (s *eventStream) keepAlive() { _ = s.write([]byte(":\n\n")) }

func (s *eventStream) write(frame []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.err != nil {
		return s.err
	}
	if _, s.err = s.w.Write(frame); s.err == nil {
		s.err = s.w.flush()
	}
	switch quiet := s.w.limits.StallTime / 2; {
	case s.err != nil:
		s.hangUp()
	case s.timer == nil:
		s.timer = time.AfterFunc(quiet, s.keepAlive)
	default:
		s.timer.Reset(quiet)
	}
	return s.err
}

// close returns the first failure of a write, once there can be no other write.
func (s *eventStream) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.timer != nil {
		s.timer.Stop()
	}
	return s.err
}
