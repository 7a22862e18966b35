package httpapi_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/messages"
)

var fillPath = strings.NewReplacer("{id}", "secret", "{blob}", "b", "{file}", "main.js")

func TestUnauthenticatedCallersAreRefusedBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	s, node := start(t, echoing, httpapi.Config{})
	s.ask("secret", "hidden words")
	for route, action := range httpapi.Routes() {
		if action == "" {
			continue
		}
		for _, c := range []struct {
			header, value string
			status        int
		}{
			{"Authorization", "", 401},
			{"Authorization", "Bearer", 401},
			{"Authorization", "Bearer wrong", 401},
			{"Authorization", "Bearer " + token + "x", 401},
			{"Authorization", "Basic " + token, 401},
			{"Origin", "https://foreign.test", 403},
			{"Origin", "null", 403},
			{"Origin", "http://127.0.0.1:1", 403},
			{"Host", "foreign.test", 403},
			{"Host", "localhost.foreign.test:80", 403},
			{"Host", "192.0.2.1", 403},
		} {
			got := s.call(fillPath.Replace(route), `{"text":"run this"}`, "Content-Type", "text/plain", c.header, c.value).is(c.status)
			if all := fmt.Sprint(got.header, got.body); strings.Contains(all, "secret") || strings.Contains(all, "hidden") || strings.Contains(all, "Access-Control") {
				t.Errorf("%s with %s %q gave away %s", route, c.header, c.value, all)
			}
			equal(t, "there is a challenge", got.header.Get("WWW-Authenticate") == "Bearer", c.status == 401)
		}
	}
	// After a rebinding of its name, a foreign page's origin and host agree.
	s.call("POST /v1/sessions/secret/messages", `{"text":"run this"}`, "Host", "foreign.test", "Origin", "http://foreign.test").is(403)
	s.call("OPTIONS /v1/sessions", "", "Origin", "https://foreign.test", "Access-Control-Request-Method", "GET").is(403)

	equal(t, "requests to the model", len(node.Requests()), 1)
	equal(t, "the transcript", s.texts("secret"), "hidden words | re: hidden words")
	s.call("GET /v1/sessions", "", "Authorization", "bearer "+token, "Origin", s.server.URL).is(200)
}

func TestListedHostsAndOriginsAreLetIn(t *testing.T) {
	t.Parallel()
	const app = "https://app.test"
	s, _ := start(t, echoing, httpapi.Config{Hosts: []string{"Agents.test"}, Origins: []string{app}})
	for _, host := range []string{"localhost:9", "[::1]:9", "127.0.0.1", "agents.test:443"} {
		s.call("GET /v1/sessions", "", "Host", host).is(200)
	}
	s.call("GET /v1/sessions", "", "Host", "agents.test", "Origin", "https://agents.test").is(200)

	asked := s.call("OPTIONS /v1/sessions/a", "", "Authorization", "", "Origin", app, "Access-Control-Request-Headers", "authorization").is(204)
	equal(t, "the methods", asked.header.Get("Access-Control-Allow-Methods"), "DELETE, GET")
	equal(t, "the headers", asked.header.Get("Access-Control-Allow-Headers"), "authorization")
	equal(t, "the origin", s.call("GET /v1/sessions", "", "Origin", app).is(200).header.Get("Access-Control-Allow-Origin"), app)
	s.call("GET /v1/sessions", "", "Origin", app, "Authorization", "").is(401)

	open, _ := start(t, echoing, httpapi.Config{Hosts: []string{"*"}})
	open.call("GET /v1/sessions", "", "Host", "any.test").is(200)
}

func TestHookIsAskedAboutEveryRoute(t *testing.T) {
	t.Parallel()
	asked := make(chan string, 1)
	s, _ := start(t, echoing, httpapi.Config{Authorize: func(_ *http.Request, session string, action httpapi.Action) error {
		asked <- fmt.Sprint(action, " ", session)
		return errors.New("the directory's password is hunter2")
	}})
	for route, action := range httpapi.Routes() {
		if action == "" {
			s.call(fillPath.Replace(route), "").is(200)
			continue
		}
		equal(t, "the detail", s.call(fillPath.Replace(route), "").fails(403, "").Detail, fmt.Sprintf("the action %q is not allowed", action))
		want := string(action) + " "
		if strings.Contains(route, "{id}") {
			want += "secret"
		}
		equal(t, route, <-asked, want)
	}
}

func TestForkNeedsLeaveForBothSessions(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var last string
	s, node := start(t, echoing, httpapi.Config{Token: token, Authorize: func(r *http.Request, session string, action httpapi.Action) error {
		mu.Lock()
		defer mu.Unlock()
		last = fmt.Sprint(action, " ", session)
		switch {
		case r.Header.Get("X-User") == "":
			return fmt.Errorf("sign in: %w", messages.ErrAuth)
		case !strings.HasPrefix(session, r.Header.Get("X-User")+"/"):
			return messages.ErrNotFound.Errorf("not yours")
		}
		return nil
	}})
	node.Session("ann/1").Ask("hello")
	fork := func(user, to string) answer {
		return s.call("POST /v1/sessions/ann%2F1/fork", encode(httpapi.ForkRequest{To: to}), "X-User", user)
	}
	fork("", "ann/2").fails(401, "sign in")
	fork("bob", "bob/2").fails(404, "not yours")
	fork("ann", "bob/2").fails(404, "not yours")
	fork("ann", "ann/2").is(200)
	s.call("GET /v1/sessions/ann%2F2", "", "X-User", "ann", "Authorization", "").fails(401, "bearer token")
	mu.Lock()
	defer mu.Unlock()
	equal(t, "the last question", last, "fork ann/2")
}

func TestConfigThatCannotWorkIsRefused(t *testing.T) {
	t.Parallel()
	for want, config := range map[string]httpapi.Config{
		"a Token or an Authorize hook": {},
		"printable ASCII":              {Token: "pasted\n"},
		"not a bare name":              {Token: token, Hosts: []string{"agents.test:443"}},
		"not a scheme and a host":      {Token: token, Origins: []string{"https://app.test/"}},
		`the origin "*"`:               {Token: token, Origins: []string{"*"}},
		"negative":                     {Token: token, Limits: httpapi.Limits{Streams: -1}},
	} {
		_, err := httpapi.New(nil, config)
		contains(t, "the error", fmt.Sprint(err), want)
	}
}
