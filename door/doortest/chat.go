package doortest

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

const (
	maxChatID = 40
	chatDone  = "data: [DONE]\n\n"
	keepAlive = ": keep-alive\n\n"
)

func chatWire() wire {
	return wire{
		format: Chat, bearer: true, maxBody: 64 << 20,
		read: readChat, write: writeChat, failure: chatFailure, ping: keepAlive,
		interrupt: func(s *stream, body string) { s.write("data: " + body + "\n\n" + chatDone) },
	}
}

type chatReading struct {
	*reading
	thinks, keepsAll bool
	marks            int
	afterSystem      int // the index in Messages that follows the newest system message
}

func readChat(base *reading, body *value) {
	r := &chatReading{reading: base, thinks: body.text("thinking", "type") != "disabled", keepsAll: body.text("thinking", "keep") == "all"}
	r.Model = r.nonBlank(body, "model")
	r.omitUsage = !r.dialect.alwaysUsage && !body.get("stream_options", "include_usage").isTrue()
	if body.get("tools") != nil {
		r.each(body, "tools", r.tool)
	}
	r.each(body, "messages", r.message)

	if choice := body.get("tool_choice"); choice != nil {
		r.chooseTool(choice.text(), choice.text("function", "name"))
		switch {
		case len(r.Tools) == 0:
			r.refuse("tool_choice is only allowed with tools")
		case r.dialect.name == Ollama:
			r.refuse("tool_choice is not supported")
		case r.dialect.name == DeepSeek && r.thinks && r.forcesTool():
			r.refuse("Thinking mode does not support this tool_choice")
		}
	}
	format := body.get("response_format")
	if format.text("type") == "json_schema" {
		r.name("schema name", format.text("json_schema", "name"), 64, "")
		r.Schema = r.object(format.get("json_schema"), "schema")
	}
	if r.dialect.name == DeepSeek {
		r.deepSeekLimits(format.text("type"), body.get("messages"))
	}
	if r.dialect.name == OpenRouter {
		r.requireLoopThinking()
	}
}

func (r *chatReading) deepSeekLimits(responseFormat string, messages *value) {
	switch {
	case len(r.Tools) > 128:
		r.refuse("at most 128 tools are allowed")
	case responseFormat == "json_schema":
		r.refuse("response_format offers only json_object")
	case responseFormat == "json_object" && !strings.Contains(strings.ToLower(string(messages.json())), "json"):
		r.refuse(`json_object needs the word "json" in the prompt`)
	}
}

// function returns the body of a tool or of a call.
func (r *chatReading) function(v *value) *value {
	if v.text("type") != "function" {
		r.refuse(`type must be "function"`)
	}
	return v.get("function")
}

func (r *chatReading) tool(tool *value) {
	function := r.function(tool)
	r.addTool(r.toolName(function))
	if function.get("parameters") != nil {
		r.object(function, "parameters")
	}
	if properties := function.get("parameters", "properties"); r.dialect.name == Kimi && properties != nil {
		for _, property := range properties.children {
			if property.get("type") == nil {
				r.refuse("property %q needs a type", property.key)
			}
		}
	}
}

func (r *chatReading) message(message *value) {
	first := len(r.Messages)
	switch role := message.text("role"); {
	case role == "system" || role == "developer" && r.dialect.name == OpenAI:
		r.afterSystem = first
		r.eachPart(message, "content", "text", func(part *value) {
			r.addSystem(r.text(part))
			r.mark(part)
		})
	case role == roleUser:
		r.eachPart(message, "content", "text", func(part *value) {
			m := r.userPart(first, part)
			m.Marked = r.mark(part) || m.Marked
		})
	case role == roleAssistant:
		r.assistant(r.add(Message{Role: role}), message)
	case role == roleTool:
		if first == r.afterSystem {
			r.refuse("the result has no call right before it")
		}
		m := r.add(Message{Role: role, CallID: r.callID(message, "tool_call_id", maxChatID), Text: message.text("content")})
		if !message.get("content").isString() {
			r.textContent(m, message)
		}
	default:
		r.refuse("unknown role %q", role)
	}
}

func (r *chatReading) userPart(first int, part *value) *Message {
	switch part.text("type") {
	case "image_url":
		return r.userMedia(first, r.mediaURL(part.text("image_url", "url"), imageTypes()...))
	case "file":
		r.nonBlank(part.get("file"), "filename")
		return r.userMedia(first, r.mediaURL(part.text("file", "file_data"), pdf))
	default:
		return r.userText(first, r.text(part))
	}
}

func (r *chatReading) assistant(m *Message, message *value) {
	if message.get("tool_calls") != nil {
		r.each(message, "tool_calls", func(call *value) {
			function := r.function(call)
			m.Calls = append(m.Calls, Call{ID: r.callID(call, "id", maxChatID), Name: r.toolName(function), Arguments: r.arguments(function)})
		})
	}
	content := message.get("content")
	textless := content == nil || string(content.raw) == `""` && r.dialect.name != Kimi
	if len(m.Calls) == 0 || !textless {
		r.textContent(m, message)
	}

	m.Reasoning = cmp.Or(message.text("reasoning_content"), message.text("reasoning"))
	needsReasoning := r.dialect.name == DeepSeek && len(r.Tools) > 0 || r.dialect.name == Kimi && (len(m.Calls) > 0 || r.keepsAll)
	if r.thinks && needsReasoning && !message.get("reasoning_content").isString() {
		r.refuse("The reasoning_content in the thinking mode must be passed back to the API.")
	}
	r.reasoningDetails(m, message)
}

// reasoningDetails accepts a signed entry whole, or in the fragments in which it was streamed.
func (r *chatReading) reasoningDetails(m *Message, message *value) {
	var all, unsigned string
	r.eachOptional(message, "reasoning_details", func(detail *value) {
		switch kind := detail.text("type"); kind {
		case "reasoning.text":
			all, unsigned = all+detail.text("text"), unsigned+detail.text("text")
			if signature := detail.text("signature"); signature != "" {
				r.verify(m, signature, unsigned)
				unsigned = ""
			}
		case "reasoning.encrypted":
			r.verify(m, r.present(detail, "data"), "")
		case "reasoning.summary":
			all += detail.text("summary")
		default:
			r.refuse("unknown reasoning detail %q", kind)
		}
	})
	m.Reasoning = cmp.Or(m.Reasoning, all)
}

func (r *chatReading) textContent(m *Message, message *value) {
	r.eachPart(message, "content", "text", func(part *value) {
		m.Text += r.text(part)
		m.Marked = r.mark(part) || m.Marked
	})
}

func (r *chatReading) text(part *value) string {
	if kind := part.text("type"); kind != "text" {
		r.refuse("a part of type %q is not allowed here", kind)
	}
	return r.nonBlank(part, "text")
}

// mark counts the cache marks that OpenRouter passes on to Anthropic.
func (r *chatReading) mark(part *value) bool {
	if part.get("cache_control") == nil {
		return false
	}
	if r.marks++; r.marks > maxCacheMarks {
		r.refuse("at most %d cache marks are allowed", maxCacheMarks)
	}
	return true
}

func writeChat(s *stream) {
	host := s.request.dialect
	head := fmt.Sprintf(`data: {"id":"chatcmpl-%s","object":"chat.completion.chunk","created":0,"model":%s,`, s.id, quote(s.request.Model))
	delta := func(fields string, args ...any) {
		s.write(head + `"choices":[{"index":0,"delta":{` + fmt.Sprintf(fields, args...) + `},"finish_reason":null}],"usage":null}` + "\n\n")
	}
	if host.name == OpenRouter {
		s.write(": OPENROUTER PROCESSING\n\n")
	}
	delta(`"role":"assistant","content":""`)
	writeChatReasoning(s, delta)

	field, reason := "content", "stop"
	if s.Stop == Refusal {
		field = "refusal"
	}
	for _, text := range s.Blocks {
		s.pieces(text, func(piece string) { delta(`%q:%s`, field, piece) })
	}
	for i, call := range s.Calls {
		reason = "tool_calls"
		begin := func(arguments string) {
			delta(`"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}]`,
				i, quote(call.ID), quote(call.Name), quote(arguments))
		}
		if host.name == Ollama {
			s.delta(func() { begin(call.Arguments) })
			continue
		}
		begin("")
		s.pieces(call.Arguments, func(piece string) { delta(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, piece) })
	}
	s.spoil()
	if s.Stop == Length {
		reason = "length"
	} else if s.Stop == Refusal && len(s.Blocks) == 0 {
		reason = "content_filter"
	}
	writeChatEnd(s, head, reason)
}

func writeChatReasoning(s *stream, delta func(string, ...any)) {
	const detail = `"reasoning_details":[{"type":%q,%q:%s,"format":"unknown","index":0}]`
	switch host := s.request.dialect; {
	case host.name == OpenRouter && s.Signature != "":
		s.signThinking()
		s.pieces(s.Reasoning, func(piece string) { delta(`"reasoning":%s,`+detail, piece, "reasoning.text", "text", piece) })
		if s.Reasoning == "" {
			delta(detail, "reasoning.encrypted", "data", quote(s.Signature))
		} else {
			delta(detail, "reasoning.text", "signature", quote(s.Signature))
		}
	case host.reasoningField != "":
		s.pieces(s.Reasoning, func(piece string) { delta(`%q:%s`, host.reasoningField, piece) })
	}
}

// writeChatEnd sends the finish reason, and the usage where this host puts it.
func writeChatEnd(s *stream, head, reason string) {
	u := s.Usage
	usage := fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"completion_tokens_details":{"reasoning_tokens":%d}`,
		u.Input, u.Output, u.Input+u.Output, u.Reasoning)
	cached := fmt.Sprintf(`,"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d}`, u.CacheRead, u.CacheWrite)
	finish := fmt.Sprintf(`%s"choices":[{"index":0,"delta":{},"finish_reason":%q`, head, reason)
	switch s.request.dialect.name {
	case DeepSeek:
		s.write(fmt.Sprintf(`%s}],%s%s,"prompt_cache_hit_tokens":%d,"prompt_cache_miss_tokens":%d}}`+"\n\n", finish, usage, cached, u.CacheRead, u.Input-u.CacheRead))
	case Kimi:
		s.write(fmt.Sprintf(`%s,%s,"cached_tokens":%d}}]}`+"\n\n", finish, usage, u.CacheRead))
	default:
		s.write(finish + `}],"usage":null}` + "\n\n")
		if !s.request.omitUsage {
			s.write(head + `"choices":[],` + usage + cached + "}}\n\n")
		}
	}
	s.write(chatDone)
}

func chatFailure(f failure) (int, string) {
	status, kind, code, message := http.StatusBadRequest, "invalid_request_error", "", f.message
	switch host := f.dialect; f.kind {
	case Auth:
		status, code, message = http.StatusUnauthorized, "invalid_api_key", "Incorrect API key provided."
	case RateLimit:
		status, kind, code, message = http.StatusTooManyRequests, "requests", "rate_limit_exceeded", "Rate limit reached."
	case Quota:
		status, kind, code, message = host.quotaStatus, host.quotaType, host.quotaType, "Your credit is spent."
	case Overloaded:
		status, kind, code, message = http.StatusServiceUnavailable, "server_error", "server_is_overloaded", "The server is overloaded."
	case ServerError:
		status, kind, code, message = http.StatusInternalServerError, "server_error", "server_error", "The server had an error."
	case Overflow:
		kind, code, message = host.overflowType, host.overflowCode, fmt.Sprintf(host.overflowText, f.window, f.tokens)
	case notFound:
		status = http.StatusNotFound
	case tooLarge:
		status = http.StatusRequestEntityTooLarge
	}
	switch {
	case f.dialect.name == OpenRouter:
		return status, fmt.Sprintf(`{"error":{"code":%d,"message":%s}}`, status, quote(message))
	case f.dialect.name == LlamaCpp:
		code = strconv.Itoa(status)
	case code == "":
		code = "null"
	default:
		code = quote(code)
	}
	return status, fmt.Sprintf(`{"error":{"message":%s,"type":%q,"param":null,"code":%s}}`, quote(message), kind, code)
}
