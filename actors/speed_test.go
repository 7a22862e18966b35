package actors_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/memstore"
)

// replaying asks the provider once, and from then on reads each request and
// repeats that answer, so that what the process spends is the node's own.
type replaying struct{ answer []byte }

func (r *replaying) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.answer == nil {
		transport := &http.Transport{DisableKeepAlives: true}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if r.answer, err = io.ReadAll(response.Body); err != nil {
			return nil, err
		}
	} else {
		defer request.Body.Close()
		if _, err := io.Copy(io.Discard, request.Body); err != nil {
			return nil, err
		}
	}
	header := http.Header{"Content-Type": {"text/event-stream"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(bytes.NewReader(r.answer)), Request: request}, nil
}

// mockNode answers each input with reply.
func mockNode(t testing.TB, store persistence.Store, model door.Model, reply string) *actors.Node {
	server, err := doortest.Start(doortest.Sequence(doortest.Reply{Text: reply, Chunk: 32, Usage: doortest.Usage{Input: 1}}))
	check(t, err)
	t.Cleanup(server.Close)
	model.Name, model.BaseURL, model.Transport = "mock", server.URL, &replaying{}
	node, err := actors.Start(t.Context(), actors.Config{Store: store, Agents: []actors.Agent{{Model: model}}})
	check(t, err)
	t.Cleanup(func() { check(t, node.Shutdown(context.Background())) })
	ask(t, node.Session("first"), "hi")
	return node
}

func ask(t testing.TB, s *actors.Session, text string) {
	_, err := s.Ask(t.Context(), text)
	check(t, err)
}

func seed(t testing.TB, s *actors.Session, rows, rowSize int) {
	history := make([]messages.Message, rows)
	for i := range history {
		if history[i] = messages.NewUser(tokens(rowSize / 4)); i%2 == 1 {
			history[i] = messages.Assistant{Content: tokens(rowSize / 4)}
		}
	}
	_, err := s.Do(t.Context(), messages.Import{Rows: history})
	check(t, err)
}

// It is not parallel, as it measures the whole process.
func TestATurnAllocatesTheSameAtAnyLengthOfHistory(t *testing.T) {
	const (
		turns     = 50
		maxBytes  = 64 << 10
		maxAllocs = 300
	)
	input := strings.Repeat("x", 100)
	for _, provider := range []door.Provider{door.Anthropic, door.OpenAI, door.OpenAIResponses, door.Gemini} {
		node := mockNode(t, memstore.New(), door.Model{Provider: provider, ContextWindow: 1 << 30}, input)
		for _, rows := range []int{50, 2000} {
			s := node.Session(fmt.Sprint(rows))
			seed(t, s, rows, 2048)
			ask(t, s, input)
			// The best of three leaves out the growth of a buffer, which is paid for over many turns.
			size, count := ^uint64(0), ^uint64(0)
			for range 3 {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				for range turns {
					ask(t, s, input)
				}
				runtime.ReadMemStats(&after)
				size, count = min(size, (after.TotalAlloc-before.TotalAlloc)/turns), min(count, (after.Mallocs-before.Mallocs)/turns)
			}
			t.Logf("%s at %d rows: %d bytes in %d allocations", provider, rows, size, count)
			if size > maxBytes || count > maxAllocs {
				t.Errorf("that is over the bounds of %d bytes and %d allocations", maxBytes, maxAllocs)
			}
		}
	}
}
