package arena

import (
	"fmt"
	"iter"
	"slices"

	"github.com/quire/quire/messages"
)

// Record describes one entry. It is 32 bytes and holds no pointer, so the
// garbage collector never scans a session's records.
type Record struct {
	ID     ID
	Parent ID    // zero for a first row, and for every entry that is not a row
	Time   int64 // Unix milliseconds
	Kind
	lo, hi uint32 // the content's span; the frame runs from the previous record's hi
}

// View is an immutable snapshot of a log. It costs nothing to copy, and any
// goroutine may read it. The zero View is the empty log.
type View struct {
	buf     []byte
	records []Record
	leaf    ID
}

// Len returns the number of entries, which is the id of the last.
func (v View) Len() ID { return ID(len(v.records)) }

// Size returns the length of all frames in bytes.
func (v View) Size() int { return len(v.buf) }

// Leaf returns the last row of the selected branch.
func (v View) Leaf() ID { return v.leaf }

// Prefix returns the log as it was when it had so many entries.
func (v View) Prefix(length ID) View {
	prefix := View{buf: v.buf[:v.end(length):v.end(length)], records: v.records[:length:length]}
	for entry := length; entry > 0; entry-- {
		switch r := v.At(entry); {
		case r.Type.IsRow():
			prefix.leaf = entry
			return prefix
		case r.Type == Select:
			prefix.leaf = r.Ref
			return prefix
		}
	}
	return prefix
}

// At returns the record of an entry, which must exist.
func (v View) At(id ID) Record { return v.records[id-1] }

// After yields the records of the entries after id, in log order.
func (v View) After(id ID) iter.Seq[Record] { return slices.Values(v.records[id:]) }

// Content returns an entry's CBOR without copying it. It may be kept, but not written to.
func (v View) Content(id ID) []byte {
	r := v.At(id)
	return v.buf[r.lo:r.hi:r.hi]
}

// Frames returns the stored form of the entries after id without copying it.
// It may be kept, but not written to.
func (v View) Frames(after ID) []byte { return slices.Clip(v.buf[v.end(after):]) }

func (v View) end(id ID) uint32 {
	if id == 0 {
		return 0
	}
	return v.At(id).hi
}

// Trace returns the rows from the root to leaf.
func (v View) Trace(leaf ID) []ID {
	n := 0
	for id := leaf; id != 0; id = v.At(id).Parent {
		n++
	}
	rows := make([]ID, n)
	for id := leaf; id != 0; id = v.At(id).Parent {
		n--
		rows[n] = id
	}
	return rows
}

// ValueAt returns the last Value entry of the branch that ends at leaf, or zero.
func (v View) ValueAt(leaf ID) ID {
	row := leaf // the branch's last row before the entry
	for entry := v.Len(); entry > 0; entry-- {
		if entry == row {
			row = v.At(row).Parent
		} else if r := v.At(entry); r.Type == Value && r.Ref == row {
			return entry
		}
	}
	return 0
}

// SpanStart returns the first row of the span that holds row: the assistant
// row for one of its results, and otherwise row itself. A history may be cut
// before a span's start, and nowhere else.
func (v View) SpanStart(row ID) ID {
	if r := v.At(row); r.Type == Tool && r.Ref != 0 {
		return r.Ref
	}
	return row
}

// Decode decodes an entry's content.
func Decode[T any](v View, id ID) (T, error) {
	content, err := messages.DecodeCBOR[T](v.Content(id))
	if err != nil {
		return content, messages.ErrDamaged.Errorf("entry %d: %v", id, err)
	}
	return content, nil
}

// Message decodes a row, or the row that an Edit entry holds.
func (v View) Message(id ID) (messages.Message, error) {
	r := v.At(id)
	if r.Type == Edit {
		r = v.At(r.Ref)
	}
	switch r.Type {
	case System:
		return Decode[messages.System](v, id)
	case User:
		return Decode[messages.User](v, id)
	case Assistant:
		return Decode[messages.Assistant](v, id)
	case Tool:
		return Decode[messages.Tool](v, id)
	case Compact:
		return Decode[messages.Compact](v, id)
	case Fold:
		return Decode[messages.Fold](v, id)
	}
	return nil, fmt.Errorf("entry %d is not a row", id)
}
