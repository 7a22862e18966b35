package storetest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing/iotest"

	"github.com/quire/quire/persistence"
)

var blobTests = []test{
	{"PutBlob", putBlob},
	{"SeekInBlob", seekInBlob},
	{"MissingBlob", missingBlob},
	{"FailedPutKeepsNothing", failedPutKeepsNothing},
	{"SlowPutBlocksNothing", slowPutBlocksNothing},
	{"ShareBlobs", shareBlobs},
}

func blobOf(content string) persistence.Blob {
	return persistence.Blob{ID: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Size: int64(len(content))}
}

func putBlob(s *suite) {
	s.wantBlobs("s")
	var blobs []persistence.Blob
	for _, size := range []int{0, 1, 256 << 10, 1<<20 + 1} {
		content := noise(2, size)
		for range 2 {
			if got, want := s.put("s", content), blobOf(content); got != want {
				s.Fatalf("PutBlob = %v, want %v", got, want)
			}
		}
		s.wantBlob("s", blobOf(content).ID, content)
		blobs = append(blobs, blobOf(content))
	}
	s.wantBlobs("s", blobs...)
	s.wantNoLog("s")

	// Claims that come and go take no blobs with them.
	s.ok(s.store.Release(s.Context(), s.claim("s", alice)))
	s.wantBlobs("s", blobs...)
}

func seekInBlob(s *suite) {
	small := noise(3, 100)
	reader, err := s.store.OpenBlob(s.Context(), "s", s.put("s", small).ID)
	s.ok(err)
	s.ok(errors.Join(iotest.TestReader(reader, []byte(small)), reader.Close()))

	large := noise(4, 3<<20)
	reader, err = s.store.OpenBlob(s.Context(), "s", s.put("s", large).ID)
	s.ok(err)
	defer reader.Close()
	got := make([]byte, 1000)
	for _, at := range []int{2<<20 - 500, 0, len(large) - len(got), 1 << 20, 500} {
		s.ok(errorOf(reader.Seek(int64(at-len(large)), io.SeekEnd)))
		s.ok(errorOf(io.ReadFull(reader, got)))
		if string(got) != large[at:at+len(got)] {
			s.Fatalf("wrong bytes at offset %d", at)
		}
	}
	s.refused("a negative offset", errorOf(reader.Seek(-1, io.SeekStart)))
	s.ok(errorOf(reader.Seek(1, io.SeekEnd)))
	s.is("Read past the end", errorOf(reader.Read(got)), io.EOF)
}

func missingBlob(s *suite) {
	blob := s.put("s", "content")
	for _, id := range []string{blobOf("other").ID, strings.ToUpper(blob.ID), "", ".", "../s/" + blob.ID, "\x00\xff"} {
		s.is("OpenBlob", errorOf(s.store.OpenBlob(s.Context(), "s", id)), persistence.ErrNotFound)
	}
	s.is("OpenBlob of another session", errorOf(s.store.OpenBlob(s.Context(), "other", blob.ID)), persistence.ErrNotFound)
}

// readerFunc is a reader that does something at the point where it is reached.
type readerFunc func() error

func (f readerFunc) Read([]byte) (int, error) { return 0, f() }

func failedPutKeepsNothing(s *suite) {
	start := noise(5, 1<<20+7)
	for _, cause := range []error{errors.New("the source broke"), io.ErrUnexpectedEOF} {
		content := io.MultiReader(strings.NewReader(start), iotest.ErrReader(cause))
		s.is("PutBlob", errorOf(s.store.PutBlob(s.Context(), "s", content)), cause)
	}
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	content := io.MultiReader(strings.NewReader(start), readerFunc(func() error { cancel(); return io.EOF }), strings.NewReader(start))
	s.is("PutBlob", errorOf(s.store.PutBlob(ctx, "s", content)), context.Canceled)
	s.wantBlobs("s")
}

func slowPutBlocksNothing(s *suite) {
	start := noise(6, 1<<20+7)
	meanwhile := readerFunc(func() error {
		s.wantBlobs("s")
		s.append(s.claim("s", alice), 0, "a", false)
		s.put("s", "quick")
		return io.EOF
	})
	s.ok(errorOf(s.store.PutBlob(s.Context(), "s", io.MultiReader(strings.NewReader(start), meanwhile))))
	s.wantBlobs("s", blobOf(start), blobOf("quick"))
}

func shareBlobs(s *suite) {
	ctx := s.Context()
	shared, private, own := s.put("parent", "shared"), s.put("parent", "private"), s.put("fork", "own")
	elsewhere := s.put("stranger", "elsewhere")
	for range 2 {
		s.ok(s.store.ShareBlobs(ctx, "parent", "fork", []string{shared.ID, shared.ID, elsewhere.ID, "../stranger/" + elsewhere.ID, "\x00"}))
	}
	s.ok(s.store.ShareBlobs(ctx, "parent", "parent", []string{shared.ID}))
	s.ok(s.store.ShareBlobs(ctx, "nobody", "fork", []string{private.ID}))
	s.ok(s.store.ShareBlobs(ctx, "parent", "fork", nil))
	s.ok(s.store.ShareBlobs(ctx, "fork", "grandchild", []string{shared.ID}))
	s.wantBlobs("parent", shared, private)
	s.wantBlobs("fork", shared, own)

	s.ok(s.store.Delete(ctx, s.claim("parent", alice)))
	s.wantBlobs("parent")
	s.wantBlob("fork", shared.ID, "shared")
	s.ok(s.store.Delete(ctx, s.claim("fork", alice)))
	s.wantBlob("grandchild", shared.ID, "shared")
}
