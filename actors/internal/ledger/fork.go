package ledger

import (
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Seed is the history that a new session starts from: the branch of another session that ends at a row.
type Seed struct {
	From string
	Log  arena.View
	At   arena.ID
}

// Fork fills an empty log from a seed. It is the one place where a whole history
// changes hands. Source is the state of the seed's log, and content gives each row's CBOR.
func (l *Ledger) Fork(seed *Seed, source *State, content func(row arena.ID) ([]byte, error)) {
	l.markBirth()
	l.Check(l.log.CopyBranch(seed.Log, seed.At, withTurnErrors(seed.Log, content)))
	put(l, arena.Kind{Type: arena.Forked, Flags: flagIf(arena.Rebinds, changedSince(seed))},
		forked{From: seed.From, Ancestors: AncestorsOfOffspring(seed.From, seed.Log, source)})

	settings := Settings{Choice: source.Choice, Used: source.Settings.Used}
	if settings != (Settings{}) {
		l.UseSettings(settings, Sources{}, false)
	}
	// Withheld is left behind, as it may name the blobs of other branches.
	lessons := Lessons{Calibration: source.Lessons.Calibration, Window: source.Lessons.Window}
	if lessons.Calibration != (Calibration{}) || lessons.Window != 0 {
		l.Learn(lessons)
	}
}

// turnErrorKey is that of [messages.Header.TurnError].
const turnErrorKey = 20

// withTurnErrors puts the error of a turn into its last row, as an import does, since a fork takes no End entries.
func withTurnErrors(log arena.View, content func(row arena.ID) ([]byte, error)) func(arena.ID) ([]byte, error) {
	ends := TurnErrors(log)
	return func(row arena.ID) ([]byte, error) {
		encoded, err := content(row)
		if err != nil || ends[row] == 0 {
			return encoded, err
		}
		outcome, err := arena.Decode[Outcome](log, ends[row])
		if err != nil {
			return nil, err
		}
		stored, err := messages.DecodeCBOR[fields](encoded) // and not a row, which would lose the log's own keys
		if err != nil {
			return nil, err
		}
		if stored[turnErrorKey], err = messages.AppendCBOR(nil, outcome.Error); err != nil {
			return nil, err
		}
		return messages.AppendCBOR(nil, stored)
	}
}

// changedSince reports whether the fork's requests may start otherwise than the one for its last row did.
func changedSince(seed *Seed) bool {
	for r := range seed.Log.After(seed.At) {
		if r.Type == arena.Pin || (!r.Type.IsRow() && r.Has(arena.Rebinds)) {
			return true
		}
	}
	return false
}

// Inherited returns the last entry that a fork took from its source, or zero if that is not after the given one.
func Inherited(log arena.View, after arena.ID) arena.ID {
	for entry := log.Len(); entry > after; entry-- {
		if log.At(entry).Type == arena.Forked {
			return entry
		}
	}
	return 0
}
