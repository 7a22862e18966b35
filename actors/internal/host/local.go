package host

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/quire/quire/actors/internal/feed"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// localSessions is the [link.Sessions] of the sessions on this node. Its methods run
// on the caller's goroutine, so that the I/O which a command needs holds up no actor.
type localSessions struct {
	ctx        context.Context // ends with the life
	logger     *slog.Logger
	supervisor *supervisorRef
	feeds      *feed.Hub
	store      persistence.Store
	index      persistence.Index
	finder     *finder
	router     router
	blobGuards *blobGuards
	catalog    *Catalog
	clock      Clock
	unserved   unserved
	// owner is that of the life's lease.
	owner          string
	resumeOnDemand bool
}

// Deliver implements [link.Sessions].
func (l *localSessions) Deliver(ctx context.Context, session string, command ledger.Command) (messages.Receipt, error) {
	var answer turn.Answer
	var err error
	if kind, unknown := ledger.KindOf(command.Body); unknown == nil && kind.Has(ledger.Guarded) && l.catalog.Turn.HasGuards {
		answer, err = l.deliverGuarded(ctx, session, command)
	} else {
		answer, err = l.deliver(ctx, session, command, &commandGuards{})
	}
	if deletion, deletes := command.Body.(messages.Delete); deletes && errors.Is(err, messages.ErrDamaged) && l.index != nil {
		err = l.discard(ctx, session, deletion)
	}
	return answer.Receipt, err
}

// deliverGuarded first has the session say whether the command is new, and whose guards must see it. That is asked again if the agent changes meanwhile.
func (l *localSessions) deliverGuarded(ctx context.Context, session string, command ledger.Command) (turn.Answer, error) {
	answer, err := l.send(ctx, session, command)
	for err == nil && answer.Unguarded != nil {
		answer, err = l.guardAndDeliver(ctx, session, command, *answer.Unguarded)
	}
	return answer, err
}

func (l *localSessions) guardAndDeliver(ctx context.Context, session string, command ledger.Command, unguarded turn.Unguarded) (turn.Answer, error) {
	guards, release := l.guardsFor(ctx, session, unguarded)
	defer release()
	blocked := guards.apply(&command)
	switch {
	case ctx.Err() != nil: // a guard that was cut off has decided nothing
		return turn.Answer{}, ctx.Err()
	case l.ctx.Err() != nil:
		return turn.Answer{}, l.unserved.refusal()
	case blocked != nil:
		reason, _ := errors.AsType[*messages.Error](blocked)
		return turn.Answer{}, reason
	}
	command.GuardedBy = unguarded.Subject.Agent
	return l.deliver(ctx, session, command, guards)
}

// deliver reads and stores what a command needs, and sends it. The guards are for the files that it holds.
func (l *localSessions) deliver(ctx context.Context, session string, command ledger.Command, guards *commandGuards) (turn.Answer, error) {
	if bringsBlobs(command) {
		lock := l.blobGuards.of(session)
		lock.RLock()
		defer lock.RUnlock()
	}
	release, err := l.prepare(ctx, session, &command, guards)
	if err != nil {
		return turn.Answer{}, err
	}
	defer release()
	return l.send(ctx, session, command)
}

func (l *localSessions) send(ctx context.Context, session string, command ledger.Command) (answer turn.Answer, err error) {
	e := &envelope{session: session, command: turn.Command{Command: command}}
	e.isFromOwnTool = InvocationOf(ctx).Session == session
	if !l.feeds.IsLoaded(session) {
		if e.storedSize, err = storedSize(ctx, l.index, session); err != nil {
			return answer, err
		}
	}
	return l.post(ctx, e)
}

// wake has a session loaded, now or as soon as there is room.
func (l *localSessions) wake(ctx context.Context, session string, storedSize int64) error {
	_, err := l.post(ctx, wakeUp(session, storedSize))
	return err
}

// post sends an envelope through the supervisor, and waits for its answer.
func (l *localSessions) post(ctx context.Context, e *envelope) (turn.Answer, error) {
	answers := make(chan turn.Answer, 1)
	e.answers = answers
	l.supervisor.tell(e)

	var answer turn.Answer
	select {
	case answer = <-answers:
	case <-ctx.Done():
		return turn.Answer{}, ctx.Err()
	case <-l.supervisor.stopped:
		if len(answers) == 0 {
			return turn.Answer{}, l.unserved.refusal()
		}
		answer = <-answers
	}
	if answer.Refusal != nil {
		return turn.Answer{}, answer.Refusal
	}
	return answer, nil
}

// Wait implements [link.Sessions].
func (l *localSessions) Wait(ctx context.Context, session, command string) (messages.Result, error) {
	var wokenAt time.Time
	return l.feeds.Wait(ctx, session, command, func(log arena.View) error {
		state, err := ledger.Replay(log)
		if err != nil {
			return err
		}
		// Whatever ends the wait will load the session, unless nothing here runs unasked.
		waitsOnly := state.Idle() || state.Parked()
		if waitsOnly && !l.resumeOnDemand {
			return nil
		}
		// On a full node, sessions that have nothing to do would push each other out without end.
		if waitsOnly || state.Hold != nil {
			if err := sleep(ctx, time.Until(wokenAt.Add(time.Second))); err != nil {
				return err
			}
		}
		wokenAt = time.Now()
		return l.wake(ctx, session, int64(log.Size()))
	})
}

// Poll implements [link.Sessions].
func (l *localSessions) Poll(ctx context.Context, session string, from ledger.Position) (feed.Progress, error) {
	return l.feeds.Poll(ctx, session, from), nil
}
