package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
)

// This file calls the hooks that set a turn up and take its bills. Guards are in guards.go.

// hookTimeout bounds one call of a hook, in real time.
const hookTimeout = time.Minute

var errHookPanicked = errors.New("it panicked")

// callHook gives a hook a goroutine, so that one which ignores its context holds nothing up.
// The value of a panic is not kept, as it may hold what the hook was shown.
func callHook[T any](ctx context.Context, logger *slog.Logger, hook func(context.Context) (T, error)) (none T, err error) {
	type outcome struct {
		value T
		err   error
	}
	ctx, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	done := make(chan outcome, 1)
	go func() {
		result := outcome{err: errHookPanicked}
		defer func() {
			if cause := recover(); cause != nil {
				logger.Error("a hook panicked", "session", InvocationOf(ctx).Session, "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			}
			done <- result
		}()
		result.value, result.err = hook(ctx)
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (s *session) prepareTurn(prepare turn.Prepare) {
	catalog, logger := s.env.catalog, s.env.telemetry.Logger
	invocation := Invocation{Session: s.slot.id, Subject: prepare.Subject}
	s.runErrand(prepare.Work, func(ctx context.Context) (turn.Input, error) {
		agent, err := callHook(WithInvocation(ctx, invocation), logger, func(ctx context.Context) (agent *turn.Agent, err error) {
			plain, _ := catalog.Turn.Agent(prepare.Subject.Agent)
			err = throughOutages(ctx, func() (err error) {
				agent, err = catalog.Prepare(ctx, plain, prepare.Declared)
				return err
			})
			return agent, err
		})
		if err != nil {
			return turn.Prepared{Work: prepare.Work, Err: unprepared(err)}, nil
		}
		return turn.Prepared{Work: prepare.Work, Agent: agent}, nil
	})
}

// unprepared lets the host choose the kind of a turn's failure.
func unprepared(err error) *messages.Error {
	if known, ok := errors.AsType[*messages.Error](err); ok && known != nil {
		return known.Kind.Errorf("%.2000s", known.Message)
	}
	return messages.ErrUnavailable.Errorf("the turn could not be prepared: %.2000s", fmt.Sprint(err))
}

func (s *session) sendBills(send turn.SendBills) {
	take, logger, id := s.env.catalog.Bill, s.env.telemetry.Logger, s.slot.id
	s.runErrand(send.Work, func(ctx context.Context) (turn.Input, error) {
		done := turn.BillsTaken{Work: send.Work}
		var failure error
		for _, bill := range send.Bills {
			invocation := Invocation{Session: id, Subject: ledger.Subject{Agent: bill.Agent, Labels: bill.Labels}}
			_, err := callHook(WithInvocation(ctx, invocation), logger, func(ctx context.Context) (struct{}, error) {
				return struct{}{}, take(ctx, send.Root, bill)
			})
			if err != nil {
				done.Refused, failure = append(done.Refused, bill.Entry), err
			}
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
		if failure != nil {
			logger.Warn("charges were not taken, and are sent again later", "session", id, "count", len(done.Refused), "error", failure)
		}
		return done, nil
	})
}

// logUnbilled leaves the only record of the charges that are erased with their session.
func (s *session) logUnbilled(bills []ledger.Bill) {
	for _, bill := range bills {
		s.env.telemetry.Logger.Error("a session is deleted with a charge that was never taken",
			"session", s.slot.id, "charge", bill.ID, "labels", bill.Labels, "agent", bill.Agent, "model", bill.Model, "usage", bill.Usage)
	}
}
