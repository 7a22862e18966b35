package doortest

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
)

const skipSignature = "skip_thought_signature_validator"

func geminiWire() wire {
	return wire{
		format: Gemini, streamsByPath: true, keyHeader: "X-Goog-Api-Key", maxBody: 100 << 20,
		read: readGemini, write: writeGemini, failure: geminiFailure, ping: ": keep-alive\r\n\r\n",
		interrupt: func(s *stream, body string) { s.write(body + "\r\n\r\n") },
	}
}

func (r *reading) isGemini3() bool { return strings.HasPrefix(r.Model, "gemini-3") }

type geminiReading struct {
	*reading
	open     []Call // the calls that the next turn must answer
	unsigned string // a first call without a signature since the last real user message
}

func readGemini(base *reading, body *value) {
	r := &geminiReading{reading: base}
	if r.query.Get("alt") != "sse" {
		r.refuse("the query must have alt=sse: this server only sends events")
	}
	if r.Model == "" {
		r.refuse("the path names no model")
	}
	r.only(body, "contents", "systemInstruction", "tools", "toolConfig", "generationConfig", "safetySettings", "cachedContent", "serviceTier", "labels")
	if system := body.get("systemInstruction"); system != nil {
		r.each(system, "parts", func(part *value) { r.addSystem(r.nonBlank(part, "text")) })
	}
	r.eachOptional(body, "tools", func(tool *value) {
		r.eachOptional(tool, "functionDeclarations", r.declaration)
		for _, member := range tool.children {
			r.declareProviderTool(member.key, map[string]string{"googleSearch": WebSearch, "urlContext": WebFetch, "codeExecution": CodeExecution})
		}
	})
	r.showsRuns = body.get("toolConfig", "includeServerSideToolInvocations").isTrue()
	if len(r.Tools) > 0 && len(r.ProviderTools) > 0 && !r.showsRuns && !strings.Contains(r.Path, "/publishers/") {
		r.refuse("Please enable tool_config.include_server_side_tool_invocations to use Built-in tools with Function calling.")
	}
	if choice := body.get("toolConfig", "functionCallingConfig"); choice.get("mode") != nil {
		mode, name := strings.ToLower(choice.text("mode")), ""
		if allowed := choice.get("allowedFunctionNames").items(); mode == "any" && len(allowed) == 1 {
			name = allowed[0].text()
		}
		r.chooseTool(strings.NewReplacer("any", "required", "validated", "auto").Replace(mode), name)
	}
	generation := body.get("generationConfig")
	r.Schema = cmp.Or(generation.get("responseJsonSchema"), generation.get("responseSchema")).json()
	if r.Schema != nil && generation.text("responseMimeType") != "application/json" {
		r.refuse("a response schema needs responseMimeType application/json")
	}
	if r.Schema != nil && len(r.Tools) > 0 && strings.HasPrefix(r.Model, "gemini-2") {
		r.refuse("Function calling with a response mime type: 'application/json' is unsupported")
	}
	if generation.get("thinkingConfig", "thinkingLevel") != nil && strings.HasPrefix(r.Model, "gemini-2") {
		r.refuse("Thinking level is not supported for this model.")
	}
	r.each(body, "contents", r.turn)
	if r.unsigned != "" && r.isGemini3() {
		r.refuse("function call %s is missing a thought_signature", r.unsigned)
	}
}

func (r *geminiReading) functionName(v *value) string {
	name := r.name("tool name", v.text("name"), 128, ".:")
	if strings.IndexAny(name, "0123456789.:-") == 0 {
		r.refuse("tool name %q must begin with a letter or an underscore", name)
	}
	return name
}

func (r *geminiReading) declaration(function *value) {
	r.addTool(r.functionName(function))
	if function.get("parameters") != nil && function.get("parametersJsonSchema") != nil {
		r.refuse("parameters and parametersJsonSchema exclude each other")
	}
	for _, keyword := range []string{"additionalProperties", "$schema", "$defs", "$ref"} {
		if function.get("parameters", keyword) != nil {
			r.refuse("parameters does not take %s: use parametersJsonSchema", keyword)
		}
	}
}

func (r *geminiReading) turn(turn *value) {
	r.only(turn, "role", "parts")
	switch role := turn.text("role"); role {
	case "model":
		if r.Last().Role == roleAssistant {
			r.refuse("a model turn must follow a user turn")
		}
		m := r.add(Message{Role: roleAssistant})
		r.each(turn, "parts", func(part *value) { r.modelPart(m, part) })
		r.open = slices.Clone(m.Calls)
	case roleUser:
		first := len(r.Messages)
		if len(r.open) == 0 {
			r.unsigned = ""
		}
		r.each(turn, "parts", func(part *value) { r.userPart(first, part) })
		if len(r.open) > 0 {
			r.refuse("the call to %s has no result right after it: one turn must answer all the calls", r.open[0].Name)
		}
	default:
		r.refuse("unknown role %q", role)
	}
}

// content returns the one field that gives a part its kind, or an empty key.
func (r *geminiReading) content(part *value, kinds ...string) (key string) {
	r.only(part, append(kinds, "thought", "thoughtSignature")...)
	kinds = slices.DeleteFunc(kinds, func(kind string) bool { return part.get(kind) == nil })
	if len(kinds) != 1 {
		r.refuse("a part must hold exactly one kind of data")
		return ""
	}
	return kinds[0]
}

func (r *geminiReading) modelPart(m *Message, part *value) {
	signature, signed := part.text("thoughtSignature"), ""
	switch r.content(part, "text", "functionCall", "inlineData", "executableCode", "codeExecutionResult", "toolCall", "toolResponse") {
	case "executableCode", "codeExecutionResult", "toolCall", "toolResponse":
		r.providerBlock(m, part)
	case "text":
		if signed = r.present(part, "text"); signature == "" {
			r.nonBlank(part, "text")
		}
		if part.get("thought").isTrue() {
			m.Reasoning += signed
		} else {
			m.Text += signed
		}
	case "functionCall":
		function := part.get("functionCall")
		r.only(function, "id", "name", "args")
		call := Call{ID: r.optionalID(function), Name: r.functionName(function), Arguments: "{}", NoID: function.get("id") == nil}
		if function.get("args") != nil {
			call.Arguments = string(r.object(function, "args"))
		}
		if len(m.Calls) == 0 && signature == "" {
			r.unsigned = call.Name
		}
		m.Calls, signed = append(m.Calls, call), signedCall
	case "inlineData":
		m.Media = append(m.Media, r.inline(part))
	}
	r.geminiSignature(m, signature, signed)
}

// geminiSignature accepts no signature, Google's stand-in for one, or one that this model put on the content.
func (r *reading) geminiSignature(m *Message, signature, signed string) {
	switch signature {
	case "":
	case skipSignature, base64.StdEncoding.EncodeToString([]byte(skipSignature)):
		m.Signatures = append(m.Signatures, signature)
	default:
		r.verify(m, signature, signed)
	}
}

// signedCall is what a signature on a call covers, so that it cannot move to text.
const signedCall = "\x00call"

func (r *geminiReading) optionalID(v *value) string {
	if v.get("id") == nil {
		return ""
	}
	return r.nonBlank(v, "id")
}

func (r *geminiReading) userPart(first int, part *value) {
	switch r.content(part, "text", "functionResponse", "inlineData", "fileData") {
	case "text":
		r.userText(first, r.nonBlank(part, "text"))
	case "inlineData":
		r.userMedia(first, r.inline(part))
	case "fileData":
		r.userMedia(first, Media{})
	case "functionResponse":
		r.result(part.get("functionResponse"))
	}
}

func (r *geminiReading) result(result *value) {
	r.only(result, "id", "name", "response", "parts")
	m := r.add(Message{Role: roleTool, CallID: r.optionalID(result), Text: string(r.object(result, "response"))})
	name, response := r.functionName(result), result.get("response")
	if i := slices.IndexFunc(r.open, func(c Call) bool { return c.ID == m.CallID && c.Name == name }); i >= 0 {
		r.open = slices.Delete(r.open, i, i+1)
	} else {
		r.refuse("result %q of %s has no call right before it", m.CallID, name)
	}
	m.IsError = response.get("error") != nil
	if text := cmp.Or(response.get("error"), response.get("output")); text.isString() {
		m.Text = text.text()
	}
	r.eachOptional(result, "parts", func(part *value) {
		if m.Media = append(m.Media, r.inline(part)); !r.isGemini3() {
			r.refuse("only Gemini 3 takes media inside a result")
		}
	})
}

func (r *geminiReading) inline(part *value) Media {
	return r.media(part.text("inlineData", "mimeType"), part.text("inlineData", "data"),
		"image/jpeg", "image/png", "image/webp", "image/heic", "image/heif", "image/gif", pdf, "text/plain")
}
