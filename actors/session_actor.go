package actors

import (
	"context"
	"errors"
	"runtime/debug"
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

// happened carries a child's result, or a tick, to the session.
type happened struct {
	private
	work  turn.Work
	input turn.Input
}

// sessionActor drives one session's machine: it stores what a step appended,
// and only then acknowledges, publishes and starts work. It blocks on nothing
// but its store.
type sessionActor struct {
	*life
	slot     *slot
	previous *slot // the activation before this one, if it may still hold the claim

	claim   persistence.Claim
	machine *turn.Machine
	stored  arena.ID
	feed    *feed.Feed
	stream  *feed.Stream // of the model call in flight
	asking  turn.Work    // that call

	// ctx ends with the activation; turnCtx adds the turn's span.
	ctx, turnCtx context.Context
	cancel       context.CancelFunc
	span         telemetry.Span
	children     map[turn.Work]context.CancelFunc
	stopTimer    func() bool

	// now is the time of the step. Timers count from it, so they are in order with what the step publishes.
	now      time.Time
	current  *envelope // the command being handled, until it is answered
	draining bool
	closed   *messages.Error // set once the session has let go; the answer to what still arrives
}

// Receive implements actor.Actor.
func (s *sessionActor) Receive(c actor.Context) {
	defer func() {
		if cause := recover(); cause != nil {
			s.config.Logger.Error("a session panicked", "session", s.slot.id, "panic", cause, "stack", string(debug.Stack()))
			s.close(c, messages.ErrUnavailable.Errorf("session %q panicked, and will be reloaded: %v", s.slot.id, cause))
		}
	}()
	switch m := c.Message().(type) {
	case *actor.Started:
		if err := s.load(); err != nil {
			s.close(c, err)
			return
		}
		s.step(c, turn.Resume{})
	case *envelope:
		s.slot.handled.Add(1)
		if s.closed != nil {
			m.refuse(s.closed)
			return
		}
		s.current = m
		s.step(c, m.command)
	case *happened:
		s.abort(m.work)
		s.step(c, m.input)
	case drain:
		s.draining = true
		s.step(c, turn.Drain{})
	case retire:
		s.close(c, nil)
	}
}

func (s *sessionActor) load() error {
	if s.previous != nil {
		<-s.previous.released
		s.previous = nil
	}
	id := s.slot.id
	s.feed = s.feeds.Open(id)
	s.ctx, s.cancel = context.WithCancel(context.WithValue(s.life.ctx, invocationKey{}, Invocation{Session: s.Session(id)}))
	s.turnCtx, s.children = s.ctx, map[turn.Work]context.CancelFunc{}

	ctx, cancel := context.WithTimeout(s.ctx, s.config.Limits.StoreTimeout)
	defer cancel()
	claim, err := s.config.Store.Claim(ctx, id, s.owner)
	if err != nil {
		return err
	}
	if s.claim = claim; claim.Repair != "" {
		s.config.Logger.Warn("the session's log was repaired", "session", id, "repair", claim.Repair)
	}
	stored, err := s.config.Store.Read(ctx, id, 0)
	if err != nil && !errors.Is(err, persistence.ErrNotFound) {
		return err
	}
	log, err := arena.Load(stored.Frames)
	if err != nil {
		return err
	}
	s.stored = log.View().Len()
	s.machine, err = turn.Load(id, s.catalog.Catalog, log)
	return err
}

func (s *sessionActor) step(c actor.Context, input turn.Input) {
	if s.closed != nil {
		return
	}
	effects, err := s.commit(input)
	if err != nil {
		s.close(c, err)
		return
	}
	s.account(s.slot, s.machine.Size())
	if !s.machine.Busy() && !s.draining {
		// First, so that whoever sees the turn end finds the session idle.
		c.Send(c.Parent(), rested{slot: s.slot, handled: s.slot.handled.Load(), at: s.now})
	}
	s.publish()
	for _, effect := range effects {
		if _, erase := effect.(turn.Erase); erase {
			s.erase(c)
			return
		}
		s.perform(c, effect)
	}
	s.setTimer(c.Self())
	if s.draining && !s.machine.Busy() {
		s.close(c, nil)
	}
}

// commit runs the machine and stores what it appended.
func (s *sessionActor) commit(input turn.Input) ([]turn.Effect, error) {
	// Work that was cut off by the end of the life has no result worth storing.
	if !s.alive() {
		return nil, s.notServing()
	}
	s.now = s.config.Clock.Now()
	effects, err := s.machine.Step(input, s.now)
	if err != nil {
		return nil, err
	}
	log := s.machine.Log()
	if log.Len() == s.stored {
		return effects, nil
	}
	ctx, cancel := context.WithTimeout(s.ctx, s.config.Limits.StoreTimeout)
	defer cancel()
	began := time.Now()
	err = s.config.Store.Append(ctx, s.claim, persistence.Batch{
		After: s.stored, Count: int(log.Len() - s.stored), Frames: log.Frames(s.stored), Whole: log.Frames(0), Unfinished: s.machine.Unfinished(),
	})
	s.telemetry.Appends.Observe(time.Since(began).Seconds())
	s.stored = log.Len()
	return effects, err
}

// publish shows subscribers the log, and with it the stream of the model call that is now in flight.
func (s *sessionActor) publish() {
	if asking := s.machine.Asking(); asking != s.asking {
		if s.asking, s.stream = asking, nil; asking != 0 {
			s.stream = s.feed.NewStream()
		}
	}
	s.feed.Publish(s.machine.Log(), s.stream)
}

func (s *sessionActor) perform(c actor.Context, effect turn.Effect) {
	switch e := effect.(type) {
	case turn.Answer:
		s.current.answer(e)
		s.current = nil
	case turn.Began:
		s.turnCtx, s.span = s.telemetry.StartTurn(s.ctx, s.slot.id, s.catalog.agentName(e.Agent), e.Trace)
	case turn.Ended:
		s.span.EndTurn(e.Result)
		s.turnCtx, s.span = s.ctx, telemetry.Span{}
	case turn.CallModel:
		spawn(c, &callActor{child: s.newChild(e.Work), request: e, stream: s.stream})
	case turn.RunTool:
		spawn(c, &toolActor{child: s.newChild(e.Work), request: e, began: s.now})
	case turn.Abort:
		s.abort(e.Work)
	case turn.Notice:
		s.feed.Notify(e.Event)
	}
}

func (s *sessionActor) newChild(work turn.Work) child {
	ctx, cancel := context.WithCancel(s.turnCtx)
	s.children[work] = cancel
	return child{life: s.life, session: s.slot.id, ctx: ctx, cancel: cancel}
}

// abort cancels a child's context. The child then reports, and stops by itself.
func (s *sessionActor) abort(work turn.Work) {
	if cancel, ok := s.children[work]; ok {
		cancel()
		delete(s.children, work)
	}
}

func (s *sessionActor) setTimer(self *actor.PID) {
	deadline := s.machine.Deadline()
	if s.stopTimer != nil {
		s.stopTimer()
		s.stopTimer = nil
	}
	if deadline != 0 {
		s.stopTimer = s.config.Clock.At(time.UnixMilli(deadline), func() {
			s.system.Root.Send(self, &happened{input: turn.Tick{}})
		})
	}
}

func (s *sessionActor) erase(c actor.Context) {
	ctx, cancel := context.WithTimeout(s.ctx, s.config.Limits.StoreTimeout)
	defer cancel()
	if err := s.config.Store.Delete(ctx, s.claim); err != nil {
		s.close(c, err)
		return
	}
	deleted, answer := s.current, turn.Answer{Receipt: messages.Receipt{ID: s.current.command.ID}}
	if s.current = nil; s.stored == 0 {
		answer.Refusal = messages.ErrNotFound.Errorf("there is no session %q", s.slot.id)
	} else {
		s.feed.Erase()
	}
	s.close(c, nil)
	deleted.answer(answer)
}

// close lets go of the session, because of an error or because it was asked to.
// Whatever the machine holds beyond the store is dropped, and the next activation reloads.
func (s *sessionActor) close(c actor.Context, cause error) {
	if s.closed != nil {
		return
	}
	failure := s.explain(cause)
	if s.closed = failure; failure == nil {
		s.closed = link.ErrElsewhere.Errorf("session %q was unloaded", s.slot.id)
	}
	s.cancel()
	s.span.Leave()
	if s.stopTimer != nil {
		s.stopTimer()
	}
	s.release()
	// Those who wait need not hear that the session merely moves.
	if failure == nil || failure.Kind == link.ErrElsewhere || failure.Kind == messages.ErrClosed {
		s.feed.Detach(nil)
	} else {
		s.telemetry.SessionFailures.Inc()
		s.config.Logger.Error("a session stopped", "session", s.slot.id, "error", failure.Message)
		s.feed.Detach(failure)
	}
	s.feed.Close()
	s.account(s.slot, 0)
	s.machine = nil
	close(s.slot.released)
	c.Send(c.Parent(), gone{slot: s.slot, failure: failure})
	if s.current != nil {
		s.current.refuse(s.closed)
	}
}

// release gives the claim up. If the life is over, the lease takes it along.
func (s *sessionActor) release() {
	if s.claim.Session == "" || s.life.ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(s.life.ctx, s.config.Limits.StoreTimeout)
	defer cancel()
	if err := s.config.Store.Release(ctx, s.claim); err != nil {
		s.config.Logger.Warn("a claim was not released", "session", s.slot.id, "error", err)
	}
}

func (s *sessionActor) explain(cause error) *messages.Error {
	switch {
	case cause == nil:
		return nil
	case !s.alive():
		return s.notServing()
	case errors.Is(cause, persistence.ErrHeld):
		return link.ErrElsewhere.Errorf("session %q: %v", s.slot.id, persistence.ErrHeld)
	case errors.Is(cause, persistence.ErrFenced):
		return link.ErrElsewhere.Errorf("session %q: %v", s.slot.id, cause)
	}
	known, ok := errors.AsType[*messages.Error](storeError(cause))
	if !ok {
		known = messages.ErrUnavailable.Errorf("%v", cause)
	}
	return known.Kind.Errorf("session %q: %s", s.slot.id, known.Message)
}
