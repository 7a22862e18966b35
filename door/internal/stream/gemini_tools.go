package stream

import (
	"bytes"
	"slices"
	"strings"

	"github.com/quire/quire/messages"
)

// grounding is what Gemini says of its searches, beside the parts of a reply.
type grounding struct {
	Queries  []string `json:"webSearchQueries"`
	Chunks   []chunk  `json:"groundingChunks"`
	Supports []struct {
		Segment struct {
			StartIndex int
			Text       string
		}
		Chunks []int `json:"groundingChunkIndices"`
	} `json:"groundingSupports"`
	fetches []fetch
}

type fetch struct{ RetrievedURL, URLRetrievalStatus string }

type chunk struct{ Web struct{ URI, Title string } }

// geminiProviderPart keeps a part that came of a tool that Gemini ran. Its signature is inside it.
func (p *Parser) geminiProviderPart(member string, whole []byte) {
	tool := "code_execution"
	if member == "toolCall" || member == "toolResponse" {
		type typed struct{ ToolType string }
		types := decoded[struct{ ToolCall, ToolResponse typed }](whole)
		tool = strings.ToLower(types.ToolCall.ToolType + types.ToolResponse.ToolType)
	}
	p.keep(p.begin(messages.PartProvider, noIndex), tool, whole, account(whole))
}

// geminiGrounding takes in an event's groundingMetadata, which may repeat that of earlier events or add to it.
func (p *Parser) geminiGrounding(value []byte) {
	if !p.grow(len(value)) {
		return
	}
	all, more := &p.grounding, decoded[grounding](value)
	all.Queries, all.Chunks = extended(all.Queries, more.Queries), extended(all.Chunks, more.Chunks)
	all.Supports = append(all.Supports, more.Supports...)
}

// geminiFetches takes in an event's urlContextMetadata.
func (p *Parser) geminiFetches(value []byte) {
	if p.grow(len(value)) {
		p.grounding.fetches = extended(p.grounding.fetches, decoded[struct{ URLMetadata []fetch }](value).URLMetadata)
	}
}

func extended[T comparable](old, more []T) []T {
	if len(more) >= len(old) && slices.Equal(more[:len(old)], old) {
		return more
	}
	return append(old, more...)
}

// finishGemini turns the grounding into citations, and into a part that tells another provider of the searches.
func (p *Parser) finishGemini() {
	g := &p.grounding
	if len(g.Queries)+len(g.Chunks)+len(g.fetches) == 0 {
		return
	}
	g.Queries = slices.DeleteFunc(g.Queries, func(query string) bool { return query == "" })
	p.searches = int64(len(g.Queries))
	if len(g.Supports) > MaxCitations {
		p.fail(errTooManyCitations())
		return
	}
	cited := make([]bool, len(g.Chunks))
	for _, support := range g.Supports {
		start, text := support.Segment.StartIndex, []byte(support.Segment.Text)
		// The offset may count from the start of a part, and the parts of a stream are joined.
		if start < 0 || start > len(p.text.bytes) || !bytes.HasPrefix(p.text.bytes[start:], text) {
			start = bytes.Index(p.text.bytes, text)
		}
		for _, i := range support.Chunks {
			if 0 <= i && i < len(g.Chunks) {
				cited[i] = true
				p.cite(messages.Citation{URL: g.Chunks[i].Web.URI, Title: g.Chunks[i].Web.Title, Start: start, End: start + len(text)})
			}
		}
	}
	var lines []string
	for _, query := range g.Queries {
		lines = append(lines, "query: "+query)
	}
	for _, page := range g.fetches {
		lines = append(lines, "fetched: "+page.RetrievedURL+" "+page.URLRetrievalStatus)
	}
	for i, source := range g.Chunks {
		lines = append(lines, "title: "+source.Web.Title, "url: "+source.Web.URI)
		if !cited[i] {
			p.cite(messages.Citation{URL: source.Web.URI, Title: source.Web.Title})
		}
	}
	p.keep(p.begin(messages.PartProvider, noIndex), "grounding", nil, strings.Join(lines, "\n"))
}
