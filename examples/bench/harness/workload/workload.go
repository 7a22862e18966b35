// Package workload defines the deterministic conversation every driver runs.
//
// A turn is four messages of about MessageSize bytes and two model steps:
// user, assistant (text and one tool call), tool result, assistant (text).
package workload

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
)

// The shape of a turn, and the model's name.
const (
	MessageSize  = 2048
	TurnSize     = 4 * MessageSize
	StepsPerTurn = 2
	Model        = "mock-model"
)

// Args is the input of every tool.
type Args struct {
	Path    string `json:"path" description:"File to act on" jsonschema:"description=File to act on"`
	Content string `json:"content,omitempty" description:"Text to write or match" jsonschema:"description=Text to write or match"`
}

// Tool names one of the tools offered to the model.
type Tool struct{ Name, Description string }

// Turn is one finished turn of seeded history.
type Turn struct{ User, Preamble, CallID, CallArgs, Result, Answer string }

var (
	// System is the 38 KiB system prompt.
	System = code(1, 38<<10)
	// Tools are the eight tools; the mock always calls the first.
	Tools = tools("edit", "read", "write", "bash", "grep", "glob", "list", "fetch")
	// Preamble is the text of the mock's tool-calling reply.
	Preamble = code(2, 512)
	// CallArgs are the arguments of its call.
	CallArgs = callArgs(code(3, 1340))
	// Answer is the mock's final reply.
	Answer = code(4, MessageSize)

	pool = func() (p [64]string) {
		for i := range p {
			p[i] = code(uint64(100+i), MessageSize)
		}
		return p
	}()
)

// Properties is the JSON Schema of Args, for peers that do not infer it.
func Properties() map[string]any {
	return map[string]any{
		"path":    map[string]any{"type": "string", "description": "File to act on"},
		"content": map[string]any{"type": "string", "description": "Text to write or match"},
	}
}

// Text returns a private copy of the i-th text, so sessions share no memory.
func Text(i int) string { return strings.Clone(pool[i%len(pool)]) }

// History returns n finished turns.
func History(n int) []Turn {
	h := make([]Turn, n)
	for i := range h {
		h[i] = Turn{
			User:     Text(2 * i),
			Preamble: strings.Clone(Preamble),
			CallID:   fmt.Sprintf("seed_%08d", i),
			CallArgs: strings.Clone(CallArgs),
			Result:   Text(2*i + 1),
			Answer:   strings.Clone(Answer),
		}
	}
	return h
}

func tools(names ...string) (ts []Tool) {
	for _, n := range names {
		ts = append(ts, Tool{n, strings.Repeat("Use the "+n+" tool on one file of the workspace. ", 8)})
	}
	return ts
}

func callArgs(content string) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(Args{Path: "internal/store/log.go", Content: content}); err != nil {
		panic(err)
	}
	return strings.TrimSpace(b.String())
}

// code returns size bytes of Go-like ASCII with quotes, tabs, newlines and <>&.
func code(seed uint64, size int) string {
	lines := []string{
		"func (s *Store) %s(ctx context.Context, %s string) error {\n",
		"\tif err := s.%s(ctx, %s); err != nil {\n",
		"\t\treturn fmt.Errorf(\"%s failed for \\\"%s\\\": %%w\", err)\n\t}\n",
		"\t// The %s is flushed before the %s is acknowledged to the caller.\n",
		"\tfor i := 0; i < len(%s) && !%s.done; i++ {\n",
		"\tlog.Printf(\"%s=%%d\\n\", %s.Count())\n",
		"\t%s := map[string]any{\"kind\": \"%s\", \"ok\": true}\n",
		"\treturn %s.Close(%s)\n}\n\n",
	}
	words := strings.Fields("segment index cursor batch offset record lease snapshot writer header")
	r := rand.New(rand.NewPCG(seed, 0))
	var b strings.Builder
	for b.Len() < size {
		fmt.Fprintf(&b, lines[r.IntN(len(lines))], words[r.IntN(len(words))], words[r.IntN(len(words))])
	}
	return b.String()[:size]
}
