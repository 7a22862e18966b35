package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"golang.org/x/text/encoding/unicode"

	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// configuredShell gives its commands a file in a folder other than theirs. $URL is an obedient provider.
func configuredShell(t *testing.T, config string) (*shell, *doortest.Server) {
	sh, provider := newShell(t), startProvider(t, obedient)
	for _, folder := range []string{"bin", "prompts", "skills/tea"} {
		if err := os.MkdirAll(filepath.Join(sh.dir, "etc", folder), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	server := fmt.Sprintf("#!/bin/sh\necho started >> starts\n%s=stamps GORACE=atexit_sleep_ms=0 exec %s '../the stamps'\n", roleVariable, shellquote.Join(testBinary(t)))
	if err := os.WriteFile(filepath.Join(sh.dir, "etc/bin/shop-server"), []byte(server), 0o700); err != nil {
		t.Fatal(err)
	}
	sh.write("etc/prompts/support.md", "Be kind.\nBe ${BRIEF}.\n")
	sh.write("etc/skills/tea/SKILL.md", "---\nname: tea\ndescription: Brews tea.\n---\nBoil water.\n")
	sh.write("etc/quire.yaml", config)
	sh.env = append(sh.env, "QUIRE_CONFIG=etc/quire.yaml", "URL="+provider.URL)
	return sh, provider
}

func configManual(t *testing.T) string {
	manual, err := os.ReadFile("../../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(manual)
}

func TestTheManualsExampleRuns(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(configManual(t))[1]
	sh, provider := configuredShell(t, example)
	sh.env = append(sh.env, "QUIRE_SESSION=s", "QUIRE_BASE_URL="+provider.URL, "GATEWAY_URL="+provider.URL, "GATEWAY_KEY=k", "SHOP_KEY=k")
	elsewhere := newShell(t)
	elsewhere.provider(doortest.Sequence(doortest.Say("Booked for Friday.")))
	carrier := elsewhere.serve()
	sh.env = append(sh.env, "CARRIER_URL="+carrier.url+"/v1/a2a", "CARRIER_TOKEN="+carrier.token)

	wantText(t, sh.ok("run", `call research {"task":"why?"}`), "heard: why?")
	parent, child := provider.Requests()[0], provider.Requests()[1]
	wantText(t, parent.System, "Be kind.\nBe ${BRIEF}.", "Brews tea.")
	if slices.Contains(parent.Tools, "shop__stamp") || child.Model != "claude-haiku-4-5" || len(child.ProviderTools) != 1 || strings.Contains(child.System, "tea") {
		t.Errorf("the parent had %q, and the child asked for %s", parent.Tools, child.Body)
	}

	sh.ok("run", "call to_billing {}")
	wantText(t, lastRequest(provider).System, "You handle refunds.\nAsk")
	if got := sh.result(1, "run", `call shop__stamp {"letter":"a"}`); got.Stop != stopAwaitingApproval || len(sh.status("s").Deadlines) != 1 {
		t.Fatalf("%+v", got)
	}
	wantText(t, sh.ok("approve"), "stamped a")
	sh.result(1, "run", `call ask_warehouse {"order":7}`)
	wantText(t, sh.ok("resolve", "--result", "it has left"), "it has left")
	wantText(t, sh.ok("run", `call carrier {"message":"Collect order 7."}`), "Booked for Friday.")
	if _, err := os.Stat(filepath.Join(sh.dir, "etc/sessions")); err != nil || sh.stamped() != "a" {
		t.Errorf("stamped %q; %v", sh.stamped(), err)
	}

	server := sh.serve("--agent", "researcher")
	server.call(200, "POST /v1/sessions/web/messages?wait=true", `{"id":"1","text":"hi"}`)
	wantText(t, lastRequest(provider).System, "five lines")
	server.call(200, "POST /v1/sessions/s/messages?wait=true", `{"id":"1","text":"hi"}`)
	wantText(t, lastRequest(provider).System, "refunds")
}

func TestTheManualNamesEveryKeyOfAnAgent(t *testing.T) {
	for key := range (agentReader{agentDescription: newAgentDescription("a")}).keys() {
		if !strings.Contains(configManual(t), "`"+key+"`") {
			t.Errorf("docs/config.md lacks %s", key)
		}
	}
}

const twoAgents = `x-model: &model
  provider: anthropic
  model: shared
  base-url: ${URL}
mcp-servers:
  shop: {command: bin/shop-server}
agents:
  first:
    <<: *model
    system-file: prompts/support.md
    mcp: shop
    subagents:
      ask_second: {agent: second}
  second:
    <<: *model
    model: own
    system: |
      Grüße
      # and more
    key: ${SECOND_KEY}
    header: {X-Team: blue, X-Floor: 3}
    extra-body:
      metadata: {user_id: "${WHO:-nobody}"}
    temperature: 0.5
    mcp: [shop]
    needs-approval: shop__stamp
`

const secondKey = "the-second-key"

func twoAgentShell(t *testing.T) (*shell, *doortest.Server) {
	sh, provider := configuredShell(t, twoAgents)
	sh.env = append(sh.env, "SECOND_KEY="+secondKey+"\n", "QUIRE_SESSION=s")
	return sh, provider
}

func TestASessionKeepsItsAgent(t *testing.T) {
	sh, provider := twoAgentShell(t)
	for _, c := range []struct{ flags, model, system string }{
		{"--system mine", "shared", "mine"}, {"--agent second", "own", "Grüße"}, {"--model once", "once", "Grüße"}, {"", "own", "Grüße"},
	} {
		sh.ok(append(strings.Fields(c.flags), "run", "hi")...)
		if got := lastRequest(provider); got.Model != c.model || !strings.HasPrefix(got.System, c.system) {
			t.Errorf("%q asked %s with %q", c.flags, got.Model, got.System)
		}
	}
	sh.fails(2, `did you mean "second"?`, "run", "hi", "--agent", "secnod")
	sh.write("etc/quire.yaml", strings.ReplaceAll(twoAgents, "second", "third"))
	sh.fails(2, `lacks the agent "second"`, "run", "hi")
	sh.ok("run", "hi", "--agent", "third")
	sh.env = append(sh.env, "QUIRE_CONFIG=")
	wantText(t, sh.run("run", "hi").stderr, `no --config describes this session's agent "third"`)
	sh.fails(2, "--agent needs", "run", "hi", "--agent", "third")
}

func TestAgentsShareAServerButNotTheirGuards(t *testing.T) {
	sh, _ := twoAgentShell(t)
	sh.ok("run", `call shop__stamp {"letter":"a"}`)
	if starts, _ := os.ReadFile(filepath.Join(sh.dir, "etc/starts")); string(starts) != "started\n" {
		t.Errorf("the server's starts: %q", starts)
	}
	if got := sh.result(1, "run", `call ask_second {"task":"call shop__stamp {\"letter\":\"b\"}"}`); got.Stop != stopAwaitingApproval || sh.stamped() != "a" {
		t.Fatalf("%+v", got)
	}
	wantText(t, sh.ok("approve"), "stamped b")
	// A flag adds a guard, and removes none.
	sh.result(1, "run", `call shop__stamp {"letter":"c"}`, "--agent", "second", "--needs-approval", "ask_second")
	if sh.stamped() != "ab" {
		t.Errorf("stamped %q", sh.stamped())
	}
}

func TestFlagsWinOverTheFile(t *testing.T) {
	sh, provider := twoAgentShell(t)
	sh.env = append(sh.env, "QUIRE_AGENT=second")
	sh.ok("run", "hi")
	request := lastRequest(provider)
	wantText(t, string(request.Body)+request.Header.Get("X-Api-Key"), `"temperature":0.5`, `"user_id":"nobody"`, secondKey)

	sh.env = append(sh.env, "QUIRE_TEMPERATURE=0", "QUIRE_MODEL=variable")
	sh.ok("run", "hi", "--model", "flag", "--header", "x-team: red")
	request = lastRequest(provider)
	wantText(t, string(request.Body), `"temperature":0,`, `"model":"flag"`)
	if !slices.Equal(request.Header["X-Team"], []string{"red"}) || request.Header.Get("X-Floor") != "3" {
		t.Errorf("the headers are %v", request.Header)
	}

	sh.ok("run", "hi", "--provider", "openai", "--base-url", provider.URL)
	if sent := fmt.Sprint(lastRequest(provider).Header); strings.Contains(sent, secondKey) || strings.Contains(sent, "blue") {
		t.Errorf("another vendor was sent %s", sent)
	}

	sh.write("etc/quire.yaml", "store: ${UNSET}\nserve: {listen: nowhere, max-body-mib: 1}\n"+twoAgents)
	server := sh.serve("--data", ".quire")
	server.call(413, "POST /v1/sessions/s/messages", `{"text":"`+strings.Repeat("a", 1<<20)+`"}`)
}

func TestCommandsThatRunNoAgentNeedNoSecrets(t *testing.T) {
	sh, _ := twoAgentShell(t)
	sh.ok("run", "hi")
	sh.env = append(sh.env, "SECOND_KEY=")
	sh.holds("s", "hi", "heard: hi")
	sh.fails(2, "etc/quire.yaml:20: key needs the variable SECOND_KEY, which is not set", "run", "hi")
}

func TestFallbacksAndBudgetsComeFromTheFile(t *testing.T) {
	sh, provider := configuredShell(t, `agents:
  a:
    provider: openai
    model: broken
    base-url: ${DOWN}
    max-attempts: 1
    fallbacks:
      - {provider: bedrock, model: anthropic.claude-haiku-4-5, region: eu-west-1, base-url: "${URL}", key: "${URL}"}
    session-budget: {steps: 1}
`)
	down := startProvider(t, doortest.Sequence(doortest.Reply{Fault: doortest.HTTPError(doortest.Overloaded)}))
	sh.env = append(sh.env, "DOWN="+down.URL, "QUIRE_SESSION=s")
	sh.result(0, "run", "hi")
	wantText(t, lastRequest(provider).Path, "claude-haiku-4-5")
	sh.result(1, "run", "more")
	sh.ok("configure", "--renew-budget")
	sh.result(0, "run", "more")
}

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	sh, provider := twoAgentShell(t)
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	bodies := map[string]bool{}
	for form, save := range map[string]func(string) string{
		"clean": strings.Clone, "UTF-16": utf16, "no last newline": strings.TrimSpace,
		"BOM and CRLF": func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		sh.write("etc/quire.yaml", save("---\n"+twoAgents+"---\n"))
		sh.write("etc/prompts/support.md", save("Sé\namable.\n"))
		sh.ok("run", `call ask_second {"task":"hi"}`, "--session", form)
		requests := provider.Requests()
		bodies[requests[len(requests)-3].System+string(requests[len(requests)-2].Body)] = true
	}
	if len(bodies) != 1 {
		t.Errorf("the requests differ: %v", bodies)
	}
}

func TestAMistakeInTheFileNamesItsLine(t *testing.T) {
	const agent = "agents:\n  a:\n    provider: anthropic\n    model: m\n    base-url: ${URL}\n    "
	const secret = "sk-very-secret"
	sh, provider := configuredShell(t, "")
	sh.env = append(sh.env, "SECRET="+secret)
	for config, want := range map[string]string{
		"agent:\n  a: {}":                          `1: unknown key "agent" in the file: did you mean "agents"?`,
		"agents: [a]":                              "1: agents takes lines",
		"agents: {}":                               "1: agents has none",
		"\nstore: ${SECRET}":                       "2: store takes a URL",
		"data: postgres://me:" + secret:            "1: data takes a path",
		"log-level: loud":                          "1: log-level takes one of debug, info, warn, error",
		"agents:\n  a:\n    model: m":              "2: a needs a provider and a model",
		"agents:\n  a:\n    provider: opnai":       `3: unknown provider "opnai": did you mean "openai"?`,
		"agents:\n  a: {provider: '${SECRET}'}":    `2: unknown provider "${SECRET}"`,
		"mcp-servers:\n  s: {args: [a]}\n" + agent: "2: the server s needs one of",
		"mcp-servers:\n  s:\n    command: npx --key ${SECRET}\n" + agent: "3: there is no program",
		"mcp-servers:\n  s:\n    url: ${SECRET}\n" + agent + "mcp: s":    "2: ",

		agent + "maxSteps: 3":                                                `6: unknown key "maxSteps" in a: did you mean "max-steps"?`,
		agent + "max-steps: 0":                                               "6: max-steps must be at least 1",
		agent + "max-steps: ${SECRET}":                                       "6: max-steps takes a whole number",
		agent + "top-p: 2":                                                   "6: top-p must be from 0 to 1",
		agent + "idle-timeout: 30":                                           "6: idle-timeout takes a time",
		agent + "effort: low\n    thinking-budget: 2000":                     "7: give effort or thinking-budget",
		agent + "model: again":                                               "6: \"model\" is given twice",
		agent + "key: " + secret:                                             "6: key is a secret",
		agent + "key: ${UNSET:-" + secret + "}":                              "6: key is a secret",
		agent + "system-file: none.md":                                       "6: system-file: there is no etc/none.md",
		agent + "system: a\n    system-file: quire.yaml":                     "7: give system or system-file",
		agent + "skills: [skills, none]":                                     "6: skills: there is no etc/none",
		agent + "mcp: shop":                                                  `6: there is no entry of mcp-servers "shop"`,
		agent + "needs-approval:\n      - stmap":                             `7: needs-approval "stmap" matches none`,
		agent + "provider-tool: web_serch":                                   "6: ",
		agent + "turn-budget: {cost: 1}":                                     `2: agent "a": invalid: a budget on cost needs`,
		strings.Replace(agent, "${URL}", "${SECRET}", 1):                     "5: ",
		agent + "remote-agents:\n      r: {url: '${SECRET}'}":                "7: ",
		agent + "fallbacks:\n      - {model: m}":                             "7: a fallback needs",
		agent + "handoffs:\n      h: {agent: b}":                             `7: there is no agent "b"`,
		agent + "subagents:\n      two words: {agent: a}":                    `7: agent "a": tool "two words"`,
		agent + "deferred-tools:\n      t:\n        input-schema: {type: 7}": `7: agent "a": tool "t"`,
	} {
		sh.write("etc/quire.yaml", config)
		got := sh.run("run", "hi", "--json")
		if got.code != 2 || !strings.HasPrefix(got.stderr, "quire: etc/quire.yaml:"+want) || strings.Contains(got.stderr+got.stdout, secret) {
			t.Errorf("%s\nwant line %s, got %+v", config, want, got)
		}
	}
	sh.write("etc/quire.yaml", "serve:\n  listen: nowhere\n"+agent)
	sh.fails(2, "quire.yaml:2: listen takes HOST:PORT", "serve")
	sh.write("etc/quire.yaml", "agents:\n  a: {provider: anthropic, model: m}")
	if got := sh.result(1, "run", "hi"); got.Error.Kind != messages.ErrAuth || !strings.Contains(got.Error.Message, "quire.yaml:2: no key for anthropic: set ANTHROPIC_API_KEY") {
		t.Errorf("%+v", got.Error)
	}
	if len(provider.Requests()) != 0 {
		t.Error("a request was made")
	}
}
