package httpapi_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/quire/quire/messages"
)

// These steps count what makes a page slow, and time nothing.
func (in *inspector) staysResponsive() {
	in.step("ten tabs", "tabs", func(t *testing.T, s *service, b *tab) {
		tabs := []*tab{b}
		for range 9 {
			other := b.newWindow()
			other.do(chromedp.EmulateViewport(400, 500), chromedp.Navigate(s.url+"/#session=tabs&token="+token))
			other.sees("#state", "not found")
			tabs = append(tabs, other)
		}
		b.sees("#polling", "")
		s.awaitMetric("quire_http_streams 3")
		b.enter("#text", "use all")
		tabs[1].click(".allow", "")
		for _, each := range tabs {
			each.sees("#rows", "re: all")
			each.misses(".approval", "")
		}
		b.misses("#polling", "")
	})

	in.step("an answer of 30,000 words", "essay", func(t *testing.T, s *service, b *tab) {
		b.eval(`(() => {
			window.changes = window.frameCount = 0;
			new MutationObserver(() => changes++).observe(document.getElementById("live"), { childList: true, subtree: true });
			const count = () => { frameCount++; window.counting = requestAnimationFrame(count) };
			count();
		})()`)
		b.enter("#text", "essay")
		b.until(`document.querySelector("#live .text")?.textContent.length === ` + strconv.Itoa(len(essay)-len("end")))
		equal(t, "at most one change a frame", b.eval("(cancelAnimationFrame(counting), changes <= frameCount)"), "true")
		equal(t, "only short blocks", b.eval(`[...document.querySelectorAll("#live .text > div")].every(e => e.textContent.length <= 3000)`), "true")
		close(in.finish)
		b.until(`document.querySelector("#rows .assistant .text")?.textContent.length === ` + strconv.Itoa(len(essay)))
		b.until(`(e => e.scrollHeight - e.scrollTop - e.clientHeight < 40)(document.getElementById("scroller"))`)
	})

	in.step("3,500 rows", "history", func(t *testing.T, s *service, b *tab) {
		var history strings.Builder
		for i := range 3500 {
			fmt.Fprintf(&history, "{\"role\":%q,\"content\":\"row %d.\"}\n", []string{"user", "assistant"}[i%2], i)
		}
		b.open("elsewhere")
		s.call("POST /v1/sessions/history/import", history.String()).is(200)
		b.open("history")
		b.sees("#rows", "row 3499.")
		equal(t, "the rows drawn", b.count("#rows .row"), "100")

		top := "Math.round(" + showing(".row", "row 3400.") + ".getBoundingClientRect().top)"
		b.eval(`document.getElementById("scroller").scrollTop = 0`)
		before := b.eval(top)
		b.click(".earlier", "Show earlier (3400)")
		b.sees("#rows", "row 3300.")
		equal(t, "the place", b.eval(top), before)

		b.click("#branches .link", "row 0.")
		b.sees("#rows", "row 0.")
		equal(t, "the rows drawn at the start", b.count("#rows .row"), "100")
		b.sees(".later", "Show later (3400)")

		summary := messages.FoldRows{From: s.rows("history/transcript?limit=1")[0].Head().ID, SubtaskID: "all", Summary: "all of it"}
		s.call("POST /v1/sessions/history/fold", encode(summary)).is(200)
		b.click(".fold summary", "3,500 rows folded")
		b.sees(".fold", "row 3499.")
		equal(t, "the rows drawn inside", b.count(".fold .row"), "100")
	})
}
