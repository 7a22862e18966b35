package actors_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

var waitingSessions = flag.Int("waiting", 100_000, "how many sessions BenchmarkWaiting leaves waiting")

// watching tells of each request's body.
type watching struct {
	http.RoundTripper
	see func(body []byte)
}

func (w watching) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	w.see(body)
	request.Body.Close()
	request.Body = io.NopCloser(bytes.NewReader(body))
	return w.RoundTripper.RoundTrip(request)
}

// crowd is a node whose sessions all wait.
type crowd struct {
	*actors.Node
	b *testing.B
	// lateness gets how long after its time each timer's input reached the model.
	lateness chan time.Duration
}

const dueMark = "due at "

func newCrowd(b *testing.B, store string) *crowd {
	c := &crowd{b: b, lateness: make(chan time.Duration, 1000)}
	agentThat := func(name string, reply doortest.Reply, tools ...actors.Tool) actors.Agent {
		model := mockAgent(b, door.Model{Provider: door.OpenAI}, reply, say("ok")).Model
		model.Transport = newReplaying(model.Transport.(*replaying).answers[:1])
		return actors.Agent{Name: name, Model: model, Tools: tools}
	}
	timed := agentThat("timed", say("ok"))
	timed.Model.Transport = watching{timed.Model.Transport, c.noteLateness}
	asking := agentThat("asking", use("pay", `{"text":"1"}`), new(journal).tool("pay"))
	asking.NeedsApproval, asking.ApprovalTimeout = func(messages.ToolCall) bool { return true }, 3*day
	parent := agentThat("parent", use("delegate", `{"task":"pay"}`), actors.Subagent{Name: "delegate", Agent: "asking"}.Tool())

	var err error
	c.Node, err = actors.Start(b.Context(), actors.Config{
		Store: storeOf(b, store), Agents: []actors.Agent{timed, asking, parent},
		Limits: actors.Limits{IdleTime: 200 * time.Millisecond}, LeaseTime: time.Minute,
	})
	check(b, err)
	b.Cleanup(func() { check(b, c.Shutdown(context.Background())) })
	return c
}

func (c *crowd) noteLateness(body []byte) {
	var due int64
	_, text, _ := bytes.Cut(body, []byte(dueMark))
	if _, err := fmt.Sscanf(string(text), "%d", &due); err == nil {
		c.lateness <- time.Since(time.Unix(0, due))
	}
}

// each runs a function for each number below count, many at once, and returns when the node has unloaded every session.
func (c *crowd) each(count int, do func(ctx context.Context, i int) error) {
	group, ctx := errgroup.WithContext(c.b.Context())
	group.SetLimit(32)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	check(c.b, group.Wait())
	for metric(c.b, c.Node, "quire_sessions_loaded") > 0 {
		time.Sleep(50 * time.Millisecond) // unloading has no event
	}
}

// add makes sessions in fours: one with a timer, one that awaits approval, and a parent with a child that does.
func (c *crowd) add(count int) {
	c.each(count/4, func(ctx context.Context, i int) error {
		_, err := c.Session(fmt.Sprint("timed", i)).Do(ctx, messages.Send{Text: "wake up", At: time.Now().Add(2 * day)})
		for _, agent := range []string{"asking", "parent"} {
			if err == nil {
				err = parkOnApproval(ctx, c.Session(fmt.Sprint(agent, i)), agent)
			}
		}
		return err
	})
}

func parkOnApproval(ctx context.Context, s *actors.Session, agent string) error {
	if _, err := s.Do(ctx, messages.Configure{Agent: &agent}); err != nil {
		return err
	}
	receipt, err := s.Do(ctx, messages.Send{Text: "go"})
	if err != nil {
		return err
	}
	for event, err := range s.Turn(ctx, receipt) {
		if err != nil || event.Kind == messages.EventApproval {
			return err
		}
	}
	return fmt.Errorf("session %s asked for no approval", s.ID())
}

// fireTimers returns how late each was, least first. They are set well ahead, so that each session has to be loaded.
func (c *crowd) fireTimers(over time.Duration) []time.Duration {
	count, first := cap(c.lateness), time.Now().Add(10*time.Second)
	c.each(count, func(ctx context.Context, i int) error {
		at := first.Add(over * time.Duration(i) / time.Duration(count))
		_, err := c.Session(fmt.Sprint("timed", i)).Do(ctx, messages.Send{Text: fmt.Sprint(dueMark, at.UnixNano()), At: at})
		return err
	})
	if time.Now().After(first) {
		c.b.Fatal("the timers were not set in time")
	}
	late := make([]time.Duration, count)
	for i := range late {
		late[i] = <-c.lateness
	}
	slices.Sort(late)
	return late
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// BenchmarkWaiting measures what sessions cost while they wait, and how late 1,000 timers fire among them over 10 s. Use -benchtime 1x.
func BenchmarkWaiting(b *testing.B) {
	for _, store := range []string{"filestore", "pgstore"} {
		b.Run(store, func(b *testing.B) {
			for b.Loop() {
				c := newCrowd(b, store)
				heap, goroutines := liveHeap(), runtime.NumGoroutine()
				c.add(*waitingSessions)
				b.ReportMetric(float64(liveHeap()-heap)/float64(*waitingSessions), "heap-B/session")
				b.ReportMetric(float64(runtime.NumGoroutine()-goroutines), "more-goroutines")

				late := c.fireTimers(10 * time.Second)
				b.ReportMetric(late[len(late)/2].Seconds()*1000, "median-ms-late")
				b.ReportMetric(late[len(late)*99/100].Seconds()*1000, "p99-ms-late")
			}
		})
	}
}
