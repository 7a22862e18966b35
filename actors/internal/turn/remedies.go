package turn

import (
	"cmp"
	"errors"
	"slices"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// This file answers a request that has failed for good. Each remedy is recorded,
// and so is tried a bounded number of times, whatever restarts come between.

// remedy changes something so that the next request may work, or else stops the turn.
func (m *Machine) remedy(failed *request, done ModelDone) {
	failure, tried := classify(done.Err), m.state.Turn.Remedies
	var suspects []string
	if failure.Kind == messages.ErrInvalidRequest {
		suspects = m.suspectFiles()
	}
	fallback := m.fallbackFor(failure)
	switch {
	case errors.Is(done.Err, door.ErrBinding) && !tried.Unbound:
		tried.Unbound = true
		m.ledger.Try(tried)
		m.ledger.Rebind()
		m.warn(failure, "trying again without earlier reasoning")
	case failure.Kind == messages.ErrOverflow:
		m.learnFromOverflow(failed, done)
		tried.Overflow = failure
		m.ledger.Try(tried)
	case errors.Is(done.Err, door.ErrEmpty) && !tried.Nudged:
		// A model that has nothing to say to a request usually says as little to the same request again.
		tried.Nudged = true
		m.ledger.Try(tried)
		m.instruct(nudge)
	case done.Correction != "" && tried.Corrections < maxCorrections:
		m.correct(done.Correction)
	case len(suspects) > 0:
		m.withhold(suspects)
		m.warn(failure, "trying again with attachments described in text")
	case fallback != nil:
		m.fallBack(fallback, failure)
	default:
		m.clearSuspects()
		m.fail(failure)
	}
}

const nudge = "Your last reply was empty. Please give your answer now."

// instruct adds an input of Quire's own.
func (m *Machine) instruct(text string) {
	m.ledger.AddRow(messages.User{Content: text, Trust: &messages.Trust{Level: messages.TrustSystem, Source: "quire"}})
}

// providerFaults are the failures that another provider may not have.
var providerFaults = []messages.ErrorKind{messages.ErrAuth, messages.ErrQuota, messages.ErrRateLimit, messages.ErrOverloaded, messages.ErrTransport}

// fallbackFor returns the model that takes over after a failure, or nil.
func (m *Machine) fallbackFor(failure *messages.Error) *Model {
	agent, chosen, refusal := m.choose()
	if refusal != nil || !slices.Contains(providerFaults, failure.Kind) {
		return nil
	}
	return agent.fallback(chosen, m.state.Turn.Remedies.Fallback+1)
}

// fallBack moves to the next model for the rest of the turn.
func (m *Machine) fallBack(to *Model, failure *messages.Error) {
	tried := m.state.Turn.Remedies
	tried.Fallback++
	m.ledger.Try(tried)
	m.warn(failure, "falling back to "+to.Name)
}

// suspectFiles returns the attachments that a provider may have choked on, which no check of
// ours can foresee. They are the newest that are still sent, back to the reply before them.
func (m *Machine) suspectFiles() (suspects []string) {
	log := m.ledger.Log()
	for _, row := range slices.Backward(m.branch().Context()) {
		r := log.At(row)
		if r.Type == arena.Assistant && len(suspects) > 0 {
			break
		}
		if !r.Has(arena.Blobs) {
			continue
		}
		message, err := log.Message(row)
		m.ledger.Check(err)
		for _, file := range messages.Attachments(message) {
			isSent := file.Destination == messages.BlobDestination && !slices.Contains(m.state.Lessons.Withheld, file.ID)
			if isSent && !slices.Contains(suspects, file.ID) {
				suspects = append(suspects, file.ID)
			}
		}
	}
	return suspects
}

func (m *Machine) withhold(suspects []string) {
	lessons, tried := m.state.Lessons, m.state.Turn.Remedies
	lessons.Withheld = slices.Concat(lessons.Withheld, suspects)
	tried.Suspects = slices.Concat(tried.Suspects, suspects)
	m.learn(lessons)
	m.ledger.Try(tried)
}

// clearSuspects sends again the files whose absence did not help.
func (m *Machine) clearSuspects() {
	lessons, suspects := m.state.Lessons, m.state.Turn.Remedies.Suspects
	lessons.Withheld = slices.DeleteFunc(slices.Clone(lessons.Withheld), func(blob string) bool { return slices.Contains(suspects, blob) })
	m.learn(lessons)
}

// learnWindow takes in the window that the model's server has stated, if it has.
func (m *Machine) learnWindow(stated int) {
	if stated > 0 && stated != m.state.Window() {
		lessons := m.state.Lessons
		lessons.Window = stated
		m.learn(lessons)
	}
}

// minWindow is the smallest window that a refusal can teach.
const minWindow = 512

// learnFromOverflow takes in that a request was too large: the window is smaller than we were told, or our estimate too low.
func (m *Machine) learnFromOverflow(failed *request, done ModelDone) {
	lessons, window := m.state.Lessons, m.state.Window()
	stated := cmp.Or(door.WindowOf(done.Err), done.Reply.Window)
	if stated > 0 && stated < window {
		lessons.Window, window = stated, stated
	}
	size := lessons.Calibration.Whole(failed.estimate)
	switch {
	case size > window:
		// That explains it.
	case stated == 0:
		lessons.Window = max(size*3/4, minWindow)
	case failed.estimate > 0:
		lessons.Calibration = lessons.Calibration.ScaledTo(failed.estimate, int64(window)*5/4)
	}
	m.learn(lessons)
}

// learn records what is known of the model, if that has changed.
func (m *Machine) learn(lessons ledger.Lessons) {
	known := m.state.Lessons
	if lessons.Calibration != known.Calibration || lessons.Window != known.Window || !slices.Equal(lessons.Withheld, known.Withheld) {
		m.ledger.Learn(lessons)
	}
}
