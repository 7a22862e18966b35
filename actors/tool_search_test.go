package actors_test

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

// searchModels has each format, and each way of adding a tool.
var searchModels = []door.Model{
	{Provider: door.Anthropic, Name: "claude-sonnet-5"}, {Provider: door.Anthropic, Name: "claude-haiku-4-5"},
	{Provider: door.OpenAIResponses, Name: "gpt-5.4"}, {Provider: door.OpenAIResponses, Name: "gpt-4.1"},
	{Provider: door.Gemini, Name: "gemini-3-flash"}, {Provider: door.OpenAI, Name: "gpt-4.1"},
}

// manyTools returns 300, of which one is about the weather.
func manyTools(ran *journal) []actors.Tool {
	tools := []actors.Tool{ran.tool("getWeather")}
	for i := range 299 {
		tools = append(tools, ran.tool(fmt.Sprintf("crm_update_record_%d", i)))
	}
	return tools
}

// seeking calls the tool that an input names, after a search if it has not been shown it.
func seeking(r doortest.Request) doortest.Reply {
	var wanted string
	var called []string
	for _, m := range r.Messages {
		if m.Role == "user" {
			wanted, called = m.Text, nil
		}
		for _, call := range m.Calls {
			called = append(called, call.Name)
		}
	}
	wanted, blindly := strings.CutPrefix(wanted, "just ")
	reply := say("done")
	switch {
	case r.ToolChoice == "none" || slices.Contains(called, wanted):
	case blindly || slices.Contains(r.Tools, wanted):
		reply = use(wanted, `{"text":"ran"}`)
	case len(called) == 0:
		reply = use("search_tools", fmt.Sprintf(`{"query":%q}`, strings.TrimPrefix(wanted, "get")))
	}
	reply.Reasoning = "hm"
	return reply
}

func TestAModelFindsOneOf300ToolsAndKeepsIt(t *testing.T) {
	t.Parallel()
	for i, model := range searchModels {
		t.Run(model.String(), func(t *testing.T) {
			t.Parallel()
			var ran journal
			other := searchModels[(i+2)%len(searchModels)]
			agent := actors.Agent{Model: model, Tools: manyTools(&ran), ToolSearch: true}
			node := actortest.Start(t, agent, seeking, withModels(other), actortest.Provider(doortest.BindReasoning()))
			s := node.Session("s")
			steps := func(what string, s *actortest.Session, want int) {
				t.Helper()
				ran.notes = nil
				equal(t, "steps "+what, s.Ask("getWeather").Steps, want)
				equal(t, "runs "+what, ran.sorted(), "ran")
			}
			s.Ask("just getWeather")
			equal(t, "runs before a search", ran.sorted(), "")
			refusal := rowsOf[messages.Tool](s.Transcript())[0]
			contains(t, "the refusal", refusal.Summary, "The tools are: search_tools. Others must first be found")

			steps("with a search", s, 3)
			reload(node)
			steps("after a restart", s, 2)
			s.Do(messages.Import{Rows: []messages.Message{messages.NewUser(strings.Repeat("filler ", 2000)), messages.Assistant{Content: "ok"}}})
			s.Wait(s.Do(messages.CompactNow{}))
			steps("after a compaction", s, 2)
			if strings.Contains(sent(lastRequest(node)), "You can now call") || len(rowsOf[messages.Compact](s.Transcript())) != 1 {
				t.Error("the compaction has not dropped the search")
			}

			fork, imported, early := node.Session("fork"), node.Session("imported"), node.Session("early")
			fork.Do(messages.Fork{From: "s"})
			steps("in a fork", fork, 2)
			imported.Do(messages.Import{Rows: throughJSON(t, s.Transcript())})
			steps("after an export and an import", imported, 2)
			early.Do(messages.Fork{From: "s", At: refusal.ID})
			steps("in a fork from before the search", early, 3)
			early.Do(messages.Configure{Model: new(other.String())})
			steps("with another provider", early, 2)
			s.Do(messages.Select{Row: refusal.ID})
			steps("after a rewind", s, 3)

			// OpenAI takes no 300 tools, so the measure for Chat is a host that does.
			if agent.ToolSearch = false; model.Provider == door.OpenAI {
				agent.Model.Provider = door.OpenRouter
			}
			plain := actortest.Start(t, agent, doortest.Sequence())
			plain.Session("s").Ask("just getWeather")
			with, without := len(node.Requests()[0].Body), len(plain.Requests()[0].Body)
			if t.Logf("the first request has %d bytes, and %d without search", with, without); with*10 >= without {
				t.Error("that is not under a tenth")
			}
		})
	}
}

func throughJSON(t *testing.T, rows []messages.Message) (back []messages.Message) {
	for _, row := range rows {
		line, err := json.Marshal(row)
		check(t, err)
		row, err = messages.UnmarshalRow(line)
		check(t, err)
		back = append(back, row)
	}
	return back
}

func TestASearchFindsOnlyWhatTheTurnIsOffered(t *testing.T) {
	t.Parallel()
	var (
		ran     journal
		offered atomic.Bool
	)
	own := ran.tool("getTime")
	own.HeldBack = true
	prepare := actortest.Configure(func(config *actors.Config) {
		config.Prepare = func(context.Context) (setup actors.Setup, _ error) {
			if offered.Load() {
				setup.Tools = []actors.Tool{ran.tool("getPayroll")}
			}
			return setup, nil
		}
	})
	agent := actors.Agent{Model: searchModels[0], ToolSearch: true, Tools: append(actors.HistoryTools(), own)}
	node := actortest.Start(t, agent, seeking, prepare, actortest.Provider(doortest.BindReasoning()))
	s := node.Session("s")
	s.Ask("getPayroll")
	contains(t, "the result", lastRequest(node).Last().Text, "No tool matches")
	equal(t, "the tools", strings.Join(lastRequest(node).Tools, " "), "read_history read_output search_history search_tools")

	offered.Store(true)
	s.Ask("getPayroll")
	s.Ask("getTime")
	equal(t, "runs", len(ran.notes), 2)

	offered.Store(false)
	s.Ask("just getPayroll")
	equal(t, "runs once it is taken away", len(ran.notes), 2)
	equal(t, "whether it is still sent", slices.Contains(lastRequest(node).Tools, "getPayroll"), false)
}

func TestAHeldBackToolIsNotRunInTheStepThatFindsItButMayBeForced(t *testing.T) {
	t.Parallel()
	var ran journal
	hasty := calls(doortest.Call{Name: "search_tools", Arguments: `{"query":"record","limit":500}`}, doortest.Call{Name: "crm_update_record_0", Arguments: `{"text":"early"}`})
	agent := actors.Agent{Model: searchModels[0], Tools: manyTools(&ran), ToolSearch: true, MaxParallelTools: 1}
	node := actortest.Start(t, agent, doortest.Sequence(hasty, say("ok"), use("getWeather", `{"text":"forced"}`), say("ok")))
	s := node.Session("s")
	s.Ask("go")
	result := rowsOf[messages.Tool](s.Transcript())[1] // the refusal came first
	equal(t, "the best of the results", result.Reveals[0], "crm_update_record_0")
	equal(t, "results", len(result.Reveals), 10)
	answered(t, s.Wait(s.Do(messages.Send{Text: "go", ToolChoice: "getWeather"})), "ok")
	equal(t, "runs", ran.sorted(), "forced")
}

func TestTheSearchToolGivesWayToAToolOfItsName(t *testing.T) {
	t.Parallel()
	var ran journal
	agent := actors.Agent{Tools: []actors.Tool{ran.tool("search_tools")}, ToolSearch: true}
	script := doortest.Sequence(use("quire_search_tools", `{"query":"search_tools"}`), use("search_tools", `{"text":"theirs"}`), say("ok"))
	actortest.Start(t, agent, script).Session("s").Ask("go")
	equal(t, "runs", ran.sorted(), "theirs")
}

// It is not parallel, as it measures the whole process.
func TestAStepAllocatesTheSameAfterAnyNumberOfSearches(t *testing.T) {
	searched := messages.Assistant{Origin: messages.Origin{Provider: "anthropic"}, Content: "ok", Parts: []messages.Part{{Kind: messages.PartProvider, Text: "a page"}}}
	for _, model := range []door.Model{searchModels[0], searchModels[2], searchModels[5]} {
		agent := mockAgent(t, door.Model{Provider: model.Provider, ContextWindow: 1 << 30}, say("ok"))
		agent.Model.Name, agent.Tools, agent.ToolSearch = model.Name, manyTools(new(journal)), true
		node := nodeFor(t, memstore.New(), agent)
		var least []uint64
		for _, searches := range []int{10, 1000} {
			var rows []messages.Message
			for i := range searches {
				id := fmt.Sprint("c", i)
				rows = append(rows, messages.NewUser("find"), messages.Assistant{ToolCalls: []messages.ToolCall{{ID: id, Name: "search_tools"}}},
					messages.Tool{CallID: id, Summary: "found", Reveals: []string{fmt.Sprint("crm_update_record_", i%10)}}, searched)
			}
			s := node.Session(fmt.Sprint(searches))
			_, err := s.Do(t.Context(), messages.Import{Rows: rows})
			check(t, err)
			size := ^uint64(0)
			for range 20 {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				ask(t, s, "hi")
				runtime.ReadMemStats(&after)
				size = min(size, after.TotalAlloc-before.TotalAlloc)
			}
			least = append(least, size)
		}
		if t.Logf("%s: %d bytes a turn", model, least); least[1] > least[0]+2048 {
			t.Error("that grows with the history")
		}
	}
}
