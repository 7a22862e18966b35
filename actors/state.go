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

// ReadState returns a session's state, which is a JSON object that your code keeps with the session,
// such as a shopping cart. T is a struct or a map. The state is empty until [UpdateState] changes it.
//
// In a tool or a hook, pass a nil session to mean the one that it runs for. The state is then
// as it was when the tool or hook was called, with any changes that this tool has made since.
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

// UpdateState has change edit a session's state, and keeps the result unless change returns
// an error. Keys of the state that T has no field for are kept.
//
// In a tool, pass a nil session to mean the one that it runs for. The change is then stored with
// the tool's result, and is dropped if the tool fails. From its first change until it returns, the
// tool has the state to itself: change runs once, on the latest state, and other changes wait.
//
// Anywhere else the change is stored when UpdateState returns. If another change came first,
// change is called again on the newer state.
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
