package actors_test

import (
	"context"
	"fmt"
	"regexp"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func ExampleUpdateState() {
	type cart struct {
		Items []string `json:"items"`
	}
	type order struct {
		Item string `json:"item"`
	}
	add := actors.NewTool("add", "Put an item in the cart.", func(ctx context.Context, in order) (string, error) {
		return "added", actors.UpdateState(ctx, nil, func(c *cart) error { // nil is the tool's own session
			c.Items = append(c.Items, in.Item)
			return nil
		})
	})
	ctx, node, stop := exampleNode(actors.Agent{Tools: []actors.Tool{add}}, doortest.Use("add", `{"item":"ink"}`), doortest.Say("Added."))
	defer stop()
	session := node.Session("s")

	_, err := session.Ask(ctx, "I want ink.")
	exitOn(err)
	state, err := actors.ReadState[cart](ctx, session)
	exitOn(err)
	fmt.Println(state.Items)
	// Output: [ink]
}

func ExampleGuard() {
	cardNumber := regexp.MustCompile(`\d{16}`)
	agent := actors.Agent{GuardInput: func(_ context.Context, text string) (string, error) {
		return cardNumber.ReplaceAllString(text, "[card]"), nil
	}}
	ctx, node, stop := exampleNode(agent, doortest.Say("Thank you."))
	defer stop()

	_, err := node.Session("s").Ask(ctx, "Charge 4000000000000002, please.")
	exitOn(err)
	printRows(ctx, node.Session("s"))
	// Output:
	// User: Charge [card], please.
	// Assistant: Thank you.
}

func ExampleNode_Find() {
	ctx, node, stop := exampleNode(actors.Agent{})
	defer stop()
	for id, team := range map[string]string{"ticket-1": "billing", "ticket-2": "shipping", "ticket-3": "billing"} {
		_, err := node.Session(id).Do(ctx, messages.Configure{Labels: map[string]string{"team": team}})
		exitOn(err)
	}

	page, err := node.Find(ctx, actors.Query{Labels: map[string]string{"team": "billing"}})
	exitOn(err)
	for _, session := range page.Sessions {
		fmt.Println(session.ID, session.State)
	}
	// Output:
	// ticket-1 idle
	// ticket-3 idle
}

func ExampleSession_Replay() {
	ctx, node, stop := exampleNode(actors.Agent{System: "You work in a shop."}, doortest.Say("Hello."))
	defer stop()
	session := node.Session("s")
	_, err := session.Ask(ctx, "Hi.")
	exitOn(err)

	for _, options := range []actors.ReplayOptions{{}, {System: new("You work in a bank.")}} {
		replay, err := session.Replay(ctx, options)
		exitOn(err)
		fmt.Println("the same requests:", replay.Difference == nil)
	}
	// Output:
	// the same requests: true
	// the same requests: false
}
