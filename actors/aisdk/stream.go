package aisdk

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/quire/quire/actors/internal/chat"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// chunk has the keys of every type of chunk. Many are those of the part that it makes.
type chunk struct {
	part
	MessageID       string          `json:"messageId,omitempty"`
	Delta           string          `json:"delta,omitempty"`
	InputTextDelta  string          `json:"inputTextDelta,omitempty"`
	ToolName        string          `json:"toolName,omitempty"`
	ApprovalID      string          `json:"approvalId,omitempty"`
	Parts           []part          `json:"parts,omitzero"`
	Data            json.RawMessage `json:"data,omitempty"`
	Transient       bool            `json:"transient,omitempty"`
	FinishReason    string          `json:"finishReason,omitempty"`
	MessageMetadata *chat.Metadata  `json:"messageMetadata,omitempty"`
}

// stream is the [chat.Client] that writes one assistant's message.
type stream struct {
	chat *chat.Chat
	out  *web.Stream
	// step is the reply whose step is open.
	step string
}

// respond opens a stream, and ends it as the answer has ended.
func respond(c *chat.Chat, answer func(context.Context, *stream) chat.Ending) error {
	c.Writer().Header().Set("X-Vercel-Ai-Ui-Message-Stream", "v1")
	out, ctx := c.OpenStream()
	defer out.Close()
	s := &stream{chat: c, out: out}
	s.end(answer(ctx, s))
	_ = out.WriteData("[DONE]")
	return out.Close()
}

func (s *stream) write(kind string, body chunk) {
	body.Type = kind
	_ = web.WriteEvent(s.out, "", "", body) // Close returns it
}

func (s *stream) start(view chat.View) {
	input, _ := view.Input()
	s.write("start", chunk{MessageID: answerID(input)})
}

// replay writes the message from its start.
func (s *stream) replay(ctx context.Context, view chat.View) chat.Ending {
	s.start(view)
	return s.chat.Follow(ctx, s, view, view.Known(nil))
}

// proceed adds to the client's copy of the message, which says only where to go on from.
func (s *stream) proceed(ctx context.Context, view chat.View, begun message) chat.Ending {
	s.start(view)
	known, lastStepIsKnown := map[string]bool{}, true
	for _, part := range begun.Parts {
		switch {
		case part.Type == stepStart:
			lastStepIsKnown = false
		case part.ToolCallID != "" && part.State != inputStreaming:
			known[part.ToolCallID], lastStepIsKnown = true, true
		}
	}
	if !lastStepIsKnown { // it was cut off, and comes again
		s.write("reset-step", chunk{})
	}
	for _, part := range begun.Parts {
		if part.ToolCallID != "" && !view.HasCall(part.ToolCallID) && !view.Awaits(part.ToolCallID) {
			s.closeSubagents(part)
		}
	}
	return s.chat.Follow(ctx, s, view, view.Known(known))
}

// closeSubagents ends a subagent's call that the client has answered. Its result stays in the subagent's session.
func (s *stream) closeSubagents(call part) {
	closed := part{ToolCallID: call.ToolCallID, ProviderExecuted: new(true)} // as in [stream.result]
	switch {
	case call.State == outputError:
		closed.ErrorText = cmp.Or(call.ErrorText, toolFailed)
		s.write("tool-output-error", chunk{part: closed})
	case call.State == outputAvailable || call.isApproved():
		closed.Output = valueOf(cmp.Or(string(call.Output), "null"))
		s.write("tool-output-available", chunk{part: closed})
	case call.State == approvalResponded:
		s.write("tool-output-denied", chunk{part: part{ToolCallID: call.ToolCallID}})
	}
}

func (s *stream) enterStep(row string) {
	if s.step == row {
		return
	}
	if s.step != "" {
		s.write("finish-step", chunk{})
	}
	if s.step = row; row != "" {
		s.write("start-step", chunk{})
	}
}

// Open implements [chat.Client].
func (s *stream) Open(p chat.Part) {
	s.enterStep(p.Row)
	if p.Kind == messages.PartCall {
		s.write("tool-input-start", chunk{part: part{ToolCallID: p.CallID}, ToolName: p.Tool})
	} else {
		s.write(string(p.Kind)+"-start", chunk{part: part{ID: p.Row}})
	}
}

// Add implements [chat.Client].
func (s *stream) Add(p chat.Part, text string) {
	if p.Kind == messages.PartCall {
		s.write("tool-input-delta", chunk{part: part{ToolCallID: p.CallID}, InputTextDelta: text})
	} else {
		s.write(string(p.Kind)+"-delta", chunk{part: part{ID: p.Row}, Delta: text})
	}
}

// Close implements [chat.Client]. A call stays open until it is known who runs it.
func (s *stream) Close(p chat.Part) {
	if p.Kind != messages.PartCall {
		s.write(string(p.Kind)+"-end", chunk{part: part{ID: p.Row}})
	}
}

// Discard implements [chat.Client].
func (s *stream) Discard() error {
	s.write("reset-step", chunk{})
	return nil
}

// Run implements [chat.Client].
func (s *stream) Run(call messages.ToolCall) { s.offer(call, true) }

// offer completes a call. Unless it is marked as the server's, the page's onToolCall fires.
func (s *stream) offer(call messages.ToolCall, isServers bool) {
	s.write("tool-input-available", chunk{part: part{ToolCallID: call.ID, Input: inputOf(call), ProviderExecuted: &isServers}, ToolName: call.Name})
}

// Row implements [chat.Client].
func (s *stream) Row(row messages.Message) error {
	var added []part
	switch row := row.(type) {
	case messages.User:
		s.write("steering-message", chunk{part: part{ID: web.MessageID(row)}, Parts: inputParts(s.chat, row)})
	case messages.Assistant:
		s.enterStep(row.ID)
		added = sourceParts(row)
	case messages.Tool:
		s.result(row)
		added = fileParts(s.chat, row.Attachments)
	}
	for _, part := range added {
		s.write(part.Type, chunk{part: part})
	}
	return nil
}

// result marks even a client's call as the server's. Or a client that sends automatically would post it again, if the turn ended here.
func (s *stream) result(row messages.Tool) {
	switch {
	case web.IsDenial(row):
		s.write("tool-output-denied", chunk{part: part{ToolCallID: row.CallID}})
	case row.IsError:
		s.write("tool-output-error", chunk{part: part{ToolCallID: row.CallID, ErrorText: errorText(row), ProviderExecuted: new(true)}})
	default:
		s.write("tool-output-available", chunk{part: part{ToolCallID: row.CallID, Output: valueOf(row.Summary), ProviderExecuted: new(true)}})
	}
}

// State implements [chat.Client].
func (s *stream) State(state json.RawMessage) {
	s.write("data-state", chunk{Data: valueOf(string(state)), Transient: true})
}

// Notice implements [chat.Client].
func (s *stream) Notice(notice chat.Notice) {
	data, _ := json.Marshal(notice)
	s.write("data-"+notice.Name, chunk{Data: data, Transient: true})
}

func (s *stream) end(ending chat.Ending) {
	s.pause(ending.Pause)
	s.enterStep("")
	if ending.Error != nil && ending.IsOver {
		s.write("message-metadata", chunk{MessageMetadata: &chat.Metadata{Error: ending.Error}})
	}
	switch {
	case ending.IsCancelled():
		s.write("abort", chunk{})
	case ending.Error != nil:
		s.write("error", chunk{part: part{ErrorText: ending.Error.Message}})
	case len(ending.Waits) > 0:
		s.write("finish", chunk{FinishReason: "tool-calls"})
	case ending.IsCut:
		s.write("finish", chunk{FinishReason: "length"})
	default:
		s.write("finish", chunk{FinishReason: "stop"})
	}
}

func (s *stream) pause(pause chat.Pause) {
	for _, id := range needingStandIns(pause) {
		s.result(messages.Tool{CallID: id, Summary: chat.StillBusy})
	}
	for _, wait := range pause.Waits {
		s.offer(wait.Call, wait.NeedsApproval)
		if wait.NeedsApproval {
			s.write("tool-approval-request", chunk{part: part{ToolCallID: wait.Call.ID}, ApprovalID: wait.Call.ID})
		}
	}
}

// needingStandIns returns the calls that would keep a client from sending its approvals.
// It waits until every call of the step has an answer or an output, and a preliminary output does not count.
func needingStandIns(pause chat.Pause) []string {
	if slices.ContainsFunc(pause.Waits, func(wait chat.Wait) bool { return wait.NeedsApproval }) {
		return pause.Busy
	}
	return nil
}
