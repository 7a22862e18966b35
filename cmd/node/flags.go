package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/quire/quire/actors/mcptools"
	"github.com/quire/quire/persistence"
)

const defaultDataFolder = ".quire"

// flags are those that all commands share.
type flags struct {
	Data    string `group:"Sessions" placeholder:"DIR" help:"Folder that keeps the sessions (default: .quire)."`
	Store   string `group:"Sessions" placeholder:"URL" help:"PostgreSQL database that keeps them instead: postgres://…"`
	Session string `group:"Sessions" placeholder:"ID" help:"The session, created on first use. Without it, run, chat and import make a new one."`

	Config string `group:"Agent" placeholder:"FILE" help:"YAML file of agents and settings. Flags win over it."`
	Agent  string `group:"Agent" placeholder:"NAME" help:"The agent of --config to use (default: the session's, or the first)."`
	agentFlags
	MCP        []string      `group:"Agent" name:"mcp" sep:"none" placeholder:"'COMMAND ARGS'" help:"MCP server to start, or the URL of one. Repeatable."`
	MCPConfig  string        `group:"Agent" name:"mcp-config" placeholder:"FILE" help:"JSON file of MCP servers, as an MCP client keeps it."`
	MCPTimeout time.Duration `group:"Agent" name:"mcp-timeout" placeholder:"TIME" help:"Limit on an MCP server's start (default: 1m) and on each call (default: 5m)."`

	JSON     bool   `group:"Output" name:"json" help:"Print results as JSON."`
	LogLevel string `group:"Output" placeholder:"LEVEL" enum:"debug,info,warn,error," default:"" help:"debug, info, warn or error (default: warn, and info for serve)."`

	servers []mcptools.Server // those of MCP
	// given has the flags that were typed or whose variables are set, by name.
	given  map[string]*kong.Flag
	config configFile
}

// agentFlags describe one agent. Each is also a key of an agent in --config.
type agentFlags struct {
	modelFlags `group:"Model"`

	System        *string  `group:"Agent" placeholder:"TEXT" help:"System prompt."`
	MaxSteps      int      `group:"Agent" placeholder:"N" default:"50" help:"Replies of the model in one turn (default: 50)."`
	CompactAt     float64  `group:"Agent" placeholder:"SHARE" default:"0.7" help:"Compact when the history fills this share of its room in the window (default: 0.7)."`
	Skills        []string `group:"Agent" sep:"none" placeholder:"DIR" help:"Folder of skills, each a folder with a SKILL.md. Repeatable."`
	NeedsApproval []string `group:"Agent" placeholder:"TOOL" help:"Tool whose calls wait for approval; * matches any text. Repeatable."`
	ToolSearch    bool     `group:"Agent" help:"Keep tools out of requests until the model finds them by a search."`
	Subtasks      bool     `group:"Agent" help:"Give the model tools to fold finished subtasks out of its context."`

	ApprovalTimeout time.Duration `group:"Waits" placeholder:"TIME" help:"Deny a call that nobody has approved in this time (default: wait for ever)."`
	DeferredTools   string        `group:"Waits" placeholder:"FILE" help:"JSON array of {name, description, inputSchema}: tools whose results come from outside."`
	ResultTimeout   time.Duration `group:"Waits" placeholder:"TIME" help:"Fail a deferred call that has no result in this time (default: wait for ever)."`
	Reminders       bool          `group:"Waits" help:"Give the model a tool to send itself a note later."`
}

// settle reads --config, checks the flags, and leaves exactly one of Data and Store set.
func (f *flags) settle(parsed *kong.Context) error {
	typed := func(name string) bool {
		return slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == name })
	}
	f.given = map[string]*kong.Flag{}
	for _, flag := range parsed.Flags() {
		if typed(flag.Name) || slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }) {
			f.given[flag.Name] = flag
		}
	}
	// A flag beats the other one's variable.
	switch data, store := typed("data"), typed("store"); {
	case data && !store:
		f.Store = ""
	case store && !data:
		f.Data = ""
	}
	switch effort, budget := typed("effort"), typed("thinking-budget"); {
	case effort && !budget:
		f.ThinkingBudget = 0
	case budget && !effort:
		f.Effort = ""
	}
	if err := f.readConfig(parsed); err != nil {
		return err
	}
	switch {
	case f.Data != "" && f.Store != "":
		return errors.New("--store cannot go with --data: give one, not both")
	case f.Store != "" && !isDatabase(f.Store):
		return errors.New("--store takes a URL that starts with postgres://; for a folder, use --data")
	case isDatabase(f.Data):
		return errors.New("--data takes a folder; for a database, use --store")
	case f.MCPTimeout < 0:
		return errors.New("--mcp-timeout must not be negative")
	case f.Agent != "" && f.config.agents.IsZero():
		return errors.New("--agent needs a --config that has agents")
	}
	if err := f.settleAgent(); err != nil {
		return err
	}
	if f.Store == "" {
		f.Data = cmp.Or(f.Data, defaultDataFolder)
	}
	for _, line := range f.MCP {
		server, err := parseServer(line)
		if err != nil {
			return fmt.Errorf("--mcp: %w", err)
		}
		f.servers = append(f.servers, server)
	}
	if f.Session != "" || typed("session") {
		if err := persistence.CheckID(f.Session); err != nil {
			return fmt.Errorf("--session: %w", err)
		}
	}
	return nil
}

// settleAgent checks and parses the flags, whether they are from the command line or the file.
func (f *agentFlags) settleAgent() error {
	switch {
	case f.MaxSteps < 1:
		return errors.New("--max-steps must be at least 1")
	case min(f.ApprovalTimeout, f.ResultTimeout) < 0:
		return errors.New("--approval-timeout and --result-timeout must not be negative")
	case !(f.CompactAt > 0):
		return errors.New("--compact-at must be above 0")
	}
	for _, pattern := range f.NeedsApproval {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("--needs-approval %q: %w", pattern, err)
		}
	}
	return f.settleModel()
}

func isDatabase(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}
