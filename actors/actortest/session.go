package actortest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

// Session is a session under test. It lasts through restarts, and records every event.
type Session struct {
	node      *Node
	id        string
	following sync.WaitGroup

	mu       sync.Mutex
	events   []messages.Event
	expected int // how many Expect has passed
	grown    signal
}

// Session returns the session of this id.
func (n *Node) Session(id string) *Session {
	if n.sessions[id] == nil {
		n.sessions[id] = &Session{node: n, id: id}
		n.sessions[id].follow(n.process())
	}
	return n.sessions[id]
}

// follow records events until the process ends or the session is deleted.
func (s *Session) follow(p *process) {
	var cursor messages.Cursor
	if events := s.Events(); len(events) > 0 {
		cursor = events[len(events)-1].Cursor
	}
	s.following.Go(func() {
		for event, err := range p.Session(s.id).Events(context.Background(), cursor) {
			if err == nil {
				s.mu.Lock()
				s.events = append(s.events, event)
				s.grown.fire()
				s.mu.Unlock()
			}
		}
	})
}

func (s *Session) handle() *actors.Session { return s.node.Actors().Session(s.id) }

// must runs a request, and fails the test if that fails or hangs.
func must[T any](s *Session, what string, request func(context.Context) (T, error)) T {
	s.node.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	reply, err := request(ctx)
	if err != nil {
		s.node.t.Fatalf("actortest: session %q: %s: %v", s.id, what, err)
	}
	return reply
}

// Do sends a command, and fails the test unless it is acknowledged. To see a refusal, use [Node.Actors].
func (s *Session) Do(command messages.Command) messages.Receipt {
	s.node.t.Helper()
	return must(s, fmt.Sprintf("%T", command), func(ctx context.Context) (messages.Receipt, error) { return s.handle().Do(ctx, command) })
}

// Wait returns the result of a command's turn. A turn that failed does not fail the test.
func (s *Session) Wait(receipt messages.Receipt) messages.Result {
	s.node.t.Helper()
	return must(s, "waiting for a turn", func(ctx context.Context) (messages.Result, error) {
		result, err := s.handle().Wait(ctx, receipt.ID)
		if result.Stop != "" {
			err = nil
		}
		return result, err
	})
}

// Ask sends text, and waits for its turn as [Session.Wait] does.
func (s *Session) Ask(text string) messages.Result {
	s.node.t.Helper()
	return s.Wait(s.Do(messages.Send{Text: text}))
}

// Expect waits for the next event of a kind after the one that it last returned.
func (s *Session) Expect(kind messages.EventKind) messages.Event {
	s.node.t.Helper()
	var event messages.Event
	s.await("no "+string(kind)+" event came", func() (bool, <-chan struct{}) {
		s.mu.Lock()
		defer s.mu.Unlock()
		i := slices.IndexFunc(s.events[s.expected:], func(e messages.Event) bool { return e.Kind == kind })
		if s.expected += i + 1; i >= 0 {
			event = s.events[s.expected-1]
		}
		return i >= 0, s.grown.next()
	})
	return event
}

// ExpectUnloaded waits until the session has left memory.
func (s *Session) ExpectUnloaded() {
	s.node.t.Helper()
	s.await("it was not unloaded", func() (bool, <-chan struct{}) {
		loaded, released := s.node.store.loaded(s.id)
		return !loaded, released
	})
}

func (s *Session) await(complaint string, check func() (done bool, changed <-chan struct{})) {
	s.node.t.Helper()
	timeout := time.After(patience)
	for done, changed := check(); !done; done, changed = check() {
		select {
		case <-changed:
		case <-timeout:
			s.node.t.Fatalf("actortest: session %q: %s", s.id, complaint)
		}
	}
}

// Events returns the events so far: at least those up to the one that [Session.Expect] last returned.
func (s *Session) Events() []messages.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.events)
}

// Transcript returns the rows of the selected branch.
func (s *Session) Transcript() []messages.Message {
	s.node.t.Helper()
	return must(s, "reading the transcript", func(ctx context.Context) (rows []messages.Message, err error) {
		for row, err := range s.handle().Transcript(ctx) {
			if err != nil {
				return nil, err
			}
			rows = append(rows, row)
		}
		return rows, nil
	})
}

// Status returns the session's status.
func (s *Session) Status() actors.Status {
	s.node.t.Helper()
	return must(s, "reading the status", s.handle().Status)
}

func (s *Session) trace() string {
	const maxEvents, maxLine = 100, 200
	events := s.Events()
	var text strings.Builder
	fmt.Fprintf(&text, "session %q had %d events:", s.id, len(events))
	for i := max(len(events)-maxEvents, 0); i < len(events); i++ {
		event := events[i]
		event.Kind, event.Cursor = "", ""
		line, _ := json.Marshal(event)
		detail := strings.Trim(strings.TrimPrefix(string(line[:len(line)-1]), `{"kind":"","cursor":""`), ",")
		fmt.Fprintf(&text, "\n%4d %-13s %.*s", i+1, events[i].Kind, maxLine, detail)
	}
	return text.String()
}
