package httpapi_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

var screenshots = flag.String("screenshots", "", "folder for pictures of the inspector; light.png is docs/images/inspector.png")

// TestInspectorFitsItsWindow lays out a scripted session that has one of everything.
func TestInspectorFitsItsWindow(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	tool := func(name, result string) actors.Tool {
		return actors.NewTool(name, strings.Repeat("What the tool does. ", 40), func(context.Context, map[string]string) (string, error) { return result, nil })
	}
	think := func(reasoning, tool, arguments string) doortest.Reply {
		return doortest.Reply{Reasoning: reasoning, Calls: []doortest.Call{{Name: tool, Arguments: arguments}}}
	}
	replies := doortest.Sequence(
		doortest.Use("read_logs", `{"service":"checkout"}`), doortest.Say("The errors began at 14:02, and all are database timeouts."),
		doortest.Use("list_deploys", `{"service":"checkout"}`), doortest.Say("Release 2.41 went out at 14:01."),
		doortest.Say("Checkout has hit database timeouts since 14:02, a minute after release 2.41."),
		doortest.Say("A restart would clear the pool for only a few minutes."),
		think("If the release shrank the pool, the diff will show it.", "read_diff", `{"from":"2.40","to":"2.41"}`),
		doortest.Say("Release 2.41 cut `pool_size` from **50 to 5**, so requests queue until they time out."),
		think("2.40 was healthy, and 2.41 has no migration.", "roll_back", `{"service":"checkout","to":"2.40"}`),
		doortest.Say("Done."),
	)
	var cached, length int
	node := actortest.Start(t, actors.Agent{
		Model: door.Model{ContextWindow: 8000, Prices: door.Prices{Input: 3, Output: 15, CacheRead: 0.3}}, KeepRecent: 0.01, System: strings.Repeat("You help whoever is on call. ", 30),
		NeedsApproval: func(call messages.ToolCall) bool { return call.Name == "roll_back" },
		Tools: []actors.Tool{
			tool("read_logs", strings.Repeat("14:02:11 checkout 502 timed out waiting for a connection\n", 90)),
			tool("list_deploys", strings.Repeat("2.41 14:01\n", 100)), tool("roll_back", "ok"),
			tool("read_diff", "-  pool_size: 50\n+  pool_size: 5\n"+strings.Repeat("   unchanged: line\n", 260)),
		},
	}, func(r doortest.Request) doortest.Reply {
		reply := replies(r)
		if len(r.Messages) <= length {
			cached = 0
		}
		reply.Usage.CacheRead, cached, length = cached, r.Tokens, len(r.Messages)
		return reply
	})
	s, incident := serve(t, node.Actors(), httpapi.Config{}), node.Session("incident/checkout-502")
	incident.Ask("Checkout is returning 502s. Why?")
	incident.Ask("Did anything ship?")
	incident.Wait(incident.Do(messages.CompactNow{}))
	rows := incident.Transcript()
	incident.Ask("Would a restart help?")
	incident.Do(messages.Select{Row: rows[len(rows)-1].Head().ID})
	incident.Ask("What changed in 2.41?")
	incident.Do(messages.Send{Text: "Roll it back."})
	incident.Expect(messages.EventApproval)
	for _, other := range [][2]string{{"release-notes", "Notes for 2.41"}, {"ticket-1187", "Refund not received"}, {"ticket-1204", "Cannot sign in"}} {
		node.Session(other[0]).Do(messages.Configure{Title: &other[1], Labels: map[string]string{"team": "support"}})
		node.Session(other[0]).Ask("Hello.")
	}
	incident.Do(messages.Configure{Title: new("Checkout returns 502s"), Labels: map[string]string{"team": "payments"}})

	b.do(chromedp.Navigate(s.url + "/#session=incident%2Fcheckout-502&token=" + token))
	b.sees(".approval", "roll_back")
	b.sees("#context", "Tool rounds")
	b.sees(".entry", "ticket-1204")
	b.sees("#cache", "Step")
	b.sees("#prompt", "roll_back")
	b.sees("#waiting-count", "1")
	for _, look := range []struct {
		name, scheme string
		width        int64
	}{{"light", "light", 1280}, {"dark", "dark", 1280}, {"narrow", "light", 400}} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}, {Name: "prefers-reduced-motion", Value: "reduce"}}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		check(t, err)
		b.do(chromedp.EmulateViewport(look.width, 940))
		equal(t, look.name+" scrolls sideways", b.eval(`[document.documentElement, ...document.querySelectorAll("#scroller, aside")].some(e => e.scrollWidth > e.clientWidth)`), "false")
		b.screenshot(look.name)
	}
}

func (b *tab) screenshot(name string) {
	if *screenshots == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	check(b.t, err)
	check(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
}
