package feed

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
)

// maxDeltas bounds the text in one Progress, so that it fits a message between nodes.
const maxDeltas = 64 << 10

// Progress is what the node that has a session tells one that mirrors it.
// Entries are not in it: the mirror reads those from the store.
type Progress struct {
	// Loaded is false if no node has the session, and then the rest is empty.
	Loaded  bool     `cbor:"1,keyasint,omitempty"`
	Len     arena.ID `cbor:"2,keyasint,omitempty"`
	Attempt uint32   `cbor:"3,keyasint,omitempty"`
	// Reasoning and Text continue from the position asked for, if its attempt is this one.
	Reasoning []byte   `cbor:"4,keyasint,omitempty"`
	Text      []byte   `cbor:"5,keyasint,omitempty"`
	Notices   []Notice `cbor:"6,keyasint,omitempty"`
}

// Poll waits until a session that is loaded here has got past a position, or is
// not loaded. When ctx ends it returns what there is.
func (h *Hub) Poll(ctx context.Context, session string, from turn.Position) Progress {
	f := h.Open(session)
	defer f.Close()
	for {
		s, change := f.look(true)
		if !s.local {
			return Progress{}
		}
		r := follower{at: from}
		seen := slices.IndexFunc(s.notices, func(n Notice) bool { return n.ID == from.Notice })
		p := Progress{
			Loaded: true, Len: s.length, Attempt: s.attempt, Notices: s.notices[seen+1:],
			Reasoning: bounded(after(s.reasoning, r.offset(s.attempt, from.Reasoning))),
			Text:      bounded(after(s.text, r.offset(s.attempt, from.Text))),
		}
		if p.Len != from.Entry || p.Attempt != from.Attempt || len(p.Reasoning)+len(p.Text)+len(p.Notices) > 0 || h.wait(ctx, change) != nil {
			return p
		}
	}
}

func bounded(text []byte) []byte { return text[:len(text)-len(after(text, maxDeltas))] }

// follow keeps the feed mirrored, in a cluster, until every follower has called its result.
func (f *Feed) follow() (unfollow func()) {
	if f.hub.Remote == nil {
		return func() {}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.followers++; f.followers == 1 {
		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		running.Go(func() { f.mirror(ctx) })
		f.stopMirror = func() { cancel(); running.Wait() }
	}
	return func() {
		f.mu.Lock()
		f.followers--
		last, stop := f.followers == 0, f.stopMirror
		f.mu.Unlock()
		if last {
			stop()
		}
	}
}

// mirrorPause is the wait after a failed poll or read.
const mirrorPause = 200 * time.Millisecond

// mirror copies the progress that the session makes on other nodes.
func (f *Feed) mirror(ctx context.Context) {
	m := mirror{feed: f, log: new(arena.Arena)}
	defer m.withdraw()
	for ctx.Err() == nil {
		s, change := f.look(false)
		if s.local {
			m = mirror{feed: f, log: new(arena.Arena)}
			if f.hub.wait(ctx, change) != nil {
				return
			}
			continue
		}
		if m.poll(ctx, s) != nil {
			select {
			case <-ctx.Done():
			case <-time.After(mirrorPause):
			}
		}
	}
}

type mirror struct {
	feed            *Feed
	log             *arena.Arena
	at              turn.Position
	reasoning, text []byte
}

func (m *mirror) poll(ctx context.Context, before snapshot) error {
	f := m.feed
	p, err := f.hub.Remote(ctx, f.session, m.at)
	if err != nil {
		return err
	}
	if have := m.log.View().Len(); !p.Loaded || p.Len != have {
		frames, err := f.hub.Read(ctx, f.session, have)
		if err != nil {
			return err
		}
		if frames == nil && have > 0 || p.Loaded && p.Len < m.at.Entry {
			*m = mirror{feed: f, log: new(arena.Arena)}
			f.Erase()
			return nil
		}
		if err := m.log.Extend(frames); err != nil {
			return err
		}
	}
	if p.Attempt != m.at.Attempt {
		m.reasoning, m.text = nil, nil
	}
	m.reasoning, m.text = append(m.reasoning, p.Reasoning...), append(m.text, p.Text...)
	m.at.Entry, m.at.Attempt, m.at.Reasoning, m.at.Text = p.Len, p.Attempt, uint32(len(m.reasoning)), uint32(len(m.text))
	notices := slices.Clip(before.notices)
	for _, notice := range p.Notices {
		if m.at.Notice = notice.ID; !slices.ContainsFunc(notices, func(n Notice) bool { return n.ID == notice.ID }) {
			notices = append(notices, notice)
		}
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.local {
		// If the store was ahead of the poll, length stays behind the log, and followers leave these deltas alone.
		f.log, f.length, f.current = m.log.View(), p.Len, true
		if !p.Loaded {
			f.length = f.log.Len()
		}
		f.attempt, f.reasoning, f.text = p.Attempt, m.reasoning, m.text
		f.notices = notices[max(len(notices)-maxNotices, 0):]
		f.wakeAll()
	}
	return nil
}

// withdraw stops readers from trusting a log that nothing keeps current.
func (m *mirror) withdraw() {
	f := m.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.local {
		f.log, f.current = arena.View{}, false
		f.wakeAll()
	}
}
