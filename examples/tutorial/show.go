package main

import (
	"fmt"

	"github.com/quire/quire/messages"
)

func show(event messages.Event) {
	switch event.Kind {
	case messages.EventText:
		fmt.Print(event.Text)
	case messages.EventDiscard: // the reply broke off, so the text so far is void
		fmt.Println(" [discarded]")
	case messages.EventMessage:
		if result, ok := event.Message.(messages.Tool); ok {
			fmt.Println("[result]", result.Summary)
		}
	case messages.EventResumed:
		fmt.Println("[resumed]")
	case messages.EventTurnEnded:
		fmt.Printf("\n[%s]\n", event.Result.Stop)
		if event.Result.Error != nil {
			fmt.Println(event.Result.Error)
		}
	}
}
