package actors_test

import (
	"context"
	"reflect"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

var (
	searcher  = door.Model{Provider: door.Anthropic, Name: "claude-sonnet-5", ProviderTools: []door.ProviderTool{door.WebSearch}}
	webSearch = doortest.Run{Tool: doortest.WebSearch, Input: "tides", Sources: []doortest.Source{{URL: "https://example.org/tides", Title: "Tides"}}}
)

func TestAPausedTurnGoesOnAndItsCitationsReachEventsAndExports(t *testing.T) {
	t.Parallel()
	// The usage of such a reply adds up several passes, and says nothing of how full the window is.
	many := doortest.Usage{Input: 900_000}
	paused := doortest.Reply{Runs: []doortest.Run{{Tool: doortest.WebSearch, Input: "moon", Pending: true}}, Stop: doortest.Pause, Usage: many}
	node := actortest.Start(t, actors.Agent{Model: searcher}, doortest.Sequence(paused, doortest.Reply{Runs: []doortest.Run{webSearch}, Text: "Twice a day.", Usage: many}, say("ok")))
	s := node.Session("s")
	result := s.Ask("when?")
	answered(t, result, "Twice a day.")
	equal(t, "searches", result.Usage.Searches, 2)
	equal(t, "the role that the second request ends with", lastRequest(node).Last().Role, "assistant")

	s.Expect(messages.EventTurnEnded)
	var reply messages.Assistant
	for _, event := range s.Events() {
		if row, ok := event.Message.(messages.Assistant); ok {
			reply = row
		}
	}
	equal(t, "the citation", reply.Citations[0], messages.Citation{URL: "https://example.org/tides", Title: "Tides", End: len("Twice a day.")})
	if survey, err := node.Actors().Session("s").Survey(t.Context()); err != nil || survey.Tokens > 5000 {
		t.Errorf("the context is taken to be %+v, %v", survey, err)
	}

	imported := node.Session("imported")
	imported.Do(messages.Import{Rows: throughJSON(t, s.Transcript())})
	if back := rowsOf[messages.Assistant](imported.Transcript())[1]; !reflect.DeepEqual(back, reply) {
		t.Errorf("imported %+v, want %+v", back, reply)
	}
	answered(t, imported.Ask("sure?"), "ok")
	contains(t, "what the model is sent of an imported search", sent(lastRequest(node)), "url: https://example.org/tides")
}

func TestAGuardSeesWhatAProvidersToolDid(t *testing.T) {
	t.Parallel()
	redact := func(_ context.Context, text string) (string, error) {
		return strings.ReplaceAll(text, "tides", "*"), nil
	}
	node := actortest.Start(t, actors.Agent{Model: searcher, GuardReply: redact}, doortest.Sequence(doortest.Reply{Runs: []doortest.Run{webSearch}, Text: "Twice."}))
	s := node.Session("s")
	s.Ask("when?")
	reply := rowsOf[messages.Assistant](s.Transcript())[0]
	stored, err := messages.AppendCBOR(nil, reply)
	check(t, err)
	if strings.Contains(string(stored), "tides") || !reply.UsedProviderTools() {
		t.Errorf("stored %q", stored)
	}
	answered(t, s.Ask("again"), "Twice.")
}
