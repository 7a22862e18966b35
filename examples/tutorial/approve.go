package main

import (
	"context"
	"fmt"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

// approve asks the user about each call that is waiting now.
func approve(ctx context.Context, session *actors.Session) error {
	status, err := session.Status(ctx)
	if err != nil {
		return err
	}
	for _, call := range status.Approvals {
		fmt.Printf("Allow %s %s? [y/n] ", call.Name, call.Arguments)
		var answer string
		if _, err := fmt.Scan(&answer); err != nil {
			return err
		}
		if _, err := session.Do(ctx, messages.Decide{CallID: call.ID, Allow: answer == "y"}); err != nil {
			return err
		}
	}
	return nil
}
