package actors

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"sync"
	"unicode/utf8"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// maxCommandID is the limit on a command's id, in bytes.
const maxCommandID = 200

// Session is a handle to a session, wherever it runs. It holds nothing, and
// needs no closing. The errors of its methods are those of the context, or
// else a [*messages.Error].
type Session struct {
	node *Node
	id   string
}

// Session returns the handle for an id: up to 200 bytes of text without control
// characters. The session is created by the first command that gives it content.
func (n *Node) Session(id string) *Session { return &Session{node: n, id: id} }

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

// Do sends a command, and returns once it is stored. It does not wait for a turn: see [Session.Wait].
//
// After an error of the context or a [messages.ErrUnavailable], the command may or may not
// have been stored. Send it again with the same id, which the receipt holds even then.
func (s *Session) Do(ctx context.Context, command messages.Command) (messages.Receipt, error) {
	scratch := digestScratch.Get().(*[digestScratchSize]byte)
	digest, refusal := ledger.DigestOf(command, scratch[:])
	digestScratch.Put(scratch)
	if refusal != nil {
		return messages.Receipt{}, refusal
	}
	id := command.CommandID()
	switch {
	case id == "":
		id = rand.Text()[:16]
	case len(id) > maxCommandID || !utf8.ValidString(id):
		return messages.Receipt{}, messages.ErrInvalid.Errorf("a command's id is UTF-8 text of at most %d bytes", maxCommandID)
	}
	receipt, err := s.deliver(ctx, ledger.Command{
		ID: id, Body: command, Digest: digest, Trace: telemetry.TraceOf(ctx), FromOutside: link.IsFromOutside(ctx),
	})
	if refusal, ok := errors.AsType[*messages.Error](err); ok {
		s.node.telemetry.Refusals.WithLabelValues(string(refusal.Kind)).Inc()
	}
	receipt.ID = id
	return receipt, err
}

func (s *Session) deliver(ctx context.Context, command ledger.Command) (messages.Receipt, error) {
	if err := s.checkWritable(); err != nil {
		return messages.Receipt{}, err
	}
	return s.node.host.Deliver(ctx, s.id, command)
}

// Wait returns the result of the turn that answers a [messages.Send] or
// [messages.CompactNow], however long ago that was sent. If the turn failed,
// the error is the result's. If only the wait failed, the result's Stop is empty.
func (s *Session) Wait(ctx context.Context, commandID string) (messages.Result, error) {
	if err := s.checkWritable(); err != nil {
		return messages.Result{}, err
	}
	result, err := s.node.host.Wait(ctx, s.id, commandID)
	if err == nil && result.Error != nil {
		return result, result.Error
	}
	return result, err
}

// Events yields the session's events after a cursor: first those that are stored, and
// then new ones as they happen, until ctx ends or the loop is left. An error is the
// last thing that it yields. The session need not exist yet, and is not kept loaded.
//
// The empty cursor starts at the beginning, and that of the [Status] gives only what
// is new. Each event and each [messages.Receipt] has a cursor too.
func (s *Session) Events(ctx context.Context, cursor messages.Cursor) iter.Seq2[messages.Event, error] {
	return func(yield func(messages.Event, error) bool) {
		s.node.telemetry.Subscribers.Inc()
		defer s.node.telemetry.Subscribers.Dec()
		err := s.checkID()
		if err == nil {
			err = s.node.host.Feeds().Follow(ctx, s.id, cursor, func(event messages.Event) bool { return yield(event, nil) })
		}
		if err != nil {
			yield(messages.Event{}, err)
		}
	}
}

// EventsSoFar is like [Session.Events], but ends once it has yielded all that has happened.
// In a cluster it may lack the pieces of a reply that another node is still streaming.
func (s *Session) EventsSoFar(ctx context.Context, cursor messages.Cursor) iter.Seq2[messages.Event, error] {
	return func(yield func(messages.Event, error) bool) {
		err := s.checkID()
		if err == nil {
			err = s.node.host.Feeds().Replay(ctx, s.id, cursor, func(event messages.Event) bool { return yield(event, nil) })
		}
		if err != nil {
			yield(messages.Event{}, err)
		}
	}
}

// Turn yields the events of the one turn that answers a [messages.Send] or
// [messages.CompactNow], from its start to its [messages.EventTurnEnded]. It
// passes over those of the turns that the command is queued behind. If the
// command is withdrawn first, it yields only the [messages.EventWithdrawn].
func (s *Session) Turn(ctx context.Context, receipt messages.Receipt) iter.Seq2[messages.Event, error] {
	return func(yield func(messages.Event, error) bool) {
		begun := false
		for event, err := range s.Events(ctx, receipt.Cursor) {
			isOwn := event.Command == receipt.ID
			if isOwn && event.Kind == messages.EventWithdrawn && !begun {
				yield(event, nil)
				return
			}
			if isOwn && event.Kind != messages.EventQueued && event.Kind != messages.EventScheduled {
				begun = true
			}
			if !begun && err == nil {
				continue
			}
			if !yield(event, err) || event.Kind == messages.EventTurnEnded {
				return
			}
		}
	}
}

func (s *Session) checkID() error {
	if err := persistence.CheckID(s.id); err != nil {
		return messages.ErrInvalid.Errorf("%v", err)
	}
	return nil
}

func (s *Session) checkWritable() error {
	if s.node.readOnly {
		return messages.ErrInvalid.Errorf("the node is read-only")
	}
	return s.checkID()
}

// digestScratchSize is enough to encode most messages that people type. A longer command gets a buffer of its own.
const digestScratchSize = 4 << 10

var digestScratch = sync.Pool{New: func() any { return new([digestScratchSize]byte) }}
