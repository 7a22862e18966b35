package messages

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is unique within a session: an empty or repeated one is replaced when the row is stored.
	ID   string `cbor:"1,keyasint,omitempty" json:"id"`
	Name string `cbor:"2,keyasint,omitempty" json:"name"`
	// Arguments is the text that the model produced. It need not be valid JSON.
	Arguments string `cbor:"3,keyasint,omitempty" json:"argumentsJson"`
}

// Origin names the model that produced a reply.
type Origin struct {
	Provider string `cbor:"1,keyasint,omitempty" json:"provider"`
	Model    string `cbor:"2,keyasint,omitempty" json:"model"`
}

// Part is one stretch of a reply, in the provider's order. It takes the next
// Size bytes of the row's Content or Reasoning, or the row's next tool call,
// or else it is a call or a result of a tool that the provider ran.
type Part struct {
	Kind PartKind `cbor:"1,keyasint" json:"kind"`
	Size int      `cbor:"2,keyasint,omitempty" json:"size,omitempty"`
	// Opaque is what the provider attached to the part, such as a signature.
	// Only the encoder of the row's origin reads it.
	Opaque []byte `cbor:"3,keyasint,omitempty" json:"opaque,omitempty"`
	// Tool is the provider's name for the tool of a [PartProvider], and Text the
	// readable members of its block, which is what other providers are sent. Text is untrusted.
	Tool string `cbor:"4,keyasint,omitempty" json:"tool,omitempty"`
	Text string `cbor:"5,keyasint,omitempty" json:"text,omitempty"`
}

// Citation is a source that a reply draws on. All of its text is untrusted.
type Citation struct {
	// URL is empty for a source that has none, such as a file.
	URL   string `cbor:"1,keyasint,omitempty" json:"url,omitempty"`
	Title string `cbor:"2,keyasint,omitempty" json:"title,omitempty"`
	// Quote is what the source says, if the provider gives it.
	Quote string `cbor:"3,keyasint,omitempty" json:"quote,omitempty"`
	// Start and End are the byte offsets in the row's Content of what the citation belongs to. Both are zero for the reply as a whole.
	Start int `cbor:"4,keyasint,omitempty" json:"start"`
	End   int `cbor:"5,keyasint,omitempty" json:"end"`
}

// PartKind says what a [Part] covers.
type PartKind string

// The kinds of part.
const (
	PartText      PartKind = "text"
	PartReasoning PartKind = "reasoning"
	PartCall      PartKind = "call"
	PartOpaque    PartKind = "opaque" // nothing readable, such as redacted reasoning
	PartProvider  PartKind = "provider_tool"
	PartSummary   PartKind = "summary" // the text of a compaction, as a guard is shown it; no row has such a part
)

// Usage counts tokens, in one form for all providers.
type Usage struct {
	// Input includes CacheRead and CacheWrite.
	Input int64 `cbor:"1,keyasint,omitempty" json:"input"`
	// Output includes Reasoning.
	Output     int64 `cbor:"2,keyasint,omitempty" json:"output"`
	CacheRead  int64 `cbor:"3,keyasint,omitempty" json:"cacheRead"`
	CacheWrite int64 `cbor:"4,keyasint,omitempty" json:"cacheWrite"`
	Reasoning  int64 `cbor:"5,keyasint,omitempty" json:"reasoning"`
	// Cost is in the currency of the model's prices, and zero without them.
	Cost float64 `cbor:"6,keyasint,omitempty" json:"cost,omitempty"`
	// Searches counts the web searches that the provider ran and charges for.
	Searches int64 `cbor:"7,keyasint,omitempty" json:"searches,omitempty"`
}

// Add returns the sum of two usages.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		Input:      u.Input + v.Input,
		Output:     u.Output + v.Output,
		CacheRead:  u.CacheRead + v.CacheRead,
		CacheWrite: u.CacheWrite + v.CacheWrite,
		Reasoning:  u.Reasoning + v.Reasoning,
		Cost:       u.Cost + v.Cost,
		Searches:   u.Searches + v.Searches,
	}
}

// Stop says why a reply or a turn ended.
type Stop string

// Why a reply ended. A turn ends for the same reasons, except StopToolCalls and StopPaused.
const (
	StopDone      Stop = "done"
	StopToolCalls Stop = "tool_calls"
	StopLength    Stop = "length" // cut by the output limit; its calls are not run
	StopRefusal   Stop = "refusal"
	StopPaused    Stop = "paused" // the provider broke off a long run of its own tools, and goes on in the next reply
)

// Why else a turn ends.
const (
	StopCancelled  Stop = "cancelled" // also that of a row which holds the text that was shown before its turn was stopped
	StopError      Stop = "error"
	StopStepLimit  Stop = "step_limit"
	StopTokenLimit Stop = "token_limit"
	StopCostLimit  Stop = "cost_limit"
	StopTimeLimit  Stop = "time_limit"
)
