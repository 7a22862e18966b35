package main

import (
	"math"
	"testing"
	"time"

	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func TestModelFlagsReachTheRequest(t *testing.T) {
	sh := newShell(t)
	provider := startProvider(t, obedient)
	sh.env = append(sh.env, "QUIRE_EFFORT=high", "QUIRE_BASE_URL="+provider.URL)
	sh.ok("run", "hi", "--provider", "openai", "--model", "m", "--temperature", "0", "--top-p", "0.25", "--max-output-tokens", "77",
		"--extra-body", `{"seed":9007199254740993}`, "--header", "X-Team: a, b:c", "--header", "X-Run:7")
	request := lastRequest(provider)
	wantText(t, string(request.Body), `"temperature":0,`, `"top_p":0.25`, `tokens":77`, `"seed":9007199254740993`)
	if request.Header.Get("X-Team") != "a, b:c" || request.Header.Get("X-Run") != "7" {
		t.Errorf("the headers are %v", request.Header)
	}
	sh.ok("run", "hi", "--provider", "anthropic", "--model", "claude-haiku-4-5", "--thinking-budget", "2048")
	wantText(t, string(lastRequest(provider).Body), `"budget_tokens":2048`, `"max_tokens":64000`)
}

func TestCostIsByTheGivenPricesOrTheListed(t *testing.T) {
	sh := newShell(t)
	provider := startProvider(t, doortest.Sequence(doortest.Reply{Text: "ok", Usage: doortest.Usage{Input: 3000, CacheRead: 1000, CacheWrite: 1000, Output: 1000}}))
	sh.env = append(sh.env, "QUIRE_PROVIDER=anthropic", "QUIRE_MODEL=claude-haiku-4-5", "QUIRE_BASE_URL="+provider.URL)
	for prices, thousandths := range map[string]float64{"": 1 + 5 + 0.1 + 1.25, "4, 20,1": 4 + 20 + 1 + 5, "4,20,1,8": 33, "free": 0, "0,0": 0} {
		if got := sh.result(0, "run", "hi", "--prices", prices).Usage.Cost; math.Abs(got*1000-thousandths) > 1e-9 {
			t.Errorf("--prices %q: the cost is %v", prices, got)
		}
	}
}

func TestOnlyAChosenWindowOutlivesItsModel(t *testing.T) {
	sh := newShell(t)
	sh.env = append(sh.env, "QUIRE_SESSION=s", "QUIRE_PROVIDER=anthropic", "QUIRE_BASE_URL="+startProvider(t, obedient).URL)
	for _, c := range []struct {
		args   []string
		window int
	}{
		{[]string{"--model", "claude-sonnet-5"}, 1_000_000},
		{[]string{"--model", "claude-haiku-4-5"}, 200_000},
		{[]string{"--model", "claude-sonnet-5"}, 1_000_000},
		{[]string{"--context-window", "200000"}, 200_000},
		{[]string{"--model", "claude-opus-5"}, 200_000},
		{[]string{"--context-window", "0"}, 1_000_000},
	} {
		sh.ok(append(c.args, "run", "hi")...)
		if got := decodeLines[inspection](t, sh.ok("inspect", "--json"))[0].Status.ContextWindow; got != c.window {
			t.Fatalf("%q: the window is %d, want %d", c.args, got, c.window)
		}
	}
}

func TestRateLimitWaitBoundsATurn(t *testing.T) {
	sh := newShell(t)
	provider := sh.provider(doortest.Sequence(doortest.Reply{Fault: doortest.RateLimited(time.Minute)}))
	got := sh.result(1, "run", "hi", "--rate-limit-wait", "30s")
	if got.Error.Kind != messages.ErrRateLimit || len(provider.Requests()) != 1 {
		t.Errorf("got %+v after %d requests", got, len(provider.Requests()))
	}
	wantText(t, got.Error.Message, "30s", "--rate-limit-wait")
}

func TestBadModelFlagsAreNamed(t *testing.T) {
	sh := newShell(t)
	provider := sh.provider(obedient)
	for _, args := range [][]string{
		{"--temperature", "-1"}, {"--temperature", "NaN"}, {"--top-p", "1.5"}, {"--refeed", "often"},
		{"--thinking-budget", "-1"}, {"--thinking-budget", "2000", "--effort", "low"}, {"--rate-limit-wait", "0s"},
		{"--prices", "3"}, {"--prices", "$3,$15"}, {"--prices", "1,2,3,4,5,6"}, {"--prices", "1,Inf"},
		{"--header", "no colon"}, {"--extra-body", "[1]"}, {"--extra-body", "{seed:7}"},
	} {
		sh.fails(2, args[0], append(args, "run", "hi")...)
	}
	if len(provider.Requests()) != 0 {
		t.Error("a request was made")
	}
}
