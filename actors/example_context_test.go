package actors_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func ExampleAgent_toolSearch() {
	stock := actors.NewTool("stock", "Count the ink in stock.", func(context.Context, struct{}) (int, error) { return 12, nil })
	agent := actors.Agent{Tools: []actors.Tool{stock}, ToolSearch: true}
	ctx, node, stop := exampleNode(agent, doortest.Use("search_tools", `{"query":"ink"}`), doortest.Use("stock", "{}"), doortest.Say("We have 12."))
	defer stop()

	_, err := node.Session("s").Ask(ctx, "Is there ink?")
	exitOn(err)
	printRows(ctx, node.Session("s"))
	// Output:
	// User: Is there ink?
	// Assistant: search_tools {"query":"ink"}
	// Tool: You can now call: stock.
	// Assistant: stock {}
	// Tool: 12
	// Assistant: We have 12.
}

func ExampleSubtaskTools() {
	ctx, node, stop := exampleNode(actors.Agent{Tools: actors.SubtaskTools()},
		doortest.Use("open_subtask", `{"name":"count"}`),
		doortest.Use("close_subtask", `{"summary":"There are 12 bottles."}`),
		doortest.Say("We have 12."))
	defer stop()
	session := node.Session("s")

	_, err := session.Ask(ctx, "Count the ink.")
	exitOn(err)
	for row, err := range session.Transcript(ctx) {
		exitOn(err)
		if fold, ok := row.(messages.Fold); ok {
			fmt.Println("in place of the subtask's steps:", fold.Summary)
		}
	}
	// Output: in place of the subtask's steps: There are 12 bottles.
}

func ExampleHistoryTools() {
	ctx, node, stop := exampleNode(actors.Agent{Tools: actors.HistoryTools()},
		doortest.Say("Noted."),
		doortest.Use("search_history", `{"text":"order number"}`),
		doortest.Say("It is 4417."))
	defer stop()
	session := node.Session("s")

	for _, text := range []string{"My order number is 4417.", "Which is mine?"} {
		_, err := session.Ask(ctx, text)
		exitOn(err)
	}
	for row, err := range session.Transcript(ctx) {
		exitOn(err)
		if result, ok := row.(messages.Tool); ok {
			fmt.Println("the search found it:", strings.Contains(result.Summary, "4417"))
		}
	}
	// Output: the search found it: true
}

func ExampleSession_Survey() {
	ctx, node, stop := exampleNode(actors.Agent{}, doortest.Say("Ink is made of soot, glue and water."))
	defer stop()
	session := node.Session("s")
	_, err := session.Ask(ctx, "What is ink made of?")
	exitOn(err)

	survey, err := session.Survey(ctx)
	exitOn(err)
	for _, span := range survey.Spans { // each has its size in Tokens, of survey.Window
		fmt.Println(span.Kind+":", span.Preview)
	}
	// Output:
	// user: What is ink made of?
	// assistant: Ink is made of soot, glue and water.
}
