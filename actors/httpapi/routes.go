package httpapi

import (
	"net/http"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

type route struct {
	method, path string
	// action is empty for a route that needs no credential.
	action Action
	serve  func(*exchange) error
	// probe exempts a route from the Host check, as load balancers call by any name.
	probe bool
}

// routes is held equal to openapi.json by a test.
func routes() []route {
	const get, post, session = http.MethodGet, http.MethodPost, "/v1/sessions/{id}"
	to := func(method, path string, action Action, serve func(*exchange) error) route {
		return route{method: method, path: path, action: action, serve: serve}
	}
	return []route{
		to(post, session+"/messages", Send, turn[messages.Send](nil)),
		to(post, session+"/steer", Send, turn(asSteering)),
		to(post, session+"/attachments", Send, (*exchange).attach),
		to(post, session+"/cancel", Cancel, command[messages.Cancel]()),
		to(post, session+"/approve", Approve, command[messages.Decide]("callId", "allow")),
		to(post, session+"/resolve", Resolve, command[messages.Resolve]("callId", "result")),
		to(post, session+"/compact", Amend, turn[messages.CompactNow](nil)),
		to(post, session+"/fold", Amend, command[messages.FoldRows]("from", "summary")),
		to(post, session+"/pin", Amend, command[messages.Pin]("row")),
		to(post, session+"/edit", Amend, command[messages.Edit]("row", "text")),
		to(post, session+"/drop", Amend, command[messages.Drop]("row")),
		to(post, session+"/select", Amend, command[messages.Select]("row")),
		to(post, session+"/import", Amend, (*exchange).importRows),
		to(post, session+"/configure", Configure, command[messages.Configure]()),
		to(post, session+"/state", Configure, command[messages.SetState]("value")),
		to(post, session+"/fork", Read, (*exchange).fork),
		to(http.MethodDelete, session, Delete, (*exchange).delete),

		to(get, "/v1/sessions", List, (*exchange).list),
		to(get, session, Read, (*exchange).status),
		to(get, session+"/events", Read, (*exchange).events),
		to(get, session+"/result", Read, (*exchange).result),
		to(get, session+"/transcript", Read, (*exchange).transcript),
		to(get, session+"/interventions", Read, (*exchange).interventions),
		to(get, session+"/archive", Read, (*exchange).archive),
		to(get, session+"/tree", Read, forOperators(tree)),
		to(get, session+"/survey", Read, forOperators((*actors.Session).Survey)),
		to(get, session+"/request", Read, (*exchange).request),
		to(get, session+"/steps", Read, forOperators(steps)),
		to(get, session+"/prompt", Read, forOperators((*actors.Session).Prompt)),
		to(get, session+"/blobs/{blob}", Read, (*exchange).blob),

		to(get, "/metrics", Metrics, (*exchange).serveMetrics),
		{method: get, path: "/healthz", serve: (*exchange).health, probe: true},
		{method: get, path: "/readyz", serve: (*exchange).ready, probe: true},
		to(get, "/openapi.json", "", (*exchange).openAPI),
		to(get, "/", "", (*exchange).inspector),
		to(get, "/inspector/{file}", "", (*exchange).inspectorFile),
	}
}

// name is the route's label in metrics.
func (r route) name() string {
	if r.serve == nil {
		return "none"
	}
	return r.method + " " + r.path
}

// match finds the request's route, and otherwise the methods that its path has.
func (x *exchange) match() (allowed []string) {
	method := x.r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	for _, route := range x.routes {
		if values, ok := web.MatchPath(route.path, x.r.URL); ok && route.method == method {
			x.route, x.values = route, values
			return nil
		} else if ok {
			allowed = append(allowed, route.method)
		}
	}
	return allowed
}
