package stream

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/messages"
)

// anthropicProviderBlock takes the start of a block that Anthropic made by running a tool. A result comes whole.
func (p *Parser) anthropicProviderBlock(index int64, f *anthropicFields) {
	kind := rawjson.Text(f.kind)
	switch tool, isResult := strings.CutSuffix(kind, "_tool_result"); {
	case isResult:
		p.keep(p.begin(messages.PartProvider, index), tool, f.whole, account(f.whole))
	case strings.HasSuffix(kind, "_tool_use"):
		p.keep(p.begin(messages.PartProvider, index), rawjson.Text(f.name), f.whole, account(f.whole))
	default:
		p.progressed = true
	}
}

// anthropicCitation adds a citation to the list, as JSON, that is the opaque part of its text.
func (p *Parser) anthropicCitation(text *part, citation []byte) {
	if text.kind != messages.PartText || !json.Valid(citation) || citation[0] != '{' || !p.grow(len(citation)) {
		return
	}
	if n := len(text.opaque); n == 0 {
		text.opaque = []byte("[")
	} else {
		text.opaque[n-1] = ','
	}
	text.opaque = append(append(text.opaque, citation...), ']')
}

// finishAnthropic completes the blocks whose input was streamed, and reads the citations.
func (p *Parser) finishAnthropic() {
	fetched := map[string]string{} // addresses by title, since a citation of a fetched page has only that
	start := 0
	for i := range p.parts {
		switch block := &p.parts[i]; {
		case block.kind == messages.PartProvider && len(block.escaped) > 0:
			p.putInput(block)
		case block.kind == messages.PartProvider && block.name == "web_fetch":
			page := decoded[struct {
				Content struct {
					URL     string
					Content struct{ Title string }
				}
			}](block.opaque).Content
			fetched[page.Content.Title] = page.URL
		case block.kind == messages.PartText:
			p.citeAnthropic(block, start, fetched)
			start += block.size
		}
	}
}

func (p *Parser) citeAnthropic(text *part, start int, fetched map[string]string) {
	if len(text.opaque) == 0 {
		return
	}
	for _, c := range decoded[[]struct {
		URL, Title, Source string
		Document           string `json:"document_title"`
		Quote              string `json:"cited_text"`
	}](text.opaque) {
		p.cite(messages.Citation{
			URL: cmp.Or(c.URL, c.Source, fetched[c.Document]), Title: cmp.Or(c.Title, c.Document),
			Quote: c.Quote, Start: start, End: start + text.size,
		})
	}
}

// putInput puts the streamed input of a call in place of the empty one that its block began with.
func (p *Parser) putInput(call *part) {
	input := []byte(call.arguments())
	var block []byte // nil if the output limit cut the input short
	if json.Valid(input) {
		block = []byte("{")
		members := rawjson.Scan(call.opaque)
		for key := range members.Members {
			value := members.Value()
			if string(key) == "input" {
				value = input
			}
			block = fmt.Appendf(block, `"%s":%s,`, key, value)
		}
		block = append(bytes.TrimSuffix(block, []byte(",")), '}')
	}
	p.keep(call, call.name, block, cmp.Or(account(block), string(input)))
}
