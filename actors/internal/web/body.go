package web

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

const (
	// freeBodyBytes is how much of a body is read without a loan. The limit on connections bounds that.
	freeBodyBytes = 64 << 10
	// bodyCopies is how many times its size a body takes in memory until it is stored.
	bodyCopies = 4

	// A sender that holds memory which others wait for must keep up leastRate, in bytes a second, after senderGrace.
	leastRate   = 1 << 20
	senderGrace = 2 * time.Second
	paceCheck   = 50 * time.Millisecond // under sharedPatience, so that every wait is seen

	// sharedPatience is how long a body waits for memory in HTTP/2. There its unread
	// bytes fill the connection's window, and hold up the very bodies that it waits for.
	sharedPatience = 100 * time.Millisecond
)

// countedBody reads a request's body under a loan from the node's memory budget.
type countedBody struct {
	exchange *Exchange
	received atomic.Int64
	loan     *actors.Loan

	// stopPacing returns once keepPace has, which sets tooSlow before it interrupts a read.
	stopPacing func()
	tooSlow    atomic.Bool
}

// Read implements [io.Reader]. As with [peer.Read], a failure is kept for [peer.blame].
func (b *countedBody) Read(buffer []byte) (int, error) {
	w := b.exchange.w
	if b.loan == nil && w.readErr == nil && b.received.Load() > freeBodyBytes {
		if err := b.borrow(); err != nil {
			w.readErr = err
		}
	}
	if b.loan == nil {
		buffer = buffer[:min(len(buffer), freeBodyBytes)]
	}
	n, err := w.Read(buffer)
	b.received.Add(int64(n))
	if b.loan == nil || (err == nil && !b.tooSlow.Load()) {
		return n, err
	}
	b.stopPacing()
	if b.tooSlow.Load() {
		w.readErr = Errorf(messages.ErrFull, "the node's memory budget is in use, and the body came at under %d bytes a second: try again later", leastRate)
	}
	return n, w.readErr
}

// borrow asks for all that the body can need. Bodies that asked bit by bit could each wait for the others.
func (b *countedBody) borrow() (err error) {
	x := b.exchange
	size := x.r.ContentLength
	if size < 0 {
		size = min(x.config.Limits.BodyBytes, messages.MaxImportSize)
	}
	_ = x.w.control.SetReadDeadline(time.Time{}) // the wait is not the sender's stall
	if x.r.ProtoMajor == 1 {
		b.loan, err = x.node.Borrow(x.ctx, bodyCopies*size)
	} else {
		b.loan, err = borrowSoon(x.ctx, x.node, bodyCopies*size)
	}
	if err == nil {
		b.startPacing()
	} else if x.r.ProtoMajor == 1 {
		_, _ = io.Copy(io.Discard, x.w) // many clients read no answer until they have sent everything
	}
	return err
}

func borrowSoon(ctx context.Context, node *actors.Node, size int64) (*actors.Loan, error) {
	// The loan's context is made from this one, so it must outlive a wait that succeeds.
	waiting, giveUp := context.WithCancelCause(ctx)
	timer := time.AfterFunc(sharedPatience, func() { giveUp(messages.ErrFull) })
	loan, err := node.Borrow(waiting, size)
	if timer.Stop() {
		return loan, err
	}
	if err == nil {
		loan.Release()
	}
	return nil, Errorf(messages.ErrFull, "the node's memory budget is in use: try again later")
}

func (b *countedBody) startPacing() {
	ctx, cancel := context.WithCancel(context.Background())
	var pacing sync.WaitGroup
	pacing.Go(func() { b.keepPace(ctx) })
	b.stopPacing = func() {
		cancel()
		pacing.Wait()
	}
}

// keepPace ends the body of a slow sender, but only if that lets another request go on.
func (b *countedBody) keepPace(ctx context.Context) {
	start, ticks := time.Now().Add(senderGrace), time.Tick(paceCheck)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		due := int64(time.Since(start).Seconds() * leastRate)
		if b.received.Load() < due && b.loan.IsWanted() {
			b.tooSlow.Store(true)
			_ = b.exchange.w.control.SetReadDeadline(time.Now())
		}
	}
}

// context returns the context for the command that the body holds.
func (b *countedBody) context() context.Context {
	if b.loan == nil {
		return b.exchange.ctx
	}
	return b.loan.Context()
}

func (b *countedBody) release() {
	if b.loan != nil {
		b.stopPacing()
		b.loan.Release()
	}
}
