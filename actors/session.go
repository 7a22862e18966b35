package actors

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"iter"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/actors/internal/turn"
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

// Ask sends text and waits for the turn that answers it, through any wait for
// approval. If the turn fails, the error is the result's. Ending ctx ends only
// the wait: to stop the turn, send a [messages.Cancel].
func (s *Session) Ask(ctx context.Context, text string) (messages.Result, error) {
	return s.ask(ctx, messages.Send{Text: text})
}

func (s *Session) ask(ctx context.Context, send messages.Send) (messages.Result, error) {
	receipt, err := s.Do(ctx, send)
	if err != nil {
		return messages.Result{}, err
	}
	return s.Wait(ctx, receipt.ID)
}

// AskFor is [Session.Ask] for an answer of type T, a struct. The model is given
// T's schema, as in [NewTool], and an answer that does not fit it is a
// [messages.ErrBadAnswer].
func AskFor[T any](ctx context.Context, s *Session, send messages.Send) (answer T, result messages.Result, err error) {
	encoded, err := schemaOf[T]()
	var schema jsonschema.Schema
	if err == nil {
		err = json.Unmarshal(encoded, &schema)
	}
	var resolved *jsonschema.Resolved
	if err == nil {
		resolved, err = schema.Resolve(nil)
	}
	if err != nil {
		return answer, result, messages.ErrInvalid.Errorf("no schema for the answer: %v", err)
	}
	send.Schema = encoded
	if result, err = s.ask(ctx, send); err != nil {
		return answer, result, err
	}
	if err = validate(resolved, "the model's answer", []byte(result.Text)); err == nil {
		err = json.Unmarshal([]byte(result.Text), &answer)
	}
	if err != nil {
		return answer, result, messages.ErrBadAnswer.Errorf("%v", err)
	}
	return answer, result, nil
}

// Do sends a command, and returns once it is durable. After an error of the
// context or [messages.ErrUnavailable] its fate is unknown: send it again with
// the same id, which the receipt holds even then.
func (s *Session) Do(ctx context.Context, command messages.Command) (messages.Receipt, error) {
	if command == nil || reflect.TypeOf(command).Kind() != reflect.Struct {
		return messages.Receipt{}, messages.ErrInvalid.Errorf("a command is a value such as messages.Send{}, not %T", command)
	}
	id := command.CommandID()
	switch {
	case id == "":
		id = rand.Text()[:16]
	case len(id) > maxCommandID || !utf8.ValidString(id):
		return messages.Receipt{}, messages.ErrInvalid.Errorf("a command's id is UTF-8 text of at most %d bytes", maxCommandID)
	}
	receipt, err := s.deliver(ctx, turn.Command{ID: id, Trace: telemetry.TraceOf(ctx), Public: command})
	if kind := messages.ErrorKind(""); errors.As(err, &kind) {
		s.node.telemetry.Refusals.WithLabelValues(string(kind)).Inc()
	}
	receipt.ID = id
	return receipt, err
}

func (s *Session) deliver(ctx context.Context, command turn.Command) (messages.Receipt, error) {
	// Long enough for a dead node's lease to lapse, and its sessions to be taken over.
	patience := time.Now().Add(2 * s.node.config.LeaseTime)
	return route(ctx, s, patience, func(sessions link.Sessions) (messages.Receipt, error) {
		return sessions.Deliver(ctx, s.id, command)
	})
}

// Wait returns the result of the turn that answers a [messages.Send] or
// [messages.CompactNow], however long ago that was sent. If the turn failed,
// the error is the result's. If only the wait failed, the result's Stop is empty.
func (s *Session) Wait(ctx context.Context, commandID string) (messages.Result, error) {
	result, err := route(ctx, s, time.Time{}, func(sessions link.Sessions) (messages.Result, error) {
		return sessions.Wait(ctx, s.id, commandID)
	})
	if err == nil && result.Error != nil {
		return result, result.Error
	}
	return result, err
}

// route repeats a request while the session is between nodes, until the time given if it is not zero.
func route[T any](ctx context.Context, s *Session, patience time.Time, request func(link.Sessions) (T, error)) (reply T, err error) {
	if err := s.checkWritable(); err != nil {
		return reply, err
	}
	for wait := 2 * time.Millisecond; ; wait = min(2*wait, 200*time.Millisecond) {
		reply, err = request(s.node.life.Load().sessions)
		select {
		case <-s.node.closed:
			if errors.Is(err, link.ErrElsewhere) {
				err = messages.ErrClosed.Errorf("the node has shut down")
			}
		default:
		}
		if !errors.Is(err, link.ErrElsewhere) || !patience.IsZero() && time.Now().After(patience) {
			return reply, public(err)
		}
		if !pause(ctx, wait) {
			return reply, ctx.Err()
		}
	}
}

// public hides the one kind of error that is ours alone.
func public(err error) error {
	if known, ok := errors.AsType[*messages.Error](err); ok && known.Kind == link.ErrElsewhere {
		return messages.ErrUnavailable.Errorf("%s", known.Message)
	}
	return err
}

// Events yields the session's events after a cursor, those in its log and then
// those to come, until ctx ends or the loop is left. An error is the last thing
// that it yields. The session need not exist yet, and is not kept loaded.
//
// Start from the empty cursor, that of an event or a [messages.Receipt], or
// for only what is new, that of the [Status].
func (s *Session) Events(ctx context.Context, cursor messages.Cursor) iter.Seq2[messages.Event, error] {
	return func(yield func(messages.Event, error) bool) {
		s.node.telemetry.Subscribers.Inc()
		defer s.node.telemetry.Subscribers.Dec()
		err := s.checkID()
		if err == nil {
			err = s.node.feeds.Follow(ctx, s.id, cursor, func(event messages.Event) bool { return yield(event, nil) })
		}
		if err != nil {
			yield(messages.Event{}, err)
		}
	}
}

// Turn yields the events of the one turn that answers a [messages.Send] or
// [messages.CompactNow], from its start to its [messages.EventTurnEnded]. It
// passes over those of the turns that the command is queued behind.
func (s *Session) Turn(ctx context.Context, receipt messages.Receipt) iter.Seq2[messages.Event, error] {
	return func(yield func(messages.Event, error) bool) {
		begun := false
		for event, err := range s.Events(ctx, receipt.Cursor) {
			begun = begun || event.Command == receipt.ID && event.Kind != messages.EventQueued
			if (begun || err != nil) && (!yield(event, err) || event.Kind == messages.EventTurnEnded) {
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
	if s.node.config.ReadOnly {
		return messages.ErrInvalid.Errorf("the node is read-only")
	}
	return s.checkID()
}
