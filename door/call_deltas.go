package door

import (
	"github.com/quire/quire/door/internal/schema"
	"github.com/quire/quire/messages"
)

// CallDelta implements [stream.Sink]. Arguments that the model knows by other names wait for [attempt.restoreNames].
func (t *attempt) CallDelta(index int, id, name string, arguments []byte) {
	if t.Tools.renamed[name] != nil {
		arguments = nil
	}
	t.showCall(CallDelta{Index: index, ID: id, Name: name, Arguments: arguments})
}

func (t *attempt) showCall(delta CallDelta) {
	if t.OnCallDelta != nil {
		t.unflushed = true
		t.OnCallDelta(delta)
	}
}

// restoreNames gives the arguments of a reply's calls the names that their tools know.
func (t *attempt) restoreNames(calls []messages.ToolCall) {
	for i, call := range calls {
		if renamed := t.Tools.renamed[call.Name]; renamed != nil {
			calls[i].Arguments = schema.Restore(call.Arguments, renamed)
			t.showCall(CallDelta{Index: i, ID: call.ID, Name: call.Name, Arguments: []byte(calls[i].Arguments)})
			t.Waiting(false)
		}
	}
}
