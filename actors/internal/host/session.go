package host

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/feed"
	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// NewNonce tells a log from any earlier one of its id. Subagents' ids follow from it, so a simulation that compares two runs fixes it.
var NewNonce = rand.Uint32

// sessionEnv is what the sessions of one life share.
type sessionEnv struct {
	ctx          context.Context // ends with the life
	lease        *lease
	store        persistence.Store
	storeTimeout time.Duration
	health       *storeHealth
	catalog      *Catalog
	feeds        *feed.Hub
	clock        Clock
	telemetry    *telemetry.Recorder
	unserved     unserved
	index        persistence.Index // nil if the store has none
	supervisor   *supervisorRef
	blobGuards   *blobGuards
	waker        *waker // may be nil
	// For their errands.
	router         router
	finder         *finder
	goroutines     *sync.WaitGroup
	resumeOnDemand bool
	// For their children.
	calls *callEnv
	tools *toolEnv
}

// session drives one session's machine. It steps it with all that its mailbox
// holds, stores the new entries as one batch (commit.go), and only then
// acknowledges, publishes and starts work (effects.go).
type session struct {
	env      *sessionEnv
	slot     *slot
	previous *slot // the activation before this one, if it may still hold the claim
	self     address

	claim   persistence.Claim
	machine *turn.Machine
	feed    *feed.Feed
	// ctx ends with the activation.
	ctx    context.Context
	cancel context.CancelFunc
	// now is the time of the latest step. Timers count from it, so they are in order with what the step publishes.
	now time.Time

	// unanswered are the commands that the machine has taken, oldest first.
	unanswered []*envelope
	commits    commitState
	work       workState

	draining bool
	// closed is set once the session has let go, and is the answer to what still arrives.
	closed *messages.Error
}

// Receive implements actor.Actor.
func (s *session) Receive(c actor.Context) {
	defer s.containPanic(c)
	switch m := c.Message().(type) {
	case *actor.Started:
		s.start(c)
	case *envelope:
		s.take(c, m)
	case *result:
		if _, endsCall := m.input.(turn.ModelDone); endsCall {
			s.work.openCalls--
		}
		s.takeResult(c, m.work, m.input)
	case graceOver:
		s.takeResult(c, m.work, turn.ModelDone{Work: m.work})
	case modelUsed:
		s.commits.holdsResults = true
		s.step(c, m.used)
	case wantValue:
		s.work.awaitLoan(m)
		s.step(c, turn.WantValue{Work: m.work})
	case drain:
		s.draining = true
		s.step(c, turn.Drain{})
		s.commit(c)
	case commitNow:
		s.commits.isQueued = false
		s.commit(c)
	case retire:
		s.commit(c)
		s.close(c, nil)
	}
}

func (s *session) containPanic(c actor.Context) {
	if cause := recover(); cause != nil {
		s.env.telemetry.Logger.Error("a session panicked", "session", s.slot.id, "panic", cause, "stack", string(debug.Stack()))
		s.close(c, messages.ErrUnavailable.Errorf("it panicked, and will be reloaded: %v", cause))
	}
}

func (s *session) start(c actor.Context) {
	s.self, s.feed = addressOf(c), s.env.feeds.Open(s.slot.id)
	s.ctx, s.cancel = context.WithCancel(WithInvocation(s.env.ctx, Invocation{Session: s.slot.id}))
	s.work.turnCtx = s.ctx
	if s.previous != nil {
		<-s.previous.released
		s.previous = nil
	}
	if err := s.load(); err != nil {
		s.close(c, err)
		return
	}
	s.step(c, turn.Start{})
}

func (s *session) load() (err error) {
	ctx, cancel := context.WithTimeout(s.ctx, s.env.storeTimeout)
	defer cancel()
	id := s.slot.id
	claim, err := s.env.store.Claim(ctx, id, s.env.lease.owner)
	if err != nil {
		s.env.health.noteWrite(mayPass(err))
		return err
	}
	s.claim = claim
	if claim.Repair != "" {
		s.env.telemetry.Logger.Warn("the session's log was repaired", "session", id, "repair", claim.Repair)
	}
	stored, err := s.env.store.Read(ctx, id, 0)
	if err != nil && !errors.Is(err, persistence.ErrNotFound) {
		return err
	}
	log, err := arena.Load(stored.Frames)
	if err != nil {
		return err
	}
	s.machine, err = turn.Load(id, &s.env.catalog.Turn, log, NewNonce())
	return err
}

// take gives a command to the machine, unless the log has yet to catch up.
func (s *session) take(c actor.Context, e *envelope) {
	if s.commits.stall != nil && s.closed == nil {
		s.commits.stall.commands = append(s.commits.stall.commands, e)
		s.queueCommit()
		return
	}
	e.command.Token = uint64(s.slot.taken.Add(1))
	if s.closed != nil {
		e.refuse(s.closed)
		return
	}
	s.unanswered = append(s.unanswered, e)
	s.step(c, &e.command)
}

func (s *session) takeResult(c actor.Context, work turn.Work, input turn.Input) {
	s.commits.holdsResults = s.commits.holdsResults || s.work.awaits(work, input)
	s.work.cancel(work)
	s.step(c, input)
}

// step gives the machine an input, answers its questions, and sees to it that a commit follows.
func (s *session) step(c actor.Context, input turn.Input) {
	if s.closed != nil {
		return
	}
	// Work that was cut off by the end of the life has no result worth storing.
	if s.env.ctx.Err() != nil {
		s.close(c, s.env.unserved.refusal())
		return
	}
	s.now = s.env.clock.Now()
	err := s.machine.Step(input, s.now)
	for err == nil && s.machine.Question() != nil {
		question := s.machine.Question()
		err = s.machine.Step(turn.Verdict{CallID: question.Call.ID, NeedsApproval: s.needsApproval(question)}, s.now)
	}
	if err != nil {
		s.close(c, err)
		return
	}
	s.planCommit(c)
}

// needsApproval runs the host's policy. If that panics, the safe answer is yes.
func (s *session) needsApproval(question *turn.Question) (needed bool) {
	defer func() {
		if recover() != nil {
			s.env.telemetry.Logger.Error("the approval policy panicked, so the call needs approval",
				"agent", question.Agent.Name, "tool", question.Call.Name, "stack", string(debug.Stack()))
			needed = true
		}
	}()
	ctx := WithInvocation(s.ctx, Invocation{Session: s.slot.id, Subject: question.Subject, Call: question.Call})
	return CodeOf(question.Agent).NeedsApproval(ctx, question.Call)
}

// close lets go of the session, because of an error or because it was asked to.
// Whatever the machine holds beyond the store is dropped, and the next activation reloads.
func (s *session) close(c actor.Context, cause error) {
	if s.closed != nil {
		return
	}
	failure := s.explain(cause)
	s.closed = failure
	if failure == nil {
		s.closed = link.ErrElsewhere.Errorf("session %q was unloaded", s.slot.id)
	}
	// The rest calls the host's code, which may panic again.
	defer s.announceGone(c, failure)
	s.cancel()
	s.commits.stopTimer()
	s.work.stop()
	if cause == nil {
		s.leaveStatus()
	}
	s.release()
	s.env.waker.expect(s.commits.listing.WakeAt)
}

func (s *session) announceGone(c actor.Context, failure *messages.Error) {
	// Those who wait need not hear that the session merely moves.
	if failure == nil || failure.Kind == link.ErrElsewhere || failure.Kind == messages.ErrClosed {
		s.feed.Detach(nil)
	} else {
		s.env.telemetry.SessionFailures.Inc()
		s.env.telemetry.Logger.Error("a session stopped", "session", s.slot.id, "error", failure.Message)
		s.feed.Detach(failure)
	}
	s.feed.Close()
	close(s.slot.released)
	c.Send(c.Parent(), gone{slot: s.slot, failure: failure})

	s.refuseWaiting(s.closed)
	s.endStall()
	s.machine, s.commits = nil, commitState{}
}

// refuseWaiting answers every command that has had no answer.
func (s *session) refuseWaiting(refusal *messages.Error) {
	for _, e := range s.unanswered {
		e.refuse(refusal)
	}
	s.unanswered = nil
	if stall := s.commits.stall; stall != nil {
		for _, e := range stall.commands {
			s.slot.taken.Add(1)
			e.refuse(refusal)
		}
		stall.commands = nil
	}
}

// leaveStatus spares the readers of a large session its log while it is not loaded.
func (s *session) leaveStatus() {
	if s.env.index == nil || s.commits.storedSize <= smallLog || s.commits.stall != nil || s.machine.Pending() != turn.Nothing {
		return
	}
	ctx, cancel := context.WithTimeout(s.env.ctx, s.env.storeTimeout)
	defer cancel()
	if status, err := s.machine.Status(); err == nil {
		keepStatus(ctx, s.env.index, s.slot.id, s.commits.listing, status)
	}
}

// release gives the claim up. If the life is over, the lease takes it along.
func (s *session) release() {
	if s.claim.Session == "" || s.env.ctx.Err() != nil {
		return
	}
	if err := s.env.release(s.claim); err != nil {
		s.env.telemetry.Logger.Warn("a claim was not released, which is tried again", "session", s.slot.id, "error", err)
		s.env.releaseLater(s.claim, s.commits.listing.WakeAt)
	}
}

func (env *sessionEnv) release(claim persistence.Claim) error {
	ctx, cancel := context.WithTimeout(env.ctx, env.storeTimeout)
	defer cancel()
	return env.store.Release(ctx, claim)
}

// releaseLater keeps trying, because no node wakes a session that a live one has
// claimed. If the session is loaded again meanwhile, the old claim's release does nothing.
func (env *sessionEnv) releaseLater(claim persistence.Claim, wakeAt int64) {
	env.goroutines.Go(func() {
		isPending := true
		for isPending && sleep(env.ctx, slowestRetry) == nil {
			contain(env.telemetry.Logger, claim.Session, "store",
				func() error { return env.release(claim) },
				func(err error) { isPending = mayPass(err) })
		}
		env.waker.expect(wakeAt)
	})
}

// explain returns what callers are told of a failure.
func (s *session) explain(cause error) *messages.Error {
	switch {
	case cause == nil:
		return nil
	case s.env.ctx.Err() != nil:
		return s.env.unserved.refusal()
	case errors.Is(cause, persistence.ErrHeld):
		return link.ErrElsewhere.Errorf("session %q: %v", s.slot.id, persistence.ErrHeld)
	case errors.Is(cause, persistence.ErrFenced):
		return link.ErrElsewhere.Errorf("session %q: %v", s.slot.id, cause)
	}
	known, ok := errors.AsType[*messages.Error](link.StoreError(cause))
	if !ok {
		known = messages.ErrUnavailable.Errorf("%v", cause)
	}
	return known.Kind.Errorf("session %q: %s", s.slot.id, known.Message)
}
