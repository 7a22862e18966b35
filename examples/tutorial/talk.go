package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

var messageID = flag.String("id", "", "the id of the message; random if empty")

func talk(ctx context.Context, session *actors.Session, text string) error {
	fmt.Println("process", os.Getpid())
	receipt, err := session.Do(ctx, messages.Send{ID: *messageID, Text: text})
	if err != nil {
		return err
	}
	if receipt.Duplicate {
		fmt.Println("[the session already has this message]")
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
