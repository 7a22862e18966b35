package pgstore_test

import (
	"context"
	"log"
	"os"

	"github.com/quire/quire/persistence/pgstore"
)

func ExampleOpen() {
	ctx := context.Background()
	store, err := pgstore.Open(ctx, os.Getenv("QUIRE_STORE"))
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
}
