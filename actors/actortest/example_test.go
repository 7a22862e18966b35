package actortest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/filestore"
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

func ExampleRunTool() {
	type query struct {
		Item string `json:"item"`
	}
	stock := actors.NewTool("stock", "Count an item's stock.", func(_ context.Context, in query) (int, error) {
		return map[string]int{"ink": 12}[in.Item], nil
	})
	out, err := actortest.RunTool(context.Background(), stock, `{"item":"ink"}`)
	fmt.Println(out, err)
	// Output: 12 <nil>
}

func ExampleReplay() {
	t := exampleTest // this is the body of a test
	agent := actors.Agent{System: "You work in a shop.", Model: door.Model{Provider: door.Anthropic, Name: "scripted"}}

	folder := t.TempDir() // as a rule, one that `quire copy` has filled with real sessions
	store, err := filestore.Open(folder)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	onDisk := actortest.Configure(func(config *actors.Config) { config.Store = store })
	node := actortest.Start(t, agent, doortest.Sequence(doortest.Say("It ships today.")), onDisk)
	node.Session("ticket-7").Ask("Where is my order?")
	node.Stop()

	actortest.Replay(t, agent, folder) // this fails if the agent's prompt or tools have changed since
}

// exampleTest is lent to the examples that need one, since an example is given no *testing.T.
var exampleTest *testing.T

func TestTheExamplesThatNeedATest(t *testing.T) {
	exampleTest = t
	ExampleStart()
	ExampleReplay()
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
