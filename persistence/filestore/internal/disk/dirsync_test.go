package disk

import (
	"errors"
	"testing"
	"testing/synctest"
)

func TestCallersShareOnlyASyncThatStartsAfterTheirCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outcomes := make(chan error)
		syncs := &dirSyncs{newest: map[string]*dirSync{}, sync: func(dir string) error {
			if dir == "other" {
				return nil
			}
			return <-outcomes
		}}
		const latecomers = 5
		results := make(chan error, 1+latecomers)
		call := func() { results <- syncs.do("logs") }

		go call()
		synctest.Wait()
		for range latecomers {
			go call()
		}
		synctest.Wait()
		if err := syncs.do("other"); err != nil {
			t.Fatalf("another directory got %v", err)
		}

		outcomes <- nil
		synctest.Wait()
		if len(results) != 1 {
			t.Fatalf("the first sync answered %d callers, but began before all but one", len(results))
		}
		if err := <-results; err != nil {
			t.Fatalf("the first caller got %v", err)
		}

		failure := errors.New("the disk is gone")
		outcomes <- failure
		for range latecomers {
			if err := <-results; !errors.Is(err, failure) {
				t.Fatalf("a caller of the failed sync got %v", err)
			}
		}
		if len(syncs.newest) != 0 {
			t.Fatalf("%d syncs are still remembered", len(syncs.newest))
		}
	})
}
