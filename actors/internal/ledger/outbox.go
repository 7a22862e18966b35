package ledger

import (
	"slices"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Letter is a command to another session that has yet to be acknowledged. It is
// sent until it is, and the receiver sees to it that a repeat does nothing.
type Letter struct {
	// Entry is the Posted entry, which holds the command.
	Entry arena.ID
	To    string
}

// posted is the content of a Posted entry.
type posted struct {
	To    string `cbor:"1,keyasint"`
	ID    string `cbor:"2,keyasint,omitempty"`
	Trace string `cbor:"3,keyasint,omitempty"`
	// Kind is a name from [CommandKinds], and Body the command's CBOR.
	Kind string `cbor:"4,keyasint"`
	Body []byte `cbor:"5,keyasint"`
}

// Post puts a command in the outbox.
func (l *Ledger) Post(to string, c Command) {
	kind, refusal := KindOf(c.Body)
	if refusal != nil {
		l.Check(refusal)
		return
	}
	body, err := messages.AppendCBOR(nil, c.Body)
	l.Check(err)
	put(l, arena.Kind{Type: arena.Posted}, posted{To: to, ID: c.ID, Trace: c.Trace, Kind: kind.Name, Body: body})
}

// Delivered takes a letter out of the outbox.
func (l *Ledger) Delivered(letter arena.ID) { l.mark(arena.Kind{Type: arena.Delivered, Ref: letter}) }

// ReadLetter returns the command of a Posted entry, and where it goes.
func ReadLetter(log arena.View, entry arena.ID) (to string, c Command, err error) {
	content, err := arena.Decode[posted](log, entry)
	if err != nil {
		return "", c, err
	}
	kind := KindNamed(content.Kind)
	if kind == nil {
		return "", c, messages.ErrTooNew.Errorf("entry %d holds a command of kind %.40q, which needs a newer Quire", entry, content.Kind)
	}
	body, err := kind.Decode(content.Body)
	if err != nil {
		return "", c, messages.ErrDamaged.Errorf("entry %d: %v", entry, err)
	}
	return content.To, Command{ID: content.ID, Trace: content.Trace, Body: body}, nil
}

// keepLetter also notes what the other session has been told, so that it is not told twice.
func keepLetter(s *State, log arena.View, r arena.Record) error {
	to, command, err := ReadLetter(log, r.ID)
	s.Outbox = append(s.Outbox, Letter{Entry: r.ID, To: to})
	switch body := command.Body.(type) {
	case Relay:
		s.Task.Relayed = body.Waits
	case Report:
		s.Task.IsReported = true
	case Abandon:
		if child := s.Child(to); child != nil {
			child.AbandonedFor = body.Reason
		}
	}
	return err
}

func keepDelivery(s *State, _ arena.View, r arena.Record) error {
	s.Outbox = slices.DeleteFunc(s.Outbox, func(letter Letter) bool { return letter.Entry == r.Ref })
	return nil
}
