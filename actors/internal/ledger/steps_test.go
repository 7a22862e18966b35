package ledger

import (
	"math"
	"testing"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

func TestAStepGrowsByLittleForItsRequestToBeMadeAgain(t *testing.T) {
	sizeWith := func(asking Asking) int {
		l, err := Open("s", new(arena.Arena), 1)
		if err != nil {
			t.Fatal(err)
		}
		l.Begin(Request{ID: "a", Input: &messages.User{Content: "hi"}})
		if asking.After == 0 {
			asking.After = l.Log().Len()
		}
		if err := l.AddReply(messages.Assistant{Content: "ok"}, asking); err != nil {
			t.Fatal(err)
		}
		return l.Log().Size()
	}
	usual, most := sizeWith(Asking{Digest: math.MaxUint32}), sizeWith(Asking{Digest: math.MaxUint32, Without: math.MaxUint32, After: 1})
	if bare := sizeWith(Asking{}); usual-bare != 6 || most-bare > 40 {
		t.Errorf("a step grows by %d bytes, and at most by %d", usual-bare, most-bare)
	}
}
