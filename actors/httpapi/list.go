package httpapi

import (
	"cmp"
	"net/http"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// page is an [actors.Page] with nothing from the index.
type page struct {
	Sessions []persistence.Info `json:"sessions"`
	// Next is the "after" of the following page, and empty on the last.
	Next string `json:"next,omitempty"`
}

func (x *exchange) list() error {
	query, err := x.listQuery()
	if err != nil {
		return err
	}
	found, isIndexed, err := x.search(query, x.query.Get("search"))
	if err != nil {
		return err
	}
	if isIndexed {
		return web.Reply(x.Exchange, http.StatusOK, found)
	}
	plain := page{Sessions: make([]persistence.Info, len(found.Sessions)), Next: found.Next}
	for i, listing := range found.Sessions {
		plain.Sessions[i] = listing.Info
	}
	return web.Reply(x.Exchange, http.StatusOK, plain)
}

func (x *exchange) listQuery() (query actors.Query, err error) {
	if err := x.checkSingle("search", "state", "parent", "forkOf", "order", "after", "limit"); err != nil {
		return query, err
	}
	query = actors.Query{
		State: actors.State(x.query.Get("state")), Parent: x.query.Get("parent"), ForkOf: x.query.Get("forkOf"), After: x.query.Get("after"),
	}
	if query.Labels, err = actors.ParseLabels(x.query["label"]); err != nil {
		return query, web.ForCaller(err)
	}
	if query.RecentFirst, err = x.isRecentFirst("id"); err != nil {
		return query, err
	}
	if err := persistence.CheckID(query.After); err != nil && query.After != "" && !query.RecentFirst {
		return query, web.Errorf(messages.ErrInvalid, "after: %v", err)
	}
	limit, err := x.limit(persistence.MaxPage)
	query.Limit = cmp.Or(limit, 100)
	return query, err
}
