package stream

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/messages"
)

// Item is, as JSON, the opaque part of a Responses message or reasoning item.
type Item struct {
	Encrypted string `json:"encrypted,omitempty"`
	Phase     string `json:"phase,omitempty"`
	// ID is that of encrypted reasoning.
	ID string `json:"id,omitempty"`
	// Annotations are those of a message with one text, as JSON.
	Annotations string `json:"annotations,omitempty"`
	// Texts are the finished item's texts, or its summaries. They are nil if
	// the part's own text says the same.
	Texts []string `json:"texts,omitzero"`
}

func (p *Parser) responses() {
	var (
		kind, delta, id, item, response []byte
		index                           int64 = noIndex
	)
	for key := range p.json.Members {
		switch string(key) {
		case "type":
			kind = p.json.Escaped()
		case "delta":
			if p.json.Peek() == '"' {
				delta = p.json.Escaped()
			}
		case "item_id":
			id = p.json.Escaped()
		case "output_index":
			index = p.json.Count()
		case "item":
			item = p.json.Value()
		case "response":
			response = p.json.Value()
		default:
			p.other(key)
		}
	}
	switch string(kind) {
	case "response.output_text.delta":
		p.write(messages.PartText, delta)
	case "response.refusal.delta":
		p.declined = true
		p.write(messages.PartText, delta)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		p.write(messages.PartReasoning, delta)
	case "response.function_call_arguments.delta":
		if call := p.findItem(messages.PartCall, index, id); call != nil {
			p.addArguments(call, delta)
		}
	case "response.output_item.added", "response.output_item.done":
		p.inner(item, func() { p.responsesItem(item, index, string(kind) == "response.output_item.done") })
	case "response.completed", "response.incomplete", "response.failed", "response.cancelled":
		p.closed = true
		p.inner(response, p.responsesEnd)
		p.responsesStatus(kind[len("response."):])
	case "error":
		p.fault()
	case "response.in_progress", "response.queued":
	default:
		p.progressed = p.progressed || bytes.HasPrefix(kind, []byte("response."))
	}
}

// findItem goes by id where there is no index, as from llama.cpp.
func (p *Parser) findItem(kind messages.PartKind, index int64, id []byte) *part {
	for i := len(p.parts) - 1; i >= 0; i-- {
		item := &p.parts[i]
		// Text that came before its item was announced has neither.
		unnamed := item.index == noIndex && item.item == ""
		if item.kind == kind && (unnamed || item.index == index && (index != noIndex || item.item == string(id))) {
			return item
		}
	}
	return nil
}

func (p *Parser) responsesItem(whole []byte, index int64, done bool) {
	var (
		kind, id, callID, name, arguments, literal []byte
		item                                       Item
		summary, content                           []string
		cited                                      []annotated
	)
	for key := range p.json.Members {
		switch string(key) {
		case "type":
			kind = p.json.Escaped()
		case "id":
			id = p.json.Escaped()
		case "call_id":
			callID = p.json.Escaped()
		case "name":
			name = p.json.Escaped()
		case "arguments":
			if p.json.Peek() == '"' {
				arguments = p.json.Escaped()
			} else {
				literal = p.json.Value()
			}
		case "phase":
			item.Phase = rawjson.Text(p.json.Escaped())
		case "encrypted_content":
			if done {
				item.Encrypted = rawjson.Text(p.json.Escaped())
			}
		case "summary":
			summary, _ = p.responsesTexts()
		case "content":
			content, cited = p.responsesTexts()
		}
	}
	if len(id) == 0 {
		id = callID
	}
	p.progressed = true
	switch string(kind) {
	case "function_call":
		known := p.findItem(messages.PartCall, index, id)
		announcedTwice := known != nil && known.id == string(callID)
		call := p.item(messages.PartCall, index, id, done || announcedTwice)
		p.identify(call, callID, name)
		if literal != nil {
			p.setArguments(call, literal)
		}
		if done && len(arguments) > 0 {
			p.replaceArguments(call, arguments)
		}
	case "message":
		if message := p.item(messages.PartText, index, id, done); done {
			if len(content) == 1 && len(cited) == 1 {
				item.Annotations = string(cited[0].annotations)
			}
			p.citeResponses(message, cited)
			p.finishItem(message, item, content)
		}
	case "reasoning":
		if len(summary) == 0 && item.Encrypted == "" {
			summary = content
		}
		if item.Encrypted != "" {
			item.ID = rawjson.Text(id)
		}
		if reasoning := p.item(messages.PartReasoning, index, id, done); done {
			p.finishItem(reasoning, item, summary)
		}
	default:
		if done {
			p.responsesProviderItem(string(kind), index, whole)
		}
	}
}

// item returns the part for an output item, which is new unless the item is done and known.
func (p *Parser) item(kind messages.PartKind, index int64, id []byte, done bool) *part {
	var item *part
	if done {
		item = p.findItem(kind, index, id)
	}
	if item == nil {
		item = p.begin(kind, index)
	}
	if item.index = index; index == noIndex && p.grow(len(id)) {
		item.item = string(id)
	}
	return item
}

// responsesTexts returns an item's texts, and again those that have annotations.
func (p *Parser) responsesTexts() (texts []string, cited []annotated) {
	if p.json.Peek() != '[' {
		return nil, nil
	}
	start := 0
	for range p.json.Elements {
		t := annotated{start: start}
		for key := range p.json.Members {
			switch string(key) {
			case "text", "refusal":
				if text := p.json.Escaped(); len(text) > 0 {
					t.text += rawjson.Text(text)
					p.declined = p.declined || string(key) == "refusal"
				}
			case "annotations":
				t.annotations = p.json.Value()
			}
		}
		if t.text != "" {
			texts, start = append(texts, t.text), start+len(t.text)
		}
		if bytes.ContainsRune(t.annotations, '{') {
			cited = append(cited, t)
		}
	}
	return texts, cited
}

// finishItem squares a part with its finished item. Deltas cannot be taken back,
// so what does not extend them is kept in the opaque part.
func (p *Parser) finishItem(target *part, item Item, texts []string) {
	if p.err != nil {
		return
	}
	c, whole := p.channel(target.kind), strings.Join(texts, "")
	end := p.startOf(target) + target.size
	streamed := c.bytes[end-target.size : end]
	same := len(streamed) <= len(whole) && whole[:len(streamed)] == string(streamed)
	if rest := whole[min(len(streamed), len(whole)):]; same && rest != "" {
		if same = target == &p.parts[c.part-1] && p.grow(len(rest)); same {
			c.bytes, c.pending = append(c.bytes, rest...), nil
			p.publish(target.kind, end)
		}
	}
	if !same || len(texts) > 1 && item.Encrypted != "" {
		item.Texts = append([]string{}, texts...)
	}
	if item.Encrypted != "" || item.Phase != "" || item.Annotations != "" || len(item.Texts) > 0 {
		target.opaque, _ = json.Marshal(item) // strings always encode
		p.grow(len(target.opaque))
	}
}

func (p *Parser) responsesEnd() {
	var status, output []byte
	for key := range p.json.Members {
		switch string(key) {
		case "usage":
			p.openAIUsage()
		case "status":
			status = p.json.Escaped()
		case "output":
			output = p.json.Value()
		case "incomplete_details":
			for key := range p.json.Members {
				if string(key) == "reason" {
					p.stop(p.json.Escaped())
				}
			}
		case "error":
			if !p.json.Null() {
				p.fail(&Fault{Body: bytes.Clone(p.json.Value())})
			}
		}
	}
	p.responsesStatus(status)
	if len(p.parts) == 0 {
		// A gateway that does not stream has the items here alone.
		p.inner(output, func() {
			for i := range p.json.Elements {
				item := p.json.Value()
				p.inner(item, func() { p.responsesItem(item, int64(i), true) })
			}
		})
	}
}

// responsesStatus takes in how a response ended. One that is incomplete was cut, unless its details said otherwise.
func (p *Parser) responsesStatus(status []byte) {
	switch {
	case string(status) != "incomplete":
		p.stop(status)
	case p.ending < abandoned:
		p.end(cut)
	}
}
