package actors_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

func requestOf(t *testing.T, s *actors.Session, row string) (string, error) {
	var body strings.Builder
	err := s.WriteRequest(t.Context(), &body, row)
	return body.String(), err
}

func stepsOf(t *testing.T, s *actors.Session) []actors.Step {
	steps, err := s.Steps(t.Context())
	check(t, err)
	return steps
}

// usingWhatItIsTold calls the tool that an input names after "use ".
func usingWhatItIsTold(r doortest.Request) doortest.Reply {
	if call, isCall := strings.CutPrefix(r.Last().Text, "use "); isCall && r.Last().Role == "user" {
		name, arguments, _ := strings.Cut(call, " ")
		return use(name, arguments)
	}
	return say("ok")
}

func TestANodeWithoutAgentsMakesEachRequestAgain(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model door.Model) {
		var notes journal
		held := notes.tool("rare")
		held.HeldBack = true
		extra := "metadata"
		if model.Provider == door.Gemini {
			extra = "labels"
		}
		model.Temperature, model.Extra = new(0.3), map[string]json.RawMessage{extra: []byte(`{"user_id": "u"}`)}
		store := memstore.New()
		turns := 0
		node := actortest.Start(t, actors.Agent{System: "Base.", Model: model, Tools: []actors.Tool{notes.tool("note"), held}}, usingWhatItIsTold,
			actortest.Configure(func(c *actors.Config) { c.Store = store }),
			preparing(func(context.Context) (actors.Setup, error) {
				turns++
				return actors.Setup{Instructions: fmt.Sprint("Version ", turns%2), Tools: []actors.Tool{notes.tool("added")}, Keys: keyFor(model.Provider, "the-key")}, nil
			}))
		s := node.Session("s")
		file := attachPicture(t, node.Actors().Session("s"), 4)
		s.Do(messages.Import{Rows: []messages.Message{messages.System{Content: "Imported."}}})
		s.Wait(s.Do(messages.Send{Text: "look", Attachments: []messages.Attachment{file}, Schema: []byte(`{"type":"object"}`)}))
		s.Wait(s.Do(messages.Send{Text: `use note {"text":"a"}`, ToolChoice: "note"}))
		s.Ask(`use search_tools {"query":"rare"}`)
		s.Do(messages.Configure{System: new("Mine."), Tools: []messages.ToolSpec{{Name: "locate"}}})
		s.Ask(`use rare {"text":"b"}`)
		replay, err := node.Actors().Session("s").Replay(t.Context(), actors.ReplayOptions{})
		if err != nil || replay.Difference != nil || turns != 4 {
			t.Errorf("the replay gave %v and %v, and the hook was called %d times", replay.Difference, err, turns)
		}
		node.Stop()

		reader, err := actors.Start(t.Context(), actors.Config{Store: store, ReadOnly: true})
		check(t, err)
		defer func() { check(t, reader.Shutdown(context.Background())) }()
		steps := stepsOf(t, reader.Session("s"))
		equal(t, "the steps", len(steps), len(node.Requests()))
		for i, step := range steps {
			body, err := requestOf(t, reader.Session("s"), step.Row)
			check(t, err)
			equal(t, "the request", body, string(node.Requests()[i].Body))
		}
		prompt, err := reader.Session("s").Prompt(t.Context())
		check(t, err)
		equal(t, "the prompt", fmt.Sprint(prompt.System, len(prompt.Tools)), "Mine.\n\nVersion 0\n\nImported.5")

		log, err := store.Read(t.Context(), "s", 0)
		check(t, err)
		for text, times := range map[string]int{"Base.": 1, "Version 1": 1, "the-key": 0} {
			equal(t, "the copies in the log of "+text, bytes.Count(log.Frames, []byte(text)), times)
		}
	})
}

func TestARequestThatCannotBeHadIsNeverShown(t *testing.T) {
	t.Parallel()
	store := memstore.New()
	secrets := map[string]json.RawMessage{"metadata": []byte(`{"servers":[{"authorization_token":"hunter2"}]}`)}
	node := actortest.Start(t, actors.Agent{Model: door.Model{Extra: secrets}}, echoing, actortest.Configure(func(c *actors.Config) { c.Store = store }))
	s := node.Session("s")
	s.Do(messages.Import{Rows: []messages.Message{messages.NewUser("old"), messages.Assistant{Content: "older"}}})
	s.Ask("new")
	node.Session("fork").Do(messages.Fork{From: "s"})
	rows := s.Transcript()
	for _, test := range []struct {
		session, row, want string
		kind               messages.ErrorKind
	}{
		{"s", rows[1].Head().ID, "imported", messages.ErrGone},
		{"s", rows[3].Head().ID, "credential", messages.ErrGone},
		{"fork", rows[3].Head().ID, "forked", messages.ErrGone},
		{"s", rows[2].Head().ID, "only a reply", messages.ErrInvalid},
		{"s", "nothing", "no row", messages.ErrNotFound},
	} {
		if body, err := requestOf(t, node.Actors().Session(test.session), test.row); body != "" || !errors.Is(err, test.kind) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v gave %q and %v", test, body, err)
		}
	}
	log, err := store.Read(t.Context(), "s", 0)
	if err != nil || bytes.Contains(log.Frames, []byte("hunter2")) {
		t.Errorf("the log holds the credential, or cannot be read: %v", err)
	}
}

func TestEachStepSaysWhyTheCacheMissed(t *testing.T) {
	t.Parallel()
	var notes journal
	node := actortest.Start(t, actors.Agent{System: "One.\nTwo."}, doortest.Sequence(), actortest.FrozenClock())
	s := node.Session("s")
	row := func(i int) string { return s.Transcript()[i].Head().ID }
	restart := func(change func(*actors.Agent)) {
		node.Stop()
		node.Restart(actortest.Configure(func(c *actors.Config) { change(&c.Agents[0]) }))
	}
	ask := func(extends bool, want string) {
		t.Helper()
		s.Ask(prose(400))
		steps := stepsOf(t, node.Actors().Session("s"))
		if last := steps[len(steps)-1]; last.Extends != extends || !strings.Contains(last.Change, want) {
			t.Errorf("got %+v, want %q", last, want)
		}
	}
	ask(false, "first request")
	ask(true, "only adds")
	node.Advance(time.Hour)
	ask(true, "1h0m0s earlier")
	s.Do(messages.Edit{Row: row(2), Text: "edited"})
	ask(false, "from row "+row(2)+" on: row "+row(2)+" was edited")
	s.Do(messages.Select{Row: row(len(s.Transcript()) - 1)})
	ask(true, "only adds")
	rewound := row(2)
	s.Do(messages.Select{Row: row(1)})
	ask(false, "from row "+rewound+" on: the session was rewound")
	restart(func(a *actors.Agent) { a.System = "One.\nTwo!" })
	ask(false, `the system prompt differs at line 2: it was "Two.", and is "Two!"`)
	restart(func(a *actors.Agent) { a.Tools = []actors.Tool{notes.tool("note")} })
	ask(false, `the tool "note" is new`)
	restart(func(a *actors.Agent) { a.Model.Temperature = new(0.5) })
	ask(false, "temperature was not set, and is 0.5")
	s.Wait(s.Do(messages.CompactNow{}))
	ask(false, "it was compacted")
	restart(func(a *actors.Agent) { a.Model.Name = "next" })
	ask(false, "the model was anthropic/scripted, and is anthropic/next")
}

func TestAReplayReportsTheFirstDifferenceAndTheCache(t *testing.T) {
	t.Parallel()
	var notes journal
	store := memstore.New()
	model := door.Model{Provider: door.Anthropic, Name: "m", ContextWindow: 15_000, BaseURL: "http://127.0.0.1:1"}
	agent := actors.Agent{System: "Old.", Model: model, Tools: []actors.Tool{notes.tool("note")}}
	node := actortest.Start(t, agent, usingWhatItIsTold, actortest.Configure(func(c *actors.Config) { c.Store = store }))
	node.Session("s").Ask(prose(8000))
	node.Session("s").Ask(`use note {"text":"a"}`)
	node.Stop()
	node.Restart(actortest.Configure(func(c *actors.Config) { c.Agents[0].System = "New." }))
	node.Session("s").Ask("again")
	node.Stop()
	before, err := store.Read(t.Context(), "s", 0)
	check(t, err)

	for _, test := range []struct {
		change     func(*actors.Agent)
		step       int
		want       string
		losesCache bool
	}{
		{func(*actors.Agent) {}, 4, `it was "New.", and is "Old."`, true},
		{func(a *actors.Agent) { a.System = "New." }, 1, `it was "Old.", and is "New."`, false},
		{func(a *actors.Agent) { a.Tools[0].Description = "Notes." }, 1, `the description of the tool "note"`, true},
		{func(a *actors.Agent) { a.Tools = nil }, 1, `the tool "note" is gone`, true},
		{func(a *actors.Agent) { a.Model.Effort = "high" }, 1, "effort", true},
		{func(a *actors.Agent) { a.TurnBudget.Steps = 1 }, 3, "the turn would stop here", true},
		{func(a *actors.Agent) { a.CompactAt, a.KeepRecent = 0.01, 0.001 }, 2, "would be compacted first", true},
		{func(a *actors.Agent) { a.Name = "other" }, 1, `no agent "default"`, true},
	} {
		today := agent
		today.Tools = slices.Clone(agent.Tools)
		test.change(&today)
		reader, err := actors.Start(t.Context(), actors.Config{Store: store, ReadOnly: true, Agents: []actors.Agent{today}})
		check(t, err)
		replay, err := reader.Session("s").Replay(t.Context(), actors.ReplayOptions{})
		check(t, errors.Join(err, reader.Shutdown(t.Context())))
		if d := replay.Difference; d == nil || d.Step != test.step || !strings.Contains(d.Text, test.want) || (replay.CacheLoss != "") != test.losesCache {
			t.Errorf("got %v and %q, want %q at step %d", d, replay.CacheLoss, test.want, test.step)
		}
	}
	after, err := store.Read(t.Context(), "s", 0)
	if err != nil || after.Len != before.Len || len(node.Requests()) != 4 || notes.sorted() != "a" {
		t.Errorf("a replay wrote, or called a model or a tool: %v", err)
	}
}

// checkPast holds the request behind each reply of each session to one that the provider received, and wants no difference in a replay.
func checkPast(t *testing.T, node *actortest.Node) (steps int) {
	t.Helper()
	sessions, err := node.Actors().Sessions(t.Context(), "", 0)
	check(t, err)
	for _, info := range sessions {
		session := node.Actors().Session(info.ID)
		for _, step := range stepsOf(t, session) {
			body, err := requestOf(t, session, step.Row)
			if !slices.ContainsFunc(node.Requests(), func(r doortest.Request) bool { return string(r.Body) == body }) {
				t.Errorf("the provider never received the request of %s in %s: %v\n%s", step.Row, info.ID, err, body)
			}
			steps++
		}
		if replay, err := session.Replay(t.Context(), actors.ReplayOptions{}); err != nil || replay.Difference != nil || replay.CacheLoss != "" {
			t.Errorf("the replay of %s gives %v, %q and %v", info.ID, replay.Difference, replay.CacheLoss, err)
		}
	}
	return steps
}

func attachPicture(t *testing.T, s *actors.Session, width int) messages.Attachment {
	var picture bytes.Buffer
	check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, width, 3))))
	file, err := s.Attach(t.Context(), fmt.Sprint(width, ".png"), &picture)
	check(t, err)
	return file
}

func TestTheRequestsOfEveryProviderCanBeHad(t *testing.T) {
	t.Parallel()
	features := http.Header{"anthropic-beta": {"one, two"}, "X-Gateway": {"hunter2"}}
	search := []door.ProviderTool{door.WebSearch}
	for _, model := range []door.Model{
		{Provider: door.Anthropic, Name: "claude-sonnet-4-5", ThinkingBudget: 2000, ProviderTools: search, Headers: features},
		{Provider: door.OpenAIResponses, Name: "gpt-5.4", Effort: "low", ProviderTools: search},
		{Provider: door.Gemini, Name: "gemini-3-pro", TopP: new(0.0)},
		{Provider: door.OpenRouter, Name: "anthropic/claude-sonnet-4.5"},
		{Provider: door.DeepSeek, Name: "deepseek-chat"},
		{Provider: door.Kimi, Name: "kimi-k2.5", TextOnly: true},
		{Provider: door.Mistral, Name: "mistral-large"},
		{Provider: door.Bedrock, Name: "us.anthropic.claude-sonnet-4-5-20250929-v1:0", Headers: features},
		{Provider: door.Bedrock, Name: "openai.gpt-oss-120b-1:0"},
		{Provider: door.Vertex, Name: "claude-sonnet-4-5", Headers: features},
		{Provider: door.Vertex, Name: "gemini-2.5-pro"},
		{Provider: door.Azure, Name: "gpt-4o", APIVersion: "2024-10-21"},
		{Provider: door.AzureResponses, Name: "gpt-5"},
	} {
		t.Run(model.String(), func(t *testing.T) {
			t.Parallel()
			var notes journal
			held := notes.tool("rare")
			held.HeldBack, held.Description = true, "Rare <\xff>."
			script := func(r doortest.Request) doortest.Reply {
				reply := usingWhatItIsTold(r)
				reply.Reasoning = "Hmm."
				return reply
			}
			store := memstore.New()
			node := actortest.Start(t, actors.Agent{System: "Base \xfe\xff.", Model: model, Tools: []actors.Tool{notes.tool("note"), held}}, script,
				actortest.Configure(func(c *actors.Config) { c.Store = store }),
				preparing(func(context.Context) (actors.Setup, error) { return actors.Setup{Instructions: "Added \xfe\xff."}, nil }))
			s := node.Session("s")
			file := attachPicture(t, node.Actors().Session("s"), 4)
			s.Wait(s.Do(messages.Send{Text: `use note {"text":"a"}`, Attachments: []messages.Attachment{file}}))
			s.Ask(`use search_tools {"query":"rare"}`)
			s.Ask(`use rare {"text":"b"}`)
			if steps := checkPast(t, node); steps < 5 {
				t.Errorf("there were only %d steps", steps)
			}
			if log, err := store.Read(t.Context(), "s", 0); err != nil || bytes.Contains(log.Frames, []byte("hunter2")) {
				t.Errorf("the log holds a header, or cannot be read: %v", err)
			}
		})
	}
}

func TestTheRequestsOfEveryKindOfTurnCanBeHad(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model door.Model) {
		script := func(r doortest.Request) doortest.Reply {
			switch text := r.Last().Text; {
			case text == "fall back" && r.Model != "spare":
				return doortest.Reply{Fault: doortest.HTTPError(doortest.Auth)}
			case text == "be rude":
				return say("no")
			case text == "choke" && len(r.Last().Media) > 0:
				return doortest.Reply{Fault: doortest.HTTPError(doortest.Invalid)}
			case text == "stall":
				return doortest.Reply{Text: prose(200), Fault: doortest.Stall(2, 0)}
			}
			return usingWhatItIsTold(r)
		}
		first := actors.Agent{Name: "first", System: "First.", Model: model, Fallbacks: []door.Model{{Provider: door.OpenAI, Name: "spare"}}}
		first.Tools = []actors.Tool{
			actors.Subagent{Name: "ask", Agent: "second"}.Tool(), actors.Subagent{Name: "clone", Inherit: true}.Tool(),
			actors.Handoff{Name: "pass", Agent: "second"}.Tool(),
		}
		second := actors.Agent{Name: "second", System: "Second.", GuardReply: func(_ context.Context, text string) (string, error) {
			if text == "no" {
				return "", messages.ErrBadAnswer.Errorf("Say yes.")
			}
			return text, nil
		}}
		node := actortest.Start(t, first, script, actortest.Configure(func(c *actors.Config) { c.Agents = append(c.Agents, second) }))
		s := node.Session("s")
		stalled := s.Do(messages.Send{Text: "stall"})
		s.Expect(messages.EventText)
		s.Do(messages.Send{Text: "and this", Steer: true})
		s.Do(messages.Cancel{})
		s.Wait(stalled)
		s.Ask("fall back")
		s.Wait(s.Do(messages.Send{Text: "choke", Attachments: []messages.Attachment{attachPicture(t, node.Actors().Session("s"), 4)}}))
		s.Ask(`use ask {"task":"a"}`)
		s.Ask(`use clone {"task":"b"}`)
		s.Ask(`use pass {}`)
		s.Ask("be rude")
		node.Session("fork").Do(messages.Fork{From: "s"})
		node.Session("fork").Ask("more")
		if steps := checkPast(t, node); steps < 13 {
			t.Errorf("there were only %d steps", steps)
		}
	})
}

func TestOnlyWhatMayBeACredentialIsKeptOutOfTheLog(t *testing.T) {
	t.Parallel()
	for extra, isSecret := range map[string]bool{
		`{"api_key":"hunter2"}`:                                  true,
		`{"servers":[{"authorization_token":"hunter2"}]}`:        true,
		`{"extra_headers":{"X-Gateway":"hunter2"}}`:              true,
		`{"Ocp-Apim-Subscription-Key":"hunter2"}`:                true,
		`{"source":{"connectionString":"hunter2"}}`:              true,
		`{"auth":{"user":"me","value":["hunter2"]}}`:             true,
		`{"properties":{"password":"hunter2"}}`:                  true,
		`{"url":"https://me:hunter2@tools.example/mcp"}`:         true,
		`{"url":"https://tools.example/mcp?sig=hunter2"}`:        true,
		`{"value":"Bearer hunter2"}`:                             true,
		`{"prompt_cache_key":"tenant-7"}`:                        false,
		`{"eos_token":"<|im_end|>","add_bos_token":true}`:        false,
		`{"role":{"author":"Bo"},"token":""}`:                    false,
		`{"schema":{"properties":{"token":{"type":"string"}}}}`:  false,
		`{"max_new_tokens":7,"url":"https://tools.example/mcp"}`: false,
	} {
		store := memstore.New()
		model := door.Model{Extra: map[string]json.RawMessage{"metadata": []byte(extra)}}
		node := actortest.Start(t, actors.Agent{Model: model}, echoing, actortest.Configure(func(c *actors.Config) { c.Store = store }))
		node.Session("s").Ask("hello")
		body, err := requestOf(t, node.Actors().Session("s"), node.Session("s").Transcript()[1].Head().ID)
		if isSecret && (!errors.Is(err, messages.ErrGone) || !strings.Contains(err.Error(), "credential")) || !isSecret && body != string(node.Requests()[0].Body) {
			t.Errorf("%s gave %q and %v", extra, body, err)
		}
		if log, err := store.Read(t.Context(), "s", 0); err != nil || bytes.Contains(log.Frames, []byte("hunter2")) {
			t.Errorf("the log holds the credential of %s, or cannot be read: %v", extra, err)
		}
	}
}

func TestAStepSaysThatAnOldFileMadeRoomForNewOnes(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{Model: door.Model{Provider: door.Mistral, Name: "pixtral-large"}}, echoing)
	s, session := node.Session("s"), node.Actors().Session("s")
	shown := 0
	for width := 1; ; width++ {
		s.Wait(s.Do(messages.Send{Text: "look", Attachments: []messages.Attachment{attachPicture(t, session, width)}}))
		before := shown
		shown = bytes.Count(node.Requests()[width-1].Body, []byte("base64,"))
		if shown <= before {
			break
		}
	}
	steps := stepsOf(t, session)
	if before, last := steps[len(steps)-2], steps[len(steps)-1]; !before.Extends || last.Extends || !strings.Contains(last.Change, `"1.png"`) {
		t.Errorf("got %+v, and then %+v", before, last)
	}
}

func TestAReplayNoticesACompactionThatWouldMove(t *testing.T) {
	t.Parallel()
	store := memstore.New()
	agent := actors.Agent{Model: door.Model{Provider: door.Anthropic, Name: "m", ContextWindow: 8000, MaxOutputTokens: 500, BaseURL: "http://127.0.0.1:1"}}
	script := func(doortest.Request) doortest.Reply { return say("ok") }
	node := actortest.Start(t, agent, script, actortest.Configure(func(c *actors.Config) { c.Store = store }))
	for range 12 {
		node.Session("s").Ask(prose(2400))
	}
	checkPast(t, node)
	node.Stop()
	for _, test := range []struct {
		change func(*actors.Agent)
		want   string
	}{
		{func(a *actors.Agent) { a.Model.ContextWindow = 100_000 }, "and would not be"},
		{func(a *actors.Agent) { a.CompactAt = 0.95 }, "and would not be"},
		{func(a *actors.Agent) { a.CompactAt = 0.4 }, "would be compacted first"},
		{func(a *actors.Agent) { a.KeepRecent = 0.01 }, "would keep"},
	} {
		today := agent
		test.change(&today)
		reader, err := actors.Start(t.Context(), actors.Config{Store: store, ReadOnly: true, Agents: []actors.Agent{today}})
		check(t, err)
		replay, err := reader.Session("s").Replay(t.Context(), actors.ReplayOptions{})
		check(t, errors.Join(err, reader.Shutdown(t.Context())))
		if replay.Difference == nil || !strings.Contains(replay.Difference.Text, test.want) || replay.CacheLoss != "" {
			t.Errorf("got %v and %q, want %q", replay.Difference, replay.CacheLoss, test.want)
		}
	}
}

func TestAStepNamesTheToolsThatASearchAdded(t *testing.T) {
	t.Parallel()
	var notes journal
	node := actortest.Start(t, actors.Agent{ToolSearch: true, Tools: []actors.Tool{notes.tool("rare")}}, usingWhatItIsTold)
	node.Session("s").Ask(`use search_tools {"query":"rare"}`)
	if step := stepsOf(t, node.Actors().Session("s"))[1]; step.Extends || !strings.Contains(step.Change, `"rare"`) {
		t.Errorf("got %+v", step)
	}
}

func TestALongPromptIsStoredSmallAndComesBackWhole(t *testing.T) {
	t.Parallel()
	store, system := memstore.New(), strings.Repeat("Be brief, and be kind. ", 2000)
	node := actortest.Start(t, actors.Agent{System: system}, echoing, withStore(store))
	node.Session("s").Ask("hi")
	session := node.Actors().Session("s")
	body, err := requestOf(t, session, stepsOf(t, session)[0].Row)
	check(t, err)
	equal(t, "the request", body, string(lastRequest(node).Body))
	if log, err := store.Read(t.Context(), "s", 0); err != nil || len(log.Frames) > len(system)/10 {
		t.Errorf("the log has %d bytes (%v)", len(log.Frames), err)
	}
}
