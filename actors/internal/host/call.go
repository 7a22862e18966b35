package host

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/feed"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/prompt"
	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// callEnv is what the model calls of one life share.
type callEnv struct {
	stopping     context.Context // ends when the node begins to shut down
	lease        *lease
	store        persistence.Store
	storeTimeout time.Duration
	clock        Clock
	telemetry    *telemetry.Recorder
	router       router
	goroutines   *sync.WaitGroup
	bills        bool // the host takes charges
}

// callJob is one model step, with its immutable transcript.
type callJob struct {
	*turn.CallModel
	session string
	owner   address // the session's
	model   *prompt.Model
	stream  *feed.Stream
	ctx     context.Context
	cancel  context.CancelFunc
}

// failed returns the result of a step that ended with an error which may have no kind.
func (j *callJob) failed(err error) *result {
	if _, hasKind := errors.AsType[*messages.Error](err); !hasKind {
		err = messages.ErrTransport.Errorf("%v", err)
	}
	return &result{work: j.Work, input: turn.ModelDone{Work: j.Work, Err: err}}
}

// callActor is one model step. It has the step's payers agree, and leaves the attempts to a retry child.
type callActor struct {
	env *callEnv
	job *callJob
}

// paid says that every payer has accepted the step's charge.
type paid struct{ Unlogged }

// Receive implements actor.Actor.
func (a *callActor) Receive(c actor.Context) {
	job := a.job
	if job == nil {
		return
	}
	contain(a.env.telemetry.Logger, job.session, "model call", func() error {
		a.receive(c)
		return nil
	}, func(err error) {
		if err != nil {
			a.finish(c, job.failed(err))
		}
	})
}

func (a *callActor) receive(c actor.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		if len(a.job.Payers) == 0 {
			a.startAttempts(c)
		} else {
			a.startCharging(addressOf(c))
		}
	case paid:
		a.startAttempts(c)
	case *result:
		a.finish(c, m)
	}
}

func (a *callActor) startAttempts(c actor.Context) {
	c.Spawn(propsOf(&retryActor{env: a.env, job: a.job}))
}

func (a *callActor) finish(c actor.Context, r *result) {
	a.job = nil // Proto.Actor keeps a parent's last child reachable after it has stopped
	relay(c, r)
}

func (a *callActor) startCharging(self address) {
	env, job := a.env, a.job
	env.goroutines.Go(func() {
		ctx, cancel := context.WithCancel(job.ctx)
		defer cancel()
		defer context.AfterFunc(env.stopping, cancel)()
		contain(env.telemetry.Logger, job.session, "model call", func() error { return job.charge(ctx, env.router) }, func(err error) {
			refusal, wasRefused := errors.AsType[*messages.Error](err)
			switch {
			case err == nil:
				self.tell(paid{})
			case env.stopping.Err() != nil:
				self.tell(&result{work: job.Work, input: turn.ModelDone{Work: job.Work, Postponed: true}})
			case wasRefused:
				self.tell(&result{work: job.Work, input: turn.ModelDone{Work: job.Work, Unpaid: refusal}})
			default:
				self.tell(job.failed(err))
			}
		})
	})
}

// charge tells each payer what the turn has used, and returns the first refusal.
func (j *callJob) charge(ctx context.Context, via router) error {
	for _, payer := range j.Payers {
		if err := deliverThroughOutages(ctx, via, payer, ledger.Command{Body: j.Charge}); err != nil {
			return err
		}
	}
	return nil
}
