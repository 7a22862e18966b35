package turn

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// This file pins the results of the tools that ask for it. No compaction frees them, so each is kept once, and all have a bound.

// pinnedBytesPerToken bounds the pinned steps by the window. At about four bytes to a token, they take up to three eighths of it.
const pinnedBytesPerToken = 1.5

const (
	alreadyPinned = "The result is the same as that of the earlier call with these arguments, which is still in the context."
	unpinnedNote  = "To make room, the result of %s %s may now be summarised away. Call it again if you need it."
)

// pinnedResult is a result that was pinned by its tool, and still is.
type pinnedResult struct {
	entry arena.ID
	row   messages.Tool
	call  messages.ToolCall
}

// pin returns a call's result as it is to be stored, having unpinned those that it displaces.
func (m *Machine) pin(call messages.ToolCall, row messages.Tool) messages.Tool {
	branch := m.branch()
	context := branch.Context()
	agent, _ := m.callingAgent() // it has just run the call
	earlier := m.pinnedResults(agent, branch, context)
	repeats := func(old pinnedResult) bool {
		return isSameCall(old.call, call) && old.row.Summary == row.Summary && len(row.Attachments) == 0
	}
	if slices.ContainsFunc(earlier, repeats) {
		return messages.Tool{Summary: alreadyPinned}
	}

	room := int(pinnedBytesPerToken*float64(m.state.Window())) - len(row.Summary)
	counted := map[arena.ID]bool{m.state.Turn.Answer: true}
	for _, old := range slices.Backward(earlier) {
		if isSameCall(old.call, call) {
			m.ledger.Pin(old.entry, false)
			continue
		}
		// A pin keeps its whole step. Of the running step only the pinned results are counted, as the rest is still to come.
		switch step := m.ledger.Log().At(old.entry).Ref; {
		case step == m.state.Turn.Answer:
			room -= len(old.row.Summary)
		case !counted[step]:
			counted[step] = true
			room -= m.sizeOfStep(step, context)
		}
		if room < 0 {
			m.ledger.Pin(old.entry, false)
			row.Note = strings.TrimSpace(row.Note + " " + fmt.Sprintf(unpinnedNote, old.call.Name, old.call.Arguments))
		}
	}
	m.rebindAfterPins(branch)
	row.Pinned = true
	return row
}

// pinnedResults returns them oldest first. A row that a user has pinned since is not among them.
func (m *Machine) pinnedResults(agent *Agent, branch fold.Branch, context []arena.ID) (found []pinnedResult) {
	log := m.ledger.Log()
	for _, entry := range context {
		record := log.At(entry)
		if record.Type != arena.Tool || !record.Has(arena.Pinned) || record.Ref == 0 {
			continue
		}
		result, err := branch.Message(entry)
		m.ledger.Check(err)
		step, err := branch.Message(record.Ref)
		m.ledger.Check(err)
		row, _ := result.(messages.Tool)
		reply, _ := step.(messages.Assistant)
		if row.Pinned && int(record.Ordinal) < len(reply.ToolCalls) && agent.pins(reply.ToolCalls[record.Ordinal].Name) {
			found = append(found, pinnedResult{entry, row, reply.ToolCalls[record.Ordinal]})
		}
	}
	return found
}

// pins reports whether the agent has a tool of this name that pins its results.
func (a *Agent) pins(name string) bool {
	return a != nil && a.Tools[name] != nil && a.Tools[name].IsPinned
}

// pins is [Agent.pins] for the calling agent.
func (m *Machine) pins(name string) bool {
	agent, _ := m.callingAgent()
	return agent.pins(name)
}

// unpinResults is the last answer to an overflow, as after a step of many large results or a change
// to a smaller model. It reports whether there were any. A user's pins stay.
func (m *Machine) unpinResults(agent *Agent) bool {
	branch := m.branch()
	results := m.pinnedResults(agent, branch, branch.Context())
	for _, result := range results {
		m.ledger.Pin(result.entry, false)
		cause := messages.ErrOverflow.Errorf("there is no room for the result of %s %s", result.call.Name, result.call.Arguments)
		m.warn(cause, "letting it be summarised")
	}
	m.rebindAfterPins(branch)
	return len(results) > 0
}

// sizeOfStep returns the stored size of a reply and its results.
func (m *Machine) sizeOfStep(reply arena.ID, context []arena.ID) (size int) {
	log := m.ledger.Log()
	for _, entry := range context {
		if record := log.At(entry); entry == reply || (record.Type == arena.Tool && record.Ref == reply) {
			size += len(log.Content(entry))
		}
	}
	return size
}

// isSameCall allows for another spacing or order in the arguments.
func isSameCall(a, b messages.ToolCall) bool {
	decode := func(arguments string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(arguments))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // they were checked before the call ran, and may be empty
		return value
	}
	return a.Name == b.Name && reflect.DeepEqual(decode(a.Arguments), decode(b.Arguments))
}
