package host

import (
	"context"
	"errors"
	"slices"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
)

// An errand is a session's work on other sessions, or its call of a hook. It has no
// timeout or child of its own, so it needs no actor: it is a goroutine that tries until it is done.

// runErrand gives the session an errand's result, unless the session has given the errand up.
func (s *session) runErrand(work turn.Work, errand func(context.Context) (turn.Input, error)) {
	ctx, _ := s.work.begin(work)
	self, logger, id := s.self, s.env.telemetry.Logger, s.slot.id
	s.env.goroutines.Go(func() {
		for ctx.Err() == nil {
			var done turn.Input
			contain(logger, id, "store", func() (err error) {
				done, err = errand(ctx)
				return err
			}, func(err error) {
				if err != nil && ctx.Err() == nil {
					logger.Warn("a session's work on another failed, and is tried again", "session", id, "error", err)
				}
			})
			if done != nil {
				self.tell(&result{work: work, input: done})
				return
			}
			_ = sleep(ctx, errandPause)
		}
	})
}

func (s *session) sendLetter(letter turn.SendLetter) {
	via := s.env.router
	s.runErrand(letter.Work, func(ctx context.Context) (turn.Input, error) {
		err := deliverThroughOutages(ctx, via, letter.To, letter.Command)
		refusal, isFinal := errors.AsType[*messages.Error](err)
		if err != nil && !isFinal {
			return nil, err
		}
		return turn.LetterSent{Work: letter.Work, Refusal: refusal}, nil
	})
}

// wakeChild is not waited for: if it fails, the next use of the parent tries again.
func (s *session) wakeChild(child string) {
	if env := s.env; env.resumeOnDemand {
		env.goroutines.Go(func() {
			_ = guard(env.telemetry.Logger, child, func() error {
				_, err := env.router.Deliver(env.ctx, child, ledger.Command{Body: ledger.Wake{}})
				return err
			})
		})
	}
}

func (s *session) eraseDescendants(erase turn.EraseDescendants) {
	via, finder := s.env.router, s.env.finder
	s.runErrand(erase.Work, func(ctx context.Context) (turn.Input, error) {
		e := eraser{router: via, finder: finder, spared: slices.Concat(erase.Names, erase.Ancestors)}
		if err := e.eraseBelow(ctx, erase.Names...); err != nil {
			return nil, err
		}
		return turn.DescendantsErased{Work: erase.Work}, nil
	})
}
