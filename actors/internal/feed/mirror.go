package feed

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
)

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
