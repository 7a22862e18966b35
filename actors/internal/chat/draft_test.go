package chat

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quire/quire/messages"
)

// recorder notes what is done to parts.
type recorder struct {
	Client
	notes []string
}

func (r *recorder) Open(p Part)             { r.notes = append(r.notes, fmt.Sprint("open ", p.Kind, p.CallID)) }
func (r *recorder) Add(_ Part, text string) { r.notes = append(r.notes, text) }
func (r *recorder) Close(Part)              {}
func (r *recorder) Discard() error          { r.notes = append(r.notes, "discard"); return nil }

func TestARowCompletesItsPreviewOrReplacesIt(t *testing.T) {
	for _, c := range []struct {
		calls []messages.ToolCall
		want  []string
	}{
		{[]messages.ToolCall{{ID: "1", Arguments: `{"a":1}`}}, []string{":1}"}},
		{[]messages.ToolCall{{ID: "2", Arguments: `{"a":1}`}}, []string{"discard", "open text", "Hi", "open call2", `{"a":1}`}},
		{[]messages.ToolCall{{ID: "1", Arguments: `{}`}}, []string{"discard", "open text", "Hi", "open call1", `{}`}},
		{nil, []string{"discard", "open text", "Hi"}},
	} {
		client := &recorder{}
		d := draft{client: client, sent: map[Part]*strings.Builder{}}
		d.add(Part{Kind: messages.PartText}, "Hi")
		d.add(Part{Kind: messages.PartCall, CallID: "1"}, `{"a"`)
		client.notes = nil
		if err := d.complete(messages.Assistant{Content: "Hi", ToolCalls: c.calls}); err != nil || !slices.Equal(client.notes, c.want) {
			t.Errorf("%v: got %q, %v", c.calls, client.notes, err)
		}
	}
}
