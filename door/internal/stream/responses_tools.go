package stream

import (
	"cmp"
	"strings"

	"github.com/quire/quire/messages"
)

// responsesProviderItem takes a finished item, if it is the work of a tool that OpenAI ran.
func (p *Parser) responsesProviderItem(kind string, index int64, item []byte) {
	switch kind {
	case "web_search_call":
		// Opening a page, or finding text in one, is not charged for.
		call := decoded[struct {
			Status string
			Action struct{ Type string }
		}](item)
		if cmp.Or(call.Action.Type, "search") == "search" && call.Status != "failed" {
			p.searches++
		}
	case "code_interpreter_call", "file_search_call", "mcp_call":
	default:
		return
	}
	p.keep(p.begin(messages.PartProvider, index), strings.TrimSuffix(kind, "_call"), item, account(item))
}

// annotated is a text of a message, with its annotations as JSON.
type annotated struct {
	text        string
	start       int // in the message
	annotations []byte
}

// citeResponses reads the annotations of a message's texts, which count characters from the start of their text.
func (p *Parser) citeResponses(message *part, texts []annotated) {
	for _, t := range texts {
		start := p.startOf(message) + t.start
		for _, a := range decoded[[]struct {
			URL, Title, Filename string
			Start                int `json:"start_index"`
			End                  int `json:"end_index"`
		}](t.annotations) {
			p.cite(messages.Citation{URL: a.URL, Title: cmp.Or(a.Title, a.Filename), Start: start + offsetOf(t.text, a.Start), End: start + offsetOf(t.text, a.End)})
		}
	}
}

// offsetOf returns the length in bytes of a text's first characters.
func offsetOf(text string, characters int) int {
	for offset := range text {
		if characters <= 0 {
			return offset
		}
		characters--
	}
	return len(text)
}
