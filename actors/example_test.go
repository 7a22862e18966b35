package actors_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

func ExampleStart() {
	provider, err := doortest.Start(doortest.Sequence(doortest.Say("It ships today."))) // a scripted model
	exitOn(err)
	defer provider.Close()

	ctx := context.Background()
	node, err := actors.Start(ctx, actors.Config{
		Store: memstore.New(),
		Agents: []actors.Agent{{
			System: "You work in a shop.",
			Model:  door.Model{Provider: door.OpenAI, Name: "scripted", BaseURL: provider.URL},
		}},
	})
	exitOn(err)
	result, err := node.Session("ticket-7").Ask(ctx, "Where is my order?")
	exitOn(err)
	fmt.Println(result.Text)
	exitOn(node.Shutdown(ctx))
	// Output: It ships today.
}

func ExampleNewTool() {
	type query struct {
		Item string `json:"item" jsonschema:"The item's name"`
		Shop string `json:"shop,omitempty"`
	}
	type stock struct {
		Count int `json:"count"`
	}
	tool := actors.NewTool("stock", "Count an item's stock.", func(ctx context.Context, in query) (stock, error) {
		return stock{Count: map[string]int{"ink": 12}[in.Item]}, nil
	})
	tool.Timeout, tool.Idempotent = 10*time.Second, true

	ctx, node, stop := exampleNode(actors.Agent{Tools: []actors.Tool{tool}}, doortest.Use("stock", `{"item":"ink"}`), doortest.Say("We have 12."))
	defer stop()
	_, err := node.Session("s").Ask(ctx, "Is there ink?")
	exitOn(err)
	printRows(ctx, node.Session("s"))
	// Output:
	// User: Is there ink?
	// Assistant: stock {"item":"ink"}
	// Tool: {"count":12}
	// Assistant: We have 12.
}

func ExampleOutput() {
	report := actors.Tool{
		Name:        "report",
		Description: "Make the monthly report.",
		Run: func(ctx context.Context, arguments json.RawMessage, out *actors.Output) error {
			fmt.Fprint(out, "Sales rose.")
			return out.Attach("sales.csv", strings.NewReader("month,sales\nMay,12\n"))
		},
	}
	ctx, node, stop := exampleNode(actors.Agent{Tools: []actors.Tool{report}}, doortest.Use("report", "{}"), doortest.Say("Here it is."))
	defer stop()
	_, err := node.Session("s").Ask(ctx, "Report, please.")
	exitOn(err)
	for row, err := range node.Session("s").Transcript(ctx) {
		exitOn(err)
		for _, file := range messages.Attachments(row) {
			fmt.Println(messages.Text(row), file.Filename, file.Size)
		}
	}
	// Output: Sales rose. sales.csv 19
}

func ExampleAgent_aroundTool() {
	wipe := actors.NewTool("wipe", "Erase the records.", func(context.Context, struct{}) (string, error) { return "erased", nil })
	agent := actors.Agent{Tools: []actors.Tool{wipe}}
	agent.AroundTool = func(ctx context.Context, call messages.ToolCall, run func(context.Context) error) error {
		if call.Name == "wipe" && actors.InvocationOf(ctx).Session.ID() != "admin" {
			return errors.New("only an administrator may do that")
		}
		return run(ctx)
	}
	ctx, node, stop := exampleNode(agent, doortest.Use("wipe", "{}"), doortest.Say("I may not."))
	defer stop()
	_, err := node.Session("guest").Ask(ctx, "Erase it all.")
	exitOn(err)
	printRows(ctx, node.Session("guest"))
	// Output:
	// User: Erase it all.
	// Assistant: wipe {}
	// Tool: only an administrator may do that
	// Assistant: I may not.
}

func ExampleSubagent() {
	helper := actors.Subagent{Name: "helper", Description: "Hand over a side task.", Inherit: true}
	ctx, node, stop := exampleNode(actors.Agent{Tools: []actors.Tool{helper.Tool()}},
		doortest.Use("helper", `{"task":"Check the sum."}`), doortest.Say("It is 56."), doortest.Say("No, 56."))
	defer stop()
	_, err := node.Session("s").Ask(ctx, "Is 7 times 8 54?")
	exitOn(err)
	for row, err := range node.Session("s").Transcript(ctx) {
		exitOn(err)
		if result, ok := row.(messages.Tool); ok {
			printRows(ctx, node.Session(result.ProcessID))
		}
	}
	// Output:
	// User: Is 7 times 8 54?
	// User: Check the sum.
	// Assistant: It is 56.
}

func ExampleHandoff() {
	toBilling := actors.Handoff{Name: "to_billing", Description: "Pass on a question about money.", Agent: "billing"}
	config := actors.Config{Agents: []actors.Agent{
		{Name: "reception", Tools: []actors.Tool{toBilling.Tool()}},
		{Name: "billing", System: "You settle bills."},
	}}
	ctx, node, stop := exampleNodeOf(config, doortest.Use("to_billing", "{}"), doortest.Say("I will refund that."))
	defer stop()
	session := node.Session("s")

	result, err := session.Ask(ctx, "I was charged twice.")
	exitOn(err)
	status, err := session.Status(ctx)
	exitOn(err)
	fmt.Println(status.Agent+":", result.Text)
	// Output: billing: I will refund that.
}

func ExampleSession_Ask() {
	ctx, node, stop := exampleNode(actors.Agent{}, doortest.Reply{Fault: doortest.HTTPError(doortest.Quota)}, doortest.Say("Hello."))
	defer stop()
	session := node.Session("s")

	result, err := session.Ask(ctx, "Hello?")
	if errors.Is(err, messages.ErrQuota) {
		fmt.Println("out of credit; the turn ended with:", result.Stop)
	}
	result, err = session.Ask(ctx, "And now?") // a failed turn leaves the session usable
	exitOn(err)
	fmt.Println(result.Text)
	// Output:
	// out of credit; the turn ended with: error
	// Hello.
}

func ExampleAskFor() {
	ctx, node, stop := exampleNode(actors.Agent{}, doortest.Say(`{"team":"billing","urgent":true}`))
	defer stop()
	session := node.Session("s")

	type triage struct {
		Team   string `json:"team" jsonschema:"billing or shipping"`
		Urgent bool   `json:"urgent"`
	}
	answer, _, err := actors.AskFor[triage](ctx, session, messages.Send{Text: "I was charged twice!"})
	exitOn(err)
	fmt.Printf("%+v\n", answer)
	// Output: {Team:billing Urgent:true}
}

func ExampleAnswerCheck() {
	ctx, node, stop := exampleNode(actors.Agent{}, doortest.Say(`{"stars":"four"}`), doortest.Say(`{"stars":4}`))
	defer stop()
	session := node.Session("s")
	ask := func(ctx context.Context, send messages.Send) (messages.Result, error) {
		receipt, err := session.Do(ctx, send)
		if err != nil {
			return messages.Result{}, err
		}
		return session.Wait(ctx, receipt.ID)
	}

	schema := json.RawMessage(`{"type":"object","properties":{"stars":{"type":"integer"}},"required":["stars"]}`)
	check, err := actors.NewAnswerCheck(schema)
	exitOn(err)
	send := messages.Send{Text: "Rate this review: Good ink.", Schema: schema}
	result, err := ask(ctx, send)
	exitOn(err)
	result, err = check.Correct(ctx, send, result, ask)
	exitOn(err)
	fmt.Println(result.Text, "after", result.Steps, "steps")
	// Output: {"stars":4} after 2 steps
}

func ExampleSession_Attach() {
	ctx, node, stop := exampleNode(actors.Agent{}, doortest.Say("You sold 12 in May."))
	defer stop()
	session := node.Session("s")

	file, err := session.Attach(ctx, "sales.csv", strings.NewReader("month,sales\nMay,12\n"))
	exitOn(err)
	receipt, err := session.Do(ctx, messages.Send{Text: "How did we do?", Attachments: []messages.Attachment{file}})
	exitOn(err)
	result, err := session.Wait(ctx, receipt.ID)
	exitOn(err)
	fmt.Println(result.Text)
	// Output: You sold 12 in May.
}

func ExampleSession_Do() {
	ctx, node, stop := exampleNode(actors.Agent{}, doortest.Say("It ships today."))
	defer stop()
	session := node.Session("s")

	for range 2 { // as when a queue delivers a message twice
		receipt, err := session.Do(ctx, messages.Send{ID: "email-1", Text: "Where is my order?"})
		exitOn(err)
		result, err := session.Wait(ctx, receipt.ID)
		exitOn(err)
		fmt.Println(receipt.Duplicate, result.Text)
	}
	// Output:
	// false It ships today.
	// true It ships today.
}

func ExampleSession_Turn() {
	ctx, node, stop := exampleNode(actors.Agent{}, doortest.Say("Ink is made of soot, glue and water."))
	defer stop()
	session := node.Session("s")

	receipt, err := session.Do(ctx, messages.Send{Text: "What is ink made of?"})
	exitOn(err)
	var shown string
	for event, err := range session.Turn(ctx, receipt) {
		exitOn(err)
		switch event.Kind {
		case messages.EventText:
			shown += event.Text
		case messages.EventDiscard:
			shown = ""
		case messages.EventTurnEnded:
			fmt.Println(shown, event.Result.Stop)
		}
	}
	// Output: Ink is made of soot, glue and water. done
}

func ExampleSession_Events() {
	ctx, node, stop := exampleNode(actors.Agent{}, doortest.Say("Hello."))
	defer stop()
	session := node.Session("s")
	_, err := session.Ask(ctx, "Hi.")
	exitOn(err)

	var cursor messages.Cursor
	for range 2 { // a subscriber that leaves after each row, and comes back
		for event, err := range session.Events(ctx, cursor) {
			exitOn(err)
			if cursor = event.Cursor; event.Kind == messages.EventMessage {
				fmt.Println(messages.Text(event.Message))
				break
			}
		}
	}
	// Output:
	// Hi.
	// Hello.
}

func Example_fork() {
	ctx, node, stop := exampleNode(actors.Agent{}, doortest.Say("Oslo or Lima?"), doortest.Say("Pack a coat."), doortest.Say("Pack a hat."))
	defer stop()
	trip := node.Session("trip")
	for _, text := range []string{"Plan a trip.", "Oslo."} {
		_, err := trip.Ask(ctx, text)
		exitOn(err)
	}

	rows, err := trip.Tree(ctx)
	exitOn(err)
	other := node.Session("other-trip")
	_, err = other.Do(ctx, messages.Fork{From: "trip", At: rows[1].ID})
	exitOn(err)
	_, err = other.Ask(ctx, "Lima.")
	exitOn(err)
	printRows(ctx, other)
	// Output:
	// User: Plan a trip.
	// Assistant: Oslo or Lima?
	// User: Lima.
	// Assistant: Pack a hat.
}

func Example_importAndExport() {
	ctx, node, stop := exampleNode(actors.Agent{})
	defer stop()
	session, file := node.Session("s"), new(bytes.Buffer)
	history := strings.NewReader(`[{"role":"user","content":"Hi."},{"role":"assistant","content":"Hello."}]`)

	rows, err := messages.ReadRows(history)
	exitOn(err)
	_, err = session.Do(ctx, messages.Import{Rows: rows})
	exitOn(err)
	for row, err := range session.Transcript(ctx) {
		exitOn(err)
		exitOn(json.NewEncoder(file).Encode(row))
	}

	rows, err = messages.ReadRows(file)
	exitOn(err)
	fmt.Println(len(rows), messages.Text(rows[1]))
	// Output: 2 Hello.
}

func Example_switchModel() {
	ctx, node, stop := exampleNode(actors.Agent{}, doortest.Say("Hello."))
	defer stop()
	session := node.Session("s")

	_, err := session.Do(ctx, messages.Configure{Model: new("openai/other")})
	exitOn(err)
	_, err = session.Ask(ctx, "Hi.")
	exitOn(err)
	status, err := session.Status(ctx)
	exitOn(err)
	fmt.Println(status.Model.Provider, status.Model.Model)
	// Output: openai other
}
