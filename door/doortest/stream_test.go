package doortest_test

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/quire/quire/door/doortest"
)

func expectError(t *testing.T, format Format, kind ErrorKind, got response) {
	t.Helper()
	type shape struct {
		status      int
		path, holds string
	}
	openAI := func(overflow shape) map[ErrorKind]shape {
		return map[ErrorKind]shape{
			Auth: {401, "code", "invalid_api_key"}, RateLimit: {429, "code", "rate_limit_exceeded"}, Quota: {429, "type", "insufficient_quota"},
			Overloaded: {503, "message", "overloaded"}, ServerError: {500, "type", "server_error"}, Overflow: overflow,
			Invalid: {400, "type", "invalid_request_error"}, Binding: {400, "message", "bound to a different conversation"},
		}
	}
	want := map[Format]map[ErrorKind]shape{
		Anthropic: {
			Auth: {401, "type", "authentication_error"}, RateLimit: {429, "type", "rate_limit_error"},
			Quota: {429, "details.error_code", "enforced_spend_limit_reached"}, Overloaded: {529, "type", "overloaded_error"},
			ServerError: {500, "type", "api_error"}, Overflow: {400, "message", "prompt is too long"},
			Invalid: {400, "type", "invalid_request_error"}, Binding: {400, "message", "bound to a different conversation"},
		},
		Chat:      openAI(shape{400, "message", "maximum context length is"}),
		Responses: openAI(shape{400, "code", "context_length_exceeded"}),
		Gemini: {
			Auth: {400, "details.reason", "API_KEY_INVALID"}, RateLimit: {429, "details.violations.quotaId", "PerMinute"},
			Quota: {429, "details.violations.quotaId", "PerDay"}, Overloaded: {503, "status", "UNAVAILABLE"},
			ServerError: {500, "status", "INTERNAL"}, Overflow: {400, "message", "exceeds the maximum"},
			Invalid: {400, "status", "INVALID_ARGUMENT"}, Binding: {400, "message", "bound to a different conversation"},
		},
	}[format][kind]
	if got.status != want.status || !strings.Contains(find(t, got.body, "error."+want.path), want.holds) {
		t.Errorf("got %d %s, want %v", got.status, got.body, want)
	}
}

func TestHTTPErrors(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		for kind := Invalid; kind <= Binding; kind++ {
			expectError(t, a.format, kind, a.post(t, start(t, Sequence(Reply{Fault: HTTPError(kind)}))))
		}
		got := a.post(t, start(t, Sequence(Reply{Fault: RateLimited(2 * time.Second)})))
		expectError(t, a.format, RateLimit, got)
		hint, want := got.header.Get("Retry-After")+find(t, got.body, "error.details.retryDelay"), "2"
		if a.format == Gemini {
			want = "2s"
		}
		if hint != want {
			t.Errorf("the wait hint is %q, want %q", hint, want)
		}
	})
}

func textOf(t *testing.T, format Format, body string) string {
	t.Helper()
	return find(t, body, map[Format]string{
		Anthropic: "delta.text", Chat: "choices.delta.content", Responses: "delta", Gemini: "candidates.content.parts.text",
	}[format])
}

func TestStreamError(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		for deltas, want := range map[int]string{0: "", 1: "Hel", 9: "Hello"} {
			got := a.post(t, start(t, Sequence(Reply{Text: "Hello", Chunk: 3, Fault: StreamError(Overloaded, deltas)})))
			if got.status != http.StatusOK || got.err != nil || textOf(t, a.format, got.body) != want ||
				!strings.Contains(strings.ToLower(find(t, got.body, "error.message")), "overloaded") {
				t.Errorf("after %d deltas: %+v", deltas, got)
			}
			shape := map[Format]string{Anthropic: "event: error\ndata: {", Chat: "data: {\"error\"", Responses: "event: response.failed", Gemini: "{\"error\""}[a.format]
			ended := find(t, got.body, "delta.stop_reason") + find(t, got.body, "choices.finish_reason") +
				find(t, got.body, "response.usage.input_tokens") + find(t, got.body, "candidates.finishReason")
			if !strings.Contains("\n"+got.body, "\n"+shape) || ended != "" {
				t.Errorf("after %d deltas, want %q and no normal end: %s", deltas, shape, got.body)
			}
		}
	})
}

func TestCut(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		whole := len(a.post(t, start(t, Sequence(Say("Hello")))).body)
		for _, n := range []int{0, 1, whole / 2, whole - 1, whole} {
			got := a.post(t, start(t, Sequence(Reply{Text: "Hello", Fault: Cut(n)})))
			if len(got.body) != n || errors.Is(got.err, io.ErrUnexpectedEOF) != (n < whole) {
				t.Errorf("cut at %d of %d: %d bytes, %v", n, whole, len(got.body), got.err)
			}
		}
	})
}

// open returns a stream that has been read up to the end of the event that holds "Hel".
func open(t *testing.T, a api, s *Server) *bufio.Reader {
	t.Helper()
	got, err := http.DefaultClient.Do(newRequest(t, s, a.path, a.body))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { got.Body.Close() })
	lines := bufio.NewReader(got.Body)
	for seen := false; ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			t.Fatal(err)
		}
		if seen {
			return lines
		}
		seen = strings.Contains(line, `"Hel"`)
	}
}

func TestStall(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		s := start(t, Sequence(Reply{Text: "Hello", Chunk: 3, Fault: Stall(1, time.Millisecond)}, Reply{Text: "Hello", Chunk: 3, Fault: Stall(1, 0)}))
		warm, silent := open(t, a, s), open(t, a, s)
		for range 12 {
			line, err := warm.ReadString('\n')
			if err != nil || strings.TrimSpace(line) != "" && line[0] != ':' && !strings.Contains(line, "ping") {
				t.Fatalf("want only pings, got %q, %v", line, err)
			}
		}
		s.Close()
		if rest, err := io.ReadAll(silent); len(rest) != 0 || err == nil {
			t.Errorf("the silent stream went on with %q, %v", rest, err)
		}
	})
}

func TestEndlessLine(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		line := make([]byte, 1<<20)
		_, err := io.ReadFull(open(t, a, start(t, Sequence(Reply{Text: "Hello", Chunk: 3, Fault: EndlessLine(1)}))), line)
		if err != nil || !strings.HasPrefix(string(line), "data: ") || strings.Contains(string(line), "\n") {
			t.Errorf("got %.40q, %v", line, err)
		}
	})
}

func TestPaceHoldsTheStream(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		release := make(chan struct{})
		lines := open(t, a, start(t, Sequence(Reply{Text: "Hello", Chunk: 3, Pace: func(delta int) {
			if delta == 1 {
				<-release
			}
		}})))
		close(release)
		if rest, err := io.ReadAll(lines); err != nil || textOf(t, a.format, string(rest)) != "lo" {
			t.Errorf("the rest is %s, %v", rest, err)
		}
	})
}

func TestOneLongEvent(t *testing.T) {
	text := strings.Repeat("x", 1_500_000)
	eachAPI(t, func(t *testing.T, a api) {
		deltas := make(chan int, 2)
		got := a.post(t, start(t, Sequence(Reply{Text: text, Chunk: len(text), Pace: func(n int) { deltas <- n }})))
		if len(deltas) != 1 || !strings.Contains(got.body, text) {
			t.Errorf("%d deltas in %d bytes", len(deltas), len(got.body))
		}
	})
}
