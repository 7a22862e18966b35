package host

import (
	"container/list"
	"errors"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/messages"
)

// MaxPending bounds the commands in one session's mailbox.
const MaxPending = 1024

// supervisorRef is the supervisor as the rest of its life sees it.
type supervisorRef struct {
	system *actor.ActorSystem
	pid    *actor.PID
	// stopped is closed once the supervisor has stopped, after all of its sessions.
	stopped chan struct{}
}

func (r *supervisorRef) spawn(s *supervisor) {
	r.pid = r.system.Root.SpawnPrefix(propsOf(s), "quire-node")
}

func (r *supervisorRef) tell(message actor.IgnoreDeadLetterLogging) {
	r.system.Root.Send(r.pid, message)
}

// slot is one activation of a session.
type slot struct {
	id string
	// The session counts the envelopes that it has taken, and closes released when it lets go of its claim.
	taken    atomic.Int64
	released chan struct{}

	// The rest is the supervisor's own.
	pid    *actor.PID
	sent   int64
	size   int64
	idle   *list.Element
	idleAt time.Time
}

// cooling holds back the wake-ups of a session that keeps failing.
type cooling struct {
	failures int
	// unreadable is the last failure, if it is one that does not pass by itself.
	unreadable *messages.Error
	until      time.Time
	timer      *time.Timer
}

func (c *cooling) refusal(session string) *messages.Error {
	if c.unreadable != nil {
		return c.unreadable
	}
	return messages.ErrUnavailable.Errorf("session %q failed a moment ago, and will be resumed", session)
}

// supervisor is the parent of every session, and the one place that loads and
// unloads them. Every command passes through it, so it knows when a mailbox is
// empty, and unloading can lose none. Its rules on room are in admission.go.
type supervisor struct {
	self       *supervisorRef
	sessionEnv *sessionEnv
	isAlive    func() bool
	unserved   unserved
	limits     Limits
	memory     *memory
	clock      Clock
	telemetry  *telemetry.Recorder

	loaded, leaving map[string]*slot
	idle            list.List // of *slot, least recently used first
	waiting         waitingList
	cooling         map[string]*cooling
	running         int // sessions whose actors have not yet stopped
	stopSweep       func() bool
	draining        bool
}

// Receive implements actor.Actor.
func (s *supervisor) Receive(c actor.Context) {
	switch m := c.Message().(type) {
	case *envelope:
		s.forward(c, m)
	case report:
		s.takeReport(m)
		s.rebalance(c)
	case sweep:
		if m.fromTimer {
			s.stopSweep = nil
		}
		s.rebalance(c)
	case gone:
		s.forget(c, m)
		s.rebalance(c)
	case drain:
		s.draining = true
		for _, slot := range s.loaded {
			c.Send(slot.pid, m)
		}
		s.stopIfDrained(c)
	case *actor.Terminated:
		s.running--
		s.stopIfDrained(c)
	case *actor.Stopped:
		s.stopTimers()
		close(s.self.stopped)
	}
}

// forward passes an envelope to its session, which it loads if need be.
func (s *supervisor) forward(c actor.Context, e *envelope) {
	slot := s.loaded[e.session]
	// A node that leaves a cluster still serves the sessions that it has not let go of.
	stillServed := slot != nil && (s.unserved.inCluster || e.isFromOwnTool)
	switch {
	case !s.isAlive() || (s.draining && !stillServed):
		s.turnAway(e)
	case slot == nil:
		s.admit(c, e)
	default:
		s.admitInput(c, slot, e)
	}
}

func (s *supervisor) turnAway(e *envelope) {
	refusal := s.unserved.refusal()
	// If this was the node's own retry, there must be another, as the lease may come back.
	if e.answers == nil && !s.draining {
		s.retryLater(e.session, e.storedSize, messages.ErrUnavailable)
	}
	e.refuse(refusal)
}

func (s *supervisor) pass(c actor.Context, slot *slot, e *envelope) {
	if slot.sent-slot.taken.Load() >= MaxPending {
		e.refuse(messages.ErrFull.Errorf("session %q already has %d commands waiting", e.session, MaxPending))
		return
	}
	s.markBusy(slot)
	slot.sent++
	c.Send(slot.pid, e)
}

// load starts a session's actor, with the envelope that asked for it.
func (s *supervisor) load(c actor.Context, e *envelope) {
	next := &slot{id: e.session, released: make(chan struct{})}
	next.pid = c.Spawn(propsOf(&session{env: s.sessionEnv, slot: next, previous: s.leaving[e.session]}, actor.WithDispatcher(deepDispatcher{})))
	s.loaded[e.session] = next
	s.running++
	s.telemetry.Loaded.Inc()
	s.resize(next, e.expectedSize())
	s.pass(c, next, e)
}

func (s *supervisor) takeReport(r report) {
	slot := r.slot
	if s.loaded[slot.id] != slot {
		return
	}
	// Until a session has taken all that it was sent, it is counted at no less than it was expected to need.
	if isCurrent := slot.sent == r.taken; !isCurrent {
		s.resize(slot, max(slot.size, r.size))
		return
	}
	s.markBusy(slot)
	s.resize(slot, r.size)
	if r.idle {
		delete(s.cooling, slot.id)
		slot.idle, slot.idleAt = s.idle.PushBack(slot), r.at
		s.memory.addSessions(0, slot.size)
	}
	if r.idle && r.dormant { // or else its polls would keep it loaded for ever
		s.idle.MoveToFront(slot.idle)
		slot.idleAt = time.Time{}
	}
}

func (s *supervisor) markBusy(slot *slot) {
	if slot.idle != nil {
		s.idle.Remove(slot.idle)
		slot.idle = nil
		s.memory.addSessions(0, -slot.size)
	}
}

// resize is for a slot that is not idle.
func (s *supervisor) resize(slot *slot, size int64) {
	if size != slot.size {
		s.memory.addSessions(size-slot.size, 0)
		slot.size = size
	}
}

// retire unloads an idle session.
func (s *supervisor) retire(c actor.Context, slot *slot) {
	s.markBusy(slot)
	s.resize(slot, 0)
	delete(s.loaded, slot.id)
	s.leaving[slot.id] = slot
	c.Send(slot.pid, retire{})
}

func (s *supervisor) forget(c actor.Context, m gone) {
	slot, size := m.slot, m.slot.size
	s.markBusy(slot)
	s.resize(slot, 0)
	if s.loaded[slot.id] == slot {
		delete(s.loaded, slot.id)
	}
	if s.leaving[slot.id] == slot {
		delete(s.leaving, slot.id)
	}
	s.telemetry.Loaded.Dec()
	c.Poison(slot.pid) // after the envelopes that it has yet to refuse
	if m.failure != nil && !s.draining {
		s.retryLater(slot.id, size/copiesInMemory, m.failure)
	}
}

// retryLater wakes a failed session again after a growing pause. No one else
// would, as the store may still show it as claimed by this node.
func (s *supervisor) retryLater(session string, storedSize int64, failure error) {
	cool := s.cooling[session]
	if cool != nil && cool.timer != nil {
		cool.timer.Stop()
	}
	if errors.Is(failure, link.ErrElsewhere) {
		delete(s.cooling, session)
		return
	}
	if cool == nil && len(s.cooling) >= s.limits.LoadedSessions {
		s.sessionEnv.waker.lookAgainSoon() // as the session may be due
		return
	}
	if cool == nil {
		cool = new(cooling)
		s.cooling[session] = cool
	}
	// Damage does not pass by itself, so only the search for orphans tries again, and seldom.
	if isUnreadable(failure) {
		cool.unreadable, _ = errors.AsType[*messages.Error](failure)
		cool.until = time.Now().Add(time.Minute)
		return
	}
	cool.unreadable = nil
	const firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second
	pause := min(firstPause<<min(cool.failures, 10), longestPause)
	cool.failures++
	cool.until = time.Now().Add(pause)
	cool.timer = time.AfterFunc(pause, func() { s.self.tell(wakeUp(session, storedSize)) })
}

func (s *supervisor) isCooling(session string) bool {
	cool := s.cooling[session]
	return cool != nil && time.Now().Before(cool.until)
}

func (s *supervisor) stopIfDrained(c actor.Context) {
	if s.draining && s.running == 0 {
		c.Stop(c.Self())
	}
}

func (s *supervisor) stopTimers() {
	if s.stopSweep != nil {
		s.stopSweep()
	}
	for _, cool := range s.cooling {
		if cool.timer != nil {
			cool.timer.Stop()
		}
	}
}
