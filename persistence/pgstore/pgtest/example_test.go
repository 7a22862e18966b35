package pgtest_test

import (
	"context"
	"log"

	"github.com/quire/quire/persistence/pgstore"
	"github.com/quire/quire/persistence/pgstore/pgtest"
)

// In a test, pgtest.New does the same and closes the server by itself.
func ExampleStart() {
	ctx := context.Background()
	server, err := pgtest.Start(ctx)
	if err != nil {
		log.Print(err) // such as pgtest.ErrNotInstalled
		return
	}
	defer server.Close()

	store, err := pgstore.Open(ctx, server.URL())
	if err != nil {
		log.Print(err)
		return
	}
	defer store.Close()
}
