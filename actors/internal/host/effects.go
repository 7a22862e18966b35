package host

import (
	"context"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/feed"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/actors/internal/turn"
)

// abortGrace is how long a stopping turn waits for its aborted model call to say what it used, in real time.
const abortGrace = time.Second

// workState is what a session keeps about the work that it has started.
type workState struct {
	running map[turn.Work]context.CancelFunc
	// borrowers are the tools that wait for the host's state.
	borrowers map[turn.Work]chan<- ledger.Value
	// turnCtx is the session's context with the span of its turn.
	turnCtx context.Context
	span    telemetry.Span

	// stream takes the deltas of the model call named by streaming, and lastCall is the latest that was started.
	stream              *feed.Stream
	streaming, lastCall turn.Work
	stopDeadline        func() bool
	// openCalls counts the model calls that have yet to report. Even one that was given up may have usage to bill.
	openCalls int
}

// act carries out what follows from a batch that is stored.
func (s *session) act(c actor.Context, ready turn.Ready) {
	s.commits.listing, s.commits.storedSize = ready.Listing, ready.Log.Size()
	s.publish(ready)
	erased := false
	for _, effect := range ready.Effects {
		erasure, erases := effect.(turn.Erase)
		if !erases {
			s.perform(c, effect)
			continue
		}
		s.logUnbilled(erasure.Unbilled)
		if err := s.erase(ready); err != nil {
			s.close(c, err)
			return
		}
		erased = true
	}
	clear(ready.Effects) // they hold transcripts, which must not outlive their calls
	if erased {
		s.close(c, nil)
		return
	}
	s.setDeadline(ready.Wait.Deadline)
}

// publish shows subscribers the log, and with it the stream of the model call that is now in flight.
func (s *session) publish(ready turn.Ready) {
	w := &s.work
	if w.streaming != ready.Wait.Streaming {
		w.streaming, w.stream = ready.Wait.Streaming, nil
		if w.streaming != 0 {
			w.stream = s.feed.NewStream()
		}
	}
	s.feed.Publish(ready.Log, w.stream)
}

func (s *session) perform(c actor.Context, effect turn.Effect) {
	w := &s.work
	switch e := effect.(type) {
	case turn.Answer:
		s.answer(e)
	case turn.Began:
		w.turnCtx, w.span = s.env.telemetry.StartTurn(s.ctx, s.slot.id, e.Agent, e.Trace)
	case turn.Ended:
		w.span.EndTurn(e.Result)
		w.turnCtx, w.span = s.ctx, telemetry.Span{}
	case *turn.CallModel:
		w.lastCall = e.Work
		w.openCalls++
		job := &callJob{CallModel: e, session: s.slot.id, owner: s.self, model: s.env.catalog.Models[e.Model], stream: w.stream}
		job.ctx, job.cancel = w.begin(e.Work)
		job.ctx = WithInvocation(job.ctx, Invocation{Session: s.slot.id, Subject: e.Subject})
		c.Spawn(propsOf(&callActor{env: s.env.calls, job: job}))
	case turn.RunTool:
		job := toolJob{RunTool: e, session: s.slot.id, owner: s.self, feed: s.feed, agent: CodeOf(e.Agent), began: s.now}
		job.ctx, job.cancel = w.begin(e.Work)
		c.Spawn(propsOf(&toolActor{env: s.env.tools, job: job}))
	case turn.Prepare:
		s.prepareTurn(e)
	case turn.LendValue:
		w.lend(e)
	case turn.SendBills:
		s.sendBills(e)
	case turn.SendLetter:
		s.sendLetter(e)
	case turn.WakeChild:
		s.wakeChild(e.Session)
	case turn.SweepBlobs:
		s.sweepBlobs(e.Keep)
	case turn.EraseDescendants:
		s.eraseDescendants(e)
	case turn.Abort:
		s.abort(e.Work)
	case turn.Hurry:
		w.hurry(e.Work)
	case turn.Notice:
		s.feed.Notify(e.Event)
	}
}

// answer passes over a command that was refused while the store failed.
func (s *session) answer(answer turn.Answer) {
	at := slices.IndexFunc(s.unanswered, func(e *envelope) bool { return e.command.Token == answer.Token })
	if at >= 0 {
		s.unanswered[at].answer(answer)
		s.unanswered = slices.Delete(s.unanswered, at, at+1)
	}
}

func (s *session) abort(work turn.Work) {
	s.work.cancel(work)
	if work == s.work.lastCall {
		// The host's Key or Transport may ignore the context. If the call does report first, this comes too late to matter.
		self := s.self
		time.AfterFunc(abortGrace, func() { self.tell(graceOver{work: work}) })
	}
}

func (s *session) setDeadline(deadline int64) {
	s.work.clearDeadline()
	if deadline != 0 {
		// Through the supervisor, which may be unloading the session just then.
		supervisor, id, size := s.env.supervisor, s.slot.id, int64(s.commits.storedSize)
		s.work.stopDeadline = s.env.clock.At(time.UnixMilli(deadline), func() { supervisor.tell(wakeUp(id, size)) })
	}
}

func (s *session) erase(ready turn.Ready) error {
	ctx, cancel := context.WithTimeout(s.ctx, s.env.storeTimeout)
	defer cancel()
	if err := s.env.store.Delete(ctx, s.claim); err != nil {
		return err
	}
	s.commits.listing, s.commits.storedSize = ledger.Listing{}, 0
	if ready.Log.Len() > 0 {
		s.feed.Erase()
	}
	return nil
}

// begin returns the context of a new child.
func (w *workState) begin(work turn.Work) (context.Context, context.CancelFunc) {
	if w.running == nil {
		w.running = map[turn.Work]context.CancelFunc{}
	}
	ctx, cancel := context.WithCancel(w.turnCtx)
	w.running[work] = cancel
	return ctx, cancel
}

// awaits reports whether the machine has a use for a result. An aborted tool's is ignored, but an aborted model call says what it used.
func (w *workState) awaits(work turn.Work, result turn.Input) bool {
	_, isRunning := w.running[work]
	_, endsCall := result.(turn.ModelDone)
	return isRunning || endsCall
}

// cancel ends a child's context. A child that has not yet reported then does, and stops by itself.
func (w *workState) cancel(work turn.Work) {
	if cancel, ok := w.running[work]; ok {
		cancel()
		delete(w.running, work)
		delete(w.borrowers, work)
	}
}

func (w *workState) clearDeadline() {
	if w.stopDeadline != nil {
		w.stopDeadline()
		w.stopDeadline = nil
	}
}

func (w *workState) stop() {
	w.span.Leave()
	w.clearDeadline()
}
