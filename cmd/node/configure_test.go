package main

import (
	"maps"
	"slices"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

func TestConfigureSetsATitleAndLabels(t *testing.T) {
	sh, provider := deferringShell(t)
	wantText(t, sh.ok("configure", "--title", "Lease", "--label", "team:a,b", "--label", "at:12:30"), "created session s")
	sh.result(1, "run", "call sign {}")
	sh.ok("configure", "--label", "team:")
	if got := sh.status("s"); got.Title != "Lease" || !maps.Equal(got.Labels, map[string]string{"at": "12:30"}) || sh.listed("--label", "at:12:30") != "s" {
		t.Errorf("%+v", got)
	}
	sh.ok("configure", "--title", "")
	sh.fails(2, "KEY:VALUE", "configure", "--label", "team")
	sh.fails(2, "label", "configure", "--label", ":x")
	sh.fails(2, "--title", "configure")
	if got := sh.status("s"); got.Title != "" || len(provider.Requests()) != 1 {
		t.Errorf("%+v after %d requests", got, len(provider.Requests()))
	}
	wantText(t, sh.ok("resolve", "--result", "signed"), "signed")
}

func TestWithdrawTakesBackTimersAndQueuedInput(t *testing.T) {
	sh, _ := deferringShell(t)
	server := sh.serve()
	server.call(202, "POST /v1/sessions/s/messages", `{"id":"first","text":"call sign {}"}`)
	server.awaitEvent("s", messages.EventWaiting)
	for _, send := range []string{`{"id":"gone","text":"never mind"}`, `{"id":"kept","text":"and this"}`, `{"id":"daily","text":"ring","cron":"@daily"}`} {
		server.call(202, "POST /v1/sessions/s/messages", send)
	}
	server.kill()
	wantText(t, sh.ok("inspect"), "Queued gone: never mind", "Timer daily")
	sh.fails(2, "daily, gone, kept", "withdraw")
	sh.fails(2, "daily, gone, kept", "withdraw", "first")
	sh.ok("withdraw", "gone")
	sh.ok("withdraw", "daily")
	wantText(t, sh.ok("resolve", "--result", "signed"), "heard: and this")
	sh.fails(1, "no timer and no queued input", "withdraw")
	if rows := sh.rows("s"); len(rows) != 6 {
		t.Errorf("the rows are %+v", rows)
	}
}

func TestARepeatingTimerThatHasFiredIsOneInputToWithdraw(t *testing.T) {
	status := actors.Status{Timers: []messages.Timer{{Command: "daily"}}, Queue: []messages.Queued{{Command: "daily"}}}
	if got := pendingInputs(status); !slices.Equal(got, []string{"daily"}) {
		t.Errorf("the ids are %q", got)
	}
}

func TestATimerThatIsDueCallsNoModelWhenWithdrawnOrDescribed(t *testing.T) {
	sh, provider := deferringShell(t)
	sh.dueTimers("s", "titled")
	sh.ok("withdraw")
	sh.ok("configure", "--session", "titled", "--title", "t")
	if len(provider.Requests()) != 0 {
		t.Error("a request was made")
	}
	sh.ok("run", "hello")
	sh.holds("s", "hello", "heard: hello")
	sh.ok("run", "hello", "--session", "titled")
	sh.holds("titled", "ring", "heard: ring", "hello", "heard: hello")
}
