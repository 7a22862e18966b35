package main

import (
	"testing"

	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func TestARefundWaitsForApprovalThroughACrash(t *testing.T) {
	replies := doortest.Sequence(doortest.Use("refund", `{"order":42}`), doortest.Say("It is done."))
	node := actortest.Start(t, newAgent(), replies)
	session := node.Session("ticket-1")

	receipt := session.Do(messages.Send{Text: "Please refund order 42."})
	call := session.Expect(messages.EventApproval).Call
	node.Crash()
	node.Restart()
	session.Do(messages.Decide{CallID: call.ID, Allow: true})

	if result := session.Wait(receipt); result.Stop != messages.StopDone {
		t.Fatalf("the turn ended with %s: %v", result.Stop, result.Error)
	}
	if told := node.Requests()[1].Last().Text; told != "Refunded." {
		t.Errorf("the model was told %q", told)
	}
}
