package filestore_test

import (
	"testing"

	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore"
	"github.com/quire/quire/persistence/storetest"
)

func TestContract(t *testing.T) {
	var dir string
	reopen := func(t *testing.T, _ persistence.Store) persistence.Store {
		store, err := filestore.Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		return store
	}
	open := func(t *testing.T) persistence.Store {
		dir = t.TempDir()
		return reopen(t, nil)
	}
	storetest.Run(t, open, storetest.Durable(reopen))
}
