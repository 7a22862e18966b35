package main

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/mcptools"
)

// connect starts the MCP servers that the flags name, if any.
func (a *app) connect(ctx context.Context, reserved []string) (*mcptools.Toolset, error) {
	config := mcptools.Config{Servers: a.servers, StartTimeout: a.MCPTimeout, CallTimeout: a.MCPTimeout, Logger: a.log}
	config.Reserved = reserved
	if a.MCPConfig != "" {
		servers, err := mcptools.ReadServersFile(a.MCPConfig)
		if err != nil {
			return nil, err
		}
		config.Servers = append(config.Servers, servers...)
	}
	return mcptools.Connect(ctx, config)
}

var assignment = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)$`)

// parseServer reads a URL, or [NAME=value…] COMMAND [ARG…] with the shell's quoting but none of its expansions.
func parseServer(line string) (mcptools.Server, error) {
	if strings.HasPrefix(line, "http://") || strings.HasPrefix(line, "https://") {
		return mcptools.Server{URL: line}, nil
	}
	words, err := shellquote.Split(line)
	if err != nil {
		return mcptools.Server{}, err
	}
	env := map[string]string{}
	for i, word := range words {
		parts := assignment.FindStringSubmatch(word)
		if parts == nil {
			return mcptools.Server{Command: word, Args: words[i+1:], Env: env}, nil
		}
		env[parts[1]] = parts[2]
	}
	return mcptools.Server{}, errors.New("it names no command")
}

// ownTools returns the agent's tools, which every turn has.
func (a *app) ownTools() ([]actors.Tool, error) {
	tools, err := a.deferredTools()
	if err != nil {
		return nil, err
	}
	if a.Reminders {
		tools = append(tools, actors.ReminderTool())
	}
	if a.Subtasks {
		tools = append(tools, actors.SubtaskTools()...)
	}
	if len(tools) > 0 || a.preparesTurns() {
		tools = append(tools, actors.HistoryTools()...)
	}
	return tools, nil
}

// preparesTurns reports whether any tools come with each turn, beside the agent's own.
func (a *app) preparesTurns() bool {
	return len(a.servers) > 0 || a.MCPConfig != "" || len(a.Skills) > 0
}

// checkGuards checks that each --needs-approval guards a tool: a misspelt name would otherwise let its tool run unasked.
func (a *app) checkGuards(h *host) error {
	names := slices.Concat(toolNames(h.mcp.Tools()), h.ownTools)
	for _, pattern := range a.NeedsApproval {
		// The tool may be one of a server that did not start.
		if h.mcp.Err() == nil && !slices.ContainsFunc(names, func(name string) bool { return matches(pattern, name) }) {
			return usagef("--needs-approval %q matches none of the tools %v", pattern, names)
		}
	}
	a.log.Debug("the agent has its tools", "tools", strings.Join(names, " "))
	return nil
}

// offers reports whether a turn that began now would have a tool.
func (h *host) offers(ctx context.Context, tool string) bool {
	if slices.Contains(h.ownTools, tool) {
		return true
	}
	setup, _ := h.mcp.Prepare(ctx) // without a session, it fails only if ctx has ended
	return slices.Contains(toolNames(setup.Tools), tool)
}

func toolNames(tools []actors.Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

// byPosition is what goes before the name of an unnamed server's tool, once another wants that name too.
var byPosition = regexp.MustCompile(`^server\d+__`)

// matches also goes by a tool's own name, so that one which a server adds later does not escape its guard by being renamed.
func matches(pattern, tool string) bool {
	return slices.ContainsFunc([]string{tool, byPosition.ReplaceAllString(tool, "")}, func(name string) bool {
		matched, _ := path.Match(pattern, name) // settle has checked the pattern
		return matched
	})
}
