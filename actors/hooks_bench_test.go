package actors_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

func startNode(t testing.TB, config actors.Config) *actors.Node {
	config.Store = memstore.New()
	node, err := actors.Start(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { check(t, node.Shutdown(context.Background())) })
	return node
}

// withPassingHooks has every hook that can pass.
func withPassingHooks(agent actors.Agent) actors.Config {
	pass := func(_ context.Context, text string) (string, error) { return text, nil }
	agent.GuardInput, agent.GuardResult, agent.GuardReply = pass, pass, pass
	agent.NeedsApprovalContext = func(context.Context, messages.ToolCall) bool { return false }
	return actors.Config{Agents: []actors.Agent{agent}, Prepare: func(context.Context) (actors.Setup, error) { return actors.Setup{}, nil }}
}

// tenantsOf gives each tenant a prompt of its own and 20 of 100 tools. A session's id is its tenant's number.
func tenantsOf(count int) func(context.Context) (actors.Setup, error) {
	var notes journal
	shared, setups := make([]actors.Tool, 100), make([]actors.Setup, count)
	for i := range shared {
		shared[i] = notes.tool(fmt.Sprint("tool_", i))
		shared[i].Description = prose(200)
	}
	for i := range setups {
		setups[i].Instructions = fmt.Sprint("You work for tenant ", i, ". ", prose(1000))
		for _, tool := range rand.New(rand.NewPCG(uint64(i), 0)).Perm(len(shared))[:20] {
			setups[i].Tools = append(setups[i].Tools, shared[tool])
		}
	}
	return func(ctx context.Context) (actors.Setup, error) {
		number, err := strconv.Atoi(actors.InvocationOf(ctx).Session.ID())
		return setups[number%count], err
	}
}

// BenchmarkTenants starts a node and has a first turn, with one tenant and with 1,000. It then has a first turn in 1,000 more sessions.
func BenchmarkTenants(b *testing.B) {
	agent := mockAgent(b, windowOf(1<<20), say("ok"))
	one, thousand := tenantsOf(1), tenantsOf(1000)
	var starts, turns [2]time.Duration
	for b.Loop() {
		for i, prepare := range []func(context.Context) (actors.Setup, error){one, thousand} {
			var node *actors.Node
			for range 20 {
				runtime.GC()
				starts[i] += timed(func() {
					node = startNode(b, actors.Config{Agents: []actors.Agent{agent}, Prepare: prepare})
					ask(b, node.Session("1000"), "hi")
				})
			}
			turns[i] += timed(func() {
				for session := range 1000 {
					ask(b, node.Session(fmt.Sprint(session)), "hi")
				}
			})
			check(b, node.Shutdown(b.Context()))
		}
	}
	b.ReportMetric(float64(starts[1])/float64(starts[0]), "start-ratio")
	b.ReportMetric(float64(turns[1])/float64(turns[0]), "first-turns-ratio")
	b.ReportMetric(float64(turns[1].Microseconds())/float64(1000*b.N), "µs/first-turn")
}

// BenchmarkHooks times turns of two steps and a tool, with 100 KB of history. Nodes with and
// without hooks take turns, so that a busy machine slows both alike. One provider is on loopback, and one is in memory.
func BenchmarkHooks(b *testing.B) {
	replies := []doortest.Reply{use("echo", `{"text":"`+prose(1000)+`"}`), say(prose(1000))}
	for _, network := range []string{"loopback", "none"} {
		b.Run("network="+network, func(b *testing.B) {
			agent := mockAgent(b, windowOf(1<<30), replies...)
			if network == "loopback" {
				agent.Model.BaseURL, agent.Model.Transport = serveReplies(b, agent.Model.Transport), nil
			}
			nodes := []*actors.Node{startNode(b, actors.Config{Agents: []actors.Agent{agent}}), startNode(b, withPassingHooks(agent))}
			var took [2]time.Duration
			for b.Loop() {
				for _, node := range nodes {
					seed(b, node.Session("s"), 100, 1000)
					ask(b, node.Session("s"), "hi")
				}
				for range 20 {
					for i, node := range nodes {
						took[i] += timed(func() { ask(b, node.Session("s"), "hi") })
					}
				}
				for _, node := range nodes {
					_, err := node.Session("s").Do(b.Context(), messages.Delete{})
					check(b, err)
				}
			}
			b.ReportMetric(float64(took[0].Microseconds())/float64(40*b.N), "µs/plain-step")
			b.ReportMetric(float64(took[1])/float64(took[0]), "ratio")
		})
	}
}

// serveReplies puts a transport's replies behind a server that does little more than read each request.
func serveReplies(b *testing.B, replies http.RoundTripper) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		response, err := replies.RoundTrip(r)
		if err != nil {
			b.Error(err)
			return
		}
		defer response.Body.Close()
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.Copy(w, response.Body) // the client reports a failure
	}))
	b.Cleanup(server.Close)
	return server.URL
}

// It is not parallel, as it measures the whole process.
func TestATurnWithHooksAllocatesTheSameAtAnyLengthOfHistory(t *testing.T) {
	agent := mockAgent(t, door.Model{Provider: door.Anthropic, ContextWindow: 1 << 30}, use("echo", `{"text":"a"}`), say("ok"))
	agent.AroundTool = func(ctx context.Context, _ messages.ToolCall, run func(context.Context) error) error {
		return errors.Join(run(ctx), actors.UpdateState(ctx, nil, func(state *struct{ Calls int }) error {
			state.Calls++
			return nil
		}))
	}
	config := withPassingHooks(agent)
	config.Prepare, config.Bill = tenantsOf(2), func(context.Context, actors.Charge) error { return nil }
	node := startNode(t, config)
	var sizes []uint64
	for _, rows := range []int{50, 4000} {
		s := node.Session(fmt.Sprint(rows))
		seed(t, s, rows, 2048)
		ask(t, s, "hi")
		size, _ := allocatedPerTurn(t, s, "hi")
		sizes = append(sizes, size)
	}
	t.Logf("bytes a turn: %d", sizes)
	if sizes[1] > sizes[0]*5/4 {
		t.Error("a longer history costs more")
	}
}
