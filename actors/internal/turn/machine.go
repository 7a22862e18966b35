package turn

import (
	"errors"
	"slices"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Machine is one session's logic. It owns the session's log and memo, and one goroutine owns it.
type Machine struct {
	session string
	catalog *Catalog
	ledger  *ledger.Ledger
	state   *ledger.State // the ledger's, and only to be read

	// The work in flight, which a restart loses.
	request   *request
	summary   *summary
	runs      []run
	sendings  []sending
	billing   billing
	setups    setups
	lender    lender
	postponed []*Command
	// upkeep is the deletion of descendants.
	upkeep            Work
	descendantsErased bool
	question          *question
	lastWork          Work
	draining          bool

	cache requestCache

	// What the next Ready hands over.
	stored  arena.ID
	effects []Effect
	// erased and sweeps say that the effects change the store, so that no more input may come first.
	erased, sweeps bool
	delayed        []delayedAnswer
}

// Load replays a log, and takes it over. The nonce is that of [ledger.Open].
func Load(session string, catalog *Catalog, log *arena.Arena, nonce uint32) (*Machine, error) {
	opened, err := ledger.Open(session, log, nonce)
	if err != nil {
		return nil, err
	}
	return &Machine{session: session, catalog: catalog, ledger: opened, state: opened.State(), stored: log.View().Len()}, nil
}

// Step takes an input, and does all that follows from it. After an error the
// machine is of no more use, and what it has not handed over must not be stored.
func (m *Machine) Step(input Input, now time.Time) error {
	m.ledger.SetTime(now.UnixMilli())
	input.applyTo(m)
	m.question = nil // it is put again if it still stands
	if !m.erased {
		m.settle()
	}
	m.releaseAnswers()
	return m.ledger.Err()
}

// settle does all that the state now calls for.
func (m *Machine) settle() {
	m.keepAppointments()
	if m.isClosing() {
		m.stopEverything()
	}
	for more := true; more && m.ledger.Err() == nil; {
		more = m.takePostponed() || m.advance()
	}
	if m.question != nil || m.ledger.Err() != nil {
		return
	}
	m.dropSetupThatLacksATool()
	m.lendValue()
	m.sendBills()
	m.tellParent()
	m.sendLetters()
	m.sweepUploads()
	m.continueErasure()
}

// keepAppointments does what was to be done by now.
func (m *Machine) keepAppointments() {
	m.fireTimers()
	m.beginDuePolls()
	m.endOverdueWaits()
}

// maxWaitingBytes is how much may wait for more inputs to share its batch.
const maxWaitingBytes = 4 << 20

// Pending says how soon [Machine.Ready] should be called.
func (m *Machine) Pending() Urgency {
	unstored := len(m.ledger.Log().Frames(m.stored))
	switch {
	case m.erased || m.sweeps || unstored > maxWaitingBytes:
		return Now
	case len(m.effects) > 0:
		return Soon
	case unstored == 0:
		return Nothing
	case len(m.runs) > 0:
		return CanWait
	}
	return Soon
}

// Ready hands over all that the steps since the last call have produced.
func (m *Machine) Ready() Ready {
	const bytesPerEntry = 48 // a record, and its share of the indexes
	log := m.ledger.Log()
	ready := Ready{
		Log: log, Stored: m.stored, Effects: m.effects, Wait: m.wait(), Listing: ledger.ListingOf(log, m.state),
		Size: int64(log.Size()) + bytesPerEntry*int64(log.Len()) + m.cache.size,
	}
	m.stored, m.effects, m.sweeps = log.Len(), m.effects[:0], false
	return ready
}

func (m *Machine) wait() Wait {
	wait := Wait{
		Busy:       m.request != nil || len(m.runs) > 0 || len(m.sendings) > 0 || m.upkeep != 0 || m.setups.work != 0 || m.billing.work != 0,
		OwesAnswer: len(m.delayed) > 0,
		Unfinished: (!m.state.Idle() && !m.state.Parked()) || len(m.state.Outbox) > 0 || m.state.Erasure != nil,
	}
	// A bill that has failed has a wake time instead.
	wait.Unfinished = wait.Unfinished || len(m.state.DueDebts()) > 0
	if !m.draining {
		wait.Deadline = ledger.Earlier(m.state.WakeAt(), m.timeLimit().at)
		if m.state.Hold != nil && m.unprepared() != nil {
			wait.Deadline = ledger.Earlier(wait.Deadline, m.setups.againAt)
		}
		wait.Dormant = m.isDormant()
	}
	if m.request != nil {
		wait.Streaming = m.request.work
	}
	return wait
}

// maxResumes is how often a turn is resumed without getting any further. Past
// it, the turn is taken to be what brings its node down.
const maxResumes = 10

func (Start) applyTo(m *Machine) {
	for _, child := range m.state.Children {
		m.emit(WakeChild{child.Session})
	}
	turn := m.state.Turn
	if turn == nil {
		return
	}
	m.announceTurn()
	if m.state.Parked() || m.state.Hold != nil {
		return
	}
	m.ledger.Resume()
	if turn.Resumes > maxResumes {
		m.fail(messages.ErrUnavailable.Errorf("the turn was interrupted %d times without progress", turn.Resumes))
	}
}

func (Drain) applyTo(m *Machine) {
	m.draining = true
	// What waits on another session is left to the next node, as that session may be draining too.
	for _, running := range slices.Clone(m.runs) {
		if m.state.Turn.Calls[running.ordinal].Child != "" {
			m.abortRun(running.work)
		}
	}
	for _, letter := range m.sendings {
		m.abort(letter.work)
	}
	if m.upkeep != 0 {
		m.abort(m.upkeep)
	}
	m.sendings, m.upkeep = nil, 0
	m.abortPrepare()
}

// Status returns the status of the log, with what has yet to be stored.
func (m *Machine) Status() (ledger.Status, error) { return ledger.StatusOf(m.ledger.Log(), m.state) }

func (m *Machine) emit(effect Effect) { m.effects = append(m.effects, effect) }

func (m *Machine) warn(cause *messages.Error, remedy string) {
	m.emit(Notice{messages.Event{Kind: messages.EventWarning, Error: cause, Text: remedy}})
}

func (m *Machine) newWork() Work {
	m.lastWork++
	return m.lastWork
}

// abort cancels work, and reports whether it had been handed over. If not, it never starts.
func (m *Machine) abort(work Work) (started bool) {
	if at := m.pendingStart(work); at >= 0 {
		m.effects = slices.Delete(m.effects, at, at+1)
		return false
	}
	m.emit(Abort{work})
	return true
}

// pendingStart returns the place of the effect that starts some work, or -1 if that has been handed over.
func (m *Machine) pendingStart(work Work) int {
	return slices.IndexFunc(m.effects, func(effect Effect) bool { return workStartedBy(effect) == work })
}

func workStartedBy(effect Effect) Work {
	switch start := effect.(type) {
	case Prepare:
		return start.Work
	case *CallModel:
		return start.Work
	case RunTool:
		return start.Work
	case SendLetter:
		return start.Work
	case EraseDescendants:
		return start.Work
	}
	return 0
}

// classify gives a kind to an error that has none.
func classify(err error) *messages.Error {
	if known, ok := errors.AsType[*messages.Error](err); ok {
		return known
	}
	return messages.ErrInvalidRequest.Errorf("%v", err)
}
