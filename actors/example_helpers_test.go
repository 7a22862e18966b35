package actors_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

// exampleNode runs an agent on a scripted model, which gives the replies in order.
func exampleNode(agent actors.Agent, replies ...doortest.Reply) (ctx context.Context, node *actors.Node, stop func()) {
	return exampleNodeOf(actors.Config{Agents: []actors.Agent{agent}}, replies...)
}

// exampleNodeOf is exampleNode for a whole configuration, to which it adds the store and the models.
func exampleNodeOf(config actors.Config, replies ...doortest.Reply) (ctx context.Context, node *actors.Node, stop func()) {
	provider, err := doortest.Start(doortest.Sequence(replies...))
	exitOn(err)
	config.Store = memstore.New()
	config.Models = []door.Model{{Provider: door.OpenAI, Name: "other", BaseURL: provider.URL}}
	for i := range config.Agents {
		config.Agents[i].Model = door.Model{Provider: door.Anthropic, Name: "scripted", BaseURL: provider.URL}
	}
	ctx = context.Background()
	node, err = actors.Start(ctx, config)
	exitOn(err)
	return ctx, node, func() {
		exitOn(node.Shutdown(ctx))
		provider.Close()
	}
}

func printRows(ctx context.Context, session *actors.Session) {
	for row, err := range session.Transcript(ctx) {
		exitOn(err)
		text := messages.Text(row)
		if reply, ok := row.(messages.Assistant); ok {
			for _, call := range reply.ToolCalls {
				text += call.Name + " " + call.Arguments
			}
		}
		fmt.Println(strings.TrimPrefix(fmt.Sprintf("%T:", row), "messages."), text)
	}
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
