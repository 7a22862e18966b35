package httpapi_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// tab is a page in a real Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// openBrowser fails the test if a page throws, or breaks its content security policy.
func openBrowser(t *testing.T) *tab {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("no chromium on PATH: apt-get install chromium")
	}
	check(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("process-per-site", true), chromedp.Flag("force-prefers-reduced-motion", true), // both spare the processor
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopBrowser)
	return (&tab{t, ctx}).newWindow()
}

// newWindow opens a tab that is visible beside the others, and shares their connections.
func (b *tab) newWindow() *tab {
	t := b.t
	ctx, closeTab := chromedp.NewContext(b.ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		listening.Wait()
	})
	check(t, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)))
	console := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range console {
			// The browser also logs each 401 and 404, which the page expects.
			if err == nil && !strings.Contains(message.Text, "Failed to load resource") {
				t.Errorf("the console has: %s", message.Text)
			}
		}
	})
	return &tab{t, ctx}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	check(b.t, chromedp.Do(ctx, steps...))
}

func (b *tab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	check(b.t, err)
	return value
}

// until waits for an expression to be true. The page's policy forbids the eval that chromedp.Poll uses.
func (b *tab) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(20 * time.Millisecond) {
		value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")")) // fails while the page reloads
		if value == "true" {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("never true (%v): %s\nthe page says:\n%s", err, expression, b.eval("document.body.innerText"))
		}
	}
}

// showing is an expression for the first visible element that matches and holds the text.
func showing(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%s)].find(e => e.checkVisibility() && e.innerText.includes(%s))", encode(selector), encode(text))
}

func (b *tab) sees(selector, text string) { b.t.Helper(); b.until("!!" + showing(selector, text)) }

func (b *tab) misses(selector, text string) { b.t.Helper(); b.until("!" + showing(selector, text)) }

// click finds and clicks in one step, as the page may draw the element again at any time.
func (b *tab) click(selector, text string) {
	b.t.Helper()
	b.until("(e => !!e && !e.closest('[aria-disabled=true]') && (e.focus(), e.click(), true))(" + showing(selector, text) + ")")
}

// centre returns the middle of an element, once a pointer there would act on it.
func (b *tab) centre(selector, text string) (x, y float64) {
	b.t.Helper()
	b.until(`(e => {
		if (!e || e.closest("[aria-disabled=true]")) return false;
		const box = e.getBoundingClientRect();
		window.centre = [box.x + box.width / 2, box.y + box.height / 2];
		return e.contains(document.elementFromPoint(...centre));
	})(` + showing(selector, text) + ")")
	_, err := fmt.Sscanf(b.eval("centre"), "%g,%g", &x, &y)
	check(b.t, err)
	return x, y
}

// doubleClick lets the page answer the first click, as between waits for, before the second comes at the same point.
func (b *tab) doubleClick(selector, text string, between func()) {
	b.t.Helper()
	x, y := b.centre(selector, text)
	b.do(chromedp.MouseClickXY(x, y))
	between()
	b.until(`!document.querySelector("[aria-disabled=true]")`)
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

// fill types over a field's text.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.until("(e => !!e && (e.focus(), e.select(), document.execCommand('insertText', false, " + encode(text) + ")))(" + showing(selector, "") + ")")
}

func (b *tab) holds(selector, value string) {
	b.t.Helper()
	b.until(showing(selector, "") + "?.value === " + encode(value))
}

func (b *tab) count(selector string) string {
	b.t.Helper()
	return b.eval("document.querySelectorAll(" + encode(selector) + ").length")
}

// enter types over a field's text, and presses Enter.
func (b *tab) enter(selector, text string) {
	b.t.Helper()
	b.until(`!document.getElementById("send").ariaDisabled`)
	b.fill(selector, text)
	// One event, as from a keyboard. chromedp's own would type its line end even where the page prevents that.
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13})
	check(b.t, err)
}
