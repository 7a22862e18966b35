package chat

import (
	"slices"
	"time"

	"github.com/quire/quire/messages"
)

// Pause is what a turn waits for. It is empty for one that runs or is over.
type Pause struct {
	Waits []Wait
	// Busy are the ids of the last reply's other open calls, which wait for a subagent or for polled work.
	Busy []string
}

// StillBusy stands for the result of a busy call, where a client would not go on without one. The real result replaces it.
const StillBusy = "This call is still running."

// Wait is a call that waits for an approval, or else for its result.
type Wait struct {
	Call          messages.ToolCall
	NeedsApproval bool
	Deadline      time.Time
	// IsSubagents says that no reply in the conversation has the call.
	IsSubagents bool
}

// Pause returns what the turn is paused for, if it is.
func (v View) Pause() (pause Pause) {
	if !v.IsPaused() {
		return pause
	}
	for i, call := range slices.Concat(v.Status.Approvals, v.Status.Waiting) {
		pause.Waits = append(pause.Waits, Wait{
			Call: call, NeedsApproval: i < len(v.Status.Approvals), Deadline: v.Status.Deadlines[call.ID], IsSubagents: !v.HasCall(call.ID),
		})
	}
	isDone := map[string]bool{}
	for _, row := range slices.Backward(v.Rows) {
		switch row := row.(type) {
		case messages.Tool:
			isDone[row.CallID] = true
		case messages.Assistant:
			for _, call := range row.ToolCalls {
				if !isDone[call.ID] && !v.Awaits(call.ID) {
					pause.Busy = append(pause.Busy, call.ID)
				}
			}
			return pause
		}
	}
	return pause
}
