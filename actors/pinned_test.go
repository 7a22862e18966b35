package actors_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func TestAPinnedResultOutlastsCompactionOnceAndWithinItsBound(t *testing.T) {
	type page struct {
		Name string `json:"name"`
	}
	var edition atomic.Value
	edition.Store("first")
	manual := actors.NewTool("manual", "", func(_ context.Context, in page) (string, error) {
		if in.Name == "missing" {
			return "", messages.ErrNotFound.Errorf("no such page")
		}
		return edition.Load().(string) + "-" + in.Name + strings.Repeat(" word", 8000) + " end-of-" + in.Name, nil
	})
	manual.Pinned = true
	agent := actors.Agent{Model: door.Model{Provider: door.Anthropic, Name: "m", ContextWindow: 60_000}, Tools: []actors.Tool{manual}}
	node := actortest.Start(t, agent, func(r doortest.Request) doortest.Reply {
		if last := r.Last(); last.Role == "user" && strings.HasPrefix(last.Text, "{") {
			return doortest.Use("manual", last.Text)
		}
		return doortest.Say("noted")
	})
	session := node.Session("s")
	holds := func(want map[string]int) {
		t.Helper()
		requests := node.Requests()
		for text, count := range want {
			if got := strings.Count(string(requests[len(requests)-1].Body), text); got != count {
				t.Errorf("the request has %q %d times, want %d", text, got, count)
			}
		}
	}
	compact := func() {
		t.Helper()
		for range 3 {
			session.Ask(strings.Repeat("chat ", 4000))
		}
		if result := session.Wait(session.Do(messages.CompactNow{})); result.Error != nil {
			t.Fatal(result.Error)
		}
		node.Stop()
		node.Restart()
		session.Ask("go on")
	}

	session.Ask(`{"name":"missing"}`)
	session.Ask(`{"name":"a"}`)
	session.Ask(`{ "name": "a" }`)
	holds(map[string]int{"first-a": 1, "end-of-a": 1, " word": 8000, "still in the context": 1})
	compact()
	holds(map[string]int{"first-a": 1, " word": 8000, "no such page": 0})

	edition.Store("second")
	session.Ask(`{"name":"a"}`)
	holds(map[string]int{"first-a": 0, "second-a": 1})
	session.Ask(`{"name":"b"}`)
	holds(map[string]int{"To make room": 0})
	session.Ask(`{"name":"c"}`)
	holds(map[string]int{"To make room": 1})
	compact()
	holds(map[string]int{"second-a": 0, "second-b": 1, "second-c": 1})
}

func TestAPinVoidsTheReasoningOfAnotherBranchThatItChanges(t *testing.T) {
	t.Parallel()
	for _, unpin := range []bool{false, true} {
		thought := func(doortest.Request) doortest.Reply { return doortest.Reply{Reasoning: "hm", Text: "ok"} }
		node := actortest.Start(t, actors.Agent{Model: door.Model{Effort: "high"}}, thought, actortest.Provider(doortest.BindReasoning()))
		s := node.Session("s")
		s.Ask("one")
		s.Ask("two")
		rows := s.Transcript()
		question, answer := rows[2].Head().ID, rows[3].Head().ID
		s.Do(messages.Pin{Row: question, Unpin: !unpin})
		s.Do(messages.FoldRows{From: question, SubtaskID: "part", Summary: "folded"})
		s.Ask("three")
		rows = s.Transcript()
		afterFold := rows[len(rows)-1].Head().ID

		// Before the fold, the model sees the question whether it is pinned or not.
		s.Do(messages.Select{Row: answer})
		s.Do(messages.Pin{Row: question, Unpin: unpin})
		s.Do(messages.Select{Row: afterFold})
		before := len(node.Requests())
		answered(t, s.Ask("four"), "ok") // the test kit fails on a request that the provider refuses
		equal(t, "requests", len(node.Requests())-before, 1)
		equal(t, "whether the question is sent", strings.Contains(sent(lastRequest(node)), "two"), !unpin)
	}
}
