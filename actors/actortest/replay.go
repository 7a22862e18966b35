package actortest

import (
	"context"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore"
)

// Replay checks that an agent would still send the same requests in each session of a data folder,
// such as one that `quire copy` has made from production. The test fails at each session's first request
// that would differ. No model is called, and the folder is only read.
//
// The option [Configure] can give the node more agents, or a Prepare hook, which is then called.
func Replay(t testing.TB, agent actors.Agent, folder string, options ...Option) {
	t.Helper()
	store, err := filestore.Open(folder, filestore.ReadOnly())
	if err != nil {
		t.Fatalf("actortest: %v", err)
	}
	defer store.Close()
	n := &Node{t: t, config: actors.Config{Agents: []actors.Agent{agent}}}
	for _, option := range options {
		option(n)
	}
	n.config.Store, n.config.ReadOnly = store, true
	node, err := actors.Start(t.Context(), n.config)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = node.Shutdown(context.Background()) }() // its only error is the context's

	sessions, err := node.Sessions(t.Context(), "", 0)
	if err != nil || len(sessions) == 0 || len(sessions) == persistence.MaxPage {
		t.Fatalf("actortest: %s must hold 1 to %d sessions, and has %d (%v)", folder, persistence.MaxPage-1, len(sessions), err)
	}
	for _, info := range sessions {
		replay, err := node.Session(info.ID).Replay(t.Context(), actors.ReplayOptions{Prepare: n.config.Prepare != nil})
		switch {
		case err != nil:
			t.Errorf("actortest: session %q: %v", info.ID, err)
		case replay.Difference != nil:
			t.Errorf("actortest: session %q differs at %v", info.ID, replay.Difference)
		}
		n.runRealTools(info.ID)
	}
}
