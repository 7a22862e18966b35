package door_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func TestToolLoopWithReasoning(t *testing.T) {
	each(t, door.Providers(), func(t *testing.T, provider door.Provider) {
		const thought, said = "I should \"add\"\n<these> 🦀", "Adding é…"
		first := doortest.Reply{
			Reasoning: thought, Text: said, Chunk: 3, Usage: doortest.Usage{Input: 1000, Output: 100, CacheRead: 600, Reasoning: 40},
			Calls: []doortest.Call{{ID: "c1", Name: "add", Arguments: `{"x":1}`}, {ID: "c2", Name: "add", Arguments: `{}`}},
		}
		model := door.Model{Provider: provider, Key: door.StaticKey("secret-key\r\n"), Effort: "high", Prices: door.Prices{Input: 10, Output: 50, CacheRead: 1}}
		a, server := serve(t, model, doortest.Sequence(first, doortest.Say("3")), doortest.Key("secret-key"), doortest.BindReasoning())
		var h history
		h.user("add them")
		call := door.Call{System: a.System("Be brief."), Tools: addTool(a), Transcript: h.project(a), Tail: door.Tail{Session: "ticket-42"}}

		row := complete(t, a, call)
		wantCalls := []messages.ToolCall{{ID: "c1", Name: "add", Arguments: `{"x":1}`}, {ID: "c2", Name: "add", Arguments: `{}`}}
		if row.Content != said || row.Stop != messages.StopToolCalls || !slices.Equal(row.ToolCalls, wantCalls) || row.Origin != a.Encoder().Profile.Origin {
			t.Errorf("got %+v", row)
		}
		if want := (messages.Usage{Input: 1000, Output: 100, CacheRead: 600, Reasoning: 40, Cost: 0.0096}); row.Usage != want {
			t.Errorf("usage %+v, want %+v", row.Usage, want)
		}
		if provider != door.OpenAI && row.Reasoning != thought {
			t.Errorf("reasoning %q", row.Reasoning)
		}

		h.reply(row, messages.Tool{Summary: "1"}, messages.Tool{Summary: "no x", IsError: true})
		call.Transcript = h.project(a)
		if row := complete(t, a, call); row.Content != "3" || row.Stop != messages.StopDone {
			t.Errorf("got %+v", row)
		}
		request := lastRequest(server)
		reply, failed := request.Messages[1], request.Last()
		if request.System != "Be brief." || reply.Text != said || len(reply.Calls) != 2 || !failed.IsError && failed.Text != "Error: no x" {
			t.Errorf("sent %s", request.Body)
		}
		if provider != door.OpenAI && provider != door.Gemini && reply.Reasoning != thought {
			t.Errorf("sent back the reasoning %q", reply.Reasoning)
		}
		if a.Encoder().Profile.Bound != (len(reply.Signatures) == 1) {
			t.Errorf("sent back the signatures %q", reply.Signatures)
		}
		if strings.Contains(string(request.Body), "ticket-42") {
			t.Error("the session's id was sent in the clear")
		}
	})
}
