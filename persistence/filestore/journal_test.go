package filestore

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/quire/quire/persistence"
)

func inJournal(path string) bool { return filepath.Base(filepath.Dir(path)) == journalDir }

func journalFiles(t testing.TB, s *Store) []string {
	names, err := s.folder.names(s.folder.path(journalDir))
	check(t, err)
	return names
}

// contains reports whether any file at or below an inode has some text.
func (n *inode) contains(text string) bool {
	for _, child := range n.entries {
		if child.contains(text) {
			return true
		}
	}
	return bytes.Contains(n.data, []byte(text))
}

var members = []string{"a", "b", "c"}

// appendTogether starts each member's log with "one,", and appends "two." to all of them in one group.
// From then on before sees each operation, one at a time. It returns the members' errors.
func appendTogether(t *testing.T, d *fakeDisk, s *Store, before func(op, path string) error) map[string]error {
	claims := map[string]persistence.Claim{}
	for _, id := range append([]string{"alone", "ahead"}, members...) {
		claims[id] = claim(t, s, id)
		check(t, s.Append(t.Context(), claims[id], batch(0, "one,")))
	}
	var mu sync.Mutex
	var calls sync.WaitGroup
	errs := map[string]error{}
	gathered, disk := false, make(chan struct{})
	d.before = func(op, path string) error {
		mu.Lock()
		defer mu.Unlock()
		if gathered {
			return before(op, path)
		}
		if op == "sync" {
			mu.Unlock()
			<-disk
			mu.Lock()
		}
		return nil
	}
	// The first waits for its own log and the second for the journal, so the members gather behind them.
	for _, id := range append([]string{"alone", "ahead"}, members...) {
		calls.Go(func() {
			err := s.Append(t.Context(), claims[id], batch(4, "two."))
			mu.Lock()
			defer mu.Unlock()
			errs[id] = err
		})
		synctest.Wait()
	}
	mu.Lock()
	gathered = true
	mu.Unlock()
	close(disk)
	calls.Wait()
	d.before = nil
	check(t, errors.Join(errs["alone"], errs["ahead"]))
	return errs
}

func TestAppendsThatWaitShareOneSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFakeDisk()
		s := d.store(t)
		var ops []string
		errs := appendTogether(t, d, s, func(op, path string) error {
			ops = append(ops, fmt.Sprint(op, " ", inJournal(path)))
			return nil
		})
		if !slices.Equal(ops, []string{"write true", "sync true"}) {
			t.Fatalf("the group took %q", ops)
		}
		rebooted := d.losePower(0, 0).store(t)
		for _, id := range members {
			check(t, errs[id])
			wantLog(t, rebooted, id, "one,two.")
		}
	})
}

func TestPowerLossAtEveryOperationOfAGroup(t *testing.T) {
	for n, more := 0, true; more; n++ {
		synctest.Test(t, func(t *testing.T) {
			d := newFakeDisk()
			s := d.store(t)
			stopped := d.stopAt(n)
			stop := d.before
			d.before = nil
			errs := appendTogether(t, d, s, stop)
			d.before = stop
			_ = s.Close()
			more = stopped()
			for seed := range uint64(8) {
				rebooted := d.losePower(seed, float64(seed)/7)
				for _, open := range []func() *Store{func() *Store { return rebooted.reader(t) }, func() *Store { return rebooted.store(t) }} {
					store := open()
					for id, err := range errs {
						if frames := string(read(t, store, id).Frames); frames != "one,two." && (err == nil || frames != "one,") {
							t.Fatalf("after a stop at %d, %s is %q; its append returned %v", n, id, frames, err)
						}
					}
				}
			}
		})
	}
}

func TestAFailureInAGroupIsOneSessionsAlone(t *testing.T) {
	for _, failing := range []string{"write", "sync"} {
		synctest.Test(t, func(t *testing.T) {
			d := newFakeDisk()
			s := d.store(t)
			errs := appendTogether(t, d, s, func(op, path string) error {
				if inJournal(path) && op == failing || path == s.folder.logPath("b") && op == "sync" {
					return errFull
				}
				return nil
			})
			check(t, errors.Join(errs["a"], errs["c"]))
			wantError(t, errs["b"], errFull)
			wantLog(t, s, "b", "one,")
			check(t, s.Append(t.Context(), claim(t, s, "b"), batch(4, "2.")))
			for _, store := range []*Store{d.reader(t), d.losePower(0, 0).store(t), d.losePower(0, 1).store(t)} {
				wantLog(t, store, "a", "one,two.")
				wantLog(t, store, "b", "one,2.")
				wantLog(t, store, "c", "one,two.")
			}
		})
	}
}

// The reader opens the folder while the journal has a batch that the log has lost.
func TestAReaderDoesNotSeeABatchThatWasTakenBack(t *testing.T) {
	d := newFakeDisk()
	s := d.store(t, journalled)
	create(t, s, "s", "one,")
	var reader *Store
	failures := 2
	d.before = func(op, path string) error {
		if op != "sync" || failures == 0 {
			return nil
		}
		if failures--; inJournal(path) {
			log := d.find(s.folder.logPath("s"))
			log.data = slices.Clone(log.synced)
			reader = d.reader(t)
			wantLog(t, reader, "s", "one,taken back.")
		}
		return errFull
	}
	c := claim(t, s, "s")
	wantError(t, s.Append(t.Context(), c, batch(4, "taken back.")), errFull)
	wantLog(t, reader, "s", "one,")
	check(t, s.Append(t.Context(), c, batch(4, "two.")))
	wantLog(t, reader, "s", "one,two.")
}

// The failed sync drops the journalled batch from the log's dirty pages, so a second sync alone would lose it.
func TestAFailedSyncOfALogLosesNoEarlierBatch(t *testing.T) {
	large := strings.Repeat("x", 300<<10)
	for _, by := range []string{"a large append", "a checkpoint"} {
		d := newFakeDisk()
		s := d.store(t, journalled)
		create(t, s, "s", "one,", "two,")
		d.before = func(op, _ string) error {
			if op == "sync" {
				return errFull
			}
			return nil
		}
		if by == "a checkpoint" {
			wantError(t, s.journal.Checkpoint(), errFull)
		} else {
			wantError(t, s.Append(t.Context(), claim(t, s, "s"), batch(8, large)), errFull)
		}
		d.before = nil
		wantLog(t, d.losePower(0, 0).store(t), "s", "one,two,")
		check(t, s.Close())
		if files := journalFiles(t, s); len(files) > 0 {
			t.Fatalf("Close left %q", files)
		}
		wantLog(t, d.losePower(0, 0).store(t), "s", "one,two,")
	}
}

func TestDeletionErasesTheJournalsCopy(t *testing.T) {
	d := newFakeDisk()
	s := d.store(t, journalled)
	create(t, s, "other", "one,", "two.")
	create(t, s, "s", "one,", "a secret.")
	d.before = func(op, path string) error {
		if op == "sync" && path == s.folder.logPath("s") {
			return errFull
		}
		return nil
	}
	check(t, s.Delete(t.Context(), claim(t, s, "s")))
	rebooted := d.losePower(0, 0)
	if d.root.contains("secret") || rebooted.root.contains("secret") {
		t.Fatal("the folder still has the deleted text")
	}
	wantLog(t, rebooted.store(t), "other", "one,two.")
}

// The kernel forgets pages that it failed to write, and reads then show what the disk has.
func TestABatchThatALogDroppedIsNoTornTail(t *testing.T) {
	d := newFakeDisk()
	s := d.store(t, journalled)
	create(t, s, "s", "one,", "two.")
	log := d.find(s.folder.logPath("s"))
	clear(log.data[len(log.synced):])
	clear(log.bound[len(log.synced):])
	if c := claim(t, s, "s"); c.Repair != "" {
		t.Fatal(c.Repair)
	}
	wantLog(t, s, "s", "one,two.")
	wantLog(t, d.losePower(0, 0).store(t), "s", "one,two.")
}

func TestACheckpointDuringADeletionLeavesNoHalfLog(t *testing.T) {
	d := newFakeDisk()
	s := d.store(t, journalled)
	create(t, s, "s", "one,", "two.")
	d.before = func(op, path string) error {
		if op != "syncdir" || path != s.folder.path(logsDir) {
			return nil
		}
		d.before = nil
		check(t, s.journal.Checkpoint())
		return errStopped
	}
	wantError(t, s.Delete(t.Context(), claim(t, s, "s")), errStopped)
	if frames := string(read(t, d.losePower(0, 0).store(t), "s").Frames); frames != "" && frames != "one,two." {
		t.Fatalf("the log came back as %q", frames)
	}
}

func TestAppendsGoOnDuringACheckpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFakeDisk()
		s := d.store(t, journalled, func(s *Store) { s.sharing.FileSize, s.sharing.Manual = 1, false })
		disk := make(chan struct{})
		var held atomic.Bool
		d.before = func(op, path string) error {
			if op == "sync" && path == s.folder.logPath("s") && held.CompareAndSwap(false, true) {
				<-disk
			}
			return nil
		}
		c := claim(t, s, "s")
		for i := range 10 {
			check(t, s.Append(t.Context(), c, batch(i, ",")))
			synctest.Wait()
		}
		if files := journalFiles(t, s); len(files) != 2 {
			t.Fatalf("behind a checkpoint that hangs, the journal has the files %q", files)
		}
		wantLog(t, d.losePower(0, 0).store(t), "s", ",,,,,,,,,,")
		close(disk)
		synctest.Wait()
		if files := journalFiles(t, s); len(files) > 0 {
			t.Fatalf("the checkpoints left %q", files)
		}
		wantLog(t, d.losePower(0, 0).store(t), "s", ",,,,,,,,,,")
	})
}

func TestPowerLossAmongBusySessions(t *testing.T) {
	d := newFakeDisk()
	s := d.store(t, journalled, func(s *Store) { s.sharing.FileSize, s.sharing.Syncers, s.sharing.Manual = 400, 4, false })
	var writers sync.WaitGroup
	for w := range uint64(6) {
		id := fmt.Sprint("s", w)
		c := claim(t, s, id)
		writers.Go(func() {
			for i := range 40 {
				if err := s.Append(t.Context(), c, batch(i, ",")); err != nil {
					t.Error(err)
					return
				}
				rebooted, err := Open(fakeRoot, onDisk(d.losePower(w<<8+uint64(i), 0.5)))
				if err != nil {
					t.Error(err)
					return
				}
				if log, err := rebooted.Read(t.Context(), id, 0); err != nil || int(log.Len) != i+1 {
					t.Errorf("%s has %d of %d entries: %v", id, log.Len, i+1, err)
				}
			}
		})
	}
	writers.Wait()
	check(t, s.Close())
}

func TestTheJournalLeavesAReplacedLogAlone(t *testing.T) {
	d, elsewhere := newFakeDisk(), newFakeDisk()
	s := d.store(t, journalled)
	create(t, elsewhere.store(t), "replaced", "one,", "another log.")
	create(t, s, "restored", "one,")
	backup := slices.Clone(d.find(s.folder.logPath("restored")).data)
	c := claim(t, s, "restored")
	check(t, errors.Join(s.Append(t.Context(), c, batch(4, "two,")), s.journal.Checkpoint(), s.Append(t.Context(), c, batch(8, "three."))))
	create(t, s, "replaced", "one,", "two.")
	create(t, s, "moved", "one,", "two.")

	d = d.losePower(0, 0)
	d.overwrite(s.folder.logPath("restored"), backup)
	d.overwrite(s.folder.logPath("replaced"), elsewhere.find(s.folder.logPath("replaced")).data)
	check(t, d.Remove(s.folder.logPath("moved")))
	for _, store := range []*Store{d.losePower(0, 1).reader(t), d.store(t)} {
		wantLog(t, store, "restored", "one,")
		wantLog(t, store, "replaced", "one,another log.")
		wantLog(t, store, "moved", "")
	}
}

func TestDamageToTheJournalIsReported(t *testing.T) {
	d := newFakeDisk()
	s := d.store(t, journalled)
	create(t, s, "s", "one,", "two,")
	path := s.folder.path(journalDir, journalFiles(t, s)[0])
	firstGroup := len(d.find(path).data)
	check(t, s.Append(t.Context(), claim(t, s, "s"), batch(8, "three.")))
	for at := range firstGroup {
		rebooted := d.losePower(0, 1)
		rebooted.find(path).data[at] ^= 1
		for _, mode := range [][]Option{nil, {ReadOnly()}} {
			_, err := Open(fakeRoot, append(mode, onDisk(rebooted))...)
			wantError(t, err, persistence.ErrDamaged)
			if !strings.Contains(err.Error(), path) {
				t.Fatalf("the error does not name the file: %v", err)
			}
		}
		check(t, rebooted.Remove(path))
		wantLog(t, rebooted.store(t), "s", "one,two,three.")
	}
}
