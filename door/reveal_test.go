package door_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// loaders are models that load a tool in mid-history.
var loaders = map[door.Provider]string{door.Anthropic: "claude-sonnet-5", door.OpenAIResponses: "gpt-5.4"}

// heldTools are "add", and so many that are held back.
func heldTools(a *door.Adapter, n int) door.Tools {
	tools := []door.Tool{{Name: "add", Description: "Adds."}}
	for i := range n {
		tools = append(tools, door.Tool{Name: fmt.Sprint("t", i), Description: "Does one thing.", HeldBack: true})
	}
	return must(a.Tools(tools))
}

func (h *history) revealing(tools door.Tools, a *door.Adapter) door.Call {
	return door.Call{Tools: tools.Reveal(must(new(fold.Reveals).Of(h.View())), 1<<20), Transcript: h.project(a)}
}

func found(tools ...string) messages.Tool { return messages.Tool{Summary: "found", Reveals: tools} }

func TestARevealLeavesWhatCameBeforeItAlone(t *testing.T) {
	each(t, []door.Provider{door.Anthropic, door.OpenAIResponses}, func(t *testing.T, provider door.Provider) {
		searching := doortest.Reply{Reasoning: "hm", Calls: []doortest.Call{{Name: "add", Arguments: "{}"}, {Name: "add", Arguments: "{}"}}}
		// This server refuses reasoning once anything before it has changed.
		a, server := serve(t, door.Model{Provider: provider, Name: loaders[provider]}, doortest.Sequence(searching), doortest.BindReasoning())
		tools := heldTools(a, 300)
		var h history
		h.user("go")
		step := func(results ...messages.Tool) (r doortest.Request, loaded []string) {
			call := h.revealing(tools, a)
			if call.Tools.PrefixChange() != 0 {
				t.Error("the prefix is said to have changed")
			}
			h.reply(complete(t, a, call), results...)
			r = lastRequest(server)
			for _, m := range r.Messages {
				loaded = append(loaded, m.Loads...)
			}
			return r, loaded
		}
		if r, _ := step(found("t2", "t1", "gone"), found("t1", "t3")); !slices.Equal(r.Tools, []string{"add"}) || len(r.Body) > 1000 {
			t.Errorf("the first request is %s", r.Body)
		}
		step(found("t2"), found("t4"))
		if r, loaded := step(found(), found()); !slices.Equal(loaded, []string{"t2", "t1", "t3", "t4"}) || !slices.Equal(r.Tools[1:], loaded) {
			t.Errorf("loaded %q in %s", loaded, r.Body)
		}

		// A request for a summary of the older part does not list what only the newer reveals.
		memo := fold.NewMemo(a.Encoder())
		whole := h.through(memo)
		call := h.revealing(tools, a)
		call.Transcript = must(memo.PlanCompaction(whole.At(2).Tokens+whole.At(3).Tokens, 0)).Prefix
		call.Tail = door.Tail{Instruction: "Summarise.", ToolChoice: "none"}
		if complete(t, a, call); slices.Contains(lastRequest(server).Tools, "t4") {
			t.Errorf("sent %s", lastRequest(server).Body)
		}

		h.compact(0)
		step(found("t1", "t5"), found())
		if r, loaded := step(); !slices.Equal(loaded, []string{"t5"}) || len(r.Tools) != 6 {
			t.Errorf("after a compaction, loaded %q of %q", loaded, r.Tools)
		}
	})
}

func TestRevealedToolsKeepWithinTheLimits(t *testing.T) {
	each(t, hosts, func(t *testing.T, provider door.Provider) {
		a, server := serve(t, door.Model{Provider: provider, Name: loaders[provider]}, doortest.Sequence(doortest.Use("add", "{}")))
		tools := heldTools(a, 400)
		var h history
		h.user("go")
		for i := range 40 {
			result := found("t0")
			for j := range 10 {
				result.Reveals = append(result.Reveals, fmt.Sprint("t", i*10+j))
			}
			h.reply(messages.Assistant{ToolCalls: []messages.ToolCall{{Name: "add"}}}, result)
		}
		call := h.revealing(tools, a)
		complete(t, a, call)
		sent := lastRequest(server).Tools
		if len(sent) < 128 || len(sent) > 129 || !slices.Contains(sent, "t0") || !slices.Contains(sent, "t399") || slices.Contains(sent, "t1") {
			t.Errorf("sent %d tools: %q", len(sent), sent)
		}
		if left := call.Tools.LeftOut(); len(left)+len(sent) != 401 || call.Tools.PrefixChange() == 0 {
			t.Errorf("%d are said to be left out", len(left))
		}
		if small := tools.Reveal(must(new(fold.Reveals).Of(h.View())), 1000); small.Tokens()-tools.Tokens() > 250 || small.Tokens() == tools.Tokens() {
			t.Errorf("revealed tools take %d of 1,000 tokens", small.Tokens()-tools.Tokens())
		}
	})
}

func TestAHostThatCannotLoadToolsIsSentThemInItsList(t *testing.T) {
	server := lenient(t, door.Anthropic, doortest.Sequence())
	a := adapter(t, door.Model{Provider: door.Anthropic, Name: "claude-sonnet-5", BaseURL: server.URL, Transport: renaming("claude-sonnet-5", "claude-3-sonnet")})
	var h history
	h.reply(messages.Assistant{ToolCalls: []messages.ToolCall{{Name: "add"}}}, found("t1"))
	complete(t, a, h.revealing(heldTools(a, 3), a))
	if r := lastRequest(server); len(server.Requests()) != 2 || !slices.Equal(r.Tools, []string{"add", "t1"}) || r.Last().Text != "found" {
		t.Errorf("sent %s", r.Body)
	}
}

// renaming is a gateway that serves another model than the one that is asked for.
func renaming(from, to string) transport {
	return func(r *http.Request) (*http.Response, error) {
		r.Body = io.NopCloser(strings.NewReader(strings.Replace(string(must(io.ReadAll(r.Body))), from, to, 1)))
		return (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
	}
}
