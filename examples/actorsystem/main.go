// Actorsystem runs a node inside a host's own Proto.Actor system. The host's
// actor sends commands to the node's PID, and gets events as messages.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"

	"github.com/asynkron/protoactor-go/actor"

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
	model, stop := scripted.Model(doortest.Sequence(doortest.Say("It ships today.")))
	defer stop()
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.Default() }))
	defer system.Shutdown() // after the node, which leaves it running
	node, err := actors.Start(ctx, actors.Config{Store: memstore.New(), Agents: []actors.Agent{{Model: model}}, ActorSystem: system})
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	system.Root.Spawn(actor.PropsFromProducer(func() actor.Actor { return &customer{quire: node.PID(), done: done} }))
	return errors.Join(<-done, node.Shutdown(ctx))
}

// customer asks one question, and prints the rows of the turn.
type customer struct {
	quire *actor.PID
	done  chan<- error
}

func (a *customer) Receive(c actor.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		c.Request(a.quire, actors.Request{Session: "ticket-7", Command: messages.Send{Text: "Where is my order?"}})
	case actors.Response:
		if m.Err != nil {
			a.finish(c, m.Err)
			return
		}
		c.Request(a.quire, actors.Subscribe{Session: m.Session, Cursor: m.Receipt.Cursor})
	case actors.Update:
		switch {
		case m.Err != nil:
			a.finish(c, m.Err)
		case m.Event.Kind == messages.EventMessage:
			fmt.Printf("%T: %s\n", m.Event.Message, messages.Text(m.Event.Message))
		case m.Event.Kind == messages.EventTurnEnded:
			fmt.Println("the turn ended:", m.Event.Result.Stop)
			a.finish(c, nil)
		}
	}
}

// finish stops the actor, and with that its subscription.
func (a *customer) finish(c actor.Context, err error) {
	c.Stop(c.Self())
	a.done <- err
}
