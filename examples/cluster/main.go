// Cluster starts PostgreSQL and three nodes on loopback, kills the node that is
// in the middle of an answer, and shows another finish the turn. This process
// is the first node, and runs itself again for the other two.
//
// It needs PostgreSQL's server programs: sudo apt-get install postgresql.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"sync/atomic"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/cluster"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/examples/internal/scripted"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/pgstore"
	"github.com/quire/quire/persistence/pgstore/pgtest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	var err error
	if name := os.Getenv("EXAMPLE_NODE"); name != "" {
		model := door.Model{Provider: door.Anthropic, Name: "scripted", BaseURL: os.Getenv("EXAMPLE_MODEL")}
		err = withNode(ctx, name, os.Getenv("EXAMPLE_DATABASE"), model, func(*actors.Node) error {
			fmt.Println("ready")
			_, err := io.Copy(io.Discard, os.Stdin) // until the first node has gone
			return err
		})
	} else {
		err = run(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// withNode runs a node for as long as use takes. It is all that a program needs to join a cluster.
func withNode(ctx context.Context, name, database string, model door.Model, use func(*actors.Node) error) error {
	store, err := pgstore.Open(ctx, database)
	if err != nil {
		return err
	}
	defer store.Close()
	peers, err := cluster.New(cluster.Config{Listen: "127.0.0.1:0", Insecure: true})
	if err != nil {
		return err
	}
	model.Headers = http.Header{"X-Node": {name}}
	refund := actors.NewTool("refund", "Refund the order.", func(context.Context, struct{}) (string, error) { return "refunded by " + name, nil })
	node, err := actors.Start(ctx, actors.Config{Store: store, Cluster: peers, Agents: []actors.Agent{{Model: model, Tools: []actors.Tool{refund}}}})
	if err != nil {
		return err
	}
	return errors.Join(use(node), node.Shutdown(ctx))
}

func run(ctx context.Context) error {
	model, stop := scripted.Model(newScript())
	defer stop()
	postgres, err := pgtest.Start(ctx)
	if err != nil {
		return err
	}
	defer postgres.Close()
	others := map[string]*os.Process{}
	for _, name := range []string{"node-2", "node-3"} {
		process, stop, err := startNode("EXAMPLE_NODE="+name, "EXAMPLE_DATABASE="+postgres.URL(), "EXAMPLE_MODEL="+model.BaseURL)
		if err != nil {
			return fmt.Errorf("starting %s: %w", name, err)
		}
		defer stop()
		others[name] = process
	}
	return withNode(ctx, "node-1", postgres.URL(), model, func(node *actors.Node) error {
		fmt.Println("PostgreSQL and three nodes are running. Everything is asked through node-1.")
		for ticket := 1; ; ticket++ {
			session := node.Session(fmt.Sprint("ticket-", ticket))
			where, err := session.Ask(ctx, "Where are you?")
			if err != nil {
				return err
			}
			if fmt.Printf("%s is on %s.\n", session.ID(), where.Text); others[where.Text] != nil {
				return failOver(ctx, session, where.Text, others[where.Text])
			}
		}
	})
}

// failOver follows a turn, and kills its node at the first words of the answer.
func failOver(ctx context.Context, session *actors.Session, name string, process *os.Process) error {
	receipt, err := session.Do(ctx, messages.Send{Text: "Refund my order."})
	if err != nil {
		return err
	}
	var killed time.Time
	for event, err := range session.Events(ctx, receipt.Cursor) {
		switch {
		case err != nil:
			return err
		case event.Kind == messages.EventText && killed.IsZero():
			fmt.Printf("%s…\nkill -9 %s\n", event.Text, name)
			if killed = time.Now(); process.Kill() != nil {
				return errors.New("the node had already gone")
			}
		case event.Kind == messages.EventResumed:
			fmt.Printf("The turn was resumed after %.1f s, unasked.\n", time.Since(killed).Seconds())
		case event.Kind == messages.EventTurnEnded:
			fmt.Println(cmp.Or(event.Result.Text, string(event.Result.Stop)))
			return printTranscript(ctx, session)
		}
	}
	return nil
}

func printTranscript(ctx context.Context, session *actors.Session) error {
	fmt.Println("The transcript has one refund and one answer:")
	for row, err := range session.Transcript(ctx) {
		if err != nil {
			return err
		}
		fmt.Printf("  %-18T %s\n", row, cmp.Or(messages.Text(row), "(calls refund)"))
	}
	return nil
}

// startNode runs this program again, and waits until it has joined.
func startNode(variables ...string) (process *os.Process, stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = append(os.Environ(), variables...), os.Stderr
	input, noInput := cmd.StdinPipe()
	output, noOutput := cmd.StdoutPipe()
	if err := errors.Join(noInput, noOutput, cmd.Start()); err != nil {
		return nil, nil, err
	}
	_, err = fmt.Fscanln(output, new(string))
	return cmd.Process, func() { input.Close(); _ = cmd.Wait() }, err
}

// newScript returns a model that stalls in its first answer after the refund, so that there is time to kill the node.
func newScript() doortest.Script {
	var stalled atomic.Bool
	return func(r doortest.Request) doortest.Reply {
		node := r.Header.Get("X-Node")
		switch {
		case r.Last().Text == "Where are you?":
			return doortest.Say(node)
		case r.Last().Role == "user":
			return doortest.Use("refund", "{}")
		}
		reply := doortest.Say(fmt.Sprintf("Your order was %s, says %s.", r.Last().Text, node))
		if !stalled.Swap(true) {
			reply.Fault = doortest.Stall(1, 0)
		}
		return reply
	}
}
