package actors_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

var (
	delegate  = actors.Subagent{Name: "delegate"}.Tool()
	perAnswer = doortest.Usage{Input: 100, Output: 1}
)

// runaway starts three subagents for every task, each with one more "+" in its own.
func runaway(r doortest.Request) doortest.Reply {
	if r.Last().Role == "tool" {
		return doortest.Reply{Text: "done", Usage: perAnswer}
	}
	call := doortest.Call{Name: "delegate", Arguments: `{"task":"` + r.Last().Text + `+"}`}
	return doortest.Reply{Calls: []doortest.Call{call, call, call}, Usage: perAnswer}
}

func TestRunawayDelegationStopsAtItsLimits(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{delegate}, MaxDepth: 2, MaxSubagents: 10}, runaway)
	result := node.Session("root").Ask("task")
	answered(t, result, "done")
	sessions, err := node.Actors().Sessions(t.Context(), "", 0)
	check(t, err)
	equal(t, "sessions", len(sessions), 11)
	var everything strings.Builder
	for _, r := range node.Requests() {
		equal(t, "a task is too deep", strings.Count(r.Messages[0].Text, "+") > 2, false)
		everything.WriteString(sent(r))
	}
	contains(t, "the refusals", everything.String(), "may nest only 2 deep")
	contains(t, "the refusals", everything.String(), "limit of 10 subagents")
	equal(t, "the root's usage", result.Usage.Input, int64(100*len(node.Requests())))
}

func TestACancelRunsThroughTheWholeTree(t *testing.T) {
	t.Parallel()
	var leaves, gone sync.WaitGroup
	leaves.Add(9)
	gone.Add(9)
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{delegate}, MaxDepth: 2, MaxSubagents: 12}, func(r doortest.Request) doortest.Reply {
		if r.Last().Text == "task++" {
			leaves.Done()
			<-r.Context().Done()
			gone.Done()
		}
		return runaway(r)
	})
	s := node.Session("root")
	receipt := s.Do(messages.Send{Text: "task"})
	leaves.Wait()
	s.Do(messages.Cancel{})
	result := s.Wait(receipt)
	failed(t, result, messages.StopCancelled, messages.ErrCancelled)
	equal(t, "the root's usage", result.Usage.Input, 400)
	gone.Wait()
	reload(node)
	sessions, err := node.Actors().Sessions(t.Context(), "", 0)
	check(t, err)
	for _, session := range sessions {
		equal(t, session.ID+" is unfinished", session.Unfinished, false)
	}
	equal(t, "requests", len(node.Requests()), 13)
}

func TestAParentReattachesToItsSubagent(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*actortest.Node){"a crash": (*actortest.Node).Crash, "a shutdown": (*actortest.Node).Stop} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var ran journal
			worker := guarded(&ran)
			worker.Name, worker.System = "worker", "You work."
			tool := actors.Subagent{Name: "delegate", Agent: "worker", Inherit: true}.Tool()
			node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{tool}},
				doortest.Sequence(use("delegate", `{"task":"settle it"}`), use("pay", `{"text":"100"}`), say("settled"), say("all done")),
				actortest.Configure(func(c *actors.Config) { c.Agents = append(c.Agents, worker) }))
			parent := node.Session("parent")
			receipt := parent.Do(messages.Send{Text: "the bill"})
			id := parent.Expect(messages.EventToolStarted).Child
			child := node.Session(id)
			call := child.Expect(messages.EventApproval).Call
			interrupt(node)
			node.Restart()
			child.Do(messages.Decide{CallID: call.ID, Allow: true})
			answered(t, parent.Wait(receipt), "all done")

			equal(t, "the child's request", node.Requests()[1].System+" "+sent(node.Requests()[1]), "You work. the bill | settle it")
			result := rowsOf[messages.Tool](parent.Transcript())[0]
			equal(t, "the result", result.Summary+" "+result.ProcessID, "settled "+id)
			equal(t, "runs", ran.sorted(), "100")
		})
	}
}
