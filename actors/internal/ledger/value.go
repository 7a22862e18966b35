package ledger

import (
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// This file has what users call a session's state: a JSON object of the host's, which belongs to the branch.

// EmptyValue is the value of a branch that has been given none.
const EmptyValue = "{}"

// value is the content of a Value entry.
type value struct {
	JSON string `cbor:"1,keyasint"`
}

// Value is one version of the host's state. It borrows from the log, and is decoded only when it is read.
type Value struct{ content []byte }

// ValueOf returns the value of an entry, which may be zero.
func ValueOf(log arena.View, entry arena.ID) Value {
	if entry == 0 {
		return Value{}
	}
	return Value{log.Content(entry)}
}

// JSON returns the value's text.
func (v Value) JSON() (string, error) {
	if v.content == nil {
		return EmptyValue, nil
	}
	stored, err := messages.DecodeCBOR[value](v.content)
	if err != nil {
		return "", messages.ErrDamaged.Errorf("the session's state: %v", err)
	}
	return stored.JSON, nil
}

// Subject is what the host's code is told of the session that it is called for. Nothing in it changes.
type Subject struct {
	Agent  string
	Labels map[string]string
	Value  Value
}

// SetValue gives the selected branch a value, unless it has that one.
func (l *Ledger) SetValue(json string) {
	present, err := ValueOf(l.Log(), l.state.Value).JSON()
	l.Check(err)
	if json != present {
		put(l, arena.Kind{Type: arena.Value, Ref: l.Log().Leaf()}, value{JSON: json})
	}
}

// restoreValue repeats the value of a branch that has just been selected. So the
// last Value entry always holds, a replay searches no branch, and subscribers see the change.
func (l *Ledger) restoreValue() {
	if log := l.Log(); l.state.Value != 0 {
		json, err := ValueOf(log, log.ValueAt(log.Leaf())).JSON()
		l.Check(err)
		l.SetValue(json)
	}
}

func keepValue(s *State, _ arena.View, r arena.Record) error {
	s.Value = r.ID
	return nil
}

func valueEvent(log arena.View, r arena.Record) (messages.Event, error) {
	json, err := ValueOf(log, r.ID).JSON()
	return messages.Event{Kind: messages.EventState, Text: json}, err
}

func (v value) describe() string { return excerpt(v.JSON) }
