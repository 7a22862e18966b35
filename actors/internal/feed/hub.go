package feed

import (
	"context"
	"sync"

	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Hub holds a node's feeds.
type Hub struct {
	// Read returns a session's stored frames after an entry, which are nil only if there is no such session.
	Read func(ctx context.Context, session string, after arena.ID) ([]byte, error)
	// Remote is [Hub.Poll] on the node that has the session. It is nil outside a cluster.
	Remote func(ctx context.Context, session string, from turn.Position) (Progress, error)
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
	if f.users--; f.users == 0 {
		delete(h.feeds, f.session)
	}
}

// Log returns a session's log: at no cost if a single node has it loaded, and otherwise from the store.
func (h *Hub) Log(ctx context.Context, session string) (arena.View, error) {
	f := h.Open(session)
	defer f.Close()
	// In a cluster the loaded log may be that of a node which has just lost the session.
	if s, _ := f.look(false); s.local && h.Remote == nil {
		return s.log, nil
	}
	return f.read(ctx)
}

func (f *Feed) read(ctx context.Context) (arena.View, error) {
	frames, err := f.hub.Read(ctx, f.session, 0)
	if err != nil {
		return arena.View{}, err
	}
	log, err := arena.Load(frames)
	if err != nil {
		return arena.View{}, err
	}
	return log.View(), nil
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

// Wait returns the result of the turn that answers a command. Whenever the
// turn is unfinished and its session is not loaded here, it calls unloaded,
// and gives up if that fails.
func (h *Hub) Wait(ctx context.Context, session, command string, unloaded func(log arena.View) error) (messages.Result, error) {
	f := h.Open(session)
	defer f.Close()
	var watch *turn.Watch
	failures, deletions := f.counts()
	for {
		s, change := f.look(false)
		if s.deletions != deletions {
			return messages.Result{}, f.deleted()
		}
		log, err := s.log, error(nil)
		if !s.local {
			log, err = f.read(ctx)
		}
		if err == nil && watch == nil {
			watch, err = turn.NewWatch(log, command)
		}
		if err != nil {
			return messages.Result{}, err
		}
		if end := watch.End(log); end != 0 {
			return turn.ResultOf(session, log, end)
		}
		if s.failures != failures {
			return messages.Result{}, s.failure
		}
		if !s.local {
			err = unloaded(log)
		}
		if err == nil {
			err = h.wait(ctx, change)
		}
		if err != nil {
			return messages.Result{}, err
		}
	}
}

// counts is for a reader to keep, instead of a snapshot that would hold the log in memory.
func (f *Feed) counts() (failures, deletions int) {
	s, _ := f.look(false)
	return s.failures, s.deletions
}

func (f *Feed) deleted() error {
	return messages.ErrNotFound.Errorf("session %q was deleted", f.session)
}
