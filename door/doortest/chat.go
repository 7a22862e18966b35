package doortest

import (
	"cmp"
	"regexp"
	"strings"
)

const (
	maxChatID = 40
	chatDone  = "data: [DONE]\n\n"
	keepAlive = ": keep-alive\n\n"
)

var mistralID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)

func chatWire() wire {
	return wire{
		format: Chat, keyHeader: azureKeyHeader, bearer: true, maxBody: 64 << 20,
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
	r.known(body)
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
	if r.dialect.name == DeepSeek {
		r.deepSeekLimits(format.text("type"), body.get("messages"))
	}
	r.responseFormat(format)
	if r.dialect.name == OpenRouter {
		r.requireLoopThinking()
	}
}

// known refuses the fields of an object that this host does not take.
func (r *chatReading) known(object *value) {
	for _, field := range r.dialect.unknownFields {
		if object.get(field) != nil {
			r.refuse("property '%s' is unsupported", field)
		}
	}
}

func (r *chatReading) responseFormat(format *value) {
	if format.text("type") == "json_schema" {
		r.name("schema name", format.text("json_schema", "name"), 64, "")
		r.Schema = r.object(format.get("json_schema"), "schema")
	}
	if format.get("json_schema", "strict").isTrue() {
		r.strictSchema(format.get("json_schema", "schema"))
	}
	if r.dialect.name == LlamaCpp {
		r.grammarSchema(format.get("json_schema", "schema"))
	}
	if format != nil && len(r.Tools) > 0 && !r.dialect.formatBesideTools {
		r.refuse("response_format cannot be combined with tools")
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
	r.dialect.toolSchema(r.reading, function.get("parameters"))
}

// id returns the id of a call, in the call or in its result.
func (r *chatReading) id(v *value, key string) string {
	id := r.callID(v, key, maxChatID)
	if r.dialect.name == Mistral && !mistralID.MatchString(id) {
		r.refuse("Tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9.", id)
	}
	return id
}

func (r *chatReading) message(message *value) {
	r.known(message)
	first := len(r.Messages)
	switch role := message.text("role"); {
	case role == "system" || role == "developer" && r.dialect.name == OpenAI:
		r.afterSystem = first
		r.eachPart(message, "content", "text", func(part *value) {
			r.addSystem(r.text(part))
			r.mark(part)
		})
	case role == roleUser:
		if r.dialect.name == Mistral && r.Last().Role == roleTool {
			r.refuse("Unexpected role 'user' after role 'tool'")
		}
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
		m := r.add(Message{Role: role, CallID: r.id(message, "tool_call_id"), Text: message.text("content")})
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
			m.Calls = append(m.Calls, Call{ID: r.id(call, "id"), Name: r.toolName(function), Arguments: r.arguments(function)})
			r.googleSignature(m, call)
		})
	}
	content := message.get("content")
	textless := content == nil || string(content.raw) == `""` && r.dialect.name != Kimi
	if len(m.Calls) == 0 || !textless {
		r.textContent(m, message)
	}

	m.Reasoning = cmp.Or(m.Reasoning, message.text("reasoning_content"), message.text("reasoning"))
	needsReasoning := r.dialect.name == DeepSeek && len(r.Tools) > 0 || r.dialect.name == Kimi && (len(m.Calls) > 0 || r.keepsAll)
	if r.thinks && needsReasoning && !message.get("reasoning_content").isString() {
		r.refuse("The reasoning_content in the thinking mode must be passed back to the API.")
	}
	r.reasoningDetails(m, message)
}

// googleSignature checks the call that was just read, as Gemini 3 does over Chat.
func (r *chatReading) googleSignature(m *Message, call *value) {
	switch signature := call.text("extra_content", "google", "thought_signature"); {
	case signature != "":
		r.geminiSignature(m, signature, signedCall)
	case r.signsCalls() && len(m.Calls) == 1:
		r.refuse("function call %s is missing a thought_signature", m.Calls[0].Name)
	}
}

func (r *reading) signsCalls() bool { return r.dialect.name == Compatible && r.isGemini3() }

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
		if r.dialect.name == Mistral && m.Role == roleAssistant && part.text("type") == "thinking" {
			r.each(part, "thinking", func(thought *value) { m.Reasoning += r.present(thought, "text") })
			return
		}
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
