package httpapi_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func TestWhatPeopleDoInMidTurnCanBeReadBack(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	pay := actors.NewTool("pay", "", func(ctx context.Context, _ struct{ Sum int }) (string, error) {
		await(ctx, release)
		return "paid", nil
	})
	call := func(id string) doortest.Call { return doortest.Call{ID: id, Name: "pay", Arguments: `{"Sum":1}`} }
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{pay}, NeedsApproval: func(messages.ToolCall) bool { return true }},
		doortest.Sequence(doortest.Reply{Calls: []doortest.Call{call("allowed"), call("edited"), call("denied")}}, doortest.Say("ok")))
	s, session := serve(t, node.Actors(), httpapi.Config{}), node.Session("s")
	s.call("GET /v1/sessions/s/interventions", "").is(404)
	receipt := session.Do(messages.Send{Text: "go"})
	for range 3 {
		session.Expect(messages.EventApproval)
	}
	session.Do(messages.Decide{CallID: "allowed", Allow: true})
	session.Do(messages.Decide{CallID: "edited", Allow: true, Arguments: `{"Sum":2}`})
	session.Do(messages.Decide{CallID: "denied"})
	session.Do(messages.Send{ID: "later", Text: strings.Repeat("é", 1001)})
	session.Do(messages.Send{ID: "now", Text: "hurry", Steer: true})
	session.Do(messages.CompactNow{ID: "tidy"})

	status := as[actors.Status](s.call("GET /v1/sessions/s", "").is(200))
	equal(t, "the edited calls", fmt.Sprint(status.Edited), `[{edited pay {"Sum":2}}]`)
	equal(t, "the queue", encode(status.Queue), encode([]messages.Queued{
		{Command: "later", Preview: strings.Repeat("é", 1000) + "…"}, {Command: "now", Steer: true, Preview: "hurry"}, {Command: "tidy", Compact: true},
	}))
	session.Do(messages.Cancel{Command: "later"})
	session.Do(messages.Cancel{Command: "tidy"})
	close(release)
	session.Wait(receipt)

	names := map[string]string{}
	for _, row := range session.Transcript() {
		names[row.Head().ID] = messages.Text(row)
		if result, isResult := row.(messages.Tool); isResult {
			names[result.ID] = result.CallID
		}
	}
	found := map[string]httpapi.Intervention{}
	for _, done := range as[httpapi.InterventionsBody](s.call("GET /v1/sessions/s/interventions", "").is(200)).Rows {
		name := names[done.Row]
		done.Row = ""
		found[name] = done
	}
	equal(t, "the interventions", encode(found), encode(map[string]httpapi.Intervention{
		"edited": {Arguments: `{"Sum":2}`}, "denied": {Denied: true}, "hurry": {Steered: true},
	}))
}
