package doortest

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"
	"strings"
)

const (
	maxCacheMarks  = 4
	bindingMessage = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
	bindingBeta    = "thinking-binding-controls-2026-08-01"
)

func anthropicWire() wire {
	return wire{
		format: Anthropic, keyHeader: "X-Api-Key", bearer: true, maxBody: 32 << 20,
		read: readAnthropic, write: writeAnthropic, failure: anthropicFailure,
		interrupt: func(s *stream, body string) { s.write("event: error\ndata: " + body + "\n\n") },
		ping:      "event: ping\ndata: {\"type\": \"ping\"}\n\n",
	}
}

type anthropicReading struct {
	*reading
	marks       int
	shortMark   bool      // a five-minute mark has been seen
	digest      hash.Hash // of all that has been read, when signatures are bound to it
	turnPrefix  string    // the digest where the newest assistant turn began
	dropUnbound bool
	found       []string // the addresses that searches have found so far
	deferred    map[string]*value
}

func readAnthropic(base *reading, body *value) {
	base.Model = base.nonBlank(body, "model")
	readClaude(base, body, base.Header.Get("Anthropic-Version"))
}

// readClaude reads what is the same on every host of Claude.
func readClaude(base *reading, body *value, version string) {
	r := &anthropicReading{reading: base, digest: sha256.New(), deferred: map[string]*value{}}
	r.dropUnbound = body.text("thinking", "block_binding", "prefix_mismatch_behavior") == "drop_block"

	// This is the order of the cached prefix, which the rule on lifetimes follows.
	r.eachOptional(body, "tools", r.tool)
	if len(r.deferred) > 0 && len(r.Tools) == 0 {
		r.refuse("At least one tool must have defer_loading=false.")
	}
	if body.get("system") != nil && string(body.get("system").raw) != "[]" {
		r.eachPart(body, "system", "text", func(block *value) {
			r.addSystem(r.text(block))
			r.mark(block)
			r.absorb("system", block)
		})
	}
	r.each(body, "messages", r.message)
	r.mark(body)
	r.prefix = string(r.digest.Sum(nil))
	r.settings(body, version)
}

func (r *anthropicReading) settings(body *value, version string) {
	switch version {
	case "2023-06-01":
	case "2026-10-21":
		for _, key := range []string{"temperature", "top_p", "top_k"} {
			if body.get(key) != nil {
				r.refuse("%s is not supported by version %s", key, version)
			}
		}
	default:
		r.refuse("the anthropic-version header is missing or unknown: %q", version)
	}
	limit := body.number("max_tokens")
	if limit < 1 {
		r.refuse("max_tokens is required, as a positive integer")
	}
	if choice := body.get("tool_choice"); choice != nil {
		r.chooseTool(strings.Replace(choice.text("type"), "any", "required", 1), choice.text("name"))
	}
	if format := body.get("output_config", "format"); format != nil {
		r.Schema = r.object(format, "schema")
		r.outputSchema(format.get("schema"))
	}
	if r.dropUnbound && !strings.Contains(strings.Join(r.Header.Values("Anthropic-Beta"), ","), bindingBeta) {
		r.refuse("thinking.block_binding needs the header anthropic-beta: %s", bindingBeta)
	}
	thinking := body.text("thinking", "type")
	if thinking == "enabled" {
		if budget := body.number("thinking", "budget_tokens"); budget < 1024 || budget >= limit {
			r.refuse("thinking.budget_tokens must be at least 1024 and below max_tokens")
		}
		if r.forcesTool() {
			r.refuse("a thinking budget forbids a forced tool choice")
		}
	}
	// With binding, leaving thinking out is the documented way to recover from an edit.
	if (thinking == "enabled" || thinking == "adaptive") && !r.bind {
		r.requireLoopThinking()
	}
}

func (r *anthropicReading) outputSchema(schema *value) {
	if !schema.isObject() {
		return
	}
	if schema.text("type") == "object" && string(schema.get("additionalProperties").json()) != "false" {
		r.refuse("output schema: an object needs additionalProperties: false")
	}
	if schema.get("$ref") != nil && len(schema.children) > 1 {
		r.refuse("output schema: $ref cannot have keywords beside it")
	}
	for _, keyword := range schema.children {
		switch keyword.key {
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength":
			r.refuse("output schema: %s is not supported", keyword.key)
		case "items":
			r.outputSchema(keyword)
		case "properties", "$defs", "definitions", "anyOf", "allOf":
			for _, child := range keyword.children {
				r.outputSchema(child)
			}
		}
	}
}

func (r *anthropicReading) tool(tool *value) {
	if tool.get("defer_loading").isTrue() {
		r.deferTool(tool)
		return
	}
	if kind, _, isDated := strings.Cut(tool.text("type"), "_20"); isDated {
		r.declareProviderTool(kind, map[string]string{WebSearch: WebSearch, WebFetch: WebFetch, CodeExecution: CodeExecution})
	} else {
		r.addTool(r.toolName(tool))
	}
	if name := tool.text("name"); slices.Contains(r.Tools, name) && slices.Contains(r.ProviderTools, name) {
		r.refuse("tool %q is declared twice", name)
	}
	if kind := tool.text("type"); (kind == "" || kind == "custom") && tool.text("input_schema", "type") != "object" {
		r.refuse(`input_schema is required, with the type "object"`)
	}
	r.claudeToolSchema(tool.get("input_schema"))
	r.mark(tool)
	r.absorb("tool", tool)
}

func (r *anthropicReading) message(message *value) {
	r.only(message, "role", "content")
	role, first := message.text("role"), len(r.Messages)
	if role != roleUser && role != roleAssistant {
		r.refuse("unknown role %q", role)
	}
	if role == roleAssistant && (r.Last().Role != roleAssistant || r.paused) {
		r.turnPrefix = string(r.digest.Sum(nil))
	}
	if role == roleAssistant && !strings.HasSuffix(firstOf(message.get("content")).text("type"), "_tool_result") {
		r.requireRunsFinished()
	}
	r.eachPart(message, "content", "text", func(block *value) {
		var m *Message
		r.paused = false
		if role == roleAssistant {
			m = r.assistantBlock(block)
		} else {
			m = r.userBlock(first, block)
		}
		m.Marked = r.mark(block) || m.Marked
		r.absorb(role, block)
	})
}

func (r *anthropicReading) userBlock(first int, block *value) *Message {
	if block.text("type") != "tool_result" {
		r.requireRunsFinished()
	}
	switch block.text("type") {
	case "image", "document":
		return r.userMedia(first, r.source(block))
	case "tool_result":
		return r.add(r.result(block))
	default:
		return r.userText(first, r.text(block))
	}
}

func (r *anthropicReading) result(block *value) Message {
	r.only(block, "type", "tool_use_id", "content", "is_error", "cache_control")
	m := Message{Role: roleTool, CallID: r.name("call id", block.text("tool_use_id"), 64, ""), IsError: block.get("is_error").isTrue()}
	if content := block.get("content"); content.isString() {
		m.Text = content.text()
		return m
	}
	if r.references(&m, block.get("content")) {
		return m
	}
	r.eachOptional(block, "content", func(part *value) {
		if kind := part.text("type"); kind == "image" || kind == "document" {
			m.Media = append(m.Media, r.source(part))
		} else {
			m.Text += r.text(part)
		}
		if part.get("cache_control") != nil {
			r.refuse("a cache mark belongs on the tool_result, not inside it")
		}
	})
	return m
}

func (r *anthropicReading) assistantBlock(block *value) *Message {
	m := r.continued(roleAssistant)
	switch kind := block.text("type"); {
	case kind == "tool_use":
		r.only(block, "type", "id", "name", "input", "caller", "cache_control")
		id := r.name("call id", block.text("id"), 64, "")
		m.Calls = append(m.Calls, Call{ID: id, Name: r.toolName(block), Arguments: string(r.object(block, "input"))})
	case kind == "thinking" || kind == "redacted_thinking":
		r.thinking(m, block)
	case kind == "server_tool_use" || kind == "mcp_tool_use" || strings.HasSuffix(kind, "_tool_result"):
		r.serverBlock(m, block)
	default:
		r.citations(block)
		m.Text += r.text(block)
	}
	return m
}

func (r *anthropicReading) thinking(m *Message, block *value) {
	if block.get("cache_control") != nil {
		r.refuse("a thinking block cannot carry a cache mark")
	}
	if block.text("type") == "redacted_thinking" {
		r.verify(m, r.present(block, "data"), "\x00redacted") // this server redacts nothing
		return
	}
	r.only(block, "type", "thinking", "signature")
	text, signature := r.present(block, "thinking"), r.present(block, "signature")
	m.Reasoning += text
	r.verify(m, signature, text)
	if r.bind && !r.dropUnbound && !r.remembers("bound", signature, r.turnPrefix) {
		r.refuseAs(Binding, "%s", bindingMessage)
	}
}

func (r *anthropicReading) text(block *value) string {
	if kind := block.text("type"); kind != "text" {
		r.refuse("a block of type %q is not allowed here", kind)
	}
	r.only(block, "type", "text", "citations", "cache_control")
	return r.nonBlank(block, "text")
}

func (r *anthropicReading) source(block *value) Media {
	source, allowed := block.get("source"), imageTypes()
	if block.text("type") == "document" {
		allowed = []string{pdf}
	}
	switch kind := source.text("type"); {
	case kind == "base64":
		return r.media(source.text("media_type"), source.text("data"), allowed...)
	case kind == "url":
		r.nonBlank(source, "url")
	case kind == "text" && block.text("type") == "document":
		return Media{Type: "text/plain", Data: []byte(r.nonBlank(source, "data"))}
	default:
		r.refuse("unknown media source %q", kind)
	}
	return Media{}
}

// mark counts the cache mark on v, and reports whether there is one.
func (r *anthropicReading) mark(v *value) bool {
	mark := v.get("cache_control")
	if mark == nil {
		return false
	}
	if r.marks++; r.marks > maxCacheMarks {
		r.refuse("at most %d cache marks are allowed", maxCacheMarks)
	}
	switch ttl := mark.text("ttl"); {
	case mark.text("type") != "ephemeral" || ttl != "" && ttl != "5m" && ttl != "1h":
		r.refuse("unknown cache mark %s", mark.raw)
	case ttl != "1h":
		r.shortMark = true
	case r.shortMark:
		r.refuse("a one-hour cache mark must not follow a five-minute one")
	}
	return true
}

// absorb adds a block, less its cache mark, to the prefix that signatures are bound to.
func (r *anthropicReading) absorb(owner string, block *value) {
	if !r.bind {
		return
	}
	fmt.Fprintf(r.digest, "\x00%s", owner)
	for _, field := range block.children {
		if field.key != "cache_control" {
			fmt.Fprintf(r.digest, "%q%s", field.key, field.raw)
		}
	}
}
