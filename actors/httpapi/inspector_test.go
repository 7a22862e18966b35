package httpapi_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/messages"
)

const markup = `<img src=x onerror="document.title='run'"><script>document.title='run'</script><b>bold</b>`

func TestInspectorLoadsNothingFromElsewhere(t *testing.T) {
	t.Parallel()
	s, _ := start(t, echoing, httpapi.Config{})
	policy := s.call("GET /", "", "Authorization", "").is(200).header.Get("Content-Security-Policy")
	contains(t, "the policy", policy, "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';")
	contains(t, "the policy", policy, "require-trusted-types-for 'script'")
}

// TestInspectorInABrowser has all the steps in one browser, as it is slow to start.
func TestInspectorInABrowser(t *testing.T) {
	t.Parallel()
	in := openInspector(t)
	in.browser.do(chromedp.Navigate(in.service.url)) // without the slash
	in.browser.enter("dialog input", "wrong")
	in.browser.sees("dialog", "refused")
	in.browser.enter("dialog input", token)
	in.browser.sees("#sessions", "No sessions")

	in.everydayUse()
	in.clicksActOnce()
	in.staysResponsive()
	in.tellsTheTruth()
	in.keepsInput()
	in.isReadable()
	in.showsWhatTheModelSaw()
	in.signsInAndOut()
}

func (in *inspector) everydayUse() {
	in.step("a streamed turn, across a lost connection", "team/a b", func(t *testing.T, s *service, b *tab) {
		b.enter("#text", "stream")
		b.sees("#live", "one two")
		b.sees("#state", "running")
		s.server.CloseClientConnections()
		b.sees("#state", "offline")
		b.sees("#state", "running")
		equal(t, "the text so far", b.eval(`document.getElementById("live").textContent`), "Assistantthinkingone two ")
		close(in.proceed)
		b.sees("#rows .assistant", "one two three four")
		b.misses("#live", "one")
		b.sees("#state", "idle")
		b.sees("#usage", "75%")
		b.sees("#context", "Replies")
		b.sees("#sessions .entry", "team/a b")
	})

	in.step("markup stays text", markup, func(t *testing.T, s *service, b *tab) {
		b.enter("#text", "use "+markup)
		b.click(".allow", "")
		b.sees("#rows .user", markup)
		b.sees("#rows .assistant .text", "re: "+markup)
		b.click(".call summary", "")
		b.sees(".call pre", markup)
		b.click(".reasoning summary", "")
		b.sees(".reasoning .text", markup)
		b.sees("#branches", "<img src=x")
		b.sees("#sessions", markup)
		equal(t, "elements made of text", b.eval(`document.body.querySelectorAll("b, script, [onerror]").length`), "0")
		equal(t, "the title", b.eval("document.title"), markup+" · Quire")
	})

	in.step("fork, rewind and switch branch", "trunk", func(t *testing.T, s *service, b *tab) {
		s.ask("trunk", "one")
		s.ask("trunk", "two")
		b.sees("#rows", "re: two")
		b.click(".assistant .rewind", "")
		b.misses("#rows", "re: two")
		b.enter("#text", "other")
		b.sees("#rows", "re: other")
		b.click("#branches .switch", "")
		b.sees("#rows", "re: two")

		b.click(".assistant .fork", "")
		b.enter("dialog input", "trunk/fork")
		b.sees("#title", "trunk/fork")
		b.enter("#text", "right")
		b.sees("#rows", "re: right")
		equal(t, "the fork", s.texts("trunk%2Ffork"), "one | re: one | right | re: right")
		equal(t, "its parent", s.texts("trunk"), "one | re: one | two | re: two")

		b.click("#delete", "")
		b.click("dialog .primary", "Delete")
		b.sees("#welcome", "")
		s.call("GET /v1/sessions/trunk%2Ffork", "").is(404)
	})

	in.step("folds and compactions expand", "long", func(t *testing.T, s *service, b *tab) {
		for _, text := range []string{"keep this", worthSummarising, "detour"} {
			s.ask("long", text)
		}
		b.click(".user .pin", "")
		b.sees(".badge", "pinned")
		s.call("POST /v1/sessions/long/fold", encode(messages.FoldRows{From: s.rows("long/transcript")[4].Head().ID, SubtaskID: "side", Summary: "looked around"})).is(200)
		b.sees(".fold", "looked around")
		b.misses("#rows", "re: detour")
		b.click(".fold summary", "2 rows folded")
		b.sees(".fold", "re: detour")

		s.ask("long", "latest")
		b.click("#compact", "")
		b.sees(".row.compact", "the summary")
		b.misses("#rows", "early")
		b.sees("#rows", "keep this")
		b.click(".compact summary", "summarised")
		b.sees(".row.compact", "early early")
	})

	in.step("queue, cancel and a failure", "busy", func(t *testing.T, s *service, b *tab) {
		b.enter("#text", "hold")
		b.sees("#send", "Queue")
		b.enter("#text", "fail")
		b.sees(".queued", "fail")
		b.click("#cancel", "")
		b.sees(".failure", "The turn failed (auth)")
		b.misses(".queued", "")
	})

	in.step("an image", "files", func(t *testing.T, s *service, b *tab) {
		var picture bytes.Buffer
		check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 30, 20))))
		path := filepath.Join(t.TempDir(), "a & b.png")
		check(t, os.WriteFile(path, picture.Bytes(), 0o600))
		b.do(chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{path}))
		b.sees("#attached", "a & b.png")
		b.enter("#text", "look")
		b.until(`document.querySelector("#rows img")?.naturalWidth === 30`)
	})

	in.step("export", "saved", func(t *testing.T, s *service, b *tab) {
		s.ask("saved", "other")
		s.call("POST /v1/sessions/saved/select", `{"row":""}`).is(200)
		s.ask("saved", "hello")
		b.sees("#branches", "Switch")
		dir := t.TempDir()
		_, err := chromedp.CallBrowser(b.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
		check(t, err)
		b.click("#export", "")
		b.sees("#toast", "the selected branch alone, without the 2 rows of other branches")
		for saved := []byte{}; string(saved) != s.call("GET /v1/sessions/saved/transcript", "").body; time.Sleep(20 * time.Millisecond) {
			saved, _ = os.ReadFile(filepath.Join(dir, "saved.jsonl"))
		}
	})

	in.step("a retry takes back its text", "retried", func(t *testing.T, s *service, b *tab) {
		b.enter("#text", "overload")
		b.sees("#notes", "Attempt 1 failed")
		b.misses("#live", "partial")
		b.click("#cancel", "")
		b.sees(".failure", "The turn was cancelled.")
		b.misses("#notes", "Attempt")
	})

	in.step("a result from outside, a timer, and a title that is markup", "waits", func(t *testing.T, s *service, b *tab) {
		s.call("POST /v1/sessions/waits/configure", encode(messages.Configure{Title: new(markup), Labels: map[string]string{"team": markup}})).is(200)
		b.sees("#about strong", markup)
		b.sees("#about .badge", "team: "+markup)
		b.sees("#sessions .entry", markup)
		s.call("POST /v1/sessions/waits/messages", encode(messages.Send{Text: markup, Cron: "@yearly"})).is(202)
		b.sees(".timer", markup)
		equal(t, "elements made of text", b.eval(`document.querySelectorAll("#about b, #sessions b, #notes b").length`), "0")
		b.click(".timer button", "Withdraw")
		b.misses(".timer", "")

		b.enter("#text", "defer")
		b.sees("#state", "awaits a result")
		b.sees(".call", "awaits a result")
		b.sees("#sessions .entry", "awaits a result")
		b.sees(".approval", "Without an answer it fails at")
		b.fill(".result", "signed")
		b.click(".resolve", "")
		b.sees("#rows .assistant", "signed")
		b.misses(".approval", "")
	})

	in.step("a long list, searched and filtered", "many", func(t *testing.T, s *service, b *tab) {
		s.call("POST /v1/sessions/many/configure", `{"title":"Lost parcel","labels":{"desk":"returns"}}`).is(200)
		b.enter("#text", "use this")
		b.sees(".approval", "echo")
		s.call("POST /v1/sessions/signing/messages", `{"text":"defer"}`).is(202)
		s.follow("signing", "").until(messages.EventWaiting)
		for i := range 101 {
			s.call(fmt.Sprintf("POST /v1/sessions/many%03d/configure", i), `{"system":"x"}`).is(200)
		}
		b.click("#all", "")
		b.sees(".entry", "many100")
		b.misses(".entry", "Lost parcel")
		b.click("#sessions .next", "")
		b.sees(".entry", "desk:returns")

		b.click("#waiting", "2")
		b.until(`[...document.querySelectorAll(".entry")].map(e => e.title).join() === "signing,many"`)
		b.click("#all", "")
		b.fill("#find", "PARCEL returns")
		b.until(`[...document.querySelectorAll(".entry")].map(e => e.title).join() === "many"`)
		b.eval(`document.getElementById("find").value = ""`)
	})
}
