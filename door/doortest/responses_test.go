package doortest_test

import (
	"regexp"
	"strings"
	"testing"

	. "github.com/quire/quire/door/doortest"
)

func responses() api {
	return api{Responses, "/v1/responses", `{"model":"m","stream":true,"store":false,"instructions":"Be brief.",
"tools":[{"type":"function","name":"add","parameters":{"type":"object"}}],"tool_choice":{"type":"function","name":"add"},
"text":{"format":{"type":"json_schema","name":"s","schema":{"type":"string"}}},"input":[
{"role":"user","content":[{"type":"input_text","text":"Hi"},{"type":"input_image","image_url":"data:image/png;base64,cG5n"}]},
{"role":"assistant","content":[{"type":"output_text","text":"On it"}]},
{"type":"function_call","call_id":"c1","name":"add","arguments":"{\"x\":1}"},{"type":"function_call","call_id":"c2","name":"add","arguments":"{}"},
{"type":"function_call_output","call_id":"c1","output":"one"},{"type":"function_call_output","call_id":"c2","output":[{"type":"input_text","text":"two"}]},
{"role":"user","content":"Next"}]}`}
}

func TestResponsesRules(t *testing.T) {
	const result = `{"type":"function_call_output","call_id":"c1","output":"one"},`
	responses().check(t, start(t, Sequence()), append(argumentEdits(), []edit{
		{"unanswered call", result, "", "no result right after"},
		{"orphan result", result, result + result, "no call right before"},
		{"id length", `"c1"`, `"` + strings.Repeat("c", 65) + `"`, "longer than 64"},
		{"item id", `"call_id"`, `"id":"call_1","call_id"`, `begin with "fc"`},
		{"input_text from the assistant", "output_text", "input_text", "not allowed here"},
		{"empty content", `"Next"`, `[]`, "non-empty array"},
		{"assistant first", `"input":[`, `"input":[{"role":"assistant","content":"x"},`, "first message"},
		{"assistant last", `"user","content":"Next"`, `"assistant","content":"Next"`, "must not end"},
		{"neighbouring users", chatNext, chatNext + "," + chatNext, ""},
		{"stored state", `"store"`, `"previous_response_id":"resp_1","store"`, "not persisted"},
	}...))
}

func TestResponsesReasoning(t *testing.T) {
	s := start(t, Sequence(fullReply(), Reply{}))
	body := responses().post(t, s).body
	id := func(prefix string) string { return regexp.MustCompile(`"id":"` + prefix + `_\w+",`).FindString(body) }
	reasoning := `{"type":"reasoning",` + id("rs") + `"summary":[],"encrypted_content":"sig-A1"},`
	a := responses().with(t, `{"role":"assistant"`, reasoning+`{`+id("msg")+`"role":"assistant"`)
	a.check(t, s, []edit{
		{"without its id", id("rs"), "", ""},
		{"foreign", "sig-A1", "sig-B1", "not issued"},
		{"other model", `"m"`, `"other"`, "not issued"},
		{"id alone", `,"encrypted_content":"sig-A1"`, "", "not persisted"},
		{"no summary", `"summary":[],`, "", "summary is required"},
		{"follower without its id", id("msg"), "", "required following item"},
		{"another follower", id("msg"), `"id":"msg_other",`, "required following item"},
		{"user follows", reasoning, reasoning + chatNext + ",", "required following item"},
		{"follower alone", reasoning, "", "required 'reasoning' item"},
		{"repeated item id", `"user","content":"Next"`, `"user",` + id("rs") + `"content":"Next"`, "is repeated"},
	})
}

func TestResponsesReply(t *testing.T) {
	s := start(t, Sequence(fullReply(), Reply{Text: "No", Stop: Refusal}, Reply{Stop: Length}))
	body := responses().post(t, s).body
	expectFields(t, body, map[string]string{
		"delta": "ponder" + fullReply().Text + `{"x":1}`, "item.encrypted_content": "sig" + "sig-A1", "item.arguments": `{"x":1}`,
		"response.output.type": "reasoningmessagefunction_call", "response.output.phase": "commentary", "response.output.call_id": "c1",
		"response.usage.input_tokens": "100", "response.usage.output_tokens": "20",
		"response.usage.input_tokens_details.cached_tokens": "60", "response.usage.output_tokens_details.reasoning_tokens": "5",
	})
	const want = "created in_progress " +
		"output_item.added reasoning_summary_part.added reasoning_summary_text.delta reasoning_summary_text.done reasoning_summary_part.done output_item.done " +
		"output_item.added content_part.added output_text.delta output_text.done content_part.done output_item.done " +
		"output_item.added function_call_arguments.delta function_call_arguments.done output_item.done completed"
	if got := strings.ReplaceAll(eventNames(body), "response.", ""); got != want {
		t.Errorf("events: %s", got)
	}
	expectFields(t, responses().post(t, s).body, map[string]string{"refusal": "No", "response.output.content.refusal": "No"})
	expectFields(t, responses().post(t, s).body, map[string]string{"response.incomplete_details.reason": "max_output_tokens"})
}
