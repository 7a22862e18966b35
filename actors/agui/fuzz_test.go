package agui

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/quire/quire/messages"
)

func FuzzRequest(f *testing.F) {
	for _, seed := range []string{
		`"messages":[{"id":"1","role":"user","content":"hi"},{"id":"2","role":"reasoning"}],"forwardedProps":{"edit":true}`,
		`"messages":[{"id":"1","role":"user","content":[{"type":"text","text":"see"},` +
			`{"type":"image","source":{"type":"data","value":"YQ=="},"metadata":{"filename":"a"}}]}]`,
		`"messages":[{"role":"assistant","toolCalls":[{"id":"c"}]},{"role":"tool","toolCallId":"c","content":[{"type":"image"}],"error":"no"}]`,
		`"resume":[{"interruptId":"c","status":"resolved","payload":{"approved":true,"editedArgs":{"a":1}}},{"interruptId":"d","status":"cancelled"}]`,
		`"tools":[{"name":"a","parameters":{"type":"object"}},{"name":"b","parameters":null}],"state":{"a":1}`,
		`"messages":[{"role":"user","content":7}]`,
	} {
		f.Add([]byte(`{"threadId":"s","runId":"r",` + seed + `}`))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var posted request
		if json.Unmarshal(body, &posted) != nil {
			return
		}
		input, err := posted.read()
		if err != nil {
			if !errors.Is(err, messages.ErrInvalid) {
				t.Fatalf("the error has the wrong kind: %v", err)
			}
			return
		}
		if len(input.Decisions) != len(posted.Resume) || len(input.Tools) != len(posted.Tools) || len(input.Results) > len(posted.Messages) {
			t.Fatalf("%+v gave %+v", posted, input)
		}
		for i, decision := range input.Decisions {
			entry := posted.Resume[i]
			isApproved := entry.Status == "resolved" && *entry.Payload.Approved
			if decision.Allow != isApproved || (decision.Arguments != "" && !json.Valid([]byte(decision.Arguments))) {
				t.Fatalf("%+v gave %+v", entry, decision)
			}
		}
		for _, tool := range input.Tools {
			if tool.Schema != nil && !json.Valid(tool.Schema) {
				t.Fatalf("the schema is not JSON: %s", tool.Schema)
			}
		}
		if had := posted.outline(input); input.Message != nil && !had.ids[input.Message.ID] {
			t.Fatalf("%+v is none of the posted messages", input.Message)
		}
	})
}
