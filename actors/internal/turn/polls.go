package turn

import (
	"slices"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// This file follows the work that a polled tool has started elsewhere: its job.
// Each move is an entry, so a poll or a cancel that a crash cuts off is made again.

const (
	// The pause before a poll is a quarter of the wait so far, so a result is found at most that much late.
	pausesPerWait = 4
	shortestPause = 200 * time.Millisecond
	// dormantPause is the pause for which a session is not worth keeping in memory.
	dormantPause = 30 * time.Second
	// pauseWithoutTool is for a node that cannot say how often to poll.
	pauseWithoutTool = time.Minute

	jobCancelled = " Its work has been cancelled."
	jobLeft      = " Its work could not be cancelled."
)

// beginDuePolls moves on the calls whose pause is over.
func (m *Machine) beginDuePolls() {
	if m.state.Turn == nil {
		return
	}
	for ordinal, call := range m.state.Turn.Calls {
		if call.Status == ledger.AwaitingPoll && m.isDue(call.Job.PollAt) {
			m.ledger.Await(ordinal, ledger.Polling, call.Until)
		}
	}
}

// awaitPoll is for a call whose job goes on. The last poll is made at the deadline, so that work which ended in time is not lost.
func (m *Machine) awaitPoll(ordinal int, note string) {
	call, now := m.state.Turn.Calls[ordinal], m.ledger.Now()
	tool := m.toolOf(call)
	until, pause := call.Until, shortestPause
	if call.Job.Note != "" {
		pause = max(pause, time.Duration(now-call.Job.Since)*time.Millisecond/pausesPerWait)
	} else if tool != nil {
		until = m.deadlineIn(tool.WaitTimeout)
	}
	if tool != nil && tool.PollEvery > 0 {
		pause = min(pause, tool.PollEvery)
	} else {
		pause = pauseWithoutTool
	}
	m.ledger.AwaitPoll(ordinal, note, ledger.Earlier(m.deadlineIn(pause), until), until)
	if m.isDue(until) {
		m.ledger.AbandonJob(ordinal, resultOverdue)
	}
}

// dispatchJob has the tool of a call poll its job, or cancel it.
func (m *Machine) dispatchJob(ordinal int) {
	call := m.state.Turn.Calls[ordinal]
	if m.runOf(ordinal).work != 0 {
		return
	}
	if tool := m.toolOf(call); tool == nil || tool.PollEvery == 0 {
		m.passOverJob(ordinal, messages.ErrConflict.Errorf("this node has no polled tool %q", call.Name))
		return
	}
	agent, _ := m.callingAgent()
	if len(m.runs) >= agent.MaxParallel {
		return
	}
	start := m.newRun(agent, ordinal)
	start.Note, start.Cancels = call.Job.Note, call.Status == ledger.Abandoning
	m.runs = append(m.runs, run{work: start.Work, ordinal: ordinal})
	m.emit(start)
	if start.Cancels {
		m.hurry(ordinal)
	}
}

// passOverJob is for a job whose tool cannot be run. A wait that has lasted for days does not end for that.
func (m *Machine) passOverJob(ordinal int, cause *messages.Error) {
	if call := m.state.Turn.Calls[ordinal]; call.Status == ledger.Polling {
		m.warn(cause, "the call is polled later")
		m.awaitPoll(ordinal, call.Job.Note)
	}
	if call := m.state.Turn.Calls[ordinal]; call.Status == ledger.Abandoning {
		m.refuseCall(ordinal, call.Job.AbandonedFor+jobLeft)
	}
}

// passOverJobs does so for every job, once the host has failed to prepare the tools.
func (m *Machine) passOverJobs(cause *messages.Error) {
	if m.unprepared() == nil || !m.state.Turn.HasOpenCalls() {
		return
	}
	for ordinal := range m.state.Turn.Calls {
		m.passOverJob(ordinal, cause)
	}
}

// endJob answers a call whose tool has cancelled its job, or failed to.
func (m *Machine) endJob(ordinal int, isCancelled bool) {
	outcome := jobLeft
	if isCancelled {
		outcome = jobCancelled
	}
	m.refuseCall(ordinal, m.state.Turn.Calls[ordinal].Job.AbandonedFor+outcome)
}

// windUpJob reports whether a call of a stopping turn must stay open, for its job to be cancelled.
func (m *Machine) windUpJob(ordinal int, reason string) (staysOpen bool) {
	call, running := m.state.Turn.Calls[ordinal], m.runOf(ordinal)
	switch call.Status {
	case ledger.Started:
		// Only the note that this run returns can name what it has started.
		tool := m.toolOf(call)
		if running.work == 0 || tool == nil || tool.PollEvery == 0 || m.pendingStart(running.work) >= 0 {
			return false
		}
		m.hurry(ordinal)
		return true
	case ledger.AwaitingPoll, ledger.Polling:
		if running.work != 0 {
			m.abortRun(running.work)
		}
		m.ledger.AbandonJob(ordinal, "Cancelled while its result was awaited: "+reason+".")
	case ledger.Abandoning:
	default:
		return false
	}
	if agent := m.unprepared(); agent != nil {
		m.prepare(agent)
	} else if !m.draining {
		m.dispatchJob(ordinal)
	}
	return true
}

func (m *Machine) hurry(ordinal int) {
	running := &m.runs[slices.IndexFunc(m.runs, func(r run) bool { return r.ordinal == ordinal })]
	if !running.isHurried {
		running.isHurried = true
		m.emit(Hurry{running.work})
	}
}

func (m *Machine) isAbandoningJob() bool {
	return slices.ContainsFunc(m.state.Turn.Calls, func(call ledger.Call) bool { return call.Status == ledger.Abandoning })
}

// isDormant reports whether the session waits for a poll, and has nothing to do for a good while.
func (m *Machine) isDormant() bool {
	isPolled := func(call ledger.Call) bool { return call.Status == ledger.AwaitingPoll }
	return m.state.Parked() && slices.ContainsFunc(m.state.Turn.Calls, isPolled) &&
		m.state.WakeAt() >= m.deadlineIn(dormantPause)
}
