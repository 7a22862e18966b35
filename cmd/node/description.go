package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/mcptools"
	"github.com/quire/quire/cmd/node/internal/yamlfile"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// description is all that a node is to run: the agents of --config, or else one
// that has only defaults, with the flags laid over each. Nothing of it is started yet.
type description struct {
	// agents starts with that of the sessions which name none.
	agents []*agentDescription
	// flagServers are those of --mcp and --mcp-config, which every agent has.
	flagServers *serverGroup
}

type agentDescription struct {
	agentFlags
	// flags have the fields of agentFlags as their targets.
	flags []*kong.Flag
	// base has the name, the models, and all that no flag sets.
	base      actors.Agent
	fallbacks []*modelFlags
	servers   []*serverGroup
	// guardPlaces has where the file gives each of NeedsApproval.
	guardPlaces map[string]yamlfile.Value
	// asked are calls whose tools need approval too.
	asked []messages.ToolCall
}

// serverGroup is MCP servers that are started together, once, however many agents have them.
type serverGroup struct {
	servers []mcptools.Server
	timeout time.Duration
	place   yamlfile.Value
}

func newAgentDescription(name string) *agentDescription {
	agent := &agentDescription{base: actors.Agent{Name: name}, guardPlaces: map[string]yamlfile.Value{}}
	agent.flags = bindFlags(&agent.agentFlags)
	return agent
}

// bindFlags sets a struct of flags to their defaults, and returns flags whose targets are its fields.
func bindFlags[T any](target *T) []*kong.Flag {
	parser := kong.Must(target, kong.NoDefaultHelp(), kong.Vars{"providers": ""})
	_, _ = parser.Parse(nil) // with no arguments and no variables, nothing can be wrong
	return parser.Model.Flags
}

// describe returns the node for a session of this status, or with the zero Status for all sessions.
func (a *app) describe(ctx context.Context, status actors.Status) (*description, error) {
	d := &description{flagServers: &serverGroup{servers: a.servers}}
	if a.MCPConfig != "" {
		servers, err := mcptools.ReadServersFile(a.MCPConfig)
		if err != nil {
			return nil, err
		}
		d.flagServers.servers = slices.Concat(a.servers, servers)
	}
	d.agents = []*agentDescription{newAgentDescription(cmp.Or(status.Agent, "default"))}
	remembered := status
	if !a.config.agents.IsZero() {
		agents, err := a.config.readAgents(!a.callsNoModel)
		if err != nil {
			return nil, err
		}
		d.agents, remembered = agents, actors.Status{} // the file says what each agent's model is
	}
	if err := a.putFirst(d.agents, status); err != nil {
		return nil, err
	}
	for _, agent := range d.agents {
		if err := a.layFlagsOver(agent); err != nil {
			return nil, err
		}
		if err := agent.findModels(ctx, remembered, !a.callsNoModel); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// putFirst moves the agent of --agent, or else the session's, to the front.
func (a *app) putFirst(agents []*agentDescription, status actors.Status) error {
	names := agentNames(agents)
	chosen := cmp.Or(a.Agent, status.Agent, names[0])
	at := slices.Index(names, chosen)
	switch {
	case at < 0 && a.Agent != "":
		return usagef("--agent: %s has no agent %q: %s", a.Config, chosen, yamlfile.Suggest(chosen, names))
	case at < 0:
		return usagef("%s lacks the agent %q of session %q: give --agent with one of %s", a.Config, chosen, status.Session, strings.Join(names, ", "))
	}
	agents[0], agents[at] = agents[at], agents[0]
	return nil
}

func agentNames(agents []*agentDescription) (names []string) {
	for _, agent := range agents {
		names = append(names, agent.base.Name)
	}
	return names
}

// layFlagsOver gives an agent each flag that was given. One that is repeatable adds to the agent's list.
func (a *app) layFlagsOver(agent *agentDescription) error {
	if a.Provider != "" && agent.Provider != "" && a.Provider != agent.Provider {
		// One vendor's key must not go to another, nor another's to the address that was given for this one.
		agent.modelFlags = modelFlags{place: agent.place}
		bindFlags(&agent.modelFlags)
	}
	if a.Effort != "" || a.ThinkingBudget > 0 {
		agent.Effort, agent.ThinkingBudget = "", 0
	}
	agent.Header = slices.DeleteFunc(agent.Header, func(line string) bool {
		name, _, _ := strings.Cut(line, ":")
		return a.headers[http.CanonicalHeaderKey(name)] != nil
	})
	for _, flag := range agent.flags {
		given := a.given[flag.Name]
		if given == nil {
			continue
		}
		value := given.Target
		if flag.IsSlice() {
			value = union(value, flag.Target)
		}
		flag.Target.Set(value)
		delete(agent.keyPlaces, flag.Name)
	}
	return agent.settleAgent()
}

// union returns the items of two slices, each once.
func union(first, second reflect.Value) reflect.Value {
	all := reflect.Zero(first.Type())
	isIn := map[string]bool{}
	for _, list := range []reflect.Value{first, second} {
		for _, item := range list.Seq2() {
			if !isIn[item.String()] {
				all, isIn[item.String()] = reflect.Append(all, item), true
			}
		}
	}
	return all
}

// findModels gives the agent its models, with their keys if it needs them.
func (d *agentDescription) findModels(ctx context.Context, remembered actors.Status, needsKeys bool) error {
	var models []door.Model
	for _, flags := range append([]*modelFlags{&d.modelFlags}, d.fallbacks...) {
		if !needsKeys {
			flags.key = "never-sent"
		}
		model, err := flags.model(ctx, remembered)
		if err != nil {
			return placed(flags.blame(model), err)
		}
		models = append(models, model)
	}
	d.base.Model, d.base.Fallbacks = models[0], models[1:]
	return nil
}

// placed puts a place in the file, if there is one, before an error. A missing key stays what it is.
func placed(place yamlfile.Value, err error) error {
	if place.IsZero() {
		return err
	}
	if failure, isKnown := errors.AsType[*messages.Error](err); isKnown && failure.Kind == messages.ErrAuth {
		return messages.ErrAuth.Errorf("%v", place.Errorf("%s", failure.Message))
	}
	return place.Errorf("%v", err)
}
