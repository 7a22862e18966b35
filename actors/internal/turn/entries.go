package turn

import (
	"encoding/json"

	"github.com/quire/quire/messages"
)

// The content of the entries that are not rows. The keys are the stored format; docs/format.md lists them.

// Request is the content of a Receipt, Begin, Queued or Reserved entry, whose
// Ref is the hash of ID. All but a Begin or Queued hold only the ID.
type Request struct {
	ID string `cbor:"1,keyasint"`
	// Input waits here in a Queued entry. A Begin is followed by its row instead.
	Input      *messages.User  `cbor:"2,keyasint,omitempty"`
	Schema     json.RawMessage `cbor:"3,keyasint,omitempty"`
	ToolChoice string          `cbor:"4,keyasint,omitempty"`
	// Compact makes the turn a compaction.
	Compact bool `cbor:"5,keyasint,omitempty"`
	// Trace is the caller's W3C traceparent.
	Trace   string  `cbor:"6,keyasint,omitempty"`
	Lineage Lineage `cbor:"7,keyasint,omitzero"`
}

// Lineage places a subagent's turn in its tree.
type Lineage struct {
	Root  string `cbor:"1,keyasint,omitempty"`
	Depth int    `cbor:"2,keyasint,omitempty"`
}

// Settings is the content of a Settings entry. Each is whole.
type Settings struct {
	// Agent, Model and System are what the session was told to use.
	Agent  string `cbor:"1,keyasint,omitempty"`
	Model  string `cbor:"2,keyasint,omitempty"`
	System string `cbor:"3,keyasint,omitempty"`
	// Used is what that came to at the latest step.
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
}

// intent is the content of an Intent entry.
type intent struct {
	Child string `cbor:"1,keyasint,omitempty"`
}

// decision is the content of a Decided entry.
type decision struct {
	Allow     bool   `cbor:"1,keyasint,omitempty"`
	Arguments string `cbor:"2,keyasint,omitempty"`
	Reason    string `cbor:"3,keyasint,omitempty"`
}

// outcome is the content of a Stopping entry, and the start of an End.
type outcome struct {
	Stop  messages.Stop   `cbor:"1,keyasint,omitempty"`
	Error *messages.Error `cbor:"2,keyasint,omitempty"`
}

// ending is the content of an End entry, whose Ref is the row that answers the
// turn. It carries the running sums, so a replay decodes nothing before the last one.
// After a turn that was done in one step, outcome and Turn would repeat that row, and are left out.
type ending struct {
	outcome
	Turn        Spending    `cbor:"3,keyasint,omitzero"`
	Session     Spending    `cbor:"4,keyasint,omitzero"`
	Calibration calibration `cbor:"5,keyasint,omitzero"`
}

// Spending is what budgets bound. A Renewed entry holds the session's at that time.
type Spending struct {
	Steps  int            `cbor:"1,keyasint,omitempty"`
	Usage  messages.Usage `cbor:"2,keyasint,omitzero"`
	Millis int64          `cbor:"3,keyasint,omitempty"`
}

func (s Spending) add(t Spending) Spending {
	return Spending{s.Steps + t.Steps, s.Usage.Add(t.Usage), s.Millis + t.Millis}
}

// subtask is the content of a Subtask entry that opens one, whose Ref is the
// last row before it. An entry with no Ref closes the innermost.
type subtask struct {
	Name string `cbor:"1,keyasint,omitempty"`
}

// forked is the content of a Forked entry.
type forked struct {
	From string `cbor:"1,keyasint,omitempty"`
}
