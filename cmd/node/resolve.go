package main

import (
	"context"

	"github.com/quire/quire/messages"
)

type resolveCommand struct {
	Call    string `arg:"" optional:"" help:"The call's id, needed if several wait."`
	Result  string `required:"" env:"-" placeholder:"TEXT" help:"What the model is told; - for standard input."`
	IsError bool   `env:"-" help:"Say that the call failed."`
	schemaFlag
}

// Run gives the result, and follows the rest of the turn.
func (r *resolveCommand) Run(ctx context.Context, a *app) error {
	return a.report(func() (result messages.Result, err error) {
		resolve := messages.Resolve{Result: r.Result, IsError: r.IsError}
		if r.Result == "-" {
			if resolve.Result, err = readInput(ctx, a.stdin); err != nil {
				return result, err
			}
		}
		if len(resolve.Result) > messages.MaxTextSize {
			return result, messages.ErrTooLarge.Errorf("the result is over the limit of %d bytes", messages.MaxTextSize)
		}
		status, err := a.peekExisting(ctx)
		if err != nil {
			return result, err
		}
		call, err := chooseCall(status, status.Waiting, r.Call, "a result")
		if err != nil {
			return result, err
		}
		resolve.CallID = call.ID
		return a.once(ctx, status, func(c *conversation, interrupt context.Context) (messages.Result, error) {
			return c.answer(ctx, interrupt, status, resolve)
		})
	})
}
