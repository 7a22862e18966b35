package actortest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// RealTools makes [Replay] also run the stored calls of the named tools, and compare their results with
// the stored ones. Each call has the labels and the state that it had then. Name only tools that are safe to run.
func RealTools(names ...string) Option {
	return func(n *Node) { n.realTools = append(n.realTools, names...) }
}

// runRealTools reports the first result of a session that differs.
func (n *Node) runRealTools(session string) {
	n.t.Helper()
	for _, name := range n.realTools {
		if !slices.ContainsFunc(n.config.Agents, func(agent actors.Agent) bool { return toolOf(agent, name).Run != nil }) {
			n.t.Fatalf("actortest: no agent has a tool %q with a Run function", name)
		}
	}
	runs, err := storedRuns(n.t.Context(), n.config.Store, session, n.realTools)
	if err != nil {
		n.t.Fatalf("actortest: session %q: %v", session, err)
	}
	for _, run := range runs {
		at := slices.IndexFunc(n.config.Agents, func(agent actors.Agent) bool { return agent.Name == run.Agent })
		got := run.again(n.t.Context(), n.config.Agents[max(at, 0)])
		if !run.gave(got) {
			n.t.Errorf("actortest: session %q differs at row %s: %s(%.200s) gave %.500q, and gives %.500q",
				session, run.result.ID, run.Call.Name, run.Call.Arguments, run.result.Summary, got.Summary)
			return
		}
	}
}

func toolOf(agent actors.Agent, name string) actors.Tool {
	if at := slices.IndexFunc(agent.Tools, func(tool actors.Tool) bool { return tool.Name == name }); at >= 0 {
		return agent.Tools[at]
	}
	return actors.Tool{}
}

// storedRun is a call whose tool ran and returned.
type storedRun struct {
	host.Invocation
	result messages.Tool
}

// storedRuns passes over the calls that were refused, cancelled or cut off, whose results are not their tools'.
func storedRuns(ctx context.Context, store persistence.Store, session string, tools []string) (runs []storedRun, err error) {
	stored, err := store.Read(ctx, session, 0)
	if err != nil {
		return nil, err
	}
	loaded, err := arena.Load(stored.Frames)
	if err != nil {
		return nil, err
	}
	log, reading := loaded.View(), ledger.Reading(session)
	for r := range log.After(ledger.Inherited(log, 0)) {
		if r.Type != arena.Tool {
			continue
		}
		reading.Show(log.Prefix(r.ID))
		state := reading.State()
		if state.Turn == nil || state.Turn.Stopping != nil || reading.Err() != nil {
			continue
		}
		call := state.Turn.Calls[r.Ordinal]
		if call.Starts == 0 || (r.Has(arena.Failed) && wasResumed(log, r)) || !slices.Contains(tools, call.Name) {
			continue
		}
		run := storedRun{Invocation: host.Invocation{Session: session, Call: call.ToRun(), Key: reading.CallKey(int(r.Ordinal))}}
		run.Subject = ledger.Subject{Agent: state.Turn.CalledUnder.Agent, Labels: state.Description.Labels, Value: ledger.ValueOf(log, state.Value)}
		if run.result, err = arena.Decode[messages.Tool](log, r.ID); err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, reading.Err()
}

// wasResumed reports whether a restart came between a call and its result.
func wasResumed(log arena.View, result arena.Record) bool {
	between := slices.Collect(log.Prefix(result.ID).After(result.Ref))
	return slices.ContainsFunc(between, func(r arena.Record) bool { return r.Type == arena.Resumed })
}

// again runs the call under its agent's guard, and stores nothing.
func (r storedRun) again(ctx context.Context, agent actors.Agent) messages.Tool {
	out := new(blobs.Output)
	r.Output, r.Draft = out, host.NewDraft(r.Value)
	ctx = host.WithInvocation(ctx, r.Invocation)
	var err error = messages.ErrNotFound.Errorf("the agent has no such tool")
	if tool := toolOf(agent, r.Call.Name); tool.Run != nil {
		err = tool.Run(ctx, host.ObjectOf(r.Call.Arguments), (*actors.Output)(out))
	}
	row := out.Finish(err)
	if agent.GuardResult != nil {
		if row.Summary, err = agent.GuardResult(ctx, row.Summary); err != nil {
			return blobs.Withheld(err)
		}
	}
	return row
}

// gave reports whether a result is the stored one, of which the log may have only a part.
func (r storedRun) gave(got messages.Tool) bool {
	if got.IsError != r.result.IsError {
		return false
	}
	if whole := r.result.Output; whole != nil {
		sum := sha256.Sum256([]byte(got.Summary))
		return whole.ID == hex.EncodeToString(sum[:])
	}
	edited := "[Approved with edited arguments: " + r.Call.Arguments + "]\n"
	return strings.TrimPrefix(r.result.Summary, edited) == strings.ToValidUTF8(got.Summary, "\uFFFD")
}
