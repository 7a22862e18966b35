package filestore

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/quire/quire/persistence"
)

func wantOnlyLayout(t *testing.T, s *Store) {
	t.Helper()
	if left, err := filepath.Glob(s.folder.path("*", "*")); err != nil || len(left) > 0 {
		t.Fatalf("left behind: %q, %v", left, err)
	}
}

// TestWriterProcess is the other process of TestSecondProcess. It appends until it is killed.
func TestWriterProcess(t *testing.T) {
	dir := os.Getenv("FILESTORE_TEST_DIR")
	if dir == "" {
		t.Skip("only TestSecondProcess runs this")
	}
	s := open(t, dir)
	c := claim(t, s, "s")
	for n := 0; ; n++ {
		check(t, s.Append(t.Context(), c, batch(2*n, "x,")))
		fmt.Println("acknowledged")
	}
}

func TestSecondProcess(t *testing.T) {
	dir := t.TempDir()
	writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestWriterProcess$")
	writer.Env = append(os.Environ(), "FILESTORE_TEST_DIR="+dir)
	output, err := writer.StdoutPipe()
	check(t, err)
	check(t, writer.Start())
	reader, err := Open(dir, ReadOnly())
	check(t, err)
	lines, acknowledged := bufio.NewScanner(output), 0
	for acknowledged < 50 && lines.Scan() {
		acknowledged++
		if log := read(t, reader, "s"); int(log.Len) < 2*acknowledged || string(log.Frames) != strings.Repeat("x,", int(log.Len)/2) {
			t.Fatalf("read %q after %d appends", log.Frames, acknowledged)
		}
	}
	wantOrphans(t, reader, "s")
	_, err = Open(dir)
	wantError(t, err, persistence.ErrHeld)
	if !strings.Contains(err.Error(), dir) {
		t.Fatalf("%q does not name the folder", err)
	}

	check(t, writer.Process.Kill())
	for lines.Scan() {
		acknowledged++
	}
	_ = writer.Wait() // it was killed
	s := open(t, dir)
	defer s.Close()
	wantOrphans(t, s, "s")
	if got := int(read(t, s, "s").Len) / 2; got != acknowledged && got != acknowledged+1 {
		t.Fatalf("%d batches are left of %d", got, acknowledged)
	}
}

func TestReadOnlyChangesNothing(t *testing.T) {
	d, ctx := newFakeDisk(), t.Context()
	_, err := Open(fakeRoot, onDisk(d), ReadOnly())
	wantError(t, err, persistence.ErrNotFound)
	writer := d.store(t)
	create(t, writer, "busy", "x,")
	c := claim(t, writer, "done")
	check(t, writer.Append(ctx, c, batch(0, "x.")))

	stopped := d.stopAt(0)
	s, err := Open(fakeRoot, onDisk(d), ReadOnly())
	check(t, err)
	wantOrphans(t, s, "busy")
	wantLog(t, s, "done", "x.")
	_, renewErr := s.Renew(ctx, owner, 0)
	_, claimErr := s.Claim(ctx, "busy", owner)
	_, putErr := s.PutBlob(ctx, "busy", strings.NewReader("x"))
	for _, err := range []error{renewErr, claimErr, putErr, s.Append(ctx, c, batch(2, "y")), s.Delete(ctx, c), s.ShareBlobs(ctx, "busy", "done", nil)} {
		if err == nil || !strings.Contains(err.Error(), "read-only") {
			t.Errorf("a write gave %v", err)
		}
	}
	check(t, s.Close())
	if stopped() {
		t.Fatal("a read-only store tried to change the disk")
	}
}

func TestClosedStoreRefuses(t *testing.T) {
	s := openTemp(t)
	c := claim(t, s, "s")
	check(t, s.Close())
	_, putErr := s.PutBlob(t.Context(), "s", strings.NewReader("x"))
	if s.Append(t.Context(), c, batch(0, "x")) == nil || putErr == nil {
		t.Fatal("a closed store wrote")
	}
	wantOnlyLayout(t, s)
}

func TestUnusedClaimLeavesNothing(t *testing.T) {
	s := openTemp(t)
	create(t, s, "s")
	check(t, s.ShareBlobs(t.Context(), "s", "fork", []string{blobID("missing")}))
	wantOnlyLayout(t, s)
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	top := filepath.Join(t.TempDir(), "new")
	s := open(t, filepath.Join(top, "data"))
	defer s.Close()
	create(t, s, "s", "x,")
	_, err := s.PutBlob(t.Context(), "s", strings.NewReader("x"))
	check(t, err)
	check(t, filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is %v", path, info.Mode())
		}
		return err
	}))
}

func TestStrayFilesAreLeftAlone(t *testing.T) {
	s := openTemp(t)
	create(t, s, "s", "x.")
	check(t, s.Close())
	strays := []string{"sessions/.DS_Store", "sessions/s copy.log", "sessions/%zz.log", "sessions/a~b.log", "active/Thumbs.db", "staging/notes"}
	for _, stray := range strays {
		check(t, os.WriteFile(s.folder.path(stray), []byte("x"), 0o600))
	}
	check(t, os.WriteFile(s.folder.path(formatFile), []byte("\ufeff1\r\n"), 0o600))
	s = open(t, s.folder.root)
	defer s.Close()
	wantOrphans(t, s)
	if ids := list(t, s, persistence.Query{}); !slices.Equal(ids, []string{"s"}) {
		t.Fatalf("listed %q", ids)
	}
	for _, stray := range strays {
		_, err := os.Stat(s.folder.path(stray))
		check(t, err)
	}
}

func count(ops []string, prefix string) (n int) {
	for _, op := range ops {
		if strings.HasPrefix(op, prefix) {
			n++
		}
	}
	return n
}

func TestOpeningReadsOnceAndAppendingSyncsOnce(t *testing.T) {
	d := newFakeDisk()
	s := d.store(t)
	create(t, s, "s", "a,", "b.")
	ops := d.record()
	c := claim(t, s, "s")
	if log := read(t, s, "s"); count(*ops, "read") != 1 || count(*ops, "sync") != 0 || cap(log.Frames) < len(log.Frames)+512 {
		t.Fatalf("opening took %q, for a capacity of %d", *ops, cap(log.Frames))
	}
	for i, frames := range []string{"c,", "d.", "e,", "f,", "g."} {
		*ops = nil
		check(t, s.Append(t.Context(), c, batch(4+2*i, frames)))
		if count(*ops, "write") != 1 || count(*ops, "sync ") != 1 || i > 0 && count(*ops, "syncdir") != 0 {
			t.Fatalf("append %d took %q", i, *ops)
		}
	}
}

func TestFinishedSessionsCostNothing(t *testing.T) {
	d := newFakeDisk()
	s := d.store(t)
	create(t, s, "done", "a,", "b.")
	create(t, s, "busy", "a,")
	check(t, s.Append(t.Context(), claim(t, s, "done-at-close"), batch(0, "a.")))
	check(t, s.Close())

	ops := d.record()
	s = d.store(t)
	wantOrphans(t, s, "busy")
	if slices.ContainsFunc(*ops, func(op string) bool { return strings.Contains(op, "done") }) || count(*ops, "names "+s.folder.path(logsDir)) > 0 {
		t.Fatalf("starting took %q", *ops)
	}
	c := claim(t, s, "busy")
	*ops = nil
	if wantOrphans(t, s); len(*ops) > 0 {
		t.Fatalf("finding no orphans took %q", *ops)
	}
	check(t, s.Append(t.Context(), c, batch(2, "b.")))
	check(t, s.Release(t.Context(), c))
	wantLog(t, s, "done", "a,b.")
	if len(s.sessions)+len(s.marks) > 0 {
		t.Fatalf("memory holds %v and %v", s.sessions, s.marks)
	}
}

func TestTailReadOfAClaimedLogIsShort(t *testing.T) {
	d := newFakeDisk()
	s := d.store(t)
	batches := slices.Repeat([]string{strings.Repeat("x", 4000)}, 40)
	create(t, s, "s", batches...)
	claim(t, s, "s")
	// The read would fail its checks if it took in what has been wiped.
	data := d.find(s.folder.logPath("s")).data
	clear(data[:len(data)-waypointGap-8000])
	log, err := s.Read(t.Context(), "s", 39*4000)
	if err != nil || len(log.Frames) != 4000 || cap(log.Frames) > 8000 {
		t.Fatalf("read %d bytes in a buffer of %d, %v", len(log.Frames), cap(log.Frames), err)
	}
}

func TestManyClaimsHoldNoFilesAndPagesAreCapped(t *testing.T) {
	d := newFakeDisk()
	s := d.store(t)
	for i := range persistence.MaxPage + 1 {
		check(t, s.Append(t.Context(), claim(t, s, fmt.Sprint(i)), batch(0, "x,")))
	}
	if n := len(list(t, s, persistence.Query{Limit: 2 * persistence.MaxPage})); d.open != 0 || n != persistence.MaxPage {
		t.Fatalf("%d files are open, and a page has %d sessions", d.open, n)
	}
}

func TestStalledSyncHoldsUpNoOtherSession(t *testing.T) {
	d := newFakeDisk()
	s := d.store(t)
	create(t, s, "slow", "a.")
	c := claim(t, s, "slow")
	stalled, resume, done := make(chan struct{}), make(chan struct{}), make(chan error)
	d.before = func(op, path string) error {
		if op == "sync" && path == s.folder.logPath("slow") {
			close(stalled)
			<-resume
		}
		return nil
	}
	go func() { done <- s.Append(t.Context(), c, batch(2, "b,")) }()
	<-stalled
	create(t, s, "quick", "a.", "b,")
	wantOrphans(t, s, "quick")
	close(resume)
	check(t, <-done)
}

func TestHeadersAreSmall(t *testing.T) {
	const batches, size = 6000, 340
	data, _ := encode(slices.Repeat([]string{strings.Repeat("x", size)}, batches)...)
	if overhead := len(data)/batches - size; overhead > 16 {
		t.Fatalf("a batch costs %d bytes beside its frames", overhead)
	}
}

func TestBlobsAreStreamed(t *testing.T) {
	const size = 32 << 20
	s := openTemp(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	blob, err := s.PutBlob(t.Context(), "s", io.LimitReader(rand.NewChaCha8([32]byte{}), size))
	check(t, err)
	reader, err := s.OpenBlob(t.Context(), "s", blob.ID)
	check(t, err)
	defer reader.Close()
	n, err := io.Copy(io.Discard, reader)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || n != size || allocated > size/32 {
		t.Fatalf("read %d bytes, %v, and allocated %d", n, err, allocated)
	}
}

func TestSharingCopiesWhereLinksFail(t *testing.T) {
	d := newFakeDisk()
	s := d.store(t)
	blob, err := s.PutBlob(t.Context(), "a", strings.NewReader("content"))
	check(t, err)
	d.before = func(op, _ string) error {
		if op == "link" {
			return fs.ErrInvalid
		}
		return nil
	}
	check(t, s.ShareBlobs(t.Context(), "a", "fork", []string{blob.ID}))
	reader, err := d.losePower(0, 0).store(t).OpenBlob(t.Context(), "fork", blob.ID)
	check(t, err)
	if content, err := io.ReadAll(reader); err != nil || string(content) != "content" {
		t.Fatalf("read %q, %v", content, err)
	}
}
