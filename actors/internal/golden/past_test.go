package golden

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

// A change to an encoder fails this test, since stored sessions would lose their requests and their prompt caches.
func TestStoredRequestsCanBeHadExceptInFormat1(t *testing.T) {
	for release, want := range map[string]error{"testdata/v1": messages.ErrGone, "testdata/v2": nil} {
		node := must(actors.Start(t.Context(), actors.Config{Store: openFolder(t, release), ReadOnly: true}))(t)
		defer func() { check(t, node.Shutdown(context.Background())) }()
		session := node.Session(mainSession)
		steps := must(session.Steps(t.Context()))(t)
		if len(steps) == 0 {
			t.Fatalf("%s has no steps", release)
		}
		for _, step := range steps {
			var body bytes.Buffer
			err := session.WriteRequest(t.Context(), &body, step.Row)
			if !errors.Is(err, want) || json.Valid(body.Bytes()) != (want == nil) {
				t.Errorf("%s, row %s: %v, after %d bytes", release, step.Row, err, body.Len())
			}
		}
	}
}
