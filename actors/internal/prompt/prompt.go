// Package prompt holds what a node's sessions share of their requests: the adapters
// of its models, and system prompts and tools. Equal ones are encoded once for
// each model, whichever agent or tenant they belong to. All of it is safe for concurrent use.
package prompt

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"sync"

	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// Prompt is the part of a request that comes before the history. It is immutable.
type Prompt struct {
	system *door.System
	tools  *encodedTools
	digest [8]byte
}

// System returns the encoded system prompt.
func (p *Prompt) System() door.System { return *p.system }

// Tools returns the encoded tools.
func (p *Prompt) Tools() door.Tools { return p.tools.Tools }

// Digest is of the system text and the tool definitions, whatever their format.
func (p *Prompt) Digest() [8]byte { return p.digest }

// encodedTools is a set of tools in one model's format, or why the model cannot take it.
type encodedTools struct {
	door.Tools
	// definitions is their CBOR, for digests.
	definitions []byte
	deflated    func() []byte
	err         error
}

// ToolSet is a list of tools, for any model.
type ToolSet struct {
	tools []door.Tool
	id    [sha256.Size]byte
	// encoded holds a *encodedTools for each *Model that has been asked about.
	encoded sync.Map
}

// NewToolSet sorts the tools, so that however a host came by them, the prompt's bytes stay the same. It takes the slice over.
func NewToolSet(tools []door.Tool) *ToolSet {
	slices.SortFunc(tools, func(a, b door.Tool) int { return cmp.Compare(a.Name, b.Name) })
	hash := sha256.New()
	var fields []byte
	for _, tool := range tools {
		fields = appendField(appendField(appendField(fields[:0], tool.Name), tool.Description), tool.Schema)
		fields = strconv.AppendBool(fields, tool.HeldBack)
		hash.Write(fields)
	}
	return &ToolSet{tools: tools, id: [sha256.Size]byte(hash.Sum(nil))}
}

func appendField[T ~string | ~[]byte](fields []byte, field T) []byte {
	return append(binary.AppendUvarint(fields, uint64(len(field))), field...)
}

// List returns a copy of the list of tools.
func (s *ToolSet) List() []door.Tool { return slices.Clone(s.tools) }

// For returns the tools in a model's format.
func (s *ToolSet) For(model *Model) (door.Tools, error) {
	encoded := s.encode(model)
	return encoded.Tools, encoded.err
}

// Definitions is what a log keeps of a set of tools: their CBOR, with its digest and its [Deflater].
type Definitions struct {
	Digest   uint64
	Content  []byte
	Deflated func() []byte
}

// Definitions returns the zero value for an empty set.
func (s *ToolSet) Definitions(model *Model) Definitions {
	if len(s.tools) == 0 {
		return Definitions{}
	}
	encoded := s.encode(model)
	return Definitions{Digest: binary.BigEndian.Uint64(s.id[:]), Content: encoded.definitions, Deflated: encoded.deflated}
}

func (s *ToolSet) encode(model *Model) *encodedTools {
	if known, ok := s.encoded.Load(model); ok {
		return known.(*encodedTools)
	}
	encoded := model.toolSets.get(s.id, func() *encodedTools {
		tools, refusal := model.Adapter.Tools(s.tools)
		definitions, err := messages.AppendCBOR(nil, s.tools)
		return &encodedTools{Tools: tools, definitions: definitions, deflated: Deflater(definitions), err: cmp.Or(refusal, err)}
	})
	s.encoded.Store(model, encoded)
	return encoded
}

// Text is a system prompt, in the parts that make it up.
type Text struct {
	// Base is the agent's or the session's own, Added what the host has added for the turn, and Rows that of System rows.
	Base, Added, Rows string
}

func (t Text) String() string { return join(join(t.Base, t.Added), t.Rows) }

func join(system, instructions string) string {
	switch {
	case instructions == "":
		return system
	case system == "" || system == instructions:
		return instructions
	}
	return system + "\n\n" + instructions
}

type promptKey struct {
	text  Text
	tools [sha256.Size]byte
}

// Prompt returns the model's prompt of a text and tools.
func (m *Model) Prompt(text Text, tools *ToolSet) (*Prompt, error) {
	encoded := tools.encode(m)
	if encoded.err != nil {
		return nil, encoded.err
	}
	return m.prompts.get(promptKey{text, tools.id}, func() *Prompt {
		whole := text.String()
		hash := sha256.New()
		hash.Write([]byte(whole))
		hash.Write(encoded.definitions)
		system := m.systems.get(whole, func() *door.System { return new(m.Adapter.System(whole)) })
		return &Prompt{system: system, tools: encoded, digest: [8]byte(hash.Sum(nil))}
	}), nil
}
