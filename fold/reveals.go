package fold

import (
	"slices"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Reveal says that a result showed the model a tool which is held back.
type Reveal struct {
	Tool string
	// Row is the result. It is zero for a tool that is shown for another reason.
	Row arena.ID
}

// Reveals follows the reveals on a log's selected branch. They outlast their rows' place
// in the context. Like a [Memo] it only saves work, and has one owner. The zero Reveals is ready.
type Reveals struct {
	list []Reveal
	leaf arena.ID
}

// Of returns the reveals, oldest first. Of those in one row, the one that it names first counts
// as the newest. The log must continue the one that was given last, and the result must not be written to.
func (r *Reveals) Of(log arena.View) ([]Reveal, error) {
	var rows []arena.ID
	list := r.list
	for row := log.Leaf(); row != r.leaf; row = log.At(row).Parent {
		if row < r.leaf {
			*r = Reveals{} // another branch is selected
			return r.Of(log)
		}
		if record := log.At(row); record.Type == arena.Tool && record.Has(arena.Reveals) {
			rows = append(rows, row)
		}
	}
	for _, row := range slices.Backward(rows) {
		result, err := arena.Decode[messages.Tool](log, row)
		if err != nil {
			return nil, err
		}
		for _, tool := range slices.Backward(result.Reveals) {
			list = append(list, Reveal{Tool: tool, Row: row})
		}
	}
	r.list, r.leaf = list, log.Leaf()
	return slices.Clip(list), nil
}
