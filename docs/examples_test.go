package docs_test

// This file holds the code that waits.md, sessions.md and testing.md quote, and runs it.

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAWebhookGivesADeferredToolItsResult(t *testing.T) {
	type order struct {
		Order string `json:"order"`
	}
	var sessionID, callID string
	askCarrier := func(_ context.Context, _, session, call string) error {
		sessionID, callID = session, call
		return nil
	}

	trace := actors.NewTool("trace", "Have the carrier trace a parcel.", func(ctx context.Context, in order) (string, error) {
		call := actors.InvocationOf(ctx)
		return "", askCarrier(ctx, in.Order, call.Session.ID(), call.Call.ID) // the webhook gives both back
	})
	trace.Deferred, trace.WaitTimeout = true, 72*time.Hour

	script := doortest.Sequence(doortest.Use("trace", `{"order":"7"}`), doortest.Say("It is in Porto."))
	kit := actortest.Start(t, actors.Agent{Tools: []actors.Tool{trace}}, script)
	receipt := kit.Session("s").Do(messages.Send{Text: "Where is order 7?"})
	kit.Session("s").Expect(messages.EventWaiting)
	kit.Stop()
	kit.Restart()

	ctx, node, deliveryID := t.Context(), kit.Actors(), "delivery-1"
	_, err := node.Session(sessionID).Do(ctx, messages.Resolve{ID: deliveryID, CallID: callID, Result: "At the Porto depot."})
	must(t, err)

	kit.Session("s").Wait(receipt)
	if told := kit.Requests()[1].Last().Text; !strings.Contains(told, "At the Porto depot.") {
		t.Errorf("the model was told %q", told)
	}
	_, err = node.Session(sessionID).Do(ctx, messages.Resolve{CallID: callID, Result: "Lost."})
	if !errors.Is(err, messages.ErrConflict) {
		t.Errorf("a second result gave %v", err)
	}
}

func TestAThreeDayWaitTakesNoTime(t *testing.T) {
	sign := actors.Tool{Name: "sign", Description: "Have the contract signed.", Deferred: true, WaitTimeout: 72 * time.Hour}
	script := doortest.Sequence(doortest.Use("sign", "{}"), doortest.Say("Nobody signed."))
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{sign}}, script, actortest.FrozenClock())
	session := node.Session("contract-1")

	receipt := session.Do(messages.Send{Text: "Get it signed."})
	session.Expect(messages.EventWaiting)
	node.Advance(71 * time.Hour)
	session.ExpectUnloaded()
	node.Advance(time.Hour)
	session.Wait(receipt)

	if told := node.Requests()[1].Last().Text; !strings.Contains(told, "No result came in time") {
		t.Errorf("the model was told %q", told)
	}
}

func TestAScheduleFiresUntilItIsCancelled(t *testing.T) {
	kit := actortest.Start(t, actors.Agent{}, doortest.Sequence(doortest.Say("All is well.")), actortest.FrozenClock())
	ctx, session := t.Context(), kit.Actors().Session("s")

	_, err := session.Do(ctx, messages.Send{ID: "briefing", Text: "Brief me.", Cron: "30 9 * * MON-FRI", Zone: "Europe/Lisbon"})
	must(t, err)
	for range 2 {
		kit.Advance(7 * 24 * time.Hour)
		kit.Session("s").Expect(messages.EventTurnEnded)
	}
	_, err = session.Do(ctx, messages.Cancel{Command: "briefing"})
	must(t, err)

	if status := kit.Session("s").Status(); status.Steps != 2 || len(status.Timers) != 0 {
		t.Errorf("two weeks, each missed whole, gave %d steps and left the timers %v", status.Steps, status.Timers)
	}
}

func TestSessionsAreFoundByStateAndLabel(t *testing.T) {
	agent := actors.Agent{Tools: []actors.Tool{{Name: "refund", Deferred: true}}, NeedsApproval: func(messages.ToolCall) bool { return true }}
	kit := actortest.Start(t, agent, doortest.Sequence(doortest.Use("refund", "{}")))
	ctx, node := t.Context(), kit.Actors()
	session := node.Session("waiting")
	kit.Session("idle").Do(messages.Configure{Labels: map[string]string{"team": "billing"}})
	kit.Session("waiting").Do(messages.Send{Text: "Refund me."})
	kit.Session("waiting").Expect(messages.EventApproval)
	exitOn := func(err error) { must(t, err) }

	_, err := session.Do(ctx, messages.Configure{Title: new("Double charge"), Labels: map[string]string{"team": "billing"}})
	exitOn(err)
	page, err := node.Find(ctx, actors.Query{State: actors.AwaitingApproval, Labels: map[string]string{"team": "billing"}, RecentFirst: true})
	must(t, err)

	if len(page.Sessions) != 1 || page.Sessions[0].Title != "Double charge" {
		t.Errorf("found %+v", page.Sessions)
	}
}

func TestABackgroundSubagentIsApprovedAtItsRootAndReports(t *testing.T) {
	audit := actors.Subagent{Name: "audit", Description: "Have the books audited.", Agent: "auditor", Background: true}.Tool()
	audit.WaitTimeout = 24 * time.Hour

	open := actors.NewTool("open_books", "Open the books.", func(context.Context, struct{}) (string, error) { return "balanced", nil })
	auditor := actors.Agent{Name: "auditor", Tools: []actors.Tool{open}, NeedsApproval: func(messages.ToolCall) bool { return true }}
	script := func(request doortest.Request) doortest.Reply {
		switch request.Last().Text {
		case "Start.":
			return doortest.Use("audit", `{"task":"Audit."}`)
		case "Audit.":
			return doortest.Use("open_books", "{}")
		}
		return doortest.Say("Done.")
	}
	addAuditor := actortest.Configure(func(c *actors.Config) { c.Agents = append(c.Agents, auditor) })
	root := actortest.Start(t, actors.Agent{Tools: []actors.Tool{audit}}, script, addAuditor).Session("root")

	root.Ask("Start.")
	asked := root.Expect(messages.EventApproval)
	if status := root.Status(); status.State != actors.AwaitingApproval || !slices.Equal(status.Subagents, []string{asked.Child}) {
		t.Errorf("the root is %s, with the subagents %v", status.State, status.Subagents)
	}
	root.Do(messages.Decide{CallID: asked.Call.ID, Allow: true})
	if command := root.Expect(messages.EventTurnStarted).Command; command != "report:"+asked.Child {
		t.Errorf("the next turn answers %q", command)
	}
}

// renderFarm has finished a job by the second time that it is asked.
type renderFarm struct{ asked int }

func (*renderFarm) Submit(_ context.Context, scene string) (job string, err error) {
	return "job-" + scene, nil
}

func (*renderFarm) Cancel(context.Context, string) error { return nil }

func (f *renderFarm) Result(_ context.Context, job string) (address string, err error) {
	if f.asked++; f.asked < 2 {
		return "", nil
	}
	return "/films/" + job, nil
}

func TestAToolIsPolledUntilItsWorkIsDone(t *testing.T) {
	type scene struct {
		Name string `json:"name"`
	}
	farm := &renderFarm{}

	render := actors.NewTool("render", "Render a scene.", func(ctx context.Context, in scene) (string, error) {
		job, err := farm.Submit(ctx, in.Name)
		return "", cmp.Or(err, actors.Pending(job))
	})
	render.Poll = func(ctx context.Context, job string, out *actors.Output) error {
		address, err := farm.Result(ctx, job)
		if err != nil || address == "" {
			return actors.Pending(job) // an error would end the call
		}
		_, err = out.WriteString(address)
		return err
	}
	render.Cancel = farm.Cancel

	script := doortest.Sequence(doortest.Use("render", `{"name":"dawn"}`), doortest.Say("It is ready."))
	kit := actortest.Start(t, actors.Agent{Tools: []actors.Tool{render}}, script)
	kit.Session("s").Ask("Render the dawn.")
	if got := kit.Requests()[1].Last().Text; got != "/films/job-dawn" {
		t.Errorf("the model got %q", got)
	}
}

func TestAToolRunsWithoutANode(t *testing.T) {
	type query struct {
		Item string `json:"item"`
	}
	stock := actors.NewTool("stock", "Count an item's stock.", func(_ context.Context, in query) (int, error) {
		return map[string]int{"ink": 12}[in.Item], nil
	})

	out, err := actortest.RunTool(t.Context(), stock, `{"item":"ink"}`)
	if err != nil || out.String() != "12" {
		t.Errorf("got %q and %v", out.String(), err)
	}
}
