package doortest

import (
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
