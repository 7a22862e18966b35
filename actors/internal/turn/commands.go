package turn

import (
	"encoding/json"
	"strings"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// Command is a public command, or one that sessions of a subagent tree send each other.
type Command struct {
	ID string
	// Trace is the caller's W3C traceparent.
	Trace string
	// One of these is set, or none for a command that only wakes the session.
	Public   messages.Command
	Delegate *Delegate
	Abandon  *Abandon
	Reserve  *Reserve
	// Seed is the log that a Fork or Delegate starts from. The node of the
	// receiving session reads it, so it never crosses the network.
	Seed *Seed
}

// Delegate starts a subagent's one turn, in a session that does not exist yet.
type Delegate struct {
	Agent   string  `cbor:"1,keyasint,omitempty"`
	Task    string  `cbor:"2,keyasint,omitempty"`
	Lineage Lineage `cbor:"3,keyasint,omitzero"`
	// Parent's rows up to At are the subagent's context, unless At is zero.
	Parent string   `cbor:"4,keyasint,omitempty"`
	At     arena.ID `cbor:"5,keyasint,omitempty"`
	// Model and System are as in [Settings].
	Model  string `cbor:"6,keyasint,omitempty"`
	System string `cbor:"7,keyasint,omitempty"`
}

// Abandon cancels the turn of the Delegate that has the same ID. If that has
// not arrived it takes its place, so that the turn can never start.
type Abandon struct{}

// Reserve asks the root of a tree for leave to start one subagent. The root
// alone counts them, so simultaneous starts cannot pass the limit.
type Reserve struct {
	Depth int `cbor:"1,keyasint,omitempty"`
}

var cancelled = outcome{messages.StopCancelled, &messages.Error{Kind: messages.ErrCancelled, Message: "the turn was cancelled"}}

func (c Command) feed(m *Machine) {
	if c.Public == nil && c.Delegate == nil && c.Abandon == nil && c.Reserve == nil {
		m.emit(Answer{})
		return
	}
	entry := m.find(m.Log(), c.ID)
	answer := Answer{Receipt: messages.Receipt{ID: c.ID, Duplicate: entry != 0}}
	switch {
	case entry == 0:
		answer.Refusal = m.obey(c)
		entry = m.find(m.Log(), c.ID)
	case c.Abandon != nil && m.turn != nil && m.turn.request.ID == c.ID:
		m.stop(cancelled)
	}
	if entry != 0 {
		answer.Receipt.Cursor = PositionAt(m.Log(), entry-1).Cursor()
	}
	m.emit(answer)
}

// obey carries a new command out. If it refuses, it has changed nothing.
func (m *Machine) obey(c Command) *messages.Error {
	switch {
	case c.Delegate != nil:
		return m.delegate(c)
	case c.Abandon != nil:
		m.request(Request{ID: c.ID}, 0)
		m.stop(cancelled)
		return nil
	case c.Reserve != nil:
		return m.reserve(c.ID, c.Reserve.Depth)
	}
	switch public := c.Public.(type) {
	case messages.Send:
		return m.send(c, public)
	case messages.Configure:
		return m.configure(c.ID, public)
	case messages.Import:
		return m.importRows(c.ID, public.Rows)
	case messages.Fork:
		if refusal := m.seed(c.Seed); refusal != nil {
			return refusal
		}
		m.receipt(c.ID)
		return nil
	}
	// Files can be attached to a session that has no log yet, and outlast a deletion that failed.
	if _, deletes := c.Public.(messages.Delete); m.seen == 0 && !deletes {
		return messages.ErrNotFound.Errorf("there is no session %q", m.session)
	}
	switch public := c.Public.(type) {
	case messages.Cancel:
		m.receipt(c.ID)
		if m.turn != nil {
			m.stop(cancelled)
		}
		return nil
	case messages.Decide:
		return m.decide(c.ID, public)
	case messages.CompactNow:
		return m.admit(Request{ID: c.ID, Trace: c.Trace, Compact: true}, 0)
	case messages.Delete:
		refusal := m.idle()
		if refusal == nil {
			m.emit(Erase{})
		}
		return refusal
	}
	return m.amend(c)
}

func (m *Machine) receipt(id string) {
	put(m, arena.Kind{Type: arena.Receipt, Ref: hashID(id)}, Request{ID: id})
}

func (m *Machine) idle() *messages.Error {
	if m.turn != nil || len(m.queue) > 0 {
		return messages.ErrConflict.Errorf("a turn is running in session %q: wait for it, or cancel it", m.session)
	}
	return nil
}

func (m *Machine) roomInLog(size int) *messages.Error {
	if m.Log().Size()+size > m.catalog.MaxLogSize {
		return messages.ErrTooLarge.Errorf("the session's log would pass its limit of %d bytes", m.catalog.MaxLogSize)
	}
	return nil
}

// Limits on one input, beside its text.
const (
	maxAttachments = 100
	maxMetadata    = 256 << 10
)

// fitsBatch refuses history that no store takes in one piece.
func fitsBatch(size int) *messages.Error {
	const limit = persistence.MaxBatchSize - 16<<20 // the rest is for the entries that go with it
	if size > limit {
		return messages.ErrTooLarge.Errorf("a history of over %d bytes cannot be imported or forked at once", limit)
	}
	return nil
}

func checkText(what, text string) *messages.Error {
	if len(text) > messages.MaxTextSize {
		return messages.ErrTooLarge.Errorf("%s has %d bytes, over the limit of %d", what, len(text), messages.MaxTextSize)
	}
	return nil
}

func (m *Machine) send(c Command, send messages.Send) *messages.Error {
	agent, _, refusal := m.catalog.choose(m.settings)
	switch choice := send.ToolChoice; {
	case refusal != nil:
		return refusal
	case strings.TrimSpace(send.Text) == "" && len(send.Attachments) == 0:
		return messages.ErrInvalid.Errorf("the message is empty")
	case len(send.Attachments) > maxAttachments:
		return messages.ErrTooLarge.Errorf("%d attachments are over the limit of %d", len(send.Attachments), maxAttachments)
	case send.Steer && (len(send.Schema) > 0 || choice != ""):
		return messages.ErrInvalid.Errorf("a steering message joins a turn, so it cannot set the turn's schema or tool choice")
	case len(send.Schema) > 0 && (!json.Valid(send.Schema) || strings.TrimSpace(string(send.Schema))[0] != '{'):
		return messages.ErrInvalid.Errorf("the schema is not a JSON object")
	case choice != "" && choice != "none" && agent.Tools[choice] == nil && (choice != "required" || len(agent.Tools) == 0):
		return messages.ErrInvalid.Errorf("agent %q has no tool for the tool choice %q", agent.Name, choice)
	}
	if refusal := firstOf(checkText("the message", send.Text), checkText("the schema", string(send.Schema)), m.roomInLog(len(send.Text))); refusal != nil {
		return refusal
	}
	var flags arena.Flags
	if send.Steer {
		flags = arena.Joins
	}
	input := messages.User{Trust: send.Trust, Attachments: send.Attachments}
	if metadata, err := messages.AppendCBOR(nil, input); err != nil || len(metadata) > maxMetadata {
		return messages.ErrTooLarge.Errorf("the message's trust envelope and attachment details are over the limit of %d bytes", maxMetadata)
	}
	input.Content = send.Text
	return m.admit(Request{ID: c.ID, Trace: c.Trace, Input: &input, Schema: send.Schema, ToolChoice: send.ToolChoice}, flags)
}

func firstOf(refusals ...*messages.Error) *messages.Error {
	for _, refusal := range refusals {
		if refusal != nil {
			return refusal
		}
	}
	return nil
}

// maxQueuedBytes keeps a queue within one batch, which it becomes if each of its turns fails at once.
const maxQueuedBytes = 64 << 20

func (m *Machine) admit(request Request, flags arena.Flags) *messages.Error {
	if len(m.queue) >= m.catalog.MaxQueued {
		return messages.ErrFull.Errorf("the session's queue is at its limit of %d", m.catalog.MaxQueued)
	}
	queued := 0
	for _, entry := range m.queue {
		queued += len(m.Log().Content(entry))
	}
	if queued >= maxQueuedBytes {
		return messages.ErrFull.Errorf("the session's queue is at its limit of %d bytes", maxQueuedBytes)
	}
	m.request(request, flags)
	return nil
}

// request begins a turn, or queues for one.
func (m *Machine) request(request Request, flags arena.Flags) {
	if m.turn != nil || len(m.queue) > 0 {
		put(m, arena.Kind{Type: arena.Queued, Flags: flags, Ref: hashID(request.ID)}, request)
		return
	}
	input := request.Input
	request.Input = nil
	put(m, arena.Kind{Type: arena.Begin, Ref: hashID(request.ID)}, request)
	m.began(request)
	if input != nil {
		m.addRow(*input, arena.Kind{})
	}
}

func (m *Machine) configure(id string, c messages.Configure) *messages.Error {
	settings := m.settings
	for field, value := range map[*string]*string{&settings.Agent: c.Agent, &settings.Model: c.Model, &settings.System: c.System} {
		if value != nil {
			*field = strings.ToValidUTF8(*value, "\uFFFD")
		}
	}
	_, _, refusal := m.catalog.choose(settings)
	if refusal = firstOf(refusal, checkText("the system prompt", settings.System), m.roomInLog(len(settings.System))); refusal != nil {
		return refusal
	}
	m.receipt(id)
	if settings != m.settings {
		put(m, arena.Kind{Type: arena.Settings}, settings)
		m.attempt.fallback = 0
	}
	if c.RenewBudget {
		put(m, arena.Kind{Type: arena.Renewed}, m.spent)
	}
	return nil
}

func (m *Machine) delegate(c Command) *messages.Error {
	d := c.Delegate
	_, refusal := m.catalog.agent(d.Agent)
	if refusal = firstOf(refusal, m.unused()); refusal == nil && c.Seed != nil {
		refusal = m.seed(c.Seed)
	}
	if refusal != nil {
		return refusal
	}
	put(m, arena.Kind{Type: arena.Settings}, Settings{Agent: d.Agent, Model: d.Model, System: d.System, Used: m.settings.Used})
	m.request(Request{ID: c.ID, Trace: c.Trace, Input: &messages.User{Content: d.Task}, Lineage: d.Lineage}, 0)
	return nil
}

func (m *Machine) reserve(id string, depth int) *messages.Error {
	agent, refusal := m.catalog.agent(m.settings.Agent)
	switch t := m.turn; {
	case refusal != nil:
		return refusal
	case t == nil || t.stopping != nil:
		return messages.ErrCancelled.Errorf("the turn that began this task has ended")
	case depth > agent.MaxDepth:
		return messages.ErrBudget.Errorf("subagents may nest only %d deep: do this task yourself", agent.MaxDepth)
	case t.reserved >= agent.MaxDescendants:
		return messages.ErrBudget.Errorf("the limit of %d subagents is reached: do this task yourself", agent.MaxDescendants)
	}
	put(m, arena.Kind{Type: arena.Reserved, Ref: hashID(id)}, Request{ID: id})
	return nil
}
