package turn

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// Limits on input, beside those on its text.
const (
	maxAttachments = 100
	maxMessageID   = 200
	maxMetadata    = 256 << 10
	// maxQueuedBytes keeps a queue within one batch, which it becomes if each of its turns fails at once.
	maxQueuedBytes = 64 << 20
)

func (m handler) Send(c ledger.Command, send messages.Send) *messages.Error {
	agent, _, refusal := m.catalog.Choose(m.state.Choice)
	if refusal != nil {
		return refusal
	}
	if refusal := cmp.Or(checkInput(send), m.checkOptions(agent, send), m.checkRoom(len(send.Text)+textInFiles(send))); refusal != nil {
		return refusal
	}
	request := ledger.Request{
		ID: c.ID, Digest: c.Digest, Trace: c.Trace, Schema: send.Schema, ToolChoice: send.ToolChoice,
		Input: &messages.User{Content: send.Text, Trust: send.Trust, Attachments: send.Attachments, MessageID: send.MessageID},
	}
	if isTimed(send) {
		return m.schedule(request, send)
	}
	return m.admit(request, mannerOf(send))
}

func mannerOf(send messages.Send) ledger.Manner {
	switch {
	case send.Interrupt:
		return ledger.Interrupts
	case send.Steer:
		return ledger.Steers
	}
	return ledger.Follows
}

func checkInput(send messages.Send) *messages.Error {
	switch {
	case strings.TrimSpace(send.Text) == "" && len(send.Attachments) == 0:
		return messages.ErrInvalid.Errorf("the message is empty")
	case len(send.MessageID) > maxMessageID:
		return messages.ErrTooLarge.Errorf("the message's id is over the limit of %d bytes", maxMessageID)
	case len(send.Attachments) > maxAttachments:
		return CheckAttachmentCount(len(send.Attachments))
	case send.Trust == nil && len(send.Attachments) == 0:
		return checkText("the message", send.Text)
	}
	metadata, err := messages.AppendCBOR(nil, messages.User{Trust: send.Trust, Attachments: send.Attachments})
	if err != nil || len(metadata)-textInFiles(send) > maxMetadata {
		return messages.ErrTooLarge.Errorf("the message's trust envelope and attachment details are over the limit of %d bytes", maxMetadata)
	}
	if textInFiles(send) > messages.MaxTextSize {
		return messages.ErrTooLarge.Errorf("the text of the attachments is over the limit of %d bytes", messages.MaxTextSize)
	}
	return checkText("the message", send.Text)
}

// CheckAttachmentCount refuses a message with too many attachments. A driver checks this before it reads any.
func CheckAttachmentCount(count int) *messages.Error {
	if count > maxAttachments {
		return messages.ErrTooLarge.Errorf("%d attachments are over the limit of %d", count, maxAttachments)
	}
	return nil
}

func textInFiles(send messages.Send) (size int) {
	for _, file := range send.Attachments {
		size += len(file.Text)
	}
	return size
}

// checkOptions checks what a message sets for its whole turn.
func (m *Machine) checkOptions(agent *Agent, send messages.Send) *messages.Error {
	hasSchema := len(send.Schema) > 0
	switch {
	case send.Zone != "" && send.Cron == "":
		return messages.ErrInvalid.Errorf("a zone is only for a cron schedule")
	case mannerOf(send) != ledger.Follows && (hasSchema || send.ToolChoice != ""):
		return messages.ErrInvalid.Errorf("a steering message joins a turn, so it cannot set the turn's schema or tool choice")
	case hasSchema && !isObject(send.Schema):
		return messages.ErrInvalid.Errorf("the schema is not a JSON object")
	case !agent.allows(send.ToolChoice) && !m.prepares(): // or else the turn's tools are not known yet
		return agent.refuseChoice(send.ToolChoice)
	}
	return cmp.Or(checkText("the schema", string(send.Schema)), checkText("the tool choice", send.ToolChoice))
}

func isObject(text json.RawMessage) bool { return json.Valid(text) && bytes.TrimSpace(text)[0] == '{' }

func (a *Agent) refuseChoice(toolChoice string) *messages.Error {
	return messages.ErrInvalid.Errorf("agent %q has no tool for the tool choice %.100q", a.Name, toolChoice)
}

// allows reports whether the agent can follow a tool choice.
func (a *Agent) allows(toolChoice string) bool {
	switch toolChoice {
	case "", "none":
		return true
	case "required":
		return len(a.Tools) > 0
	}
	return a.Tools[toolChoice] != nil
}

func (m handler) CompactNow(c ledger.Command, _ messages.CompactNow) *messages.Error {
	if _, _, refusal := m.catalog.Choose(m.state.Choice); refusal != nil {
		return refusal
	}
	return m.admit(ledger.Request{ID: c.ID, Digest: c.Digest, Trace: c.Trace, Compact: true}, ledger.Follows)
}

// admit begins a turn, or queues for one if there is room.
func (m *Machine) admit(request ledger.Request, manner ledger.Manner) *messages.Error {
	if m.state.Idle() {
		m.begin(request)
		return nil
	}
	if len(m.state.Queue) >= m.catalog.MaxQueued {
		return messages.ErrFull.Errorf("the session's queue is at its limit of %d", m.catalog.MaxQueued)
	}
	if refusal := m.checkPendingBytes(); refusal != nil {
		return refusal
	}
	m.ledger.Enqueue(request, manner)
	return nil
}

func (m *Machine) checkPendingBytes() *messages.Error {
	size := 0
	for _, entry := range m.state.Pending() {
		size += len(m.ledger.Log().Content(entry))
	}
	if size >= maxQueuedBytes {
		return messages.ErrFull.Errorf("the session's queued and timed input is at its limit of %d bytes", maxQueuedBytes)
	}
	return nil
}

func (m *Machine) begin(request ledger.Request) {
	m.ledger.Begin(request)
	if m.ledger.Err() == nil {
		m.announceTurn()
	}
}

func (m handler) Cancel(c ledger.Command, cancel messages.Cancel) *messages.Error {
	m.ledger.Receipt(c)
	turn := m.state.Turn
	if cancel.Command == "" {
		if task := &m.state.Task; task.IsOpen() {
			m.giveUp(task.Assignment)
		} else if turn != nil {
			m.cancel()
		}
		return nil
	}
	named, _ := m.ledger.Find(cancel.Command)
	if slices.Contains(m.state.Pending(), named) {
		m.ledger.Withdraw(named)
	}
	if turn != nil && slices.Contains(turn.Answers, named) {
		m.cancel()
	}
	return nil
}
