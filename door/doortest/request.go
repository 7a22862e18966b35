package doortest

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
)

// Format is a provider wire format.
type Format string

// The formats, each with the end of its request path.
const (
	Anthropic Format = "anthropic"        // /v1/messages, :streamRawPredict or /invoke-with-response-stream
	Chat      Format = "openai-chat"      // /chat/completions
	Responses Format = "openai-responses" // /responses
	Gemini    Format = "gemini"           // /models/MODEL:streamGenerateContent
)

// Request is what a client sent, in the same terms for every format.
// A refused request holds as much as could be read.
type Request struct {
	Format Format // empty if the path or method matched none
	Path   string
	Model  string
	Header http.Header
	Body   []byte

	System string   // all system text, with a blank line between blocks
	Tools  []string // the names of the tools offered, and then of those that the history loads
	// ProviderTools are those that the provider is asked to run itself.
	ProviderTools []string
	// ToolChoice is "" when unset, "auto", "none", "required", or the name of the forced tool.
	ToolChoice string
	Schema     json.RawMessage // the JSON Schema asked of the answer, if any
	Messages   []Message

	// Tokens estimates the input: one for every four bytes of Body, except that
	// each image or document counts as 256.
	Tokens int
	// Refused says why the script was not called, and is nil if it was.
	Refused error

	ctx context.Context
}

// Message is one assistant turn, one tool result, or one block of user text with the
// media next to it. Assistant messages that the provider would merge are one Message.
type Message struct {
	Role       string // "user", "assistant" or "tool"
	Text       string // several blocks are joined with no separator
	Reasoning  string
	Signatures []string // signatures and encrypted reasoning, in order
	Calls      []Call
	// ProviderBlocks are the calls and results of the provider's own tools, as JSON.
	ProviderBlocks []string
	CallID         string // the call that a result answers
	IsError        bool   // only Anthropic and Gemini can say so
	Media          []Media
	Loads          []string // the tools that are loaded in or just after a result
	Marked         bool     // carries a cache mark
}

// Media is an image or a document.
type Media struct {
	Type string // such as "image/png"; empty if it was given by reference
	Data []byte // decoded
}

// Call is a tool call, in a request or a reply.
type Call struct {
	// ID, when empty in a reply, is replaced by a fresh one unless NoID is set.
	ID   string
	Name string
	// Arguments is JSON text. A reply sends it as it is, broken or not, except in
	// Gemini: there a call that is not JSON is left out, and the reply ends with
	// MALFORMED_FUNCTION_CALL.
	Arguments string
	NoID      bool
}

// Context ends when the client goes away, the reply is complete or the server closes.
func (r Request) Context() context.Context {
	if r.ctx == nil {
		return context.Background()
	}
	return r.ctx
}

// Last returns the newest message, or the zero Message if there is none.
func (r Request) Last() Message {
	if len(r.Messages) == 0 {
		return Message{}
	}
	return r.Messages[len(r.Messages)-1]
}

func (r Request) clone() Request {
	r.Header, r.Body, r.Schema = r.Header.Clone(), slices.Clone(r.Body), slices.Clone(r.Schema)
	r.Tools, r.Messages = slices.Clone(r.Tools), slices.Clone(r.Messages)
	r.ProviderTools = slices.Clone(r.ProviderTools)
	for i := range r.Messages {
		m := &r.Messages[i]
		m.ProviderBlocks, m.Loads = slices.Clone(m.ProviderBlocks), slices.Clone(m.Loads)
		m.Signatures, m.Calls, m.Media = slices.Clone(m.Signatures), slices.Clone(m.Calls), slices.Clone(m.Media)
		for j := range m.Media {
			m.Media[j].Data = slices.Clone(m.Media[j].Data)
		}
	}
	return r
}
