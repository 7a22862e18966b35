package actors

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// ReadState returns a session's state as a T, which is a struct or a map. It is zero until it has been changed.
//
// In a tool or a hook, pass a nil session for its own. The state is then the one that
// it was called with, or the one that the tool has made of it by [UpdateState].
func ReadState[T any](ctx context.Context, session *Session) (state T, err error) {
	var text string
	if running := host.InvocationOf(ctx); isOwn(ctx, running, session) {
		text, err = stateInHand(running)
	} else {
		text, _, err = storedState(ctx, session)
	}
	if err != nil {
		return state, err
	}
	return decodeState[T](text)
}

// UpdateState changes a session's state, unless change fails. Keys that T has no field for are kept.
//
// In a tool, pass a nil session for its own. The change is then stored with the tool's result,
// and is dropped if that is an error. From its first change until it returns, a tool has the state
// to itself, so change runs once, on the latest state, and other changes wait.
//
// Anywhere else the change is durable when UpdateState returns, and change runs again if another came first.
func UpdateState[T any](ctx context.Context, session *Session, change func(*T) error) error {
	edit := func(text string) (string, error) { return editState(text, change) }
	if running := host.InvocationOf(ctx); isOwn(ctx, running, session) {
		if running.Draft == nil {
			return messages.ErrInvalid.Errorf("a hook can only read the state of its session")
		}
		return running.Draft.Update(ctx, edit)
	}
	var refused error
	var refusedAt uint32
	for {
		before, version, err := storedState(ctx, session)
		if err != nil {
			return err
		}
		if refused != nil && version == refusedAt {
			return refused // for another reason than a change
		}
		after, err := edit(before)
		if err != nil {
			return err
		}
		_, refused = session.Do(ctx, messages.SetState{Value: json.RawMessage(after), IfVersion: &version})
		if refusedAt = version; !errors.Is(refused, messages.ErrConflict) {
			return refused
		}
	}
}

// isOwn reports whether the context is that of code which runs for this session.
func isOwn(ctx context.Context, running host.Invocation, session *Session) bool {
	if session == nil {
		return running.Agent != "" || running.Draft != nil
	}
	return running.Agent != "" && running.Session == session.id && ctx.Value(nodeKey{}) == session.node
}

func stateInHand(running host.Invocation) (string, error) {
	if running.Draft != nil && running.Draft.JSON() != "" {
		return running.Draft.JSON(), nil
	}
	return running.Value.JSON()
}

func storedState(ctx context.Context, session *Session) (text string, version uint32, err error) {
	if session == nil {
		return "", 0, messages.ErrInvalid.Errorf("only a tool or a hook has a session of its own: name one")
	}
	status, err := session.Status(ctx)
	if errors.Is(err, messages.ErrNotFound) {
		err = nil
	}
	return cmp.Or(string(status.StateValue), ledger.EmptyValue), status.StateVersion, err
}

func decodeState[T any](text string) (state T, err error) {
	if err := json.Unmarshal([]byte(text), &state); err != nil {
		return state, messages.ErrInvalid.Errorf("the state does not fit %T: %v", state, err)
	}
	return state, nil
}

type stateFields map[string]json.RawMessage

// editState keeps the keys that T does not know, so that tools with types of their own can share one state.
func editState[T any](text string, change func(*T) error) (string, error) {
	state, err := decodeState[T](text)
	if err != nil {
		return "", err
	}
	known, err := fieldsOfState(&state)
	if err != nil {
		return "", err
	}
	if err := change(&state); err != nil {
		return "", err
	}
	changed, err := fieldsOfState(&state)
	if err != nil {
		return "", err
	}
	fields, err := decodeState[stateFields](text)
	if err != nil {
		return "", err
	}
	for key := range known {
		if fields[key] == nil { // it may have been read from a key in another case
			maps.DeleteFunc(fields, func(stored string, _ json.RawMessage) bool { return strings.EqualFold(stored, key) })
		}
		delete(fields, key)
	}
	maps.Copy(fields, changed)
	var encoded strings.Builder
	err = writeJSON(&encoded, fields)
	return encoded.String(), err
}

func fieldsOfState[T any](state *T) (fields stateFields, err error) {
	var encoded strings.Builder
	if err = writeJSON(&encoded, state); err == nil {
		err = json.Unmarshal([]byte(encoded.String()), &fields)
	}
	if err != nil {
		return nil, messages.ErrInvalid.Errorf("%T cannot be stored as a JSON object: %v", *state, err)
	}
	return fields, nil
}
