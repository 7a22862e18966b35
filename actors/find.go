package actors

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// Query selects sessions for [Node.Find]. A session must match each field that is set.
type Query struct {
	State State
	// Labels selects the sessions that have all of them.
	Labels map[string]string
	// Parent selects the subagents of a session, and ForkOf its forks.
	Parent, ForkOf string
	// RecentFirst orders the sessions by their latest activity, instead of by their ids.
	RecentFirst bool
	// After continues a search: give it the [Page.Next] of the page before.
	After string
	// Limit is the size of the page: 100 by default, and at most [persistence.MaxPage].
	Limit int
}

// Listing describes one of the sessions that [Node.Find] has found.
type Listing struct {
	persistence.Info
	State  State             `json:"state"`
	Title  string            `json:"title"`
	Labels map[string]string `json:"labels"`
	Parent string            `json:"parent,omitempty"`
	ForkOf string            `json:"forkOf,omitempty"`
	// Steps and Usage are as in [Status].
	Steps int            `json:"steps"`
	Usage messages.Usage `json:"usage"`
	// ActiveAt is when something last happened in the session.
	ActiveAt time.Time `json:"activeAt,omitzero"`
	// WakeAt is when a node must next attend to it: for a timer, a deadline, or to delete unused uploads.
	WakeAt time.Time `json:"wakeAt,omitzero"`
}

// Page is one page of sessions.
type Page struct {
	Sessions []Listing `json:"sessions"`
	// Next is the [Query.After] of the next page, and is empty on the last.
	Next string `json:"next,omitempty"`
}

// Find returns a page of the sessions that match, from the store's index. It loads none
// of them. On a store without an index it fails with [messages.ErrUnsupported].
func (n *Node) Find(ctx context.Context, query Query) (Page, error) {
	filter, err := query.filter()
	if err != nil {
		return Page{}, err
	}
	found, err := n.host.Find(ctx, filter)
	if err != nil {
		return Page{}, err
	}
	page := Page{Sessions: make([]Listing, len(found.Sessions)), Next: found.Next}
	for i, listing := range found.Sessions {
		s := listing.Summary
		labels := map[string]string{} // never nil, so that JSON always has an object
		maps.Copy(labels, s.Labels)
		page.Sessions[i] = Listing{
			Info: listing.Info, State: State(s.State), Title: s.Title, Labels: labels, Parent: s.Parent, ForkOf: s.ForkOf,
			Steps: s.Steps, Usage: s.Usage, ActiveAt: ledger.TimeOf(s.Active), WakeAt: ledger.TimeOf(s.WakeAt),
		}
	}
	return page, nil
}

func (q Query) filter() (persistence.Filter, error) {
	filter := persistence.Filter{State: string(q.State), Labels: q.Labels, Parent: q.Parent, ForkOf: q.ForkOf, After: q.After, Limit: cmp.Or(q.Limit, 100)}
	if q.RecentFirst {
		filter.Order = persistence.ByRecency
	}
	states := []State{Idle, Running, Held, AwaitingApproval, AwaitingResult}
	switch {
	case q.State != "" && !slices.Contains(states, q.State):
		return filter, messages.ErrInvalid.Errorf("the state %.40q is not one of %v", q.State, states)
	case q.Limit < 0 || q.Limit > persistence.MaxPage:
		return filter, messages.ErrInvalid.Errorf("the limit %d is not from 1 to %d", q.Limit, persistence.MaxPage)
	case len(q.Labels) > messages.MaxLabels:
		return filter, messages.ErrInvalid.Errorf("%d labels are over the limit of %d", len(q.Labels), messages.MaxLabels)
	}
	ids := []string{q.Parent, q.ForkOf}
	if !q.RecentFirst {
		ids = append(ids, q.After)
	}
	for _, id := range ids {
		if err := persistence.CheckID(id); id != "" && err != nil {
			return filter, messages.ErrInvalid.Errorf("%v", err)
		}
	}
	return filter, nil
}
