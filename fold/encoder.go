// Package fold projects a branch of a session's log into a [Transcript]: what
// the model is sent, already in the provider's wire format. It does no I/O.
//
// The log records what happened, broken calls and all. The projection repairs
// it, so that whatever the log holds, the next request is well-formed.
//
// Of this package only [Refeed] and its constants are promised API. The rest is
// Quire's own machinery, and is free to change between releases.
package fold

import "github.com/quire/quire/messages"

// Encoder renders spans in one provider's format. Package door supplies it.
type Encoder struct {
	Profile Profile
	// Encode must be a pure function of the span and the profile, and safe for concurrent use.
	Encode func(Span) Segment
}

// Profile is everything, beside the span itself, that a segment's bytes depend on.
type Profile struct {
	// Format names the wire format, its options and the encoder's version.
	Format string
	// Origin is the model that the request goes to.
	Origin messages.Origin
	Refeed Refeed
	// Bound says that the provider ties reasoning to all that came before it,
	// and refuses it after any change to that.
	Bound bool
	// Kin is set if the blocks of the provider's own tools are tied to neither the model nor its reasoning.
	Kin Kin
}

// Kin is the models that take one another's blocks. Its values must be comparable.
type Kin interface {
	Has(messages.Origin) bool
}

// Refeed says which earlier reasoning goes back to a model. Whatever the rule,
// opaque parts go only to the model that made them.
type Refeed string

// The rules for reasoning.
const (
	RefeedNever     Refeed = "never"
	RefeedToolCalls Refeed = "tool-calls" // that of replies which call tools
	RefeedAlways    Refeed = "always"
	RefeedOrigin    Refeed = "origin" // only the model's own
)

// Span is one input, or one reply with the results of its calls, repaired and
// ready to encode. All of its text is valid UTF-8, and fenced if untrusted.
type Span struct {
	// Input is what the user side says, if Reply is empty. Its text is not
	// blank, or else it is empty and there are attachments.
	Input Content
	// Reply holds the blocks in the provider's order, with at least one that
	// [Block.Says] something.
	Reply []Block
	// Stripped says that the reply may lack opaque parts that the model would
	// have given it: they were withheld, or it was made elsewhere.
	Stripped bool
	// Paused says that the provider meant to go on with the reply.
	Paused bool
}

// Content is text with attachments.
type Content struct {
	Text        string
	Attachments []messages.Attachment
}

// Block is one part of a reply. Text is blank only in a block that has Opaque.
// That of a provider's tool has both: the block as a JSON object, and text to stand in for it.
type Block struct {
	Kind messages.PartKind
	Text string
	// Opaque was made by the profile's origin, but may have been through an
	// export and an import: an encoder leaves out what it cannot read.
	Opaque []byte
	Call   Call
}

// Call is a tool call with its result.
type Call struct {
	// ID is unique in the transcript, but may be illegal for the provider.
	// SpareID is as unique, and legal everywhere.
	ID, SpareID string
	// Name is legal everywhere.
	Name string
	// Arguments is a JSON object that any provider can parse.
	Arguments string
	// Result has text that is not blank.
	Result  Content
	IsError bool
	// Reveals names the held-back tools that the result shows the model.
	Reveals []string
}

// Segment is an encoded span. It is immutable, and shared by every request that holds it.
type Segment struct {
	Wire string
	// Notes is the encoder's own record of places in Wire: where a cache mark
	// may go, and where the bytes of an attachment belong.
	Notes string
	// Tokens is an estimate, attachments included.
	Tokens int
	// Reply and Results say that the span is a reply, and that it ends with
	// tool results. Stripped is the span's. The projection sets all three.
	Reply, Results, Stripped bool
	// Sum is a checksum of Wire.
	Sum uint32
	// Seam is nil unless the right bytes depend on the segment's neighbours.
	Seam *Seam
}

// Seam is the encoder's record of a reply that leaves work of the provider's tools to the next, or takes it up from the last.
type Seam struct {
	// Opens names the calls that have no result in the reply, and Closes the results that have no call.
	Opens, Closes string
	// Paused says that the next reply may follow with nothing between.
	Paused bool
	// Forms stand in for the segment's own bytes where a neighbour does not fit.
	Forms [4]Form
}

// Form is another Wire for a segment, with its Notes.
type Form struct{ Wire, Notes string }
