package host

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/persistence"
)

// These are in real time, whatever the node's Clock.
const (
	// linger is how long a tool's result waits for those of its siblings, to share their batch.
	linger = 10 * time.Millisecond
	// The pause before a failed batch is tried again doubles between these two.
	firstRetry, slowestRetry = 10 * time.Millisecond, 500 * time.Millisecond
	// stallGrace is how long a store may fail before commands are refused and the node is not ready.
	stallGrace = 250 * time.Millisecond
	// waitGrace is how long it may fail before subscribers are told, and those who wait for a turn are sent away.
	waitGrace = 3 * time.Second
)

// commitState says when a session stores its next batch.
type commitState struct {
	// isQueued says that a commitNow is in the mailbox, and timer will send one.
	isQueued bool
	timer    *time.Timer
	// holdsResults says that a child's result is among what is not yet stored.
	holdsResults bool
	stall        *stall
	// listing and storedSize describe the log as it was last stored.
	listing    ledger.Listing
	storedSize int
}

// stall is a batch that the store has failed to take. The session keeps it and
// tries again. Meanwhile running work goes on and its results wait behind the
// batch, but no command is taken and no work is started.
type stall struct {
	ready    turn.Ready
	since    time.Time
	pause    time.Duration
	commands []*envelope
	// isReported and isAnnounced say that it has outlasted stallGrace and waitGrace.
	isReported, isAnnounced bool
}

// startsTool reports whether the batch has a call's intent. If that has landed, a
// reload would find a call that seems to have been cut off, and would never run it.
func (s *stall) startsTool() bool {
	return slices.ContainsFunc(s.ready.Effects, func(effect turn.Effect) bool {
		_, starts := effect.(turn.RunTool)
		return starts
	})
}

func (s *session) planCommit(c actor.Context) {
	if s.commits.stall != nil {
		return // its timer is running
	}
	switch s.machine.Pending() {
	case turn.Now:
		s.commit(c)
	case turn.CanWait:
		s.commitAfter(linger)
	default:
		// Even with nothing to store, the session may have a new deadline, or be idle again.
		s.queueCommit()
	}
}

func (s *session) queueCommit() {
	if !s.commits.isQueued {
		s.commits.isQueued = true
		s.self.tell(commitNow{})
	}
}

func (s *session) commitAfter(wait time.Duration) {
	if s.commits.timer == nil {
		self := s.self
		s.commits.timer = time.AfterFunc(wait, func() { self.tell(commitNow{}) })
	}
}

func (c *commitState) stopTimer() {
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
}

// commit stores all that the machine has produced, and then acts on it.
func (s *session) commit(c actor.Context) {
	if s.closed != nil {
		return
	}
	s.commits.stopTimer()
	if s.commits.stall != nil {
		s.retryStalled(c)
		return
	}
	ready := s.machine.Ready()
	if err := s.appendBatch(ready); err != nil {
		ready.Effects = slices.Clone(ready.Effects) // the machine will use the slice again
		s.commits.stall = &stall{ready: ready, since: time.Now(), pause: firstRetry}
		s.appendFailed(c, err)
		return
	}
	s.commits.holdsResults = false
	s.report(c, ready)
	s.act(c, ready)
	if s.draining && !ready.Wait.Busy {
		s.close(c, nil)
	}
}

// report comes before anything is published, so that whoever sees a turn end finds its session idle.
func (s *session) report(c actor.Context, ready turn.Ready) {
	idle := !ready.Wait.Busy && !ready.Wait.OwesAnswer && !s.draining && s.work.openCalls == 0
	dormant := ready.Wait.Dormant && !s.env.resumeOnDemand // where nothing would load it again
	c.Send(c.Parent(), report{slot: s.slot, taken: s.slot.taken.Load(), size: ready.Size, idle: idle, dormant: dormant, at: s.now})
}

// appendBatch is safe to repeat: a store that has already taken the batch says so by succeeding.
func (s *session) appendBatch(ready turn.Ready) error {
	log := ready.Log
	if log.Len() == ready.Stored {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.ctx, s.env.storeTimeout)
	defer cancel()
	began := time.Now()
	err := s.env.store.Append(ctx, s.claim, persistence.Batch{
		After: ready.Stored, Count: int(log.Len() - ready.Stored), Frames: log.Frames(ready.Stored), Whole: log.Frames(0),
		Unfinished: ready.Wait.Unfinished, Summary: new(persistence.Summary(ready.Listing)),
	})
	s.env.telemetry.Appends.Observe(time.Since(began).Seconds())
	s.env.health.noteWrite(mayPass(err))
	return err
}

// mayPass reports whether a store's error leaves hope that the same write will succeed later.
func mayPass(err error) bool {
	final := [...]error{persistence.ErrFenced, persistence.ErrHeld, persistence.ErrConflict, persistence.ErrDamaged, persistence.ErrTooNew}
	return err != nil && !slices.ContainsFunc(final[:], func(kind error) bool { return errors.Is(err, kind) })
}

func (s *session) retryStalled(c actor.Context) {
	stall := s.commits.stall
	if err := s.appendBatch(stall.ready); err != nil {
		s.appendFailed(c, err)
		return
	}
	if stall.isReported {
		s.env.telemetry.Logger.Info("the store takes the session's writes again", "session", s.slot.id)
	}
	s.endStall()
	s.act(c, stall.ready)
	for _, e := range stall.commands {
		s.take(c, e)
	}
	s.commit(c) // what has come since
}

// appendFailed plans the next try, or gives the batch up if it cannot or need not be kept.
func (s *session) appendFailed(c actor.Context, err error) {
	stall := s.commits.stall
	stalledFor := time.Since(stall.since)
	pastGrace := stalledFor >= stallGrace
	// Without work, the batch holds only commands, whose senders are told to repeat them.
	hasWork := s.commits.holdsResults || len(s.work.running) > 0 || stall.startsTool()
	switch {
	case !mayPass(err) || s.ctx.Err() != nil:
		s.close(c, err)
	case pastGrace && !hasWork:
		s.close(c, err)
	case s.draining && stalledFor >= s.env.storeTimeout:
		s.close(c, err)
	default:
		if pastGrace {
			s.reportStall(err)
		}
		s.commitAfter(stall.pause)
		stall.pause = min(2*stall.pause, slowestRetry)
	}
}

// reportStall tells all who wait for the session that it cannot go on for now.
func (s *session) reportStall(err error) {
	stall, failure := s.commits.stall, s.explain(err)
	if !stall.isReported {
		stall.isReported = true
		s.env.health.stalled.Add(1)
		s.env.telemetry.Stalled.Inc()
		s.env.telemetry.Logger.Error("the store refuses a session's writes, which are kept and tried again", "session", s.slot.id, "error", err)
	}
	s.refuseWaiting(failure)
	if time.Since(stall.since) < waitGrace {
		return
	}
	if !stall.isAnnounced {
		stall.isAnnounced = true
		s.feed.NotifyInterrupted(failure)
	}
	s.feed.FailWaiters(failure)
}

func (s *session) endStall() {
	if stall := s.commits.stall; stall != nil && stall.isReported {
		s.env.health.stalled.Add(-1)
		s.env.telemetry.Stalled.Dec()
	}
	s.commits.stall = nil
}
