package door

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/door/internal/stream"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// responsesFormat is OpenAI's Responses, with nothing stored on the server.
// Items go back without their ids, which would tie each to its neighbours. Only the
// work of OpenAI's own tools keeps its id, and so does the reasoning that led to it.
type responsesFormat struct{}

func (responsesFormat) layout() layout {
	return layout{
		name: "responses", stream: stream.Responses, keyHeader: "Authorization", keyPrefix: "Bearer ", resultMark: `"function_call_output"`,
		history: `"input":[`, openText: `{"type":"input_text","text":`,
	}
}

func (responsesFormat) path(string) string { return "/responses" }

func (responsesFormat) system(_ *dialect, quoted string) (wire, closing string) {
	return `"instructions":` + quoted, `,`
}

func (responsesFormat) tool(name, description, parameters string) string {
	return `{"type":"function","name":` + name + `,"description":` + description + `,"parameters":` + parameters + `,"strict":false}`
}

func (responsesFormat) media(file messages.Attachment) (before, after string) {
	if mediaType(file) == pdfType {
		return `{"type":"input_file","filename":` + pdfName(file) + `,"file_data":` + dataURL(file), `"`
	}
	return `{"type":"input_image","detail":"auto","image_url":` + dataURL(file), `"`
}

func (responsesFormat) input(w *writer, input fold.Content) {
	w.raw(`{"type":"message","role":"user","content":[`)
	w.content(input)
	w.raw(`]}`)
}

func (f responsesFormat) reply(w *writer, blocks []fold.Block) {
	for i := range withoutTrailingReasoning(blocks) {
		f.item(w, &blocks[i], i+1 < len(blocks) && isProviderBlock(blocks[i+1]))
	}
	for call := range calls(blocks).all {
		w.field(`,{"type":"function_call_output","call_id":`, w.adapter.dialect.callID(call))
		if len(call.Result.Attachments) == 0 {
			w.field(`,"output":`, resultText(call))
			w.raw(`}`)
			continue
		}
		w.raw(`,"output":[`)
		w.content(fold.Content{Text: resultText(call), Attachments: call.Result.Attachments})
		w.raw(`]}`)
	}
	for call := range calls(blocks).all {
		w.noteReveals(call, len(w.wire))
	}
}

func (responsesFormat) item(w *writer, block *fold.Block, keepsID bool) {
	if block.Kind == messages.PartProvider {
		w.verbatim(block.Opaque)
		return
	}
	if block.Kind == messages.PartCall {
		w.next().field(`{"type":"function_call","call_id":`, w.adapter.dialect.callID(&block.Call))
		w.field(`,"name":`, block.Call.Name)
		w.field(`,"arguments":`, block.Call.Arguments)
		w.raw(`}`)
		return
	}
	item := readItem(block.Opaque)
	if block.Kind == messages.PartReasoning && item.Encrypted != "" {
		if item.Texts == nil && block.Text != "" {
			item.Texts = []string{block.Text}
		}
		w.next().field(`{"type":"reasoning","encrypted_content":`, item.Encrypted)
		if keepsID && item.ID != "" {
			w.field(`,"id":`, item.ID)
		}
		w.raw(`,"summary":[`)
		for _, text := range item.Texts {
			w.next().field(`{"type":"summary_text","text":`, text)
			w.raw(`}`)
		}
		w.raw(`]}`)
		return
	}
	text := w.readable(block)
	if finished := strings.Join(item.Texts, ""); block.Kind == messages.PartText && !blank(finished) {
		text = finished
	}
	if text == "" {
		return
	}
	w.next().raw(`{"type":"message","role":"assistant"`)
	if item.Phase != "" {
		w.field(`,"phase":`, item.Phase)
	}
	w.field(`,"content":[{"type":"output_text","text":`, text)
	if !isList([]byte(item.Annotations)) {
		item.Annotations = "[]"
	}
	w.raw(`,"annotations":`)
	w.raw(item.Annotations)
	w.raw(`}]}`)
}

// readItem returns the zero Item for what it cannot read.
func readItem(opaque []byte) stream.Item {
	if len(opaque) == 0 {
		return stream.Item{}
	}
	var item stream.Item
	if json.Unmarshal(opaque, &item) != nil {
		return stream.Item{}
	}
	return item
}

func (responsesFormat) settings(f fields, a *Adapter, o options) {
	m := &a.model
	f.set("model", "%s", rawjson.Quote(m.Name))
	f.set("stream", "true")
	f.set("store", "false")
	include := `"reasoning.encrypted_content"`
	if slices.Contains(m.ProviderTools, WebSearch) {
		include += `,"web_search_call.action.sources"`
	}
	if slices.Contains(m.ProviderTools, CodeExecution) {
		include += `,"code_interpreter_call.outputs"`
	}
	f.set("include", "[%s]", include)
	f.limit("max_output_tokens", m.MaxOutputTokens)
	f.sampling(m, "top_p")
	if a.thinking.effort != "" {
		f.set("reasoning", `{"effort":%q,"summary":"auto"}`, a.thinking.effort)
	}
	if o.namesTool() {
		f.set("tool_choice", `{"type":"function","name":%q}`, o.choice)
	} else if o.choice != "" {
		f.set("tool_choice", "%q", o.choice)
	}
	if o.output.Object {
		f.set("text", `{"format":{"type":"json_schema",%s}}`, a.dialect.openAISchema(o.output))
	}
}
