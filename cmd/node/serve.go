package main

import (
	"context"

	"github.com/quire/quire/actors"
)

type serveCommand struct{}

// Run keeps a node running until a signal ends ctx.
func (c *serveCommand) Run(ctx context.Context, a *app) error {
	node, err := a.startService(ctx, func(*actors.Config) error { return nil })
	if err != nil {
		return err
	}
	<-ctx.Done()
	return node.close(context.WithoutCancel(ctx))
}
