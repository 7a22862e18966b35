package fold

import (
	"cmp"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/quire/quire/messages"
)

// replay says what of a reply goes back to the model, beside its text and its calls.
type replay struct {
	reasoning bool
	// opaque is all that the provider attached. Without it, providerBlocks may still go back as they came.
	opaque, providerBlocks bool
}

func replayOf(reply messages.Assistant, profile Profile, k key) (r replay) {
	own := reply.Origin == profile.Origin
	r.reasoning = profile.Refeed == RefeedAlways ||
		(profile.Refeed == RefeedToolCalls && len(reply.ToolCalls) > 0) ||
		(profile.Refeed == RefeedOrigin && own)
	r.reasoning = r.reasoning && !k.unbound
	r.opaque = r.reasoning && own
	r.providerBlocks = r.opaque || (profile.Kin != nil && !k.disowned && reply.UsedProviderTools() && profile.Kin.Has(reply.Origin))
	return r
}

// blocks lays a reply out in the provider's order.
func blocks(reply messages.Assistant, calls []Call, r replay) []Block {
	parts := reply.Parts
	if !r.opaque || !partsFit(reply) {
		parts = plainParts(reply)
	}
	out := make([]Block, 0, len(parts))
	text, thoughts := reply.Content, reply.Reasoning
	for _, part := range parts {
		block := Block{Kind: part.Kind, Opaque: part.Opaque}
		switch part.Kind {
		case messages.PartText:
			block.Text, text = text[:part.Size], text[part.Size:]
		case messages.PartReasoning:
			block.Text, thoughts = thoughts[:part.Size], thoughts[part.Size:]
			if !r.reasoning {
				continue
			}
		case messages.PartCall:
			block.Call, calls = calls[0], calls[1:]
		case messages.PartProvider:
			block = providerBlock(part, r)
		}
		if part.Kind == messages.PartCall || len(block.Opaque) > 0 || !blank(block.Text) {
			out = append(out, block)
		}
	}
	if !slices.ContainsFunc(out, func(b Block) bool { return b.Says() }) {
		return nil
	}
	return out
}

// Says reports whether the block is more than reasoning or a signature.
func (b *Block) Says() bool {
	return b.Kind == messages.PartCall || b.Kind == messages.PartProvider || (b.Kind == messages.PartText && !blank(b.Text))
}

// providerBlock returns the work of a provider's tool as it came, or as text, or as an empty block if its provider needs neither.
func providerBlock(part messages.Part, r replay) Block {
	if r.opaque && len(part.Opaque) == 0 {
		return Block{}
	}
	block := Block{Kind: messages.PartText, Text: "\n" + accountOf(part) + "\n"}
	if !r.providerBlocks || !utf8.Valid(part.Opaque) || !json.Valid(part.Opaque) {
		return block
	}
	if mended, ok := mendJSON(string(part.Opaque)); ok {
		block.Kind, block.Opaque = messages.PartProvider, []byte(mended)
	}
	return block
}

// accountOf fences what a provider's tool did, since it holds text from the web or from a program.
func accountOf(part messages.Part) string {
	return Fence(cmp.Or(part.Text, emptyResult), "provider's tool:"+part.Tool)
}

// plainParts returns a reply's parts without what was attached to its reasoning, text and calls.
// Text is divided only where a provider's tool ran.
func plainParts(reply messages.Assistant) []messages.Part {
	parts := make([]messages.Part, 1, 2+len(reply.ToolCalls))
	parts[0] = messages.Part{Kind: messages.PartReasoning, Size: len(reply.Reasoning)}
	placed, unplaced := 0, 0 // bytes of text
	fits := reply.UsedProviderTools() && partsFit(reply)
	for _, part := range reply.Parts {
		switch {
		case part.Kind == messages.PartText && fits:
			unplaced += part.Size
		case part.Kind == messages.PartProvider:
			parts = append(parts, messages.Part{Kind: messages.PartText, Size: unplaced}, part)
			placed, unplaced = placed+unplaced, 0
		}
	}
	parts = append(parts, messages.Part{Kind: messages.PartText, Size: len(reply.Content) - placed})
	for range reply.ToolCalls {
		parts = append(parts, messages.Part{Kind: messages.PartCall})
	}
	return parts
}

// partsFit reports whether the parts cover the reply exactly. Imported ones may not.
func partsFit(reply messages.Assistant) bool {
	text, thoughts, calls := reply.Content, reply.Reasoning, len(reply.ToolCalls)
	for _, part := range reply.Parts {
		fits := true
		switch part.Kind {
		case messages.PartText:
			text, fits = skip(text, part.Size)
		case messages.PartReasoning:
			thoughts, fits = skip(thoughts, part.Size)
		case messages.PartCall:
			calls--
		default:
			fits = part.Kind == messages.PartOpaque || part.Kind == messages.PartProvider
		}
		if !fits {
			return false
		}
	}
	return text == "" && thoughts == "" && calls == 0
}
