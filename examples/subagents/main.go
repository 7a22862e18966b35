// Subagents fans a question out to three child sessions, which run at once.
// The parent sees only their answers, and each child's transcript is kept.
package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/examples/internal/scripted"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	model, stop := scripted.Model(script)
	defer stop()
	research := actors.Subagent{Name: "research", Description: "Have one question researched.", Agent: "researcher"}
	node, err := actors.Start(ctx, actors.Config{Store: memstore.New(), Agents: []actors.Agent{
		{Name: "planner", Model: model, Tools: []actors.Tool{research.Tool()}, MaxSubagents: 5},
		{Name: "researcher", Model: model, System: "Answer in one line.", TurnBudget: actors.Budget{Steps: 10}},
	}})
	if err != nil {
		return err
	}
	session := node.Session("trip")
	result, err := session.Ask(ctx, "Which currencies do I need for Japan, Peru and Norway?")
	if err != nil {
		return err
	}
	fmt.Println("planner:", result.Text)

	var children []string
	for row, err := range session.Transcript(ctx) {
		if err != nil {
			return err
		}
		if result, ok := row.(messages.Tool); ok {
			var texts []string
			for row, err := range node.Session(result.ProcessID).Transcript(ctx) {
				if err != nil {
					return err
				}
				texts = append(texts, messages.Text(row))
			}
			children = append(children, "researcher: "+strings.Join(texts, " -> "))
		}
	}
	slices.Sort(children) // results are stored as they finish
	fmt.Println(strings.Join(children, "\n"))
	return node.Shutdown(ctx)
}

// script plays both agents. Children run in any order, so it answers by what it is asked.
func script(r doortest.Request) doortest.Reply {
	switch {
	case len(r.Tools) == 0:
		return doortest.Say(map[string]string{"Japan": "yen", "Peru": "sol", "Norway": "krone"}[r.Last().Text])
	case r.Last().Role == "user":
		return doortest.Reply{Calls: []doortest.Call{
			{Name: "research", Arguments: `{"task":"Japan"}`},
			{Name: "research", Arguments: `{"task":"Peru"}`},
			{Name: "research", Arguments: `{"task":"Norway"}`},
		}}
	}
	answers := r.Messages[len(r.Messages)-3:]
	return doortest.Say(fmt.Sprintf("Take %s, %s and %s.", answers[0].Text, answers[1].Text, answers[2].Text))
}
