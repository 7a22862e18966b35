package actors

import (
	"container/list"
	"errors"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
)

// maxPending bounds the commands in one session's mailbox.
const maxPending = 1024

// The supervisor's messages.
type (
	// envelope carries a command to a session.
	envelope struct {
		private
		session string
		command turn.Command
		answers chan<- turn.Answer // with room for one; nil if nobody waits
	}
	// rested says that a session has nothing to do after so many envelopes.
	rested struct {
		private
		slot    *slot
		handled int64
		at      time.Time
	}
	// gone says that a session has let go of its claim, and why if it was not asked to.
	gone struct {
		private
		slot    *slot
		failure *messages.Error
	}
	// sweep says that the oldest idle session is due to be unloaded.
	sweep struct{ private }
	// drain asks for a graceful stop. It comes again if the life ends meanwhile.
	drain struct{ private }
	// retire tells an idle session to unload.
	retire struct{ private }
)

func (e *envelope) answer(a turn.Answer) {
	if e.answers != nil {
		e.answers <- a
	}
}

func (e *envelope) refuse(refusal *messages.Error) { e.answer(turn.Answer{Refusal: refusal}) }

// slot is one activation of a session.
type slot struct {
	id string
	// Written by the session.
	handled, size atomic.Int64
	released      chan struct{}
	// The supervisor's own.
	pid    *actor.PID
	sent   int64
	idle   *list.Element
	idleAt time.Time
}

// cooling holds back the wake-ups of a session that keeps failing.
type cooling struct {
	failures int
	until    time.Time
}

// supervisor is the node's actor: the parent of every session, and the one
// place that loads and unloads them. Every command passes through it, so it
// knows when a mailbox is empty, and unloading can lose none.
type supervisor struct {
	*life
	loaded, leaving map[string]*slot
	cooling         map[string]cooling
	idle            list.List // of *slot, least recently used first
	live            int       // sessions whose actors have not yet stopped
	stopSweep       func() bool
	draining        bool
}

func newSupervisor(l *life) *supervisor {
	return &supervisor{life: l, loaded: map[string]*slot{}, leaving: map[string]*slot{}, cooling: map[string]cooling{}}
}

// Receive implements actor.Actor.
func (s *supervisor) Receive(c actor.Context) {
	switch m := c.Message().(type) {
	case *envelope:
		s.forward(c, m)
	case rested:
		s.rest(c, m)
	case sweep:
		s.stopSweep = nil
		s.unload(c)
	case gone:
		s.forget(c, m)
	case drain:
		s.draining = true
		for _, slot := range s.loaded {
			c.Send(slot.pid, m)
		}
		s.stopIfDrained(c)
	case *actor.Terminated:
		s.live--
		s.stopIfDrained(c)
	case *actor.Stopped:
		if s.stopSweep != nil {
			s.stopSweep()
		}
		close(s.emptied)
	}
}

func (s *supervisor) forward(c actor.Context, e *envelope) {
	// A node that leaves a cluster still serves the sessions that it has not let go of.
	if !s.alive() || s.draining && (s.member == nil || s.loaded[e.session] == nil) {
		e.refuse(s.notServing())
		return
	}
	slot := s.loaded[e.session]
	if slot == nil {
		var refusal *messages.Error
		if slot, refusal = s.load(c, e); refusal != nil {
			e.refuse(refusal)
			return
		}
	}
	if slot.sent-slot.handled.Load() >= maxPending {
		e.refuse(messages.ErrFull.Errorf("session %q already has %d commands waiting", e.session, maxPending))
		return
	}
	s.wake(slot)
	slot.sent++
	c.Send(slot.pid, e)
}

func (s *supervisor) load(c actor.Context, e *envelope) (*slot, *messages.Error) {
	if e.command.ID == "" && time.Now().Before(s.cooling[e.session].until) {
		return nil, messages.ErrUnavailable.Errorf("session %q failed a moment ago, and will be resumed", e.session)
	}
	if limit := s.config.Limits.LoadedSessions; len(s.loaded) >= limit {
		switch {
		case s.idle.Len() > 0:
			s.retire(c, s.idle.Front().Value.(*slot))
		case e.command.Abandon == nil: // a cancel must reach its subagent, which is then idle
			full := messages.ErrFull.Errorf("the node is at its limit of %d busy sessions", limit)
			if e.answers == nil {
				s.retry(e.session, full)
			}
			return nil, full
		}
	}
	next := &slot{id: e.session, released: make(chan struct{})}
	previous := s.leaving[e.session]
	next.pid = c.Spawn(actor.PropsFromProducer(func() actor.Actor { return &sessionActor{life: s.life, slot: next, previous: previous} }))
	s.loaded[e.session] = next
	s.live++
	s.telemetry.Loaded.Inc()
	return next, nil
}

// wake takes a session off the idle list.
func (s *supervisor) wake(slot *slot) {
	if slot.idle != nil {
		s.idle.Remove(slot.idle)
		slot.idle = nil
	}
}

func (s *supervisor) rest(c actor.Context, m rested) {
	if slot := m.slot; s.loaded[slot.id] == slot && slot.sent == m.handled && slot.idle == nil {
		delete(s.cooling, slot.id)
		slot.idle, slot.idleAt = s.idle.PushBack(slot), m.at
		s.unload(c)
	}
}

// unload retires idle sessions that are old or over the memory budget, and sets the timer for the next.
func (s *supervisor) unload(c actor.Context) {
	limits, now := s.config.Limits, s.config.Clock.Now()
	for s.idle.Len() > 0 {
		oldest := s.idle.Front().Value.(*slot)
		if due := oldest.idleAt.Add(limits.IdleTime); due.After(now) && s.memory.Load() <= limits.MemoryBytes {
			if s.stopSweep == nil {
				s.stopSweep = s.config.Clock.At(due, func() { s.tell(sweep{}) })
			}
			return
		}
		s.retire(c, oldest)
	}
}

func (s *supervisor) retire(c actor.Context, slot *slot) {
	s.wake(slot)
	s.account(slot, 0) // now, or the loop in unload would retire every idle session
	delete(s.loaded, slot.id)
	s.leaving[slot.id] = slot
	c.Send(slot.pid, retire{})
}

func (s *supervisor) forget(c actor.Context, m gone) {
	slot := m.slot
	s.wake(slot)
	if s.loaded[slot.id] == slot {
		delete(s.loaded, slot.id)
	}
	if s.leaving[slot.id] == slot {
		delete(s.leaving, slot.id)
	}
	s.telemetry.Loaded.Dec()
	c.Poison(slot.pid) // after the envelopes that it has yet to refuse
	if m.failure != nil && !s.draining {
		s.retry(slot.id, m.failure)
	}
}

// retry wakes a failed session again after a growing pause. No one else would:
// the store may still show it as claimed by this node.
func (s *supervisor) retry(session string, failure *messages.Error) {
	cool, known := s.cooling[session]
	if errors.Is(failure, link.ErrElsewhere) || !known && len(s.cooling) >= s.config.Limits.LoadedSessions {
		delete(s.cooling, session)
		return
	}
	wait := min(100*time.Millisecond<<min(cool.failures, 10), time.Minute)
	if errors.Is(failure, messages.ErrDamaged) {
		wait = time.Minute
	}
	s.cooling[session] = cooling{cool.failures + 1, time.Now().Add(wait)}
	if !errors.Is(failure, messages.ErrDamaged) {
		s.calls.Go(func() {
			if pause(s.ctx, wait) {
				s.tell(&envelope{session: session})
			}
		})
	}
}

func (s *supervisor) stopIfDrained(c actor.Context) {
	if s.draining && s.live == 0 {
		c.Stop(c.Self())
	}
}

// account records how much memory a session holds.
func (l *life) account(slot *slot, size int64) {
	if change := size - slot.size.Swap(size); change != 0 {
		l.memory.Add(change)
		l.telemetry.LoadedBytes.Add(float64(change))
	}
}
