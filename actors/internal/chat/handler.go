// Package chat is what the front ends for user interfaces, aisdk and agui, share.
//
// Their clients post the whole conversation, and read one answer. A request goes through three stages here:
// [Chat.Take] turns what is new in it into commands, [Chat.Find] reads its place in the log,
// and [Chat.Follow] tells a protocol's [Client] the rest, first from the rows and then from the events.
package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// Route is a method and a path. If the path begins with {id}, that is the session's, and the caller is admitted to read it.
type Route struct {
	Method, Path string
	Serve        func(*Chat) error
}

// Chat is one request to a front end.
type Chat struct {
	*web.Exchange
	r       *http.Request
	session string
	values  []string // of the route's {names}
}

type handler struct {
	name   string
	server *web.Server
	routes []Route
}

// New returns a handler for a protocol's routes, and for those that both protocols lack.
func New(name string, node *actors.Node, config web.Config, routes ...Route) (http.Handler, error) {
	server, err := web.NewForEndUsers(node, config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &handler{name, server, append(routes,
		Route{http.MethodPost, "/{id}/cancel", (*Chat).cancel},
		Route{http.MethodGet, "/{id}/files/{blob}", func(c *Chat) error { return c.ServeBlob(c.values[1]) }},
	)}, nil
}

// ServeHTTP implements [http.Handler].
func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.server.Serve(w, r, func(x *web.Exchange) error {
		x.Route = h.name
		if err := cmp.Or(x.CheckHost(), x.CheckOrigin()); err != nil {
			return err
		}
		for _, route := range h.routes {
			values, matches := web.MatchPath(route.Path, r.URL)
			if !matches {
				continue
			}
			if r.Method != route.Method {
				return x.OfferMethods([]string{route.Method})
			}
			x.Route = h.name + " " + route.Method + " " + route.Path
			c := &Chat{Exchange: x, r: r, values: values}
			if len(values) > 0 {
				if err := c.open(values[0]); err != nil {
					return err
				}
			}
			return route.Serve(c)
		}
		return web.Errorf(messages.ErrNotFound, "there is no such route; mount the handler with http.StripPrefix, and write a slash in an id as %%2F")
	})
}

// open admits the caller to read a session. That comes before any command, so that nothing is stored whose answer could not be sent.
func (c *Chat) open(session string) error {
	c.session = session
	return c.Admit(session, web.Read)
}

func (c *Chat) cancel() error {
	if _, err := c.Do(messages.Cancel{}); err != nil {
		return err
	}
	c.Writer().WriteHeader(http.StatusNoContent)
	return nil
}

// Decode reads the body, which names the session and so comes before the hooks. Apps add keys of their own, so unknown ones pass.
func Decode[T any](c *Chat) (body T, err error) {
	if err := c.CheckToken(); err != nil {
		return body, err
	}
	data, err := web.ReadBody(c.Exchange, web.ReadText)
	if err != nil {
		return body, err
	}
	err = json.Unmarshal(data, &body)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return body, web.Errorf(messages.ErrInvalid, "%q cannot be a JSON %s", cmp.Or(wrong.Field, "the body"), wrong.Value)
	}
	if err != nil {
		return body, web.Errorf(messages.ErrInvalid, "the body cannot be read: %v", err)
	}
	return body, nil
}
