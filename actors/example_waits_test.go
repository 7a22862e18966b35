package actors_test

import (
	"context"
	"fmt"
	"time"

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

func ExamplePending() {
	render := actors.NewTool("render", "Render the film.", func(context.Context, struct{}) (string, error) {
		return "", actors.Pending("job-17") // the id that another service has given the work
	})
	render.PollEvery = 10 * time.Millisecond
	render.Poll = func(_ context.Context, job string, out *actors.Output) error {
		// While the job is still running, return actors.Pending(job) instead.
		_, err := fmt.Fprint(out, job, " is done")
		return err
	}
	ctx, node, stop := exampleNode(actors.Agent{Tools: []actors.Tool{render}}, doortest.Use("render", "{}"), doortest.Say("Here it is."))
	defer stop()

	_, err := node.Session("s").Ask(ctx, "Render it.")
	exitOn(err)
	printRows(ctx, node.Session("s"))
	// Output:
	// User: Render it.
	// Assistant: render {}
	// Tool: job-17 is done
	// Assistant: Here it is.
}

func Example_timer() {
	ctx, node, stop := exampleNode(actors.Agent{})
	defer stop()
	session := node.Session("s")

	_, err := session.Do(ctx, messages.Send{ID: "review", Text: "Review the year.", Cron: "0 9 2 JAN *", Zone: "Europe/Lisbon"})
	exitOn(err)
	status, err := session.Status(ctx)
	exitOn(err)
	fmt.Println(status.Timers[0].Command, status.Timers[0].Cron)

	_, err = session.Do(ctx, messages.Cancel{Command: "review"})
	exitOn(err)
	status, err = session.Status(ctx)
	exitOn(err)
	fmt.Println(len(status.Timers), "timers are left")
	// Output:
	// review 0 9 2 JAN *
	// 0 timers are left
}

func ExampleReminderTool() {
	agent := actors.Agent{Tools: []actors.Tool{actors.ReminderTool()}}
	ctx, node, stop := exampleNode(agent, doortest.Use("set_reminder", `{"note":"Trace the parcel.","inMinutes":60}`), doortest.Say("I will."))
	defer stop()
	session := node.Session("s")

	_, err := session.Ask(ctx, "Look again in an hour.")
	exitOn(err)
	status, err := session.Status(ctx)
	exitOn(err)
	fmt.Println(status.State, "with", len(status.Timers), "timer")
	// Output: idle with 1 timer
}
