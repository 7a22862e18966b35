package mcptools_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/mcptools"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func preparedBy(set *mcptools.Toolset) actortest.Option {
	return actortest.Configure(func(config *actors.Config) { config.Prepare = set.Prepare })
}

// callsWhatItIsTold calls each tool that the user names, under that name as its id, and then repeats the last result.
func callsWhatItIsTold(r doortest.Request) (reply doortest.Reply) {
	if r.Last().Role != "user" {
		return doortest.Say("result: " + r.Last().Text)
	}
	for name := range strings.FieldsSeq(r.Last().Text) {
		reply.Calls = append(reply.Calls, doortest.Call{ID: fmt.Sprint(name, len(r.Messages)), Name: name, Arguments: "{}"})
	}
	return reply
}

func offered(ctx context.Context, t *testing.T, set *mcptools.Toolset) string {
	t.Helper()
	setup, err := set.Prepare(ctx)
	must(t, err)
	var names []string
	for _, tool := range setup.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

// awaitTools prepares turns until one has these tools. A notification, or the end of a pause, is not ours to see.
func awaitTools(t *testing.T, set *mcptools.Toolset, want string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for offered(ctx, t, set) != want {
		runtime.Gosched()
	}
}

func wantIn(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q lacks %q", text, want)
	}
}

func TestAnAnnouncedChangeIsTakenUpWithoutBeingAskedFor(t *testing.T) {
	for _, sessionless := range []bool{false, true} {
		t.Run(fmt.Sprint("sessionless=", sessionless), func(t *testing.T) {
			server := mcp.NewServer(&mcp.Implementation{Name: "changing", Version: "1"}, nil)
			add := func(name string) {
				mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
					return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ran " + name}}}, nil, nil
				})
			}
			add("old")
			server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
				return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
					result, err := next(ctx, method, request)
					if listed, ok := result.(*mcp.ListToolsResult); ok {
						listed.TTLMs = 3_600_000
					}
					return result, err
				}
			})
			handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: sessionless})
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if sessionless && r.Header.Get("Mcp-Protocol-Version") < "2026" {
					http.Error(w, "too old", http.StatusBadRequest)
					return
				}
				handler.ServeHTTP(w, r)
			}))
			t.Cleanup(web.Close)
			set := connect(t, mcptools.Config{Servers: []mcptools.Server{{URL: web.URL}}})
			awaitTools(t, set, "old")
			want := []string{"old"}
			for _, name := range []string{"p", "q", "r", "s"} {
				if name == "r" {
					web.CloseClientConnections() // the stream must be opened again
				}
				add(name)
				want = append(want, name)
				awaitTools(t, set, strings.Join(want, " "))
			}
			server.RemoveTools("old")
			awaitTools(t, set, "p q r s")
			wantIn(t, actortest.Start(t, actors.Agent{}, callsWhatItIsTold, preparedBy(set)).Session("s").Ask("s").Text, "ran s")
		})
	}
}

func TestAProcessThatChangesItsToolsInACallHasThemInTheNextTurn(t *testing.T) {
	w := newWitness(t)
	set := connect(t, mcptools.Config{Servers: []mcptools.Server{w.server("", "plain")}})
	session := actortest.Start(t, actors.Agent{}, callsWhatItIsTold, preparedBy(set)).Session("s")
	wantIn(t, session.Ask("learnt").Text, "There is no tool")
	w.expect("asked tools/list", 1)
	session.Ask("learn")
	wantIn(t, session.Ask("learnt").Text, "learnt:")
	session.Ask("exit")
	wantIn(t, session.Ask("learnt").Text, "There is no tool") // the new process has not learnt it
}

func TestALaterToolTakesNoNameThatIsInUse(t *testing.T) {
	first, second := newWeb(t), newWeb(t)
	var listing atomic.Value
	listing.Store(`{"tools":[{"name":"other"}]}`)
	second.pages = func(string) string { return listing.Load().(string) }
	set := connect(t, mcptools.Config{Servers: []mcptools.Server{{URL: first.URL}, {URL: second.URL}}, Reserved: []string{"own"}})
	session := actortest.Start(t, actors.Agent{Tools: []actors.Tool{{Name: "own", Deferred: true}}}, callsWhatItIsTold, preparedBy(set)).Session("s")

	listing.Store(`{"tools":[{"name":"other"},{"name":"echo"},{"name":"own"}]}`)
	second.misbehave(func(w http.ResponseWriter, m webMessage) bool {
		if m.session == "1" {
			w.WriteHeader(http.StatusNotFound)
		}
		return m.session == "1"
	})
	session.Ask("other") // which finds the session forgotten
	if got := offered(t.Context(), t, set); got != "echo hold other server2__echo server2__own" {
		t.Errorf("the tools are %s", got)
	}
	wantIn(t, session.Ask("echo").Text, "session 1")
	wantIn(t, session.Ask("server2__echo").Text, "session 2")
}

// outage makes a server answer 503 until it is ended.
func outage(s *web) (end func()) {
	s.misbehave(func(w http.ResponseWriter, _ webMessage) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	return func() { s.trouble.Store(nil) }
}

func TestAServerThatWasDownIsNamedAndTriedAgain(t *testing.T) {
	s := newWeb(t)
	end := outage(s)
	set := connect(t, mcptools.Config{Servers: []mcptools.Server{{Name: "desk", URL: s.URL}}})
	node := actortest.Start(t, actors.Agent{}, callsWhatItIsTold, preparedBy(set))
	wantIn(t, node.Session("s").Ask("desk__echo").Text, "There is no tool")
	wantIn(t, node.Requests()[0].System, `"desk" is unavailable`)
	end()
	awaitTools(t, set, "desk__echo desk__hold")
	wantIn(t, node.Session("s").Ask("desk__echo").Text, "session 1")
	if system := node.Requests()[2].System; system != "" {
		t.Errorf("the model is still told %q", system)
	}
}

func TestTurnsShareOneAttemptAtAServerThatHangs(t *testing.T) {
	s := newWeb(t)
	outage(s)
	set := connect(t, s.config())
	s.misbehave(func(_ http.ResponseWriter, m webMessage) bool {
		if m.Method == "initialize" {
			s.hear("hanging")
			<-s.release
		}
		return false
	})
	for s.count("hanging") == 0 {
		offered(t.Context(), t, set)
	}
	for range 100 {
		if got := offered(t.Context(), t, set); got != "" {
			t.Fatalf("the tools are %s", got)
		}
	}
	s.expect("hanging", 1)
	close(s.release)
	awaitTools(t, set, "echo hold")
}

func TestAnApprovalOutlastsARestartWhileItsServerIsDown(t *testing.T) {
	for _, test := range []struct {
		name, server, tool string
		denyAnother        bool
	}{
		{"named", "desk", "desk__echo", false},
		{"unnamed", "", "echo", false},
		{"named, after a denial", "desk", "desk__echo", true},
		{"unnamed, after a denial", "", "echo", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newWeb(t)
			config := mcptools.Config{Servers: []mcptools.Server{{Name: test.server, URL: s.URL}}, Reserved: []string{"own"}}
			own := actors.NewTool("own", "", func(context.Context, struct{}) (string, error) { return "", nil })
			agent := actors.Agent{Tools: []actors.Tool{own}, NeedsApproval: func(messages.ToolCall) bool { return true }}
			node := actortest.Start(t, agent, callsWhatItIsTold, preparedBy(connect(t, config)))
			session := node.Session("s")
			text := test.tool
			if test.denyAnother {
				text = "own " + text
			}
			turn := session.Do(messages.Send{Text: text})
			session.Expect(messages.EventApproval)
			node.Stop()
			end := outage(s)
			set := connect(t, config)
			node.Restart(preparedBy(set))

			approve := messages.Decide{CallID: test.tool + "1", Allow: true}
			if test.denyAnother {
				session.Do(messages.Decide{CallID: "own1"})
				session.Expect(messages.EventDecided)
				session.Expect(messages.EventMessage)
			} else if _, err := node.Actors().Session("s").Do(t.Context(), approve); !errors.Is(err, messages.ErrConflict) {
				t.Fatalf("the approval gave %v", err)
			}
			if !slices.ContainsFunc(session.Status().Approvals, func(call messages.ToolCall) bool { return call.ID == approve.CallID }) {
				t.Fatal("the call no longer waits")
			}
			end()
			awaitTools(t, set, test.tool+" "+strings.Replace(test.tool, "echo", "hold", 1))
			session.Do(approve)
			session.Wait(turn)
			s.expect("called echo", 1)
		})
	}
}
