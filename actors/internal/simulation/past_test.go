package simulation

import (
	"slices"
	"strings"

	"github.com/quire/quire/actors"
)

// checkPast makes the request behind each reply again, and finds it among those that the
// provider received from that session, in order. A replay under the same agents finds no difference.
func (w *world) checkPast() {
	w.t.Helper()
	node := w.node.Actors()
	sessions, err := node.Sessions(w.ctx, "", 0)
	if err != nil {
		w.t.Fatal(err)
	}
	for _, info := range sessions {
		session := node.Session(info.ID)
		steps, err := session.Steps(w.ctx)
		if err != nil {
			w.t.Fatal(err)
		}
		received := w.model.receivedFrom(info.ID)
		for _, step := range steps {
			var body strings.Builder
			err := session.WriteRequest(w.ctx, &body, step.Row)
			at := slices.Index(received, body.String())
			if err != nil || at < 0 {
				w.t.Fatalf("the provider never received the request of row %s of %s: %v\n%.2000s", step.Row, info.ID, err, &body)
			}
			received = received[at+1:]
		}
		replay, err := session.Replay(w.ctx, actors.ReplayOptions{})
		if err != nil || replay.Difference != nil || replay.CacheLoss != "" {
			w.t.Fatalf("the replay of %s gives %v, %q and %v", info.ID, replay.Difference, replay.CacheLoss, err)
		}
	}
}

func (m *model) receivedFrom(session string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.received[session])
}
