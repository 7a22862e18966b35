// Approval pauses a refund until someone allows it. One node asks and stops;
// another, which shares only the data folder, takes the answer.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/examples/internal/scripted"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/filestore"
)

type order struct {
	Number int `json:"number"`
}

func refund(_ context.Context, in order) (string, error) {
	fmt.Println("refunding order", in.Number)
	return "refunded", nil
}

func main() {
	model, stop := scripted.Model(doortest.Sequence(doortest.Use("refund", `{"number":42}`), doortest.Say("Your money is on its way.")))
	defer stop()
	agent := actors.Agent{
		Model:         model,
		Tools:         []actors.Tool{actors.NewTool("refund", "Refund an order.", refund)},
		NeedsApproval: func(call messages.ToolCall) bool { return call.Name == "refund" },
	}
	data, err := os.MkdirTemp("", "quire-approval")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(data)
	for _, work := range []func(context.Context, *actors.Session) error{ask, approve} {
		if err := runNode(context.Background(), data, agent, work); err != nil {
			log.Fatal(err)
		}
	}
}

func runNode(ctx context.Context, data string, agent actors.Agent, work func(context.Context, *actors.Session) error) error {
	store, err := filestore.Open(data)
	if err != nil {
		return err
	}
	defer store.Close()
	node, err := actors.Start(ctx, actors.Config{Store: store, Agents: []actors.Agent{agent}})
	if err != nil {
		return err
	}
	fmt.Println("node started")
	defer fmt.Println("node stopped")
	return errors.Join(work(ctx, node.Session("ticket-7")), node.Shutdown(ctx))
}

func ask(ctx context.Context, session *actors.Session) error {
	receipt, err := session.Do(ctx, messages.Send{Text: "Please refund order 42."})
	if err != nil {
		return err
	}
	for event, err := range session.Turn(ctx, receipt) {
		if err != nil {
			return err
		}
		if event.Kind == messages.EventApproval {
			fmt.Println("waiting for approval:", event.Call.Name, event.Call.Arguments)
			return nil
		}
	}
	return errors.New("the turn ended without asking for approval")
}

func approve(ctx context.Context, session *actors.Session) error {
	status, err := session.Status(ctx)
	if err != nil {
		return err
	}
	for _, call := range status.Approvals {
		fmt.Println("allowing", call.Name, call.Arguments)
		if _, err := session.Do(ctx, messages.Decide{CallID: call.ID, Allow: true}); err != nil {
			return err
		}
	}
	result, err := session.Wait(ctx, status.Command)
	fmt.Println("answer:", result.Text)
	return err
}
