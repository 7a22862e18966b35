package actors_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func preparing(prepare func(context.Context) (actors.Setup, error)) actortest.Option {
	return actortest.Configure(func(c *actors.Config) { c.Prepare = prepare })
}

func tenant(node *actortest.Node, name string) *actortest.Session {
	s := node.Session(name)
	s.Do(messages.Configure{Labels: map[string]string{"tenant": name}})
	return s
}

func keyFor(provider door.Provider, key string) map[door.Provider]string {
	return map[door.Provider]string{provider: key}
}

func keyOf(r doortest.Request) string {
	return r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func TestEachTenantHasItsOwnPromptToolsAndKey(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model door.Model) {
		var ran journal
		script := func(r doortest.Request) doortest.Reply {
			if r.Last().Role == "user" {
				return use("of_a", `{"text":"`+keyOf(r)+`"}`)
			}
			return say(r.Last().Text)
		}
		agent := actors.Agent{System: "Base.", Model: model, Tools: []actors.Tool{ran.tool("common")}}
		node := actortest.Start(t, agent, script, preparing(func(ctx context.Context) (actors.Setup, error) {
			name := actors.InvocationOf(ctx).Label("tenant")
			return actors.Setup{Instructions: "For " + name + ".", Tools: []actors.Tool{ran.tool("of_" + name)}, Keys: keyFor(model.Provider, "key-"+name)}, nil
		}))
		tenant(node, "a").Ask("go")
		refusal := tenant(node, "b").Ask("go").Text
		if ran.sorted() != "key-a" || !strings.Contains(refusal, "The tools are: common, of_b.") {
			t.Errorf("the tool ran for %q, and b was told %q", ran.sorted(), refusal)
		}
		for i, r := range node.Requests() {
			name := []string{"a", "a", "b", "b"}[i]
			if r.System != "Base.\n\nFor "+name+"." || !slices.Equal(r.Tools, []string{"common", "of_" + name}) || keyOf(r) != "key-"+name {
				t.Errorf("request %d has the prompt %q, the tools %q and the key %q", i, r.System, r.Tools, keyOf(r))
			}
		}
	})
}

func TestATenantsKeyGoesOnlyToItsModel(t *testing.T) {
	t.Parallel()
	script := func(r doortest.Request) doortest.Reply {
		if r.Model == "large" {
			return doortest.Reply{Fault: doortest.HTTPError(doortest.Quota)}
		}
		return say("ok")
	}
	agent := actors.Agent{Model: door.Model{Name: "small"}, Fallbacks: []door.Model{{Provider: door.OpenAI, Name: "spare"}}}
	node := actortest.Start(t, agent, script, actortest.Configure(func(c *actors.Config) { c.Models = []door.Model{{Name: "large"}} }),
		preparing(func(context.Context) (actors.Setup, error) {
			return actors.Setup{Model: "anthropic/large", Keys: map[door.Provider]string{door.Anthropic: "own", door.OpenAI: "unused"}}, nil
		}))
	node.Session("s").Ask("go")
	var seen []string
	for _, r := range node.Requests() {
		seen = append(seen, r.Model+" "+keyOf(r))
	}
	if !slices.Equal(seen, []string{"large own", "spare "}) {
		t.Errorf("the requests were %q", seen)
	}
}

func TestOneTenantsRateLimitHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	script := func(r doortest.Request) doortest.Reply {
		if keyOf(r) == "a" {
			return doortest.Reply{Fault: doortest.RateLimited(time.Minute)}
		}
		return say("ok")
	}
	node := actortest.Start(t, actors.Agent{}, script, actortest.FrozenClock(), preparing(func(ctx context.Context) (actors.Setup, error) {
		return actors.Setup{Keys: keyFor(door.Anthropic, actors.InvocationOf(ctx).Label("tenant"))}, nil
	}))
	tenant(node, "a").Do(messages.Send{Text: "go"})
	node.Session("a").Expect(messages.EventRetry)
	if result := tenant(node, "b").Ask("go"); result.Text != "ok" {
		t.Errorf("got %+v", result)
	}
}

func TestATurnThatCannotBePreparedFailsAndSaysWhy(t *testing.T) {
	t.Parallel()
	var ran journal
	setupOf := func(setup actors.Setup) func() (actors.Setup, error) {
		return func() (actors.Setup, error) { return setup, nil }
	}
	for want, prepare := range map[string]func() (actors.Setup, error){
		"quota: out of credit":       func() (actors.Setup, error) { return actors.Setup{}, messages.ErrQuota.Errorf("out of credit") },
		"be prepared: no such row":   func() (actors.Setup, error) { return actors.Setup{}, errors.New("no such row") },
		"be prepared: it panicked":   func() (actors.Setup, error) { panic("the key") },
		`no model "x"`:               setupOf(actors.Setup{Model: "x"}),
		"two tools have this name":   setupOf(actors.Setup{Tools: []actors.Tool{ran.tool("common")}}),
		`there is no agent "nobody"`: setupOf(actors.Setup{Tools: []actors.Tool{actors.Handoff{Name: "h", Agent: "nobody"}.Tool()}}),
	} {
		node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{ran.tool("common")}}, echoing,
			preparing(func(context.Context) (actors.Setup, error) { return prepare() }))
		if result := node.Session("s").Ask("go"); result.Error == nil || !strings.Contains(result.Error.Error(), want) || len(node.Requests()) > 0 {
			t.Errorf("got %+v, want %q", result, want)
		}
	}
}

func TestAPreparationThatIsUnavailableIsTriedAgain(t *testing.T) {
	t.Parallel()
	var tries atomic.Int32
	node := actortest.Start(t, actors.Agent{}, echoing, preparing(func(context.Context) (actors.Setup, error) {
		if tries.Add(1) == 1 {
			return actors.Setup{}, messages.ErrUnavailable
		}
		return actors.Setup{}, nil
	}))
	if result := node.Session("s").Ask("go"); result.Text != "re: go" {
		t.Errorf("got %+v", result)
	}
}

func TestAHookThatHangsHoldsUpNeitherACancelNorAShutdown(t *testing.T) {
	t.Parallel()
	hook := newGate()
	defer hook.open()
	node := actortest.Start(t, actors.Agent{}, echoing, preparing(func(context.Context) (actors.Setup, error) {
		hook.pass(context.Background())
		return actors.Setup{}, nil
	}))
	s := node.Session("s")
	receipt := s.Do(messages.Send{Text: "go"})
	<-hook.reached
	s.Do(messages.Cancel{})
	if result := s.Wait(receipt); result.Stop != messages.StopCancelled {
		t.Errorf("got %+v", result)
	}
	s.Do(messages.Send{Text: "again"})
	node.Stop()
}

func TestAPreparedToolsResultFromOutsideIsTakenAfterARestart(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{}, doortest.Sequence(use("sign", "{}"), say("done")), preparing(func(context.Context) (actors.Setup, error) {
		return actors.Setup{Tools: []actors.Tool{{Name: "sign", Deferred: true, TrustResult: true}}}, nil
	}))
	s := node.Session("s")
	receipt := s.Do(messages.Send{Text: "go"})
	call := s.Expect(messages.EventWaiting).Call
	node.Crash()
	node.Restart()
	s.Do(messages.Resolve{CallID: call.ID, Result: "signed"})
	s.Wait(receipt)
	if told := node.Requests()[1].Last().Text; told != "signed" {
		t.Errorf("the model was told %q", told)
	}
}

func TestAHandoffKeepsTheHistoryAndATenantsInstructionsThroughACrash(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model door.Model) {
		var ran journal
		front := actors.Agent{Name: "front", System: "Front.", Model: model, Tools: []actors.Tool{actors.Handoff{Name: "to_back", Agent: "back"}.Tool()}}
		back := actors.Agent{Name: "back", System: "Back.", Model: model, Tools: []actors.Tool{ran.tool("refund")}}
		node := actortest.Start(t, front, doortest.Sequence(use("to_back", "{}"), say("hello")),
			actortest.Configure(func(c *actors.Config) { c.Agents = append(c.Agents, back) }),
			preparing(func(ctx context.Context) (actors.Setup, error) {
				return actors.Setup{Instructions: "Acme, at " + actors.InvocationOf(ctx).Agent}, nil
			}))
		s := node.Session("s")
		node.CrashAfter(func(e messages.Event) bool {
			return e.Kind == messages.EventMessage && strings.Contains(messages.Text(e.Message), "handed over")
		})
		receipt := s.Do(messages.Send{Text: "go"})
		node.Restart()
		s.Wait(receipt)
		next := node.Requests()[1]
		if next.System != "Back.\n\nAcme, at back" || !slices.Equal(next.Tools, []string{"refund"}) || next.Messages[0].Text != "go" || s.Status().Agent != "back" {
			t.Errorf("the next request has the prompt %q and the tools %q", next.System, next.Tools)
		}
	})
}

func TestAHandoffFollowsRewindsAndForks(t *testing.T) {
	t.Parallel()
	front := actors.Agent{Name: "front", Tools: []actors.Tool{actors.Handoff{Name: "to_back", Agent: "back"}.Tool()}}
	node := actortest.Start(t, front, doortest.Sequence(use("to_back", "{}"), say("hello")),
		withAgents(front, actors.Agent{Name: "back", System: "Back."}, actors.Agent{Name: "other", System: "Other."}))
	s := node.Session("s")
	s.Do(messages.Configure{System: new("Mine.")})
	s.Ask("go")
	rows := s.Transcript()
	before, after := rows[0].Head().ID, rows[len(rows)-1].Head().ID
	promptAfter := func(id string, commands ...messages.Command) string {
		for _, command := range commands {
			node.Session(id).Do(command)
		}
		node.Session(id).Ask("and now?")
		return lastRequest(node).System
	}
	equal(t, "a fork from before it", promptAfter("early", messages.Fork{From: "s", At: before}), "Mine.")
	equal(t, "a rewind in a fork", promptAfter("late", messages.Fork{From: "s"}, messages.Select{Row: before}), "Mine.")
	equal(t, "a rewind", promptAfter("s", messages.Select{Row: before}), "Mine.")
	equal(t, "its branch again", promptAfter("s", messages.Select{Row: after}), "Back.")
	for _, id := range []string{"late", "s"} {
		promptAfter(id, messages.Select{Row: after})
		report, err := node.Actors().Session(id).Replay(t.Context(), actors.ReplayOptions{Agent: new("front")})
		check(t, err)
		equal(t, "a replay from the first agent", report.Difference, nil)
	}
	equal(t, "the host's later choice", promptAfter("s", messages.Configure{Agent: new("other")}, messages.Select{}), "Other.")
}

func TestARewindPastAHandoffKeepsAModelThatTheHostChoseSince(t *testing.T) {
	t.Parallel()
	front := actors.Agent{Name: "front", Tools: []actors.Tool{actors.Handoff{Name: "to_back", Agent: "back"}.Tool()}}
	back := actors.Agent{Name: "back", Fallbacks: []door.Model{{Provider: door.OpenAI, Name: "of-back"}}}
	front.Fallbacks = []door.Model{{Provider: door.OpenAI, Name: "of-both"}}
	back.Fallbacks = append(back.Fallbacks, front.Fallbacks...)
	for chosen, want := range map[string]string{"of-both": "of-both", "of-back": "scripted"} {
		node := actortest.Start(t, front, doortest.Sequence(use("to_back", "{}"), say("hello")), withAgents(front, back))
		s := node.Session("s")
		s.Ask("go")
		s.Do(messages.Configure{Model: new("openai/" + chosen)})
		s.Do(messages.Select{})
		s.Ask("and now?")
		equal(t, "the agent", s.Status().Agent, "front")
		equal(t, "the model", s.Status().Model.Model, want)
	}
}

func TestSubscribersSeeProgressAndTheModelDoesNot(t *testing.T) {
	t.Parallel()
	seen := newGate()
	scan := actors.NewTool("scan", "", func(ctx context.Context, _ struct{}) (string, error) {
		actors.InvocationOf(ctx).Output.Progress("halfway"+strings.Repeat("é", 1000), 1, 2)
		seen.pass(ctx)
		return "scanned", nil
	})
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{scan}}, doortest.Sequence(use("scan", "{}"), say("done")))
	s := node.Session("s")
	receipt := s.Do(messages.Send{Text: "go"})
	event := s.Expect(messages.EventProgress)
	if len(event.Text) != 1023 || event.Call.Name != "scan" || event.Progress != (messages.Progress{Done: 1, Total: 2}) {
		t.Errorf("got %+v", event)
	}
	seen.open()
	s.Wait(receipt)
	if strings.Contains(string(node.Requests()[1].Body), "halfway") {
		t.Error("the model saw the progress")
	}
}

func TestATenantThatIsRateLimitedHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	var isLifted atomic.Bool
	node := actortest.Start(t, actors.Agent{}, func(r doortest.Request) doortest.Reply {
		if keyOf(r) == "key-limited" && !isLifted.Load() {
			return doortest.Reply{Fault: doortest.RateLimited(20 * time.Second)}
		}
		return say("ok")
	}, actortest.FrozenClock(), withLimits(actors.Limits{CallsPerProvider: 2}), preparing(func(ctx context.Context) (actors.Setup, error) {
		name, _, _ := strings.Cut(actors.InvocationOf(ctx).Session.ID(), ".")
		return actors.Setup{Keys: keyFor(door.Anthropic, "key-"+name)}, nil
	}))
	waiting := map[*actortest.Session]messages.Receipt{}
	for _, id := range []string{"limited.1", "limited.2"} {
		s := node.Session(id)
		waiting[s] = s.Do(messages.Send{Text: "hi"})
		s.Expect(messages.EventRetry)
	}
	answered(t, node.Session("other.1").Ask("hi"), "ok")
	isLifted.Store(true)
	node.Advance(time.Minute)
	for s, receipt := range waiting {
		answered(t, s.Wait(receipt), "ok")
	}
}
