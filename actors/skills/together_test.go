package skills_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// moves are the calls that a model can be told to make.
var moves = map[string]doortest.Call{
	"load-a":  {Name: "load_skill", Arguments: `{"name":"a"}`},
	"load-b":  {Name: "load_skill", Arguments: `{"name":"b"}`},
	"find-x":  {Name: "search_tools", Arguments: `{"query":"tool_x"}`},
	"find-y":  {Name: "search_tools", Arguments: `{"query":"tool_y"}`},
	"run-x":   {Name: "tool_x", Arguments: `{}`},
	"open":    {Name: "open_subtask", Arguments: `{"name":"part"}`},
	"close":   {Name: "close_subtask", Arguments: `{"summary":"It is done."}`},
	"child":   {Name: "ask_child", Arguments: `{"task":"the child's task"}`},
	"handoff": {Name: "hand_off", Arguments: `{}`},
}

// obeying makes the moves that an input lists. "web" is a search by the provider.
func obeying(r doortest.Request) doortest.Reply {
	reply := doortest.Reply{Reasoning: "hm", Text: "done"}
	_, told, _ := strings.Cut(r.Last().Text, "do: ")
	if r.Last().Role != "user" || r.ToolChoice == "none" {
		return reply
	}
	for move := range strings.FieldsSeq(told) {
		if call, ok := moves[move]; ok {
			reply.Calls = append(reply.Calls, call)
		} else if len(r.ProviderTools) > 0 {
			reply.Runs = []doortest.Run{{Tool: doortest.WebSearch, Input: "news", Sources: []doortest.Source{{URL: "https://example.com/", Title: "News"}}}}
		}
	}
	return reply
}

func TestSkillsAndRevealsFollowTheBranchThroughAnything(t *testing.T) {
	web := []door.ProviderTool{door.WebSearch}
	models := []door.Model{
		{Provider: door.Anthropic, Name: "claude-sonnet-5", ProviderTools: web}, {Provider: door.Anthropic, Name: "claude-haiku-4-5"},
		{Provider: door.OpenAIResponses, Name: "gpt-5.4", ProviderTools: web}, {Provider: door.Gemini, Name: "gemini-3-flash", ProviderTools: web},
		{Provider: door.OpenAI, Name: "gpt-4.1"}, {Provider: door.Bedrock, Name: "us.anthropic.claude-sonnet-5", Region: "us-east-1"},
		{Provider: door.Vertex, Name: "claude-sonnet-5", Project: "p", Region: "global", ProviderTools: web},
		{Provider: door.Vertex, Name: "gemini-3-flash", Project: "p", Region: "global", ProviderTools: web},
	}
	set := load(t, inMemory(map[string]string{"a/SKILL.md": skillFile("a", "BODY-a"), "b/SKILL.md": skillFile("b", "BODY-b")}))
	agent := func(name, other string, model door.Model) actors.Agent {
		run := func(context.Context, struct{}) (string, error) { return "ran", nil }
		always := []actors.Tool{
			actors.Handoff{Name: "hand_off", Description: "Hand off.", Agent: other}.Tool(),
			actors.Subagent{Name: "ask_child", Description: "Ask.", Inherit: true}.Tool(),
		}
		held := []actors.Tool{actors.NewTool("tool_x", "X.", run), actors.NewTool("tool_y", "Y.", run)}
		held[0].HeldBack, held[1].HeldBack = true, true
		return actors.Agent{Name: name, Model: model, Tools: slices.Concat(always, held, actors.SubtaskTools())}
	}
	for seed := range uint64(len(models)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 17))
			pick := func(from ...string) string { return from[random.IntN(len(from))] }
			node := actortest.Start(t, agent("one", "two", models[seed]), obeying, actortest.Provider(doortest.BindReasoning()), actortest.Configure(func(config *actors.Config) {
				config.Agents = append(config.Agents, agent("two", "one", models[(seed+3)%8]))
				config.Models, config.Prepare = models, set.Prepare
			}))
			s, id := node.Session("s"), "s"
			s.Ask("hello")
			for step := range 25 {
				rows := s.Transcript()
				row := rows[random.IntN(len(rows))].Head().ID
				event := pick("ask", "ask", "ask", "ask", "ask", "compact", "restart", "fork", "rewind", "switch")
				switch event {
				case "ask":
					event = "do:"
					for range 1 + random.IntN(3) {
						event += " " + pick("load-a", "load-b", "find-x", "find-y", "run-x", "open", "close", "child", "handoff", "web", "web")
					}
					if result := s.Ask(event); result.Error != nil {
						t.Fatal(event, result.Error)
					}
				case "compact":
					s.Do(messages.Import{Rows: []messages.Message{messages.NewUser(strings.Repeat("filler ", 2000)), messages.Assistant{Content: "ok"}}})
					s.Wait(s.Do(messages.CompactNow{}))
				case "restart":
					node.Stop()
					node.Restart()
				case "fork":
					from := id
					id = fmt.Sprint("fork", step)
					s = node.Session(id)
					s.Do(messages.Fork{From: from, At: pick("", row)})
				case "rewind":
					s.Do(messages.Select{Row: row})
				case "switch":
					s.Do(messages.Configure{Model: new(models[random.IntN(len(models))].String())})
				}
				t.Log(event)
				if result := s.Ask("go on"); result.Error != nil {
					t.Fatal(result.Error)
				}
				wantWhatTheBranchHas(t, s.Transcript(), node.Requests()[len(node.Requests())-1])
			}
		})
	}
}

// wantWhatTheBranchHas checks that a request has each loaded skill once, and the revealed tools, and no others.
func wantWhatTheBranchHas(t *testing.T, rows []messages.Message, request doortest.Request) {
	t.Helper()
	var results string
	var revealed []string
	for _, row := range rows {
		if result, ok := row.(messages.Tool); ok {
			results, revealed = results+result.Summary, append(revealed, result.Reveals...)
		}
	}
	for _, body := range []string{"BODY-a", "BODY-b"} {
		if got, want := strings.Count(string(request.Body), body), min(strings.Count(results, body), 1); got != want {
			t.Fatalf("%s has %s %d times, want %d", request.Path, body, got, want)
		}
	}
	for _, tool := range []string{"tool_x", "tool_y"} {
		if slices.Contains(request.Tools, tool) != slices.Contains(revealed, tool) {
			t.Fatalf("%s has the tools %q, and the branch has revealed %q", request.Path, request.Tools, revealed)
		}
	}
}
