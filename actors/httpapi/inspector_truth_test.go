package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func (in *inspector) tellsTheTruth() {
	in.step("a failed turn stays, with advice and a retry", "failed", func(t *testing.T, s *service, b *tab) {
		b.enter("#text", "fail")
		b.sees(".failure", "API key")
		b.enter("#text", "next")
		b.sees("#rows", "re: next")
		b.sees(".user .failure", "The turn failed (auth)")
		b.misses(".retry", "")

		b.enter("#text", "bad key")
		b.sees(".retry", "")
		in.isKeyFixed.Store(true)
		b.click(".retry", "")
		b.sees("#rows", "re: bad key")
		equal(t, "the transcript", s.texts("failed"), "fail | next | re: next | bad key | re: bad key")

		in.isKeyFixed.Store(false)
		b.enter("#text", "call {\"Text\":\"bad\\u0020key\"}")
		b.click(".allow", "")
		b.click(".assistant .retry", "")
		b.sees("#rows", "re: Go on")
		equal(t, "the calls", b.count(".call"), "1")
	})

	in.step("edited and denied calls", "decided", func(t *testing.T, s *service, b *tab) {
		b.enter("#text", "use first")
		b.holds(".arguments", "first")
		b.fill(".arguments", "changed")
		b.click(".allow", "")
		b.sees(".assistant .text", "changed")
		b.enter("#text", "use second")
		b.holds(".arguments", "second")
		b.fill(".reason", "too risky")
		b.click(".deny", "")
		b.sees("#rows .assistant .text", "too risky")
		s.call("POST /v1/sessions/decided/fork", `{"to":"decided-fork"}`).is(200)
		for _, again := range []func(){func() {}, func() { b.do(chromedp.Reload()) }, func() { b.open("decided-fork") }} {
			again()
			b.sees(".call summary", "{\"Text\":\"changed\"}\nedited\ndone")
			b.sees(".call summary", "denied")
			b.misses(".call summary", "error")
		}
	})

	in.step("summaries are where the model gets them", "summaries", func(t *testing.T, s *service, b *tab) {
		for range 2 {
			s.ask("summaries", worthSummarising)
			s.ask("summaries", "two")
			s.call("POST /v1/sessions/summaries/compact?wait=true", "").is(200)
		}
		outside := fmt.Sprint(strings.Count(s.call("GET /v1/sessions/summaries/tree", "").body, `"inContext":false`))
		b.sees(".compact summary", outside+" rows summarised")
		equal(t, "the summaries in sight", b.count("#rows .row.compact"), "1")
		equal(t, "the first row", b.eval(`document.querySelector("#rows .row").className`), "row compact")
		b.sees(".mark", "summarised here")
		b.click(".compact summary", "")
		b.sees(".compact .compact", "superseded")
		equal(t, "the rows inside", b.count(".compact .row"), outside)
	})

	in.step("a question is taken back, and not sent twice", "asked", func(t *testing.T, s *service, b *tab) {
		s.ask("asked", "first")
		b.sees("#rows", "re: first")
		b.click(".user .rewind", "")
		b.holds("#text", "first")
		b.misses("#rows", "first")
		b.click("#send", "")
		b.sees("#rows", "re: first")
		equal(t, "the transcript", s.texts("asked"), "first | re: first")
	})

	in.step("a session that is deleted elsewhere", "gone", func(t *testing.T, s *service, b *tab) {
		s.ask("gone", "hello")
		b.sees("#state", "idle")
		s.call("DELETE /v1/sessions/gone", "").is(204)
		b.sees("#state", "deleted")
		b.enter("#text", "still there?")
		b.sees("#toast", "was deleted")
		b.do(chromedp.Reload())
		b.sees("#notes", "There is no session with this id")
		equal(t, "the commands", in.posted(), "")
	})

	in.step("a failed read says so, and is tried again", "unread", func(t *testing.T, s *service, b *tab) {
		in.refuse("/survey", http.StatusInternalServerError)
		s.ask("unread", "hello")
		b.sees("#context", "could not be read")
		in.refuse("/unread", http.StatusServiceUnavailable)
		s.send("unread", "use it")
		b.sees("#notes", "what waits may not be shown")
		b.sees(".call", "echo")
		in.mend()
		b.sees(".approval", "echo")
		b.sees("#context", "Replies")
		b.misses("#context", "could not be read")
	})
}

func (in *inspector) showsWhatTheModelSaw() {
	in.step("requests, the cache, the prompt, state and subagents", "seen", func(t *testing.T, s *service, b *tab) {
		s.ask("seen", "hello")
		b.sees("#prompt", "Be brief.")
		s.call("POST /v1/sessions/seen/configure", `{"system":"Be kind."}`).is(200)
		s.call("POST /v1/sessions/seen/state", `{"value":{"cart":["tea"]}}`).is(200)
		s.ask("seen", "delegate look")
		b.sees("#prompt", "Be kind.")
		b.sees("#prompt", "Says it back.")
		b.sees("#cache", "system prompt")
		b.sees(".assistant .cache", "system prompt")
		b.sees("#state-value", "cart[0]\ntea")
		b.sees("#subagents", "idle")
		b.sees(".assistant header", "cost 0.000")

		b.click(".request", "")
		b.sees("dialog dd", "Be brief.")
		b.screenshot("request")
		b.click("dialog .raw", "")
		sent := s.call("GET /v1/sessions/seen/request?row="+s.rows("seen/transcript")[1].Head().ID, "").is(200).body
		equal(t, "the request", b.eval(`document.querySelector("dialog pre").textContent`), sent)

		b.open("imported")
		s.call("POST /v1/sessions/imported/import", `[{"role":"user","content":"a"},{"role":"assistant","content":"b"}]`).is(200)
		b.click(".request", "")
		problem := s.call("GET /v1/sessions/imported/request?row="+s.rows("imported/transcript")[1].Head().ID, "").fails(410, "")
		b.sees("dialog", strings.TrimSpace(problem.Detail))
	})
}
