package main

import (
	"context"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

func talk(ctx context.Context, session *actors.Session, text string) error {
	receipt, err := session.Do(ctx, messages.Send{Text: text})
	if err != nil {
		return err
	}
	if err := approve(ctx, session); err != nil { // an earlier run may have left a question open
		return err
	}
	for event, err := range session.Turn(ctx, receipt) {
		if err != nil {
			return err
		}
		show(event)
		if event.Kind == messages.EventApproval {
			if err := approve(ctx, session); err != nil {
				return err
			}
		}
	}
	return nil
}
