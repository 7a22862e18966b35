package agui

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/quire/quire/actors/internal/chat"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// event has the keys of every type of event. A client warns of a key that its type does not have, and fails at a null.
type event struct {
	Type     string `json:"type"`
	ThreadID string `json:"threadId,omitempty"`
	RunID    string `json:"runId,omitempty"`

	MessageID       string   `json:"messageId,omitempty"`
	Role            string   `json:"role,omitempty"`
	Delta           string   `json:"delta,omitempty"`
	ToolCallID      string   `json:"toolCallId,omitempty"`
	ToolCallName    string   `json:"toolCallName,omitempty"`
	ParentMessageID string   `json:"parentMessageId,omitempty"`
	Content         *content `json:"content,omitempty"`

	Messages []message       `json:"messages,omitzero"`
	Snapshot json.RawMessage `json:"snapshot,omitempty"`
	Name     string          `json:"name,omitempty"`
	Value    *chat.Notice    `json:"value,omitempty"`

	Outcome outcome            `json:"outcome,omitzero"`
	Message string             `json:"message,omitempty"`
	Code    messages.ErrorKind `json:"code,omitempty"`
}

type outcome struct {
	Type               string      `json:"type"`
	Interrupts         []interrupt `json:"interrupts,omitempty"`
	PendingToolCallIDs []string    `json:"pendingToolCallIds,omitempty"`
}

// interrupt has the id of its call.
type interrupt struct {
	ID         string    `json:"id"`
	Reason     string    `json:"reason"`
	ToolCallID string    `json:"toolCallId"`
	ExpiresAt  time.Time `json:"expiresAt,omitzero"`
}

// run is the [chat.Client] that writes the events of one request.
type run struct {
	chat       *chat.Chat
	out        *web.Stream
	thread, id string

	had outline
	// rows are those that the client has, from the user's message with the row id first.
	first string
	rows  []messages.Message
}

func (r *run) write(e event) {
	_ = web.WriteEvent(r.out, "", "", e) // Close returns it
}

// Open implements [chat.Client].
func (r *run) Open(p chat.Part) {
	id := p.Row
	switch p.Kind {
	case messages.PartReasoning:
		id = reasoningID(p.Row)
		r.had.reasoning = id
		r.write(event{Type: "REASONING_START", MessageID: id})
		r.write(event{Type: "REASONING_MESSAGE_START", MessageID: id, Role: "reasoning"})
	case messages.PartCall:
		r.write(event{Type: "TOOL_CALL_START", ToolCallID: p.CallID, ToolCallName: p.Tool, ParentMessageID: id})
	default:
		r.write(event{Type: "TEXT_MESSAGE_START", MessageID: id, Role: "assistant"})
	}
	r.had.ids[id] = true
}

// Add implements [chat.Client].
func (r *run) Add(p chat.Part, text string) {
	switch p.Kind {
	case messages.PartReasoning:
		r.write(event{Type: "REASONING_MESSAGE_CONTENT", MessageID: reasoningID(p.Row), Delta: text})
	case messages.PartCall:
		r.write(event{Type: "TOOL_CALL_ARGS", ToolCallID: p.CallID, Delta: text})
	default:
		r.write(event{Type: "TEXT_MESSAGE_CONTENT", MessageID: p.Row, Delta: text})
	}
}

// Close implements [chat.Client].
func (r *run) Close(p chat.Part) {
	switch p.Kind {
	case messages.PartReasoning:
		r.write(event{Type: "REASONING_MESSAGE_END", MessageID: reasoningID(p.Row)})
		r.write(event{Type: "REASONING_END", MessageID: reasoningID(p.Row)})
	case messages.PartCall:
		r.write(event{Type: "TOOL_CALL_END", ToolCallID: p.CallID})
	default:
		r.write(event{Type: "TEXT_MESSAGE_END", MessageID: p.Row})
	}
}

// Discard implements [chat.Client].
func (r *run) Discard() error { return r.snapshot() }

// Run implements [chat.Client]. The protocol tells a server's call from a client's only by the outcome.
func (r *run) Run(messages.ToolCall) {}

// Row implements [chat.Client].
func (r *run) Row(row messages.Message) error {
	r.rows = append(r.rows, row)
	switch row := row.(type) {
	case messages.User:
		return r.snapshot()
	case messages.Assistant:
		if len(row.Citations) > 0 { // which only a snapshot has a place for
			return r.snapshot()
		}
	case messages.Tool:
		r.had.ids[row.ID] = true
		r.write(event{Type: "TOOL_CALL_RESULT", MessageID: row.ID, Role: "tool", ToolCallID: row.CallID, Content: new(contentOf(r.chat, row))})
	}
	return nil
}

// State implements [chat.Client].
func (r *run) State(state json.RawMessage) { r.write(event{Type: "STATE_SNAPSHOT", Snapshot: state}) }

// Notice implements [chat.Client].
func (r *run) Notice(notice chat.Notice) {
	r.write(event{Type: "CUSTOM", Name: notice.Name, Value: &notice})
}

func (r *run) end(ending chat.Ending) {
	finished := event{Type: "RUN_FINISHED", ThreadID: r.thread, RunID: r.id}
	switch {
	case ending.IsCancelled():
		finished.Outcome.Type = "cancelled"
	case ending.Error != nil:
		r.write(event{Type: "RUN_ERROR", Message: ending.Error.Message, Code: ending.Error.Kind})
		return
	case ending.IsCut:
		r.Notice(chat.Notice{Name: "cut-short", Text: "the answer reached the limit on output"})
		fallthrough
	default:
		finished.Outcome = r.pause(ending.Pause)
	}
	r.write(finished)
}

// pause asks for approvals first, as an outcome cannot also name the client's calls. The next run does.
func (r *run) pause(pause chat.Pause) outcome {
	approvals, results := outcome{Type: "interrupt"}, outcome{Type: "success"}
	for _, wait := range pause.Waits {
		call := wait.Call
		if wait.IsSubagents { // it is a message of its own, until the next snapshot
			part := chat.Part{Kind: messages.PartCall, CallID: call.ID, Tool: call.Name}
			r.Open(part)
			r.Add(part, cmp.Or(call.Arguments, "{}"))
			r.Close(part)
		}
		if wait.NeedsApproval {
			approvals.Interrupts = append(approvals.Interrupts, interrupt{ID: call.ID, Reason: "tool_call", ToolCallID: call.ID, ExpiresAt: wait.Deadline})
		} else {
			results.PendingToolCallIDs = append(results.PendingToolCallIDs, call.ID)
		}
	}
	if len(approvals.Interrupts) > 0 {
		return approvals
	}
	for _, id := range pause.Busy { // after a success, a call without a result looks like the client's
		r.write(event{Type: "TOOL_CALL_RESULT", MessageID: "busy-" + id, Role: "tool", ToolCallID: id, Content: &content{text: chat.StillBusy}})
	}
	return results
}
