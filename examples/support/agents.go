package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

const approvalTimeout = time.Hour

// agents are the same for every shop: one that sells, and one that takes over for payments.
func (s *service) agents(model door.Model) []actors.Agent {
	sales := actors.Agent{Name: "sales", System: "Help the customer choose.", Tools: []actors.Tool{
		actors.NewTool("add_to_cart", "Put an item in the cart.", s.addToCart),
		actors.Handoff{Name: "to_payments", Description: "Pass the customer on, to pay.", Agent: "payments"}.Tool(),
	}}
	payments := actors.Agent{
		Name: "payments", System: "Take the customer's payment.",
		Tools:                []actors.Tool{actors.NewTool("check_out", "Pay for the cart with the card on file.", checkOut)},
		NeedsApprovalContext: s.needsApproval, ApprovalTimeout: approvalTimeout,
	}
	agents := []actors.Agent{sales, payments}
	for i := range agents {
		agent := &agents[i]
		agent.Model, agent.GuardInput, agent.GuardResult, agent.GuardReply = model, redactCards, redactCards, checkReply
	}
	return agents
}

// cart is a session's state.
type cart struct {
	Items []string `json:"items"`
	Cents int      `json:"cents"`
}

type choice struct {
	Item string `json:"item"`
}

func (s *service) addToCart(ctx context.Context, in choice) (cart, error) {
	price, isSold := s.shopOf(ctx).prices[in.Item]
	if !isSold {
		return cart{}, fmt.Errorf("we do not sell %q", in.Item)
	}
	err := actors.UpdateState(ctx, nil, func(c *cart) error {
		c.Items, c.Cents = append(c.Items, in.Item), c.Cents+price
		return nil
	})
	if err != nil {
		return cart{}, err
	}
	return actors.ReadState[cart](ctx, nil)
}

func (s *service) needsApproval(ctx context.Context, call messages.ToolCall) bool {
	c, err := actors.ReadState[cart](ctx, nil)
	return call.Name == "check_out" && (err != nil || c.Cents > s.shopOf(ctx).approveAbove)
}

// checkOut stands for a payment service, whose receipt has a card number that the model must not get.
func checkOut(ctx context.Context, _ struct{}) (receipt string, err error) {
	actors.InvocationOf(ctx).Output.Progress("Asking the bank", 0, 0)
	err = actors.UpdateState(ctx, nil, func(c *cart) error {
		receipt = fmt.Sprintf("Paid %d cents with card 5555 5555 5555 4444.", c.Cents)
		*c = cart{}
		return nil
	})
	return receipt, err
}

var trackOrder = actors.NewTool("track_order", "Say where the last order is.", func(context.Context, struct{}) (string, error) {
	return "It has left the workshop.", nil
})

// cardNumber asks for no word boundary: in JSON, such as a call's arguments, a number at the start of a line follows the "n" of "\n".
var cardNumber = regexp.MustCompile(`\d(?:[ -]?\d){12,}`)

func redactCards(_ context.Context, text string) (string, error) {
	return cardNumber.ReplaceAllString(text, "[card]"), nil
}

func checkReply(ctx context.Context, text string) (string, error) {
	if actors.InvocationOf(ctx).Part == messages.PartText && strings.Contains(text, "discount") {
		return "", messages.ErrBadAnswer.Errorf("Do not promise a lower price.")
	}
	return redactCards(ctx, text)
}
