package filestore_test

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore"
)

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "quire")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	store, err := filestore.Open(dir)
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	_, err = filestore.Open(dir)
	fmt.Println("a second writer is refused:", errors.Is(err, persistence.ErrHeld))

	reader, err := filestore.Open(dir, filestore.ReadOnly())
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()
	// Output: a second writer is refused: true
}
