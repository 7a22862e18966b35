package messages

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is unique within a session: an empty or repeated one is replaced when the row is stored.
	ID   string `cbor:"1,keyasint,omitempty" json:"id"`
	Name string `cbor:"2,keyasint,omitempty" json:"name"`
	// Arguments is the text that the model produced. It need not be valid JSON.
	Arguments string `cbor:"3,keyasint,omitempty" json:"argumentsJson"`
}

// Origin names the model that produced a reply. Opaque parts go back only to it.
type Origin struct {
	Provider string `cbor:"1,keyasint,omitempty" json:"provider"`
	Model    string `cbor:"2,keyasint,omitempty" json:"model"`
}

// Part is one stretch of a reply, in the provider's order. It holds no text of
// its own: it takes the next Size bytes of the row's Content or Reasoning, or
// the row's next tool call.
type Part struct {
	Kind PartKind `cbor:"1,keyasint" json:"kind"`
	Size int      `cbor:"2,keyasint,omitempty" json:"size,omitempty"`
	// Opaque is what the provider attached to the part, such as a signature.
	// Only the encoder of the row's origin reads it.
	Opaque []byte `cbor:"3,keyasint,omitempty" json:"opaque,omitempty"`
}

// PartKind says what a [Part] covers.
type PartKind string

// The kinds of part.
const (
	PartText      PartKind = "text"
	PartReasoning PartKind = "reasoning"
	PartCall      PartKind = "call"
	PartOpaque    PartKind = "opaque" // nothing readable, such as redacted reasoning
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
	}
}

// Stop says why a reply or a turn ended.
type Stop string

// Why a reply ended. A turn ends for the same reasons, except StopToolCalls.
const (
	StopDone      Stop = "done"
	StopToolCalls Stop = "tool_calls"
	StopLength    Stop = "length" // cut by the output limit; its calls are not run
	StopRefusal   Stop = "refusal"
)

// Why else a turn ends.
const (
	StopCancelled  Stop = "cancelled"
	StopError      Stop = "error"
	StopStepLimit  Stop = "step_limit"
	StopTokenLimit Stop = "token_limit"
	StopCostLimit  Stop = "cost_limit"
	StopTimeLimit  Stop = "time_limit"
)
