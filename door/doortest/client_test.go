package doortest_test

import (
	"io"
	"net/http"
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
