package httpapi_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	token  = "open-sesame"
	prefix = "/team/agents"
	// patience bounds every wait. Only a test that fails reaches it.
	patience = 2 * time.Minute
)

// service is a handler on loopback, mounted under prefix, and a client of it.
type service struct {
	t      testing.TB
	ctx    context.Context
	server *httptest.Server
	url    string
}

func serve(t testing.TB, node *actors.Node, config httpapi.Config, adjust ...func(*httptest.Server)) *service {
	t.Helper()
	if config.Authorize == nil && config.Permit == nil {
		config.Token = token
	}
	handler, err := httpapi.New(node, config)
	check(t, err)
	server := httptest.NewUnstartedServer(http.StripPrefix(prefix, handler))
	for _, change := range adjust {
		change(server)
	}
	if server.EnableHTTP2 {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return &service{t: t, ctx: ctx, server: server, url: server.URL + prefix}
}

// start serves a node that has no tools.
func start(t testing.TB, script doortest.Script, config httpapi.Config, options ...actortest.Option) (*service, *actortest.Node) {
	t.Helper()
	node := actortest.Start(t, actors.Agent{}, script, options...)
	return serve(t, node.Actors(), config), node
}

func overHTTP2(server *httptest.Server) { server.EnableHTTP2 = true }

// smallBuffers makes a write block as soon as the caller stops reading.
func smallBuffers(server *httptest.Server) {
	server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		_ = conn.(*net.TCPConn).SetWriteBuffer(4096)
		return ctx
	}
}

func echoing(r doortest.Request) doortest.Reply { return doortest.Say("re: " + r.Last().Text) }

// holding is echoing, except that it answers "hold" only once release is closed.
func holding(release <-chan struct{}) doortest.Script {
	return func(r doortest.Request) doortest.Reply {
		if r.Last().Text == "hold" {
			await(r.Context(), release)
		}
		return echoing(r)
	}
}

func await(ctx context.Context, done <-chan struct{}) {
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// request takes "METHOD path", and headers as names and values in turn. An empty value removes one.
func (s *service) request(line string, body io.Reader, headers ...string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.ctx, method, s.url+path, body)
	check(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			request.Header.Del(headers[i])
		}
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request
}

type answer struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

func (s *service) call(line, body string, headers ...string) answer {
	s.t.Helper()
	return s.do(s.request(line, strings.NewReader(body), headers...))
}

// do also holds every answer to the OpenAPI document.
func (s *service) do(request *http.Request) answer {
	s.t.Helper()
	response, err := s.server.Client().Do(request)
	check(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(s.t, err)
	got := answer{s.t, response.StatusCode, response.Header, string(body)}
	conforms(s.t, request, got)
	return got
}

func (a answer) is(status int) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("got %d %.500s, want %d", a.status, a.body, status)
	}
	return a
}

func (a answer) fails(status int, detail string) httpapi.Problem {
	a.t.Helper()
	problem := as[httpapi.Problem](a.is(status))
	contains(a.t, "the problem's detail", problem.Detail, detail)
	return problem
}

func as[T any](a answer) (body T) {
	a.t.Helper()
	check(a.t, json.Unmarshal([]byte(a.body), &body))
	return body
}

func (s *service) ask(session, text string) messages.Result {
	s.t.Helper()
	return as[messages.Result](s.call("POST /v1/sessions/"+session+"/messages?wait=true", encode(messages.Send{Text: text})).is(200))
}

func (s *service) rows(path string) []messages.Message {
	s.t.Helper()
	rows, err := messages.ReadRows(strings.NewReader(s.call("GET /v1/sessions/"+path, "").is(200).body))
	check(s.t, err)
	return rows
}

func (s *service) texts(session string) string {
	s.t.Helper()
	var texts []string
	for _, row := range s.rows(session + "/transcript") {
		texts = append(texts, messages.Text(row))
	}
	return strings.Join(texts, " | ")
}

// awaitMetric waits until /metrics has a line.
func (s *service) awaitMetric(line string) {
	s.t.Helper()
	for !strings.Contains(s.call("GET /metrics", "").is(200).body, "\n"+line+"\n") {
		time.Sleep(10 * time.Millisecond)
	}
}

// stream is a client of server-sent events.
type stream struct {
	t      testing.TB
	body   io.Closer
	lines  *bufio.Reader
	lastID string
}

func (s *service) follow(session, lastID string) *stream {
	s.t.Helper()
	return s.open(s.request("GET /v1/sessions/"+session+"/events", nil, "Last-Event-ID", lastID))
}

func (s *service) open(request *http.Request) *stream {
	s.t.Helper()
	response, err := s.server.Client().Do(request) //nolint:bodyclose // by stream.close, or when the request's context ends
	check(s.t, err)
	if got := response.Header.Get("Content-Type"); response.StatusCode != http.StatusOK || got != "text/event-stream" {
		s.t.Fatalf("the stream began with %s, %s", response.Status, got)
	}
	return &stream{t: s.t, body: response.Body, lines: bufio.NewReader(response.Body), lastID: request.Header.Get("Last-Event-ID")}
}

func (s *stream) close() { _ = s.body.Close() }

// read returns the next whole event. As in a browser, an id counts only once its event is complete.
func (s *stream) read() (event messages.Event, data string, err error) {
	id, name := s.lastID, ""
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			return event, "", err
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case field == "id":
			id = value
		case field == "event":
			name = value
		case field == "data":
			data = value
		case line == "\n" && data != "":
			s.lastID = id
			if err = json.Unmarshal([]byte(data), &event); err == nil && (string(event.Kind) != name || string(event.Cursor) != id) {
				err = fmt.Errorf("event %q with id %q holds %.200s", name, id, data)
			}
			return event, data, err
		}
	}
}

func (s *stream) next() messages.Event {
	s.t.Helper()
	event, data, err := s.read()
	check(s.t, err)
	if len(data) < 1<<16 {
		validate(s.t, "Event", data)
	}
	return event
}

// until returns the next event of a kind, and the text deltas before it.
func (s *stream) until(kind messages.EventKind) (messages.Event, string) {
	s.t.Helper()
	var text strings.Builder
	for {
		switch event := s.next(); event.Kind {
		case kind:
			return event, text.String()
		case messages.EventText:
			text.WriteString(event.Text)
		}
	}
}

func encode[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.500s, want %.500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contains(t testing.TB, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s: %.2000q lacks %q", what, got, want)
	}
}
