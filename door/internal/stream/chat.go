package stream

import (
	"bytes"
	"encoding/json"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/messages"
)

func (p *Parser) chat(details bool) {
	for key := range p.json.Members {
		switch string(key) {
		case "choices":
			for i := range p.json.Elements {
				if i == 0 {
					p.chatChoice(details)
				}
			}
		case "usage":
			p.openAIUsage()
		default:
			p.other(key)
		}
	}
}

func (p *Parser) chatDone() {
	switch {
	case string(bytes.TrimSpace(p.events.data)) != "[DONE]":
		p.fail(ErrMalformed)
	case !p.stopped:
		p.fail(ErrCut)
	}
	p.closed = true
}

func (p *Parser) chatChoice(details bool) {
	var reason []byte
	for key := range p.json.Members {
		switch string(key) {
		case "delta":
			p.chatDelta(details)
		case "finish_reason":
			reason = p.json.Escaped()
		case "usage": // Kimi
			p.openAIUsage()
		default:
			p.other(key)
		}
	}
	switch string(reason) {
	case "":
		return
	case "length":
		p.cut = true
	case "content_filter":
		p.refused = true
	case "error":
		p.fault()
	case "insufficient_system_resource", "abort":
		p.fail(stopFault("server_error", "the server gave up on the reply: "+string(reason)))
	}
	p.progressed, p.stopped = p.progressed || !p.stopped, true
}

func (p *Parser) chatDelta(details bool) {
	var text, refusal, reasoning []byte
	for key := range p.json.Members {
		switch string(key) {
		case "content":
			text = p.json.Escaped()
		case "refusal":
			refusal = p.json.Escaped()
		case "reasoning", "reasoning_content":
			if len(reasoning) == 0 { // some hosts send both
				reasoning = p.json.Escaped()
			}
		case "tool_calls":
			for range p.json.Elements {
				p.chatCall()
			}
		case "reasoning_details":
			for range p.json.Elements {
				if details {
					p.chatDetail()
				}
			}
		}
	}
	p.write(messages.PartReasoning, reasoning)
	p.write(messages.PartText, text)
	p.write(messages.PartText, refusal)
	p.refused = p.refused || len(refusal) > 0
}

func (p *Parser) chatCall() {
	var (
		index                        int64
		id, name, arguments, literal []byte
	)
	for key := range p.json.Members {
		switch string(key) {
		case "index":
			index = p.json.Count()
		case "id":
			id = p.json.Escaped()
		case "function":
			for key := range p.json.Members {
				switch {
				case string(key) == "name":
					name = p.json.Escaped()
				case string(key) == "arguments" && p.json.Peek() == '{':
					literal = p.json.Value()
				case string(key) == "arguments":
					arguments = p.json.Escaped()
				}
			}
		}
	}
	call := p.find(index)
	if call == nil || len(name) > 0 && call.name != "" && startsAnother(call, id, name, arguments) {
		call = p.begin(messages.PartCall, index)
	}
	p.identify(call, id, name)
	p.addArguments(call, arguments)
	if literal != nil {
		p.setArguments(call, literal)
	}
}

// startsAnother reports whether a fragment with a name is a new call. Some hosts
// give every call the same index, and others repeat the name in each fragment.
func startsAnother(call *part, id, name, arguments []byte) bool {
	return string(name) != call.name || len(id) > 0 && string(id) != call.id ||
		bytes.HasPrefix(arguments, []byte("{")) && bytes.HasSuffix(call.escaped, []byte("}")) && json.Valid([]byte(rawjson.Text(call.escaped)))
}

// openAIUsage reads the usage of Chat and of Responses. The last one stands.
func (p *Parser) openAIUsage() {
	u := &p.usage
	for key := range p.json.Members {
		switch string(key) {
		case "prompt_tokens", "input_tokens":
			u.Input = p.json.Count()
		case "completion_tokens", "output_tokens":
			u.Output = p.json.Count()
		case "cached_tokens", "prompt_cache_hit_tokens":
			u.CacheRead = p.json.Count()
		case "prompt_tokens_details", "input_tokens_details", "completion_tokens_details", "output_tokens_details":
			for key := range p.json.Members {
				switch string(key) {
				case "cached_tokens":
					u.CacheRead = max(u.CacheRead, p.json.Count())
				case "cache_write_tokens":
					u.CacheWrite = p.json.Count()
				case "reasoning_tokens":
					u.Reasoning = p.json.Count()
				}
			}
		}
	}
}

// Detail is an entry of OpenRouter's reasoning_details. A JSON array of them is
// the opaque part of its reasoning.
type Detail struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	Summary   string `json:"summary,omitempty"`
	Data      string `json:"data,omitempty"`
	Signature string `json:"signature,omitempty"`
	ID        string `json:"id,omitempty"`
	Format    string `json:"format,omitempty"`
	Index     int64  `json:"index"`
}

// detail is a [Detail] whose strings are still escaped.
type detail struct {
	kind, text, summary, data, signature, id, format []byte
	index                                            int64
}

// chatDetail joins the fragments of one entry, of which the signature is the last.
func (p *Parser) chatDetail() {
	var d detail
	for key := range p.json.Members {
		switch string(key) {
		case "type":
			d.kind = p.json.Escaped()
		case "text":
			d.text = p.json.Escaped()
		case "summary":
			d.summary = p.json.Escaped()
		case "data":
			d.data = p.json.Escaped()
		case "signature":
			d.signature = p.json.Escaped()
		case "id":
			d.id = p.json.Escaped()
		case "format":
			d.format = p.json.Escaped()
		case "index":
			d.index = p.json.Count()
		}
	}
	size := len(d.text) + len(d.summary) + len(d.data) + len(d.signature)
	if size == 0 || !p.grow(size) {
		return
	}
	if n := len(p.details); n == 0 || !p.details[n-1].continuedBy(&d) {
		const overhead = MaxReply / MaxParts // so that the size limit also bounds their number
		p.grow(overhead + len(d.kind))
		p.details = append(p.details, detail{kind: bytes.Clone(d.kind), data: bytes.Clone(d.data), index: d.index})
	}
	last := &p.details[len(p.details)-1]
	last.text, last.summary = append(last.text, d.text...), append(last.summary, d.summary...)
	last.signature = append(last.signature, d.signature...)
	if len(last.id) == 0 && p.grow(len(d.id)) {
		last.id = bytes.Clone(d.id)
	}
	if len(last.format) == 0 && p.grow(len(d.format)) {
		last.format = bytes.Clone(d.format)
	}
}

func (d *detail) continuedBy(next *detail) bool {
	return d.index == next.index && bytes.Equal(d.kind, next.kind) && len(d.signature)+len(d.data)+len(next.data) == 0
}

func (p *Parser) keepDetails() {
	details := make([]Detail, len(p.details))
	for i, d := range p.details {
		details[i] = Detail{
			Type: rawjson.Text(d.kind), Text: rawjson.Text(d.text), Summary: rawjson.Text(d.summary), Data: rawjson.Text(d.data),
			Signature: rawjson.Text(d.signature), ID: rawjson.Text(d.id), Format: rawjson.Text(d.format), Index: d.index,
		}
	}
	opaque, _ := json.Marshal(details) // strings and integers always encode
	if p.reasoning.part == 0 {
		p.begin(messages.PartOpaque, noIndex).opaque = opaque
		return
	}
	p.parts[p.reasoning.part-1].opaque = opaque
}
