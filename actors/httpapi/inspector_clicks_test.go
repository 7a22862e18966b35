package httpapi_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
)

func (in *inspector) clicksActOnce() {
	in.step("a double click allows one call", "two-cards", func(t *testing.T, s *service, b *tab) {
		s.send("two-cards", "twice")
		b.until(`document.querySelectorAll(".approval").length === 2`)
		b.doubleClick(".approval:last-child .allow", "", func() {
			b.until(`document.querySelectorAll(".approval").length === 1`)
			equal(t, "the focus", b.eval("document.activeElement.className"), "approval")
		})
		b.click(".deny", "")
		b.sees(".call", "denied")
		equal(t, "the commands", in.posted(), "approve approve")
	})

	in.step("a double click cancels one turn", "two-turns", func(t *testing.T, s *service, b *tab) {
		s.send("two-turns", "hold")
		s.send("two-turns", "hold")
		b.sees(".queued", "hold")
		b.doubleClick("#cancel", "", func() { b.misses(".queued", "") })
		b.enter("#text", "later")
		b.sees(".queued", "later")
		equal(t, "the commands", in.posted(), "cancel messages")
	})

	in.step("a page that is behind cancels the turn that it shows", "behind", func(t *testing.T, s *service, b *tab) {
		s.send("behind", "hold")
		s.send("behind", "hold")
		b.sees(".queued", "hold")
		in.refuse("/behind", http.StatusBadGateway)
		s.call("POST /v1/sessions/behind/cancel", "").is(200)
		b.sees("#state", "offline")
		b.click("#cancel", "")
		b.until(`!document.getElementById("cancel").ariaDisabled`)
		equal(t, "the state", s.status("behind").State, "running")
	})

	in.step("Rewind and Compact act once", "once", func(t *testing.T, s *service, b *tab) {
		s.call("POST /v1/sessions/once/configure", `{"title":"Empty"}`).is(200)
		b.click("#compact", "")
		b.sees("#notes", "nothing to compact")
		for _, text := range []string{worthSummarising, "two", "three"} {
			s.ask("once", text)
		}
		b.sees("#rows", "re: three")
		b.eval(`(e => { e.click(); e.click() })([...document.querySelectorAll(".assistant .rewind")].at(-1))`)
		b.misses("#rows", "three")
		b.doubleClick("#compact", "", func() { b.sees(".row.compact", "the summary") })
		b.enter("#text", "after")
		b.sees("#rows", "re: after")
		equal(t, "the commands", in.posted(), "compact select compact messages")
	})

	in.step("signing in answers no other question", "kept", func(t *testing.T, s *service, b *tab) {
		s.ask("kept", "hello")
		for _, button := range []string{"#delete", "#fork"} {
			b.click(button, "")
			b.sees("dialog", "kept")
			in.refuse("/kept", http.StatusUnauthorized)
			s.ask("kept", "again")
			b.sees("dialog", "That token was refused")
			in.mend()
			b.enter("dialog input", token)
			b.misses("dialog", "")
			b.sees("#state", "idle")
		}
		equal(t, "the commands", in.posted(), "")
	})

	in.step("a phone", "phone", func(t *testing.T, s *service, b *tab) {
		b.do(chromedp.EmulateViewport(360, 640, chromedp.EmulateMobile, chromedp.EmulateTouch))
		defer b.do(chromedp.EmulateViewport(1280, 800))
		tap := func(selector string) { b.do(chromedp.TapXY(b.centre(selector, ""))) }
		s.ask("phone", "hello")
		s.send("phone", "use "+longFile)
		b.centre(".allow", "")
		b.centre("#send", "")
		b.screenshot("phone")
		equal(t, "buttons that cannot be seen", b.eval(`[...document.querySelectorAll("button")].some(e => e.checkVisibility() && !e.checkVisibility({opacityProperty: true}))`), "false")
		equal(t, "the page scrolls", b.eval(`(e => e.scrollWidth > 360 || e.scrollHeight > 640)(document.documentElement)`), "false")
		tap(".deny")
		b.sees(".call", "denied")
		tap("#open-panels")
		b.sees("#context", "Input")
		tap("#close-panels")
		tap("#back")
		b.sees(".entry", "phone")
		equal(t, "the commands", in.posted(), "approve")
	})
}
