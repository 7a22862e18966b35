package messages

import (
	"encoding/json"
	"time"
)

// Command is something that a session is asked to do, always passed as a value.
//
// Every command has an ID of at most 200 bytes. A session does each ID once,
// so a command whose fate is unknown can safely be sent again. The same ID with
// other content fails with [ErrConflict]. An empty ID is given a random one.
//
// The commands that change history (Edit, Drop, Select, FoldRows, Import)
// fail with [ErrConflict] while a turn runs.
type Command interface {
	// CommandID returns the command's ID.
	CommandID() string
	command()
}

// Send gives the session input. It starts a turn, or if one is running, waits
// in the session's queue for a turn of its own.
type Send struct {
	ID   string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
	Text string `cbor:"2,keyasint,omitempty" json:"text"`
	// Trust says where the text came from. Nil means that it is trusted.
	Trust *Trust `cbor:"3,keyasint,omitzero" json:"trust,omitempty"`
	// Attachments are files that the session's Attach method has stored.
	Attachments []Attachment `cbor:"4,keyasint,omitempty" json:"attachments,omitempty"`
	// Steer makes the input join the running turn at its next step, instead of waiting for a turn of its own.
	Steer bool `cbor:"5,keyasint,omitempty" json:"steer,omitempty"`
	// Schema is a JSON Schema that the turn's answer must follow.
	Schema json.RawMessage `cbor:"6,keyasint,omitempty" json:"schema,omitempty"`
	// ToolChoice is "none" for the whole turn, or for its first step
	// "required" or the name of a tool. Empty leaves it to the model.
	ToolChoice string `cbor:"7,keyasint,omitempty" json:"toolChoice,omitempty"`
	// Interrupt steers, and first ends the turn's waits. Calls that wait for approval are denied,
	// those that wait for a result get an error, and subagents that the turn waits for are stopped.
	Interrupt bool `cbor:"8,keyasint,omitempty" json:"interrupt,omitempty"`

	// At makes the input a [Timer], which is delivered at that time.
	At time.Time `cbor:"9,keyasint,omitzero" json:"at,omitzero"`
	// Cron delivers it again and again, until a [Cancel] names it. It has five fields, such as
	// "30 9 * * MON-FRI", or is a word such as "@daily". With At, it starts at that time.
	Cron string `cbor:"10,keyasint,omitempty" json:"cron,omitempty"`
	// Zone is the time zone of Cron, such as "Europe/Lisbon". The default is UTC.
	Zone string `cbor:"11,keyasint,omitempty" json:"zone,omitempty"`

	// MessageID is a front end's own name for the message, of up to 200 bytes, which its row keeps. It need not be unique.
	MessageID string `cbor:"12,keyasint,omitempty" json:"messageId,omitempty"`
}

// Cancel ends the running turn, and the subagents that it waits for. Queued input stays queued, and runs next.
type Cancel struct {
	ID string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
	// Command, if set, is the id of the one command to cancel: its turn ends, or if it is
	// queued or timed, it is withdrawn. Once that command is over, the cancel does nothing.
	Command string `cbor:"2,keyasint,omitempty" json:"command,omitempty"`
}

// Resolve gives a result to the call of a deferred tool. The first result stands: a second fails with
// [ErrConflict], as does one for a call that waits for none. It cannot answer a request for approval.
type Resolve struct {
	ID     string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
	CallID string `cbor:"2,keyasint,omitempty" json:"callId"`
	// Result is cut like any tool's output. The model reads it as untrusted data, unless the tool has TrustResult.
	Result  string `cbor:"3,keyasint,omitempty" json:"result"`
	IsError bool   `cbor:"4,keyasint,omitempty" json:"isError,omitempty"`
}

// Decide answers a request for approval. The first answer stands; a second fails with [ErrConflict].
type Decide struct {
	ID     string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
	CallID string `cbor:"2,keyasint,omitempty" json:"callId"`
	Allow  bool   `cbor:"3,keyasint,omitempty" json:"allow"`
	// Arguments, if not empty, replaces the arguments of an allowed call.
	Arguments string `cbor:"4,keyasint,omitempty" json:"argumentsJson,omitempty"`
	// Reason is told to the model if the call is denied.
	Reason string `cbor:"5,keyasint,omitempty" json:"reason,omitempty"`
}

// Configure changes a session's settings from its next step on. Calls that the
// model has already made stay with the agent that made them. A nil field stays as it is.
type Configure struct {
	ID string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
	// Agent names one of the node's agents. Empty means the first.
	Agent *string `cbor:"2,keyasint,omitzero" json:"agent,omitempty"`
	// Model is the "provider/name" of one of the agent's own models, or of one
	// that the node offers to all its agents. Empty means the agent's first.
	Model *string `cbor:"3,keyasint,omitzero" json:"model,omitempty"`
	// System replaces the agent's system prompt. Empty means the agent's own.
	System *string `cbor:"4,keyasint,omitzero" json:"system,omitempty"`
	// RenewBudget starts the session's budget afresh.
	RenewBudget bool `cbor:"5,keyasint,omitempty" json:"renewBudget,omitempty"`
	// Title names the session in lists. It has up to [MaxTitleSize] bytes.
	Title *string `cbor:"6,keyasint,omitzero" json:"title,omitempty"`
	// Labels are merged into the session's, and one with an empty value is removed. A key has no ":".
	// Forks and subagents inherit them. See [MaxLabels] for the limits.
	Labels map[string]string `cbor:"7,keyasint,omitempty" json:"labels,omitempty"`
	// IfNew makes the command fail with [ErrConflict] if the session exists.
	// Use it so that one user's labels are never put on another's session.
	IfNew bool `cbor:"8,keyasint,omitempty" json:"ifNew,omitempty"`
	// Tools replaces the session's own tools from its next turn on. They are offered beside the agent's,
	// and have no code: each call waits for a [Resolve], say from a user's browser. There may
	// be 64, of 256 KiB in all. An empty list that is not nil removes them.
	Tools []ToolSpec `cbor:"9,keyasint,omitzero" json:"tools,omitzero"`
}

// ToolSpec is what a model is told of a tool.
type ToolSpec struct {
	Name        string `cbor:"1,keyasint,omitempty" json:"name"`
	Description string `cbor:"2,keyasint,omitempty" json:"description,omitempty"`
	// Schema is the JSON Schema of the arguments. If it is empty, they are any object.
	Schema json.RawMessage `cbor:"3,keyasint,omitempty" json:"inputSchema,omitempty"`
}

// SetState replaces the session's state, a JSON object that tools and hooks can read and
// change. Each branch has its own. If a running tool has changed the state, the
// command waits for that tool's result.
type SetState struct {
	ID string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
	// Value is a JSON object.
	Value json.RawMessage `cbor:"2,keyasint,omitempty" json:"value"`
	// IfVersion makes the command fail with [ErrConflict] unless the state still has that version.
	IfVersion *uint32 `cbor:"3,keyasint,omitzero" json:"ifVersion,omitempty"`
}

// CompactNow has the model summarise the older part of the context, which the summary then
// replaces. It is a turn of its own, so it can be waited for.
type CompactNow struct {
	ID string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
}

// FoldRows replaces the rows from row From to the end of the branch with Summary, in the model's
// context. It calls no model. The transcript keeps those rows, and gains a [Fold] row.
type FoldRows struct {
	ID        string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
	From      string `cbor:"2,keyasint,omitempty" json:"from"`
	SubtaskID string `cbor:"3,keyasint,omitempty" json:"subtaskId"`
	Summary   string `cbor:"4,keyasint,omitempty" json:"summary"`
}

// Pin keeps a row in the model's context, word for word, through compactions and
// folds. Unpin undoes that. A call and its results are kept together.
type Pin struct {
	ID    string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
	Row   string `cbor:"2,keyasint,omitempty" json:"row"`
	Unpin bool   `cbor:"3,keyasint,omitempty" json:"unpin,omitempty"`
}

// Edit replaces a row's content or summary. The old text stays in the log.
type Edit struct {
	ID   string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
	Row  string `cbor:"2,keyasint,omitempty" json:"row"`
	Text string `cbor:"3,keyasint,omitempty" json:"text"`
}

// Drop takes a row out of the model's context for good. Dropping a [Compact]
// or [Fold] row brings back the rows that it stood for.
type Drop struct {
	ID  string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
	Row string `cbor:"2,keyasint,omitempty" json:"row"`
}

// Select makes a row of any branch the last of the transcript. Selecting an
// earlier row rewinds: the next input starts a new branch there. An empty Row
// rewinds to before the first.
type Select struct {
	ID  string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
	Row string `cbor:"2,keyasint,omitempty" json:"row"`
}

// Import appends rows to the transcript, all or none. A row is given a new id if its own is empty, is
// repeated, or is "tr" or "final", which some exports give to many rows. No imported call is run.
type Import struct {
	ID   string
	Rows []Message
}

// Fork is sent to a session that does not exist yet. It takes the settings of
// session From and the branch that ends with row At, or the selected branch if
// At is empty. It takes nothing of any other branch, and starts idle.
type Fork struct {
	ID   string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
	From string `cbor:"2,keyasint,omitempty" json:"from"`
	At   string `cbor:"3,keyasint,omitempty" json:"at,omitempty"`
}

// Delete removes a session with its timers and blobs. As no log is left to hold the ID, a
// repeat fails with [ErrNotFound]. A deletion that a crash interrupts goes on by itself.
type Delete struct {
	ID string `cbor:"1,keyasint,omitempty" json:"id,omitempty"`
	// Force first stops whatever the session and its subagents are doing.
	// Without it, a session that has work in hand refuses with [ErrConflict].
	Force bool `cbor:"2,keyasint,omitempty" json:"force,omitempty"`
	// Descendants also deletes its forks and its subagents' sessions, and theirs, whatever they are doing.
	Descendants bool `cbor:"3,keyasint,omitempty" json:"descendants,omitempty"`
}

// CommandID implements [Command].
func (c Resolve) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c Send) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c Cancel) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c Decide) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c Configure) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c CompactNow) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c FoldRows) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c Pin) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c Edit) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c Drop) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c Select) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c Import) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c Fork) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c Delete) CommandID() string { return c.ID }

// CommandID implements [Command].
func (c SetState) CommandID() string { return c.ID }

func (SetState) command()   {}
func (Send) command()       {}
func (Cancel) command()     {}
func (Decide) command()     {}
func (Resolve) command()    {}
func (Configure) command()  {}
func (CompactNow) command() {}
func (FoldRows) command()   {}
func (Pin) command()        {}
func (Edit) command()       {}
func (Drop) command()       {}
func (Select) command()     {}
func (Import) command()     {}
func (Fork) command()       {}
func (Delete) command()     {}

// Receipt says that a command is durable.
type Receipt struct {
	// ID is the command's id, by which its turn can be waited for.
	ID string `cbor:"1,keyasint,omitempty" json:"id"`
	// Duplicate says that the session had already taken this command.
	Duplicate bool `cbor:"2,keyasint,omitempty" json:"duplicate"`
	// Cursor lies just before the command's first event.
	Cursor Cursor `cbor:"3,keyasint,omitempty" json:"cursor"`
}
