package stream

import "github.com/quire/quire/messages"

// anthropicFields holds the members of a content block or of a delta.
type anthropicFields struct {
	kind, text, thinking, signature, data []byte
	id, name, input, arguments, stop      []byte
	citation, citations                   []byte
	whole                                 []byte // of a block
}

func (p *Parser) anthropic() {
	var (
		kind  []byte
		index int64
		f     anthropicFields
	)
	for key := range p.json.Members {
		switch string(key) {
		case "type":
			kind = p.json.Escaped()
		case "index":
			index = p.json.Count()
		case "delta":
			p.anthropicFields(&f)
		case "content_block":
			f.whole = p.json.Value()
			p.inner(f.whole, func() { p.anthropicFields(&f) })
		case "usage":
			p.anthropicUsage()
		case "message":
			for key := range p.json.Members {
				if string(key) == "usage" {
					p.anthropicUsage()
				}
			}
		default:
			p.other(key)
		}
	}
	switch string(kind) {
	case "content_block_start":
		p.anthropicBlock(index, &f)
	case "content_block_delta":
		p.anthropicDelta(index, &f)
	case "message_delta":
		p.progressed = true
		p.stop(f.stop)
	case "message_stop":
		p.closed = true
	case "message_start", "content_block_stop":
		p.progressed = true
	}
}

func (p *Parser) anthropicFields(f *anthropicFields) {
	for key := range p.json.Members {
		switch string(key) {
		case "type":
			f.kind = p.json.Escaped()
		case "text":
			f.text = p.json.Escaped()
		case "thinking":
			f.thinking = p.json.Escaped()
		case "partial_json":
			f.arguments = p.json.Escaped()
		case "signature":
			f.signature = p.json.Escaped()
		case "data":
			if p.json.Peek() == '"' {
				f.data = p.json.Escaped()
			}
		case "id":
			f.id = p.json.Escaped()
		case "name":
			f.name = p.json.Escaped()
		case "input":
			f.input = p.json.Value()
		case "citation":
			f.citation = p.json.Value()
		case "citations":
			f.citations = p.json.Value()
		case "stop_reason":
			f.stop = p.json.Escaped()
		}
	}
}

func (p *Parser) anthropicBlock(index int64, f *anthropicFields) {
	switch string(f.kind) {
	case "text":
		text := p.begin(messages.PartText, index)
		p.inner(f.citations, func() {
			for range p.json.Elements {
				p.anthropicCitation(text, p.json.Value())
			}
		})
		p.write(messages.PartText, f.text)
	case "thinking":
		p.attach(p.begin(messages.PartReasoning, index), f.signature)
		p.write(messages.PartReasoning, f.thinking)
	case "redacted_thinking":
		p.attach(p.begin(messages.PartOpaque, index), f.data)
	case "tool_use":
		call := p.begin(messages.PartCall, index)
		p.identify(call, f.id, f.name)
		p.setArguments(call, f.input)
	default:
		p.anthropicProviderBlock(index, f)
	}
}

func (p *Parser) anthropicDelta(index int64, f *anthropicFields) {
	p.write(messages.PartText, f.text)
	p.write(messages.PartReasoning, f.thinking)
	if len(f.arguments) == 0 && len(f.signature) == 0 && len(f.citation) == 0 {
		return
	}
	switch block := p.find(index); {
	case block == nil:
		p.progressed = true
	case len(f.citation) > 0:
		p.anthropicCitation(block, f.citation)
	case block.kind == messages.PartCall || block.kind == messages.PartProvider:
		p.addArguments(block, f.arguments)
	case block.kind == messages.PartReasoning:
		p.attach(block, f.signature)
	}
}

// anthropicUsage overwrites the counts that are present, since they are running totals.
func (p *Parser) anthropicUsage() {
	u := &p.usage
	for key := range p.json.Members {
		if p.json.Null() {
			continue
		}
		switch string(key) {
		case "input_tokens":
			p.uncached = p.json.Count()
		case "cache_read_input_tokens":
			u.CacheRead = p.json.Count()
		case "cache_creation_input_tokens":
			u.CacheWrite = p.json.Count()
		case "output_tokens":
			u.Output = p.json.Count()
		case "server_tool_use":
			for key := range p.json.Members {
				if string(key) == "web_search_requests" {
					p.searches = p.json.Count()
				}
			}
		case "output_tokens_details":
			for key := range p.json.Members {
				if string(key) == "thinking_tokens" {
					u.Reasoning = p.json.Count()
				}
			}
		}
	}
	u.Input = p.uncached + u.CacheRead + u.CacheWrite
}
