// Package integration_test shows an integration test of an agent. Its model is scripted.
package integration_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func TestACrashInsideAChargeDoesNotChargeTwice(t *testing.T) {
	var node *actortest.Node
	var charges atomic.Int32
	charge := actors.NewTool("charge", "Charge the card.", func(context.Context, struct{}) (string, error) {
		charges.Add(1)
		node.Crash() // the card is charged, but the result is never stored
		return "charged", nil
	})
	script := doortest.Sequence(doortest.Use("charge", "{}"), doortest.Say("I will check your statement."))
	node = actortest.Start(t, actors.Agent{Tools: []actors.Tool{charge}}, script)

	session := node.Session("order-1")
	receipt := session.Do(messages.Send{Text: "Pay for my order."})
	node.Restart() // waits for the crash
	result := session.Wait(receipt)

	if result.Stop != messages.StopDone || charges.Load() != 1 {
		t.Errorf("the turn ended with %q after %d charges", result.Stop, charges.Load())
	}
	if told := node.Requests()[1].Last().Text; !strings.Contains(told, "Outcome unknown") {
		t.Errorf("the model was told %q", told)
	}
}
