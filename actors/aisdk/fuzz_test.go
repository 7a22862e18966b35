package aisdk

import (
	"encoding/json"
	"errors"
	"testing"
	"unicode/utf8"

	"github.com/quire/quire/messages"
)

func FuzzRequest(f *testing.F) {
	for _, seed := range []string{
		`{"id":"s","messages":[{"id":"1","role":"user","parts":[{"type":"text","text":"see"},{"type":"file","filename":"a","url":"data:;base64,YQ=="}]}]}`,
		`{"id":"s","trigger":"regenerate-message","messageId":"2","message":{"id":"1","role":"user","parts":[]}}`,
		`{"id":"s","trigger":"submit-message","messageId":"1","messages":[7,{"id":"1","role":"user"}]}`,
		`{"id":"s","message":{"role":"assistant","parts":[{"state":"approval-responded","approval":{"id":"c","approved":true}},` +
			`{"state":"output-available","toolCallId":"d","output":{"a":1}},{"state":"output-error","toolCallId":"e"}]}}`,
		`{"id":"s","messages":[{"role":"system"}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var posted request
		if json.Unmarshal(body, &posted) != nil {
			return
		}
		input, last, err := posted.read()
		if err != nil {
			if !errors.Is(err, messages.ErrInvalid) {
				t.Fatalf("the error has the wrong kind: %v", err)
			}
			return
		}
		if posted.ID == "" || input.Tools != nil || input.State != nil {
			t.Fatalf("the chat %q got %+v", posted.ID, input)
		}
		answers := len(input.Decisions) + len(input.Results)
		if written := input.Message; written != nil {
			if answers > 0 || (written.Edits && written.Regenerates) || !utf8.ValidString(written.Text) {
				t.Fatalf("got %+v with %d answers", written, answers)
			}
			return
		}
		if last.Role != "assistant" || answers > len(last.Parts) {
			t.Fatalf("%+v gave %d answers", last, answers)
		}
		approvals := map[string]bool{}
		for _, part := range last.Parts {
			if part.isApproved() {
				approvals[part.Approval.ID] = true
			}
		}
		for _, decision := range input.Decisions {
			if decision.Allow && !approvals[decision.CallID] {
				t.Fatalf("nobody approved %+v", decision)
			}
		}
	})
}
