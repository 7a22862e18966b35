// Package actortest drives a real node by messages in a test. The node runs
// the real actors, door and store against a strict scripted provider on
// loopback. Nothing is shared, so tests may be parallel, and nothing sleeps.
//
// A test fails if the provider refuses a request as malformed. A failed test
// prints the events of its sessions.
package actortest

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

// patience is how long any wait lasts before it fails the test.
const patience = time.Minute

// Node is a node under test. Call its methods from the test's goroutine, unless they say otherwise.
type Node struct {
	t         testing.TB
	config    actors.Config
	clock     *clock
	provider  provider
	store     *store
	sessions  map[string]*Session
	realTools []string

	mu      sync.Mutex
	running *process
}

// process is one run of the node, from a start to a crash or a stop.
type process struct {
	*actors.Node
	store   *connection
	stopped chan struct{}
	once    sync.Once
}

// Option changes a node under test.
type Option func(*Node)

// Configure changes the node's configuration, to add agents, set limits or use
// another store than one in memory.
func Configure(change func(*actors.Config)) Option {
	return func(n *Node) { change(&n.config) }
}

// Provider gives the scripted provider options, such as a window. They cannot change at a restart.
func Provider(options ...doortest.Option) Option {
	return func(n *Node) { n.provider.options = append(n.provider.options, options...) }
}

// FrozenClock stops the node's time, except when [Node.Advance] moves it.
func FrozenClock() Option {
	return func(n *Node) {
		n.clock = newClock()
		n.config.Clock = n.clock
	}
}

// Start runs an agent until the test ends. Every model of the node is served
// by script, in its own wire format and without its key, so the agent can be
// the one that runs in production. It needs no model at all.
func Start(t testing.TB, agent actors.Agent, script doortest.Script, options ...Option) *Node {
	t.Helper()
	n := &Node{t: t, provider: provider{script: script}, sessions: map[string]*Session{}}
	n.config = actors.Config{Store: memstore.New(), Agents: []actors.Agent{agent}, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
	n.store = &store{held: map[string]uint64{}}
	t.Cleanup(n.close)
	n.start(options)
	return n
}

func (n *Node) start(options []Option) {
	n.t.Helper()
	for _, option := range options {
		option(n)
	}
	config := n.config
	config.Models, config.Agents = n.scripted(config.Models...), slices.Clone(config.Agents)
	for i := range config.Agents {
		agent := &config.Agents[i]
		agent.Model, agent.Fallbacks = n.scripted(agent.Model)[0], n.scripted(agent.Fallbacks...)
	}
	p := &process{store: &connection{Store: config.Store, store: n.store, crash: n.Crash}, stopped: make(chan struct{})}
	config.Store = p.store
	n.mu.Lock()
	defer n.mu.Unlock()
	var err error
	if p.Node, err = actors.Start(context.Background(), config); err != nil {
		n.t.Fatal(err)
	}
	n.running = p
	for _, session := range n.sessions {
		session.follow(p)
	}
}

func (n *Node) scripted(models ...door.Model) []door.Model {
	n.t.Helper()
	models = slices.Clone(models)
	for i := range models {
		m := &models[i]
		m.Provider, m.Name = cmp.Or(m.Provider, door.Anthropic), cmp.Or(m.Name, "scripted")
		m.MinBackoff, m.Key, m.Credentials = cmp.Or(m.MinBackoff, time.Millisecond), nil, nil
		// The log keeps these settings, so one that the model does not need would differ in a replay.
		switch m.Provider {
		case door.Bedrock:
			m.Region = cmp.Or(m.Region, "scripted")
		case door.Vertex:
			m.Region, m.Project = cmp.Or(m.Region, "scripted"), cmp.Or(m.Project, "scripted")
		}
		var err error
		if m.BaseURL, err = n.provider.url(m.Provider); err != nil {
			n.t.Fatal(err)
		}
	}
	return models
}

func (n *Node) process() *process {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.running
}

// Actors returns the real node, for the code under test. After [Node.Restart] it returns the new one.
func (n *Node) Actors() *actors.Node { return n.process().Node }

// Requests returns what the scripted provider was asked and did not refuse, in order. Any goroutine may call it.
func (n *Node) Requests() []doortest.Request { return n.provider.seen() }

// Advance moves a [FrozenClock], and sets off the timeouts, retries and
// unloading that are then due. A timer counts from the event that announces it.
func (n *Node) Advance(d time.Duration) {
	n.t.Helper()
	if n.clock == nil {
		n.t.Fatal("actortest: Advance needs the FrozenClock option")
	}
	n.clock.advance(d)
}

// FailAppends makes the store refuse every append with err, as a full disk
// would, until it is called with nil. Any goroutine may call it.
func (n *Node) FailAppends(err error) { n.store.failAppends(err) }

// Crash ends the node as a kill would: from this instant it stores nothing,
// and the contexts of its tools end. Any goroutine may call it, a tool included.
func (n *Node) Crash() {
	p := n.process()
	p.store.cut()
	expired, cancel := context.WithCancel(context.Background())
	cancel()
	go p.shutdown(expired)
}

// CrashAfter crashes the node once it has stored an event that matches, before
// it acknowledges, publishes or acts on that event. Deltas and notices are not stored.
func (n *Node) CrashAfter(match func(messages.Event) bool) { n.store.arm(match) }

// Stop shuts the node down gracefully.
func (n *Node) Stop() {
	n.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if n.process().shutdown(ctx); ctx.Err() != nil {
		n.t.Fatal("actortest: the node did not stop: a tool or the script is blocked")
	}
}

func (p *process) shutdown(ctx context.Context) {
	_ = p.Shutdown(ctx) // its only error is the context's
	p.once.Do(func() { close(p.stopped) })
}

// Restart waits for the node to crash or stop, and starts another on the same store.
func (n *Node) Restart(options ...Option) {
	n.t.Helper()
	select {
	case <-n.process().stopped:
	case <-time.After(patience):
		n.t.Fatal("actortest: the node has neither crashed nor stopped")
	}
	n.settle()
	n.start(options)
}

// settle clears up after a process, as time and the operating system would.
func (n *Node) settle() {
	n.process().store.expire()
	for _, session := range n.sessions {
		session.following.Wait()
	}
}

func (n *Node) close() {
	if p := n.process(); p != nil {
		n.Crash()
		<-p.stopped
		n.settle()
	}
	for _, refusal := range n.provider.close() {
		n.t.Errorf("actortest: the provider refused a request: %v", refusal)
	}
	if n.t.Failed() {
		for _, id := range slices.Sorted(maps.Keys(n.sessions)) {
			n.t.Log(n.sessions[id].trace())
		}
	}
}
