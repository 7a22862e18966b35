package web

import (
	"cmp"
	"errors"
	"slices"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// permitAnswer shows the hook the call that a command answers. An id names one call
// for good, so the call that the hook allows is the one that the session then acts on.
func (x *Exchange) permitAnswer(action Action, callID string, answer messages.Command) error {
	switch {
	case x.config.Permit == nil:
		return nil
	case x.isAbsent:
		return x.noSession()
	}
	call, err := x.findCall(callID)
	if err != nil {
		return err
	}
	return x.permit(Access{Session: x.session.ID(), Action: action, Call: call, Answer: answer})
}

func (x *Exchange) findCall(id string) (messages.ToolCall, error) {
	status, err := x.session.Status(x.ctx)
	if err != nil {
		return messages.ToolCall{}, err
	}
	if call, isWaiting := callOf(slices.Concat(status.Approvals, status.Waiting), id); isWaiting {
		return call, nil
	}

	// An answer may be a repeat, and a result may come before its call waits.
	owner := x.session
	childKey, ownID := ledger.SplitCallID(id)
	if childKey != "" {
		owner = x.node.Session(ledger.ChildID(cmp.Or(status.Root, status.Session), childKey))
	}
	for row, err := range owner.TranscriptPage(x.ctx, actors.TranscriptQuery{RecentFirst: true}) {
		if err != nil && !errors.Is(err, messages.ErrNotFound) {
			return messages.ToolCall{}, err
		}
		reply, _ := row.(messages.Assistant)
		if call, isThere := callOf(reply.ToolCalls, ownID); isThere {
			call.ID = id
			return call, nil
		}
	}
	return messages.ToolCall{}, Errorf(messages.ErrConflict, "the session has no call %.200q", id)
}

func callOf(calls []messages.ToolCall, id string) (messages.ToolCall, bool) {
	at := slices.IndexFunc(calls, func(call messages.ToolCall) bool { return call.ID == id })
	if at < 0 {
		return messages.ToolCall{}, false
	}
	return calls[at], true
}
