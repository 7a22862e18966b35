// Package turn is a session's logic as a pure state machine: an input goes in,
// and entries and effects come out. It does no I/O and reads no clock.
//
// The driver stores the entries that a step added before it carries out any of
// the step's effects. A machine is rebuilt by replaying its log.
package turn

import (
	"errors"
	"time"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// Machine is one session's logic. It owns the session's arena and memo.
type Machine struct {
	session string
	catalog *Catalog
	log     *arena.Arena
	state

	// What follows is lost in a restart, and is safe to lose.
	memo     *fold.Memo
	memoFor  *Model
	memoSize int64
	prompt   *prompt
	callIDs  map[uint64]struct{} // nil until a call is stored
	learned  learned
	attempt  attempt
	model    *modelWork
	tools    map[Work]int // running tools, to their ordinals
	lastWork Work
	draining bool

	// For the step in progress.
	now     int64
	effects []Effect
	err     error
}

// Work names one model call or tool run. A result for work that the machine has given up is ignored.
type Work uint64

// Input is something that happened: a [Command], [Resume], [Tick], [Drain], [ModelDone] or [ToolDone].
type Input interface{ feed(*Machine) }

// Effect is something for the driver to do once the log is stored, in order:
// [Answer], [Began], [Ended], [CallModel], [RunTool], [Abort], [Notice] or [Erase].
type Effect interface{ effect() }

// Resume is the first input after a load. It picks up what a crash left.
type Resume struct{}

// Tick says that time has passed.
type Tick struct{}

// Drain lets running work finish, and starts no more.
type Drain struct{}

// Answer replies to the command that was the input.
type Answer struct {
	Receipt messages.Receipt
	Refusal *messages.Error
}

// Began says that a turn began, or goes on after a load.
type Began struct{ Agent, Trace string }

// Ended says that the turn ended. The result lacks its text.
type Ended struct{ Result messages.Result }

// CallModel asks for a reply, and for a [ModelDone].
type CallModel struct {
	Work  Work
	Model *Model
	Call  door.Call
	// Summary says that subscribers are not to see the reply.
	Summary bool
	// Withheld are blobs that must not be sent.
	Withheld map[string]bool
}

// Abort cancels work.
type Abort struct{ Work Work }

// Notice is an event that is not stored.
type Notice struct{ Event messages.Event }

// Erase asks for the session to be deleted, after which the machine is of no more use.
type Erase struct{}

func (Answer) effect()    {}
func (Began) effect()     {}
func (Ended) effect()     {}
func (CallModel) effect() {}
func (RunTool) effect()   {}
func (Abort) effect()     {}
func (Notice) effect()    {}
func (Erase) effect()     {}

// Load replays a log, and takes it over.
func Load(session string, catalog *Catalog, log *arena.Arena) (*Machine, error) {
	m := &Machine{session: session, catalog: catalog, log: log, tools: map[Work]int{}}
	m.commands = make(map[arena.ID]arena.ID, log.View().Len()/8)
	return m, m.read(log.View())
}

// Step takes an input. The effects are valid until the next step. After an
// error the machine is of no more use, and what it appended must not be stored.
func (m *Machine) Step(input Input, now time.Time) ([]Effect, error) {
	clear(m.effects)
	m.now, m.effects = now.UnixMilli(), m.effects[:0]
	input.feed(m)
	for m.err == nil && m.advance() {
	}
	return m.effects, m.err
}

// Log returns the log as it is now.
func (m *Machine) Log() arena.View { return m.log.View() }

// Unfinished reports whether a node would have something to do after a load.
func (m *Machine) Unfinished() bool {
	if m.turn == nil {
		return len(m.queue) > 0
	}
	return !m.turn.parked()
}

// Busy reports whether the machine waits for work that it started.
func (m *Machine) Busy() bool { return m.model != nil || len(m.tools) > 0 }

// Asking returns the model call in flight, or zero.
func (m *Machine) Asking() Work {
	if m.model == nil {
		return 0
	}
	return m.model.work
}

// Size is about the number of bytes that the machine holds.
func (m *Machine) Size() int64 {
	const perEntry = 48 // a record, and its share of the indexes
	return int64(m.Log().Size()) + perEntry*int64(m.seen) + m.memoSize
}

// maxResumes is how often a turn is resumed without getting any further. Past
// it, the turn is taken to be what brings its node down.
const maxResumes = 10

func (Resume) feed(m *Machine) {
	t := m.turn
	if t == nil {
		return
	}
	m.emit(Began{m.settings.Agent, t.request.Trace})
	if t.parked() {
		return
	}
	m.mark(arena.Kind{Type: arena.Resumed})
	if t.resumes > maxResumes {
		m.fail(messages.ErrUnavailable.Errorf("the turn was interrupted %d times without progress", t.resumes))
	}
}

func (Tick) feed(*Machine) {}

func (Drain) feed(m *Machine) {
	m.draining = true
	// A subagent is a session that drains by itself. Its parent reattaches after the next load.
	for work, ordinal := range m.tools {
		if m.turn.calls[ordinal].child != "" {
			m.abortTool(work)
		}
	}
}

// advance does the one next thing that the state calls for, and reports whether there may be more.
func (m *Machine) advance() bool {
	t := m.turn
	switch {
	case t == nil:
		return !m.draining && len(m.queue) > 0 && m.take(m.queue[0], 0)
	case t.stopping != nil:
		return m.windUp()
	case m.overdue():
		return true
	case t.open():
		return !m.draining && m.dispatch()
	case m.model != nil:
		return false
	// A summary's plan counts rows from the end of the branch, so none may join until it is done.
	case !t.request.Compact && m.attempt.summary == nil && m.steer():
		return true
	case t.answer != 0 && !t.unread:
		m.finish()
		return true
	}
	return !m.draining && m.step()
}

// take moves queued input into a new turn, or with the Joins flag into the running one.
func (m *Machine) take(entry arena.ID, flags arena.Flags) bool {
	request, err := arena.Decode[Request](m.Log(), entry)
	m.check(err)
	m.mark(arena.Kind{Type: arena.Taken, Flags: flags, Ref: entry})
	if flags == 0 {
		m.began(request)
	}
	if request.Input != nil {
		m.addRow(*request.Input, arena.Kind{})
	}
	return true
}

func (m *Machine) began(request Request) {
	m.attempt = attempt{}
	m.emit(Began{m.settings.Agent, request.Trace})
}

// steer lets the oldest steering input join the turn, if that can afford to answer it.
func (m *Machine) steer() bool {
	for _, entry := range m.queue {
		if m.Log().At(entry).Has(arena.Joins) {
			agent, refusal := m.catalog.agent(m.settings.Agent)
			return refusal == nil && m.exhausted(agent) == nil && m.take(entry, arena.Joins)
		}
	}
	return false
}

// finish ends a turn whose last reply leaves nothing to do.
func (m *Machine) finish() {
	switch stop := m.turn.stop; stop {
	case messages.StopRefusal:
		m.end(outcome{stop, messages.ErrRefusal.Errorf("the model refused to answer")})
	case messages.StopLength:
		m.end(outcome{Stop: stop})
	default:
		m.end(outcome{Stop: messages.StopDone})
	}
}

// stop begins to end the turn early. The first reason stands.
func (m *Machine) stop(o outcome) {
	if m.turn.stopping == nil {
		put(m, arena.Kind{Type: arena.Stopping}, o)
	}
}

func (m *Machine) fail(err error) { m.stop(outcome{messages.StopError, classify(err)}) }

func classify(err error) *messages.Error {
	if known, ok := errors.AsType[*messages.Error](err); ok {
		return known
	}
	return messages.ErrInvalidRequest.Errorf("%v", err)
}

// windUp gives every open call of a stopping turn its result, and then ends the turn.
func (m *Machine) windUp() bool {
	if m.model != nil {
		m.emit(Abort{m.model.work})
		m.model = nil
	}
	m.abandonCalls()
	if m.turn.open() {
		return false
	}
	m.end(*m.turn.stopping)
	return true
}

func (m *Machine) end(o outcome) {
	t := m.turn
	spent := t.spentAt(m.now)
	stored := ending{Session: m.spent.add(spent), Calibration: m.calibration}
	if o.Stop != messages.StopDone || spent.Steps != 1 || spent.Usage != t.usage || t.request.Compact {
		stored.outcome, stored.Turn = o, spent
	}
	put(m, arena.Kind{Type: arena.End, Ref: t.answer}, stored)
	m.attempt = attempt{}
	m.emit(Ended{messages.Result{Session: m.session, Stop: o.Stop, Steps: spent.Steps, Usage: spent.Usage, Error: o.Error}})
}

func (m *Machine) emit(e Effect) { m.effects = append(m.effects, e) }

func (m *Machine) warn(err *messages.Error, remedy string) {
	m.emit(Notice{messages.Event{Kind: messages.EventWarning, Error: err, Text: remedy}})
}

func (m *Machine) newWork() Work {
	m.lastWork++
	return m.lastWork
}

// check keeps the first error that the machine cannot go on from.
func (m *Machine) check(err error) {
	if m.err == nil {
		m.err = err
	}
}

// appended reads what was just appended, as a replay would.
func (m *Machine) appended(_ arena.ID, err error) {
	m.check(err)
	m.check(m.read(m.Log()))
}

func put[T any](m *Machine, kind arena.Kind, content T) {
	m.appended(arena.Append(m.log, kind, m.now, content))
}

func (m *Machine) mark(kind arena.Kind) { m.appended(m.log.Mark(kind, m.now)) }

func (m *Machine) spend(usage messages.Usage, flags arena.Flags) {
	if usage != (messages.Usage{}) {
		put(m, arena.Kind{Type: arena.Spent, Flags: flags}, usage)
	}
}
