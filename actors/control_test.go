package actors_test

import (
	"errors"
	"log/slog"
	"strings"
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

func guarded(ran *journal) actors.Agent {
	return actors.Agent{
		Tools:         []actors.Tool{ran.tool("pay"), ran.tool("look")},
		NeedsApproval: func(call messages.ToolCall) bool { return call.Name == "pay" },
		TurnBudget:    actors.Budget{Time: time.Hour},
	}
}

func TestAnApprovalWaitsForDaysUnloadedAndRunsItsToolOnce(t *testing.T) {
	t.Parallel()
	var ran journal
	batch := calls(doortest.Call{Name: "pay", Arguments: `{"text":"100"}`}, doortest.Call{Name: "look", Arguments: `{"text":"looked"}`})
	node := actortest.Start(t, guarded(&ran), doortest.Sequence(batch, say("paid")), actortest.FrozenClock())
	s := node.Session("s")
	receipt := s.Do(messages.Send{Text: "pay"})
	call := s.Expect(messages.EventApproval).Call
	s.Expect(messages.EventMessage)
	node.Advance(72 * time.Hour)
	s.ExpectUnloaded()
	node.Crash()
	node.Restart()
	equal(t, "the state", s.Status().State, actors.AwaitingApproval)
	equal(t, "the call", s.Status().Approvals[0], *call)
	equal(t, "the command", s.Status().Command, receipt.ID)
	refused(t, node, "s", messages.Decide{CallID: call.ID, Allow: true, Arguments: `{"text":1}`}, messages.ErrInvalid)

	var answers sync.WaitGroup
	var conflicts atomic.Int32
	for range 8 {
		answers.Go(func() {
			_, err := node.Actors().Session("s").Do(t.Context(), messages.Decide{CallID: call.ID, Allow: true, Arguments: `{"text":"50"}`})
			if errors.Is(err, messages.ErrConflict) {
				conflicts.Add(1)
			}
		})
	}
	answers.Wait()
	answered(t, s.Wait(receipt), "paid")
	equal(t, "late answers", conflicts.Load(), 7)
	equal(t, "runs", ran.sorted(), "50 looked")
	contains(t, "the model is told", sent(lastRequest(node)), "edited arguments")
}

func TestADeniedOrCancelledCallNeverRuns(t *testing.T) {
	t.Parallel()
	var ran journal
	pay := use("pay", `{"text":"100"}`)
	node := actortest.Start(t, guarded(&ran), doortest.Sequence(pay, pay, say("ok")))
	s := node.Session("s")
	receipt := s.Do(messages.Send{Text: "pay"})
	s.Do(messages.Decide{CallID: s.Expect(messages.EventApproval).Call.ID, Reason: "Too much."})
	second := s.Expect(messages.EventApproval).Call
	contains(t, "the model is told", lastRequest(node).Last().Text, "denied. Too much.")
	s.Do(messages.Cancel{})
	failed(t, s.Wait(receipt), messages.StopCancelled, messages.ErrCancelled)
	equal(t, "the last error", s.Status().LastError.Kind, messages.ErrCancelled)
	refused(t, node, "s", messages.Decide{CallID: second.ID, Allow: true}, messages.ErrConflict)
	answered(t, s.Ask("never mind"), "ok")
	equal(t, "runs", ran.sorted(), "")
}

func TestSteeringJoinsTheTurnAndFollowUpsWaitInOrder(t *testing.T) {
	t.Parallel()
	busy := newGate()
	tool := busy.tool("wait")
	tool.Idempotent = true
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{tool}}, doortest.Sequence(use("wait", "{}"), say("1"), say("2"), say("3")),
		withLimits(actors.Limits{QueuedInputs: 4}))
	s := node.Session("s")
	s.Do(messages.Send{Text: "start"})
	<-busy.reached
	s.Do(messages.Send{Text: "later"})
	steer := s.Do(messages.Send{ID: "steer", Text: "left", Steer: true})
	last := s.Do(messages.Send{Text: "last"})
	s.Do(messages.Send{Text: "right", Steer: true})
	refused(t, node, "s", messages.Send{Text: "too much"}, messages.ErrFull)
	node.Crash()
	node.Restart()
	equal(t, "a repeat is known", s.Do(messages.Send{ID: "steer", Text: "left", Steer: true}).Duplicate, true)
	busy.open()
	var own []messages.Message
	for event, err := range node.Actors().Session("s").Turn(t.Context(), last) {
		if check(t, err); event.Message != nil {
			own = append(own, event.Message)
		}
	}
	equal(t, "the last turn's rows", texts(own), "last | 3")
	answered(t, s.Wait(steer), "1")
	equal(t, "the request", sent(lastRequest(node)), "start |  | passed | left | right | 1 | later | 2 | last")
}

func TestEachBudgetEndsTheTurnByNameAndLeavesTheSessionUsable(t *testing.T) {
	t.Parallel()
	for stop, budget := range map[messages.Stop]actors.Budget{
		messages.StopStepLimit:  {Steps: 3},
		messages.StopTokenLimit: {Tokens: 3000},
		messages.StopCostLimit:  {Cost: 2.5},
	} {
		for _, wholeSession := range []bool{false, true} {
			var ran journal
			agent := actors.Agent{Model: door.Model{Prices: door.Prices{Input: 1000}}, Tools: []actors.Tool{ran.tool("note")}, TurnBudget: budget}
			if wholeSession {
				agent.TurnBudget, agent.SessionBudget = actors.Budget{}, budget
			}
			node := actortest.Start(t, agent, func(r doortest.Request) doortest.Reply {
				if r.Last().Text == "stop" {
					return say("ok")
				}
				return doortest.Reply{Calls: []doortest.Call{{Name: "note", Arguments: `{"text":"x"}`}}, Usage: doortest.Usage{Input: 1000, Output: 1}}
			})
			s := node.Session("s")
			result := s.Ask("loop")
			failed(t, result, stop, messages.ErrBudget)
			equal(t, "steps", result.Steps, 3)
			if reload(node); wholeSession {
				failed(t, s.Ask("stop"), stop, messages.ErrBudget)
				s.Do(messages.Configure{RenewBudget: true})
			}
			answered(t, s.Ask("stop"), "ok")
		}
	}
}

func TestATimeBudgetInterruptsAStalledReply(t *testing.T) {
	t.Parallel()
	stalled := doortest.Reply{Text: "Hello", Chunk: 3, Fault: doortest.Stall(1, 0)}
	node := actortest.Start(t, actors.Agent{TurnBudget: actors.Budget{Time: time.Minute}}, doortest.Sequence(stalled, say("ok")), actortest.FrozenClock())
	s := node.Session("s")
	receipt := s.Do(messages.Send{Text: "go"})
	s.Expect(messages.EventText)
	node.Advance(time.Minute)
	failed(t, s.Wait(receipt), messages.StopTimeLimit, messages.ErrBudget)
	answered(t, s.Ask("again"), "ok")
	equal(t, "the transcript", texts(s.Transcript()), "go | Hel | again | ok")
}

func TestSteeringThatATurnHasNoBudgetForGetsATurnOfItsOwn(t *testing.T) {
	t.Parallel()
	reply := newGate()
	node := actortest.Start(t, actors.Agent{TurnBudget: actors.Budget{Steps: 1}}, func(r doortest.Request) doortest.Reply {
		reply.pass(r.Context())
		return echoing(r)
	})
	s := node.Session("s")
	first := s.Do(messages.Send{Text: "one"})
	<-reply.reached
	second := s.Do(messages.Send{Text: "two", Steer: true})
	reply.open()
	answered(t, s.Wait(first), "re: one")
	answered(t, s.Wait(second), "re: two")
}

func TestAPanicOfTheApprovalPolicyLogsNoContent(t *testing.T) {
	t.Parallel()
	var ran journal
	var log strings.Builder
	agent := guarded(&ran)
	agent.NeedsApproval = func(call messages.ToolCall) bool { panic("cannot parse " + call.Arguments) }
	node := actortest.Start(t, agent, doortest.Sequence(use("pay", `{"text":"private"}`)),
		actortest.Configure(func(c *actors.Config) { c.Logger = slog.New(slog.NewTextHandler(&log, nil)) }))
	node.Session("s").Do(messages.Send{Text: "pay"})
	node.Session("s").Expect(messages.EventApproval)
	node.Stop()
	contains(t, "the log", log.String(), "panicked")
	equal(t, "the log holds the arguments", strings.Contains(log.String(), "private"), false)
}

func TestAnOutageTakesNoneOfATimeBudget(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{SessionBudget: actors.Budget{Time: time.Hour}}, ok, actortest.FrozenClock())
	s := node.Session("s")
	node.CrashAfter(func(e messages.Event) bool { return e.Kind == messages.EventTurnStarted })
	receipt, _ := node.Actors().Session("s").Do(t.Context(), messages.Send{Text: "one"})
	node.Advance(2 * time.Hour)
	node.Restart()
	answered(t, s.Wait(receipt), "ok")
	answered(t, s.Ask("two"), "ok")
}
