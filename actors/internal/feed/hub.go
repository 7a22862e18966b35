package feed

import (
	"context"
	"sync"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Hub holds a node's feeds.
type Hub struct {
	// Read returns a session's stored frames after an entry, which are nil only if there is no such session.
	Read func(ctx context.Context, session string, after arena.ID) ([]byte, error)
	// Admit returns once there is memory for reading a session's whole log, until release is called.
	Admit func(ctx context.Context, session string) (release func(), err error)
	// Head returns the end of a stored log without reading it, if the store can tell.
	Head func(ctx context.Context, session string) (end ledger.Position, isKnown bool)
	// Remote is [Hub.Poll] on the node that has the session. It is nil outside a cluster.
	Remote func(ctx context.Context, session string, from ledger.Position) (Progress, error)
	// Now gives notices and deltas their time.
	Now func() time.Time
	// Closed is closed once the node has stopped, which ends every reader.
	Closed <-chan struct{}

	mu    sync.Mutex
	feeds map[string]*Feed
}

// Open returns a session's feed, to be closed after use.
func (h *Hub) Open(session string) *Feed {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.feeds[session]
	if f == nil {
		if h.feeds == nil {
			h.feeds = map[string]*Feed{}
		}
		f = &Feed{hub: h, session: session}
		h.feeds[session] = f
	}
	f.users++
	return f
}

// Close ends one use of the feed.
func (f *Feed) Close() {
	h := f.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	f.users--
	if f.users == 0 {
		delete(h.feeds, f.session)
	}
}

// IsLoaded reports whether this node has a session in memory.
func (h *Hub) IsLoaded(session string) bool {
	_, isLoaded := h.Loaded(session)
	return isLoaded
}

// Loaded returns the log of a session that this node has in memory.
func (h *Hub) Loaded(session string) (log arena.View, isLoaded bool) {
	h.mu.Lock()
	f := h.feeds[session]
	h.mu.Unlock()
	if f == nil {
		return log, false
	}
	s := f.peek()
	return s.log, s.local
}

// isBehind reports whether the store may have more than a log. In a cluster, the node that has it loaded may just have lost the session.
func (h *Hub) isBehind(ctx context.Context, session string, log arena.View) bool {
	if h.Remote == nil {
		return false
	}
	end, isKnown := h.Head(ctx, session)
	return !isKnown || end != ledger.PositionAt(log, log.Len())
}

// Log returns the log of a session that exists: at no cost if this node has it
// loaded, and otherwise from the store. Without an error, the caller releases it after use.
func (h *Hub) Log(ctx context.Context, session string) (log arena.View, release func(), err error) {
	f := h.Open(session)
	defer f.Close()
	if s := f.peek(); s.local && !h.isBehind(ctx, session, s.log) {
		log, release = s.log, func() {}
	} else if log, release, err = f.read(ctx); err != nil {
		return log, nil, err
	}
	if log.Len() == 0 {
		release()
		return log, nil, messages.ErrNotFound.Errorf("there is no session %q", session)
	}
	return log, release, nil
}

// View calls use with the result of [Hub.Log].
func (h *Hub) View(ctx context.Context, session string, use func(arena.View) error) error {
	log, release, err := h.Log(ctx, session)
	if err != nil {
		return err
	}
	defer release()
	return use(log)
}

// read returns the stored log, which is empty if there is none. Without an error, the caller releases it after use.
func (f *Feed) read(ctx context.Context) (arena.View, func(), error) {
	release, err := f.hub.Admit(ctx, f.session)
	if err != nil {
		return arena.View{}, nil, err
	}
	log, err := f.load(ctx)
	if err != nil {
		release()
		return arena.View{}, nil, err
	}
	return log.View(), release, nil
}

func (f *Feed) load(ctx context.Context) (*arena.Arena, error) {
	frames, err := f.hub.Read(ctx, f.session, 0)
	if err != nil {
		return nil, err
	}
	return arena.Load(frames)
}

func (h *Hub) wait(ctx context.Context, change <-chan struct{}) error {
	select {
	case <-change:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-h.Closed:
		// What the last sessions stored is still to be read.
		select {
		case <-change:
			return nil
		default:
			return messages.ErrClosed.Errorf("the node has shut down; an unfinished turn goes on when a node starts again")
		}
	}
}

func (f *Feed) deleted() error {
	return messages.ErrNotFound.Errorf("session %q was deleted", f.session)
}
