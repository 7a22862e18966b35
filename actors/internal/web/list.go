package web

import (
	"errors"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

// List returns a page of the sessions that the caller may see, for a query that has a Limit. Without an index, or for a
// caller who is refused [Find], it refuses a query with a filter, and only the Info of a listing may be shown.
func (x *Exchange) List(query actors.Query) (page actors.Page, isIndexed bool, err error) {
	if err := x.need(List); err != nil {
		return page, false, err
	}
	filter := firstFilter(query)
	refusal := x.need(Find)
	if refusal != nil && filter != "" {
		return page, false, refusal
	}
	labels, isPossible := union(query.Labels, x.grant.Labels)
	if !isPossible {
		return actors.Page{Sessions: []actors.Listing{}}, true, nil
	}
	query.Labels = labels

	isIndexed = refusal == nil
	if isIndexed || len(labels) > 0 {
		page, err = x.node.Find(x.ctx, query)
	} else {
		page, err = x.listPlainly(query)
	}
	switch {
	case errors.Is(err, messages.ErrInvalid):
		err = ForCaller(err) // it is about the query
	case !errors.Is(err, messages.ErrUnsupported):
	case filter != "":
		err = Errorf(messages.ErrUnsupported, "the parameter %q needs a store with an index, such as filestore or pgstore", filter)
	case len(labels) == 0:
		isIndexed = false
		page, err = x.listPlainly(query)
	}
	if !x.grant.Operator {
		for i, listing := range page.Sessions {
			page.Sessions[i] = viewListing(listing)
		}
	}
	return page, isIndexed, err
}

func (x *Exchange) listPlainly(query actors.Query) (page actors.Page, err error) {
	sessions, err := x.node.Sessions(x.ctx, query.After, query.Limit)
	for _, info := range sessions {
		page.Sessions = append(page.Sessions, actors.Listing{Info: info})
	}
	if len(sessions) == query.Limit {
		page.Next = sessions[query.Limit-1].ID
	}
	return page, err
}

// firstFilter names a parameter of the query that only an index can serve, if it has one.
func firstFilter(query actors.Query) string {
	switch {
	case query.State != "":
		return "state"
	case len(query.Labels) > 0:
		return "label"
	case query.Parent != "":
		return "parent"
	case query.ForkOf != "":
		return "forkOf"
	case query.RecentFirst:
		return "order"
	}
	return ""
}
