package doortest_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	. "github.com/quire/quire/door/doortest"
)

func start(t *testing.T, script Script, options ...Option) *Server {
	t.Helper()
	s, err := Start(script, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func newRequest(t *testing.T, s *Server, path, body string) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Anthropic-Version", "2023-06-01")
	return request
}

type response struct {
	status int
	header http.Header
	body   string
	err    error // from reading the body
}

func send(t *testing.T, request *http.Request) response {
	t.Helper()
	got, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer got.Body.Close()
	body, err := io.ReadAll(got.Body)
	return response{got.StatusCode, got.Header, string(body), err}
}

func post(t *testing.T, s *Server, path, body string) response {
	t.Helper()
	return send(t, newRequest(t, s, path, body))
}

// An api is a format with a hand-written request that uses most of it: a system
// prompt, a forced tool, a schema, an image, and two calls with their results.
type api struct {
	format     Format
	path, body string
}

func eachAPI(t *testing.T, test func(*testing.T, api)) {
	t.Helper()
	for _, a := range []api{anthropic(), chat(), responses(), gemini()} {
		t.Run(string(a.format), func(t *testing.T) { test(t, a) })
	}
}

// An edit changes the first old in a request to new. The server must then refuse it
// with a message that holds want, or accept it if want is empty.
type edit struct{ name, old, new, want string }

// with replaces the first old in the request.
func (a api) with(t *testing.T, old, replacement string) api {
	t.Helper()
	if !strings.Contains(a.body, old) {
		t.Fatalf("the request has no %s", old)
	}
	a.body = strings.Replace(a.body, old, replacement, 1)
	return a
}

func (a api) post(t *testing.T, s *Server) response {
	t.Helper()
	return post(t, s, a.path, a.body)
}

func (a api) check(t *testing.T, s *Server, edits []edit) {
	t.Helper()
	for _, e := range append(edits, edit{name: "unedited"}) {
		t.Run(e.name, func(t *testing.T) { expect(t, s, newRequest(t, s, a.path, a.with(t, e.old, e.new).body), e.want) })
	}
}

func expect(t *testing.T, s *Server, request *http.Request, refusal string) {
	t.Helper()
	before := len(s.Refusals())
	got := send(t, request)
	refusals := s.Refusals()[before:]
	switch {
	case refusal == "" && (got.status != http.StatusOK || len(refusals) != 0):
		t.Errorf("refused: %d %s", got.status, got.body)
	case refusal == "":
	case got.status != http.StatusBadRequest || len(refusals) != 1 || !strings.Contains(refusals[0].Error(), refusal):
		t.Errorf("got status %d and refusals %v, want 400 and %q", got.status, refusals, refusal)
	case !strings.Contains(find(t, got.body, "error.message"), refusal):
		t.Errorf("the body %s does not say %q", got.body, refusal)
	}
}

// find returns what lies at a dotted path in each JSON document of a body, joined.
// A path goes into every element of an array.
func find(t *testing.T, body, path string) string {
	t.Helper()
	var found strings.Builder
	var walk func(node any, path []string)
	walk = func(node any, path []string) {
		switch node := node.(type) {
		case nil:
		case []any:
			for _, item := range node {
				walk(item, path)
			}
		case map[string]any:
			if len(path) > 0 {
				walk(node[path[0]], path[1:])
			}
		default:
			if len(path) == 0 {
				fmt.Fprint(&found, node)
			}
		}
	}
	for line := range strings.Lines(body) {
		if line = strings.TrimPrefix(line, "data: "); strings.HasPrefix(line, "{") {
			var document any
			if err := json.Unmarshal([]byte(line), &document); err != nil {
				t.Fatalf("%v in %s", err, line)
			}
			walk(document, strings.Split(path, "."))
		}
	}
	return found.String()
}

func expectFields(t *testing.T, body string, fields map[string]string) {
	t.Helper()
	for path, want := range fields {
		if got := find(t, body, path); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
}

// eventNames lists the names of a stream's events, with runs of one name cut to one.
func eventNames(body string) string {
	var names []string
	for line := range strings.Lines(body) {
		if name, ok := strings.CutPrefix(line, "event: "); ok {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return strings.Join(slices.Compact(names), " ")
}

func fullReply() Reply {
	return Reply{
		Reasoning: "ponder", Signature: "sig-A1", Text: "a🙂é\"b", Chunk: 3,
		Calls: []Call{{ID: "c1", Name: "add", Arguments: `{"x":1}`}},
		Usage: Usage{Input: 100, CacheRead: 60, CacheWrite: 10, Output: 20, Reasoning: 5},
	}
}
