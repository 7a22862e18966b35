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
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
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
	for deadline := time.Now().Add(patience / 2); b.eval(expression) != "true"; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\nthe page says:\n%s", expression, b.eval("document.body.innerText"))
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
	b.until("(e => !!e && !e.disabled && (e.click(), true))(" + showing(selector, text) + ")")
}

// enter types over a field's text, and presses Enter.
func (b *tab) enter(selector, text string) {
	b.t.Helper()
	b.sees(selector, "")
	b.until(`!document.getElementById("send").disabled`)
	b.eval(showing(selector, "") + ".select()")
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text+"\r"))
}
