package stream

import "github.com/quire/quire/messages"

func (p *Parser) gemini() {
	for key := range p.json.Members {
		switch string(key) {
		case "candidates":
			for i := range p.json.Elements {
				if i == 0 {
					p.geminiCandidate()
				}
			}
		case "usageMetadata":
			p.geminiUsage()
		case "promptFeedback":
			for key := range p.json.Members {
				if string(key) == "blockReason" && len(p.json.Escaped()) > 0 {
					p.end(refused)
				}
			}
		default:
			p.other(key)
		}
	}
}

func (p *Parser) geminiCandidate() {
	var reason []byte
	for key := range p.json.Members {
		switch string(key) {
		case "content":
			for key := range p.json.Members {
				if string(key) == "parts" {
					for range p.json.Elements {
						part := p.json.Value()
						p.inner(part, func() { p.geminiPart(part) })
					}
				}
			}
		case "groundingMetadata":
			p.geminiGrounding(p.json.Value())
		case "urlContextMetadata":
			p.geminiFetches(p.json.Value())
		case "finishReason":
			reason = p.json.Escaped()
		}
	}
	if string(reason) == "MISSING_THOUGHT_SIGNATURE" {
		p.fail(stopFault("invalid_request_error", "the request lacks a thought signature"))
	}
	p.stop(reason)
}

func (p *Parser) geminiPart(whole []byte) {
	var text, signature, call, providers []byte
	kind := messages.PartText
	for key := range p.json.Members {
		switch string(key) {
		case "text":
			text = p.json.Escaped()
		case "thought":
			if string(p.json.Value()) == "true" {
				kind = messages.PartReasoning
			}
		case "thoughtSignature":
			signature = p.json.Escaped()
		case "functionCall":
			if !p.json.Null() {
				call = p.json.Value()
			}
		case "executableCode", "codeExecutionResult", "toolCall", "toolResponse", "inlineData":
			// An image is kept if it is the output of code.
			if !p.json.Null() && (string(key) != "inlineData" || p.ranProviderTools()) {
				providers = key
			}
		}
	}
	switch {
	case call != nil:
		part := p.begin(messages.PartCall, noIndex)
		p.attach(part, signature)
		p.inner(call, func() { p.geminiCall(part) })
	case providers != nil:
		p.geminiProviderPart(string(providers), whole)
	case len(signature) > 0 && text == nil:
		p.attach(p.begin(messages.PartOpaque, noIndex), signature)
	case len(signature) > 0:
		// A signature goes back on the part that it came on, so that part is merged with no other.
		p.attach(p.begin(kind, noIndex), signature)
		p.write(kind, text)
	case len(text) > 0:
		if n := len(p.parts); n > 0 && (p.parts[n-1].kind != kind || len(p.parts[n-1].opaque) > 0) {
			p.begin(kind, noIndex)
		}
		p.write(kind, text)
	}
}

func (p *Parser) geminiCall(call *part) {
	call.literal = "{}"
	for key := range p.json.Members {
		switch string(key) {
		case "id":
			p.identify(call, p.json.Escaped(), nil)
		case "name":
			p.identify(call, nil, p.json.Escaped())
		case "args":
			p.setArguments(call, p.json.Value())
		}
	}
}

// geminiUsage replaces the usage, since counts of zero are left out.
func (p *Parser) geminiUsage() {
	var u messages.Usage
	for key := range p.json.Members {
		switch string(key) {
		case "promptTokenCount", "toolUsePromptTokenCount":
			u.Input += p.json.Count()
		case "candidatesTokenCount":
			u.Output += p.json.Count()
		case "thoughtsTokenCount":
			u.Reasoning = p.json.Count()
		case "cachedContentTokenCount":
			u.CacheRead = p.json.Count()
		}
	}
	if u.Output += u.Reasoning; u != (messages.Usage{}) {
		p.usage = u
	}
}
