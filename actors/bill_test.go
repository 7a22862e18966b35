package actors_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// books keeps each charge under its id, as a table with a unique key would.
type books struct {
	mu      sync.Mutex
	charges map[string]actors.Charge
}

func (b *books) enter(charge actors.Charge) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.charges == nil {
		b.charges = map[string]actors.Charge{}
	}
	b.charges[charge.ID] = charge
}

func (b *books) total(counts func(actors.Charge) bool) (input int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, charge := range b.charges {
		if counts(charge) {
			input += charge.Usage.Input
		}
	}
	return input
}

func billing(bill func(context.Context, actors.Charge) error) actortest.Option {
	return actortest.Configure(func(c *actors.Config) { c.Bill = bill })
}

func TestEachUseIsBilledOnceThroughCrashesSubagentsForksAndDeletion(t *testing.T) {
	t.Parallel()
	var hasFailed atomic.Bool
	script := func(r doortest.Request) (reply doortest.Reply) {
		switch last := r.Last().Text; {
		case last == "go":
			reply = use("ask", `{"task":"find"}`)
		case last == "find" && !hasFailed.Swap(true):
			reply = doortest.Reply{Text: "an attempt that fails", Fault: doortest.StreamError(doortest.Overloaded, 1)}
		default:
			reply = say("ok")
		}
		reply.Usage = doortest.Usage{Input: 100, Output: 10}
		return reply
	}
	var node *actortest.Node
	var billed books
	var hasCrashed atomic.Bool
	agent := actors.Agent{Model: door.Model{Prices: door.Prices{Input: 1, Output: 5}}, Tools: []actors.Tool{actors.Subagent{Name: "ask"}.Tool()}}
	node = actortest.Start(t, agent, script, billing(func(_ context.Context, charge actors.Charge) error {
		billed.enter(charge)
		// The last bill of the turn is taken, and then the node dies before it can record that.
		if billed.total(func(c actors.Charge) bool { return c.Session == "a" }) == 200 && !hasCrashed.Swap(true) {
			node.Crash()
		}
		return nil
	}))
	s := tenant(node, "a")
	receipt := s.Do(messages.Send{Text: "go"})
	node.Restart()
	used := s.Wait(receipt).Usage.Input
	fork := node.Session("fork")
	fork.Do(messages.Fork{From: "a"})
	fork.Ask("more")
	s.Do(messages.Delete{Descendants: true})

	all := billed.total(func(c actors.Charge) bool {
		return c.Labels["tenant"] == "a" && c.Model.Model == "scripted" && c.Usage.Cost > 0 && c.Agent == "default"
	})
	byChild := billed.total(func(c actors.Charge) bool { return c.Root == "a" && c.Session != "a" })
	if used != 400 || all != 500 || byChild != 200 {
		t.Errorf("the turn used %d; %d is billed, and %d of that to its subagent", used, all, byChild)
	}
}

func TestABillThatFailsWaitsUnloadedAndIsSentAgain(t *testing.T) {
	t.Parallel()
	var isUp atomic.Bool
	taken := make(chan actors.Charge, 1)
	node := actortest.Start(t, actors.Agent{}, echoing, actortest.FrozenClock(), billing(func(_ context.Context, charge actors.Charge) error {
		if !isUp.Load() {
			return errors.New("the books are closed")
		}
		taken <- charge
		return nil
	}))
	result := node.Session("s").Ask("go")
	node.Stop()
	isUp.Store(true)
	node.Restart()
	node.Advance(time.Second)
	if charge := <-taken; charge.Usage != result.Usage || charge.Session != "s" {
		t.Errorf("got %+v", charge)
	}
}

// charging returns a Bill that passes each charge on.
func charging() (<-chan actors.Charge, actortest.Option) {
	charges := make(chan actors.Charge, 16)
	return charges, billing(func(_ context.Context, charge actors.Charge) error {
		charges <- charge
		return nil
	})
}

func TestUsageIsChargedBeforeItsCallWaitsForARetryOrAGuard(t *testing.T) {
	t.Parallel()
	slow := newGate()
	agent := actors.Agent{GuardReply: func(ctx context.Context, text string) (string, error) {
		slow.pass(ctx)
		return text, nil
	}}
	script := doortest.Sequence(
		doortest.Reply{Text: "fails", Fault: doortest.StreamError(doortest.Overloaded, 1), Usage: doortest.Usage{Input: 100}},
		doortest.Reply{Text: "ok", Usage: doortest.Usage{Input: 20}},
	)
	charges, option := charging()
	node := actortest.Start(t, agent, script, actortest.FrozenClock(), option)
	s := node.Session("s")
	receipt := s.Do(messages.Send{Text: "go"})
	s.Expect(messages.EventRetry)
	equal(t, "the charge during the wait", (<-charges).Usage.Input, 100)
	node.Advance(time.Minute)
	equal(t, "the charge during the guard", (<-charges).Usage.Input, 20)
	slow.open()
	equal(t, "the turn's usage", s.Wait(receipt).Usage.Input, 120)
	node.Stop()
	equal(t, "further charges", len(charges), 0)
}

// heedless is a transport whose answers come whole, once a gate opens, whatever became of their requests.
type heedless struct{ *gate }

func (h heedless) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx := context.WithoutCancel(r.Context())
	r = r.WithContext(ctx)
	r.Close = true
	response, err := new(http.Transport).RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	h.pass(ctx)
	return response, err
}

func TestACancelledCallThatEndsVeryLateIsCharged(t *testing.T) {
	t.Parallel()
	late := newGate()
	charges, option := charging()
	script := doortest.Sequence(doortest.Reply{Text: "ok", Usage: doortest.Usage{Input: 20}})
	node := actortest.Start(t, actors.Agent{Model: door.Model{Transport: heedless{late}}}, script, actortest.FrozenClock(), option)
	s := node.Session("s")
	s.Do(messages.Send{Text: "go"})
	<-late.reached
	s.Do(messages.Cancel{})
	idle := node.Session("idle")
	idle.Do(messages.Configure{Title: new("unloaded no sooner than the other")})
	node.Advance(time.Hour)
	idle.ExpectUnloaded()
	late.open()
	equal(t, "the charge", (<-charges).Usage.Input, 20)
}

func TestARefusedChargeHoldsUpNoOtherAndIsNotLostToADeletion(t *testing.T) {
	t.Parallel()
	const refusals = 20 // their pauses add up to many hours
	script := doortest.Sequence(doortest.Reply{Text: "a", Usage: doortest.Usage{Input: 13}}, doortest.Reply{Text: "b", Usage: doortest.Usage{Input: 20}})
	taken := make(chan actors.Charge, 2)
	var tries atomic.Int32
	node := actortest.Start(t, actors.Agent{}, script, actortest.FrozenClock(), billing(func(_ context.Context, charge actors.Charge) error {
		if charge.Usage.Input == 13 && tries.Add(1) <= refusals {
			return errors.New("no such account")
		}
		taken <- charge
		return nil
	}))
	s := node.Session("s")
	s.Ask("one")
	s.Ask("two")
	equal(t, "the charge that is taken first", (<-taken).Usage.Input, 20)

	deleted := make(chan error, 1)
	go func() {
		_, err := node.Actors().Session("s").Do(t.Context(), messages.Delete{})
		deleted <- err
	}()
	for len(deleted) == 0 {
		node.Advance(time.Hour)
		runtime.Gosched()
	}
	check(t, <-deleted)
	equal(t, "the charges taken before the deletion ended", len(taken), 1)
	equal(t, "the charge that was refused", (<-taken).Usage.Input, 13)
}
