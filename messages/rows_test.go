package messages_test

import (
	"testing"

	"github.com/quire/quire/messages"
)

func TestAccessorsCoverEveryKind(t *testing.T) {
	files := []messages.Attachment{{ID: "a"}}
	for _, c := range []struct {
		row   messages.Message
		files int
	}{
		{messages.System{Content: "text"}, 0}, {messages.NewUser("text", files...), 1}, {messages.Assistant{Content: "text", Reasoning: "hm"}, 0},
		{messages.Tool{Summary: "text", Attachments: files}, 1}, {messages.Compact{Summary: "text"}, 0}, {messages.Fold{Summary: "text"}, 0},
	} {
		head := messages.Header{ID: "new", CreatedAt: "now", Pinned: true}
		row := messages.WithHeader(c.row, head)
		if row.Head() != head || messages.Text(row) != "text" || len(messages.Attachments(row)) != c.files || !messages.ProviderVisible(row) {
			t.Errorf("got %#v", row)
		}
	}
	for kind, want := range map[string]bool{"tool_output": true, "tool_output_internal": false} {
		if messages.ProviderVisible(messages.Tool{Output: &messages.OutputRef{Kind: kind}}) != want {
			t.Errorf("output of kind %s: visible should be %t", kind, want)
		}
	}
}

func TestTrustLevels(t *testing.T) {
	for level, want := range map[messages.TrustLevel]bool{
		"system": false, "user": false, "workspaceTrusted": false, "toolTrusted": false,
		"toolUntrusted": true, "remoteAgentUntrusted": true, "": true, "ToolTrusted": true,
	} {
		if (&messages.Trust{Level: level}).Untrusted() != want || !(&messages.Trust{Level: level, InstructionsAreData: true}).Untrusted() {
			t.Errorf("level %q: untrusted should be %t, and true for data", level, want)
		}
	}
	if messages.NewUser("hi").Trust.Untrusted() {
		t.Error("a row without an envelope is untrusted")
	}
}
