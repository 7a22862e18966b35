package simulation

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

type weather int

const (
	calm  weather = iota
	rough         // faults that must leave no trace
	wild          // faults at any moment
)

const window = 4000

// world is a node, its model and its tools, and what the workload was told.
type world struct {
	t       *testing.T
	ctx     context.Context
	weather weather
	// choices drives the workload, and faults the weather, so that faults change no choice.
	choices, faults *rand.Rand
	node            *actortest.Node
	model           *model
	models          []door.Model
	crashed, armed  atomic.Bool
	holding         chan chan struct{}
	runs            sync.Map // the keys of the calls that must not run twice

	sessions []string
	commands int
	acked    map[string][]string // the inputs of each session
}

func simulate(t *testing.T, seed uint64, weather weather, store persistence.Store) *world {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	w := &world{
		t: t, ctx: ctx, weather: weather, choices: rand.New(rand.NewPCG(seed, 0)), faults: rand.New(rand.NewPCG(seed, 1)),
		holding: make(chan chan struct{}), sessions: []string{"s"}, acked: map[string][]string{},
		model: &model{t: t, seed: seed, weather: weather, faults: rand.New(rand.NewPCG(seed, 2)), failed: map[string]bool{}, previous: map[string][]string{}, received: map[string][]string{}},
	}
	transport := naming{&http.Transport{}}
	t.Cleanup(transport.CloseIdleConnections)
	for _, name := range []string{"gemini-3", "claude-opus-9", "gpt-9"} {
		provider := pick(w.choices, append(door.Providers(), door.Anthropic, door.Gemini, door.OpenAIResponses)...)
		w.models = append(w.models, door.Model{Provider: provider, Name: name, ContextWindow: window, Effort: pick(w.choices, "", "high"), Transport: transport})
	}
	if weather == wild {
		store = &unreliable{Store: store, faults: rand.New(rand.NewPCG(seed, 3))}
	}
	w.node = actortest.Start(t, actors.Agent{}, w.model.answer, actortest.Provider(doortest.Window(window), doortest.BindReasoning()), actortest.Configure(func(c *actors.Config) {
		c.Store, c.Agents, c.Models, c.Clock, c.Logger = store, w.agents(), w.models, stillClock{}, slog.New(slog.DiscardHandler)
		if weather != calm && w.faults.IntN(2) == 0 {
			c.Limits.MemoryBytes = 1
		}
	}))
	w.work()
	w.checkPromises()
	w.checkPast()
	return w
}

func (w *world) agents() []actors.Agent {
	type number struct {
		N uint64 `json:"n,omitempty"`
	}
	once := func(ctx context.Context, in number) (string, error) {
		invocation := actors.InvocationOf(ctx)
		if _, again := w.runs.LoadOrStore(invocation.IdempotencyKey, true); again && invocation.Call.Name != "repeatable" {
			w.t.Errorf("call %s ran twice", invocation.Call.ID)
		}
		return prose(rand.New(rand.NewPCG(in.N, 0))) + strings.Repeat("\xff", int(in.N%2)), nil
	}
	hold := actors.NewTool("hold", "", func(ctx context.Context, _ number) (string, error) {
		release := make(chan struct{})
		select {
		case w.holding <- release:
			select {
			case <-release:
			case <-ctx.Done():
			}
		case <-ctx.Done():
		}
		return "released", nil
	})
	repeatable := actors.NewTool("repeatable", "", once)
	repeatable.Idempotent, repeatable.Untrusted = true, true
	hidden := actors.NewTool("hidden", "", once)
	hidden.HeldBack = true
	worker := actors.Agent{
		Name: "worker", Model: w.models[1], MaxParallelTools: 1, MaxToolOutput: 2000, TurnBudget: actors.Budget{Steps: 3}, MaxSubagents: 2,
		Tools: append(actors.SubtaskTools(), actors.NewTool("note", "", once), repeatable, hidden, actors.Subagent{Name: "fresh", Agent: "worker"}.Tool()),
	}
	if w.weather == wild {
		worker.MaxParallelTools = 4
	}
	main := worker
	main.Name, main.Model, main.TurnBudget.Steps = "main", w.models[0], 5
	main.NeedsApproval = func(call messages.ToolCall) bool { return call.Name == "guarded" }
	main.Tools = append(slices.Clip(worker.Tools), hold, actors.NewTool("guarded", "", once), actors.Subagent{Name: "inherit", Agent: "worker", Inherit: true}.Tool())
	main.Tools = append(main.Tools,
		actors.Tool{Name: "outside", Deferred: true},
		// In the background it reports at any moment, so that no two runs would be alike.
		actors.Subagent{Name: "background", Agent: "worker", Background: w.weather == wild}.Tool(),
	)
	return []actors.Agent{main, worker}
}

// stillClock gives every run the same times and ids. It skips the waits between attempts, and no other.
type stillClock struct{}

func (stillClock) Now() time.Time { return time.UnixMilli(1_900_000_000_000) }

func (c stillClock) At(t time.Time, f func()) func() bool {
	if t.Sub(c.Now()) < time.Minute {
		go f()
	}
	return func() bool { return false }
}

// unreliable fails some appends, and of those stores half all the same.
type unreliable struct {
	persistence.Store
	faults *rand.Rand // the test kit lets one append through at a time
}

func (u *unreliable) Append(ctx context.Context, claim persistence.Claim, batch persistence.Batch) error {
	switch u.faults.IntN(150) {
	case 0:
		time.Sleep(2 * time.Millisecond) // a failing disk is slow, which lets anything published too early be seen
		return syscall.EIO
	case 1:
		return errors.Join(u.Store.Append(ctx, claim, batch), syscall.EIO)
	}
	return u.Store.Append(ctx, claim, batch)
}

// disturb is called when no work is running.
func (w *world) disturb() {
	if w.weather == calm {
		return
	}
	w.recover()
	switch roll := w.faults.IntN(6); {
	case roll >= 3 && w.weather == wild && !w.armed.Swap(true):
		left := w.faults.IntN(12)
		w.node.CrashAfter(func(messages.Event) bool {
			left--
			w.crashed.Store(left < 0)
			return left < 0
		})
	case w.armed.Load():
	case roll == 0:
		w.node.Stop()
		w.node.Restart()
	case roll == 1:
		w.node.Crash()
		w.node.Restart()
	}
}

// recover restarts the node if it has crashed.
func (w *world) recover() {
	if w.crashed.Swap(false) {
		w.armed.Store(false)
		w.node.Restart()
	}
}
