package actors_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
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
		var picture bytes.Buffer
		check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 3))))
		file, err := node.Actors().Session("s").Attach(t.Context(), "a.png", &picture)
		check(t, err)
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
