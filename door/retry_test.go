package door_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func noWait(context.Context, time.Duration) error { return nil }

func failing(fault doortest.Fault) doortest.Reply {
	return doortest.Reply{Text: "Hello", Chunk: 3, Fault: fault}
}

// handle serves raw HTTP, after reading the request's body.
func handle(t testing.TB, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server
}

const chatHello = `data: {"choices":[{"delta":{"content":"Hello"},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"

func TestErrorClasses(t *testing.T) {
	each(t, hosts, func(t *testing.T, provider door.Provider) {
		for scripted, want := range map[doortest.ErrorKind]struct {
			kind     messages.ErrorKind
			attempts int
		}{
			doortest.Invalid: {messages.ErrInvalidRequest, 1}, doortest.Binding: {messages.ErrInvalidRequest, 1},
			doortest.Auth: {messages.ErrAuth, 1}, doortest.Quota: {messages.ErrQuota, 1}, doortest.Overflow: {messages.ErrOverflow, 1},
			doortest.RateLimit: {messages.ErrRateLimit, 3}, doortest.Overloaded: {messages.ErrOverloaded, 3}, doortest.ServerError: {messages.ErrOverloaded, 3},
		} {
			for _, fault := range []doortest.Fault{doortest.HTTPError(scripted), doortest.StreamError(scripted, 1)} {
				a, server := serve(t, door.Model{Provider: provider, MaxAttempts: 3}, doortest.Sequence(failing(fault)), doortest.Window(5000))
				_, failures, err := try(t.Context(), t, a, hello(a))
				if scripted == doortest.Quota && provider == door.DeepSeek && fault != doortest.HTTPError(scripted) {
					continue // only its status tells, and a stream has none
				}
				wantError(t, err, want.kind)
				if len(server.Requests()) != want.attempts || len(failures) != want.attempts || failures[want.attempts-1].Retry {
					t.Errorf("%v: %d requests, failures %+v", err, len(server.Requests()), failures)
				}
				if errors.Is(err, door.ErrBinding) != (scripted == doortest.Binding) || (door.WindowOf(err) == 5000) != (scripted == doortest.Overflow) {
					t.Errorf("%v: binding %t, window %d", err, errors.Is(err, door.ErrBinding), door.WindowOf(err))
				}
			}
		}
	})
}

func TestCutAtAnyByte(t *testing.T) {
	each(t, framings, func(t *testing.T, provider door.Provider) {
		var cut atomic.Int64
		a, _ := serve(t, door.Model{Provider: provider}, func(doortest.Request) doortest.Reply {
			reply := doortest.Reply{Text: "Hello", Calls: []doortest.Call{{ID: "c", Name: "add", Arguments: `{"x":1}`}}}
			if at := cut.Swap(-1); at >= 0 {
				reply.Fault = doortest.Cut(int(at))
			}
			return reply
		}, doortest.ForgetRequests())
		call := hello(a)
		call.Wait = noWait
		for at := int64(0); ; at += 13 {
			cut.Store(at)
			reply, failures, err := try(t.Context(), t, a, call)
			if row := reply.Message; err != nil || row.Content != "Hello" || len(row.ToolCalls) != 1 || row.ToolCalls[0].Arguments != `{"x":1}` || row.Usage.Output == 0 {
				t.Fatalf("cut at %d: %+v, %v", at, row, err)
			}
			if len(failures) == 0 {
				if at < 500 {
					t.Errorf("a cut at %d went unnoticed", at)
				}
				return
			}
			wantError(t, failures[0].Err, messages.ErrTransport)
		}
	})
}

func TestStalledStream(t *testing.T) {
	each(t, framings, func(t *testing.T, provider door.Provider) {
		for _, ping := range []time.Duration{0, 10 * time.Millisecond} {
			// On a busy machine a healthy attempt may stall too, hence the spare attempts.
			model := door.Model{Provider: provider, IdleTimeout: 200 * time.Millisecond, MaxAttempts: 50}
			a, _ := serve(t, model, doortest.Sequence(failing(doortest.Stall(1, ping)), doortest.Say("Hello")))
			reply, failures, err := try(t.Context(), t, a, hello(a))
			if err != nil || reply.Message.Content != "Hello" || len(failures) == 0 {
				t.Fatalf("got %+v, %v after %+v", reply, err, failures)
			}
			wantError(t, failures[0].Err, messages.ErrTransport, "stalled")
		}
	})
}

func TestSlowStreamIsNotAStall(t *testing.T) {
	each(t, formats, func(t *testing.T, provider door.Provider) {
		slow := doortest.Reply{Text: strings.Repeat("x", 30), Chunk: 1, Pace: func(int) { time.Sleep(50 * time.Millisecond) }}
		a, _ := serve(t, door.Model{Provider: provider, IdleTimeout: time.Second}, doortest.Sequence(slow))
		if row := complete(t, a, hello(a)); row.Content != slow.Text {
			t.Errorf("got %q", row.Content)
		}
	})
}

func TestCancelDuringStallCountsUsage(t *testing.T) {
	stalled := failing(doortest.Stall(1, 0))
	stalled.Usage.Input = 1000
	a, _ := serve(t, door.Model{Provider: door.Anthropic, Prices: door.Prices{Input: 1000}}, doortest.Sequence(stalled))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	call := hello(a)
	call.OnFlush = cancel
	call.OnFailure = func(f door.Failure) { t.Errorf("a cancel was reported as %+v", f) }
	reply, err := a.Complete(ctx, call)
	if !errors.Is(err, context.Canceled) || reply.Wasted.Input != 1000 || reply.Wasted.Cost != 1 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestLongEvents(t *testing.T) {
	each(t, formats, func(t *testing.T, provider door.Provider) {
		for _, size := range []int{70_000, 1_500_000, 5_000_000} {
			long := doortest.Reply{Text: strings.Repeat("x", size), Chunk: size}
			a, _ := serve(t, door.Model{Provider: provider}, doortest.Sequence(long))
			if row := complete(t, a, hello(a)); row.Content != long.Text {
				t.Errorf("got %d of %d bytes", len(row.Content), size)
			}
		}
		a, server := serve(t, door.Model{Provider: provider}, doortest.Sequence(failing(doortest.EndlessLine(1)), doortest.Say("fine")))
		_, err := a.Complete(t.Context(), hello(a))
		wantError(t, err, messages.ErrTooLarge, "16 MiB")
		if len(server.Requests()) != 1 || complete(t, a, hello(a)).Content != "fine" {
			t.Error("a size error was retried, or spoiled the adapter")
		}
	})
}

func TestRateLimitsAreHonouredOutOfStep(t *testing.T) {
	each(t, formats, func(t *testing.T, provider door.Provider) {
		const sessions = 50
		var seen sync.Map
		var arrived sync.WaitGroup
		arrived.Add(sessions)
		a, _ := serve(t, door.Model{Provider: provider}, func(r doortest.Request) doortest.Reply {
			if _, again := seen.LoadOrStore(r.Last().Text, true); again {
				return doortest.Say("ok")
			}
			// No call is refused before all have sent, so each waits for a refusal of its own.
			arrived.Done()
			arrived.Wait()
			return failing(doortest.RateLimited(2 * time.Second))
		})
		waits := make([]time.Duration, sessions)
		var group sync.WaitGroup
		for i := range sessions {
			group.Go(func() {
				call := of(a, input(fmt.Sprint("session ", i)))
				call.Wait = func(_ context.Context, wait time.Duration) error { waits[i] = cmp.Or(waits[i], wait); return nil }
				if _, failures, err := try(t.Context(), t, a, call); err != nil || failures[0].Wait != waits[i] {
					t.Errorf("%v after %+v", err, failures)
				}
			})
		}
		group.Wait()
		slots := map[time.Duration]bool{}
		for _, wait := range waits {
			if slots[wait.Truncate(50*time.Millisecond)] = true; wait < 2*time.Second || wait > 2500*time.Millisecond {
				t.Errorf("waited %v", wait)
			}
		}
		if len(slots) < 5 {
			t.Errorf("the sessions came back in step: %v", waits)
		}
	})
}

func TestWaits(t *testing.T) {
	date := time.Now().Add(100 * time.Second).UTC().Format(http.TimeFormat)
	for _, c := range []struct {
		name, value string
		least, most time.Duration
	}{
		{"Retry-After", "3600", 2 * time.Minute, 150 * time.Second},
		{"Retry-After", "1e300", 2 * time.Minute, 150 * time.Second},
		{"Retry-After", date, 30 * time.Second, 125 * time.Second},
		{"Retry-After-Ms", "8000", 8 * time.Second, 10 * time.Second},
		{"Retry-After", "soon", 2 * time.Second, 4 * time.Second},
		{"Retry-After", "-5", 2 * time.Second, 4 * time.Second},
	} {
		server := handle(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(c.name, c.value)
			w.WriteHeader(529)
		})
		a := adapter(t, door.Model{Provider: door.Anthropic, BaseURL: server.URL, MaxAttempts: 6, MinBackoff: time.Second, MaxBackoff: 4 * time.Second})
		call := hello(a)
		call.Wait = noWait
		_, failures, _ := try(t.Context(), t, a, call)
		if wait := failures[4].Wait; wait < c.least || wait > c.most {
			t.Errorf("%s: %s gave a wait of %v", c.name, c.value, wait)
		}
	}
}

func TestWaitIsRealAndCanBeCancelled(t *testing.T) {
	const short = 30 * time.Millisecond
	a, server := serve(t, door.Model{Provider: door.OpenAI},
		doortest.Sequence(failing(doortest.RateLimited(short)), failing(doortest.RateLimited(time.Hour)), doortest.Say("later")))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	call, start := hello(a), time.Now()
	call.OnFailure = func(f door.Failure) {
		if f.Attempt == 2 {
			cancel()
		}
	}
	if _, err := a.Complete(ctx, call); !errors.Is(err, context.Canceled) || len(server.Requests()) != 2 || time.Since(start) < short {
		t.Errorf("got %v after %d requests and %v", err, len(server.Requests()), time.Since(start))
	}
	call = hello(a)
	call.Wait = noWait // for what is left of the provider's wait
	if row := complete(t, a, call); row.Content != "later" {
		t.Errorf("got %+v", row)
	}
}

func TestEachAttemptHasItsOwnSealAndKey(t *testing.T) {
	wasteful := failing(doortest.StreamError(doortest.Overloaded, 1))
	wasteful.Usage.Input = 7
	var keys, opens, attempts int
	var mu sync.Mutex
	bodies := map[io.ReadCloser]bool{}
	model := door.Model{
		Provider: door.Anthropic,
		Key:      func(context.Context) (string, error) { keys++; return fmt.Sprint("key-", keys), nil },
		Transport: transport(func(r *http.Request) (*http.Response, error) {
			bodies[r.Body] = r.GetBody == nil
			return http.DefaultTransport.RoundTrip(r)
		}),
	}
	a, server := serve(t, model, doortest.Sequence(wasteful, wasteful, doortest.Say("ok")))
	store := blobs{}
	call := of(a, input("look", store.add("a", "image/png", 10)))
	call.OnAttempt = func(n int) { attempts = n }
	call.Tail.Open = func(id string) (io.ReadCloser, error) {
		mu.Lock()
		defer mu.Unlock()
		opens++
		return store.open(id)
	}
	reply, failures, err := try(t.Context(), t, a, call)
	if err != nil || reply.Wasted.Input != 14 || failures[1].Usage.Input != 7 {
		t.Fatalf("got %+v, %v", reply, err)
	}
	// Each Manufacture opens the blob once to measure it, and its body once to send it.
	if attempts != 3 || len(bodies) != 3 || opens != 6 {
		t.Errorf("%d attempts had %d bodies and %d opens", attempts, len(bodies), opens)
	}
	for i, r := range server.Requests() {
		if r.Header.Get("X-Api-Key") != fmt.Sprint("key-", i+1) || string(r.Body) != string(server.Requests()[0].Body) {
			t.Errorf("attempt %d sent %v %s", i+1, r.Header, r.Body)
		}
	}
}

func TestConnectionsAreReused(t *testing.T) {
	var requests, connections atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if requests.Add(1)%2 == 0 {
			http.Error(w, "no", http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, chatHello)
		w.(http.Flusher).Flush()
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	a := adapter(t, door.Model{Provider: door.OpenAI, BaseURL: server.URL})
	for range 40 {
		_, _ = a.Complete(t.Context(), hello(a))
	}
	// net/http gives up on a connection now and then, on a busy machine.
	if requests.Load() != 40 || connections.Load() > 5 {
		t.Errorf("%d requests took %d connections", requests.Load(), connections.Load())
	}
}

func TestReplyDoesNotWaitForABodyLeftOpen(t *testing.T) {
	server := handle(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, chatHello)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	a := adapter(t, door.Model{Provider: door.OpenAI, BaseURL: server.URL, IdleTimeout: time.Hour})
	if row := complete(t, a, hello(a)); row.Content != "Hello" {
		t.Errorf("got %+v", row)
	}
}

func TestHTTP2(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n, err := io.Copy(io.Discard, r.Body); r.ProtoMajor != 2 || n != r.ContentLength || err != nil {
			t.Errorf("%s brought %d of %d bytes: %v", r.Proto, n, r.ContentLength, err)
		}
		_, _ = io.WriteString(w, chatHello)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	a := adapter(t, door.Model{Provider: door.OpenAI, BaseURL: server.URL})
	if _, failures, _ := try(t.Context(), t, a, hello(a)); len(failures) != 1 || !strings.Contains(failures[0].Err.Message, "certificate") {
		t.Errorf("an untrusted certificate gave %+v", failures)
	}
	a = adapter(t, door.Model{Provider: door.OpenAI, BaseURL: server.URL})
	a.OwnTransport().TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	if row := complete(t, a, longCall(a, 1<<20)); row.Content != "Hello" {
		t.Errorf("got %+v", row)
	}
}
