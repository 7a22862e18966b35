package ledger

import (
	"encoding/json"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// This file has the content of the entries that are not rows. The keys are the
// stored format, and docs/format.md lists them.

// Request is the content of the entries that record a command: Receipt, Begin,
// Queued, Timed and Reserved. Only those that ask for a turn have more than ID and Digest.
type Request struct {
	ID string `cbor:"1,keyasint"`
	// Input waits here in a Queued entry. A Begin is followed by its row instead.
	Input      *messages.User  `cbor:"2,keyasint,omitempty"`
	Schema     json.RawMessage `cbor:"3,keyasint,omitempty"`
	ToolChoice string          `cbor:"4,keyasint,omitempty"`
	// Compact makes the turn a compaction.
	Compact bool `cbor:"5,keyasint,omitempty"`
	// Trace is the caller's W3C traceparent.
	Trace string `cbor:"6,keyasint,omitempty"`
	// Lineage has the path of who asks for a reservation. In format 1 it also marks a subagent's task.
	Lineage Lineage `cbor:"7,keyasint,omitzero"`
	Digest  Digest  `cbor:"8,keyasint,omitempty"`
	// At is when a Timed entry first fires, in Unix milliseconds. Cron and Zone say when it fires again.
	At   int64  `cbor:"9,keyasint,omitempty"`
	Cron string `cbor:"10,keyasint,omitempty"`
	Zone string `cbor:"11,keyasint,omitempty"`
}

// Manner says how a request that waits may meet a running turn.
type Manner uint8

// The manners.
const (
	// Follows waits for a turn of its own.
	Follows Manner = iota
	// Steers joins the running turn at its next step.
	Steers
	// Interrupts steers, and ends the turn's waits so that there is a next step.
	Interrupts
)

// MannerOf returns the manner of a Queued or Timed entry.
func MannerOf(r arena.Record) Manner {
	if !r.Has(arena.Joins) {
		return Follows
	}
	return Steers + Manner(r.Ordinal)
}

// Choice is what a session was told to use. An empty field means the default.
type Choice struct {
	Agent  string `cbor:"1,keyasint,omitempty"`
	Model  string `cbor:"2,keyasint,omitempty"`
	System string `cbor:"3,keyasint,omitempty"`
}

// configured is the content of a Configured entry.
type configured struct {
	Choice
	// TakesOver moves the open calls to this choice, because the agent that made them is gone.
	TakesOver bool `cbor:"4,keyasint,omitempty"`
}

// Settings is the content of a Settings entry: the choice that a step was made under, and what it came to.
type Settings struct {
	Choice
	Used Used `cbor:"4,keyasint,omitzero"`
}

// Used describes the requests that a session makes.
type Used struct {
	Origin  messages.Origin `cbor:"1,keyasint,omitzero"`
	BaseURL string          `cbor:"2,keyasint,omitempty"`
	Window  int             `cbor:"3,keyasint,omitempty"`
	Format  string          `cbor:"4,keyasint,omitempty"`
	// Digest is of the system text and the tool definitions, which take PromptTokens.
	Digest       [8]byte `cbor:"5,keyasint"`
	PromptTokens int     `cbor:"6,keyasint,omitempty"`
	// Sources has the digests of the [Sources].
	Sources [len(Sources{})]uint64 `cbor:"7,keyasint,omitzero"`
}

// Lessons is the content of a Learned entry: what answers and refusals have taught about the model in use.
type Lessons struct {
	Calibration Calibration `cbor:"1,keyasint,omitzero"`
	// Window is the model's real window, if it has proved to be other than configured.
	Window int `cbor:"2,keyasint,omitempty"`
	// Withheld are the blobs that are described to the model, because it refused their bytes.
	Withheld []string `cbor:"3,keyasint,omitempty"`
}

// Remedies is the content of a Tried entry: what a turn has done about failures.
// Keeping count is what bounds each remedy.
type Remedies struct {
	// Fallback counts the models that have failed for good in this turn.
	Fallback int `cbor:"1,keyasint,omitempty"`
	// SummaryFailed says that the turn compacts no more unless it must.
	SummaryFailed bool `cbor:"2,keyasint,omitempty"`
	// PlainSummaries says that the model does not summarise a transcript that offers it tools.
	PlainSummaries bool `cbor:"3,keyasint,omitempty"`

	// The rest is about the reply that is being asked for, and is cleared when that comes.

	// Unbound says that earlier reasoning was given up.
	Unbound bool `cbor:"4,keyasint,omitempty"`
	// Nudged says that the model was told that its reply was empty.
	Nudged bool `cbor:"8,keyasint,omitempty"`
	// Corrections counts the replies that a guard has sent back.
	Corrections int `cbor:"9,keyasint,omitempty"`
	// Suspects are the blobs that are withheld to see if they caused a refusal.
	Suspects []string `cbor:"5,keyasint,omitempty"`
	// Overflow is the refusal that the next compaction answers.
	Overflow    *messages.Error `cbor:"6,keyasint,omitempty"`
	Compactions int             `cbor:"7,keyasint,omitempty"`
}

// intent is the content of an Intent entry.
type intent struct {
	Child string `cbor:"1,keyasint,omitempty"`
}

// Decision is the content of a Decided entry.
type Decision struct {
	Allow     bool   `cbor:"1,keyasint,omitempty"`
	Arguments string `cbor:"2,keyasint,omitempty"`
	Reason    string `cbor:"3,keyasint,omitempty"`
}

// Outcome is how a turn ends: the content of a Stopping entry, and the start of an End.
type Outcome struct {
	Stop  messages.Stop   `cbor:"1,keyasint,omitempty"`
	Error *messages.Error `cbor:"2,keyasint,omitempty"`
}

// ending is the content of an End entry. It carries the running sums, so that a
// replay need decode nothing of the turns before. After a turn that was done in
// one step, Outcome and Turn would repeat its reply, and are left out.
type ending struct {
	Outcome
	Turn        Spending    `cbor:"3,keyasint,omitzero"`
	Session     Spending    `cbor:"4,keyasint,omitzero"`
	Calibration Calibration `cbor:"5,keyasint,omitzero"`
	// TaskEnd is set if a subagent's turn was no part of its task, and is the End of the last that was.
	TaskEnd arena.ID `cbor:"6,keyasint,omitempty"`
}

// Spending is what budgets bound. A Renewed entry holds the session's at that time.
type Spending struct {
	Steps  int            `cbor:"1,keyasint,omitempty"`
	Usage  messages.Usage `cbor:"2,keyasint,omitzero"`
	Millis int64          `cbor:"3,keyasint,omitempty"`
}

// Add returns the sum of two spendings.
func (s Spending) Add(t Spending) Spending {
	return Spending{Steps: s.Steps + t.Steps, Usage: s.Usage.Add(t.Usage), Millis: s.Millis + t.Millis}
}

// subtask is the content of a Subtask entry that opens one.
type subtask struct {
	Name string `cbor:"1,keyasint,omitempty"`
}

// forked is the content of a Forked entry.
type forked struct {
	From      string   `cbor:"1,keyasint,omitempty"`
	Ancestors []string `cbor:"2,keyasint,omitempty"`
}
