package doortest_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"

	. "github.com/quire/quire/door/doortest"
)

func TestRulesOfEveryFormat(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		s := start(t, Sequence())
		edits := []edit{
			{"empty user text", `"Hi"`, `""`, "is blank"},
			{"blank user text", `"Next"`, `" \n"`, "is blank"},
			{"blank assistant text", `"On it"`, `"  "`, "is blank"},
			{"invalid UTF-8", "Hi", "H\xff", "invalid UTF-8"},
			{"high surrogate", "Hi", `\ud83e`, "lone surrogate"},
			{"low surrogate", "Hi", `\udd14x`, "lone surrogate"},
			{"two high surrogates", "Hi", `\ud83e\ud83e`, "lone surrogate"},
			{"surrogate pair", "Hi", `\ud83e\udd14`, ""},
			{"escaped backslash", "Hi", `\\ud83e\\`, ""},
			{"duplicate key", `"text":"Hi"`, `"text":"Hi","\u0074ext":"Hi"`, "duplicate key"},
			{"broken JSON", `"Hi"`, `"Hi",`, "not a JSON object"},
			{"tool name", `"name":"add"`, `"name":"a d"`, "must match"},
			{"undeclared choice", `"name":"add"`, `"name":"sub"`, "not declared"},
			{"media type", "image/png", "image/tiff", "media type"},
			{"media data", "cG5n", "c!", "not base64"},
		}
		if a.format != Responses {
			edits = append(edits, edit{"blank system", "Be brief.", " ", "is blank"})
		}
		if a.format != Gemini {
			edits = append(edits, edit{"no model", `"model":"m",`, "", "model is required"}, edit{"no stream", `"stream":true,`, "", "stream must be true"})
		}
		a.check(t, s, edits)
		expect(t, s, newRequest(t, s, a.path, strings.ReplaceAll(a.body, `"c2"`, `"c1"`)), "is repeated")
		expect(t, s, newRequest(t, s, a.path, strings.ReplaceAll(a.body, `"c2"`, `""`)), "id ")

		chunked := newRequest(t, s, a.path, a.body)
		chunked.ContentLength = -1
		expect(t, s, chunked, "Content-Length")
		untyped := newRequest(t, s, a.path, a.body)
		untyped.Header.Del("Content-Type")
		expect(t, s, untyped, "Content-Type")
	})
}

// Each quoted word in turn, key or value, is replaced: the server must always answer.
func TestMisshapenRequestsGetAnAnswer(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		s := start(t, Sequence(), BindReasoning(), ForgetRequests())
		words := strings.Split(a.body, `"`)
		for i := 1; i < len(words); i += 2 {
			for _, other := range []string{`"zz"`, "null", "[null,1]"} {
				body := strings.Join(words[:i], `"`) + other + strings.Join(words[i+1:], `"`)
				if got := post(t, s, a.path, body); got.status != http.StatusOK && got.status != http.StatusBadRequest {
					t.Fatalf("status %d for %s", got.status, body)
				}
			}
		}
	})
}

func TestEveryFormatGivesTheSameView(t *testing.T) {
	want := []Message{
		{Role: "user", Text: "Hi", Media: []Media{{Type: "image/png", Data: []byte("png")}}},
		{Role: "assistant", Text: "On it", Calls: []Call{{ID: "c1", Name: "add", Arguments: `{"x":1}`}, {ID: "c2", Name: "add", Arguments: "{}"}}},
		{Role: "tool", CallID: "c1", Text: "one"},
		{Role: "tool", CallID: "c2", Text: "two"},
		{Role: "user", Text: "Next"},
	}
	eachAPI(t, func(t *testing.T, a api) {
		s := start(t, func(r Request) Reply {
			r.Messages[0].Media[0].Data[0] = 0
			return Reply{}
		})
		a.post(t, s)
		s.Requests()[0].Messages[1].Calls[0].ID = "changed in a copy"
		r := s.Requests()[0]
		if !reflect.DeepEqual(r.Messages, want) {
			t.Errorf("messages: %+v", r.Messages)
		}
		got := []string{string(r.Format), r.Model, r.System, strings.Join(r.Tools, ","), r.ToolChoice, string(r.Schema), r.Last().Text, string(r.Body)}
		if want := []string{string(a.format), "m", "Be brief.", "add", "add", `{"type":"string"}`, "Next", a.body}; !reflect.DeepEqual(got, want) {
			t.Errorf("got %q", got)
		}
	})
}

func TestKeyAndWindow(t *testing.T) {
	headers := map[Format][2]string{
		Anthropic: {"X-Api-Key", "secret"}, Gemini: {"X-Goog-Api-Key", "secret"},
		Chat: {"Authorization", "Bearer secret"}, Responses: {"Authorization", "Bearer secret"},
	}
	eachAPI(t, func(t *testing.T, a api) {
		s := start(t, Sequence(), Key("secret"), Window(1000))
		expectError(t, a.format, Auth, a.post(t, s))
		keyed := func(a api) *http.Request {
			request := newRequest(t, s, a.path, a.body)
			request.Header.Set(headers[a.format][0], headers[a.format][1])
			return request
		}
		expectError(t, a.format, Overflow, send(t, keyed(a.with(t, "Hi", strings.Repeat("word", 1000)))))
		expect(t, s, keyed(a.with(t, "cG5n", strings.Repeat("cG5n", 5000))), "")
		if r := s.Requests(); r[0].Refused == nil || r[1].Refused == nil || r[2].Refused != nil || len(s.Refusals()) != 0 {
			t.Errorf("refused: %v, %v, %v; refusals: %v", r[0].Refused, r[1].Refused, r[2].Refused, s.Refusals())
		}
	})
}

func TestSequenceSkipsRefusedRequestsAndRepeatsItsLast(t *testing.T) {
	s := start(t, Sequence(Say("a"), Say("b")))
	if got := post(t, s, "/nowhere", "{}"); got.status != http.StatusNotFound || len(s.Refusals()) != 1 {
		t.Errorf("unknown path: %d, %v", got.status, s.Refusals())
	}
	for _, want := range []string{"a", "b", "b"} {
		expectFields(t, chat().post(t, s).body, map[string]string{"choices.delta.content": want})
	}
}

func TestFreshCallIDsAreUnique(t *testing.T) {
	script := Sequence(Reply{Calls: []Call{{Name: "add"}, {Name: "add", NoID: true}}})
	var ids sync.Map
	var clients sync.WaitGroup
	for _, s := range []*Server{start(t, script), start(t, script)} {
		for range 8 {
			clients.Go(func() {
				id := find(t, chat().post(t, s).body, "choices.delta.tool_calls.id")
				if _, seen := ids.LoadOrStore(id, true); seen || strings.Count(id, "call_") != 1 {
					t.Errorf("ids %q: want one, and new", id)
				}
			})
		}
	}
	clients.Wait()
}

func TestAwaitAndClose(t *testing.T) {
	s := start(t, func(r Request) Reply {
		<-r.Context().Done()
		return Reply{}
	})
	request := newRequest(t, s, chat().path, chat().body)
	var client sync.WaitGroup
	client.Go(func() {
		if got, err := http.DefaultClient.Do(request); err == nil {
			got.Body.Close()
			t.Errorf("got status %d from a closed server", got.StatusCode)
		}
	})
	held, err := s.Await(t.Context(), 1)
	if err != nil || held.Context().Err() != nil {
		t.Fatalf("Await: %v; context: %v", err, held.Context().Err())
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Await(ended, 2); !errors.Is(err, context.Canceled) {
		t.Errorf("with an ended context: %v", err)
	}
	s.Close()
	<-held.Context().Done()
	client.Wait()
	if _, err := s.Await(t.Context(), 2); !errors.Is(err, http.ErrServerClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestForgetRequests(t *testing.T) {
	s := start(t, Sequence(), ForgetRequests())
	chat().check(t, s, []edit{{"still strict", `"Hi"`, `""`, "is blank"}})
	if _, err := s.Await(t.Context(), 1); err == nil || len(s.Requests()) != 0 {
		t.Errorf("Await: %v; %d requests kept", err, len(s.Requests()))
	}
}

func TestOversizedRequest(t *testing.T) {
	got := post(t, start(t, Sequence(), ForgetRequests()), anthropic().path, strings.Repeat(" ", 32<<20+1))
	if got.status != http.StatusRequestEntityTooLarge || find(t, got.body, "error.type") != "request_too_large" {
		t.Errorf("got %d %s", got.status, got.body)
	}
}

func TestStartRefusesBadArguments(t *testing.T) {
	if _, err := Start(nil); err == nil {
		t.Error("a nil script was accepted")
	}
	if _, err := Start(Sequence(), ChatDialect("klingon")); err == nil || !strings.Contains(err.Error(), "klingon") {
		t.Errorf("unknown dialect: %v", err)
	}
}

func TestAStrayHTTP2ClientIsNotARequest(t *testing.T) {
	s := start(t, Sequence())
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "PRI * HTTP/2.0\r\n\r\n"); err != nil {
		t.Fatal(err)
	}
	answer, err := io.ReadAll(conn)
	if err != nil || !strings.Contains(string(answer), "404") || len(s.Requests()) != 0 {
		t.Errorf("got %q, %v, and the requests %+v", answer, err, s.Requests())
	}
}
