package main

import (
	"context"
	"fmt"

	"github.com/quire/quire/actors"
)

func talk(ctx context.Context, session *actors.Session, text string) error {
	result, err := session.Ask(ctx, text)
	if err != nil {
		return err
	}
	fmt.Println(result.Text)
	return nil
}
