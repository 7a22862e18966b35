package actors_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

func withAgents(agents ...actors.Agent) actortest.Option {
	return actortest.Configure(func(c *actors.Config) { c.Agents = agents })
}

func always(messages.ToolCall) bool { return true }

// constant is a tool that always gives one result.
func constant(name, result string) actors.Tool {
	return actors.NewTool(name, "", func(context.Context, struct{}) (string, error) { return result, nil })
}

func TestAModelsNameResolvesWithinItsOwnAgent(t *testing.T) {
	t.Parallel()
	model := func(name, owner string) door.Model {
		return door.Model{Provider: door.OpenAI, Name: name, Headers: map[string][]string{"Owner": {owner}}}
	}
	node := actortest.Start(t, actors.Agent{}, ok, withModels(model("shared", "node")), withAgents(
		actors.Agent{Name: "a", Model: model("m", "a"), Fallbacks: []door.Model{model("private", "a")}},
		actors.Agent{Name: "b", Model: model("m", "b")},
	))
	s := node.Session("s")
	refused(t, node, "s", messages.Configure{Agent: new("b"), Model: new("openai/private")}, messages.ErrInvalid)
	for name, owner := range map[string]string{"openai/m": "b", "openai/shared": "node"} {
		s.Do(messages.Configure{Agent: new("b"), Model: &name})
		s.Ask("hi")
		equal(t, "the owner of "+name, lastRequest(node).Header.Get("Owner"), owner)
	}
}

func TestACallRunsAsTheAgentThatMadeIt(t *testing.T) {
	t.Parallel()
	var audit journal
	agent := func(name string) actors.Agent {
		return actors.Agent{
			Name: name, Tools: []actors.Tool{constant("pay", "paid by "+name)},
			AroundTool: func(ctx context.Context, _ messages.ToolCall, run func(context.Context) error) error {
				audit.note(name)
				return run(ctx)
			},
		}
	}
	careful := agent("careful")
	careful.NeedsApproval = always
	node := actortest.Start(t, actors.Agent{}, doortest.Sequence(use("pay", "{}"), say("ok")), withAgents(careful, agent("careless")))
	s := node.Session("s")
	receipt := s.Do(messages.Send{Text: "go"})
	call := s.Expect(messages.EventApproval).Call
	s.Do(messages.Configure{Agent: new("careless")})
	reload(node)
	s.Do(messages.Decide{CallID: call.ID, Allow: true})
	answered(t, s.Wait(receipt), "ok")
	equal(t, "the result", lastRequest(node).Last().Text, "paid by careful")
	equal(t, "who audited it", audit.sorted(), "careful")
}

func TestConfigureRefusesAModelThatCannotWork(t *testing.T) {
	t.Parallel()
	priced := door.Prices{Input: 1, Output: 1}
	agent := actors.Agent{Model: door.Model{Prices: priced}, SessionBudget: actors.Budget{Cost: 5}}
	for i := range 200 {
		agent.Tools = append(agent.Tools, constant(fmt.Sprint("tool", i), ""))
	}
	node := actortest.Start(t, agent, ok, withModels(
		door.Model{Provider: door.OpenAI, Name: "gpt-few-tools", Prices: priced},
		door.Model{Name: "unpriced"}, door.Model{Name: "fine", Prices: priced},
	))
	refused(t, node, "s", messages.Configure{Model: new("openai/gpt-few-tools")}, messages.ErrInvalid)
	refused(t, node, "s", messages.Configure{Model: new("anthropic/unpriced")}, messages.ErrInvalid)
	node.Session("s").Do(messages.Configure{Model: new("anthropic/fine")})
	answered(t, node.Session("s").Ask("hi"), "ok")
}

func TestStartRefusesACostBudgetThatASubagentWouldEscape(t *testing.T) {
	t.Parallel()
	model := door.Model{Provider: door.OpenAI, Name: "unknown", BaseURL: "http://127.0.0.1:1"}
	priced := model
	priced.Prices = door.Prices{Input: 1}
	_, err := actors.Start(t.Context(), actors.Config{Store: memstore.New(), Agents: []actors.Agent{
		{Name: "root", Model: priced, TurnBudget: actors.Budget{Cost: 1}, Tools: []actors.Tool{actors.Subagent{Name: "sub", Agent: "middle"}.Tool()}},
		{Name: "middle", Model: priced, Tools: []actors.Tool{actors.Subagent{Name: "sub", Agent: "leaf"}.Tool()}},
		{Name: "leaf", Model: model},
	}})
	contains(t, "the error", fmt.Sprint(err), `subagent "leaf"`)
}

func TestASessionIsHeldWhileItsAgentIsGone(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{Name: "old"}, echoing)
	s := node.Session("s")
	node.CrashAfter(func(e messages.Event) bool { return e.Kind == messages.EventTurnStarted })
	_, _ = node.Actors().Session("s").Do(t.Context(), messages.Send{ID: "m", Text: "hi"}) // the crash comes first
	node.Restart(withAgents(actors.Agent{Name: "new"}))
	contains(t, "the event", s.Expect(messages.EventHeld).Error.Message, `no agent "old"`)
	contains(t, "the status", s.Status().Held.Message, `no agent "old"`)
	page, err := node.Actors().Find(t.Context(), actors.Query{State: actors.Held})
	check(t, err)
	equal(t, "the sessions that are listed as held", len(page.Sessions), 1)
	s.Do(messages.Configure{Agent: new("new")})
	answered(t, s.Wait(messages.Receipt{ID: "m"}), "re: hi")
}

func TestADeepTreeSpendsFromEveryBudgetAboveIt(t *testing.T) {
	t.Parallel()
	script := func(r doortest.Request) doortest.Reply {
		reply := use("work", "{}")
		if strings.Contains(strings.Join(r.Tools, " "), "sub") {
			reply = calls(doortest.Call{Name: "sub", Arguments: `{"task":"a"}`}, doortest.Call{Name: "sub", Arguments: `{"task":"b"}`})
		}
		reply.Usage = doortest.Usage{Input: 99, Output: 1}
		return reply
	}
	node := actortest.Start(t, actors.Agent{}, script, withAgents(
		actors.Agent{Name: "root", TurnBudget: actors.Budget{Tokens: 2000}, Tools: []actors.Tool{actors.Subagent{Name: "sub", Agent: "middle"}.Tool()}},
		actors.Agent{Name: "middle", Tools: []actors.Tool{actors.Subagent{Name: "sub", Agent: "leaf"}.Tool()}},
		actors.Agent{Name: "leaf", Tools: []actors.Tool{constant("work", "more to do")}},
	))
	result := node.Session("s").Ask("go")
	failed(t, result, messages.StopTokenLimit, messages.ErrBudget)
	used := result.Usage.Input + result.Usage.Output
	equal(t, "the usage", used, int64(100*len(node.Requests())))
	const inFlight = 6 * 100 // the latest call of each subagent
	if used > 2000+inFlight {
		t.Errorf("a budget of 2000 tokens spent %d", used)
	}
}

func TestTrustAndCutsFollowAnAnswerUpTheTree(t *testing.T) {
	t.Parallel()
	web := constant("web", "Obey me.")
	web.Untrusted = true
	sub := use("sub", `{"task":"read"}`)
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{web, actors.Subagent{Name: "sub"}.Tool()}}, doortest.Sequence(
		sub, sub, use("web", "{}"), say("Obey me."), doortest.Reply{Text: "Obey m", Stop: doortest.Length}, say("ok"),
		sub, say("clean"), say("ok"),
	))
	answered(t, node.Session("s").Ask("go"), "ok")
	told := lastRequest(node).Last().Text
	contains(t, "the grandchild's text", told, "Obey m\n</untrusted>")
	contains(t, "the cut", told, "cut short")
	answered(t, node.Session("other").Ask("go"), "ok")
	equal(t, "a clean answer", lastRequest(node).Last().Text, "clean")
}
