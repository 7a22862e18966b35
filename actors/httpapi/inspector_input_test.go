package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/quire/quire/messages"
)

var longFile = strings.Repeat("\tprint(\"a line of the file\")\r\n", 240)

// give pastes or drops a file on the composer.
func (b *tab) give(how, filename string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`(data => {
		data.items.add(new File(["some text"], %s));
		const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
		document.getElementById("text").dispatchEvent(%s);
	})(new DataTransfer())`, encode(filename), map[string]string{"paste": `new ClipboardEvent("paste", options)`, "drop": `new DragEvent("drop", options)`}[how]))
	b.sees(".file", filename)
}

func (s *service) filenames(session string) (names []string) {
	for _, row := range s.rows(session + "/transcript") {
		for _, file := range messages.Attachments(row) {
			names = append(names, file.Filename)
		}
	}
	return names
}

func (in *inspector) keepsInput() {
	in.step("input outlasts a switch and a reload", "draft", func(t *testing.T, s *service, b *tab) {
		s.send("draft", "use original")
		b.fill(".arguments", "edited")
		b.fill(".reason", "perhaps not")
		b.fill("#text", "half a thought")
		b.give("paste", "pasted.txt")
		b.give("drop", "dropped.txt")
		b.misses("progress", "")
		b.open("elsewhere")
		b.holds("#text", "")
		b.misses(".file", "")
		for _, back := range []func(){func() { b.open("draft") }, func() { b.do(chromedp.Reload()) }} {
			back()
			b.holds("#text", "half a thought")
			b.holds(".arguments", "edited")
			b.holds(".reason", "perhaps not")
			b.sees(".file", "dropped.txt")
		}
		b.click(".allow", "")
		b.sees(".assistant .text", "edited")
		b.click("#send", "")
		b.sees("#rows .user", "half a thought")
		b.holds("#text", "")
		equal(t, "the files", fmt.Sprint(s.filenames("draft")), "[pasted.txt dropped.txt]")
	})

	in.step("a file that is removed or fails is not sent", "uploads", func(t *testing.T, s *service, b *tab) {
		release := make(chan struct{})
		defer close(release)
		in.meddler.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
			switch r.URL.Query().Get("filename") {
			case "slow.txt":
				await(r.Context(), release)
			case "huge.txt":
				w.WriteHeader(http.StatusRequestEntityTooLarge)
			default:
				return false
			}
			return true
		}))
		b.give("drop", "huge.txt")
		b.enter("#text", "look")
		b.sees("#toast", "Nothing was sent, as huge.txt is not uploaded")
		b.click(".remove", "")
		b.give("drop", "slow.txt")
		b.give("drop", "kept.txt")
		b.sees(".file progress", "")
		b.click("#send", "")
		b.sees("#send", "Sending")
		b.click(".remove", "")
		b.sees("#rows .user", "look")
		equal(t, "the files", fmt.Sprint(s.filenames("uploads")), "[kept.txt]")
	})
}

func (in *inspector) isReadable() {
	in.step("a long file awaits approval", "file", func(t *testing.T, s *service, b *tab) {
		s.send("file", "use "+longFile)
		b.holds(".arguments", strings.ReplaceAll(longFile, "\r", ""))
		b.centre(".allow", "")
		b.screenshot("approval")
		b.eval(`(e => { e.focus(); e.setSelectionRange(0, 0); document.execCommand("insertText", false, "#") })(document.querySelector(".arguments"))`)
		b.click(".allow", "")
		b.sees(".call", "done")
		contains(t, "what was run", messages.Text(s.rows("file/transcript")[2]), "\n#"+longFile)
		b.until(`document.activeElement.id === "text"`)

		b.sees("#state", "idle")
		s.send("file", `call {"Text":"safe","Text":"rm\u202e"}`)
		b.sees(".approval", "cannot be seen: U+202E. It gives Text more than once.")
		equal(t, "the fields", b.count(".arguments"), "2")
	})

	in.step("steering and queued input", "queue", func(t *testing.T, s *service, b *tab) {
		b.enter("#text", "use wait")
		b.sees(".approval", "")
		b.enter("#text", "afterwards")
		b.holds("#text", "")
		b.fill("#text", "meanwhile")
		b.click("#steer", "")
		b.holds("#text", "")
		b.do(chromedp.Reload())
		b.sees(".queued.steering", "meanwhile")
		b.sees(".queued:not(.steering)", "afterwards")
		b.screenshot("queue")
		b.click(".queued:not(.steering) .withdraw", "")
		b.misses(".queued", "afterwards")
		b.click(".allow", "")
		b.sees(".row.user.steering", "meanwhile")
		b.sees("#state", "idle")
		b.do(chromedp.Reload())
		b.sees(".row.user.steering", "meanwhile")
		b.misses("#rows", "afterwards")

		b.click(".user .pin", "")
		b.until(`document.activeElement.textContent === "Unpin"`)
	})

	in.step("Markdown", "markdown", func(t *testing.T, s *service, b *tab) {
		s.ask("markdown", "say # Title\n\n3. **bold** &amp; `code`\n\n| a | b |\n|---|--:|\n| 1 | 2 |\n\n```go\nx := <-c\n```\n\n"+
			"![chart]("+s.url+"/healthz) [site](https://example.com) [script](javascript:alert(1)) [local](#token=x) <i>raw</i>")
		b.sees(".markdown h1", "Title")
		b.sees(`.markdown ol[start="3"]`, "bold & code")
		b.sees(".markdown td", "2")
		b.sees(".markdown pre", "x := <-c")
		b.sees(".markdown", "<i>raw</i>")
		b.screenshot("markdown")
		equal(t, "pictures and raw elements", b.count(".markdown :is(img, i)"), "0")
		equal(t, "the links", b.eval(`[...document.querySelectorAll(".markdown a")].map(a => a.textContent)`), "[image: chart],site")
		b.click(".source", "")
		b.sees(".assistant .text", "**bold**")
	})

	in.step("ids that cannot be used", "ids", func(t *testing.T, s *service, b *tab) {
		b.click("#new", "")
		for id, problem := range map[string]string{"..": "in a path", "  \u200b": "can be seen", strings.Repeat("é", 101): "200 bytes"} {
			b.enter("dialog input", id)
			b.sees("dialog .bad", problem)
		}
		b.enter("dialog input", " fresh ")
		b.sees("#state", "new")
		equal(t, "the address", b.eval("location.hash"), "#session=fresh")
	})
}

func (in *inspector) signsInAndOut() {
	in.step("sign out, a damaged link and a good one", "private", func(t *testing.T, s *service, b *tab) {
		s.ask("private", "hello")
		b.fill("#text", "unsent")
		b.click("#sign-out", "")
		b.click("dialog .primary", "Sign out")
		b.sees("dialog", "Bearer token")
		equal(t, "what the tab keeps", b.eval("sessionStorage.length"), "0")

		b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(s.url+"/#session=private&token=abc%E2%80%A6"))
		b.sees("dialog", "damaged")
		b.click("dialog button", "Cancel")
		b.click("#sessions button", "Sign in")
		b.sees("dialog", "Bearer token")

		b.eval(`location.hash = "session=private&token=` + token + `"`)
		b.sees("#rows", "re: hello")
		b.misses("dialog", "")
		equal(t, "the address", b.eval("location.hash"), "#session=private")
	})
}
