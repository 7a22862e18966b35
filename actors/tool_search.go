package actors

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/actors/internal/prompt"
	"github.com/quire/quire/actors/internal/toolsearch"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/door"
)

const (
	defaultToolsFound = 5
	// maxTopics bounds the words by which the search tool says what there is to find.
	maxTopics = 40
)

// toolSet adds tools to those that an agent has, and returns what a model is told of them all. No
// session may be using the agent. If some are held back, it is given a tool that searches those, and no others.
func (c *catalog) toolSet(agent *turn.Agent, had []door.Tool, tools []Tool) (*prompt.ToolSet, error) {
	delete(agent.Tools, agent.SearchTool) // a turn's setup has more to search
	delete(host.CodeOf(agent).Tools, agent.SearchTool)
	added, err := c.addTools(agent, tools)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(slices.DeleteFunc(had, func(tool door.Tool) bool { return tool.Name == agent.SearchTool }), added)
	if !slices.ContainsFunc(all, func(tool door.Tool) bool { return tool.HeldBack }) {
		return prompt.NewToolSet(all), nil
	}
	agent.SearchTool = "search_tools"
	if agent.Tools[agent.SearchTool] != nil { // as some MCP servers have
		agent.SearchTool = "quire_search_tools"
	}
	held := slices.DeleteFunc(slices.Clone(all), func(tool door.Tool) bool { return !tool.HeldBack })
	added, err = c.addTools(agent, []Tool{searchTool(agent.SearchTool, held)})
	return prompt.NewToolSet(append(all, added...)), err
}

type toolQuery struct {
	Query string `json:"query" jsonschema:"Keywords for the task, or the exact names of tools"`
	Limit int    `json:"limit,omitempty" jsonschema:"How many to load: 5, or up to 10"`
}

func searchTool(name string, held []door.Tool) Tool {
	index := sync.OnceValue(func() *toolsearch.Index { return toolsearch.New(held) })
	description := fmt.Sprintf("Find and load tools. %d more exist that you cannot call until you have found them. Their names have words such as: %s.",
		len(held), strings.Join(toolsearch.Topics(held, maxTopics), ", "))
	tool := NewTool(name, description, func(ctx context.Context, in toolQuery) (string, error) {
		matches := index().Search(in.Query)
		if len(matches) == 0 {
			return "No tool matches. Try other words.", nil
		}
		found := matches[:min(len(matches), cmp.Or(max(in.Limit, 0), defaultToolsFound), door.MaxRevealedAtOnce)]
		InvocationOf(ctx).Output.sink().Reveal(found)
		text := "You can now call: " + strings.Join(found, ", ") + "."
		if more := len(matches) - len(found); more > 0 {
			text += fmt.Sprintf(" %d more match less well.", more)
		}
		return text, nil
	})
	tool.Idempotent, tool.AlwaysOffered = true, true
	return tool
}
