package door_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

func TestToolLoopWithReasoning(t *testing.T) {
	each(t, hosts, func(t *testing.T, provider door.Provider) {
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
		if provider != door.OpenAI && provider != door.Azure && row.Reasoning != thought {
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
		takesReasoning := !slices.Contains([]door.Provider{door.OpenAI, door.Azure, door.Gemini, door.Vertex, door.Groq, door.XAI, compatible}, provider)
		if takesReasoning && reply.Reasoning != thought {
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

func TestStops(t *testing.T) {
	each(t, hosts, func(t *testing.T, provider door.Provider) {
		calls := []doortest.Call{{Name: "add", Arguments: `{"x":1}`}}
		a, _ := serve(t, door.Model{Provider: provider}, doortest.Sequence(
			doortest.Reply{Calls: calls, Stop: doortest.Length}, doortest.Reply{Text: "No.", Calls: calls, Stop: doortest.Refusal},
			doortest.Reply{Stop: doortest.Refusal}))
		for _, want := range []struct {
			stop  messages.Stop
			text  string
			calls int
		}{{messages.StopLength, "", 1}, {messages.StopRefusal, "No.", 0}, {messages.StopRefusal, "", 0}} {
			if row := complete(t, a, hello(a)); row.Stop != want.stop || row.Content != want.text || len(row.ToolCalls) != want.calls {
				t.Errorf("got %+v, want %+v", row, want)
			}
		}
	})
}

// TestSwitchingProviders moves one history of awkward replies between strict
// providers, each of which refuses the signatures of the others.
func TestSwitchingProviders(t *testing.T) {
	replies := []doortest.Reply{
		{Reasoning: "hm", Calls: []doortest.Call{{Name: "add", Arguments: `{"x":1}`}}},
		{Blocks: []string{"", "  "}, Calls: []doortest.Call{{Name: "add", NoID: true}}},
		{Reasoning: "hm", Calls: []doortest.Call{{Name: "add", Arguments: "{}"}, {Name: "add", Arguments: `{"name":"no`}}},
		{Signature: "b21pdHRlZA==", Blocks: []string{"one", " ", "two"}},
		{Reasoning: "only thought", Stop: doortest.Length},
		{Reasoning: "hm", Text: "\x00\ufffd \u2028"},
		{Stop: doortest.Refusal},
		{Reasoning: "hm", Runs: []doortest.Run{search, program}, Blocks: []string{"one", " ", "two"}},
		{Runs: []doortest.Run{search}, Blocks: []string{" ", "cited"}},
		{Reasoning: "hm", Runs: []doortest.Run{program, pending}, Calls: []doortest.Call{{Name: "add", Arguments: "{}"}}},
		{Reasoning: "hm", Runs: []doortest.Run{search, pending}, Text: "wait", Stop: doortest.Length},
		{Runs: []doortest.Run{program}, Stop: doortest.Refusal},
	}
	pauses := []doortest.Reply{
		{Reasoning: "hm", Runs: []doortest.Run{search, pending}, Stop: doortest.Pause},
		{Runs: []doortest.Run{program}, Stop: doortest.Pause},
		{Text: "one moment ", Stop: doortest.Pause},
	}
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		script := make(chan doortest.Reply, 1)
		var adapters []*door.Adapter
		for _, provider := range hosts {
			model := door.Model{Provider: provider, Name: loaders[provider], Effort: "low"}
			if provider == door.Anthropic && seed%2 == 0 {
				model.Effort, model.ThinkingBudget = "", 2000
			}
			if slices.Contains(toolHosts, provider) {
				model.ProviderTools = hostTools
			}
			if seed >= 3 && provider != compatible { // which refuses any reasoning that a user has it sent
				model.Refeed = []fold.Refeed{fold.RefeedNever, fold.RefeedToolCalls, fold.RefeedAlways}[seed-3]
			}
			a, _ := serve(t, model, func(doortest.Request) doortest.Reply { return <-script }, doortest.ForgetRequests())
			adapters = append(adapters, a)
		}
		var h history
		a := adapters[0]
		for range 80 {
			switch random.IntN(12) {
			case 0, 1, 2:
				a = adapters[random.IntN(len(adapters))]
			case 5:
				a = adapters[slices.Index(hosts, toolHosts[random.IntN(len(toolHosts))])]
			case 6:
				h.compact(random.IntN(3))
			case 3:
				h.user("go on")
			case 4:
				h.rebind()
			}
			if a.Model().Provider == door.Anthropic && random.IntN(2) == 0 {
				script <- pauses[random.IntN(len(pauses))]
			} else {
				script <- replies[random.IntN(len(replies))]
			}
			row := complete(t, a, h.revealing(heldTools(a, 3+random.IntN(3)), a)) // so a revealed tool may be gone
			results := make([]messages.Tool, random.IntN(len(row.ToolCalls)+1))
			for i := range results {
				results[i].Reveals = []string{"t0", "t1", "t2", "t3", "t4", "add"}[random.IntN(4):][:random.IntN(4)]
			}
			h.reply(row, results...)
		}
	}
}

func TestBoundReasoningIsRefusedUntilStripped(t *testing.T) {
	server := lenient(t, door.Anthropic, doortest.Sequence(doortest.Reply{Reasoning: "hm", Text: "ok"}), doortest.BindReasoning())
	a := adapter(t, door.Model{Provider: door.Anthropic, BaseURL: server.URL})
	var h history
	h.user("hello")
	h.reply(complete(t, a, door.Call{Transcript: h.project(a)}))
	call := door.Call{System: a.System("A new prompt."), Transcript: h.project(a)}
	if _, err := a.Complete(t.Context(), call); !errors.Is(err, door.ErrBinding) {
		t.Fatalf("got %v", err)
	}
	h.rebind()
	call.Transcript = h.project(a)
	complete(t, a, call)
}

func TestThinkingIsOffOnlyInALoopThatLostIt(t *testing.T) {
	for _, model := range []door.Model{{Provider: door.Anthropic, Effort: "high"}, {Provider: door.Anthropic, ThinkingBudget: 2000}} {
		thoughtful := doortest.Use("add", "{}")
		thoughtful.Reasoning = "hm"
		a, server := serve(t, model, doortest.Sequence(thoughtful, doortest.Use("add", "{}"), thoughtful, doortest.Say("done")))
		var h history
		thinks := func() bool {
			row := complete(t, a, door.Call{Tools: addTool(a), Transcript: h.project(a)})
			h.reply(row, make([]messages.Tool, len(row.ToolCalls))...)
			return strings.Contains(string(lastRequest(server).Body), `"thinking":{`)
		}
		got := []bool{thinks(), thinks(), thinks()}
		h.rebind()
		if got = append(got, thinks(), thinks()); !slices.Equal(got, []bool{true, true, true, false, true}) {
			t.Errorf("effort %q: thinking was on in %v", model.Effort, got)
		}
	}
}

func TestToolChoice(t *testing.T) {
	each(t, hosts, func(t *testing.T, provider door.Provider) {
		model := door.Model{Provider: provider}
		if provider == door.Anthropic {
			model.ThinkingBudget = 2000
		}
		a, server := serve(t, model, doortest.Sequence())
		complete(t, a, door.Call{Tail: door.Tail{ToolChoice: "none"}})
		for _, choice := range []string{"", "none", "required", "add"} {
			complete(t, a, door.Call{Tools: addTool(a), Tail: door.Tail{ToolChoice: choice}})
			r := lastRequest(server)
			if provider == door.Ollama && choice == "none" && len(r.Tools) == 0 {
				return // it has no tool choice, so the tools are withheld
			}
			if r.ToolChoice != choice || len(r.Tools) != 1 {
				t.Errorf("choice %q was sent as %s", choice, r.Body)
			}
		}
	})
}

func TestCallsAreShownBeforeTheReplyEnds(t *testing.T) {
	each(t, formats, func(t *testing.T, provider door.Provider) {
		shown := make(chan struct{})
		reply := doortest.Reply{Chunk: 1000, Calls: []doortest.Call{{Name: "add", Arguments: `{"x":"é🦀"}`}, {Name: "add", Arguments: `{"x":2}`}}}
		reply.Pace = func(delta int) {
			if delta == 1 {
				<-shown
			}
		}
		a, _ := serve(t, door.Model{Provider: provider}, doortest.Sequence(reply))
		call := hello(a)
		call.OnCallDelta = func(delta door.CallDelta) {
			if delta.Index == 0 && delta.Name == "add" && string(delta.Arguments) == reply.Calls[0].Arguments {
				close(shown)
			}
		}
		if got, err := a.Complete(t.Context(), call); err != nil || len(got.Message.ToolCalls) != 2 {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}
