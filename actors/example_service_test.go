package actors_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func ExampleConfig_prepare() {
	config := actors.Config{
		Agents: []actors.Agent{{System: "You work in a shop."}},
		Prepare: func(ctx context.Context) (actors.Setup, error) {
			language := actors.InvocationOf(ctx).Label("language")
			return actors.Setup{Instructions: "Answer in " + language + "."}, nil
		},
	}
	ctx, node, stop := exampleNodeOf(config, doortest.Say("Olá."))
	defer stop()
	session := node.Session("s")

	_, err := session.Do(ctx, messages.Configure{Labels: map[string]string{"language": "Portuguese"}})
	exitOn(err)
	_, err = session.Ask(ctx, "Hi.")
	exitOn(err)
	prompt, err := session.Prompt(ctx)
	exitOn(err)
	fmt.Println(prompt.System)
	// Output:
	// You work in a shop.
	//
	// Answer in Portuguese.
}

func ExampleConfig_bill() {
	charges := make(chan actors.Charge, 1)
	config := actors.Config{
		Agents: []actors.Agent{{}},
		Bill: func(_ context.Context, charge actors.Charge) error {
			charges <- charge // a real hook stores it under charge.ID, so that a repeat counts once
			return nil
		},
	}
	ctx, node, stop := exampleNodeOf(config, doortest.Reply{Text: "Hello.", Usage: doortest.Usage{Input: 120, Output: 8}})
	defer stop()
	session := node.Session("s")

	_, err := session.Do(ctx, messages.Configure{Labels: map[string]string{"tenant": "stationers"}})
	exitOn(err)
	_, err = session.Ask(ctx, "Hi.")
	exitOn(err)
	charge := <-charges
	fmt.Println(charge.Labels["tenant"], charge.Usage.Input, charge.Usage.Output)
	// Output: stationers 120 8
}

func ExampleBudget() {
	look := actors.NewTool("look", "Look on the next shelf.", func(context.Context, struct{}) (string, error) { return "not here", nil })
	agent := actors.Agent{Tools: []actors.Tool{look}, TurnBudget: actors.Budget{Steps: 3}}
	ctx, node, stop := exampleNode(agent, doortest.Use("look", "{}")) // a model that never gives up
	defer stop()

	result, err := node.Session("s").Ask(ctx, "Find the ink.")
	fmt.Println(errors.Is(err, messages.ErrBudget), result.Stop, result.Steps)
	// Output: true step_limit 3
}

func ExampleNode_Borrow() {
	ctx, node, stop := exampleNode(actors.Agent{}, doortest.Say("That is a long letter."))
	defer stop()
	body := strings.NewReader(strings.Repeat("Dear shop, ", 10_000)) // as of a request to your own server

	loan, err := node.Borrow(ctx, body.Size())
	exitOn(err)
	defer loan.Release()
	text, err := io.ReadAll(body)
	exitOn(err)
	result, err := node.Session("s").Ask(loan.Context(), string(text))
	exitOn(err)
	fmt.Println(result.Text)
	// Output: That is a long letter.
}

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

func ExampleSession_WriteRequest() {
	ctx, node, stop := exampleNode(actors.Agent{}, doortest.Say("Hello."))
	defer stop()
	session := node.Session("s")
	_, err := session.Ask(ctx, "Hi.")
	exitOn(err)

	steps, err := session.Steps(ctx)
	exitOn(err)
	var body bytes.Buffer
	exitOn(session.WriteRequest(ctx, &body, steps[0].Row))

	var request struct{ Model string }
	exitOn(json.Unmarshal(body.Bytes(), &request))
	fmt.Println(request.Model)
	// Output: scripted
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
