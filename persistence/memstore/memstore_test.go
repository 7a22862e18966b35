package memstore

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/storetest"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(*testing.T) persistence.Store { return New() })
}

func claimed(t *testing.T) (*Store, persistence.Claim) {
	s := New()
	if _, err := s.Renew(t.Context(), "owner", 0); err != nil {
		t.Fatal(err)
	}
	claim, err := s.Claim(t.Context(), "s", "owner")
	if err != nil {
		t.Fatal(err)
	}
	return s, claim
}

func TestFramesAreCopied(t *testing.T) {
	s, claim := claimed(t)
	frames := []byte("kept")
	if err := s.Append(t.Context(), claim, persistence.Batch{Count: 1, Frames: frames}); err != nil {
		t.Fatal(err)
	}
	clear(frames)
	if log, err := s.Read(t.Context(), "s", 0); err != nil || string(log.Frames) != "kept" {
		t.Fatalf("read %q, %v", log.Frames, err)
	}
}

func TestAnArenaIsSharedOnlyIfItEndsWithTheBatch(t *testing.T) {
	s, claim := claimed(t)
	var log, other arena.Arena
	for i := range arena.ID(300) {
		for _, a := range []*arena.Arena{&log, &other} {
			if _, err := arena.Append(a, arena.Kind{Type: arena.Receipt}, 0, fmt.Sprintf("%p", a)); err != nil {
				t.Fatal(err)
			}
		}
		view, sent := log.View(), []arena.View{log.View(), other.View(), {}}[i%3]
		ctx := t.Context()
		if err := s.Append(ctx, claim, persistence.Batch{After: i, Count: 1, Frames: view.Frames(i), Whole: sent.Frames(0)}); err != nil {
			t.Fatal(err)
		}
		chunks := s.logs["s"].chunks
		if shared := len(chunks) == 1 && &chunks[0][0] == &view.Frames(0)[0]; shared != (i%3 == 0) {
			t.Fatalf("after batch %d, shared is %v", i, shared)
		}
		if read, err := s.Read(ctx, "s", i/2); err != nil || !bytes.Equal(read.Frames, view.Frames(i/2)) {
			t.Fatalf("after batch %d, read %q, %v", i, read.Frames, err)
		}
	}
}

func TestAppendsAllocateRarelyAndLeaveLittleSlack(t *testing.T) {
	s, claim := claimed(t)
	ctx, batch := t.Context(), persistence.Batch{Count: 1, Frames: make([]byte, 400)}
	perHundred := testing.AllocsPerRun(50, func() {
		for range 100 {
			if err := s.Append(ctx, claim, batch); err != nil {
				t.Fatal(err)
			}
			batch.After++
			if l := s.logs["s"]; l.room > int(l.end().offset)/6+minChunk {
				t.Fatalf("%d bytes are spare in a log of %d", l.room, l.end().offset)
			}
		}
	})
	if perHundred > 3 {
		t.Fatalf("%v allocations for 100 appends", perHundred)
	}
}
