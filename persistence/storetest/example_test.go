package storetest_test

import (
	"testing"

	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/memstore"
	"github.com/quire/quire/persistence/storetest"
)

func ExampleRun() {
	var t *testing.T // this is the body of a test
	storetest.Run(t, func(*testing.T) persistence.Store {
		return memstore.New() // an empty store of your own
	})
}
