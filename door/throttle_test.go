package door_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// inBubble is [synctest.Test] on one thread. The timers of a bubble share one context of
// the race detector, which crashes if two threads fire them at once: go.dev/issue/78156.
func inBubble(t *testing.T, test func(*testing.T)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, test)
}

// limitedHost is a provider in a synctest bubble, where minutes of waiting take no time.
type limitedHost struct {
	// admits is called with the lock held.
	admits     func(body string) bool
	status     int
	retryAfter string
	replyTime  time.Duration

	mu             sync.Mutex
	requests, open int
}

func (h *limitedHost) RoundTrip(r *http.Request) (*http.Response, error) {
	const roundTrip = 20 * time.Millisecond
	body := must(io.ReadAll(r.Body))
	time.Sleep(roundTrip)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.requests++
	if !h.admits(string(body)) {
		refusal := io.NopCloser(strings.NewReader(`{"error":{"message":"slow down"}}`))
		return &http.Response{StatusCode: max(h.status, http.StatusTooManyRequests), Header: http.Header{"Retry-After": {h.retryAfter}}, Body: refusal}, nil
	}
	h.open++
	h.mu.Unlock()
	time.Sleep(h.replyTime)
	h.mu.Lock()
	h.open--
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(chatHello))}, nil
}

func (h *limitedHost) adapter(t *testing.T, model door.Model) *door.Adapter {
	model.Provider, model.Transport, model.MinBackoff = door.OpenAI, h, 500*time.Millisecond
	return adapter(t, model)
}

// tokenBucket admits rate requests a second, and saves up at most size.
func tokenBucket(rate, size float64) func(string) bool {
	left, at := size, time.Now()
	return func(string) bool {
		left, at = min(size, left+time.Since(at).Seconds()*rate), time.Now()
		if left < 1 {
			return false
		}
		left--
		return true
	}
}

// fixedWindow admits so many requests in each period.
func fixedWindow(limit int, period time.Duration) func(string) bool {
	start, used := time.Now(), map[time.Duration]int{}
	return func(string) bool {
		window := time.Since(start) / period
		used[window]++
		return used[window] <= limit
	}
}

func sessionCall(a *door.Adapter, session string) door.Call {
	call := of(a, input(session))
	call.Tail.Session = session
	return call
}

// burst makes a call for each of so many sessions at once, and returns their errors.
func burst(t *testing.T, a *door.Adapter, sessions int) []error {
	errs := make([]error, sessions)
	var group sync.WaitGroup
	for i := range sessions {
		group.Go(func() { _, errs[i] = a.Complete(t.Context(), sessionCall(a, fmt.Sprint("session ", i))) })
	}
	group.Wait()
	return errs
}

func TestABurstGoesAtTheRateThatIsAdmitted(t *testing.T) {
	const sessions = 300
	for name, c := range map[string]struct {
		host func() *limitedHost
		// needs is the time in which the provider could serve them all.
		needs time.Duration
	}{
		"a bucket": {func() *limitedHost { return &limitedHost{admits: tokenBucket(10, 10), retryAfter: "1"} }, 29 * time.Second},
		"slow replies": {func() *limitedHost {
			return &limitedHost{admits: tokenBucket(10, 10), retryAfter: "1", replyTime: 20 * time.Second}
		}, 49 * time.Second},
		"no stated wait": {func() *limitedHost { return &limitedHost{admits: tokenBucket(10, 10)} }, 29 * time.Second},
		"a minute's window, with too short a stated wait": {func() *limitedHost {
			return &limitedHost{admits: fixedWindow(100, time.Minute), retryAfter: "2"}
		}, 2 * time.Minute},
		"overload with a stated wait": {func() *limitedHost {
			return &limitedHost{admits: tokenBucket(10, 50), status: http.StatusServiceUnavailable, retryAfter: "5"}
		}, 25 * time.Second},
		"open streams": {func() *limitedHost {
			h := &limitedHost{replyTime: 90 * time.Second, retryAfter: "5"}
			h.admits = func(string) bool { return h.open < 100 }
			return h
		}, 270 * time.Second},
	} {
		for _, attempts := range []int{1, 4} {
			t.Run(fmt.Sprint(name, ", attempts ", attempts), func(t *testing.T) {
				inBubble(t, func(t *testing.T) {
					host, start := c.host(), time.Now()
					a := host.adapter(t, door.Model{MaxAttempts: attempts})
					if err := errors.Join(burst(t, a, sessions)...); err != nil {
						t.Fatalf("%.300v", err)
					}
					// The first request of each is sent before anything is known.
					if took := time.Since(start); host.requests > 3*sessions || took > c.needs*3/2 {
						t.Errorf("%d requests in %v, where the provider needs %v", host.requests, took, c.needs)
					}
				})
			})
		}
	}
}

func TestAProviderThatServesNobodySpendsTheAttempts(t *testing.T) {
	for _, sessions := range []int{1, 200} {
		for _, attempts := range []int{1, 4} {
			inBubble(t, func(t *testing.T) {
				host, start := &limitedHost{admits: func(string) bool { return false }, retryAfter: "1"}, time.Now()
				for _, err := range burst(t, host.adapter(t, door.Model{MaxAttempts: attempts}), sessions) {
					wantError(t, err, messages.ErrRateLimit, "slow down")
				}
				if host.requests != sessions*attempts || time.Since(start) > 30*time.Second {
					t.Errorf("%d sessions of %d attempts made %d requests in %v", sessions, attempts, host.requests, time.Since(start))
				}
			})
		}
	}
}

func TestASessionsOwnLastStepIsNotServiceToOthers(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		host := &limitedHost{admits: fixedWindow(1, time.Hour)}
		a := host.adapter(t, door.Model{MaxAttempts: 2})
		complete(t, a, sessionCall(a, "alone"))
		_, err := a.Complete(t.Context(), sessionCall(a, "alone"))
		if wantError(t, err, messages.ErrRateLimit); host.requests != 3 {
			t.Errorf("%d requests", host.requests)
		}
	})
}

func TestTheWholeWaitIsBounded(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		host, start := &limitedHost{admits: tokenBucket(1, 1), retryAfter: "1"}, time.Now()
		served := 0
		for _, err := range burst(t, host.adapter(t, door.Model{RateLimitWait: 20 * time.Second}), 100) {
			if err == nil {
				served++
				continue
			}
			wantError(t, err, messages.ErrRateLimit, "20s", "--rate-limit-wait")
		}
		if took := time.Since(start); served < 15 || took > 21*time.Second {
			t.Errorf("%d were served in %v", served, took)
		}
	})
}

func TestOneCallThatIsAlwaysRefusedDoesNotHoldUpTheOthers(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		host := &limitedHost{admits: func(body string) bool { return !strings.Contains(body, "huge") }, retryAfter: "5"}
		a := host.adapter(t, door.Model{RateLimitWait: 3 * time.Minute})
		refused := make(chan error, 1)
		go func() {
			_, err := a.Complete(t.Context(), sessionCall(a, "huge"))
			refused <- err
		}()
		var waited time.Duration
		for len(refused) == 0 {
			time.Sleep(time.Second)
			_, failures, err := try(t.Context(), t, a, sessionCall(a, "small"))
			if err != nil {
				t.Fatal(err)
			}
			for _, failure := range failures {
				waited += failure.Wait
			}
		}
		if wantError(t, <-refused, messages.ErrRateLimit, "slow down", "3m0s"); waited > 20*time.Second {
			t.Errorf("the other session waited for %v", waited)
		}
	})
}

func TestCallsThatLeaveTheQueueDoNotBlockIt(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		host := &limitedHost{admits: tokenBucket(2, 2), retryAfter: "1"}
		a := host.adapter(t, door.Model{})
		var group sync.WaitGroup
		for i := range 60 {
			group.Go(func() {
				limit := time.Hour
				if i%2 == 0 {
					limit = time.Duration(i) * 170 * time.Millisecond
				}
				ctx, cancel := context.WithTimeout(t.Context(), limit)
				defer cancel()
				if _, err := a.Complete(ctx, sessionCall(a, fmt.Sprint(i))); err != nil && (limit == time.Hour || !errors.Is(err, context.DeadlineExceeded)) {
					t.Errorf("session %d: %v", i, err)
				}
			})
		}
		group.Wait()
		time.Sleep(2 * time.Minute)
		host.admits = func(string) bool { return true }
		start := time.Now()
		if err := errors.Join(burst(t, a, 100)...); err != nil || time.Since(start) > 20*time.Millisecond {
			t.Errorf("once the limit is over, a burst takes %v: %v", time.Since(start), err)
		}
	})
}

var errWouldWait = errors.New("the call would wait")

// announcedWait makes a call that stops at its first wait, and returns what announced that wait.
func announcedWait(t *testing.T, a *door.Adapter, now time.Time) (failure door.Failure, waits bool) {
	t.Helper()
	call := hello(a)
	call.Now = func() time.Time { return now }
	call.OnFailure = func(f door.Failure) { failure = f }
	call.Wait = func(_ context.Context, wait time.Duration) error {
		if !failure.Retry || wait != failure.Wait {
			t.Errorf("a wait of %v was announced as %+v", wait, failure)
		}
		return errWouldWait
	}
	_, err := a.Complete(t.Context(), call)
	if err != nil && !errors.Is(err, errWouldWait) {
		t.Fatal(err)
	}
	return failure, err != nil
}

func TestANewCallWaitsWithTheOthersOnItsOwnClock(t *testing.T) {
	each(t, formats, func(t *testing.T, provider door.Provider) {
		a, server := serve(t, door.Model{Provider: provider}, doortest.Sequence(failing(doortest.RateLimited(30*time.Second)), doortest.Say("ok")))
		start := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
		announcedWait(t, a, start)
		held, waits := announcedWait(t, a, start.Add(10*time.Second))
		if !waits || held.Attempt != 0 || held.Err.Kind != messages.ErrRateLimit || held.Wait < 20*time.Second || held.Wait > 28*time.Second {
			t.Errorf("got %+v", held)
		}
		if _, waits := announcedWait(t, a, start.Add(40*time.Second)); waits || len(server.Requests()) != 2 {
			t.Errorf("after the pause: waits %t, %d requests", waits, len(server.Requests()))
		}
	})
}

func TestAdaptersShareALimitOnlyForOneModelAndAccount(t *testing.T) {
	var refuse atomic.Bool
	script := func(doortest.Request) doortest.Reply {
		if refuse.Swap(false) {
			return failing(doortest.RateLimited(time.Minute))
		}
		return doortest.Say("ok")
	}
	server, elsewhere := lenient(t, door.OpenAI, script), lenient(t, door.OpenAI, script)
	model := door.Model{Provider: door.OpenAI, Name: "m", BaseURL: server.URL, Key: door.StaticKey("first")}
	for name, c := range map[string]struct {
		change func(*door.Model)
		shares bool
	}{
		"settings":     {func(m *door.Model) { m.Effort, m.BaseURL = "low", m.BaseURL+"/" }, true},
		"format":       {func(m *door.Model) { m.Provider = door.OpenAIResponses }, true},
		"key":          {func(m *door.Model) { m.Key = door.StaticKey("second") }, false},
		"organisation": {func(m *door.Model) { m.Headers = http.Header{"Openai-Organization": {"other"}} }, false},
		"model":        {func(m *door.Model) { m.Name = "smaller" }, false},
		"address":      {func(m *door.Model) { m.BaseURL = elsewhere.URL }, false},
	} {
		changed := model
		c.change(&changed)
		limited, other := adapter(t, model), adapter(t, changed)
		door.ShareRateLimits(limited, other)
		complete(t, other, hello(other))
		refuse.Store(true)
		announcedWait(t, limited, time.Now())
		if _, waits := announcedWait(t, other, time.Now()); waits != c.shares {
			t.Errorf("an adapter with another %s waits: %t", name, waits)
		}
	}
}
