package feed

import (
	"context"
	"slices"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
)

// maxDeltas bounds the text in one Progress, so that it fits a message between nodes.
const maxDeltas = 64 << 10

// Progress is what the node that has a session tells one that mirrors it.
// Entries are not in it: the mirror reads those from the store.
type Progress struct {
	// Loaded is false if the node does not have the session. Len is then that
	// of the position if the store had no more when the poll began, or else zero.
	Loaded  bool     `cbor:"1,keyasint,omitempty"`
	Len     arena.ID `cbor:"2,keyasint,omitempty"`
	Attempt uint32   `cbor:"3,keyasint,omitempty"`
	// Reasoning and Text continue from the position asked for, if its attempt is this one.
	Reasoning []byte   `cbor:"4,keyasint,omitempty"`
	Text      []byte   `cbor:"5,keyasint,omitempty"`
	Notices   []Notice `cbor:"6,keyasint,omitempty"`
	// Birth is that of the loaded log.
	Birth uint32 `cbor:"7,keyasint,omitempty"`
	// Arguments continues likewise. Calls has all of the attempt's, if it is not empty.
	Arguments []byte      `cbor:"8,keyasint,omitempty"`
	Calls     []DraftCall `cbor:"9,keyasint,omitempty"`
}

// Poll waits until a session has got past a position, or is unloaded. If it is
// not loaded here and has not moved on, Poll waits for it to be loaded. When
// ctx ends it returns what there is.
func (h *Hub) Poll(ctx context.Context, session string, from ledger.Position) Progress {
	f := h.Open(session)
	defer f.Close()
	wasLoaded := false
	for first := true; ; first = false {
		s, change := f.look(true)
		p := progressOf(s, from)
		switch {
		case s.local:
			wasLoaded = true
		case wasLoaded || (first && !h.endsAt(ctx, session, from.Entry)):
			p.Len = 0
			return p
		}
		if p.isNews(from) || h.wait(ctx, change) != nil {
			return p
		}
	}
}

func progressOf(s snapshot, from ledger.Position) Progress {
	seen := slices.IndexFunc(s.notices, func(n Notice) bool { return n.ID == from.Notice })
	p := Progress{Loaded: s.local, Len: from.Entry, Notices: s.notices[seen+1:]}
	if s.local {
		p.Len, p.Birth, p.Attempt = s.length, ledger.PositionAt(s.log, s.length).Birth, s.attempt
		reasoning, text := unseen(from, s.attempt, s.reasoning, s.text)
		p.Reasoning, p.Text = bounded(reasoning), bounded(text)
		if from.Attempt != s.attempt {
			from.Arguments = 0
		}
		if p.Arguments = bounded(after(s.arguments, from.Arguments)); len(p.Arguments) > 0 {
			p.Calls = s.calls
		}
	}
	return p
}

func (p Progress) isNews(from ledger.Position) bool {
	return p.Len != from.Entry || p.Attempt != from.Attempt || len(p.Reasoning)+len(p.Text)+len(p.Arguments)+len(p.Notices) > 0
}

// endsAt reports whether the stored log has exactly so many entries.
func (h *Hub) endsAt(ctx context.Context, session string, entry arena.ID) bool {
	frames, err := h.Read(ctx, session, entry)
	return err == nil && len(frames) == 0 && (frames != nil || entry == 0)
}

func bounded(text []byte) []byte { return text[:len(text)-len(after(text, maxDeltas))] }
