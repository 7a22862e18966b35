package cluster_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/cluster"
	"github.com/quire/quire/door"
	"github.com/quire/quire/persistence/pgstore"
)

func ExampleNew() {
	ctx := context.Background()
	agents := []actors.Agent{{Model: door.Model{Provider: door.Ollama, Name: "qwen3"}}}

	store, err := pgstore.Open(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	peers, err := cluster.New(cluster.Config{Listen: "10.0.0.5:7400", CertFile: "node.pem", KeyFile: "node.key", CAFile: "ca.pem"})
	if err != nil {
		log.Fatal(err)
	}
	node, err := actors.Start(ctx, actors.Config{Store: store, Cluster: peers, Agents: agents})
	if err != nil {
		log.Fatal(err)
	}

	// The session may be on any node.
	result, err := node.Session("ticket-42").Ask(ctx, "Where is my order?")
	fmt.Println(result.Text, err)

	if err := node.Shutdown(ctx); err != nil {
		log.Print(err)
	}
}
