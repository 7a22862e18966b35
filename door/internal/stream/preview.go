package stream

import (
	"slices"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/messages"
)

// preview is how much of a call the sink has been shown.
type preview struct {
	announced bool
	shown     int // bytes of the call's escaped arguments
	// over says that the sink gets no more: it has all, or what it has was since replaced.
	over bool
}

// previewCalls shows the sink what the calls have gained. A call that may yet be
// dropped waits for the end of the stream, and so do those after it, whose index depends on it.
func (r *reply) previewCalls(ended bool) {
	r.callsChanged = false
	index := 0
	for i := range r.parts {
		call := &r.parts[i]
		if call.kind != messages.PartCall {
			continue
		}
		if !call.announced && !ended && (call.name == "" || call.mayRepeatAnyOf(r.parts[:i])) {
			return
		}
		if piece := r.unshown(call, ended); len(piece) > 0 || !call.announced {
			call.announced = true
			r.sink.CallDelta(index, call.id, call.name, slices.Clip(piece))
		}
		index++
	}
}

func (p *part) mayRepeatAnyOf(earlier []part) bool {
	for i := range earlier {
		if p.mayRepeat(&earlier[i]) {
			return true
		}
	}
	return false
}

// unshown returns the arguments that are new to the sink, in a buffer that the next use overwrites.
func (r *reply) unshown(call *part, ended bool) []byte {
	// Hosts send "{}" ahead of the real arguments, so it counts only at the end.
	mayBeStandIn := string(call.escaped) == "{}" || (len(call.escaped) == 0 && (call.literal == "{}" || call.literal == ""))
	switch {
	case call.over || (mayBeStandIn && !ended):
		return nil
	case len(call.escaped) == 0:
		call.over = true
		r.piece = append(r.piece[:0], call.literal...)
	default:
		var rest []byte
		r.piece, rest = rawjson.AppendText(r.piece[:0], call.escaped[call.shown:], !ended)
		call.shown = len(call.escaped) - len(rest)
	}
	return r.piece
}
