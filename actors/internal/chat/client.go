package chat

import (
	"encoding/json"

	"github.com/quire/quire/messages"
)

// Client puts an answer in the words of a protocol. A write that fails ends the context of [Chat.Follow], so no method reports it.
//
// Each reply comes as parts, which are opened, added to and closed, and then as its row. That is so however much of it was stored already.
type Client interface {
	Open(Part)
	Add(part Part, text string)
	Close(Part)
	// Discard takes back the parts since the last reply. They have been closed.
	Discard() error
	// Row is a reply whose parts have been closed, the result of a call, or a message that has steered the turn.
	Row(messages.Message) error
	// Run says that the server has taken up a call. It comes before the call's result, unless the client had the call already.
	Run(messages.ToolCall)
	State(json.RawMessage)
	// Notice is for what is no part of a message.
	Notice(Notice)
}

// Part is the text, the reasoning or one call's arguments of a reply.
type Part struct {
	// Kind is [messages.PartText], [messages.PartReasoning] or [messages.PartCall].
	Kind messages.PartKind
	Row  string
	// CallID and Tool are a call's.
	CallID, Tool string
}

// Notice is a tool's "progress", or a file that was "left-out" of the model's request.
type Notice struct {
	Name       string  `json:"-"`
	ToolCallID string  `json:"toolCallId,omitempty"`
	Filename   string  `json:"filename,omitempty"`
	Text       string  `json:"text"`
	Done       float64 `json:"done,omitempty"`
	Total      float64 `json:"total,omitempty"`
}

// Ending is why an answer ends. If calls wait, their turn goes on.
type Ending struct {
	Error *messages.Error
	// IsOver says that the turn has ended, so that its error is not just that of this answer.
	IsOver bool
	// IsCut says that the last reply reached the limit on output.
	IsCut bool
	Pause
}

// IsCancelled reports whether the turn was cancelled.
func (e Ending) IsCancelled() bool { return e.Error != nil && e.Error.Kind == messages.ErrCancelled }

// Metadata is what a message has beside its content. An error is that of the turn which ended with it.
type Metadata struct {
	Error     *messages.Error     `json:"error,omitempty"`
	Citations []messages.Citation `json:"citations,omitempty"`
}
