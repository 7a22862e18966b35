package door

import (
	"strings"

	"github.com/quire/quire/door/internal/stream"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// skipSignature stands in on a call that Gemini did not sign. It is
// "skip_thought_signature_validator" in base64, as the field holds bytes.
const skipSignature = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="

// geminiFormat is Gemini's streamGenerateContent.
type geminiFormat struct{}

func (geminiFormat) layout() layout {
	return layout{
		name: "gemini", stream: stream.Gemini, keyHeader: "X-Goog-Api-Key", query: "alt=sse", resultMark: `"functionResponse"`,
		history: `"contents":[`, openOurs: `{"functionDeclarations":[`, closeOurs: `]}`, openText: `{"text":`,
	}
}

func (geminiFormat) path(model string) string {
	return "/v1beta/models/" + strings.TrimPrefix(model, "models/") + ":streamGenerateContent"
}

func (geminiFormat) system(d *dialect, quoted string) (wire, closing string) {
	if d.systemRole {
		return `"systemInstruction":{"role":"user","parts":[{"text":` + quoted, `}]},`
	}
	return `"systemInstruction":{"parts":[{"text":` + quoted, `}]},`
}

func (geminiFormat) tool(name, description, parameters string) string {
	return `{"name":` + name + `,"description":` + description + `,"parametersJsonSchema":` + parameters + `}`
}

func (geminiFormat) media(file messages.Attachment) (before, after string) {
	return `{"inlineData":{"mimeType":"` + mediaType(file) + `","data":"`, `"}`
}

func (geminiFormat) input(w *writer, input fold.Content) {
	w.raw(`{"role":"user","parts":[`)
	w.content(input)
	w.raw(`]}`)
}

func (f geminiFormat) reply(w *writer, blocks []fold.Block) {
	mustSign := w.adapter.dialect.needsSignatures
	w.raw(`{"role":"model","parts":[`)
	for i := range blocks {
		signed := signature(&blocks[i])
		if blocks[i].Kind == messages.PartCall {
			if signed == "" && mustSign {
				signed = skipSignature
			}
			mustSign = false
		}
		f.part(w, &blocks[i], signed)
	}
	w.raw(`]}`)
	if !hasCalls(blocks) {
		return
	}
	w.raw(`,{"role":"user","parts":[`)
	for call := range calls(blocks).all {
		f.openFunction(w, `{"functionResponse":{`, call)
		if call.IsError {
			w.field(`,"response":{"error":`, call.Result.Text)
		} else {
			w.field(`,"response":{"output":`, call.Result.Text)
		}
		w.raw(`}}}`)
	}
	// Only Gemini 3 takes media inside a result, and every model takes it beside one.
	for call := range calls(blocks).all {
		w.content(fold.Content{Attachments: call.Result.Attachments})
	}
	w.raw(`]}`)
}

// openFunction starts the part of a call or of its result.
func (geminiFormat) openFunction(w *writer, opening string, call *fold.Call) {
	w.next().raw(opening)
	if d := &w.adapter.dialect; !d.noCallIDs {
		w.field(`"id":`, d.callID(call))
		w.raw(`,`)
	}
	w.field(`"name":`, call.Name)
}

func (f geminiFormat) part(w *writer, block *fold.Block, signed string) {
	switch {
	case block.Kind == messages.PartCall:
		f.openFunction(w, `{"functionCall":{`, &block.Call)
		w.raw(`,"args":`)
		w.raw(block.Call.Arguments)
		w.raw(`}`)
	case block.Kind == messages.PartProvider:
		w.verbatim(block.Opaque)
		return
	case block.Kind == messages.PartOpaque:
		return // it signed a part that is not kept
	case signed == "":
		if text := w.readable(block); text != "" {
			w.text(text)
		}
		return
	case block.Kind == messages.PartReasoning:
		w.next().field(`{"thought":true,"text":`, block.Text)
	default:
		w.next().field(`{"text":`, block.Text)
	}
	if signed != "" {
		w.field(`,"thoughtSignature":`, signed)
	}
	w.raw(`}`)
}

func (geminiFormat) settings(f fields, a *Adapter, o options) {
	m, think := &a.model, a.thinking
	generation := fields{}
	generation.limit("maxOutputTokens", m.MaxOutputTokens)
	generation.sampling(m, "topP")
	switch {
	case think.effort == noEffort:
		generation.set("thinkingConfig", `{"thinkingBudget":0}`)
	case think.effort != "":
		generation.set("thinkingConfig", `{"includeThoughts":true,"thinkingLevel":%q}`, strings.ToUpper(think.effort))
	case think.budget > 0:
		generation.set("thinkingConfig", `{"includeThoughts":true,"thinkingBudget":%d}`, think.budget)
	}
	if o.output.Open != "" {
		generation.set("responseMimeType", `"application/json"`)
		generation.set("responseJsonSchema", "%s", o.output.Open)
	}
	if len(generation) > 0 {
		f["generationConfig"] = generation.encode()
	}
	if a.providerTools != "" && a.dialect.providerTools.announced {
		f.set("toolConfig", `{"includeServerSideToolInvocations":true}`)
	}
	switch {
	case o.namesTool():
		f.set("toolConfig", `{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":[%q]}}`, o.choice)
	case o.choice == chooseRequired:
		f.set("toolConfig", `{"functionCallingConfig":{"mode":"ANY"}}`)
	case o.choice == chooseNone:
		f.set("toolConfig", `{"functionCallingConfig":{"mode":"NONE"}}`)
	}
}
