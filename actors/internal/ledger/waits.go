package ledger

import (
	"fmt"
	"regexp"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Wait is a call that waits for someone outside: a person's decision, or a result.
type Wait struct {
	Call messages.ToolCall `cbor:"1,keyasint"`
	// For is AwaitingApproval or AwaitingResult.
	For CallStatus `cbor:"2,keyasint"`
	// Until is its deadline in Unix milliseconds, or zero.
	Until int64 `cbor:"3,keyasint,omitempty"`
	// Session is empty for a session's own call, and otherwise the subagent that made it.
	Session string `cbor:"4,keyasint,omitempty"`
}

// RefuseResult is the answer to a result that no call waits for.
func RefuseResult(callID string) *messages.Error {
	return messages.ErrConflict.Errorf("no call %q awaits a result: it may have had one already", callID)
}

// waiting is the content of a Waits entry.
type waiting struct {
	For   CallStatus `cbor:"1,keyasint"`
	Until int64      `cbor:"2,keyasint,omitempty"`
	// The rest is of a [Job].
	Note   string `cbor:"3,keyasint,omitempty"`
	PollAt int64  `cbor:"4,keyasint,omitempty"`
	Reason string `cbor:"5,keyasint,omitempty"`
}

// Await makes a call of the last reply wait, until a time if that is not zero.
func (l *Ledger) Await(ordinal int, status CallStatus, until int64) {
	put(l, l.aboutCall(arena.Waits, ordinal), waiting{For: status, Until: until})
}

// ResolveEarly keeps a result that has come before its tool has returned.
func (l *Ledger) ResolveEarly(ordinal int, row messages.Tool) {
	kind := l.aboutCall(arena.Resolved, ordinal)
	kind.Flags = flagIf(arena.Blobs, len(messages.Blobs(row)) > 0)
	put(l, kind, row)
}

func applyWait(t *Turn, call *Call, log arena.View, r arena.Record) error {
	content, err := arena.Decode[waiting](log, r.ID)
	call.Status, call.Until = content.For, content.Until
	call.Job.apply(content, r.Time)
	if t != nil && content.For == AwaitingPoll {
		t.Resumes = 0
	}
	return err
}

func applyEarlyResult(_ *Turn, call *Call, _ arena.View, r arena.Record) error {
	call.EarlyResult = r.ID
	return nil
}

// Waits returns the waits of the session, and then those of all below it.
func (s *State) Waits() (waits []Wait) {
	if s.Turn != nil {
		for _, call := range s.Turn.Calls {
			if call.needsAnswer() {
				waits = append(waits, Wait{Call: call.ToRun(), For: call.Status, Until: call.Until})
			}
		}
	}
	for _, child := range s.Children {
		waits = append(waits, child.Waits...)
	}
	return waits
}

// Above its own session, a call's id begins with the end of that session's id. So it is
// unique in its tree, and a command about it can be routed without loading any other session.
const relayMark = "~"

// AsSeenFromAbove returns one of a subagent's waits as the sessions above it show it.
func (w Wait) AsSeenFromAbove(subagent string) Wait {
	if w.Session == "" {
		w.Session = subagent
		w.Call.ID = relayMark + subagent[max(len(subagent)-childKeySize, 0):] + "." + w.Call.ID
	}
	return w
}

var relayedID = regexp.MustCompile(fmt.Sprintf(`(?s)^%s([0-9a-f]{%d})\.(.*)$`, relayMark, childKeySize))

// SplitCallID undoes [Wait.AsSeenFromAbove]. The key is for [ChildID], and is empty for a session's own call.
func SplitCallID(callID string) (childKey, ownID string) {
	if parts := relayedID.FindStringSubmatch(callID); parts != nil {
		return parts[1], parts[2]
	}
	return "", callID
}
