package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/mcptools"
	"github.com/quire/quire/actors/skills"
)

// toolbox is the tools of one agent.
type toolbox struct {
	// own are those that every turn has. Those of servers and skills come with each turn, if it has either.
	own           []actors.Tool
	servers       []*mcptools.Toolset
	skills        *skills.Set
	comeWithTurns bool
}

// equip gives a host the toolbox of each agent.
func (a *app) equip(ctx context.Context, h *host, node *description) error {
	h.toolsets, h.toolboxes = map[*serverGroup]*mcptools.Toolset{}, map[string]*toolbox{}
	var named []*serverGroup
	var taken []string
	for _, agent := range node.agents {
		box, err := a.newToolbox(agent, len(node.flagServers.servers) > 0)
		if err != nil {
			return err
		}
		h.toolboxes[agent.base.Name] = box
		named, taken = append(named, agent.servers...), append(taken, box.names()...)
		for _, tool := range agent.ProviderTool {
			taken = append(taken, string(tool))
		}
	}
	if err := a.connect(ctx, h, named, taken); err != nil {
		return err
	}
	// The servers of --mcp have no names to go before those of their tools, so they come last and give way.
	for _, toolset := range h.toolsets {
		taken = append(taken, toolNames(toolset.Tools())...)
	}
	if err := a.connect(ctx, h, []*serverGroup{node.flagServers}, taken); err != nil {
		return err
	}
	for _, agent := range node.agents {
		box := h.toolboxes[agent.base.Name]
		for _, group := range append(slices.Clip(agent.servers), node.flagServers) {
			box.servers = append(box.servers, h.toolsets[group])
		}
		a.log.Debug("an agent has its tools", "agent", agent.base.Name, "tools", strings.Join(box.names(), " "))
	}
	return a.checkGuards(h, node)
}

// newToolbox returns a toolbox that has all but its servers.
func (a *app) newToolbox(agent *agentDescription, hasFlagServers bool) (*toolbox, error) {
	deferred, err := readDeferredTools(agent.DeferredTools)
	if err != nil {
		return nil, err
	}
	box := &toolbox{own: slices.Concat(agent.base.Tools, deferred)}
	box.comeWithTurns = hasFlagServers || len(agent.servers) > 0 || len(agent.Skills) > 0
	for i, tool := range box.own {
		if tool.Deferred {
			box.own[i].WaitTimeout = agent.ResultTimeout
		}
	}
	if agent.Reminders {
		box.own = append(box.own, actors.ReminderTool())
	}
	if agent.Subtasks {
		box.own = append(box.own, actors.SubtaskTools()...)
	}
	if len(box.own) > 0 || box.comeWithTurns {
		box.own = append(box.own, actors.HistoryTools()...)
	}
	box.skills, err = a.loadSkills(agent.Skills)
	return box, err
}

// connect starts some groups of servers, all at once. None of their tools gets a name that is taken.
func (a *app) connect(ctx context.Context, h *host, groups []*serverGroup, taken []string) error {
	toolsets, failures := make([]*mcptools.Toolset, len(groups)), make([]error, len(groups))
	var starting sync.WaitGroup
	for i, group := range groups {
		if slices.Index(groups, group) < i {
			continue
		}
		timeout := cmp.Or(a.MCPTimeout, group.timeout)
		config := mcptools.Config{Servers: group.servers, Reserved: taken, StartTimeout: timeout, CallTimeout: timeout, Logger: a.log}
		starting.Go(func() { toolsets[i], failures[i] = mcptools.Connect(ctx, config) })
	}
	starting.Wait()
	for i, group := range groups {
		if failures[i] != nil {
			failures[i] = placed(group.place, failures[i])
		} else if toolsets[i] != nil {
			h.toolsets[group] = toolsets[i]
		}
	}
	return cmp.Or(ctx.Err(), errors.Join(failures...))
}

// names returns those of the tools as they were at the start.
func (b *toolbox) names() []string {
	tools := b.skills.AddTo(actors.Setup{Tools: slices.Clone(b.own)}).Tools
	for _, toolset := range b.servers {
		tools = append(tools, toolset.Tools()...)
	}
	return toolNames(tools)
}

// mayHave reports whether a pattern matches a tool, or might match one of a server that did not start.
func (b *toolbox) mayHave(pattern string) bool {
	return slices.ContainsFunc(b.names(), func(name string) bool { return matches(pattern, name) }) ||
		slices.ContainsFunc(b.servers, func(toolset *mcptools.Toolset) bool { return toolset.Err() != nil })
}

// checkGuards checks that each pattern guards a tool: a misspelt name would otherwise let its tool run unasked.
// One in the file must match a tool of its own agent, and that of a flag a tool of any.
func (a *app) checkGuards(h *host, node *description) error {
	unmatched := slices.Clone(a.NeedsApproval)
	var all []string
	for _, agent := range node.agents {
		box := h.toolboxes[agent.base.Name]
		for _, pattern := range agent.NeedsApproval {
			if place, isInFile := agent.guardPlaces[pattern]; isInFile && !box.mayHave(pattern) {
				return place.Errorf("needs-approval %q matches none of the tools %v", pattern, box.names())
			}
		}
		unmatched, all = slices.DeleteFunc(unmatched, box.mayHave), append(all, box.names()...)
	}
	if len(unmatched) > 0 {
		slices.Sort(all)
		return usagef("--needs-approval %q matches none of the tools %v", unmatched[0], slices.Compact(all))
	}
	return nil
}

// prepare is the node's [actors.Config.Prepare].
func (h *host) prepare(ctx context.Context) (actors.Setup, error) {
	return h.toolboxes[actors.InvocationOf(ctx).Agent].prepare(ctx)
}

// prepare gives a turn the servers' tools as they are now, and the skills.
func (b *toolbox) prepare(ctx context.Context) (actors.Setup, error) {
	var all actors.Setup
	for _, toolset := range b.servers {
		setup, err := toolset.Prepare(ctx)
		if err != nil {
			return all, err
		}
		all.Tools = append(all.Tools, setup.Tools...)
		all.LeftOut = append(all.LeftOut, setup.LeftOut...)
		all.Instructions = strings.TrimSpace(all.Instructions + "\n" + setup.Instructions)
	}
	return b.skills.AddTo(all), nil
}

// offers reports whether a turn of any agent that began now would have a tool. The call may be a subagent's.
func (h *host) offers(ctx context.Context, tool string) bool {
	for _, box := range h.toolboxes {
		if slices.Contains(toolNames(box.own), tool) {
			return true
		}
		setup, _ := box.prepare(ctx) // without a session, it fails only if ctx has ended
		if slices.Contains(toolNames(setup.Tools), tool) {
			return true
		}
	}
	return false
}
