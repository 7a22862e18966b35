package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

type requestCommand struct {
	At string `placeholder:"ROW" help:"The reply, by the id that inspect and export show (default: the newest)."`
}

// Run prints the body, and nothing else.
func (c *requestCommand) Run(ctx context.Context, a *app) error {
	reader, err := a.readSession(ctx)
	if err != nil {
		return err
	}
	defer reader.stop()
	session := reader.Session(a.Session)
	if c.At == "" {
		steps, err := session.Steps(ctx)
		if err != nil {
			return err
		}
		if len(steps) == 0 {
			return messages.ErrNotFound.Errorf("session %q has called no model", a.Session)
		}
		c.At = steps[len(steps)-1].Row
	}
	var body bytes.Buffer // a screen takes only whole characters
	if err := session.WriteRequest(ctx, &body, c.At); err != nil {
		return err
	}
	_, err = body.WriteTo(a.stdout)
	return err
}

type replayCommand struct{}

// Run fails if any request would differ. It starts the MCP servers, to list their tools, and needs no key.
func (*replayCommand) Run(ctx context.Context, a *app) error {
	a.callsNoModel = true
	reader, err := a.startReader(ctx)
	if err != nil {
		return err
	}
	defer reader.stop()
	r := replayer{app: a, nodes: map[nodeKind]*host{}}
	defer r.stop()
	if !a.config.agents.IsZero() && a.Session == "" {
		// A mistake in the file is then told once, and not for each session.
		if _, err := r.nodeFor(ctx, actors.Status{}); err != nil {
			return err
		}
	}
	var all, differing int
	err = a.forEach(ctx, reader.store, func(session string) error {
		status, err := reader.Session(session).Status(ctx)
		if err != nil {
			return err
		}
		replay, err := r.replay(ctx, status)
		if err != nil {
			return err
		}
		all++
		if replay.Difference != nil {
			differing++
		}
		return a.showReplay(replay)
	})
	if differing > 0 {
		err = errors.Join(err, fmt.Errorf("%d of %s would differ", differing, count(all, "session")))
	}
	return err
}

// replayer keeps one read-only node for all the sessions that are described alike.
type replayer struct {
	*app
	nodes map[nodeKind]*host
}

// nodeKind is what [app.describe] takes from a session.
type nodeKind struct {
	agent, provider, model, baseURL string
	window                          int
}

func (r *replayer) stop() {
	for _, node := range r.nodes {
		node.stop()
	}
}

func (r *replayer) replay(ctx context.Context, status actors.Status) (actors.Replay, error) {
	if status.Steps == 0 && status.Model.Model == "" {
		return actors.Replay{Session: status.Session}, nil
	}
	node, err := r.nodeFor(ctx, status)
	if err != nil {
		return actors.Replay{}, err
	}
	// If nothing says which model to use, the node has the session's latest, and a switch in the past is no difference.
	isModelGiven := !r.config.agents.IsZero() || r.Provider != "" || r.Model != "" || r.ContextWindow != nil
	options := actors.ReplayOptions{Prepare: true, KeepModels: !isModelGiven}
	if r.Session != "" {
		// As in `run`, the flags win over the settings of the session that is named.
		options.System = r.System
		if r.Agent != "" {
			options.Agent = &r.Agent
		}
	}
	return node.Session(status.Session).Replay(ctx, options)
}

func (r *replayer) nodeFor(ctx context.Context, status actors.Status) (*host, error) {
	kind := nodeKind{agent: status.Agent}
	if r.config.agents.IsZero() {
		kind = nodeKind{status.Agent, status.Model.Provider, status.Model.Model, status.BaseURL, status.ContextWindow}
	} else if r.Session == "" {
		kind, status = nodeKind{}, actors.Status{} // the file has them all, as it has for `serve`
	}
	if node := r.nodes[kind]; node != nil {
		return node, nil
	}
	described, err := r.describe(ctx, status)
	if err != nil {
		return nil, err
	}
	if r.System != nil && r.Session == "" {
		described.agents[0].base.System = *r.System
	}
	store, err := openStore(ctx, r.location(), readOnly)
	if err != nil {
		return nil, err
	}
	node, err := r.start(ctx, store, described, func(config *actors.Config) error {
		config.ReadOnly = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.nodes[kind] = node
	return node, nil
}

func (a *app) showReplay(replay actors.Replay) error {
	if a.JSON {
		return printJSON(a.stdout, replay)
	}
	if replay.Difference != nil {
		a.stdout.printf(red, "%s: %s\n", replay.Session, replay.Difference)
	} else {
		a.stdout.printf(plain, "%s: the same, %s\n", replay.Session, count(replay.Steps-replay.Skipped, "step"))
	}
	if replay.Skipped > 0 {
		a.stdout.printf(yellow, "%s: %s of format 1 cannot be compared\n", replay.Session, count(replay.Skipped, "step"))
	}
	if replay.CacheLoss != "" {
		a.stdout.printf(yellow, "%s: would lose its prompt cache: %s\n", replay.Session, replay.CacheLoss)
	}
	return nil
}
