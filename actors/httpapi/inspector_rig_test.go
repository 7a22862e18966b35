package httpapi_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// inspector is a browser, and a server whose model does what a message's first word says.
type inspector struct {
	t       *testing.T
	browser *tab
	service *service
	// proceed and finish let the answers to "stream" and "essay" go on.
	proceed, finish chan struct{}
	isKeyFixed      atomic.Bool
	// meddler sees each request first, and reports whether it has answered it.
	meddler atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]

	mu    sync.Mutex
	posts []string // the last segment of the path of each, in this step
}

var (
	essay = strings.Repeat("word ", 29_999) + "end"
	// worthSummarising is long enough for a summary to save something.
	worthSummarising = strings.Repeat("early ", 500)
)

func openInspector(t *testing.T) *inspector {
	in := &inspector{t: t, browser: openBrowser(t), proceed: make(chan struct{}), finish: make(chan struct{})}
	echo := actors.NewTool("echo", "Says it back.", func(_ context.Context, in struct{ Text string }) (string, error) { return in.Text, nil })
	sign := actors.Tool{Name: "sign", Deferred: true, TrustResult: true, WaitTimeout: time.Hour}
	agent := actors.Agent{
		Model: door.Model{MinBackoff: time.Hour, MaxBackoff: time.Hour, ContextWindow: 1_000_000, Prices: door.Prices{Input: 2, Output: 10}},
		Tools: []actors.Tool{echo, sign, actors.Subagent{Name: "delegate"}.Tool()}, System: "Be brief.",
		NeedsApproval: func(call messages.ToolCall) bool { return call.Name == "echo" },
	}
	node := actortest.Start(t, agent, in.reply)
	in.service = serve(t, node.Actors(), httpapi.Config{}, func(server *httptest.Server) {
		server.Config.Handler = in.watch(server.Config.Handler)
	})
	return in
}

func (in *inspector) reply(r doortest.Request) doortest.Reply {
	last := r.Last()
	word, rest, _ := strings.Cut(last.Text, " ")
	echo := func(text string) doortest.Call {
		return doortest.Call{Name: "echo", Arguments: encode(struct{ Text string }{text})}
	}
	pause := func(at int, until chan struct{}) func(int) {
		return func(sent int) {
			if sent == at {
				await(r.Context(), until)
			}
		}
	}
	switch {
	case word == "stream":
		return doortest.Reply{Reasoning: "thinking", Text: "one two three four", Chunk: 8, Usage: doortest.Usage{Input: 1000, CacheRead: 750}, Pace: pause(2, in.proceed)}
	case word == "essay":
		return doortest.Reply{Text: essay, Chunk: 5, Pace: pause(29_999, in.finish)}
	case word == "overload":
		return doortest.Reply{Text: "partial and never finished", Fault: doortest.StreamError(doortest.Overloaded, 1)}
	case word == "defer":
		return doortest.Use("sign", "{}")
	case word == "delegate":
		return doortest.Use("delegate", encode(map[string]string{"task": rest}))
	case word == "fail", strings.Contains(last.Text, "bad key") && !in.isKeyFixed.Load():
		return doortest.Reply{Fault: doortest.HTTPError(doortest.Auth)}
	case word == "say":
		return doortest.Say(rest)
	case word == "call":
		return doortest.Use("echo", rest)
	case word == "use":
		return doortest.Reply{Reasoning: markup, Calls: []doortest.Call{echo(rest)}}
	case word == "twice":
		return doortest.Reply{Calls: []doortest.Call{echo("first"), echo("second")}}
	case word == "Summarise":
		return doortest.Say("the summary")
	case len(last.Text) > 400:
		return doortest.Say("that was long")
	}
	return holding(nil)(r)
}

func (in *inspector) watch(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isBrowser := r.Header.Get("Sec-Fetch-Mode") != ""; isBrowser {
			if r.Method != http.MethodGet {
				in.mu.Lock()
				in.posts = append(in.posts, r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:])
				in.mu.Unlock()
			}
			if meddle := in.meddler.Load(); meddle != nil && (*meddle)(w, r) {
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// refuse answers the browser's requests for paths that have an ending, until the step is over or mend is called.
func (in *inspector) refuse(ending string, status int) {
	in.meddler.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, ending) {
			return false
		}
		w.WriteHeader(status)
		return true
	}))
}

func (in *inspector) mend() { in.meddler.Store(nil) }

// posted returns the commands that the browser has sent in this step.
func (in *inspector) posted() string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return strings.Join(in.posts, " ")
}

// step runs a subtest in a session of its own. The steps share the tab and its token.
func (in *inspector) step(name, session string, run func(t *testing.T, s *service, b *tab)) {
	in.t.Run(name, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*patience) // a step has many waits
		defer cancel()
		defer in.mend()
		b, s := &tab{t, in.browser.ctx}, *in.service
		s.t, s.ctx = t, ctx
		in.mu.Lock()
		in.posts = nil
		in.mu.Unlock()
		b.open(session)
		run(t, &s, b)
	})
}

func (b *tab) open(session string) {
	b.t.Helper()
	b.eval("location.hash = " + encode("session="+url.QueryEscape(session)))
	b.until(`document.getElementById("title").textContent === ` + encode(session))
	b.misses("#state", "loading")
}

func (s *service) send(session, text string) {
	s.t.Helper()
	s.call("POST /v1/sessions/"+session+"/messages", encode(messages.Send{Text: text})).is(202)
}
