package door

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// Anthropic may end a reply before it has run a tool of its own: when it pauses,
// or when the model also calls one of ours. The result then opens the next reply.
// It refuses either half without the other, and a cancel, a new input or a cut may
// part them. So such a reply is encoded in each form, and a request picks by its neighbours.

// The bits of an index into [fold.Seam.Forms].
const (
	callsAsText   = 1 // the calls that have no result in the reply
	resultsAsText = 2 // the results that have no call in the reply
)

// seam returns nil for a reply that stands alone.
func (a *Adapter) seam(span fold.Span) *fold.Seam {
	if !a.layout.looseBlocks || !slices.ContainsFunc(span.Reply, isProviderBlock) {
		return nil
	}
	calls, results := unpaired(span.Reply)
	seam := &fold.Seam{Opens: calls.ids(), Closes: results.ids()}
	said := withoutTrailingReasoning(span.Reply)
	// A request that ends in the model's text would be taken for a prefill, which newer models refuse.
	seam.Paused = span.Paused && !hasCalls(said) && (len(calls) > 0 || isProviderBlock(said[len(said)-1]))
	if !seam.Paused && len(calls)+len(results) == 0 {
		return nil
	}
	for form := range seam.Forms {
		if (form&callsAsText != 0 && len(calls) == 0) || (form&resultsAsText != 0 && len(results) == 0) || form == 0 {
			continue
		}
		blocks := slices.Clone(span.Reply)
		if form&callsAsText != 0 {
			calls.turnToText(blocks)
		}
		if form&resultsAsText != 0 {
			results.turnToText(blocks)
		}
		segment := a.write(fold.Span{Reply: blocks})
		seam.Forms[form] = fold.Form{Wire: segment.Wire, Notes: segment.Notes}
	}
	return seam
}

func isProviderBlock(b fold.Block) bool { return b.Kind == messages.PartProvider }

// halves holds the places of blocks in a reply, by the id of their call.
type halves map[string]int

func unpaired(blocks []fold.Block) (calls, results halves) {
	calls, results = halves{}, halves{}
	for i, block := range blocks {
		var ids struct {
			Call   string `json:"id"`
			Result string `json:"tool_use_id"`
		}
		if !isProviderBlock(block) || json.Unmarshal(block.Opaque, &ids) != nil {
			continue
		}
		switch _, hasCall := calls[ids.Result]; {
		case ids.Result == "":
			calls[ids.Call] = i
		case hasCall:
			delete(calls, ids.Result)
		default:
			results[ids.Result] = i
		}
	}
	return calls, results
}

func (h halves) ids() string {
	if len(h) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", slices.Sorted(maps.Keys(h)))
}

func (h halves) turnToText(blocks []fold.Block) {
	for _, i := range h {
		blocks[i] = fold.Block{Kind: messages.PartText, Text: blocks[i].Text}
	}
}

// join returns the form of the transcript's next segment that fits its neighbours,
// and whether what follows goes on from it.
func (t *turns) join(s fold.Segment) (_ fold.Segment, joined bool) {
	seam, form := s.Seam, 0
	if seam.Closes != "" && !t.joined {
		form |= resultsAsText
	}
	joined = s.Results || (seam.Paused && (seam.Opens != "" || form == 0))
	if next := t.taken + 1; next < t.transcript.Len() {
		joined = joined && closes(t.transcript.At(next), seam.Opens)
	} else {
		joined = joined && t.instruction.Wire == ""
	}
	if seam.Opens != "" && !joined {
		form |= callsAsText
	}
	if form != 0 {
		s.Wire, s.Notes = seam.Forms[form].Wire, seam.Forms[form].Notes
	}
	return s, joined
}

// closes reports whether a segment is a reply that has the results of exactly these calls.
func closes(s fold.Segment, calls string) bool {
	if s.Seam == nil {
		return s.Reply && calls == ""
	}
	return s.Seam.Closes == calls
}

// goesOn reports whether a segment leaves its model in the middle of a turn.
func goesOn(s fold.Segment) bool { return s.Results || (s.Seam != nil && s.Seam.Paused) }
