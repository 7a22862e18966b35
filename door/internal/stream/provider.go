package stream

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quire/quire/messages"
)

// This file has what the formats share of the tools that a provider runs itself.
// Their blocks are few and whole, so they are read with encoding/json.

// MaxCitations is the limit on the citations of a reply.
const MaxCitations = 16 << 10

func errTooManyCitations() error {
	return messages.ErrTooLarge.Errorf("the reply is over the limit of %d citations", MaxCitations)
}

// keep makes a part of a provider's block, which is nil if the provider wants nothing back.
func (r *reply) keep(p *part, tool string, block []byte, account string) {
	if r.grow(len(tool) + len(block) + len(account)) {
		p.name, p.opaque, p.account = tool, bytes.Clone(block), strings.ToValidUTF8(account, "\uFFFD")
	}
}

// cite adds a source. Its range is made to fit the text when the reply ends.
func (r *reply) cite(c messages.Citation) {
	if len(r.citations) == MaxCitations {
		r.fail(errTooManyCitations())
	}
	if c.URL+c.Title != "" && r.grow(len(c.URL)+len(c.Title)+len(c.Quote)) {
		r.citations = append(r.citations, c)
	}
}

// fitCitations leaves each citation once, with a range of whole characters or none.
func fitCitations(citations []messages.Citation, text string) []messages.Citation {
	isEdge := func(at int) bool { return at == len(text) || utf8.RuneStart(text[at]) }
	for i, c := range citations {
		if c.Start < 0 || c.Start >= c.End || c.End > len(text) || !isEdge(c.Start) || !isEdge(c.End) {
			citations[i].Start, citations[i].End = 0, 0
		}
	}
	seen := map[messages.Citation]bool{}
	return slices.DeleteFunc(citations, func(c messages.Citation) bool {
		isRepeat := seen[c]
		seen[c] = true
		return isRepeat
	})
}

// startOf returns where a part of the text or of the reasoning begins in its channel.
func (r *reply) startOf(target *part) (start int) {
	for i := range r.parts {
		if &r.parts[i] == target {
			break
		}
		if r.parts[i].kind == target.kind {
			start += r.parts[i].size
		}
	}
	return start
}

// decoded returns as much of a value as fits the type. Providers add shapes, and none of those may fail a reply.
func decoded[T any](value []byte) (fields T) {
	_ = json.Unmarshal(value, &fields)
	return fields
}

// unreadable are the members of a block that tell another model nothing.
var unreadable = []string{
	"type", "id", "tool_use_id", "container_id", "caller", "encrypted_content", "encrypted_stdout", "encrypted_index",
	"thoughtSignature", "search_suggestions", "citations",
}

// account returns the readable members of a block, one to a line. It knows
// no shape, so that it also serves for tools that providers have yet to add.
func account(block []byte) string {
	const maxDepth = 8
	var (
		text  strings.Builder
		write func(name string, value []byte, depth int)
	)
	write = func(name string, value []byte, depth int) {
		switch {
		case len(value) == 0 || depth > maxDepth || slices.Contains(unreadable, name):
		case value[0] == '{':
			members := decoded[map[string]json.RawMessage](value)
			if string(members["type"]) == `"base64"` || members["mimeType"] != nil {
				delete(members, "data")
			}
			for _, key := range slices.Sorted(maps.Keys(members)) {
				write(key, members[key], depth+1)
			}
		case value[0] == '[':
			for _, element := range decoded[[]json.RawMessage](value) {
				write(name, element, depth+1)
			}
		case string(value) != "null" && string(value) != `""`:
			fmt.Fprintf(&text, "%s: %s\n", name, cmp.Or(decoded[string](value), string(value)))
		}
	}
	write("", block, 0)
	return strings.TrimSpace(text.String())
}

func (r *reply) ranProviderTools() bool {
	return slices.ContainsFunc(r.parts, func(p part) bool { return p.kind == messages.PartProvider })
}

// used returns the usage with the searches, which most formats report apart from it.
func (r *reply) used() messages.Usage {
	usage := r.usage
	usage.Searches = r.searches
	return usage
}
