package arena

import (
	"github.com/quire/quire/messages"
)

// Room that a fork keeps for the entries that follow its history.
const (
	spareRecords = 16
	spareBytes   = 4 << 10
)

// CopyBranch continues the arena with the branch of another log that ends at
// leaf, with its values, and with the pins and drops of its rows. Content gives each row's CBOR.
//
// Every other entry up to leaf leaves only an empty Omitted entry. So each row
// keeps its id, and the fork sends its model the same bytes as its source, which
// keeps the prompt cache and the reasoning that is bound to those bytes. What
// the arena already holds takes the first places, and must displace no row.
func (a *Arena) CopyBranch(from View, leaf ID, content func(row ID) ([]byte, error)) error {
	inBranch := make([]bool, leaf+1)
	size := int(leaf)*maxFrameHead + spareBytes
	for row := leaf; row != 0; row = from.At(row).Parent {
		if row <= a.log.Len() {
			return messages.ErrDamaged.Errorf("entry %d cannot be a row", row)
		}
		inBranch[row] = true
		size += len(from.Content(row))
	}
	if err := a.reserve(size); err != nil {
		return err
	}
	a.log.records = append(make([]Record, 0, len(a.log.records)+int(leaf)+spareRecords), a.log.records...)

	var lastRow ID
	for r := range from.After(min(a.log.Len(), leaf)) {
		var err error
		switch marksRow := r.Type == Pin || r.Type == Drop; {
		case r.ID <= leaf && inBranch[r.ID]:
			lastRow, err = r.ID, a.copyRow(r, content)
		case r.Type == Value && r.Ref == lastRow:
			_, err = a.add(r.Kind, r.Time, from.Content(r.ID))
		case marksRow && r.Ref <= leaf && inBranch[r.Ref]:
			_, err = a.Mark(r.Kind, r.Time)
		case r.ID <= leaf:
			_, err = a.Mark(Kind{Type: Omitted, Flags: r.Flags & Rebinds}, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *Arena) copyRow(r Record, content func(row ID) ([]byte, error)) error {
	encoded, err := content(r.ID)
	if err != nil {
		return err
	}
	_, err = a.add(r.Kind, r.Time, encoded)
	return err
}
