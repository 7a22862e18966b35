package feed

import (
	"context"
	"slices"
	"sync"
	"time"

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

// follow keeps the feed mirrored, in a cluster, until every follower has called its result.
func (f *Feed) follow() (unfollow func()) {
	if f.hub.Remote == nil {
		return func() {}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.followers++
	if f.followers == 1 {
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
	m := mirror{feed: f}
	defer m.withdraw()
	for ctx.Err() == nil {
		if s, change := f.look(false); s.local {
			m = mirror{feed: f}
			if f.hub.wait(ctx, change) != nil {
				return
			}
		} else if m.poll(ctx) != nil {
			select {
			case <-ctx.Done():
			case <-time.After(mirrorPause):
			}
		}
	}
}

type mirror struct {
	feed *Feed
	// log is nil until something happens in the session, once it has gone quiet, and once the log is in doubt.
	log      *arena.Arena
	at       ledger.Position
	isPlaced bool // at is known
	draft
}

func (m *mirror) poll(ctx context.Context) error {
	f := m.feed
	if !m.isPlaced {
		if err := m.place(ctx); err != nil {
			return err
		}
	}
	p, unreachable := f.hub.Remote(ctx, f.session, m.at)
	if m.isQuiet(ctx, p) {
		m.log = nil
		m.withdraw()
		return unreachable
	}
	if m.log == nil {
		if err := m.reload(ctx); err != nil {
			return err
		}
	}
	if unreachable != nil {
		// Entries still come from the store. The reply in progress stands still until one ends it.
		p = Progress{Attempt: m.at.Attempt}
	}
	before := m.log.View().Len()
	isAnotherLog := p.Loaded && p.Birth != m.at.Birth
	if p.Len != before || before == 0 || isAnotherLog {
		if err := m.extend(ctx, p); err != nil {
			m.log, m.isPlaced = nil, false
			return err
		}
	}
	log := m.log.View()
	if !p.Loaded {
		p.Len = log.Len()
		if p.Len != m.at.Entry {
			p.Attempt = 0
		}
	}
	if p.Attempt != m.at.Attempt {
		m.draft = draft{attempt: p.Attempt}
	}
	m.reasoning, m.text = append(m.reasoning, p.Reasoning...), append(m.text, p.Text...)
	if len(p.Arguments) > 0 {
		m.arguments, m.calls = append(m.arguments, p.Arguments...), p.Calls
	}
	m.at.Arguments = uint32(len(m.arguments))
	m.at.Birth, m.at.Entry = ledger.PositionAt(log, log.Len()).Birth, p.Len
	m.at.Attempt, m.at.Reasoning, m.at.Text = p.Attempt, uint32(len(m.reasoning)), uint32(len(m.text))
	m.show(p.Notices)
	return unreachable
}

// place finds the end of the log. The first time, it does so without reading it if it can.
func (m *mirror) place(ctx context.Context) error {
	f := m.feed
	end, isKnown := f.hub.Head(ctx, f.session)
	if !isKnown || m.at.Entry != 0 {
		return m.reload(ctx)
	}
	m.at, m.isPlaced = end, true
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.local {
		f.length = end.Entry
		f.wakeAll()
	}
	return nil
}

// isQuiet reports whether a poll has ended with nothing new, and with no reply in progress.
func (m *mirror) isQuiet(ctx context.Context, p Progress) bool {
	if m.at.Attempt != 0 || len(p.Notices) > 0 {
		return false
	}
	if p.Loaded {
		return !p.isNews(m.at) && p.Birth == m.at.Birth
	}
	end, isKnown := m.feed.hub.Head(ctx, m.feed.session)
	return isKnown && end.Entry == m.at.Entry && end.Birth == m.at.Birth
}

// extend reads the entries that are new.
func (m *mirror) extend(ctx context.Context, p Progress) error {
	have := m.log.View().Len()
	if p.Loaded && have > 0 && p.Birth != m.at.Birth {
		return m.reload(ctx)
	}
	frames, err := m.feed.hub.Read(ctx, m.feed.session, have)
	switch {
	case err != nil:
		return err
	case frames == nil && have > 0:
		return m.reload(ctx)
	}
	return m.log.Extend(frames)
}

// reload reads the whole log, and so finds out if the session was deleted, or deleted and made again.
func (m *mirror) reload(ctx context.Context) error {
	f := m.feed
	log, err := f.load(ctx)
	if err != nil {
		return err
	}
	end := ledger.PositionAt(log.View(), log.View().Len())
	deleted := m.at.Entry > 0 && end.Birth != m.at.Birth
	m.log, m.isPlaced = log, true
	if deleted || end.Entry != m.at.Entry {
		m.at, m.draft = end, draft{}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.local {
		return nil
	}
	if deleted {
		f.snapshot = snapshot{failures: f.failures, failure: f.failure, deletions: f.deletions + 1}
	}
	// Not current until a poll has told of the reply in progress, or followers would take back what they have of it.
	f.log, f.length, f.current = arena.View{}, end.Entry, false
	f.wakeAll()
	return nil
}

// show gives followers what the mirror has, unless the session has come to this node.
func (m *mirror) show(notices []Notice) {
	f := m.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.local {
		return
	}
	// If the store was ahead of the poll, length stays behind the log, and followers leave these deltas alone.
	f.log, f.length, f.current = m.log.View(), m.at.Entry, true
	f.draft = m.draft
	for _, notice := range notices {
		m.at.Notice = notice.ID
		if !slices.ContainsFunc(f.notices, func(n Notice) bool { return n.ID == notice.ID }) {
			f.notices = append(slices.Clip(f.notices[max(len(f.notices)-maxNotices+1, 0):]), notice)
		}
	}
	f.wakeAll()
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
