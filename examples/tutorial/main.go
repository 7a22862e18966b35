// Shop is the support agent that docs/tutorial.md builds.
package main

import (
	"context"
	"errors"
	"flag"
	"log"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/persistence/filestore"
)

func main() {
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal(`usage: shop SESSION "TEXT"`)
	}
	if err := run(context.Background(), flag.Arg(0), flag.Arg(1)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, sessionID, text string) error {
	agent := newAgent()
	agent.Model = newModel()

	store, err := filestore.Open(".quire")
	if err != nil {
		return err
	}
	defer store.Close()

	node, err := actors.Start(ctx, actors.Config{Store: store, Agents: []actors.Agent{agent}})
	if err != nil {
		return err
	}
	err = talk(ctx, node.Session(sessionID), text)
	return errors.Join(err, node.Shutdown(ctx))
}
