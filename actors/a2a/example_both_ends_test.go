package a2a_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/a2a"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/persistence/memstore"
)

// One node is served over A2A, and the agent of another calls it as a tool.
func Example() {
	ctx := context.Background()
	carrier, stopCarrier := scriptedNode(nil, doortest.Sequence(doortest.Say("It is at the Porto depot.")))
	defer stopCarrier()
	handler, err := a2a.New(carrier, httpapi.Config{Token: "made-up"}, a2a.Card{Name: "Carrier"})
	if err != nil {
		log.Fatal(err)
	}
	server := httptest.NewServer(handler)
	defer server.Close()

	askCarrier, err := a2a.Remote{Name: "ask_carrier", Description: "Ask about a parcel.", URL: server.URL, Token: "made-up"}.Tool()
	if err != nil {
		log.Fatal(err)
	}
	shop, stopShop := scriptedNode([]actors.Tool{askCarrier}, func(r doortest.Request) doortest.Reply {
		switch last := r.Last(); {
		case last.Role == "user":
			return doortest.Use("ask_carrier", `{"message":"Where is parcel 7?"}`)
		case strings.Contains(last.Text, "Porto"):
			return doortest.Say("Your parcel is in Porto.")
		default:
			return doortest.Say("The carrier does not know.")
		}
	})
	defer stopShop()

	result, err := shop.Session("ticket-7").Ask(ctx, "Where is my order?")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Text)
	// Output: Your parcel is in Porto.
}

// scriptedNode starts a node whose model follows a script.
func scriptedNode(tools []actors.Tool, script doortest.Script) (node *actors.Node, stop func()) {
	ctx := context.Background()
	provider, err := doortest.Start(script)
	if err != nil {
		log.Fatal(err)
	}
	agent := actors.Agent{Model: door.Model{Provider: door.OpenAI, Name: "scripted", BaseURL: provider.URL}, Tools: tools}
	node, err = actors.Start(ctx, actors.Config{Store: memstore.New(), Agents: []actors.Agent{agent}})
	if err != nil {
		log.Fatal(err)
	}
	return node, func() {
		_ = node.Shutdown(ctx)
		provider.Close()
	}
}
