package ledger

import (
	"bytes"
	"strings"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// declared is the content of a Declared entry: the tools of the session's own, whose results come from outside.
type declared struct {
	Tools []messages.ToolSpec `cbor:"1,keyasint,omitempty"`
}

// Declare replaces the session's own tools, unless it has these.
func (l *Ledger) Declare(tools []messages.ToolSpec) {
	switch {
	case l.HasDeclared(tools):
	case len(tools) == 0:
		l.mark(arena.Kind{Type: arena.Declared})
	default:
		put(l, arena.Kind{Type: arena.Declared, Ordinal: uint16(len(tools))}, declared{tools})
	}
}

// HasDeclared reports whether the session's own tools are exactly these.
func (l *Ledger) HasDeclared(tools []messages.ToolSpec) bool {
	present := l.state.Declared
	if present == 0 {
		return len(tools) == 0
	}
	encoded, err := messages.AppendCBOR(nil, declared{tools})
	return err == nil && bytes.Equal(encoded, l.Log().Content(present))
}

// DeclaredAt returns the tools of a Declared entry, which may be zero.
func DeclaredAt(log arena.View, entry arena.ID) ([]messages.ToolSpec, error) {
	if entry == 0 {
		return nil, nil
	}
	content, err := arena.Decode[declared](log, entry)
	return content.Tools, err
}

func keepDeclared(s *State, _ arena.View, r arena.Record) error {
	if s.Declared = r.ID; r.Ordinal == 0 {
		s.Declared = 0
	}
	return nil
}

func declaredDetail(log arena.View, r arena.Record) (string, error) {
	if r.Ordinal == 0 {
		return "nothing", nil
	}
	tools, err := DeclaredAt(log, r.ID)
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " "), err
}
