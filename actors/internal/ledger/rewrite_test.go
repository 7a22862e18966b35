package ledger

import (
	"testing"

	"github.com/quire/quire/arena"
)

// newer is an entry's content as a later release might write it.
type newer struct {
	Extra string `cbor:"99,keyasint"`
}

func TestANewerReleasesKeySurvivesARewrite(t *testing.T) {
	for entry, rewriteIt := range map[arena.Type]func(*Ledger){
		arena.Described: func(l *Ledger) { l.Describe(Description{Title: "new"}) },
		arena.Learned:   func(l *Ledger) { l.Learn(Lessons{Window: 100}) },
		arena.Settings:  func(l *Ledger) { l.UseSettings(Settings{Choice: Choice{Agent: "new"}}, Sources{}, false) },
		arena.Assigned:  func(l *Ledger) { l.Assign(Assignment{Parent: "new"}) },
	} {
		empty, err := arena.Load(nil)
		if err != nil {
			t.Fatal(err)
		}
		l, err := Open("s", empty, 1)
		if err != nil {
			t.Fatal(err)
		}
		put(l, arena.Kind{Type: entry}, newer{Extra: "kept"})
		rewriteIt(l)
		rewriteIt(l)
		kept, err := arena.Decode[newer](l.Log(), l.Log().Len())
		if l.Err() != nil || err != nil || kept.Extra != "kept" {
			t.Errorf("%s: got %q, with %v and %v", Name(entry), kept.Extra, l.Err(), err)
		}
	}
}
