package httpapi

import (
	"net/http"
	"net/url"

	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// exchange is one request, with its route.
type exchange struct {
	*handler
	*web.Exchange
	w http.ResponseWriter
	r *http.Request

	route  route
	values []string // of the route's {names}, in order
	query  url.Values
}

// serve passes the request through each guard, and then to its route.
func (x *exchange) serve() (err error) {
	allowed := x.match()
	x.Route = x.route.name()
	if !x.route.probe {
		if err := x.CheckHost(); err != nil {
			return err
		}
	}
	if err := x.CheckOrigin(); err != nil {
		return err
	}
	switch {
	case len(allowed) > 0:
		return x.OfferMethods(allowed)
	case x.route.serve == nil:
		return web.Errorf(messages.ErrNotFound, "there is no such route; a slash in a session's id is written %%2F")
	case x.route.action == "":
		return x.route.serve(x)
	}

	var id string
	if len(x.values) > 0 {
		id = x.values[0]
	}
	if err := x.Admit(id, x.route.action); err != nil {
		return err
	}
	if x.query, err = url.ParseQuery(x.r.URL.RawQuery); err != nil {
		return web.Errorf(messages.ErrInvalid, "the query cannot be read: %v", err)
	}
	return x.route.serve(x)
}
