package actors

import (
	"context"

	"github.com/quire/quire/actors/internal/host"
)

// Loan is a share of a node's memory budget. See [Node.Borrow].
type Loan struct {
	node    *host.Node
	ctx     context.Context
	release func()
}

// Borrow reserves memory that your own code is about to hold, such as the large body of a
// request, within [Limits.MemoryBytes]. The caller releases the loan when it is done.
//
// It waits its turn while the budget is in use, and fails with [messages.ErrFull] after 20 s.
// A loan of any size is granted when it is the only one, and one of up to 64 KiB is not counted.
func (n *Node) Borrow(ctx context.Context, size int64) (*Loan, error) {
	release, err := n.host.Borrow(ctx, size)
	if err != nil {
		return nil, err
	}
	return &Loan{node: n.host, ctx: host.AsBorrower(ctx), release: release}, nil
}

// Context returns the context to use for calls on the node while the loan is held. With any
// other, a call that needs memory to read a session could wait for this very loan.
func (l *Loan) Context() context.Context { return l.ctx }

// IsWanted reports whether another request is waiting for memory, so that a slow holder can give way.
//
// It is exported for Quire's HTTP handlers, and may change between releases.
func (l *Loan) IsWanted() bool { return l.node.MemoryIsWanted() }

// Release ends the loan. It may be called more than once.
func (l *Loan) Release() { l.release() }
