package pgstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// A group is full at either limit. The bytes are those of frames; a larger batch goes alone.
	maxGroupSize  = 256
	maxGroupBytes = 256 << 10
	// groupPatience is the longest that a group waits for the one before it,
	// so that a slow call or a silent connection holds up no other.
	groupPatience = 10 * time.Millisecond
)

// groups gathers the appends that come while an earlier one is at the server.
type groups struct {
	patience time.Duration

	mu   sync.Mutex
	last *group // the newest, or nil if that has ended
}

// lead lets an append go at once, and alone, if no other is under way. It returns
// an empty group for later ones to wait behind, which the caller must end, or else nil.
func (gs *groups) lead() *group {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.last != nil {
		return nil
	}
	gs.last = &group{sealed: true, done: make(chan struct{})}
	return gs.last
}

// group is appends that share a call. That runs on a goroutine and under a
// context of its own, so that any member can leave without harm to the rest.
type group struct {
	cancel context.CancelFunc

	// These are guarded by the mutex of groups.
	members []*appending // fixed once sealed
	bytes   int
	sealed  bool
	waiting int // members that have not left

	done   chan struct{} // closed once stored and err are set
	stored []int32       // the positions, from 1, of the members that were stored
	err    error
}

// appendInGroup stores a batch with whatever others wait. If it returns
// neither true nor an error, nothing was stored and the batch must go alone.
func (s *Store) appendInGroup(ctx context.Context, a *appending) (stored bool, err error) {
	g, position := s.join(a)
	select {
	case <-g.done:
	case <-ctx.Done():
		return false, s.groups.leave(g, ctx.Err())
	}
	if isRefusal(g.err) {
		return false, nil // another member may be the cause
	}
	return g.err == nil && slices.Contains(g.stored, position), g.err
}

// isRefusal reports whether the server turned a call down, and kept the connection.
func isRefusal(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.SeverityUnlocalized == "ERROR"
}

// join adds an append to the newest group, or starts another.
func (s *Store) join(a *appending) (g *group, position int32) {
	s.groups.mu.Lock()
	defer s.groups.mu.Unlock()
	g = s.groups.last
	if g == nil || g.sealed || len(g.members) == maxGroupSize || g.bytes+len(a.batch.Frames) > maxGroupBytes {
		ctx, cancel := context.WithCancel(context.Background())
		g = &group{cancel: cancel, done: make(chan struct{})}
		go s.send(ctx, g, s.groups.last)
		s.groups.last = g
	}
	g.members = append(g.members, a)
	g.bytes += len(a.batch.Frames)
	g.waiting++
	return g, int32(len(g.members))
}

// leave returns the error for a member whose context has ended. The last to leave ends the call.
func (gs *groups) leave(g *group, cause error) error {
	gs.mu.Lock()
	g.waiting--
	isLast := g.waiting == 0
	g.sealed = g.sealed || isLast
	gs.mu.Unlock()
	if !isLast {
		return cause
	}
	g.cancel()
	<-g.done
	if g.err == nil {
		return cause
	}
	return fmt.Errorf("%w (%s)", cause, g.err.Error()) // it may say what the call was waiting for
}

// send makes a group's call, once the one before it has ended or taken too long.
func (s *Store) send(ctx context.Context, g, before *group) {
	defer g.cancel()
	defer s.groups.end(g)
	if before != nil {
		select {
		case <-before.done:
		case <-time.After(s.groups.patience):
		case <-ctx.Done():
		}
	}
	members := s.groups.seal(g)
	g.err = s.use(ctx, dataLane, func(ctx context.Context, conn *pgx.Conn) (err error) {
		g.stored, err = callAppendGroup(ctx, conn, members)
		return err
	})
}

// seal returns a group's members, and lets no more join.
func (gs *groups) seal(g *group) []*appending {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	g.sealed = true
	return g.members
}

func (gs *groups) end(g *group) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.last == g {
		gs.last = nil
	}
	close(g.done)
}
