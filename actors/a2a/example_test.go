package a2a_test

import (
	"log"
	"net/http"
	"os"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/a2a"
	"github.com/quire/quire/actors/httpapi"
)

func ExampleNew() {
	var node *actors.Node // from actors.Start
	config := httpapi.Config{Token: os.Getenv("AGENT_TOKEN"), Hosts: []string{"agents.example.com"}}
	handler, err := a2a.New(node, config, a2a.Card{Name: "Returns", Description: "Arranges returns and refunds."})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/returns/", http.StripPrefix("/returns", handler))
}

func ExampleRemote() {
	var agent actors.Agent
	carrier, err := a2a.Remote{
		Name: "ask_carrier", Description: "Ask the carrier's agent about a parcel.",
		URL: "https://carrier.example.com/a2a", Token: os.Getenv("CARRIER_TOKEN"),
	}.Tool()
	if err != nil {
		log.Fatal(err)
	}
	agent.Tools = append(agent.Tools, carrier)
}
