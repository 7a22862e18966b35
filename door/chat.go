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
		name: "chat", stream: stream.Chat, keyHeader: "Authorization", keyPrefix: "Bearer ", systemInHistory: true, resultMark: `"role":"tool"`,
		history: `"messages":[`, openText: `{"type":"text","text":`,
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
	w.raw(`{"role":"assistant"`)
	f.said(w, blocks)
	if !hasCalls(blocks) {
		w.raw(`}`)
		return
	}
	w.raw(`,"tool_calls":[`)
	f.calls(w, blocks)
	w.raw(`]}`)
	f.results(w, blocks)
}

func (chatFormat) calls(w *writer, blocks []fold.Block) {
	d := &w.adapter.dialect
	mustSign := d.needsSignatures
	for i := range blocks {
		if blocks[i].Kind != messages.PartCall {
			continue
		}
		call, signed := &blocks[i].Call, signature(&blocks[i])
		if signed == "" && mustSign {
			signed = skipSignature
		}
		mustSign = false
		w.next().field(`{"id":`, d.callID(call))
		w.field(`,"type":"function","function":{"name":`, call.Name)
		w.field(`,"arguments":`, call.Arguments)
		w.raw(`}`)
		if signed != "" && d.callSignatures {
			w.field(`,"extra_content":{"google":{"thought_signature":`, signed)
			w.raw(`}}`)
		}
		w.raw(`}`)
	}
}

func (f chatFormat) results(w *writer, blocks []fold.Block) {
	d := &w.adapter.dialect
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
	if len(shown) == 0 {
		return
	}
	if d.answersResults {
		w.field(`,{"role":"assistant","content":`, replyFiller)
		w.raw(`}`)
	}
	f.input(w, fold.Content{Text: "[Attachments of the tool results above, in order]", Attachments: shown})
}

// said writes a reply's text, and its reasoning in the form that the host takes.
func (f chatFormat) said(w *writer, blocks []fold.Block) {
	d := &w.adapter.dialect
	text, reasoning := joined(blocks, messages.PartText), joined(blocks, messages.PartReasoning)
	switch {
	case reasoning == "":
	case d.reasoningForm == inParts:
		w.field(`,"content":[{"type":"thinking","thinking":[{"type":"text","text":`, reasoning)
		w.raw(`}]}`)
		if !blank(text) {
			w.text(text)
		}
		w.raw(`]`)
		return
	case d.reasoningForm == inTags:
		text, reasoning = "<think>"+reasoning+"</think>\n\n"+text, ""
	case d.reasoningForm == inFieldIfAsked && w.adapter.profile.Refeed == fold.RefeedOrigin:
		reasoning = ""
	}
	if !blank(text) {
		f.content(w, fold.Content{Text: text})
	}
	switch details := reasoningDetails(d, blocks); {
	case details != nil:
		w.raw(`,"reasoning_details":`)
		w.wire = append(w.wire, details...)
	case reasoning != "" || d.needsReasoning:
		w.field(`,`, d.reasoningField)
		w.field(`:`, reasoning)
	}
}

func joined(blocks []fold.Block, kind messages.PartKind) (text string) {
	for i := range blocks {
		if blocks[i].Kind == kind {
			text += blocks[i].Text
		}
	}
	return text
}

// reasoningDetails returns, as JSON, the entries that OpenRouter attached to a reply, or nil.
func reasoningDetails(d *dialect, blocks []fold.Block) []byte {
	var details []stream.Detail
	for i := range blocks {
		if d.details && len(blocks[i].Opaque) > 0 {
			var entries []stream.Detail
			if json.Unmarshal(blocks[i].Opaque, &entries) == nil {
				details = append(details, entries...)
			}
		}
	}
	if len(details) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(details) // strings and integers always encode
	return encoded
}

func (chatFormat) settings(f fields, a *Adapter, o options) {
	m, d, think := &a.model, &a.dialect, a.thinking
	f.set("model", "%s", rawjson.Quote(m.Name))
	f.set("stream", "true")
	if !d.noUsageOption {
		f.set("stream_options", `{"include_usage":true}`)
	}
	f.limit(d.limitField, m.MaxOutputTokens)
	f.sampling(m, "top_p")
	switch {
	case d.thinkingSwitch && (think.effort == noEffort || o.forcesTool()):
		f.set("thinking", `{"type":"disabled"}`)
	case think.budget > 0:
		f.set("reasoning", `{"max_tokens":%d}`, think.budget)
	case think.effort == "":
	case d.details:
		f.set("reasoning", `{"effort":%q}`, think.effort)
	default:
		if d.thinkingSwitch {
			f.set("thinking", `{"type":"enabled"}`)
		}
		if !d.noEffort {
			f.set("reasoning_effort", "%q", think.effort)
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
	case o.output.Object && d.answers == jsonOnly:
		f.set("response_format", `{"type":"json_object"}`)
	case o.output.Object:
		f.set("response_format", `{"type":"json_schema","json_schema":{%s}}`, d.openAISchema(o.output))
	}
}
