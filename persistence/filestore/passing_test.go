package filestore

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quire/quire/persistence"
)

// observe reads all that a store has, and stops at the first error.
func observe(t *testing.T, s *Store) (string, error) {
	ctx := t.Context()
	var seen strings.Builder
	for _, orphaned := range []bool{false, true} {
		infos, err := s.List(ctx, persistence.Query{Orphaned: orphaned})
		if err != nil {
			return "", err
		}
		for _, info := range infos {
			fmt.Fprintln(&seen, info.ID, info.Size, info.Unfinished)
		}
	}
	page, err := s.Find(ctx, persistence.Filter{Order: persistence.ByRecency})
	if err != nil {
		return "", err
	}
	for _, listing := range page.Sessions {
		fmt.Fprintln(&seen, listing.ID, listing.Len, listing.Summary)
	}
	for _, id := range []string{"a", longID} {
		log, err := s.Read(ctx, id, 0)
		if err != nil {
			return "", err
		}
		blobs, err := s.ListBlobs(ctx, id)
		if err != nil {
			return "", err
		}
		reader, err := s.OpenBlob(ctx, id, blobID("a blob"))
		if err != nil {
			return "", err
		}
		content, err := io.ReadAll(reader)
		if err = errors.Join(err, reader.Close()); err != nil {
			return "", err
		}
		fmt.Fprintln(&seen, string(log.Frames), blobs, string(content))
	}
	return seen.String(), nil
}

func fill(t *testing.T, s *Store) {
	for _, id := range []string{"a", longID} {
		create(t, s, id, "one,", "two,")
		_, err := s.PutBlob(t.Context(), id, strings.NewReader("a blob"))
		check(t, err)
	}
}

func wantPassing(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil || errors.Is(err, persistence.ErrNotFound) || errors.Is(err, persistence.ErrDamaged) || errors.Is(err, persistence.ErrFenced) {
		t.Fatalf("%s: got error %v, want one that is no verdict on the data", what, err)
	}
}

func TestAFailedReadIsReportedOrChangesNothing(t *testing.T) {
	errBusy := errors.New("too many open files")
	filled := newFakeDisk()
	fill(t, filled.store(t, journalled))
	want, err := observe(t, filled.losePower(0, 0).store(t))
	check(t, err)
	for _, mode := range [][]Option{nil, {ReadOnly()}} {
		for n, failed := 0, true; failed; n++ {
			d, left := filled.losePower(0, 0), n
			d.before = func(string, string) error {
				if left--; left == -1 {
					return errBusy
				}
				return nil
			}
			got := ""
			s, err := Open(fakeRoot, append(mode, onDisk(d))...)
			if err == nil {
				got, err = observe(t, s)
			}
			failed = left < 0
			if err != nil {
				wantError(t, err, errBusy)
				wantPassing(t, fmt.Sprint("operation ", n), err)
				if s == nil {
					continue
				}
				got, err = observe(t, s)
				check(t, err)
			}
			if got != want {
				t.Fatalf("after a failure of operation %d the store shows\n%swant\n%s", n, got, want)
			}
		}
	}
}

func TestAFolderThatIsAwayIsNotEmpty(t *testing.T) {
	ctx, dir := t.Context(), filepath.Join(t.TempDir(), "data")
	s := open(t, dir)
	defer s.Close()
	fill(t, s)
	reader, err := Open(dir, ReadOnly())
	check(t, err)
	want, err := observe(t, s)
	check(t, err)
	c := claim(t, s, "new")

	// An unmounted volume leaves an empty folder in its place.
	check(t, errors.Join(os.Rename(dir, dir+"-away"), os.Mkdir(dir, 0o700)))
	for _, store := range []*Store{s, reader} {
		wantPassing(t, "Read", errorOf(store.Read(ctx, "a", 0)))
		wantPassing(t, "List", errorOf(store.List(ctx, persistence.Query{})))
		wantPassing(t, "List of orphans", errorOf(store.List(ctx, persistence.Query{Orphaned: true})))
		wantPassing(t, "OpenBlob", errorOf(store.OpenBlob(ctx, "a", blobID("a blob"))))
		wantPassing(t, "ListBlobs", errorOf(store.ListBlobs(ctx, "a")))
	}
	wantPassing(t, "Claim", errorOf(s.Claim(ctx, "a", owner)))
	wantPassing(t, "ShareBlobs", s.ShareBlobs(ctx, "a", "fork", []string{blobID("a blob")}))
	wantPassing(t, "Append", s.Append(ctx, c, batch(0, "x.")))

	check(t, errors.Join(os.Remove(dir), os.Rename(dir+"-away", dir)))
	if got, err := observe(t, s); err != nil || got != want {
		t.Fatalf("the store shows\n%s%v; want\n%s", got, err, want)
	}
	check(t, s.Append(ctx, c, batch(0, "x.")))
}

// The disk fails from each operation of an append on, for several tries, under one claim.
func TestAppendIsRepeatedUntilTheDiskTakesIt(t *testing.T) {
	onEachRoute(t, testAppendIsRepeated)
}

func testAppendIsRepeated(t *testing.T, route Option) {
	for _, before := range []string{"", "earlier,"} {
		for n, failed := 0, true; failed; n++ {
			d := newFakeDisk()
			s := d.store(t, route)
			if before != "" {
				create(t, s, "s", before[:3], before[3:])
			}
			c, next, left := claim(t, s, "s"), batch(len(before), "kept,"), n
			d.before = func(string, string) error {
				if left--; left < 0 {
					return errFull
				}
				return nil
			}
			failed = s.Append(t.Context(), c, next) != nil
			for try := 0; failed && try < 3; try++ {
				wantError(t, s.Append(t.Context(), c, next), errFull)
			}
			d.before = nil
			check(t, s.Append(t.Context(), c, next))
			rebooted := d.losePower(0, 0).store(t)
			wantLog(t, rebooted, "s", before+"kept,")
			wantOrphans(t, rebooted, "s")
		}
	}
}

// errorOf drops a result.
func errorOf[T any](_ T, err error) error { return err }
