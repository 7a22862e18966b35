package web

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"
)

// Stream is an answer of server-sent events, which the request's goroutine and a timer share.
// Nothing is queued: while a write is held up, the caller's place in the feed just stays behind.
type Stream struct {
	w      *peer
	hangUp func()

	mu     sync.Mutex
	timer  *time.Timer
	closed bool
	err    error
}

// OpenStream begins the answer. The context ends when the caller is found to be gone.
// Call [Exchange.Hold] first, and close the stream before returning.
func (x *Exchange) OpenStream() (*Stream, context.Context) {
	x.w.Header().Set("Content-Type", "text/event-stream")
	x.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	ctx, cancel := context.WithCancel(x.ctx)
	stream := &Stream{w: x.w, hangUp: cancel}
	stream.keepAlive()
	return stream, ctx
}

// WriteEvent writes an event whose data is a value's JSON. An id or a name that is empty is left out.
func WriteEvent[T any](s *Stream, id, name string, data T) error {
	var frame bytes.Buffer
	if id != "" {
		fmt.Fprintf(&frame, "id: %s\n", id)
	}
	if name != "" {
		fmt.Fprintf(&frame, "event: %s\n", name)
	}
	frame.WriteString("data: ")
	if err := NewEncoder(&frame).Encode(data); err != nil {
		return err
	}
	frame.WriteByte('\n')
	return s.write(frame.Bytes())
}

// WriteData writes an event whose data is one line of plain text.
func (s *Stream) WriteData(line string) error { return s.write([]byte("data: " + line + "\n\n")) }

// keepAlive writes a comment, which holds proxies open and finds a caller that has vanished.
func (s *Stream) keepAlive() { _ = s.write([]byte(":\n\n")) }

func (s *Stream) write(frame []byte) error {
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

// Close returns the first failure of a write, once there can be no other write.
func (s *Stream) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hangUp()
	if s.closed = true; s.timer != nil {
		s.timer.Stop()
	}
	return s.err
}
