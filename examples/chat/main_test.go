package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
)

// patience bounds the test. Only one that fails reaches it.
const patience = 2 * time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// need skips the test for a missing tool, but not in CI.
func need(t *testing.T, err error, remedy string) {
	t.Helper()
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("%v: %s", err, remedy)
	}
	must(t, err)
}

func buildPage(t *testing.T) (folder string) {
	_, err := os.Stat("node_modules")
	need(t, err, "npm ci --prefix examples/chat")
	folder = t.TempDir()
	index, err := os.ReadFile("public/index.html")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(folder, "index.html"), index, 0o600))
	if output, err := exec.Command("npm", "run", "build", "--", "--outfile="+filepath.Join(folder, "page.js")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return folder
}

func openBrowser(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	need(t, err, "apt-get install chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return ctx
}

func TestThePageGoesOnAfterAReload(t *testing.T) {
	pages := buildPage(t)
	goOn := make(chan struct{})
	kit := actortest.Start(t, shop(door.Model{}), shopkeeper(func(piece int) {
		if piece == 2 {
			select {
			case <-goOn:
			case <-t.Context().Done():
			}
		}
	}))
	site, err := newSite(kit.Actors(), pages)
	must(t, err)
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	tab := openBrowser(t)

	until := func(condition string) {
		t.Helper()
		for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
			if holds, _ := chromedp.Run(tab, chromedp.Evaluate[bool]("!!("+condition+")")); holds {
				return
			}
			if time.Now().After(deadline) {
				text, _ := chromedp.Run(tab, chromedp.Evaluate[string]("document.body.innerText"))
				t.Fatalf("never true: %s\nthe page says:\n%s", condition, text)
			}
		}
	}
	lastSays := func(text string) {
		t.Helper()
		until(fmt.Sprintf(`[...document.querySelectorAll("article p")].at(-1).innerText === %q`, text))
	}
	button := func(label string) string {
		return fmt.Sprintf(`[...document.querySelectorAll("button:enabled")].find(b => b.innerText === %q)`, label)
	}
	click := func(label string) { t.Helper(); until("(" + button(label) + ".click(), true)") }
	say := func(text string) {
		t.Helper()
		until(button("Send"))
		must(t, chromedp.Do(tab, chromedp.SendKeys(chromedp.CSS("input"), text+"\r")))
	}
	reload := func() { t.Helper(); must(t, chromedp.Do(tab, chromedp.Reload())) }

	must(t, chromedp.Do(tab, chromedp.Navigate(server.URL)))
	say("What is <b>sencha</b>?")
	lastSays(advice[:16])
	reload()
	lastSays(advice[:16])
	goOn <- struct{}{}
	lastSays(advice)

	say("Order some.")
	until(button("Allow"))
	reload()
	click("Allow")
	lastSays("It is ordered.")

	say("And gyokuro?")
	lastSays(advice[:16])
	click("Stop")
	lastSays("the turn was cancelled")
	until(`document.querySelectorAll("article").length === 6 && document.body.innerText.includes("<b>sencha</b>")`)
}
