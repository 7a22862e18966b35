package main

import (
	"slices"
	"testing"

	"github.com/quire/quire/door/doortest"
)

func TestToolSearchLastsFromOneRunToTheNext(t *testing.T) {
	sh := newShell(t)
	provider := sh.provider(obedient)
	run := func(prompt string) string {
		return sh.ok("run", prompt, "--session", "s", "--mcp", sh.stamps(), "--tool-search")
	}
	wantText(t, run(`call stamp {"letter":"a"}`), "must first be found with search_tools")
	if tools := lastRequest(provider).Tools; slices.Contains(tools, "stamp") || !slices.Contains(tools, "read_output") {
		t.Errorf("offered %q", tools)
	}
	run(`call search_tools {"query":"letters"}`)
	run(`call stamp {"letter":"b"}`)
	if sh.stamped() != "b" {
		t.Errorf("stamped %q", sh.stamped())
	}
}

func TestSourcesFollowAReply(t *testing.T) {
	sh := newShell(t)
	source := doortest.Source{URL: "https://example.org/a", Title: "A\n\x1b[2Jpage"}
	provider := startProvider(t, doortest.Sequence(doortest.Reply{
		Text: "So it is.", Runs: []doortest.Run{{Tool: doortest.WebSearch, Input: "is it", Sources: []doortest.Source{source, source}}},
	}))
	sh.env = append(sh.env, "QUIRE_MODEL=m", "QUIRE_BASE_URL="+provider.URL)
	got := sh.run("run", "is it?", "--provider", "anthropic", "--provider-tool", "web_search,web_fetch")
	wantText(t, got.stderr, "query: is it", `[1] A \u001b[2Jpage https://example.org/a`+"\n")
	if got.stdout != "So it is.\n" || len(lastRequest(provider).ProviderTools) != 2 {
		t.Errorf("printed %q after %s", got.stdout, lastRequest(provider).Body)
	}
	sh.fails(2, "runs no tools of its own", "run", "hi", "--provider", "openai", "--provider-tool", "web_search")
}
