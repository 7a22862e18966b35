package actortest_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func ExampleStart() {
	t := exampleTest // this is the body of a test
	node := actortest.Start(t, actors.Agent{System: "You work in a shop."}, doortest.Sequence(
		doortest.Reply{Fault: doortest.HTTPError(doortest.Overloaded)},
		doortest.Say("It ships today."),
	))
	result := node.Session("ticket-7").Ask("Where is my order?")
	if result.Text != "It ships today." || len(node.Requests()) != 2 {
		t.Errorf("got %+v after %d requests", result, len(node.Requests()))
	}
}

// exampleTest is lent to ExampleStart, since an example is given no *testing.T.
var exampleTest *testing.T

func TestTheExampleOfStart(t *testing.T) {
	exampleTest = t
	ExampleStart()
}

func TestAnApprovalThatWasPendingAtACrashCanBeDenied(t *testing.T) {
	t.Parallel()
	refund := actors.NewTool("refund", "Refund the order.", func(context.Context, struct{}) (string, error) {
		t.Error("the refund ran")
		return "", nil
	})
	agent := actors.Agent{Tools: []actors.Tool{refund}, NeedsApproval: func(messages.ToolCall) bool { return true }}
	node := actortest.Start(t, agent, doortest.Sequence(doortest.Use("refund", "{}"), doortest.Say("Sorry.")))
	session := node.Session("s")

	node.CrashAfter(func(e messages.Event) bool { return e.Kind == messages.EventApproval })
	receipt := session.Do(messages.Send{Text: "Refund me."})
	node.Restart()
	call := session.Expect(messages.EventApproval).Call
	session.Do(messages.Decide{CallID: call.ID, Reason: "It is too late."})

	session.Wait(receipt)
	if told := node.Requests()[1].Last().Text; !strings.Contains(told, "It is too late.") {
		t.Errorf("the model was told %q", told)
	}
}

func TestAFrozenClockTimesAToolOutAtOnce(t *testing.T) {
	t.Parallel()
	hang := actors.NewTool("hang", "Never answer.", func(ctx context.Context, _ struct{}) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	})
	script := doortest.Sequence(doortest.Use("hang", "{}"), doortest.Say("It is stuck."))

	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{hang}}, script, actortest.FrozenClock())
	session := node.Session("s")
	receipt := session.Do(messages.Send{Text: "Go."})
	session.Expect(messages.EventToolStarted)
	node.Advance(5 * time.Minute)
	session.Wait(receipt)

	if told := node.Requests()[1].Last().Text; !strings.Contains(told, "timed out after 5m") {
		t.Errorf("the model was told %q", told)
	}
}
