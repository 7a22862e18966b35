package ledger

import (
	"slices"
	"strconv"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// This file has what concerns a session as a stored thing: how it is found, and how it and its blobs are removed.

// Description is the content of a Described entry. Its map is never changed.
type Description struct {
	Title  string            `cbor:"1,keyasint,omitempty"`
	Labels map[string]string `cbor:"2,keyasint,omitempty"`
}

// Erasure is the content of an Erasing entry.
type Erasure struct {
	Descendants bool `cbor:"1,keyasint,omitempty"`
}

// uploading is the content of an Uploading entry.
type uploading struct {
	SweepAt int64 `cbor:"1,keyasint"`
}

// Upload comes before a file is stored, so that no sweep removes it, and
// again afterwards, so that it can be found even if no message ever takes it.
type Upload struct {
	internalBody
	IsStored bool `cbor:"1,keyasint,omitempty"`
}

// Expire deletes a session that has had nothing to do since a time, in Unix milliseconds.
type Expire struct {
	internalBody
	Since int64 `cbor:"1,keyasint,omitempty"`
}

// Describe replaces the session's title and labels.
func (l *Ledger) Describe(description Description) {
	rewrite(l, arena.Kind{Type: arena.Described}, description)
}

// Erase records that the session is being deleted, which goes on after any crash.
func (l *Ledger) Erase(erasure Erasure) { put(l, arena.Kind{Type: arena.Erasing}, erasure) }

// PlanSweep records when the blobs that no entry names are to be removed. Zero says that they have been.
func (l *Ledger) PlanSweep(at int64) {
	put(l, arena.Kind{Type: arena.Uploading}, uploading{SweepAt: at})
}

func keepDescription(s *State, log arena.View, r arena.Record) (err error) {
	s.Description, err = arena.Decode[Description](log, r.ID)
	return err
}

func keepErasure(s *State, log arena.View, r arena.Record) (err error) {
	s.Erasure, err = arena.Decode[*Erasure](log, r.ID)
	return err
}

func keepSweep(s *State, log arena.View, r arena.Record) error {
	content, err := arena.Decode[uploading](log, r.ID)
	s.SweepAt = content.SweepAt
	return err
}

// HoldsOnlyUploads reports whether no command has ever reached a log, but for those that announce files.
func HoldsOnlyUploads(log arena.View) bool {
	for r := range log.After(0) {
		if r.Type != arena.Born && r.Type != arena.Uploading {
			return false
		}
	}
	return true
}

// NamedBlobs returns the blobs that a log names: in a row of any branch, or in input that was queued or timed.
func NamedBlobs(log arena.View) (map[string]bool, error) {
	named := map[string]bool{}
	for r := range log.After(0) {
		row, err := rowWithBlobs(log, r)
		if err != nil {
			return nil, err
		}
		for _, id := range messages.Blobs(row) {
			named[id] = true
		}
	}
	return named, nil
}

func rowWithBlobs(log arena.View, r arena.Record) (messages.Message, error) {
	switch {
	case r.Type == arena.Queued || r.Type == arena.Timed:
		request, err := arena.Decode[Request](log, r.ID)
		if err != nil || request.Input == nil {
			return nil, err
		}
		return *request.Input, nil
	case !r.Has(arena.Blobs):
		return nil, nil
	case r.Type == arena.Resolved:
		return arena.Decode[messages.Tool](log, r.ID)
	}
	return flaggedRow(log, r)
}

// A session's name as an ancestor is its id, this mark and its log's birth, since an id can be
// used again.
const birthMark = "#"

// maxAncestors is persistence.MaxAncestors.
const maxAncestors = 64

// AncestorNames returns the names under which a session's descendants know it. New ones use the first.
func AncestorNames(session string, log arena.View) []string {
	names := []string{AncestorName(session, PositionAt(log, log.Len()).Birth)}
	if log.Len() > 0 && log.At(1).Type != arena.Born {
		names = append(names, RootNameInFormat1(session))
	}
	return names
}

// AncestorName returns the first of [AncestorNames], for a log that was born so.
func AncestorName(session string, birth uint32) string {
	return session + birthMark + strconv.FormatUint(uint64(birth), 16)
}

// RootNameInFormat1 is the name under which a subagent of that format knows its root, whose birth it was not told.
func RootNameInFormat1(session string) string { return session + birthMark }

// AncestorsOfOffspring returns the ancestors of a fork or a subagent of a session.
func AncestorsOfOffspring(session string, log arena.View, s *State) []string {
	return withAncestor(s.Ancestors, AncestorNames(session, log)[0])
}

// withAncestor keeps the oldest and the nearest of a line that is too long. Deleting goes from each to the next anyway.
func withAncestor(ancestors []string, name string) []string {
	if slices.Contains(ancestors, name) {
		return ancestors
	}
	ancestors = append(slices.Clip(ancestors), name)
	if len(ancestors) > maxAncestors {
		ancestors = slices.Delete(ancestors, maxAncestors/2, maxAncestors/2+1)
	}
	return ancestors
}
