package persistence

import (
	"context"
	"time"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Index is what a store can offer beyond [Store]: it finds sessions by what they
// are, and by when they must be woken. Quire's own stores have it. On a store
// that does not, a node refuses by name whatever needs it.
//
// The logs are the truth. An index holds the [Summary] that came with each
// session's last batch. A session that has none, as after an upgrade, a copy or a
// crash, is unindexed until a node reads its log and calls Summarise.
type Index interface {
	// Describe returns a session's listing without reading its log, and the status
	// that Summarise was given if no batch has come since. The error is
	// [ErrNotFound] if the session has no entries.
	Describe(ctx context.Context, session string) (listing Listing, status []byte, err error)
	// Find returns one page of the sessions that match. What it costs grows with
	// the page, and not with the store. It sees every append that has returned.
	Find(ctx context.Context, filter Filter) (Page, error)
	// Summarise sets the summary of a session whose log has exactly so many entries,
	// and otherwise does nothing. It needs no claim. Status may be nil, and has at most
	// [MaxStatusSize] bytes, which are opaque. A crash may undo the call.
	Summarise(ctx context.Context, session string, entries arena.ID, summary Summary, status []byte) error

	// DeleteBlobs removes blobs of a session, under a claim that is checked as for
	// Append. It passes over ids that the session does not have.
	DeleteBlobs(ctx context.Context, claim Claim, ids []string) error
	// Strays returns up to [MaxPage] sessions that have no entries, but have blobs, none of them stored within the given time.
	Strays(ctx context.Context, olderThan time.Duration) ([]string, error)
	// Discard is Claim and Delete for a session that may be damaged. It reads nothing of the log.
	Discard(ctx context.Context, session, owner string) error
}

// IndexOf returns a store's index, or nil if it has none. To keep the index of a
// store that it wraps, a wrapper needs the method Unwrap() Store.
func IndexOf(store Store) Index {
	for {
		if index, ok := store.(Index); ok {
			return index
		}
		wrapper, ok := store.(interface{ Unwrap() Store })
		if !ok {
			return nil
		}
		store = wrapper.Unwrap()
	}
}

// Limits that a node keeps to, so an index need not take more. Package
// messages has those on a title and labels, such as [messages.MaxLabels].
const (
	// MaxAncestors is the most Ancestors that a [Summary] has.
	MaxAncestors = 64
	// MaxStatusSize is the limit, in bytes, on the status that [Index.Summarise] is given.
	MaxStatusSize = 1 << 20
)

// Summary is what an index knows of a session. Its text is UTF-8 without NUL.
// Its map and slice are never changed, so a store may keep them, but not write to them.
type Summary struct {
	// State is one of a few short words, such as "idle".
	State  string
	Title  string
	Labels map[string]string
	// Parent is the session whose subagent this is, and ForkOf the one that it was forked from.
	Parent, ForkOf string
	// Ancestors are opaque names of up to 256 bytes, by which a session's descendants are found.
	Ancestors []string
	// Birth tells the log from earlier ones of the same id.
	Birth uint32
	Steps int
	Usage messages.Usage
	// Active is the time of the last entry by the node's clock, and WakeAt when the
	// session must next be loaded, or zero. Both are in Unix milliseconds.
	Active, WakeAt int64
}

// Listing is a session in an index.
type Listing struct {
	Info
	// Indexed says that Summary is that of the whole log, which has Len entries. Otherwise both are zero.
	Indexed bool
	Len     arena.ID
	Summary Summary
}

// Order is the order of a page. Ids break its ties.
type Order string

// The orders.
const (
	// ByID is the byte order of the ids. Its cursor is an id.
	ByID Order = ""
	// ByRecency has the latest Active first.
	ByRecency Order = "recent"
	// ByWake has the earliest WakeAt first, and keeps only the sessions that have one and that no live owner has claimed.
	ByWake Order = "wake"
)

// Filter selects sessions for [Index.Find]. A session must match each field that is set.
// Programs search with the Find method of a node, which fills in a Filter for them.
type Filter struct {
	// State must equal that of the session's [Summary], which must also have all of Labels.
	State  string
	Labels map[string]string
	// Parent and ForkOf must equal the summary's, and Ancestor must be one of its Ancestors.
	Parent, ForkOf, Ancestor string
	// ActiveBefore keeps the sessions whose Active is earlier. It is in Unix milliseconds.
	ActiveBefore int64
	// Unindexed selects the sessions that have no summary, by id, instead of those that have one.
	Unindexed bool

	Order Order
	// After is the Next of the previous page. One that is not of this order is a [messages.ErrInvalid].
	After string
	// Limit is the size of the page; zero or more than [MaxPage] means MaxPage.
	Limit int
}

// Page is the result of a search.
type Page struct {
	Sessions []Listing
	// Next continues the search, and is empty on the last page.
	Next string
}
