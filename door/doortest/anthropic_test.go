package doortest_test

import (
	"strings"
	"testing"

	. "github.com/quire/quire/door/doortest"
)

func anthropic() api {
	return api{Anthropic, "/proxy/v1/messages", `{"model":"m","max_tokens":2000,"stream":true,
"tools":[{"name":"add","input_schema":{"type":"object"}}],"tool_choice":{"type":"tool","name":"add"},
"output_config":{"format":{"type":"json_schema","schema":{"type":"string"}}},
"system":[{"type":"text","text":"Be brief."}],"messages":[
{"role":"user","content":[{"type":"text","text":"Hi"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"cG5n"}}]},
{"role":"assistant","content":[{"type":"text","text":"On it"},{"type":"tool_use","id":"c1","name":"add","input":{"x":1}},{"type":"tool_use","id":"c2","name":"add","input":{}}]},
{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"one"},{"type":"tool_result","tool_use_id":"c2","content":[{"type":"text","text":"two"}]}]},
{"role":"user","content":"Next"}]}`}
}

const (
	mark       = `"cache_control":{"type":"ephemeral"}`
	longMark   = `"cache_control":{"type":"ephemeral","ttl":"1h"}`
	markedText = `{"type":"text","text":"x",` + mark + `},`
	firstBlock = `{"type":"text","text":"Hi"}`
	onIt       = `{"type":"text","text":"On it"}`
	thought    = `{"type":"thinking","thinking":"ponder","signature":"sig-A1"},`
)

func TestAnthropicRules(t *testing.T) {
	const result = `{"type":"tool_result","tool_use_id":"c1","content":"one"},`
	s := start(t, Sequence())
	anthropic().check(t, s, []edit{
		{"unanswered call", result, "", "no result right after"},
		{"orphan result", result, result + result, "no call right before"},
		{"text ahead of results", result, onIt + "," + result, "no result right after"},
		{"result without content", `,"content":"one"`, "", ""},
		{"blank result block", `"two"`, `""`, "text is blank"},
		{"id charset", `"c1"`, `"functions.add:0"`, "must match"},
		{"id length", `"c1"`, `"` + strings.Repeat("c", 65) + `"`, "must match"},
		{"input not an object", `{"x":1}`, `"{}"`, "not a JSON object"},
		{"empty content", `"Next"`, `[]`, "non-empty array"},
		{"assistant first", `"messages":[`, `"messages":[{"role":"assistant","content":"x"},`, "first message"},
		{"assistant last", `"user","content":"Next"`, `"assistant","content":"Next"`, "must not end"},
		{"neighbouring assistants", `{"role":"assistant"`, `{"role":"assistant","content":"x"},{"role":"assistant"`, ""},
		{"system role", `"user","content":"Next"`, `"system","content":"Next"`, "unknown role"},
		{"no max_tokens", `"max_tokens":2000,`, "", "max_tokens"},
		{"no tool schema", `,"input_schema":{"type":"object"}`, "", "input_schema"},
		{"four marks", firstBlock, strings.Repeat(markedText, 4) + firstBlock, ""},
		{"five marks", firstBlock, strings.Repeat(markedText, 5) + firstBlock, "at most 4"},
		{"mark on empty text", `"Hi"`, `"",` + mark, "text is blank"},
		{"mark inside a result", `"two"`, `"two",` + mark, "not inside it"},
		{"long mark after short", firstBlock, markedText + `{"type":"text","text":"Hi",` + longMark + `}`, "one-hour"},
		{"small budget", `"stream"`, `"thinking":{"type":"enabled","budget_tokens":9},"stream"`, "at least 1024"},
		{"budget with forced tool", `"stream"`, `"thinking":{"type":"enabled","budget_tokens":1024},"stream"`, "forced tool"},
		{"open schema", `{"type":"string"}`, `{"type":"array","items":{"type":"object"}}`, "additionalProperties"},
		{"bounded schema", `{"type":"string"}`, `{"type":"string","maxLength":1}`, "maxLength"},
		{"unknown field", `"text":"Hi"`, `"text":"Hi","Text":"x"`, "unknown field"},
	})
	anthropic().with(t, firstBlock, strings.Repeat(markedText, 4)+firstBlock).check(t, s, []edit{
		{"top-level mark counts", `"stream"`, mark + `,"stream"`, "at most 4"},
	})
	for version, want := range map[string]string{"": "anthropic-version", "2026-10-21": "temperature", "2023-06-01": ""} {
		a := anthropic().with(t, `"stream"`, `"temperature":0,"stream"`)
		request := newRequest(t, s, a.path, a.body)
		request.Header.Set("Anthropic-Version", version)
		expect(t, s, request, want)
	}
}

func TestAnthropicSignatures(t *testing.T) {
	s := start(t, Sequence(fullReply(), Reply{}))
	anthropic().post(t, s)
	signed := anthropic().with(t, onIt, thought+onIt)
	signed.check(t, s, []edit{
		{"foreign", "sig-A1", "sig-B1", "not issued"},
		{"other model", `"m"`, `"other"`, "not issued"},
		{"altered", "ponder", "ponder ", "altered"},
		{"marked", `"sig-A1"`, `"sig-A1",` + mark, "cannot carry a cache mark"},
		{"redacted", thought, `{"type":"redacted_thinking","data":"x"},`, "not issued"},
	})
	loop := signed.with(t, `"tool_choice":{"type":"tool","name":"add"}`, `"thinking":{"type":"adaptive"}`).
		with(t, ",\n"+`{"role":"user","content":"Next"}`, "")
	loop.check(t, s, []edit{{"dropped within its loop", thought, "", "must be sent back"}})
}

func TestBindReasoning(t *testing.T) {
	s := start(t, Sequence(fullReply(), Reply{}), BindReasoning())
	anthropic().post(t, s)
	next := anthropic().with(t, `"Next"}`, `"Next"},{"role":"assistant","content":[`+thought+onIt+`]},{"role":"user","content":"More"}`)
	const bound = "bound to a different conversation"
	next.check(t, s, []edit{
		{"system", "Be brief.", "Be long.", bound},
		{"tools", `{"type":"object"}`, `{"type":"object","required":[]}`, bound},
		{"earlier message", `"one"`, `"uno"`, bound},
		{"later message", "More", "Less", ""},
		{"moved mark", `"Next"`, `[{"type":"text","text":"Next",` + mark + `}]`, ""},
	})
	dropping := next.with(t, "Be brief.", "Be long.").
		with(t, `"stream"`, `"thinking":{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}},"stream"`)
	expect(t, s, newRequest(t, s, dropping.path, dropping.body), "anthropic-beta")
	request := newRequest(t, s, dropping.path, dropping.body)
	request.Header.Set("Anthropic-Beta", "thinking-binding-controls-2026-08-01")
	expect(t, s, request, "")
}

func TestAnthropicReply(t *testing.T) {
	s := start(t, Sequence(fullReply(), Reply{Blocks: []string{"", "  "}, Stop: Length}, Reply{Stop: Refusal}))
	body := anthropic().post(t, s).body
	expectFields(t, body, map[string]string{
		"delta.thinking": "ponder", "delta.signature": "sig-A1", "delta.text": fullReply().Text, "delta.partial_json": `{"x":1}`,
		"content_block.id": "c1", "delta.stop_reason": "tool_use", "usage.input_tokens": "30", "usage.output_tokens": "20",
		"usage.cache_read_input_tokens": "60", "usage.cache_creation_input_tokens": "10", "usage.output_tokens_details.thinking_tokens": "5",
	})
	want := "message_start ping " + strings.Repeat("content_block_start content_block_delta content_block_stop ", 3) + "message_delta message_stop"
	if got := eventNames(body); got != want {
		t.Errorf("events: %s", got)
	}
	expectFields(t, anthropic().post(t, s).body, map[string]string{"content_block.type": "texttext", "delta.text": "  ", "delta.stop_reason": "max_tokens"})
	expectFields(t, anthropic().post(t, s).body, map[string]string{"content_block.type": "", "delta.stop_reason": "refusal"})
}

func TestMarksAndErrorsAreReported(t *testing.T) {
	s := start(t, Sequence())
	anthropic().with(t, `"one"`, `"one","is_error":true,`+mark).post(t, s)
	gemini().with(t, `"output"`, `"error"`).post(t, s)
	for _, r := range s.Requests() {
		first, second := r.Messages[2], r.Messages[3]
		if !first.IsError || first.Text != "one" || first.Marked != (r.Format == Anthropic) || second.IsError || second.Marked {
			t.Errorf("%s: %+v", r.Format, r.Messages)
		}
	}
}
