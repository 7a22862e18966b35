// Package feed carries a session's progress to its subscribers.
//
// Nothing is queued for a subscriber. The session replaces one shared
// snapshot, in constant time, and each subscriber works out its own events
// from where it had got to. A slow one therefore costs the session nothing,
// and misses nothing: its deltas only come in larger pieces.
package feed

import (
	"math/rand/v2"
	"sync"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// maxNotices is how many of the latest notices a feed keeps.
const maxNotices = 64

// Notice is an event that is not stored.
type Notice struct {
	ID uint32 `cbor:"1,keyasint"`
	// After is the entry that it follows.
	After arena.ID       `cbor:"2,keyasint"`
	Event messages.Event `cbor:"3,keyasint"`
}

// snapshot is all that a feed knows. Its slices are only ever appended to or replaced.
type snapshot struct {
	// log is current while the session is loaded here or mirrored from another
	// node. Otherwise only its last known length is kept.
	log            arena.View
	current, local bool
	length         arena.ID

	draft
	notices []Notice

	// failures and deletions count up, so that a reader can tell a new one.
	failures, deletions int
	failure             *messages.Error
}

// Feed is one session's snapshot. It exists while the session is loaded or has readers.
type Feed struct {
	hub     *Hub
	session string
	users   int // guarded by the hub

	mu sync.Mutex
	snapshot
	stream *Stream
	// Each is made when someone waits, and closed at the next change of its kind.
	stored, changed chan struct{}
	followers       int
	stopMirror      func()
}

// Publish replaces the log, for the session's actor. The reply in progress is
// that of stream, which may be nil; any other is dropped in the same instant.
func (f *Feed) Publish(log arena.View, stream *Stream) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if stream != f.stream || !f.local {
		f.setStream(stream)
	}
	f.log, f.length, f.current, f.local = log, log.Len(), true, true
	f.wakeAll()
}

// Detach says that the session is no longer loaded, and lets go of its log.
// A failure is one that those who wait should hear of.
func (f *Feed) Detach(failure *messages.Error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.log, f.current, f.local = arena.View{}, false, false
	f.setStream(nil)
	if failure != nil {
		f.failure, f.failures = failure, f.failures+1
		f.addNotice(interruption(failure))
	}
	f.wakeAll()
}

// NotifyInterrupted tells subscribers that the session cannot go on for now.
func (f *Feed) NotifyInterrupted(failure *messages.Error) { f.Notify(interruption(failure)) }

func interruption(failure *messages.Error) messages.Event {
	return messages.Event{Kind: messages.EventInterrupted, Error: failure}
}

// FailWaiters ends the waits for a turn that are in progress, though the session stays loaded.
func (f *Feed) FailWaiters(failure *messages.Error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failure, f.failures = failure, f.failures+1
	wake(&f.stored)
}

// Erase says that the session was deleted.
func (f *Feed) Erase() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.snapshot = snapshot{failures: f.failures, failure: f.failure, deletions: f.deletions + 1}
	f.wakeAll()
}

// Notify adds a notice.
func (f *Feed) Notify(event messages.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.addNotice(event)
	wake(&f.changed)
}

func (f *Feed) addNotice(event messages.Event) {
	event.Time = ledger.TimeOf(f.hub.Now().UnixMilli())
	kept := f.notices[max(len(f.notices)-maxNotices+1, 0):]
	f.notices = append(kept, Notice{ID: newID(), After: f.length, Event: event})
}

func (f *Feed) setStream(stream *Stream) {
	f.stream, f.draft = stream, draft{}
}

func (f *Feed) wakeAll() {
	wake(&f.stored)
	wake(&f.changed)
}

func wake(waiters *chan struct{}) {
	if *waiters != nil {
		close(*waiters)
		*waiters = nil
	}
}

func (f *Feed) peek() snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.snapshot
}

// look returns the snapshot, and a channel that is closed at the next change to
// the log, or with deltas at the next change of any kind.
func (f *Feed) look(deltas bool) (snapshot, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	waiters := &f.stored
	if deltas {
		waiters = &f.changed
	}
	if *waiters == nil {
		*waiters = make(chan struct{})
	}
	return f.snapshot, *waiters
}

// newID is random so that it differs from those of other nodes and earlier processes.
func newID() uint32 { return 1 + rand.Uint32N(1<<32-1) }
