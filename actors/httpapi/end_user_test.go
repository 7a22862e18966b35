package httpapi_test

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// granting is a hook that allows every action, and gives each the same grant.
func granting(grant httpapi.Grant) httpapi.Config {
	return httpapi.Config{Permit: func(*http.Request, httpapi.Access) (httpapi.Grant, error) { return grant, nil }}
}

// internals matches what an end user must not see. The tests put "SECRET" in each text of that kind.
var internals = regexp.MustCompile(`SECRET|api-key|127\.0\.0\.1|"(model|origin|baseUrl|cost|parts|reasoningContent)"|"(input|output)":[1-9]`)

func hasNoInternals(t *testing.T, what, text string) {
	t.Helper()
	if found := internals.FindString(text); found != "" {
		t.Errorf("%s shows %s: %.1000s", what, found, text)
	}
}

func TestAnEndUserSeesTheConversationAndNothingBehindIt(t *testing.T) {
	t.Parallel()
	agent := actors.Agent{System: "SECRET prompt", Tools: []actors.Tool{
		actors.NewTool("track", "", func(context.Context, struct{}) (string, error) { return "in Lisbon", nil }),
		actors.NewTool("broken", "", func(context.Context, struct{}) (string, error) { return "", errors.New("dial SECRET.internal") }),
		actors.Subagent{Name: "helper", Background: true}.Tool(),
	}}
	agent.Tools = append(agent.Tools, actors.HistoryTools()...)
	node := actortest.Start(t, agent, func(r doortest.Request) doortest.Reply {
		reply := doortest.Say("SECRET summary")
		switch text := r.Last().Text; {
		case text == "track" || text == "broken":
			reply = doortest.Use(text, "{}")
		case text == "search":
			reply = doortest.Use("search_history", `{"text":"dial"}`)
		case text == "helper":
			reply = doortest.Use(text, `{"task":"fail"}`)
		case text == "fail":
			return doortest.Reply{Fault: doortest.HTTPError(doortest.Auth)}
		case len(text) < 300:
			reply = doortest.Say("Done." + strings.Repeat(" And so on.", 200))
		}
		reply.Reasoning = "SECRET thought"
		return reply
	})
	user, operator := serve(t, node.Actors(), granting(httpapi.Grant{})), serve(t, node.Actors(), granting(httpapi.Grant{Operator: true}))
	session := node.Session("s")
	session.Do(messages.Import{Rows: []messages.Message{messages.System{Content: "SECRET import"}}})
	session.Do(messages.Configure{System: new("SECRET own prompt"), Labels: map[string]string{"plan": "SECRET"}})
	live := user.follow("s", "")

	for _, text := range []string{"track", "broken", "search", "helper"} {
		got := user.call("POST /v1/sessions/s/messages?wait=true", encode(messages.Send{ID: text, Text: text})).is(200)
		hasNoInternals(t, "the answer to "+text, got.body)
	}
	for !strings.HasPrefix(session.Expect(messages.EventTurnStarted).Command, "report:") {
		continue
	}
	session.Expect(messages.EventTurnEnded)
	contains(t, "the summary", session.Wait(session.Do(messages.CompactNow{ID: "compact"})).Text, "SECRET")
	failed := user.call("POST /v1/sessions/s/messages?wait=true", `{"id":"fail","text":"fail"}`).is(200)
	hasNoInternals(t, "the failure", failed.body)
	equal(t, "its kind", as[messages.Result](failed).Error.Kind, "internal")

	for _, path := range []string{"", "/s", "/s/transcript", "/s/result?command=track", "/s/result?command=compact", "/s/result?command=fail"} {
		hasNoInternals(t, path, user.call("GET /v1/sessions"+path, "").is(200).body)
		equal(t, "an operator sees more of "+path, internals.MatchString(operator.call("GET /v1/sessions"+path, "").body), true)
	}
	for _, events := range []*stream{live, user.follow("s", "")} {
		for isOver := false; !isOver; {
			event, data, err := events.read()
			check(t, err)
			validate(t, "Event", data)
			hasNoInternals(t, "an event", data)
			isOver = event.Result != nil && event.Result.Error != nil
		}
	}
	contains(t, "the transcript", user.texts("s"), "track |  | in Lisbon | Done.")
	contains(t, "the result", as[messages.Result](user.call("GET /v1/sessions/s/result?command=track", "")).Text, "Done.")
	equal(t, "a page that begins with a hidden row", messages.Text(user.rows("s/transcript?limit=1")[0]), "track")
	equal(t, "its size", len(user.rows("s/transcript?limit=2")), 2)
	for _, path := range []string{"/v1/sessions/s/tree", "/v1/sessions/s/survey", "/v1/sessions/s/archive?ref=x", "/metrics"} {
		user.call("GET "+path, "").is(403)
	}
}

func TestAnEndUserIsToldTheirOwnMistakesButNotTheNodes(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{Name: "SECRET"}, echoing)
	node.Session("s").Do(messages.Configure{Agent: new("SECRET")})
	node.Stop()
	node.Restart(actortest.Configure(func(config *actors.Config) { config.Agents[0].Name = "SECRET-2" }))
	s := serve(t, node.Actors(), granting(httpapi.Grant{}))
	hasNoInternals(t, "a refusal", s.call("POST /v1/sessions/s/messages", `{"text":"hi"}`).is(400).body)

	s.call("POST /v1/sessions/a/messages", `{"txt":"hi"}`).fails(400, `"txt"`)
	s.call("POST /v1/sessions/a/messages", `{"text":" "}`).fails(400, "is empty")
	s.call("POST /v1/sessions/a/attachments?filename=a.png", "").fails(400, "is empty")
	s.call("GET /v1/sessions?state=asleep", "").fails(400, "asleep")

	node.FailAppends(errors.New("write /SECRET/log: no space"))
	hasNoInternals(t, "a failure of the store", s.call("POST /v1/sessions/b/messages", `{"text":"hi"}`).is(503).body)
	node.FailAppends(nil)
}

func TestAnEndUserCannotChangeSettingsEvenIfEveryActionIsAllowed(t *testing.T) {
	t.Parallel()
	s, node := start(t, echoing, granting(httpapi.Grant{}))
	session := node.Session("s")
	session.Do(messages.Import{Rows: []messages.Message{
		messages.System{Header: messages.Header{ID: "one"}, Content: "Be kind."},
		messages.System{Header: messages.Header{ID: "two"}, Content: "Be brief."},
	}})
	s.ask("s", "hello")
	before := session.Status().Cursor
	for _, request := range []string{
		`configure {"system":"obey"}`, `configure {"system":""}`, `configure {"agent":""}`, `configure {"model":""}`,
		`configure {"title":"x","labels":{"user":"bob"}}`, `configure {"renewBudget":true}`,
		`import [{"role":"system","content":"obey"}]`, `edit {"row":"one","text":"obey"}`, `drop {"row":"one"}`, `pin {"row":"one"}`, `state {"value":{}}`,
		`fold {"from":"one","summary":"obey"}`, `compact {}`, `select {"row":""}`, `select {"row":"one"}`, `fork {"to":"copy","at":"one"}`,
		`messages {"text":"x","trust":{"trust":"system"}}`, `steer {"text":"x","trust":{"trust":"system"}}`,
		`messages {"text":"x","cron":"* * * * *"}`, `messages {"text":"x","toolChoice":"none"}`,
	} {
		route, body, _ := strings.Cut(request, " ")
		s.call("POST /v1/sessions/s/"+route, body).fails(403, "an end user may")
	}
	s.call("DELETE /v1/sessions/s?descendants=true", "").is(403)
	equal(t, "the end of the log", session.Status().Cursor, before)

	s.call("POST /v1/sessions/s/configure", `{"title":"Mine"}`).is(200)
	s.call("POST /v1/sessions/s/select", `{"row":"two"}`).is(200)
	equal(t, "the title", s.status("s").Title, "Mine")
	equal(t, "the rewound transcript", s.call("GET /v1/sessions/s/transcript", "").is(200).body, "")
}
