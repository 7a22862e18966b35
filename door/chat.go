package door

import (
	"encoding/json"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/door/internal/stream"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// chatFormat is OpenAI's Chat Completions, in every dialect.
type chatFormat struct{}

func (chatFormat) layout() layout {
	return layout{
		name: "chat", stream: stream.Chat, keyHeader: "Authorization", keyPrefix: "Bearer ", systemInHistory: true,
		history: `"messages":[`, openTools: `"tools":[`, closeTools: `],`, openText: `{"type":"text","text":`,
	}
}

func (chatFormat) path(string) string { return "/chat/completions" }

func (chatFormat) system(d *dialect, quoted string) (wire, closing string) {
	if d.cacheMarks {
		return `{"role":"system","content":[{"type":"text","text":` + quoted, `}]},`
	}
	return `{"role":"system","content":` + quoted, `},`
}

func (chatFormat) tool(name, description, parameters string) string {
	return `{"type":"function","function":{"name":` + name + `,"description":` + description + `,"parameters":` + parameters + `}}`
}

func (chatFormat) media(file messages.Attachment) (before, after string) {
	if mediaType(file) == pdfType {
		return `{"type":"file","file":{"filename":` + pdfName(file) + `,"file_data":` + dataURL(file), `"}`
	}
	return `{"type":"image_url","image_url":{"url":` + dataURL(file), `"}`
}

// pdfName returns, as JSON, the name that OpenAI requires of a document.
func pdfName(file messages.Attachment) string {
	if blank(file.Filename) {
		return `"document.pdf"`
	}
	return rawjson.Quote(file.Filename)
}

// content writes a message's content: a plain string, which every host takes, unless it needs parts.
func (chatFormat) content(w *writer, c fold.Content) {
	d := &w.adapter.dialect
	if !d.cacheMarks && (len(c.Attachments) == 0 || d.media.count == 0) {
		for _, file := range c.Attachments {
			c.Text += "\n" + describe(file)
		}
		w.field(`,"content":`, c.Text)
		return
	}
	w.raw(`,"content":[`)
	w.content(c)
	w.markable()
	w.raw(`]`)
}

func (f chatFormat) input(w *writer, input fold.Content) {
	w.next().raw(`{"role":"user"`)
	f.content(w, input)
	w.raw(`}`)
}

func (f chatFormat) reply(w *writer, blocks []fold.Block) {
	var text string
	for i := range blocks {
		if blocks[i].Kind == messages.PartText {
			text += blocks[i].Text
		}
	}
	w.raw(`{"role":"assistant"`)
	if !blank(text) {
		f.content(w, fold.Content{Text: text})
	}
	f.reasoning(w, blocks)
	if !hasCalls(blocks) {
		w.raw(`}`)
		return
	}
	d := &w.adapter.dialect
	w.raw(`,"tool_calls":[`)
	for call := range calls(blocks).all {
		w.next().field(`{"id":`, d.callID(call))
		w.field(`,"type":"function","function":{"name":`, call.Name)
		w.field(`,"arguments":`, call.Arguments)
		w.raw(`}}`)
	}
	w.raw(`]}`)

	// A tool message holds only text, so what the model can be shown follows in a user's message.
	var shown []messages.Attachment
	for call := range calls(blocks).all {
		result := resultText(call)
		for _, file := range call.Result.Attachments {
			if w.adapter.sends(file) {
				shown = append(shown, file)
			} else {
				result += "\n" + describe(file)
			}
		}
		w.field(`,{"role":"tool","tool_call_id":`, d.callID(call))
		f.content(w, fold.Content{Text: result})
		w.raw(`}`)
	}
	if len(shown) > 0 {
		f.input(w, fold.Content{Text: "[Attachments of the tool results above, in order]", Attachments: shown})
	}
}

func (chatFormat) reasoning(w *writer, blocks []fold.Block) {
	var (
		d       = &w.adapter.dialect
		text    string
		details []stream.Detail
	)
	for i := range blocks {
		if blocks[i].Kind == messages.PartReasoning {
			text += blocks[i].Text
		}
		if d.details && len(blocks[i].Opaque) > 0 {
			var entries []stream.Detail
			if json.Unmarshal(blocks[i].Opaque, &entries) == nil {
				details = append(details, entries...)
			}
		}
	}
	switch {
	case len(details) > 0:
		encoded, _ := json.Marshal(details) // strings and integers always encode
		w.raw(`,"reasoning_details":`)
		w.wire = append(w.wire, encoded...)
	case text != "" || d.needsReasoning:
		w.field(`,`, d.reasoningField)
		w.field(`:`, text)
	}
}

func (chatFormat) settings(f fields, m *Model, d *dialect, o options) {
	f.set("model", "%s", rawjson.Quote(m.Name))
	f.set("stream", "true")
	f.set("stream_options", `{"include_usage":true}`)
	f.limit(d.limitField, m.MaxOutputTokens)
	f.sampling(m, "top_p")
	switch {
	case d.thinkingSwitch && (m.Effort == noEffort || o.forcesTool()):
		f.set("thinking", `{"type":"disabled"}`)
	case m.ThinkingBudget > 0:
		f.set("reasoning", `{"max_tokens":%d}`, m.ThinkingBudget)
	case m.Effort == "":
	case d.details:
		f.set("reasoning", `{"effort":%q}`, m.Effort)
	default:
		if d.thinkingSwitch {
			f.set("thinking", `{"type":"enabled"}`)
		}
		if !d.noEffort {
			f.set("reasoning_effort", "%q", m.Effort)
		}
	}
	switch {
	case d.noToolChoice:
	case o.namesTool():
		f.set("tool_choice", `{"type":"function","function":{"name":%q}}`, o.choice)
	case o.choice != "":
		f.set("tool_choice", "%q", o.choice)
	}
	switch {
	case o.output.Object && d.jsonObjectOnly:
		f.set("response_format", `{"type":"json_object"}`)
	case o.output.Object:
		f.set("response_format", `{"type":"json_schema","json_schema":{%s}}`, openAISchema(o.output))
	}
}
