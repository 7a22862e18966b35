// Package arena holds one session's log in memory: one buffer of frames, which
// are the same bytes as in the store, and one fixed-size record per entry.
//
// Content is canonical CBOR, encoded once and decoded on demand. Nothing is
// rewritten, and published bytes are never overwritten, pooled or released,
// which is why a [View] needs no lock and no copy.
//
// Of this package only [ID] is promised API, since stores use it. The rest is
// Quire's own machinery, and is free to change between releases.
package arena

import (
	"math"
	"slices"

	"github.com/quire/quire/messages"
)

// maxSize is the ceiling that 32-bit spans put on a log.
const maxSize = min(math.MaxUint32, math.MaxInt)

// shortLog is the size up to which a log's buffer doubles.
const shortLog = 128 << 10

// maxScratch is the largest encoding buffer that an arena keeps between appends.
const maxScratch = 16 << 10

// Arena is a log that can grow. One goroutine owns it; others get a [View].
// The zero Arena is empty and ready for use.
type Arena struct {
	log     View
	scratch []byte
	ceiling int // zero for maxSize; tests lower it
}

// Reopen returns an arena that continues a view. It copies the log at its first append.
func Reopen(v View) *Arena { return &Arena{log: v.Prefix(v.Len())} }

// View returns the log as it is now.
func (a *Arena) View() View {
	return View{buf: slices.Clip(a.log.buf), records: slices.Clip(a.log.records), leaf: a.log.leaf}
}

// Append encodes content and adds it as an entry made at the given Unix
// millisecond. A row goes after the selected leaf and becomes the leaf.
func Append[T any](a *Arena, kind Kind, time int64, content T) (ID, error) {
	encoded, err := messages.AppendCBOR(a.scratch[:0], content)
	if err != nil {
		return 0, err
	}
	if cap(encoded) <= maxScratch {
		a.scratch = encoded
	}
	return a.add(kind, time, encoded)
}

// Mark adds an entry whose kind says everything.
func (a *Arena) Mark(kind Kind, time int64) (ID, error) { return a.add(kind, time, nil) }

func (a *Arena) add(kind Kind, time int64, content []byte) (ID, error) {
	if !kind.Type.Known() {
		return 0, messages.ErrInvalid.Errorf("there is no entry type %d", kind.Type)
	}
	r := Record{ID: a.log.Len() + 1, Time: max(time, 0), Kind: kind}
	if kind.Type.IsRow() {
		r.Parent = a.log.leaf
	}
	if err := a.log.check(r); err != nil {
		return 0, messages.ErrInvalid.Errorf("entry %d: %v", r.ID, err)
	}
	if err := a.reserve(maxFrameHead + len(content)); err != nil {
		return 0, err
	}
	a.log.buf = appendFrameHead(a.log.buf, r, len(content))
	r.lo = uint32(len(a.log.buf))
	a.log.buf = append(a.log.buf, content...)
	r.hi = uint32(len(a.log.buf))
	a.log.push(r)
	return r.ID, nil
}

func (v *View) push(r Record) {
	v.records = append(v.records, r)
	switch {
	case r.Type.IsRow():
		v.leaf = r.ID
	case r.Type == Select:
		v.leaf = r.Ref
	}
}

// Grow makes room at once for many entries, whose content has about so many
// bytes in all. Growing step by step would leave twice as much again to the collector.
func (a *Arena) Grow(entries, size int) {
	a.log.records = slices.Grow(a.log.records, entries+entries/16)
	buf := a.log.buf
	size += entries * maxFrameHead
	if size > cap(buf)-len(buf) && size > len(buf) {
		a.log.buf = append(make([]byte, 0, len(buf)+size+size/16), buf...)
	}
}

// reserve makes room for n more bytes. A short log doubles and a long one
// grows by half, so all the buffers of its life add up to about three times the last.
func (a *Arena) reserve(n int) error {
	ceiling := maxSize
	if a.ceiling != 0 {
		ceiling = a.ceiling
	}
	buf := a.log.buf
	if n > ceiling-len(buf) {
		return messages.ErrTooLarge.Errorf("the session's log would pass its ceiling of %d bytes", ceiling)
	}
	if need := len(buf) + n; need > cap(buf) {
		spare := max(need/2, min(need, shortLog))
		a.log.buf = append(make([]byte, 0, need+min(spare, ceiling-need)), buf...)
	}
	return nil
}

// Atomically runs appends, and takes them all back if it fails. Views made
// meanwhile must then be dropped: their bytes were never published.
func (a *Arena) Atomically(appends func() error) error {
	before := a.log
	err := appends()
	if err != nil {
		a.log = before
	}
	return err
}
