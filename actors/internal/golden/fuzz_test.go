package golden

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore"
)

// frame is an entry as package arena stores it.
type frame struct {
	_                               struct{} `cbor:",toarray"`
	Version, ID, Parent, Time, Kind uint64
	Content                         []byte
}

// FuzzReplay gives one entry of a stored log another kind and content. It ends the
// log some entries later, since a replay passes over the details of turns that have ended.
func FuzzReplay(f *testing.F) {
	logs := storedLogs(f)
	seeded := map[arena.Type]bool{}
	for i, log := range logs {
		for r := range log.After(0) {
			if !seeded[r.Type] {
				seeded[r.Type] = true
				f.Add(uint8(i), uint16(r.ID-1), uint8(2), uint64(0), slices.Clone(log.Content(r.ID)))
				f.Add(uint8(i), uint16(r.ID-1), uint8(2), uint64(0), []byte{0x80}) // an empty list
			}
			if r.Type == arena.Posted {
				f.Add(uint8(i), uint16(r.ID-1), uint8(0), uint64(0), []byte("\xa2\x04\x66report\x05\x40")) // a letter without a body
			}
		}
	}
	const flagsAt = 8 // in a frame's kind
	f.Add(uint8(0), uint16(0), uint8(0), uint64(arena.Blobs|arena.Signed)<<flagsAt, []byte{})
	f.Fuzz(func(t *testing.T, which uint8, place uint16, following uint8, kindFlips uint64, content []byte) {
		log := logs[int(which)%len(logs)]
		entry := arena.ID(place)%log.Len() + 1
		log = log.Prefix(min(entry+arena.ID(following), log.Len()))
		var altered frame
		rest := must(cbor.UnmarshalFirst(log.Frames(entry-1), &altered))(t)
		altered.Kind, altered.Content = altered.Kind^kindFlips, append([]byte{}, content...)
		loaded, err := arena.Load(slices.Concat(log.Prefix(entry-1).Frames(0), must(cbor.Marshal(altered))(t), rest))
		failures := []error{err}
		if err == nil {
			failures = readEveryWay(loaded.View())
		}
		isAltered := kindFlips != 0 || !slices.Equal(content, log.Content(entry))
		for _, err := range failures {
			isRefusal := errors.Is(err, messages.ErrDamaged) || errors.Is(err, messages.ErrTooNew)
			if err != nil && (!isAltered || !isRefusal) {
				t.Fatalf("with entry %d (%s): %v", entry, ledger.Name(log.At(entry).Type), err)
			}
		}
	})
}

// readEveryWay returns the outcome of each reader of a log.
func readEveryWay(log arena.View) (failures []error) {
	note := func(_ any, err error) { failures = append(failures, err) }
	for r := range log.After(0) {
		ledger.Describe(log, r)
		note(ledger.EventOf("s", log, r))
	}
	note(ledger.Steps(log))
	note(ledger.NamedBlobs(log))
	note(ledger.HoldsUntrusted(log))
	state, err := ledger.Replay(log)
	if err != nil {
		return append(failures, err)
	}
	ledger.ListingOf(log, state)
	note(ledger.StatusOf(log, state))
	return failures
}

// storedLogs returns the logs of the golden folders.
func storedLogs(f *testing.F) (logs []arena.View) {
	stopAt := func(err error) {
		if err != nil {
			f.Fatal(err)
		}
	}
	for _, folder := range []string{"v2/folder", "v1/folder", "v1/subagents/folder"} {
		dir := f.TempDir()
		stopAt(os.CopyFS(dir, os.DirFS(filepath.Join("testdata", folder))))
		store, err := filestore.Open(dir)
		stopAt(err)
		sessions, err := store.List(f.Context(), persistence.Query{})
		stopAt(err)
		for _, session := range sessions {
			stored, err := store.Read(f.Context(), session.ID, 0)
			stopAt(err)
			log, err := arena.Load(stored.Frames)
			stopAt(err)
			logs = append(logs, log.View())
		}
		stopAt(store.Close())
	}
	return logs
}
