package httpapi_test

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/memstore"
)

// listed returns the ids that a query finds, having read them in pages of two.
func (s *service) listed(query string) string {
	s.t.Helper()
	var ids []string
	for after := ""; ; {
		page := as[actors.Page](s.call("GET /v1/sessions?limit=2&after="+url.QueryEscape(after)+"&"+query, "").is(200))
		for _, session := range page.Sessions {
			ids = append(ids, session.ID)
		}
		if after = page.Next; after == "" {
			return strings.Join(ids, " ")
		}
	}
}

func TestSessionsAreFoundByStateLabelsLineageAndRecency(t *testing.T) {
	t.Parallel()
	s, node := startWaiting(t, httpapi.Config{})
	s.call("POST /v1/sessions/b/configure", `{"title":"Lost parcel","labels":{"team":"red","link":"https://x/?a=1,2"}}`).is(200)
	s.ask("b", "hello")
	node.Advance(time.Second)
	s.call("POST /v1/sessions/b/fork", `{"to":"c"}`).is(200)
	s.call("POST /v1/sessions/c/configure", `{"labels":{"link":""}}`).is(200)
	node.Advance(time.Second)
	s.call("POST /v1/sessions/a/messages", `{"text":"sign"}`).is(202)
	s.follow("a", "").until(messages.EventWaiting)

	for query, want := range map[string]string{
		"": "a b c", "state=&order=id": "a b c", "order=recent": "a c b", "state=awaiting_result": "a", "state=idle&order=recent": "c b",
		"search=PARCEL+lost": "b c", "search=parcel+https": "b", "search=m:red&order=recent": "c b", "search=a": "a b c", "search=+": "a b c", "search=nowhere": "",
		"label=team:red": "b c", "label=team:blue": "", "forkOf=b": "c", "parent=b": "",
		"label=team:red&label=" + url.QueryEscape("link:https://x/?a=1,2"): "b",
	} {
		equal(t, query, s.listed(query), want)
	}
	b := as[actors.Page](s.call("GET /v1/sessions?after=a", "")).Sessions[0]
	equal(t, "the item", fmt.Sprint(b.State, " ", b.Title, " ", b.Labels["team"], " ", b.Size > 0), "idle Lost parcel red true")
}

func TestACallerWhoMayOnlyListLearnsNothingFromTheIndex(t *testing.T) {
	t.Parallel()
	s, _ := startWaiting(t, refusing(httpapi.Find))
	s.call("POST /v1/sessions/a/configure", `{"title":"secret","labels":{"team":"secret"}}`).is(200)
	if body := s.call("GET /v1/sessions", "").is(200).body; strings.Contains(body, "secret") || !strings.Contains(body, `"id":"a"`) {
		t.Errorf("the list is %s", body)
	}
	for _, query := range []string{"state=idle", "label=team:secret", "parent=a", "forkOf=a", "order=recent"} {
		s.call("GET /v1/sessions?"+query, "").fails(403, `"find"`)
	}
}

func TestAStoreWithoutAnIndexListsButRefusesFiltersByName(t *testing.T) {
	t.Parallel()
	s, _ := start(t, echoing, httpapi.Config{}, actortest.Configure(func(config *actors.Config) {
		config.Store = struct{ persistence.Store }{memstore.New()}
	}))
	for _, id := range []string{"a", "b", "c"} {
		s.ask(id, "hello")
	}
	equal(t, "the sessions", s.listed(""), "a b c")
	for name, value := range map[string]string{"state": "idle", "label": "a:b", "parent": "a", "forkOf": "a", "order": "recent"} {
		s.call("GET /v1/sessions?"+name+"="+value, "").fails(501, `"`+name+`"`)
	}
	s.call("POST /v1/sessions/a/messages", `{"text":"x","cron":"@daily"}`).fails(501, "timer")
}

func TestTheTranscriptComesInPages(t *testing.T) {
	t.Parallel()
	s, _ := start(t, echoing, httpapi.Config{})
	s.ask("a", "one")
	s.ask("a", "two")
	newest := s.rows("a/transcript?order=recent&limit=3")
	equal(t, "the first page", fmt.Sprint(len(newest), " ", messages.Text(newest[0])), "3 re: two")
	s.ask("a", "three") // which does not shift the pages
	after := url.QueryEscape(newest[2].Head().ID)
	rest := s.rows("a/transcript?order=recent&limit=3&after=" + after)
	equal(t, "the last page", fmt.Sprint(len(rest), " ", messages.Text(rest[0])), "1 one")
	equal(t, "the next row forward", messages.Text(s.rows("a/transcript?limit=1&after=" + after)[0]), "two")
	s.call("GET /v1/sessions/a/transcript?after=nowhere", "").fails(404, "nowhere")
}

// newerStore holds only logs that a later version wrote.
type newerStore struct{ persistence.Store }

func (newerStore) Read(context.Context, string, arena.ID) (persistence.Log, error) {
	return persistence.Log{}, persistence.ErrTooNew
}

func TestASessionThatIsTooNewIsLeftToAnotherNode(t *testing.T) {
	t.Parallel()
	s, _ := start(t, echoing, httpapi.Config{}, actortest.Configure(func(config *actors.Config) { config.Store = newerStore{memstore.New()} }))
	equal(t, "the kind", s.call("GET /v1/sessions/a", "").fails(503, "").Kind, messages.ErrTooNew)
}
