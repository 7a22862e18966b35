package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/mcptools"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore"
	"github.com/quire/quire/persistence/pgstore"
)

// host is a running node, with the store and the tools that it was given.
type host struct {
	*actors.Node
	store persistence.Store
	// toolsets are the MCP servers that were started, and toolboxes what each agent has, by its name.
	toolsets  map[*serverGroup]*mcptools.Toolset
	toolboxes map[string]*toolbox
}

// close shuts the node down, draining until ctx ends, and then frees the rest.
func (h *host) close(ctx context.Context) error {
	var err error
	if h.Node != nil {
		err = h.Shutdown(ctx)
	}
	var closing sync.WaitGroup
	for _, toolset := range h.toolsets {
		closing.Go(toolset.Close)
	}
	closing.Wait()
	return errors.Join(err, h.store.Close())
}

// stop is close for a command that has its result. Whatever still runs is left to be resumed.
func (h *host) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = h.close(ctx)
}

// startService starts a node for all sessions. Before the start, adjust
// may change the configuration, which has its Store by then.
func (a *app) startService(ctx context.Context, adjust func(*actors.Config) error, forFolder ...filestore.Option) (*host, error) {
	node, err := a.describe(ctx, actors.Status{})
	if err != nil {
		return nil, err
	}
	if a.System != nil {
		node.agents[0].base.System = *a.System
	}
	store, err := openStore(ctx, a.location(), readWrite, forFolder...)
	if err != nil {
		return nil, err
	}
	return a.start(ctx, store, node, adjust)
}

// start starts a node as it is described. It takes the store over, even if it fails.
func (a *app) start(ctx context.Context, store persistence.Store, node *description, adjust func(*actors.Config) error) (_ *host, err error) {
	h := &host{store: store}
	defer func() {
		if err != nil {
			h.stop()
		}
	}()
	if err = a.equip(ctx, h, node); err != nil {
		return nil, err
	}
	config := actors.Config{Store: store, Logger: a.log}
	for _, agent := range node.agents {
		tools := h.toolboxes[agent.base.Name]
		config.Agents = append(config.Agents, agent.complete(tools.own))
		if tools.comeWithTurns {
			config.Prepare = h.prepare
		}
	}
	if err = adjust(&config); err != nil {
		return nil, err
	}
	h.Node, err = actors.Start(ctx, config)
	return h, a.config.locate(err)
}

// complete returns the agent as the library takes it.
func (d *agentDescription) complete(tools []actors.Tool) actors.Agent {
	agent := d.base
	agent.Tools = tools
	agent.ToolSearch = d.ToolSearch
	agent.TurnBudget.Steps, agent.CompactAt, agent.ApprovalTimeout = d.MaxSteps, d.CompactAt, d.ApprovalTimeout
	agent.NeedsApproval = func(call messages.ToolCall) bool {
		return slices.ContainsFunc(d.NeedsApproval, func(pattern string) bool { return matches(pattern, call.Name) }) ||
			slices.ContainsFunc(d.asked, func(asked messages.ToolCall) bool { return asked.Name == call.Name })
	}
	return agent
}

// startReader starts a node that only reads, and so works while another process writes.
func (a *app) startReader(ctx context.Context) (*host, error) {
	store, err := openStore(ctx, a.location(), readOnly)
	if err != nil {
		return nil, err
	}
	return startOn(ctx, actors.Config{Store: store, Logger: a.log, ReadOnly: true})
}

// startEditor starts a node for commands that call no model. It has no agent,
// so a turn that falls due in a session which it loads is held, and neither run nor failed.
func (a *app) startEditor(ctx context.Context) (*host, error) {
	store, err := openStore(ctx, a.location(), readWrite)
	if err != nil {
		return nil, err
	}
	return startOn(ctx, actors.Config{Store: store, Logger: a.log, ResumeOnDemand: true})
}

// startOn starts a node that owns its store.
func startOn(ctx context.Context, config actors.Config) (*host, error) {
	node, err := actors.Start(ctx, config)
	if err != nil {
		return nil, errors.Join(err, config.Store.Close())
	}
	return &host{Node: node, store: config.Store}, nil
}

// location is the data folder or the database's URL. It may hold a password.
func (a *app) location() string { return cmp.Or(a.Store, a.Data) }

type access bool

const (
	readWrite access = true
	readOnly  access = false
)

// storeError is a failure to open a store.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

func openStore(ctx context.Context, location string, mode access, forFolder ...filestore.Option) (store persistence.Store, err error) {
	switch database := isDatabase(location); {
	case database && mode == readOnly:
		store, err = pgstore.Open(ctx, location, pgstore.ReadOnly())
	case database:
		store, err = pgstore.Open(ctx, location)
	case mode == readOnly:
		store, err = filestore.Open(location, filestore.ReadOnly())
	default:
		store, err = filestore.Open(location, forFolder...)
	}
	if err != nil {
		return nil, storeError{err}
	}
	return store, nil
}
