//go:build unix

package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quire/quire/actors/cluster"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/pgstore"
	"github.com/quire/quire/persistence/pgstore/pgtest"
)

const (
	// patience bounds every wait. Only a test that fails reaches it.
	patience = 90 * time.Second
	// steadyLease is for tests in which no lease is to lapse, and shortLease for the others.
	steadyLease = time.Minute
	shortLease  = 2 * time.Second
)

// shared is the server of the tests that do not stop theirs.
var shared struct {
	sync.Once
	server *pgtest.Server
	err    error
}

func TestMain(m *testing.M) {
	if encoded := os.Getenv(specVariable); encoded != "" {
		if err := runNode(encoded); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
	if shared.server != nil {
		_ = shared.server.Close()
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually polls for a state of another process, which sends no events.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func newDatabase(t testing.TB) string {
	shared.Do(func() { shared.server, shared.err = pgtest.Start(context.Background()) })
	if errors.Is(shared.err, pgtest.ErrNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(shared.err)
	}
	check(t, shared.err)
	url, err := shared.server.NewDatabase(t.Context())
	check(t, err)
	return url
}

// fleet is a database, a strict provider, and the nodes that a test starts on them.
type fleet struct {
	testing.TB
	// spec is that of the next node.
	spec     spec
	store    *pgstore.Store
	provider *doortest.Server
	sessions atomic.Int64
}

func newFleet(t testing.TB, lease time.Duration, script doortest.Script) *fleet {
	return newFleetOn(t, newDatabase(t), lease, script)
}

func newFleetOn(t testing.TB, database string, lease time.Duration, script doortest.Script) *fleet {
	f := &fleet{TB: t}
	var err error
	f.provider, err = doortest.Start(script, doortest.ForgetRequests())
	check(t, err)
	t.Cleanup(func() {
		f.provider.Close()
		if refusals := f.provider.Refusals(); len(refusals) > 0 {
			t.Errorf("the provider refused: %v", refusals)
		}
	})
	f.store, err = pgstore.Open(t.Context(), database)
	check(t, err)
	t.Cleanup(func() { f.store.Close() })
	f.spec = spec{
		Database: database, Provider: f.provider.URL, Ledger: filepath.Join(t.TempDir(), "ledger"), Lease: lease,
		Cluster: cluster.Config{Listen: "127.0.0.1:0", Insecure: true},
	}
	check(t, os.WriteFile(f.spec.Ledger, nil, 0o600))
	return f
}

// ledger returns a line for each charge: its key, and the node that made it.
func (f *fleet) ledger() []string {
	text, err := os.ReadFile(f.spec.Ledger)
	check(f, err)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// holder returns the address of the node that has a session.
func (f *fleet) holder(session string) string {
	owner, err := f.store.Holder(f.Context(), session)
	check(f, err)
	members, err := f.store.Members(f.Context())
	check(f, err)
	for _, m := range members {
		if m.Owner == owner {
			return m.Address
		}
	}
	return ""
}

// sessionOn makes sessions until one is placed on the node.
func (f *fleet) sessionOn(n *node) string {
	for {
		session := fmt.Sprint("session-", f.sessions.Add(1))
		if n.do(session, messages.Configure{}); f.holder(session) == n.address {
			return session
		}
	}
}

func want[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %.300v, want %.300v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// obey is a model that calls a tool when it is told "TOOL ARGUMENTS", and otherwise repeats what it was told last.
func obey(r doortest.Request) doortest.Reply {
	if tool, arguments, found := strings.Cut(r.Last().Text, " {"); found && r.Last().Role == "user" {
		return doortest.Use(tool, "{"+arguments)
	}
	return doortest.Say("re: " + r.Last().Text)
}

// gate holds a reply until the test opens it.
type gate struct {
	reached, opened chan struct{}
	reach, open     func()
}

func newGate() *gate {
	g := &gate{reached: make(chan struct{}), opened: make(chan struct{})}
	g.reach, g.open = sync.OnceFunc(func() { close(g.reached) }), sync.OnceFunc(func() { close(g.opened) })
	return g
}

func (g *gate) pass(r doortest.Request) {
	g.reach()
	select {
	case <-g.opened:
	case <-r.Context().Done():
	}
}

func (g *gate) await(t testing.TB) {
	t.Helper()
	select {
	case <-g.reached:
	case <-time.After(patience):
		t.Fatal("the model was not called")
	}
}
