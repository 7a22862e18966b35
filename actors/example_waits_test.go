package actors_test

import (
	"context"
	"fmt"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func ExampleAgent_needsApproval() {
	refund := actors.NewTool("refund", "Refund the order.", func(context.Context, struct{}) (string, error) { return "refunded", nil })
	agent := actors.Agent{Tools: []actors.Tool{refund}, NeedsApproval: func(call messages.ToolCall) bool { return call.Name == "refund" }}
	ctx, node, stop := exampleNode(agent, doortest.Use("refund", "{}"), doortest.Say("It is done."))
	defer stop()
	session := node.Session("s")

	receipt, err := session.Do(ctx, messages.Send{Text: "Refund me."})
	exitOn(err)
	for event, err := range session.Turn(ctx, receipt) {
		exitOn(err)
		switch event.Kind {
		case messages.EventApproval:
			fmt.Println("allowing", event.Call.Name)
			_, err = session.Do(ctx, messages.Decide{CallID: event.Call.ID, Allow: true})
			exitOn(err)
		case messages.EventTurnEnded:
			fmt.Println(event.Result.Text)
		}
	}
	// Output:
	// allowing refund
	// It is done.
}

func ExampleTool_deferred() {
	trace := actors.Tool{Name: "trace", Description: "Have the carrier trace the parcel.", Deferred: true}
	ctx, node, stop := exampleNode(actors.Agent{Tools: []actors.Tool{trace}}, doortest.Use("trace", "{}"), doortest.Say("It is in Porto."))
	defer stop()
	session := node.Session("s")

	receipt, err := session.Do(ctx, messages.Send{Text: "Where is my parcel?"})
	exitOn(err)
	for event, err := range session.Turn(ctx, receipt) {
		exitOn(err)
		if event.Kind == messages.EventWaiting { // a webhook could do this days later, on any node
			_, err = session.Do(ctx, messages.Resolve{CallID: event.Call.ID, Result: "At the Porto depot."})
			exitOn(err)
		}
	}
	printRows(ctx, session)
	// Output:
	// User: Where is my parcel?
	// Assistant: trace {}
	// Tool: At the Porto depot.
	// Assistant: It is in Porto.
}
