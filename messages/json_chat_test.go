package messages_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/quire/quire/messages"
)

// wantRows checks the rows of some messages, both as they are written and with an editor's indentation.
func wantRows(t *testing.T, list string, want ...messages.Message) {
	t.Helper()
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(`{"id":"chat","messages":[`+list+`]}`), "", "  "); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"[" + list + "]", indented.String()} {
		if rows, err := messages.ReadRows(strings.NewReader(text)); err != nil || !reflect.DeepEqual(rows, want) {
			t.Fatalf("%s\ngave %v\n%swant\n%s", list, err, jsonLines(t, rows), jsonLines(t, want))
		}
	}
}

const (
	findV4 = `{"state":"result","step":0,"toolCallId":"1","toolName":"find","args":{"seats":2},"result":{"id":1849302756104938497}}`
	bookV4 = `{"state":"result","step":1,"toolCallId":"2","toolName":"book","args":{},"result":"PLUM"}`
)

// bookings is one turn in each of the AI SDK's shapes.
var bookings = map[string]string{
	"version 4, with parts": `{"role":"assistant","content":"Booked.","reasoning":"hm","toolInvocations":[` + findV4 + `,` + bookV4 + `],"parts":[
		{"type":"reasoning","reasoning":"hm","details":[]},{"type":"tool-invocation","toolInvocation":` + findV4 + `},
		{"type":"tool-invocation","toolInvocation":` + bookV4 + `},{"type":"source","source":{}},{"type":"text","text":"Booked."}]}`,
	"version 4, without parts": `{"role":"assistant","content":"Booked.","reasoning":"hm","toolInvocations":[` + findV4 + `,` + bookV4 + `]}`,
	"version 4, for a model": `
		{"role":"assistant","content":[{"type":"reasoning","text":"hm"},{"type":"tool-call","toolCallId":"1","toolName":"find","args":{"seats":2}}]},
		{"role":"tool","content":[{"type":"tool-result","toolCallId":"1","toolName":"find","result":{"id":1849302756104938497}}]},
		{"role":"assistant","content":[{"type":"text","text":""},{"type":"tool-call","toolCallId":"2","toolName":"book","args":{}}]},
		{"role":"tool","content":[{"type":"tool-result","toolCallId":"2","toolName":"book","result":"PLUM"}]},
		{"role":"assistant","content":"Booked."}`,
	"later, with parts": `{"role":"assistant","parts":[{"type":"step-start"},{"type":"reasoning","text":"hm","state":"done"},
		{"type":"tool-find","toolCallId":"1","state":"output-available","input":{"seats":2},"output":{"id":1849302756104938497}},{"type":"step-start"},
		{"type":"dynamic-tool","toolName":"book","toolCallId":"2","state":"output-available","input":{},"output":"PLUM"},{"type":"step-start"},
		{"type":"data-seats","data":[1]},{"type":"text","text":"Booked.","state":"done"}]}`,
	"later, for a model": `
		{"role":"assistant","content":[{"type":"reasoning","text":"hm"},{"type":"tool-call","toolCallId":"1","toolName":"find","input":{"seats":2}},
			{"type":"tool-approval-request","approvalId":"a","toolCallId":"1"}]},
		{"role":"tool","content":[{"type":"tool-approval-response","approvalId":"a","approved":true}]},
		{"role":"tool","content":[{"type":"tool-result","toolCallId":"1","output":{"type":"json","value":{"id":1849302756104938497}}}]},
		{"role":"assistant","content":[{"type":"tool-call","toolCallId":"2","toolName":"book","input":{},"providerExecuted":true},
			{"type":"tool-result","toolCallId":"2","output":{"type":"text","value":"PLUM"}},{"type":"text","text":"Booked."}]}`,
}

func TestEachShapeOfTheAISDKGivesTheSameSteps(t *testing.T) {
	for shape, turn := range bookings {
		t.Run(shape, func(t *testing.T) {
			wantRows(t, turn,
				messages.Assistant{Reasoning: "hm", ToolCalls: []messages.ToolCall{{ID: "1", Name: "find", Arguments: `{"seats":2}`}}},
				messages.Tool{CallID: "1", Summary: `{"id":1849302756104938497}`},
				messages.Assistant{ToolCalls: []messages.ToolCall{{ID: "2", Name: "book", Arguments: "{}"}}},
				messages.Tool{CallID: "2", Summary: "PLUM"},
				messages.Assistant{Content: "Booked."},
			)
		})
	}
}

func TestCallsThatFailedOrNeverEndedAreKept(t *testing.T) {
	failed := messages.Tool{CallID: "1", Summary: "bad input", IsError: true}
	denied := messages.Tool{CallID: "2", Summary: "The user denied this call. Too dear.", IsError: true}
	wantRows(t, `{"role":"assistant","parts":[{"type":"text","text":"Trying."},
		{"type":"tool-call","toolCallId":"1","state":"output-error","rawInput":"{\"to\":","errorText":"bad input"},
		{"type":"tool-pay","toolCallId":"2","state":"output-denied","input":{},"approval":{"id":"a","approved":false,"reason":"Too dear."}},
		{"type":"tool-result","toolCallId":"3","state":"input-available","input":{}}]}`,
		messages.Assistant{Content: "Trying.", ToolCalls: []messages.ToolCall{
			{ID: "1", Name: "call", Arguments: `{"to":`}, {ID: "2", Name: "pay", Arguments: "{}"}, {ID: "3", Name: "result", Arguments: "{}"},
		}}, failed, denied)
	wantRows(t, `{"role":"tool","content":[{"type":"tool-result","toolCallId":"1","result":"bad input","isError":true},
		{"type":"tool-result","toolCallId":"1","output":{"type":"error-text","value":"bad input"}},
		{"type":"tool-result","toolCallId":"2","output":{"type":"execution-denied","reason":"Too dear."}}]}`,
		failed, failed, denied)
}

func TestCallsAreKeptAsApplicationsStoreThem(t *testing.T) {
	const (
		text = `{"type":"text","text":"Paying."}`
		call = `{"type":"tool-call","toolCallId":"1","toolName":"pay",`
	)
	for _, keys := range []string{
		`"content":[` + text + `,` + call + `"args":{"n":40},"result":"paid"}]`,
		`"content":[` + text + `,` + call + `"arguments":{"n":40}},{"type":"tool-result","toolCallId":"1","content":"paid"}]`,
		`"parts":[` + text + `],"content":[` + text + `,` + call + `"input":{"n":40},"output":{"type":"text","value":"paid"}}]`,
	} {
		wantRows(t, `{"role":"assistant",`+keys+`}`,
			messages.Assistant{Content: "Paying.", ToolCalls: []messages.ToolCall{{ID: "1", Name: "pay", Arguments: `{"n":40}`}}},
			messages.Tool{CallID: "1", Summary: "paid"})
	}
}

func TestFilesAreKeptInEachShapeOfTheAISDK(t *testing.T) {
	const url = "data:image/png;base64,AAAA"
	picture := messages.Attachment{Kind: "image", Destination: url, MediaType: "image/png", Provenance: messages.Provenance{Source: "import", Trust: "user"}}
	for _, keys := range []string{
		`"content":"Look","experimental_attachments":[{"contentType":"image/png","url":"` + url + `"}]`,
		`"parts":[{"type":"file","mediaType":"image/png","url":"` + url + `"},{"type":"text","text":"Look"}]`,
		`"content":[{"type":"text","text":"Look"},{"type":"image","mimeType":"image/png","image":"AAAA"}]`,
		`"content":[{"type":"text","text":"Look"},{"type":"file","mediaType":"image/png","data":{"type":"url","url":"` + url + `"}}]`,
	} {
		wantRows(t, `{"role":"user",`+keys+`}`, messages.NewUser("Look", picture))
	}
	for _, keys := range []string{
		`"result":{},"experimental_content":[{"type":"text","text":"Look"},{"type":"image","mimeType":"image/png","data":"AAAA"}]`,
		`"output":{"type":"content","value":[{"type":"text","text":"Look"},{"type":"image-data","mediaType":"image/png","data":"AAAA"}]}`,
	} {
		wantRows(t, `{"role":"tool","content":[{"type":"tool-result","toolCallId":"1",`+keys+`}]}`,
			messages.Tool{CallID: "1", Summary: "Look", Attachments: []messages.Attachment{picture}})
	}
}

func TestTheSystemPromptBesideARequestsMessagesIsKept(t *testing.T) {
	want := []messages.Message{messages.System{Content: "Be brief."}, messages.NewUser("hi")}
	for _, prompt := range []string{`"Be brief."`, `[{"type":"text","text":"Be brief."}]`} {
		rows, err := messages.ReadRows(strings.NewReader(`{"messages":[{"role":"user","content":"hi"}],"system":` + prompt + `}`))
		if err != nil || !reflect.DeepEqual(rows, want) {
			t.Errorf("%s: %v\n%s", prompt, err, jsonLines(t, rows))
		}
	}
}

func TestWhatLangChainKeepsInAdditionalKwargsIsKept(t *testing.T) {
	const calls = `"tool_calls":[{"id":"1","type":"function","function":{"name":"pay","arguments":"{}"}}]`
	want := messages.Assistant{Reasoning: "hm", ToolCalls: []messages.ToolCall{{ID: "1", Name: "pay", Arguments: "{}"}}}
	for _, own := range []string{`"tool_calls":[]`, calls} {
		wantRows(t, `{"role":"assistant","content":"",`+own+`,"additional_kwargs":{"reasoning_content":"hm","refusal":null,`+calls+`}}`, want)
	}
	for _, reasoning := range []string{`"hm"`, `{"id":"rs_1","type":"reasoning","summary":[{"type":"summary_text","text":"hm"}]}`} {
		wantRows(t, `{"role":"assistant","content":"ok","additional_kwargs":{"reasoning":`+reasoning+`}}`, messages.Assistant{Content: "ok", Reasoning: "hm"})
	}
	wantRows(t, `{"role":"tool","content":"paid","additional_kwargs":{"tool_call_id":"1"}}`, messages.Tool{CallID: "1", Summary: "paid"})
}

func TestTheAISDKsSourcesBecomeCitations(t *testing.T) {
	const page = `"url":"https://example.com","title":"Tea"`
	for _, source := range []string{`{"type":"source-url","sourceId":"1",` + page + `}`, `{"type":"source","source":{"id":"1",` + page + `}}`} {
		wantRows(t, `{"role":"assistant","parts":[`+source+`,{"type":"text","text":"Green."}]}`,
			messages.Assistant{Content: "Green.", Citations: []messages.Citation{{URL: "https://example.com", Title: "Tea"}}})
	}
}

func TestWhatAnImportWouldLoseIsRefused(t *testing.T) {
	for keys, want := range map[string]string{
		`"assistant","additional_kwargs":{"audio":{"id":"1"}}`:                  `"audio" cannot be imported`,
		`"assistant","invalid_tool_calls":[{"name":"f"}]`:                       `"invalid_tool_calls" cannot be imported`,
		`"user","parts":[{"type":"text","content":"hi"}]`:                       `needs "text"`,
		`"assistant","toolCalls":[{"id":"1"}]`:                                  `"toolCalls" cannot be imported`,
		`"user","content":"see","attachments":[{"file_id":"1"}]`:                `"attachments" cannot be imported`,
		`"assistant","tool_invocations":[{"toolCallId":"1"}]`:                   `"tool_invocations" cannot be imported`,
		`"user","content":"Look","images":["AAAA"]`:                             `"images" cannot be imported`,
		`"assistant","tool_calls":[{"id":"1","name":"f","args":{}}]`:            "names no function",
		`"assistant","content":[{"type":"tool_use","id":"1","name":"f"}]`:       `"tool_use" cannot be imported`,
		`"assistant","parts":[{"functionCall":{"name":"f"}}]`:                   `without a "type"`,
		`"assistant","parts":[{"type":"tool-f","state":"paused"}]`:              `the state "paused"`,
		`"assistant","parts":[{"type":"file","url":"data:,a"}]`:                 "cannot hold files",
		`"user","content":[{"type":"image","image":{"0":137,"1":80}}]`:          "without a URL or base64 data",
		`"user","content":[{"type":"tool-call","toolName":"f"}]`:                "cannot hold tool calls",
		`"tool","content":[{"type":"tool-result","output":{"temperature":20}}]`: "output of type",
		`"tool","content":[{"type":"tool-result","experimental_content":[{}]}]`: "a result's part",
	} {
		if _, err := messages.ReadRows(strings.NewReader(`{"role":` + keys + `}`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", keys, err, want)
		}
	}
}
