package chat_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/agui"
	"github.com/quire/quire/actors/aisdk"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// protocol writes the bodies of one client. The official clients are driven by the tests of cmd/node.
type protocol struct {
	name string
	open func(*actors.Node, httpapi.Config) (http.Handler, error)
	// The rest are formats. body takes the session, the messages and more keys.
	body, message, file string
	approval, result    string // in place of body, with the session and the call
	regenerate, edit    string // keys, for the message "1"
	// asks and fails are in the answer that waits for an approval, and in that of a failure.
	asks, fails string
}

var protocols = []protocol{{
	name: "aisdk", open: aisdk.New,
	body:       `{"id":%q,"messages":[%s]%s}`,
	message:    `{"id":%q,"role":%q,"parts":[{"type":"text","text":%q}]}`,
	file:       `{"id":"1","role":"user","parts":[{"type":"file","url":%[1]q,"filename":"a.bin"},{"type":"text","text":"see"}]}`,
	approval:   `{"id":%q,"messages":[{"id":"x","role":"assistant","parts":[{"type":"tool-pay","toolCallId":%[2]q,"state":"approval-responded","input":{"cents":999},"approval":{"id":%[2]q,"approved":true}}]}]}`,
	result:     `{"id":%q,"messages":[{"id":"x","role":"assistant","parts":[{"type":"tool-pay","toolCallId":%q,"state":"output-available","output":"made up"}]}]}`,
	regenerate: `,"trigger":"regenerate-message","messageId":"old"`, edit: `,"messageId":"1"`,
	asks: "tool-approval-request", fails: `"type":"error"`,
}, {
	name: "agui", open: agui.New,
	body:       `{"threadId":%q,"runId":"r","messages":[%s]%s}`,
	message:    `{"id":%q,"role":%q,"content":%q}`,
	file:       `{"id":"1","role":"user","content":[{"type":"document","source":{"type":"url","value":%[1]q},"metadata":{"filename":"a.bin"}},{"type":"text","text":"see"}]}`,
	approval:   `{"threadId":%q,"runId":"r","messages":[],"resume":[{"interruptId":%q,"status":"resolved","payload":{"approved":true}}]}`,
	result:     `{"threadId":%q,"runId":"r","messages":[{"id":"x","role":"tool","toolCallId":%q,"content":"made up"}]}`,
	regenerate: `,"forwardedProps":{"regenerate":true}`, edit: `,"forwardedProps":{"edit":true}`,
	asks: `"type":"interrupt"`, fails: "RUN_ERROR",
}}

// site is a handler under /chat. A user signs in by name, and has the sessions with that label.
type site struct {
	protocol
	t    *testing.T
	kit  *actortest.Node
	url  string
	user string

	grant   httpapi.Grant
	refused []httpapi.Action
	paid    atomic.Int64 // cents
	// release lets the tool "job" go on to its polls, which never end.
	release chan struct{}
}

func eachProtocol(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	for _, p := range protocols {
		t.Run(p.name, func(t *testing.T) { test(t, newSite(t, p)) })
	}
}

func newSite(t *testing.T, p protocol) *site {
	s := &site{protocol: p, t: t, user: "ann", release: make(chan struct{})}
	type payment struct {
		Cents int64 `json:"cents"`
	}
	pay := actors.NewTool("pay", "Pay.", func(_ context.Context, in payment) (string, error) {
		s.paid.Add(in.Cents)
		return "paid", nil
	})
	count := actors.NewTool("count", "Count.", func(ctx context.Context, _ struct{}) (string, error) {
		return `{"__proto__":1}`, actors.UpdateState(ctx, nil, func(state *struct{ Count int }) error { state.Count++; return nil })
	})
	report := actors.NewTool("report", "Report until cancelled.", func(ctx context.Context, _ struct{}) (string, error) {
		actors.InvocationOf(ctx).Output.Progress("Half done", 1, 2)
		<-ctx.Done()
		return "", ctx.Err()
	})
	job := actors.Tool{
		Name: "job",
		Run:  func(context.Context, json.RawMessage, *actors.Output) error { <-s.release; return actors.Pending("1") },
		Poll: func(ctx context.Context, _ string, out *actors.Output) error {
			out.Progress("Polling", 0, 0)
			<-ctx.Done()
			return actors.Pending("1")
		},
	}
	s.kit = actortest.Start(t, actors.Agent{
		System: "The secret prompt.",
		Tools: []actors.Tool{
			pay, count, report, job, {Name: "locate", Description: "Locate.", Deferred: true}, actors.Subagent{Name: "ask", Description: "Ask."}.Tool(),
			actors.Subagent{Name: "delegate", Description: "Delegate.", Background: true}.Tool(),
		},
		NeedsApproval: func(call messages.ToolCall) bool { return call.Name == "pay" },
		GuardInput: func(_ context.Context, text string) (string, error) {
			if text == "rude" {
				return "", messages.ErrBlocked.Errorf("be polite")
			}
			return strings.ReplaceAll(text, "4111", "[card]"), nil
		},
	}, model)
	s.serve(httpapi.Config{Permit: s.permit})
	return s
}

func (s *site) serve(config httpapi.Config) {
	handler, err := s.open(s.kit.Actors(), config)
	if err != nil {
		s.t.Fatal(err)
	}
	server := httptest.NewServer(http.StripPrefix("/chat", handler))
	s.t.Cleanup(server.Close)
	s.url = server.URL
}

func (s *site) permit(r *http.Request, access httpapi.Access) (httpapi.Grant, error) {
	if slices.Contains(s.refused, access.Action) {
		return httpapi.Grant{}, messages.ErrRefusal.Errorf("only staff may")
	}
	grant := s.grant
	grant.Labels = map[string]string{"user": r.Header.Get("Authorization")}
	return grant, nil
}

// model makes the calls that a message lists, as in "call pay {} & locate {}", and otherwise repeats what it was told.
func model(r doortest.Request) doortest.Reply {
	last := r.Last()
	reply := doortest.Reply{Reasoning: "Private thoughts."}
	switch list, isCalls := strings.CutPrefix(last.Text, "call "); {
	case isCalls:
		for call := range strings.SplitSeq(list, " & ") {
			name, arguments, _ := strings.Cut(call, " ")
			reply.Calls = append(reply.Calls, doortest.Call{Name: name, Arguments: arguments})
		}
	case last.Text == "fail":
		reply.Fault = doortest.HTTPError(doortest.Auth)
	case last.Text == "stall":
		reply.Text, reply.Fault = "Half an answer.", doortest.Stall(3, 0)
	default:
		reply.Text = "heard: " + last.Text
	}
	return reply
}

func (s *site) begin(line, body string) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+s.user)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	return response
}

// call takes "METHOD path", and returns the whole answer.
func (s *site) call(want int, line, body string) string {
	s.t.Helper()
	response := s.begin(line, body)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != want {
		s.t.Fatalf("%s %.300s: got %d %.2000s (%v), want %d", line, body, response.StatusCode, answer, err, want)
	}
	return string(answer)
}

func (s *site) post(want int, body string) string {
	s.t.Helper()
	return s.call(want, "POST /chat", body)
}

// text is the body of one message to the session "s".
func (s *site) text(id, text, keys string) string {
	return fmt.Sprintf(s.body, "s", fmt.Sprintf(s.message, id, "user", text), keys)
}

func (s *site) say(id, text string) string { s.t.Helper(); return s.post(200, s.text(id, text, "")) }

// stall starts a turn that never ends, and returns its answer once that has begun.
func (s *site) stall(id string) io.ReadCloser { return s.sayUntil(id, "stall", "Half") }

func (s *site) sayUntil(id, text, awaited string) io.ReadCloser {
	response := s.begin("POST /chat", s.text(id, text, ""))
	s.t.Cleanup(func() { _ = response.Body.Close() })
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if strings.Contains(lines.Text(), awaited) {
			return response.Body
		}
	}
	s.t.Fatal("the answer ended")
	return nil
}

// history is what a page that has just loaded is given.
func (s *site) history() string {
	s.t.Helper()
	if s.name == "aisdk" {
		return s.call(200, "GET /chat/s/messages", "")
	}
	return s.post(200, fmt.Sprintf(s.body, "s", "", ""))
}

func (s *site) status() actors.Status { return s.kit.Session("s").Status() }

func (s *site) holds(want ...string) {
	s.t.Helper()
	var got []string
	for _, row := range s.kit.Session("s").Transcript() {
		got = append(got, messages.Text(row))
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("the session holds\n%q, want\n%q", got, want)
	}
}

// said joins the deltas of an answer.
func said(answer string) (text string) {
	for line := range strings.Lines(answer) {
		var event struct{ Delta string }
		_ = json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), &event)
		text += event.Delta
	}
	return text
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
