package main

import (
	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

func newAgent() actors.Agent {
	return actors.Agent{
		System:        "You work in a shop. Refund an order when the customer asks.",
		Tools:         []actors.Tool{actors.NewTool("refund", "Refund an order.", refund)},
		NeedsApproval: func(call messages.ToolCall) bool { return call.Name == "refund" },
	}
}
