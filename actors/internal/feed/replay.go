package feed

import (
	"context"
	"errors"

	"github.com/quire/quire/messages"
)

// Replay is [Hub.Follow] that ends where that would first wait.
func (h *Hub) Replay(ctx context.Context, session string, cursor messages.Cursor, yield func(messages.Event) bool) error {
	f := h.Open(session)
	defer f.Close()
	r := f.followerAt(cursor, yield)
	r.catchUp(ctx, f.peek())
	if errors.Is(r.err, errStopped) {
		return nil
	}
	return r.err
}
