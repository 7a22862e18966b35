package memstore_test

import (
	"context"
	"fmt"
	"log"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

// Sessions last as long as the store does, so a second node finds what the first has stored.
func ExampleNew() {
	ctx, store := context.Background(), memstore.New()

	first, err := actors.Start(ctx, actors.Config{Store: store, ResumeOnDemand: true})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := first.Session("notes").Do(ctx, messages.Import{Rows: []messages.Message{messages.User{Content: "Buy ink."}}}); err != nil {
		log.Fatal(err)
	}
	if err := first.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}

	second, err := actors.Start(ctx, actors.Config{Store: store, ReadOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = second.Shutdown(ctx) }()
	for row, err := range second.Session("notes").Transcript(ctx) {
		fmt.Println(messages.Text(row), err)
	}
	// Output: Buy ink. <nil>
}
