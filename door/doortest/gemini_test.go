package doortest_test

import (
	"strings"
	"testing"

	. "github.com/quire/quire/door/doortest"
)

func gemini() api {
	return api{Gemini, "/v1beta/models/m:streamGenerateContent?alt=sse", `{"systemInstruction":{"parts":[{"text":"Be brief."}]},
"tools":[{"functionDeclarations":[{"name":"add","parametersJsonSchema":{"type":"object"}}]}],
"toolConfig":{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":["add"]}},
"generationConfig":{"responseMimeType":"application/json","responseJsonSchema":{"type":"string"}},"contents":[
{"role":"user","parts":[{"text":"Hi"},{"inlineData":{"mimeType":"image/png","data":"cG5n"}}]},
{"role":"model","parts":[{"text":"On it"},{"functionCall":{"id":"c1","name":"add","args":{"x":1}}},{"functionCall":{"id":"c2","name":"add","args":{}}}]},
{"role":"user","parts":[` + geminiResult + `{"functionResponse":{"id":"c2","name":"add","response":{"output":"two"}}}]}` + geminiNext + `]}`}
}

const (
	geminiResult = `{"functionResponse":{"id":"c1","name":"add","response":{"output":"one"}}},`
	geminiNext   = `,{"role":"user","parts":[{"text":"Next"}]}`
	resultImage  = `"parts":[{"inlineData":{"mimeType":"image/png","data":"cG5n"}}],"response":`
)

func TestGeminiRules(t *testing.T) {
	s := start(t, Sequence())
	const model = `{"role":"model","parts":[{"text":"x"}]}`
	gemini().check(t, s, []edit{
		{"too few results", geminiResult, "", "no result right after"},
		{"too many results", geminiResult, geminiResult + geminiResult, "no call right before"},
		{"results in two turns", `"one"}}},`, `"one"}}}]},{"role":"user","parts":[`, "one turn must answer"},
		{"text ahead of results", geminiResult, `{"text":"x"},` + geminiResult, "no result right after"},
		{"result of another tool", `"add","response"`, `"sub","response"`, "no call right before"},
		{"args not an object", `{"x":1}`, `[1]`, "not a JSON object"},
		{"response not an object", `{"output":"one"}`, `"one"`, "not a JSON object"},
		{"empty parts", `[{"text":"Next"}]`, `[]`, "non-empty array"},
		{"empty part", `{"text":"Next"}`, `{}`, "exactly one kind"},
		{"model first", `"contents":[`, `"contents":[` + model + `,{"role":"user","parts":[{"text":"x"}]},`, "first message"},
		{"model last", geminiNext, "," + model, "must not end"},
		{"neighbouring models", `{"role":"model"`, model + `,{"role":"model"`, "must follow a user turn"},
		{"name begins with a digit", `"name":"add"`, `"name":"1add"`, "must begin"},
		{"two schemas", `"parametersJsonSchema"`, `"parameters":{},"parametersJsonSchema"`, "exclude each other"},
		{"JSON Schema in parameters", `"parametersJsonSchema":{`, `"parameters":{"additionalProperties":false,`, "does not take"},
		{"schema without a type", `"responseMimeType":"application/json",`, "", "responseMimeType"},
		{"model field", `"contents"`, `"model":"m","contents"`, "unknown field"},
		{"image in a result", `"response":`, resultImage, "only Gemini 3"},
	})
	expect(t, s, newRequest(t, s, strings.TrimSuffix(gemini().path, "?alt=sse"), gemini().body), "alt=sse")
	expect(t, s, newRequest(t, s, gemini().path, strings.NewReplacer(`"id":"c1",`, "", `"id":"c2",`, "").Replace(gemini().body)), "")
}

func TestGeminiSignatures(t *testing.T) {
	s := start(t, Sequence(Use("add", "{}"), Reply{Text: "x", Signature: "sig-text"}, Reply{}))
	a := gemini()
	a.path = strings.Replace(a.path, "/m:", "/gemini-3-pro:", 1)
	// The unsigned calls in this request come before the last real user message.
	issued := find(t, a.post(t, s).body, "candidates.content.parts.thoughtSignature")
	a.post(t, s)

	signature := `"thoughtSignature":"` + issued + `",`
	a = a.with(t, geminiNext, "").with(t, `"functionCall"`, signature+`"functionCall"`)
	a.check(t, s, []edit{
		{"missing", signature, "", "missing a thought_signature"},
		{"skipped", issued, "skip_thought_signature_validator", ""},
		{"skipped in base64", issued, "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=", ""},
		{"foreign", issued, "c2ln", "not issued"},
		{"moved to text", `"text":"On it"`, signature + `"text":"On it"`, "altered"},
		{"on its own empty text", `"text":"On it"`, `"text":"","thoughtSignature":"sig-text"`, ""},
		{"merged into text", `"text":"On it"`, `"text":"x","thoughtSignature":"sig-text"`, "altered"},
		{"image in a result", `"response":`, resultImage, ""},
	})
	expect(t, s, newRequest(t, s, gemini().path, a.body), "not issued")
}

func TestGeminiReply(t *testing.T) {
	s := start(t, Sequence(fullReply(), Use("add", `{"x":`), Reply{Stop: Length}, Reply{Stop: Refusal}))
	body := gemini().post(t, s).body
	const parts = "candidates.content.parts."
	expectFields(t, body, map[string]string{
		parts + "text": "ponder" + fullReply().Text, parts + "thought": "truetrue", parts + "thoughtSignature": "sig-A1",
		parts + "functionCall.id": "c1", parts + "functionCall.args.x": "1", "candidates.finishReason": "STOP",
		"usageMetadata.candidatesTokenCount": "15", "usageMetadata.thoughtsTokenCount": "5", "usageMetadata.cachedContentTokenCount": "60",
	})
	if strings.Count(body, "\n") != strings.Count(body, "\r\n") {
		t.Errorf("lines must end in CRLF: %q", body)
	}
	for _, reason := range []string{"MALFORMED_FUNCTION_CALL", "MAX_TOKENS", "SAFETY"} {
		expectFields(t, gemini().post(t, s).body, map[string]string{"candidates.finishReason": reason, parts + "functionCall.name": ""})
	}
}
