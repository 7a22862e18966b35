package httpapi_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/filestore"
)

func TestRepeatedIDIsNotASecondMessage(t *testing.T) {
	t.Parallel()
	s, node := start(t, echoing, httpapi.Config{})
	const message = `{"id":"order/1","text":"a <b>"}`
	first := as[messages.Receipt](s.call("POST /v1/sessions/a/messages", message).is(202))
	again := as[messages.Receipt](s.call("POST /v1/sessions/a/messages", message).is(202))
	equal(t, "the first receipt", first, messages.Receipt{ID: "order/1", Cursor: again.Cursor})
	equal(t, "the second is a duplicate", again.Duplicate, true)

	waited := s.call("POST /v1/sessions/a/messages?wait=true", message).is(200).body
	contains(t, "the result", waited, `{"session":"a","text":"re: a <b>","stop":"done","steps":1,"usage":{"input":`)
	equal(t, "the result, asked for later", s.call("GET /v1/sessions/a/result?command=order%2F1", "").is(200).body, waited)
	equal(t, "the transcript", s.texts("a"), "a <b> | re: a <b>")
	equal(t, "requests to the model", len(node.Requests()), 1)
}

func TestFailedTurnIsAResultAndNotAProblem(t *testing.T) {
	t.Parallel()
	s, _ := start(t, doortest.Sequence(doortest.Reply{Fault: doortest.HTTPError(doortest.Auth)}), httpapi.Config{})
	result := s.ask("a", "hello")
	if result.Stop != messages.StopError || !errors.Is(result.Error, messages.ErrAuth) {
		t.Errorf("got %+v", result)
	}
}

func TestCommandThatMayBeStoredSaysHowToRepeatIt(t *testing.T) {
	t.Parallel()
	s, node := start(t, echoing, httpapi.Config{})
	node.FailAppends(errors.New("no space left"))
	got := s.call("POST /v1/sessions/a/messages", `{"text":"hello"}`)
	problem := got.fails(503, "no space left")
	equal(t, "Retry-After", got.header.Get("Retry-After"), "1")
	node.FailAppends(nil)
	receipt := as[messages.Receipt](s.call("POST /v1/sessions/a/messages", encode(messages.Send{ID: problem.Command, Text: "hello"})).is(202))
	equal(t, "the id", receipt.ID, problem.Command)
}

func TestSessionIDsHoldAnyPrintableText(t *testing.T) {
	t.Parallel()
	s, _ := start(t, echoing, httpapi.Config{})
	ids := []string{"/", "//", "a/b", "a/../b", "../..", "...", " a ", "a/messages", "100%", "%2F", "a b+c", "?x=1#y", `<"é'>\`, "会話🙂", strings.Repeat("/", 200)}
	for _, id := range ids {
		equal(t, "the session", s.ask(url.PathEscape(id), "for "+id).Session, id)
		equal(t, "its transcript", s.texts(url.PathEscape(id)), "for "+id+" | re: for "+id)
	}
	var listed []string
	for after := ""; ; {
		page := as[httpapi.Page](s.call("GET /v1/sessions?limit=4&after="+url.QueryEscape(after), "").is(200))
		for _, info := range page.Sessions {
			listed = append(listed, info.ID)
		}
		if after = page.Next; after == "" {
			break
		}
	}
	slices.Sort(ids)
	equal(t, "the list", fmt.Sprintf("%q", listed), fmt.Sprintf("%q", ids))
}

func TestNoSessionIsMadeThatABrowserCannotAddress(t *testing.T) {
	t.Parallel()
	s, node := start(t, echoing, httpapi.Config{})
	s.ask("source", "hello")
	for id, path := range map[string]string{".": "%2E", "..": "%2E%2E", "  ": "%20%20"} {
		for route, body := range map[string]string{"messages": `{"text":"hi"}`, "configure": `{"title":"a"}`, "attachments": "a file"} {
			s.call("POST /v1/sessions/"+path+"/"+route, body).fails(400, "a new session's id")
		}
		s.call("POST /v1/sessions/source/fork", `{"to":"`+id+`"}`).fails(400, "a new session's id")
		s.call("GET /v1/sessions/"+path, "").is(404)

		node.Session(id).Ask("stored")
		s.ask(path, "more")
		equal(t, "a stored one goes on", s.texts(path), "stored | re: stored | more | re: more")
	}
}

func TestSteerAndCancel(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	s, _ := start(t, holding(release), httpapi.Config{})
	s.call("POST /v1/sessions/a/messages", `{"id":"1","text":"hold"}`).is(202)
	s.call("DELETE /v1/sessions/a", "").fails(409, "a turn is running")
	s.call("POST /v1/sessions/a/cancel", "").is(200)
	equal(t, "the stop", as[messages.Result](s.call("GET /v1/sessions/a/result?command=1", "").is(200)).Stop, messages.StopCancelled)

	s.call("POST /v1/sessions/b/messages", `{"id":"1","text":"hold"}`).is(202)
	s.call("POST /v1/sessions/b/steer", `{"text":"left"}`).is(202)
	close(release)
	equal(t, "the first message's answer", as[messages.Result](s.call("GET /v1/sessions/b/result?command=1", "").is(200)).Text, "re: left")
}

func TestApproval(t *testing.T) {
	t.Parallel()
	pay := actors.NewTool("pay", "", func(_ context.Context, in struct{ Euros int }) (string, error) {
		return fmt.Sprint("paid ", in.Euros), nil
	})
	agent := actors.Agent{Tools: []actors.Tool{pay}, NeedsApproval: func(messages.ToolCall) bool { return true }}
	node := actortest.Start(t, agent, doortest.Sequence(doortest.Use("pay", `{"Euros":900}`), doortest.Say("done")))
	s := serve(t, node.Actors(), httpapi.Config{})
	s.call("POST /v1/sessions/a/messages", `{"text":"pay"}`).is(202)
	events := s.follow("a", "")
	asked, _ := events.until(messages.EventApproval)
	equal(t, "the waiting call", as[actors.Status](s.call("GET /v1/sessions/a", "").is(200)).Approvals[0], *asked.Call)

	decision := encode(messages.Decide{CallID: asked.Call.ID, Allow: true, Arguments: `{"Euros":9}`})
	s.call("POST /v1/sessions/a/approve", decision).is(200)
	events.until(messages.EventTurnEnded)
	contains(t, "the transcript", s.texts("a"), "paid 9 | done")
	s.call("POST /v1/sessions/a/approve", decision).is(409)
}

func TestHistoryRoutes(t *testing.T) {
	t.Parallel()
	s, node := start(t, echoing, httpapi.Config{})
	post := func(route string, body messages.Command) {
		t.Helper()
		s.call("POST /v1/sessions/a/"+route, encode(body)).is(200)
	}
	for _, text := range []string{"one", "two", "three"} {
		s.ask("a", text)
	}
	rows := s.rows("a/transcript")
	id := func(i int) string { return rows[i].Head().ID }

	s.call("POST /v1/sessions/a/fork", encode(httpapi.ForkRequest{To: "a/fork", At: id(1)})).is(200)
	equal(t, "the fork", s.texts("a%2Ffork"), "one | re: one")
	s.call("POST /v1/sessions/a/fork", `{"to":"a/fork"}`).is(409)

	post("pin", messages.Pin{Row: id(0)})
	post("edit", messages.Edit{Row: id(0), Text: "uno"})
	post("drop", messages.Drop{Row: id(1)})
	post("select", messages.Select{Row: id(3)})
	post("fold", messages.FoldRows{From: id(2), SubtaskID: "count", Summary: "counted"})
	equal(t, "the transcript", s.texts("a"), "uno | re: one | two | re: two | counted")
	fold := s.rows("a/transcript")[4].(messages.Fold)
	equal(t, "the archive", encode(s.rows("a/archive?ref="+url.QueryEscape(fold.ArchiveRef))), encode(rows[2:4]))

	var flags []string
	for _, row := range as[httpapi.TreeBody](s.call("GET /v1/sessions/a/tree", "").is(200)).Rows {
		flags = append(flags, fmt.Sprintf("%.1s%.1s%.1s", fmt.Sprint(row.Pinned), fmt.Sprint(row.Selected), fmt.Sprint(row.InContext)))
	}
	equal(t, "pinned, selected and in context", strings.Join(flags, " "), "ttt ftf ftf ftf fff fff ftt")
	equal(t, "spans", len(as[actors.Survey](s.call("GET /v1/sessions/a/survey", "").is(200)).Spans), 2)

	post("configure", messages.Configure{System: new("Be brief.")})
	s.ask("a", "four")
	equal(t, "the system prompt", node.Requests()[3].System, "Be brief.")

	exported := s.call("GET /v1/sessions/a/transcript", "").body
	s.call("POST /v1/sessions/copy/import?command=1", exported).is(200)
	equal(t, "a repeated import", as[messages.Receipt](s.call("POST /v1/sessions/copy/import?command=1", exported).is(200)).Duplicate, true)
	equal(t, "the copy", s.texts("copy"), s.texts("a"))

	s.call("DELETE /v1/sessions/a", "").is(204)
	s.call("GET /v1/sessions/a/transcript", "").fails(404, `no session "a"`)
}

func TestCompact(t *testing.T) {
	t.Parallel()
	s, _ := start(t, doortest.Sequence(doortest.Say("short")), httpapi.Config{})
	for range 3 {
		s.ask("a", strings.Repeat("long ", 500))
	}
	equal(t, "the summary", as[messages.Result](s.call("POST /v1/sessions/a/compact?wait=true", "").is(200)).Text, "short")
	if rows := s.rows("a/transcript"); rows[len(rows)-1].(messages.Compact).DroppedCount == 0 {
		t.Error("nothing was compacted")
	}
}

func TestBlobsCannotRunInABrowser(t *testing.T) {
	t.Parallel()
	page := "<html><script>alert(1)</script>" + strings.Repeat("x", 100_000)
	fetch := actors.NewTool("fetch", "", func(context.Context, struct{}) (io.Reader, error) { return strings.NewReader(page), nil })
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{fetch}}, doortest.Sequence(doortest.Use("fetch", "{}"), doortest.Say("seen")))
	s := serve(t, node.Actors(), httpapi.Config{})
	file := as[messages.Attachment](s.call("POST /v1/sessions/a/attachments?filename=a%0D%0Ab.html", page+"!").is(201))
	s.call("POST /v1/sessions/a/messages?wait=true", encode(messages.Send{Attachments: []messages.Attachment{file}})).is(200)
	rows := s.rows("a/transcript")
	equal(t, "the stored name", messages.Attachments(rows[0])[0].Filename, "a\r\nb.html")

	for id, want := range map[string]string{file.ID: page + "!", rows[2].(messages.Tool).Output.ID: page} {
		got := s.call("GET /v1/sessions/a/blobs/"+id, "").is(200)
		equal(t, "the bytes", got.body, want)
		equal(t, "the type", got.header.Get("Content-Type"), "application/octet-stream")
		equal(t, "sniffing", got.header.Get("X-Content-Type-Options"), "nosniff")
		equal(t, "the disposition", got.header.Get("Content-Disposition"), "attachment")
		contains(t, "the policy", got.header.Get("Content-Security-Policy"), "sandbox")
		equal(t, "a range", s.call("GET /v1/sessions/a/blobs/"+id, "", "Range", "bytes=1-4").is(206).body, "html")
		s.call("GET /v1/sessions/a/blobs/"+id, "", "Range", "bytes=999999-").fails(416, "no such range")
		s.call("GET /v1/sessions/other/blobs/"+id, "").is(404)
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	t.Parallel()
	s, node := start(t, echoing, httpapi.Config{})
	const send = "POST /v1/sessions/a/messages"
	for _, c := range []struct {
		line, body string
		status     int
		detail     string
	}{
		{send, ``, 400, "the message is empty"},
		{send, `text=hello`, 400, "not a JSON object"},
		{send, `null`, 400, "not a JSON object"},
		{send, `{"text":"cut`, 400, "unexpected EOF"},
		{send, `{"txt":"hello"}`, 400, `unknown field "txt"`},
		{send, `{"id":7,"text":"hello"}`, 400, `"id" in the body cannot be a JSON number`},
		{send, `{"text":"one"} {"text":"two"}`, 400, "goes on after"},
		{send + "?wait=soon", `{"text":"hello"}`, 400, "not true or false"},
		{send + "?wait", `{"text":"hello"}`, 400, "not true or false"},
		{send + "?wait=%zz", `{"text":"hello"}`, 400, "the query cannot be read"},
		{"POST /v1/sessions/a%0Ab/messages", `{"text":"hello"}`, 400, "control character"},
		{"POST /v1/sessions/%FF/messages", `{"text":"hello"}`, 400, "UTF-8"},
		{"POST /v1/sessions//messages", `{"text":"hello"}`, 400, "id is empty"},
		{"POST /v1/sessions/a/b/messages", `{"text":"hello"}`, 404, "%2F"},
		{"GET /v1/sessions/a/messages", ``, 405, "takes POST"},
		{"POST /v1/sessions/a/approve", `{"callId":"c","allow":null}`, 400, `no "allow"`},
		{"POST /v1/sessions/a/cancel", ``, 404, `no session "a"`},
		{"POST /v1/sessions/a/fork", `{"to":""}`, 400, "id is empty"},
		{"POST /v1/sessions/a/import", "{\"role\":\"user\",\"content\":\"x\"}\n{", 400, "line 2"},
		{"POST /v1/sessions/a/attachments?filename=x", ``, 400, "is empty"},
		{"GET /v1/sessions/a/result", ``, 400, `no "command"`},
		{"GET /v1/sessions/a/result?command=1", ``, 404, `no command "1"`},
		{"GET /v1/sessions/a/blobs/..%2F..%2Flock", ``, 404, "not found"},
		{"GET /v1/sessions?after=%00", ``, 400, "control character"},
		{"GET /inspector/..%2Fhttpapi.go", ``, 404, "no file"},
		{"GET /debug/vars", ``, 404, "no such route"},
	} {
		s.call(c.line, c.body).fails(c.status, c.detail)
	}
	s.call("POST /v1/sessions/a/attachments", "--x", "Content-Type", "multipart/form-data; boundary=x").fails(400, "own bytes")
	equal(t, "the list", s.call("GET /v1/sessions", "").body, `{"sessions":[]}`+"\n")
	equal(t, "requests to the model", len(node.Requests()), 0)
}

func TestBodyMayBeSavedByAWindowsEditor(t *testing.T) {
	t.Parallel()
	s, _ := start(t, echoing, httpapi.Config{})
	utf16 := "\xff\xfe" + strings.Join(strings.Split(`{"text":"hi"}`, ""), "\x00") + "\x00"
	for _, body := range []string{"\uFEFF{\r\n\"text\": \"hi\"\r\n}\r\n", utf16} {
		equal(t, "the answer", as[messages.Result](s.call("POST /v1/sessions/a/messages?wait=true", body).is(200)).Text, "re: hi")
	}
}

func TestHealthReadinessAndMetrics(t *testing.T) {
	t.Parallel()
	s, node := start(t, echoing, httpapi.Config{})
	probe := func(path string) answer { return s.call("GET "+path, "", "Authorization", "", "Host", "balancer.test") }
	probe("/readyz").is(200)
	s.ask("private-name", "hello")
	s.awaitMetric(`quire_turns_total{stop="done"} 1`)
	s.awaitMetric(`quire_http_requests_total{code="200",route="POST /v1/sessions/{id}/messages"} 1`)
	if metrics := s.call("GET /metrics", "").body; strings.Contains(metrics, "private-name") || !strings.Contains(metrics, "go_goroutines") {
		t.Errorf("metrics:\n%s", metrics)
	}
	s.call("HEAD /v1/sessions/a/events", "").is(200)

	node.Stop()
	probe("/healthz").is(200)
	probe("/readyz").fails(503, "shutting down")
	s.call("POST /v1/sessions/a/messages", `{"text":"hello"}`).fails(http.StatusServiceUnavailable, "shut down")
}

func TestStoreThatFailsMakesTheNodeUnreadyWithoutSayingWhy(t *testing.T) {
	t.Parallel()
	store, err := filestore.Open(t.TempDir())
	check(t, err)
	s, _ := start(t, echoing, httpapi.Config{}, actortest.Configure(func(c *actors.Config) { c.Store = store }))
	s.call("GET /readyz", "").is(200)
	check(t, store.Close())
	equal(t, "the detail", s.call("GET /readyz", "").fails(503, "").Detail, "the node is not ready; its log has the cause")
}
