package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// This file bounds a result that comes by a command, as if a tool had written it.

func (l *localSessions) resultOfResolve(ctx context.Context, files blobs.Files, resolve messages.Resolve) (messages.Tool, error) {
	if len(resolve.Result) > messages.MaxTextSize {
		return messages.Tool{}, messages.ErrTooLarge.Errorf("the result has %d bytes, over the limit of %d", len(resolve.Result), messages.MaxTextSize)
	}
	row, err := l.bound(ctx, files, resolve.Result, func(state *ledger.State) (string, bool) {
		isOpen := func(call ledger.Call) bool {
			return call.ID == resolve.CallID && (call.Status == ledger.AwaitingResult || call.Status == ledger.Started)
		}
		if state.Turn == nil || !slices.ContainsFunc(state.Turn.Calls, isOpen) {
			return "", false
		}
		return state.Turn.CalledUnder.Agent, true
	})
	if errors.Is(err, errNotAwaited) {
		return row, ledger.RefuseResult(resolve.CallID)
	}
	row.IsError = resolve.IsError
	return row, err
}

func (l *localSessions) resultOfReport(ctx context.Context, files blobs.Files, report ledger.Report) (messages.Tool, error) {
	text, failure := report.Result.Text, report.Result.Error
	if failure != nil {
		if text != "" {
			text += "\n"
		}
		text += fmt.Sprint("the subagent did not finish: ", failure)
	}
	row, err := l.bound(ctx, files, text, func(state *ledger.State) (string, bool) {
		if child := state.Child(report.Result.Session); child != nil {
			return child.Agent, true
		}
		return "", false
	})
	if errors.Is(err, errNotAwaited) {
		return row, nil // the session will see that it is a repeat
	}
	row.IsError = failure != nil
	return row, err
}

var errNotAwaited = errors.New("the session does not wait for this")

// bound stores a long text only for a session that waits for it. Reader names the agent whose limit holds.
func (l *localSessions) bound(ctx context.Context, files blobs.Files, text string, reader func(*ledger.State) (agent string, waits bool)) (messages.Tool, error) {
	if len(text) <= l.catalog.leastAllowance() {
		return messages.Tool{Summary: text}, nil
	}
	state, _, err := stateOf(ctx, l.feeds, files.Session)
	if err != nil {
		return messages.Tool{}, err
	}
	agent, waits := reader(state)
	if !waits {
		return messages.Tool{}, errNotAwaited
	}
	allowed := l.catalog.agent(agent).allowance(state.Window())
	out := blobs.NewOutput(ctx, blobs.Destination{Files: files, Logger: slog.New(slog.DiscardHandler), Allowance: allowed})
	if _, err := out.WriteString(text); err != nil {
		return messages.Tool{}, err
	}
	row := out.Finish(nil)
	if len(text) > allowed.Limit && row.Output == nil {
		return row, messages.ErrUnavailable.Errorf("the store failed to take the whole result")
	}
	return row, nil
}
