package turn

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// The names of the subtask tools, which no other tool may have.
const (
	OpenSubtaskName  = "open_subtask"
	CloseSubtaskName = "close_subtask"
)

// maxSubtaskDepth is the limit on subtasks that are open at once.
const maxSubtaskDepth = 16

// deferred reports whether the call waits for the rest of its step, since a fold holds only whole steps.
func (c *call) deferred() bool { return c.Name == OpenSubtaskName || c.Name == CloseSubtaskName }

// runSubtaskCalls answers the step's subtask calls, closes before it opens, and
// does all of it in one batch, so that no crash can leave a fold half made.
func (m *Machine) runSubtaskCalls() {
	var summaries, names []string
	for ordinal := range m.turn.calls {
		c := &m.turn.calls[ordinal]
		if c.done {
			continue
		}
		var arguments struct{ Name, Summary string }
		_ = json.Unmarshal([]byte(c.Arguments), &arguments) // they passed the tool's check
		switch depth := len(m.subtasks) - len(summaries); {
		case c.Name == OpenSubtaskName && depth+len(names) >= maxSubtaskDepth:
			m.refuseCall(ordinal, fmt.Sprintf("Subtasks may nest only %d deep.", maxSubtaskDepth))
		case c.Name == OpenSubtaskName:
			names = append(names, arguments.Name)
			m.result(ordinal, messages.Tool{Summary: "The subtask is open."})
		case depth == 0:
			m.refuseCall(ordinal, "No subtask is open.")
		case strings.TrimSpace(arguments.Summary) == "":
			m.refuseCall(ordinal, "The summary is empty, so the subtask stays open.")
		default:
			summaries = append(summaries, arguments.Summary)
			m.result(ordinal, messages.Tool{Summary: "The subtask is closed."})
		}
	}
	for i, summary := range summaries {
		if i == len(summaries)-1 && len(names) > 0 {
			// The calls that open them are about to be folded away.
			summary += fmt.Sprintf("\n(Now open: %q.)", names)
		}
		m.closeSubtask(summary)
	}
	for _, name := range names {
		put(m, arena.Kind{Type: arena.Subtask, Ref: m.Log().Leaf()}, subtask{name})
	}
}

func (m *Machine) closeSubtask(summary string) {
	log := m.Log()
	entry := m.subtasks[len(m.subtasks)-1]
	opened, err := arena.Decode[subtask](log, entry)
	m.check(err)
	from := log.Leaf()
	for log.At(from).Parent > log.At(entry).Ref {
		from = log.At(from).Parent
	}
	row, err := fold.Read(log).PlanFold(from)
	m.check(err)
	row.SubtaskID, row.Summary = opened.Name, summary+m.inputsFrom(from)
	m.mark(arena.Kind{Type: arena.Subtask})
	m.addRow(row, arena.Kind{})
}

// inputsFrom quotes the running turn's inputs that a fold from this row would hide, as they may be unanswered.
func (m *Machine) inputsFrom(from arena.ID) (quoted string) {
	log := m.Log()
	for row, left := log.Leaf(), m.turn.inputs; row >= from && left > 0; row = log.At(row).Parent {
		if log.At(row).Type == arena.User {
			input, err := log.Message(row)
			if m.check(err); err == nil {
				quoted = "\n\n" + strings.TrimSpace(fold.Describe(input)) + quoted
			}
			left--
		}
	}
	return quoted
}
