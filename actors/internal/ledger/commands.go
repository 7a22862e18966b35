package ledger

import (
	"reflect"

	"github.com/quire/quire/messages"
)

// Handler carries out commands that are new and have met their rules. A method
// that refuses its command has changed nothing, unless it says otherwise.
type Handler interface {
	Send(Command, messages.Send) *messages.Error
	Cancel(Command, messages.Cancel) *messages.Error
	Decide(Command, messages.Decide) *messages.Error
	Resolve(Command, messages.Resolve) *messages.Error
	Configure(Command, messages.Configure) *messages.Error
	SetState(Command, messages.SetState) *messages.Error
	CompactNow(Command, messages.CompactNow) *messages.Error
	FoldRows(Command, messages.FoldRows) *messages.Error
	Pin(Command, messages.Pin) *messages.Error
	Edit(Command, messages.Edit) *messages.Error
	Drop(Command, messages.Drop) *messages.Error
	Select(Command, messages.Select) *messages.Error
	Import(Command, messages.Import) *messages.Error
	Fork(Command, messages.Fork) *messages.Error
	Delete(Command, messages.Delete) *messages.Error

	Wake(Command, Wake) *messages.Error
	Upload(Command, Upload) *messages.Error
	Expire(Command, Expire) *messages.Error
	Delegate(Command, Delegate) *messages.Error
	Abandon(Command, Abandon) *messages.Error
	Report(Command, Report) *messages.Error
	Relay(Command, Relay) *messages.Error
	Reserve(Command, Reserve) *messages.Error
	Charge(Command, Charge) *messages.Error
}

// Rules say when a session takes a kind of command.
type Rules uint8

// The rules.
const (
	NeedsSession    Rules = 1 << iota // it is refused by a session that does not exist
	NeedsNewSession                   // it is refused by a session that exists
	NeedsIdle                         // it is refused while a turn runs or is queued
	Drives                            // it shapes the session's work, so a subagent refuses it from outside
	KeepsTreeGoing                    // a tree may be waiting for it, so a full node takes it
	WhileErasing                      // it is taken even by a session that is being deleted
	Guarded                           // it brings text that an agent's guards must see first
	Unrecorded                        // it has no id, as a repeat of it does no harm
)

// CommandKinds is the one table of commands. A new command is a type, a row
// here and a method of [Handler]. A test finds any type that lacks its row.
var CommandKinds = []CommandKind{
	commandKind("send", Handler.Send, Drives|Guarded),
	commandKind("cancel", Handler.Cancel, NeedsSession),
	commandKind("decide", Handler.Decide, NeedsSession|Guarded),
	commandKind("resolve", Handler.Resolve, NeedsSession|Guarded),
	commandKind("configure", Handler.Configure, Drives|Guarded),
	commandKind("set_state", Handler.SetState, Drives),
	commandKind("compact", Handler.CompactNow, NeedsSession|Drives),
	commandKind("fold", Handler.FoldRows, NeedsSession|NeedsIdle|Drives|Guarded),
	commandKind("pin", Handler.Pin, NeedsSession|Drives),
	commandKind("edit", Handler.Edit, NeedsSession|NeedsIdle|Drives|Guarded),
	commandKind("drop", Handler.Drop, NeedsSession|NeedsIdle|Drives),
	commandKind("select", Handler.Select, NeedsSession|NeedsIdle|Drives),
	commandKind("import", Handler.Import, NeedsIdle|Drives|Guarded),
	commandKind("fork", Handler.Fork, NeedsNewSession),
	// Files can be attached to a session that has no log yet, so there may be something to delete.
	commandKind("delete", Handler.Delete, WhileErasing),

	commandKind("wake", Handler.Wake, Unrecorded|WhileErasing),
	commandKind("upload", Handler.Upload, Unrecorded|Drives),
	commandKind("expire", Handler.Expire, Unrecorded),
	commandKind("delegate", Handler.Delegate, NeedsNewSession|KeepsTreeGoing|Guarded),
	commandKind("abandon", Handler.Abandon, NeedsNewSession|KeepsTreeGoing),
	commandKind("report", Handler.Report, Unrecorded|KeepsTreeGoing|WhileErasing|Guarded),
	commandKind("relay", Handler.Relay, Unrecorded|KeepsTreeGoing|WhileErasing),
	commandKind("reserve", Handler.Reserve, KeepsTreeGoing|WhileErasing),
	commandKind("charge", Handler.Charge, Unrecorded|KeepsTreeGoing|WhileErasing),
}

// CommandKind is a row of [CommandKinds].
type CommandKind struct {
	// Name stands for the kind between nodes.
	Name  string
	Type  reflect.Type
	rules Rules
	// Handle calls the handler's method for a command of this kind.
	Handle func(Handler, Command) *messages.Error
	// Decode reads a body from its CBOR.
	Decode func([]byte) (Body, error)
}

func commandKind[T Body](name string, method func(Handler, Command, T) *messages.Error, rules Rules) CommandKind {
	return CommandKind{
		Name: name, Type: reflect.TypeFor[T](), rules: rules,
		Handle: func(h Handler, c Command) *messages.Error { return method(h, c, c.Body.(T)) },
		Decode: func(encoded []byte) (Body, error) { return messages.DecodeCBOR[T](encoded) },
	}
}

// Has reports whether a rule holds for the kind.
func (k *CommandKind) Has(rule Rules) bool { return k.rules&rule != 0 }

// KindOf returns the row of a body, which a pointer or a type that embeds a command does not have.
func KindOf(body Body) (*CommandKind, *messages.Error) {
	bodyType := reflect.TypeOf(body)
	for i := range CommandKinds {
		if CommandKinds[i].Type == bodyType {
			return &CommandKinds[i], nil
		}
	}
	return nil, messages.ErrInvalid.Errorf("a command is a value such as messages.Send{}, not %T", body)
}

// KindNamed returns the row of a name, or nil.
func KindNamed(name string) *CommandKind {
	for i := range CommandKinds {
		if CommandKinds[i].Name == name {
			return &CommandKinds[i]
		}
	}
	return nil
}
