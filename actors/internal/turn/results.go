package turn

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// A model that makes the same failing call in so many steps, with no input or success between, is told so, and then stopped.
const (
	warnAtFailure = 3
	stopAtFailure = 8
)

func (done ToolDone) applyTo(m *Machine) {
	ended := m.endRun(done.Work)
	if ended.work == 0 {
		return
	}
	call := m.state.Turn.Calls[ended.ordinal]
	tool := m.toolOf(call)
	switch {
	case call.EarlyResult != 0: // it was acknowledged, so it stands even if the tool has failed since
		m.takeEarlyResult(ended.ordinal)
	case call.Status == ledger.Abandoning:
		m.endJob(ended.ordinal, done.ComesLater)
	case done.Note != "":
		m.awaitPoll(ended.ordinal, done.Note)
	case done.ComesLater && tool != nil && tool.HandsOffTo != "":
		m.handOff(ended.ordinal, tool.HandsOffTo)
	case !done.ComesLater:
		m.addToolsResult(ended.ordinal, done.Row)
	case call.Child != "":
		m.delegate(ended.ordinal, done.Trace)
	default:
		m.awaitResult(ended.ordinal, tool)
	}
	// After the result, so that it belongs to the branches that have that row.
	if done.Value != "" && !done.Row.IsError {
		m.ledger.SetValue(done.Value)
	}
}

// addToolsResult is for a result that the call has had from its tool, its subagent or outside.
func (m *Machine) addToolsResult(ordinal int, row messages.Tool) {
	call := m.state.Turn.Calls[ordinal]
	if ran := call.ToRun().Arguments; ran != call.Arguments {
		row.Summary = "[Approved with edited arguments: " + ran + "]\n" + row.Summary
	}
	row = withHash(row)
	if m.pins(call.Name) && !row.IsError {
		row = m.pin(call.ToolCall, row)
	}
	m.addResult(ordinal, row)
}

func untrustedFrom(tool string) *messages.Trust {
	return &messages.Trust{Level: messages.UntrustedTool, Source: ledger.ToolSource + tool, InstructionsAreData: true}
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// withHash makes a result's trust envelope, if it has one, describe the text that the log will hold.
func withHash(row messages.Tool) messages.Tool {
	if row.Trust == nil {
		return row
	}
	row.Summary = strings.ToValidUTF8(row.Summary, "\uFFFD")
	trust := *row.Trust
	trust.ContentHash = hashOf(row.Summary)
	row.Trust = &trust
	return row
}

func errorResult(reason string) messages.Tool { return messages.Tool{Summary: reason, IsError: true} }

func (m *Machine) refuseCall(ordinal int, reason string) { m.addResult(ordinal, errorResult(reason)) }

func (m *Machine) addResult(ordinal int, row messages.Tool) {
	turn := m.state.Turn
	if row.IsError && turn.Stopping == nil {
		failures := turn.EarlierFailures(turn.Calls[ordinal].ToolCall) + 1
		if failures >= warnAtFailure {
			row.Note = strings.TrimSpace(row.Note + " " + fmt.Sprintf(repeatWarning, failures, stopAtFailure))
		}
	}
	m.ledger.AddResult(ordinal, row)
}

const repeatWarning = "This same call has now failed %d times. Change the arguments, try another way, " +
	"or tell the user what is wrong. The turn is stopped at %d."

// checkRepeats returns how the turn ends if the model keeps making one failing call.
func (m *Machine) checkRepeats() *ledger.Outcome {
	if failures := m.state.Turn.MostFailures(); failures >= stopAtFailure {
		return overBudget(messages.StopStepLimit, messages.ErrBudget.Errorf("the model made the same failing call %d times", failures))
	}
	return nil
}
