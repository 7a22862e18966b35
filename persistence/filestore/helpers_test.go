package filestore

import (
	"errors"
	"slices"
	"testing"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/persistence"
)

const (
	owner    = "owner"
	fakeRoot = "/home/data"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// open opens a folder for writing, with a lease for owner.
func open(t testing.TB, dir string, options ...Option) *Store {
	t.Helper()
	s, err := Open(dir, options...)
	check(t, err)
	_, err = s.Renew(t.Context(), owner, 0)
	check(t, err)
	return s
}

func openTemp(t testing.TB) *Store {
	s := open(t, t.TempDir())
	t.Cleanup(func() { s.Close() })
	return s
}

func (d *fakeDisk) store(t testing.TB, options ...Option) *Store {
	return open(t, fakeRoot, append([]Option{onDisk(d)}, options...)...)
}

// journalled sends even a lone append through the journal.
func journalled(s *Store) { s.sharing.Company = 0 }

func claim(t testing.TB, s *Store, id string) persistence.Claim {
	t.Helper()
	c, err := s.Claim(t.Context(), id, owner)
	check(t, err)
	return c
}

// batch has one entry for each byte. It is unfinished if it ends with a comma.
// Its summary has the frames for a title, and the length of the log for a wake time.
func batch(after int, frames string) persistence.Batch {
	summary := persistence.Summary{Title: frames, WakeAt: int64(after + len(frames))}
	return persistence.Batch{Summary: &summary, After: arena.ID(after), Count: len(frames), Frames: []byte(frames), Unfinished: isUnfinished(frames)}
}

func isUnfinished(frames string) bool { return frames != "" && frames[len(frames)-1] == ',' }

// create writes a new session and releases it.
func create(t testing.TB, s *Store, id string, batches ...string) {
	t.Helper()
	c, after := claim(t, s, id), 0
	for _, frames := range batches {
		check(t, s.Append(t.Context(), c, batch(after, frames)))
		after += len(frames)
	}
	check(t, s.Release(t.Context(), c))
}

// read returns a whole log, which is empty if there is none.
func read(t testing.TB, s *Store, id string) persistence.Log {
	t.Helper()
	log, err := s.Read(t.Context(), id, 0)
	if !errors.Is(err, persistence.ErrNotFound) {
		check(t, err)
	}
	return log
}

func wantLog(t testing.TB, s *Store, id, frames string) {
	t.Helper()
	if log := read(t, s, id); string(log.Frames) != frames || int(log.Len) != len(frames) || log.Unfinished != isUnfinished(frames) {
		t.Fatalf("%s is %q of %d entries, unfinished %v; want %q", id, log.Frames, log.Len, log.Unfinished, frames)
	}
}

func list(t testing.TB, s *Store, query persistence.Query) (ids []string) {
	t.Helper()
	infos, err := s.List(t.Context(), query)
	check(t, err)
	for _, info := range infos {
		ids = append(ids, info.ID)
	}
	return ids
}

func wantOrphans(t testing.TB, s *Store, want ...string) {
	t.Helper()
	if got := list(t, s, persistence.Query{Orphaned: true}); !slices.Equal(got, want) {
		t.Fatalf("the orphans are %q, want %q", got, want)
	}
}
