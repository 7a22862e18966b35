package doortest

import (
	"fmt"
	"strings"
)

// afterReasoning joins the id of an item to that of the reasoning item which it
// followed, so that the pair can be checked when it comes back.
const afterReasoning = "_after_"

func responsesWire() wire {
	return wire{
		format: Responses, keyHeader: azureKeyHeader, bearer: true, maxBody: 64 << 20,
		read: readResponses, write: writeResponses, interrupt: interruptResponses, ping: keepAlive,
		failure: func(f failure) (int, string) {
			f.dialect = OpenAI.rules()
			return chatFailure(f)
		},
	}
}

type responsesReading struct {
	*reading
	reasoning *value // the item before this one, if it was reasoning
	itemIDs   map[string]bool
}

func readResponses(base *reading, body *value) {
	r := &responsesReading{reading: base, itemIDs: map[string]bool{}}
	r.Model = r.nonBlank(body, "model")
	r.System = body.text("instructions")
	if body.get("previous_response_id") != nil {
		r.refuse("previous_response_id: items are not persisted")
	}
	r.eachOptional(body, "tools", r.tool)
	if choice := body.get("tool_choice"); choice != nil {
		r.chooseTool(choice.text(), choice.text("name"))
	}
	if format := body.get("text", "format"); format.text("type") == "json_schema" {
		r.name("schema name", format.text("name"), 64, "")
		r.Schema = r.object(format, "schema")
		if format.get("strict").isTrue() {
			r.strictSchema(format.get("schema"))
		}
	}
	if body.get("input").isString() {
		r.userText(0, r.nonBlank(body, "input"))
		return
	}
	r.each(body, "input", r.item)
	r.follow(nil)
}

func (r *responsesReading) tool(tool *value) {
	if r.nonBlank(tool, "type") == "function" {
		r.addTool(r.toolName(tool))
		r.openAIToolSchema(tool.get("parameters"))
	}
	r.declareProviderTool(tool.text("type"), map[string]string{"web_search": WebSearch, "code_interpreter": CodeExecution})
}

func (r *responsesReading) item(item *value) {
	if item.get("id") != nil {
		id := r.name("item id", item.text("id"), 64, "")
		if r.itemIDs[id] {
			r.refuse("item id %q is repeated", id)
		}
		r.itemIDs[id] = true
	}
	r.follow(item)
	switch kind := item.text("type"); kind {
	case "", "message":
		r.message(item)
	case "reasoning":
		r.reasoningItem(item)
	case "function_call":
		r.only(item, "type", "id", "call_id", "name", "arguments", "status")
		if id := item.text("id"); id != "" && !strings.HasPrefix(id, "fc") {
			r.refuse(`the item id %q of a call must begin with "fc"`, id)
		}
		m := r.continued(roleAssistant)
		m.Calls = append(m.Calls, Call{ID: r.callID(item, "call_id", 64), Name: r.toolName(item), Arguments: r.arguments(item)})
	case "function_call_output":
		r.output(item)
	case "additional_tools":
		r.additionalTools(item)
	case "web_search_call", "code_interpreter_call", "mcp_call":
		r.providerBlock(r.continued(roleAssistant), item)
	default:
		r.refuse("unknown item type %q", kind)
	}
}

// follow checks that reasoning and the item it led to are still together.
// The item is nil at the end of the input.
func (r *responsesReading) follow(item *value) {
	reasoning, id, kind := r.reasoning, item.text("id"), item.text("type")
	r.reasoning = nil
	_, leader, led := strings.Cut(id, afterReasoning)
	if reasoning == nil {
		if led {
			r.refuse("Item '%s' was provided without its required 'reasoning' item: '%s'.", id, leader)
		}
		return
	}
	byModel := item.text("role") == roleAssistant || kind == "reasoning" || strings.HasSuffix(kind, "_call")
	named := reasoning.text("id")
	if !byModel || named != "" && (id == "" || (led || r.remembers("reasoning item", named)) && leader != named) {
		r.refuse("Item '%s' of type 'reasoning' was provided without its required following item.", named)
	}
}

func (r *responsesReading) reasoningItem(item *value) {
	r.reasoning = item
	m := r.continued(roleAssistant)
	if !item.get("summary").isArray() {
		r.refuse("summary is required, as an array")
	}
	for _, part := range item.get("summary").items() {
		m.Reasoning += r.present(part, "text")
	}
	if item.text("encrypted_content") == "" {
		r.refuse("reasoning needs its encrypted_content. Items are not persisted.")
	}
	r.verify(m, item.text("encrypted_content"), "")
}

func (r *responsesReading) message(item *value) {
	first := len(r.Messages)
	switch role := item.text("role"); role {
	case "system", "developer":
		r.eachPart(item, "content", "input_text", func(part *value) { r.addSystem(r.text(part, "input_text")) })
	case roleUser:
		r.eachPart(item, "content", "input_text", func(part *value) {
			if media, ok := r.mediaPart(part); ok {
				r.userMedia(first, media)
			} else {
				r.userText(first, r.text(part, "input_text"))
			}
		})
	case roleAssistant:
		m := r.continued(role)
		r.eachPart(item, "content", "output_text", func(part *value) {
			if part.text("type") == "refusal" {
				m.Text += r.nonBlank(part, "refusal")
			} else {
				m.Text += r.text(part, "output_text")
			}
		})
	default:
		r.refuse("unknown role %q", role)
	}
}

func (r *responsesReading) output(item *value) {
	r.only(item, "type", "id", "call_id", "output", "status")
	m := r.add(Message{Role: roleTool, CallID: r.callID(item, "call_id", 64), Text: item.text("output")})
	if item.get("output").isString() {
		return
	}
	r.each(item, "output", func(part *value) {
		if media, ok := r.mediaPart(part); ok {
			m.Media = append(m.Media, media)
		} else {
			m.Text += r.text(part, "input_text")
		}
	})
}

func (r *responsesReading) mediaPart(part *value) (Media, bool) {
	switch part.text("type") {
	case "input_image":
		return r.mediaURL(part.text("image_url"), imageTypes()...), true
	case "input_file":
		r.nonBlank(part, "filename")
		return r.mediaURL(part.text("file_data"), pdf), true
	}
	return Media{}, false
}

func (r *responsesReading) text(part *value, want string) string {
	if kind := part.text("type"); kind != want {
		r.refuse("a part of type %q is not allowed here: text is %s", kind, want)
	}
	return r.nonBlank(part, "text")
}

type responsesStream struct {
	*stream
	output []string // the finished items
	leader string   // the reasoning item that the next item follows
}

func writeResponses(base *stream) {
	s := &responsesStream{stream: base}
	const pending = `"error":null,"incomplete_details":null,"output":[],"usage":null`
	responseEvent(base, "created", "in_progress", pending)
	responseEvent(base, "in_progress", "in_progress", pending)
	if s.Signature != "" {
		s.reasoning()
	}
	for _, run := range s.Runs {
		s.run(run)
	}
	sources := s.sources()
	for _, text := range s.Blocks {
		s.message(text, sources)
		sources = nil
	}
	for _, call := range s.Calls {
		s.call(call)
	}
	s.spoil()
	status, details, u := "completed", "null", s.Usage
	switch {
	case s.Stop == Length:
		status, details = "incomplete", `{"reason":"max_output_tokens"}`
	case s.Stop == Refusal && len(s.Blocks) == 0:
		status, details = "incomplete", `{"reason":"content_filter"}`
	case s.Stop == Abandoned:
		status = "failed"
	}
	responseEvent(base, status, status, fmt.Sprintf(`"error":null,"incomplete_details":%s,"output":[%s],"usage":{"input_tokens":%d,`+
		`"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}`,
		details, strings.Join(s.output, ","), u.Input, u.CacheRead, u.CacheWrite, u.Output, u.Reasoning, u.Input+u.Output))
}

func responseEvent(s *stream, event, status, fields string) {
	s.event("response."+event, `"response":{"id":"resp_%s","object":"response","created_at":0,"status":%q,"model":%s,%s}`,
		s.id, status, quote(s.request.Model), fields)
}

func interruptResponses(s *stream, body string) {
	parsed, _ := parseObject([]byte(body)) // this package wrote it
	cause := parsed.get("error")
	code := cause.text("code")
	if code == "" {
		code = "invalid_prompt"
	}
	s.event("error", `"error":%s`, cause.json())
	responseEvent(s, "failed", "failed", fmt.Sprintf(`"error":{"code":%q,"message":%s},"incomplete_details":null,"output":[],"usage":null`,
		code, cause.get("message").json()))
}

// item sends one output item, given as its fields before and after fill has streamed it.
// fill gets the fields that tie an event to the item.
func (s *responsesStream) item(prefix, added, done string, fill func(at string)) (id string) {
	id = prefix + "_" + s.partID()
	if s.leader != "" {
		id, s.leader = id+afterReasoning+s.leader, ""
	}
	index := len(s.output)
	s.event("response.output_item.added", `"output_index":%d,"item":{"id":%q,%s}`, index, id, added)
	fill(fmt.Sprintf(`"item_id":%q,"output_index":%d`, id, index))
	s.output = append(s.output, fmt.Sprintf(`{"id":%q,%s}`, id, done))
	s.event("response.output_item.done", `"output_index":%d,"item":%s`, index, s.output[index])
	return id
}

func (s *responsesStream) reasoning() {
	s.request.sign(s.Signature, "")
	part := ""
	if s.Reasoning != "" {
		part = `{"type":"summary_text","text":` + quote(s.Reasoning) + "}"
	}
	// The first copy of the encrypted content is partial, as a real one may be.
	const fields = `"type":"reasoning","encrypted_content":%s,"summary":[%s]`
	added, done := fmt.Sprintf(fields, quote(s.Signature[:len(s.Signature)/2]), ""), fmt.Sprintf(fields, quote(s.Signature), part)
	s.leader = s.item("rs", added, done, func(at string) {
		if part == "" {
			return
		}
		at += `,"summary_index":0`
		s.event("response.reasoning_summary_part.added", `%s,"part":{"type":"summary_text","text":""}`, at)
		s.pieces(s.Reasoning, func(piece string) { s.event("response.reasoning_summary_text.delta", `%s,"delta":%s`, at, piece) })
		s.event("response.reasoning_summary_text.done", `%s,"text":%s`, at, quote(s.Reasoning))
		s.event("response.reasoning_summary_part.done", `%s,"part":%s`, at, part)
	})
	s.request.remember("reasoning item", s.leader)
}

func (s *responsesStream) message(text string, sources []Source) {
	kind, field, extra, phase := "output_text", "text", `,"annotations":`+responsesAnnotations(text, sources), "final_answer"
	if s.Stop == Refusal {
		kind, field, extra = "refusal", "refusal", ""
	}
	if len(s.Calls) > 0 {
		phase = "commentary"
	}
	part := func(text string) string { return fmt.Sprintf(`{"type":%q,%q:%s%s}`, kind, field, quote(text), extra) }
	const fields = `"type":"message","role":"assistant","status":%q,"phase":%q,"content":[%s]`
	s.item("msg", fmt.Sprintf(fields, "in_progress", phase, ""), fmt.Sprintf(fields, "completed", phase, part(text)), func(at string) {
		at += `,"content_index":0`
		s.event("response.content_part.added", `%s,"part":%s`, at, part(""))
		s.pieces(text, func(piece string) { s.event("response."+kind+".delta", `%s,"delta":%s`, at, piece) })
		s.event("response."+kind+".done", `%s,%q:%s`, at, field, quote(text))
		s.event("response.content_part.done", `%s,"part":%s`, at, part(text))
	})
}

func (s *responsesStream) call(call Call) {
	fields := func(status, arguments string) string {
		return fmt.Sprintf(`"type":"function_call","status":%q,"call_id":%s,"name":%s,"arguments":%s`,
			status, quote(call.ID), quote(call.Name), quote(arguments))
	}
	s.item("fc", fields("in_progress", ""), fields("completed", call.Arguments), func(at string) {
		s.pieces(call.Arguments, func(piece string) { s.event("response.function_call_arguments.delta", `%s,"delta":%s`, at, piece) })
		s.event("response.function_call_arguments.done", `%s,"arguments":%s`, at, quote(call.Arguments))
	})
}
