package main

import (
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

func TestRequestPrintsWhatTheProviderReceived(t *testing.T) {
	sh := newShell(t)
	provider := sh.provider(obedient)
	sh.ok("run", `call stamp {"letter":"é"}`, "--session", "s", "--mcp", sh.stamps(), "--system", "Be brief.")
	sent := provider.Requests()
	rows := sh.rows("s")
	if got := sh.ok("request", "--session", "s", "--at", rows[1].(messages.Assistant).ID); got != string(sent[0].Body) {
		t.Errorf("the first is %s, but was %s", got, sent[0].Body)
	}
	if got := sh.ok("request", "--session", "s"); got != string(sent[1].Body) {
		t.Errorf("the newest is %s, but was %s", got, sent[1].Body)
	}
	sh.fails(1, "only a reply has a request", "request", "--session", "s", "--at", rows[0].(messages.User).ID)
}

func TestReplayFindsWhatTodaysFlagsWouldChange(t *testing.T) {
	sh := newShell(t)
	provider := sh.provider(obedient)
	sh.ok("run", `call stamp {"letter":"a"}`, "--session", "one", "--mcp", sh.stamps(), "--system", "Be brief.")
	sh.ok("run", "hello", "--session", "two", "--mcp", sh.stamps(), "--temperature", "1")
	calls := len(provider.Requests())

	wantText(t, sh.ok("replay", "--session", "one", "--mcp", sh.stamps()), "one: the same, 2 steps")
	changed := sh.run("replay", "--session", "one", "--mcp", sh.stamps(), "--system", "Be kind.")
	wantText(t, changed.stdout, "step 1", "Be kind.", "would lose its prompt cache")
	if bare := sh.run("replay", "--session", "one"); changed.code != 1 || bare.code != 1 || !strings.Contains(bare.stdout, "tool") {
		t.Errorf("with another prompt: %+v; with no tools: %+v", changed, bare)
	}

	all := sh.run("replay", "--mcp", sh.stamps(), "--json")
	found := decodeLines[actors.Replay](t, all.stdout)
	if all.code != 1 || len(found) != 2 || found[0].Difference != nil || found[1].Difference == nil {
		t.Errorf("all: %+v", all)
	}
	if len(provider.Requests()) != calls || sh.stamped() != "a" {
		t.Errorf("a replay made %d calls, and the stamps are %q", len(provider.Requests())-calls, sh.stamped())
	}
}

func TestReplayKeepsTheModelsThatNoFlagReplaces(t *testing.T) {
	sh := newShell(t)
	url := startProvider(t, obedient).URL
	sh.ok("run", "one", "--session", "s", "--provider", "anthropic", "--model", "small", "--base-url", url)
	sh.ok("run", "two", "--session", "s", "--provider", "openai", "--model", "large", "--base-url", url)
	wantText(t, sh.ok("replay"), "s: the same, 2 steps")
	for flags, want := range map[string]string{"--model large": "the model was anthropic/small", "--system Other.": "the system prompt"} {
		got := sh.run(append([]string{"replay", "--session", "s"}, strings.Fields(flags)...)...)
		wantText(t, got.stdout, "step 1", want)
		wantText(t, got.stderr, "1 of 1 session would differ")
	}
}

func TestReplayFollowsAHandoffFromTheAgentOfTheFlags(t *testing.T) {
	sh := newShell(t)
	sh.provider(obedient)
	sh.write("agents.yaml", `
agents:
  billing:
    system: Bill.
  triage:
    system: Sort.
    handoffs:
      to_billing: {agent: billing, description: For bills.}
`)
	flags := []string{"--session", "s", "--config", "agents.yaml", "--agent", "triage", "--system", "Sort well."}
	sh.ok(append([]string{"run", "call to_billing {}"}, flags...)...)
	wantText(t, sh.ok(append([]string{"replay"}, flags...)...), "s: the same, 2 steps")
	wantText(t, sh.ok("replay", "--session", "s", "--config", "agents.yaml", "--system", "Sort well."), "s: the same, 2 steps")
	wantText(t, sh.ok("replay", "--config", "agents.yaml"), "s: the same, 2 steps")
	sh.write("agents.yaml", "agents:\n  triage:\n    sistem: Sort.\n")
	sh.fails(2, "sistem", "replay", "--config", "agents.yaml")
}

func TestReplayNeedsNoneOfTheModelsKeysThatTheFileNames(t *testing.T) {
	sh := newShell(t)
	sh.provider(obedient)
	sh.write("agents.yaml", `
agents:
  main:
    key: ${MY_KEY}
    header:
      X-Gateway: ${MY_KEY}
`)
	withoutKey := sh.env
	sh.env = append(sh.env, "MY_KEY=made-up")
	sh.ok("run", "hello", "--session", "s", "--config", "agents.yaml")
	sh.env = withoutKey
	wantText(t, sh.ok("replay", "--config", "agents.yaml"), "s: the same, 1 step")
}
