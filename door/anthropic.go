package door

import (
	"slices"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/door/internal/stream"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// anthropicVersion is the older of the two, since the newer refuses all sampling settings.
const anthropicVersion = "2023-06-01"

// anthropicFormat is Anthropic's Messages.
type anthropicFormat struct{}

func (anthropicFormat) layout() layout {
	return layout{
		name: "anthropic", stream: stream.Anthropic, keyHeader: "X-Api-Key", version: anthropicVersion, resultMark: `"tool_result"`,
		history: `"messages":[`, looseBlocks: true, openText: `{"type":"text","text":`,
	}
}

func (anthropicFormat) path(string) string { return "/v1/messages" }

func (anthropicFormat) system(_ *dialect, quoted string) (wire, closing string) {
	return `"system":[{"type":"text","text":` + quoted, `}],`
}

func (anthropicFormat) tool(name, description, parameters string) string {
	return `{"name":` + name + `,"description":` + description + `,"input_schema":` + parameters + `}`
}

func (anthropicFormat) media(file messages.Attachment) (before, after string) {
	kind := "image"
	if mediaType(file) == pdfType {
		kind = "document"
	}
	return `{"type":"` + kind + `","source":{"type":"base64","media_type":"` + mediaType(file) + `","data":"`, `"}`
}

func (anthropicFormat) input(w *writer, input fold.Content) {
	w.raw(`{"role":"user","content":[`)
	w.content(input)
	w.markable()
	w.raw(`]}`)
}

func (f anthropicFormat) reply(w *writer, blocks []fold.Block) {
	if slices.ContainsFunc(blocks, func(b fold.Block) bool { return len(b.Opaque) > 0 && !b.Says() }) {
		w.flags |= signedFlag
	}
	w.raw(`{"role":"assistant","content":[`)
	said := withoutTrailingReasoning(blocks)
	for i := range said {
		f.block(w, &said[i])
	}
	if !isProviderBlock(said[len(said)-1]) { // Anthropic caches those by itself
		w.markable()
	}
	w.raw(`]}`)
	if !hasCalls(blocks) {
		return
	}
	w.raw(`,{"role":"user","content":[`)
	for call := range calls(blocks).all {
		w.next().field(`{"type":"tool_result","tool_use_id":`, w.adapter.dialect.callID(call))
		if call.IsError {
			w.raw(`,"is_error":true`)
		}
		w.raw(`,"content":[`)
		from := len(w.wire)
		w.content(call.Result)
		w.noteReveals(call, from)
		w.raw(`]}`)
	}
	w.markable()
	w.raw(`]}`)
}

func (anthropicFormat) block(w *writer, block *fold.Block) {
	switch signed := signature(block); {
	case block.Kind == messages.PartProvider:
		w.verbatim(block.Opaque)
	case block.Kind == messages.PartText && block.Says() && isList(block.Opaque):
		w.next().field(`{"type":"text","text":`, block.Text)
		w.raw(`,"citations":` + signed + `}`)
	case block.Kind == messages.PartCall:
		w.next().field(`{"type":"tool_use","id":`, w.adapter.dialect.callID(&block.Call))
		w.field(`,"name":`, block.Call.Name)
		w.raw(`,"input":`)
		w.raw(block.Call.Arguments)
		w.raw(`}`)
	case block.Kind == messages.PartReasoning && signed != "":
		w.next().field(`{"type":"thinking","thinking":`, block.Text)
		w.field(`,"signature":`, signed)
		w.raw(`}`)
	case block.Kind == messages.PartOpaque && signed != "":
		w.next().field(`{"type":"redacted_thinking","data":`, signed)
		w.raw(`}`)
	default:
		if text := w.readable(block); text != "" {
			w.text(text)
		}
	}
}

func (anthropicFormat) settings(f fields, a *Adapter, o options) {
	m, think := &a.model, a.thinking
	f.set("model", "%s", rawjson.Quote(m.Name))
	f.set("stream", "true")
	f.limit("max_tokens", m.MaxOutputTokens)
	f.sampling(m, "top_p")
	switch {
	case think.effort == noEffort:
		f.set("thinking", `{"type":"disabled"}`)
	case think.effort != "":
		f.set("output_config", `{"effort":%q}`, think.effort)
		if !o.unsigned {
			f.set("thinking", `{"type":"adaptive","display":"summarized"}`)
		}
	case think.budget > 0 && !o.unsigned && !o.forcesTool():
		f.set("thinking", `{"type":"enabled","budget_tokens":%d}`, think.budget)
	}
	switch {
	case o.namesTool():
		f.set("tool_choice", `{"type":"tool","name":%q}`, o.choice)
	case o.choice == chooseRequired:
		f.set("tool_choice", `{"type":"any"}`)
	case o.choice == chooseNone:
		f.set("tool_choice", `{"type":"none"}`)
	}
	if o.output.Closed != "" {
		f.set("output_config", `{"format":{"type":"json_schema","schema":%s}}`, o.output.Closed)
	}
}

// unsignedLoop reports whether Anthropic would miss thinking in the tool loop
// that ends the transcript, as after a compaction or a change of model. Such a
// request is legal only with thinking off.
func (a *Adapter) unsignedLoop(t fold.Transcript) bool {
	last := t.Len() - 1
	if !a.dialect.thinksPerLoop || last < 0 || !goesOn(t.At(last)) {
		return false
	}
	// With an effort, a model chooses at each step whether to think.
	if effort := a.thinking.effort; effort != "" && effort != noEffort {
		return t.At(last).Stripped
	}
	// With a budget, a model thinks at the start of its loop and may not again.
	for i := last; i >= 0 && goesOn(t.At(i)); i-- {
		if notes(t.At(i).Notes).signed() {
			return false
		}
	}
	return a.thinking.budget > 0
}
