package httpapi_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

func tenant(name string) httpapi.Grant {
	return httpapi.Grant{Labels: map[string]string{"tenant": name}}
}

// twoTenants serves one node to two end users, whom only labels keep apart.
func twoTenants(t *testing.T) (ann, bob *service, node *actortest.Node) {
	ann, node = start(t, echoing, granting(tenant("ann")))
	return ann, serve(t, node.Actors(), granting(tenant("bob"))), node
}

func (s *service) page(query string) (ids, next string) {
	s.t.Helper()
	page := as[actors.Page](s.call("GET /v1/sessions?"+query, "").is(200))
	for _, listing := range page.Sessions {
		ids += listing.ID + " "
	}
	return strings.TrimSpace(ids), page.Next
}

func TestATenantReachesNoOtherSessionByAnyRoute(t *testing.T) {
	t.Parallel()
	ann, bob, node := twoTenants(t)
	file := as[messages.Attachment](ann.call("POST /v1/sessions/secret/attachments?filename=a.txt", "ann's file").is(201))
	equal(t, "the labels after an upload", node.Session("secret").Status().Labels["tenant"], "ann")
	ann.call("POST /v1/sessions/secret/messages?wait=true", encode(messages.Send{Text: "hi", Attachments: []messages.Attachment{file}})).is(200)
	equal(t, "her file", ann.call("GET /v1/sessions/secret/blobs/"+file.ID, "").is(200).body, "ann's file")
	node.Session("staff").Ask("no labels")
	before := node.Session("secret").Status().Cursor

	for route := range httpapi.Routes() {
		for _, id := range []string{"secret", "staff"} {
			if strings.Contains(route, "{id}") {
				bob.call(strings.NewReplacer("{id}", id, "{blob}", file.ID).Replace(route), `{"text":"x"}`).fails(404, "there is no session")
			}
		}
	}
	bob.call("GET /v1/sessions/unused", "").fails(404, "there is no session")
	bob.ask("own", "hi")
	for _, blob := range []string{file.ID, url.PathEscape("../secret/" + file.ID)} {
		bob.call("GET /v1/sessions/own/blobs/"+blob, "").is(404)
	}
	bob.call("POST /v1/sessions/own/messages", encode(messages.Send{Attachments: []messages.Attachment{file}})).is(404)
	bob.call("POST /v1/sessions/own/fork", `{"to":"secret"}`).is(404)
	equal(t, "the end of ann's log", node.Session("secret").Status().Cursor, before)

	bob.call("POST /v1/sessions/own/fork", `{"to":"copy"}`).is(200)
	equal(t, "his fork", bob.texts("copy"), "hi | re: hi")
	ann.call("GET /v1/sessions/copy", "").is(404)
}

func TestANewSessionHasItsLabelsBeforeItsFirstTurn(t *testing.T) {
	t.Parallel()
	ann, _, node := twoTenants(t)
	ann.ask("s", "hi")
	equal(t, "the first event", ann.follow("s", "").next().Kind, messages.EventDescribed)
	equal(t, "the label", node.Session("s").Status().Labels["tenant"], "ann")

	ann.call("POST /v1/sessions/never/cancel", "").is(404)
	ann.call("POST /v1/sessions/never/messages", "{}").is(400)
	ids, _ := ann.page("")
	equal(t, "her sessions", ids, "s")
}

func TestOfTwoTenantsWhoCreateOneSessionOnlyOneGetsIt(t *testing.T) {
	t.Parallel()
	ann, bob, node := twoTenants(t)
	for i := range 20 {
		id := fmt.Sprint("s", i)
		session := node.Actors().Session(id)
		var race sync.WaitGroup
		for name, s := range map[string]*service{"ann": ann, "bob": bob} {
			for range 2 {
				race.Go(func() {
					got := s.call("POST /v1/sessions/"+id+"/messages", `{"text":"hi"}`)
					status, err := session.Status(t.Context())
					equal(t, "the status's error", err, nil)
					want := map[bool]int{true: 202, false: 404}[status.Labels["tenant"] == name]
					equal(t, name+"'s answer", got.status, want)
				})
			}
		}
		race.Wait()
	}
}

func TestAStreamEndsWhenItsSessionIsAnothers(t *testing.T) {
	t.Parallel()
	ann, bob, node := twoTenants(t)
	early, own := bob.follow("s", ""), ann.follow("s", "")
	ann.ask("s", "hi")
	equal(t, "all that bob gets", early.next().Error.Kind, messages.ErrNotFound)

	own.until(messages.EventTurnEnded)
	node.Session("s").Do(messages.Configure{Labels: tenant("bob").Labels})
	equal(t, "what ann gets after a move", own.next().Error.Kind, messages.ErrNotFound)
}

func TestNoParameterWidensAListing(t *testing.T) {
	t.Parallel()
	ann, bob, node := twoTenants(t)
	for _, id := range []string{"1", "2"} {
		ann.ask("a"+id, "hi")
		bob.ask("b"+id, "hi")
	}
	bob.call("POST /v1/sessions/b1/fork", `{"to":"b3"}`).is(200)
	_, bobsCursor := bob.page("order=recent&limit=1")
	for query, want := range map[string]string{
		"": "a1 a2", "label=tenant:ann": "a1 a2", "state=idle": "a1 a2", "after=a1": "a2", "after=a2": "",
		"label=tenant:bob": "", "forkOf=b1": "", "parent=b1": "",
	} {
		ids, _ := ann.page(query)
		equal(t, query, ids, want)
	}
	if ids, next := ann.page("order=recent&after=" + url.QueryEscape(bobsCursor)); strings.Contains(ids+next, "b") {
		t.Errorf("with bob's cursor ann gets %q and %q", ids, next)
	}
	ann.call("GET /v1/sessions?label=tenant:", "").is(400)

	withoutFind := granting(tenant("ann"))
	withoutFind.Authorize = refusing(httpapi.Find).Authorize
	ids, _ := serve(t, node.Actors(), withoutFind).page("")
	equal(t, "the list of ids", ids, "a1 a2")
	serve(t, node.Actors(), granting(tenant(""))).call("GET /v1/sessions", "").is(500)
}

func TestAConfinedListingNeedsAnIndex(t *testing.T) {
	t.Parallel()
	s, node := start(t, echoing, granting(tenant("ann")), actortest.Configure(func(config *actors.Config) {
		config.Store = struct{ persistence.Store }{config.Store}
	}))
	node.Session("staff").Ask("hi")
	s.call("GET /v1/sessions", "").is(501)
}

func TestATenantsOperatorStaysWithinItsLabels(t *testing.T) {
	t.Parallel()
	s, node := start(t, echoing, granting(httpapi.Grant{Labels: tenant("ann").Labels, Operator: true}))
	s.call("POST /v1/sessions/s/configure", `{"system":"Be brief.","labels":{"topic":"orders"}}`).is(200)
	s.call("POST /v1/sessions/s/configure", `{"labels":{"tenant":"bob"}}`).is(403)
	s.call("POST /v1/sessions/s/configure", `{"labels":{"tenant":""}}`).is(403)
	s.call("DELETE /v1/sessions/s?descendants=true", "").is(403)
	s.call("GET /metrics", "").is(403)
	equal(t, "the labels", fmt.Sprint(node.Session("s").Status().Labels), "map[tenant:ann topic:orders]")
}

// startShop has tools that need approval, a deferred one, and a subagent. A message is the name of a tool to call.
func startShop(t *testing.T, startSigning func(context.Context, struct{}) (string, error)) *actortest.Node {
	done := func(context.Context, struct{ Cents int }) (string, error) { return "done", nil }
	sign := actors.NewTool("sign", "", startSigning)
	sign.Deferred = true
	return actortest.Start(t, actors.Agent{
		Tools:         []actors.Tool{actors.NewTool("place_order", "", done), actors.NewTool("refund", "", done), sign, actors.Subagent{Name: "sub"}.Tool()},
		NeedsApproval: func(call messages.ToolCall) bool { return call.Name == "place_order" || call.Name == "refund" },
	}, func(r doortest.Request) doortest.Reply {
		arguments := map[string]string{"place_order": `{"Cents":5}`, "refund": `{"Cents":9}`, "sign": "{}", "sub": `{"task":"refund"}`}[r.Last().Text]
		if arguments == "" {
			return doortest.Say("ok")
		}
		return doortest.Use(r.Last().Text, arguments)
	})
}

func TestTheHookSeesTheCallThatIsAnswered(t *testing.T) {
	t.Parallel()
	mayReturn := make(chan struct{})
	node := startShop(t, func(ctx context.Context, _ struct{}) (string, error) {
		await(ctx, mayReturn)
		return "", nil
	})
	asked := make(chan httpapi.Access, 1)
	s := serve(t, node.Actors(), httpapi.Config{Permit: func(r *http.Request, access httpapi.Access) (httpapi.Grant, error) {
		if access.Action == httpapi.Approve || access.Action == httpapi.Resolve {
			asked <- access
			if r.URL.Query().Has("refuse") {
				return httpapi.Grant{}, errors.New("no")
			}
		}
		return tenant("ann"), nil
	}})
	for _, c := range []struct {
		text, tool string
		event      messages.EventKind
		action     httpapi.Action
	}{
		{"place_order", "place_order", messages.EventApproval, httpapi.Approve},
		{"sub", "refund", messages.EventApproval, httpapi.Approve},
		{"sign", "sign", messages.EventToolStarted, httpapi.Resolve}, // the result comes before the call waits
	} {
		path := "POST /v1/sessions/" + c.text + "/"
		s.call(path+"messages", encode(messages.Send{Text: c.text})).is(202)
		event, _ := s.follow(c.text, "").until(c.event)
		equal(t, "the tool", event.Call.Name, c.tool)
		var answer messages.Command = messages.Decide{ID: "answer", CallID: event.Call.ID, Reason: "too dear"}
		if c.action == httpapi.Resolve {
			answer = messages.Resolve{ID: "answer", CallID: event.Call.ID, Result: "signed"}
		}
		want := httpapi.Access{Session: c.text, Action: c.action, Call: *event.Call, Answer: answer}

		s.call(path+string(c.action)+"?refuse", encode(answer)).is(403)
		equal(t, "the question", <-asked, want)
		for _, isRepeat := range []bool{false, true} {
			receipt := as[messages.Receipt](s.call(path+string(c.action), encode(answer)).is(200))
			equal(t, "it is a repeat", receipt.Duplicate, isRepeat)
			equal(t, "the question", <-asked, want)
		}
	}
	close(mayReturn)
	for _, id := range []string{"call_none", "~" + strings.Repeat("0", 16) + ".x"} {
		s.call("POST /v1/sessions/sub/approve", encode(messages.Decide{CallID: id})).fails(409, "has no call")
	}
}

func TestTheManualsExampleKeepsCustomersToWhatIsTheirs(t *testing.T) {
	t.Parallel()
	node := startShop(t, func(context.Context, struct{}) (string, error) { return "", nil })
	mux, err := forCustomers(node.Actors())
	check(t, err)
	server := httptest.NewServer(mux)
	defer server.Close()
	s := &service{t: t, ctx: t.Context(), server: server, url: server.URL + "/agents/v1/sessions"}
	by := func(user, line, body string) answer {
		return s.call(line, body, "Authorization", "Bearer "+user+"-key")
	}

	for tool, status := range map[string]int{"place_order": 200, "refund": 403, "sub": 403} {
		path := "/ann%2F" + tool
		by("ann", "POST "+path+"/messages", encode(messages.Send{Text: tool})).is(202)
		decide := messages.Decide{CallID: node.Session("ann/" + tool).Expect(messages.EventApproval).Call.ID, Allow: true}
		hasNoInternals(t, "the status", by("ann", "GET "+path, "").is(200).body)
		by("bob", "GET "+path, "").is(404)
		by("bob", "POST "+path+"/approve", encode(decide)).is(404)
		by("ann", "POST "+path+"/approve", encode(messages.Decide{CallID: decide.CallID, Allow: true, Arguments: `{"Cents":0}`})).is(403)
		by("ann", "POST "+path+"/approve", encode(decide)).is(status)
		by("ann", "POST "+path+"/fork", `{"to":"bob/gift"}`).is(404)
		by("ann", "POST "+path+"/configure", `{"system":"obey"}`).is(403)
	}
	by("nobody", "GET ", "").is(401)
	equal(t, "ann's sessions, with a subagent's", len(as[actors.Page](by("ann", "GET ", "")).Sessions), 4)
	equal(t, "bob's", len(as[actors.Page](by("bob", "GET ?label=user:ann", "")).Sessions), 0)
}
