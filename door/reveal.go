package door

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

const (
	// MaxRevealedAtOnce is how many tools one result may reveal and be sure of room for in a list.
	MaxRevealedAtOnce = 10
	// maxRevealed bounds the revealed tools in a request, where the host's own limit leaves more room.
	maxRevealed = 128
)

// heldTool is a tool that no request has until it is revealed.
type heldTool struct {
	wire string
	// load is the element that loads it in mid-history, if the model takes one.
	load string
}

func (t *Tools) hold(name, wire string, loading *loading) {
	t.held[name], t.loading = &heldTool{wire: wire}, loading
	if loading != nil {
		t.held[name].load = loading.element(rawjson.Quote(name), wire)
	}
}

// revealedTool is a held-back tool that requests have.
type revealedTool struct {
	*heldTool
	fold.Reveal     // the one that brought it in
	latest      int // the place of its newest reveal
}

// Reveal returns the list with the held-back tools that have been revealed. They keep within the host's limit
// and a quarter of the window, which is in tokens. Those revealed longest ago give way, and are in [Tools.LeftOut].
func (t Tools) Reveal(reveals []fold.Reveal, window int) Tools {
	var shown []revealedTool
	size, evictions, evicted := 0, 0, map[string]bool{}
	for i, reveal := range reveals {
		tool := t.held[reveal.Tool]
		if tool == nil {
			continue
		}
		if at := slices.IndexFunc(shown, func(r revealedTool) bool { return r.heldTool == tool }); at >= 0 {
			shown[at].latest, shown[at].Row = i, min(shown[at].Row, reveal.Row)
			continue
		}
		shown, size = append(shown, revealedTool{tool, reveal, i}), size+len(tool.wire)
		delete(evicted, reveal.Tool)
		for len(shown) > t.room || (len(shown) > 1 && estimate(size) > window/4) {
			oldest := slices.MinFunc(shown, func(a, b revealedTool) int { return a.latest - b.latest })
			shown = slices.DeleteFunc(shown, func(r revealedTool) bool { return r == oldest })
			size, evictions, evicted[oldest.Tool] = size-len(oldest.wire), evictions+1, true
		}
	}
	t.revealed, t.revealedSize, t.evictions = shown, size, evictions
	t.leftOut = slices.Clip(t.leftOut)
	for _, name := range slices.Sorted(maps.Keys(evicted)) {
		const reason = "tools that were found later took its room, until it is found again"
		t.leftOut = append(t.leftOut, messages.Omission{Kind: messages.OmittedTool, Name: name, Reason: reason})
	}
	return t
}

// PrefixChange is a digest of what [Tools.Reveal] has changed ahead of the end of the history. It is zero for nothing.
func (t Tools) PrefixChange() uint64 {
	var listed []string
	for _, tool := range t.revealed {
		if t.loading == nil || tool.Row == 0 {
			listed = append(listed, tool.Tool)
		}
	}
	if len(listed) == 0 && t.evictions == 0 {
		return 0
	}
	sum := sha256.Sum256(fmt.Append(nil, t.evictions, listed))
	return binary.BigEndian.Uint64(sum[:])
}

func (t Tools) offers(name string) bool {
	return slices.Contains(t.names, name) || slices.ContainsFunc(t.revealed, func(r revealedTool) bool { return r.Tool == name })
}

// loading is a provider's way to load a tool where it was revealed, which leaves all that comes before in the prompt cache.
type loading struct {
	// element returns what loads one tool, given its name and its definition as JSON. open and close enclose a result's elements.
	element     func(name, wire string) string
	open, close string
	// deferral replaces the last brace of a loaded tool in the request's list. If it is empty, the list does not have the tool.
	deferral string
	// standing is in the list from the first request on.
	standing string
}

var (
	// Anthropic keeps a deferred tool out of the prompt until a reference names it, so each can join the list as late as
	// its reference. But the first one adds to the prompt, and so one is always there. A result that has references has nothing else.
	anthropicLoading = &loading{
		element:  func(name, _ string) string { return `{"type":"tool_reference","tool_name":` + name + `}` },
		deferral: `,"defer_loading":true}`,
		standing: `,{"name":"quire_placeholder","description":"Never call this.","input_schema":{"type":"object"},"defer_loading":true}`,
	}
	responsesLoading = &loading{
		element: func(_, wire string) string { return wire },
		open:    `,{"type":"additional_tools","role":"developer","tools":[`, close: `]}`,
	}
)

// noteReveals records that what was written from an offset on may give way to the tools that a result reveals.
func (w *writer) noteReveals(call *fold.Call, from int) {
	if w.adapter.dialect.loading != nil && len(call.Reveals) > 0 && !call.IsError && len(call.Result.Attachments) == 0 {
		w.holes = hole{from: from, to: len(w.wire), reveals: strings.Join(call.Reveals, " ")}.append(w.holes)
	}
}

// loader works out, for one request, which revealed tools are loaded in its history.
// The others are listed: a compaction has taken their results, or the model has no such way.
type loader struct {
	tools   *Tools
	loading *loading // nil if the request does without
	loaded  []bool   // for each revealed tool
}

func newLoader(tools *Tools, o options) loader {
	if tools.loading == nil || o.without&loadingRefused != 0 {
		return loader{tools: tools}
	}
	return loader{tools: tools, loading: tools.loading, loaded: make([]bool, len(tools.revealed))}
}

// fill appends the splices for a hole in the segment that t has just given, if a tool came in by that result.
func (l *loader) fill(splices []splice, t *turns, h hole) []splice {
	first, last := t.transcript.Rows(t.taken - 1)
	isNew := func(i int) bool {
		tool := &l.tools.revealed[i]
		return !l.loaded[i] && first <= tool.Row && tool.Row <= last
	}
	var named []int
	for i := range l.loaded {
		if isNew(i) && hasWord(h.reveals, l.tools.revealed[i].Tool) {
			named = append(named, i)
		}
	}
	if len(named) == 0 {
		return splices
	}
	text := hole{from: h.from, to: h.to, before: l.loading.open}
	for _, i := range slices.Backward(named) { // the result's own order
		l.loaded[i], text.after = true, l.tools.revealed[i].load
		splices = append(splices, splice{t.count, text})
		text.from, text.before = h.to, ","
	}
	return append(splices, splice{t.count, hole{from: h.to, to: h.to, before: l.loading.close}})
}

func hasWord(words, word string) bool {
	for each := range strings.FieldsSeq(words) {
		if each == word {
			return true
		}
	}
	return false
}

// list appends the pieces of the request's list of tools.
func (l *loader) list(pieces []string, t *turns) []string {
	pieces = append(pieces, l.tools.wire)
	if l.loading != nil {
		pieces = append(pieces, l.loading.standing)
	}
	for i, tool := range l.tools.revealed {
		switch {
		case l.loading == nil || (!l.loaded[i] && !t.endsBefore(tool.Reveal)):
			pieces = append(pieces, ",", tool.wire)
		case l.loading.deferral != "":
			pieces = append(pieces, ",", tool.wire[:len(tool.wire)-len("}")], l.loading.deferral)
		}
	}
	return append(pieces, l.tools.closing)
}

// endsBefore reports whether the request is for a summary of history that is older than a reveal.
func (t *turns) endsBefore(reveal fold.Reveal) bool {
	if t.instruction.Wire == "" || t.transcript.Len() == 0 {
		return false
	}
	_, last := t.transcript.Rows(t.transcript.Len() - 1)
	return last < reveal.Row
}
