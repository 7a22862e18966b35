package actors_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/memstore"
)

// replaying asks the provider for the replies of one turn, and from then on reads
// each request and repeats them, so that what the process spends is the node's own.
type replaying struct {
	answers  [][]byte
	requests atomic.Int64
	spare    atomic.Pointer[[8 << 10]byte]
}

// drain reads a body into a buffer that it keeps. That of io.Discard is in a
// sync.Pool, which the race detector empties at random, and so would blur the counts.
func (r *replaying) drain(body io.Reader) error {
	buffer := r.spare.Swap(nil)
	if buffer == nil {
		_, err := io.Copy(io.Discard, body) // another request has it
		return err
	}
	defer r.spare.Store(buffer)
	_, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, body, buffer[:])
	return err
}

func newReplaying(answers [][]byte) *replaying {
	r := &replaying{answers: answers}
	r.spare.Store(new([8 << 10]byte))
	return r
}

func (r *replaying) RoundTrip(request *http.Request) (*http.Response, error) {
	answer := &r.answers[int(r.requests.Add(1)-1)%len(r.answers)]
	if *answer == nil {
		transport := &http.Transport{DisableKeepAlives: true}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if *answer, err = io.ReadAll(response.Body); err != nil {
			return nil, err
		}
	} else {
		defer request.Body.Close()
		if err := r.drain(request.Body); err != nil {
			return nil, err
		}
	}
	header := http.Header{"Content-Type": {"text/event-stream"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(bytes.NewReader(*answer)), Request: request}, nil
}

// mockAgent answers each input with the same replies. Its tool "echo" returns its text.
func mockAgent(t testing.TB, model door.Model, replies ...doortest.Reply) actors.Agent {
	for i := range replies {
		replies[i].Chunk, replies[i].Usage.Input = 32, 1
	}
	server, err := doortest.Start(doortest.Sequence(replies...))
	check(t, err)
	defer server.Close()
	model.Name, model.BaseURL, model.Transport = "mock", server.URL, newReplaying(make([][]byte, len(replies)))
	echo := actors.NewTool("echo", "", func(_ context.Context, in text) (string, error) { return in.Text, nil })
	agent := actors.Agent{Model: model, Tools: []actors.Tool{echo}}
	ask(t, nodeFor(t, memstore.New(), agent).Session("first"), "hi")
	return agent
}

func nodeFor(t testing.TB, store persistence.Store, agent actors.Agent) *actors.Node {
	node, err := actors.Start(t.Context(), actors.Config{Store: store, Agents: []actors.Agent{agent}})
	check(t, err)
	t.Cleanup(func() { check(t, node.Shutdown(context.Background())) })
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

// allocatedPerTurn takes the best of three, which leaves out the growth of a buffer: that is paid for over many turns.
func allocatedPerTurn(t *testing.T, s *actors.Session, input string) (size, count uint64) {
	const turns = 50
	size, count = ^uint64(0), ^uint64(0)
	for range 3 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range turns {
			ask(t, s, input)
		}
		runtime.ReadMemStats(&after)
		size, count = min(size, (after.TotalAlloc-before.TotalAlloc)/turns), min(count, (after.Mallocs-before.Mallocs)/turns)
	}
	return size, count
}

// It is not parallel, as it measures the whole process.
func TestATurnAllocatesTheSameAtAnyLengthOfHistory(t *testing.T) {
	const (
		maxBytes  = 32 << 10 // 21 KB without the race detector
		maxAllocs = 235
	)
	input := strings.Repeat("x", 100)
	for _, provider := range []door.Provider{door.Anthropic, door.OpenAI, door.OpenAIResponses, door.Gemini} {
		node := nodeFor(t, memstore.New(), mockAgent(t, door.Model{Provider: provider, ContextWindow: 1 << 30}, say(input)))
		for _, rows := range []int{50, 2000} {
			s := node.Session(fmt.Sprint(rows))
			seed(t, s, rows, 2048)
			ask(t, s, input)
			size, count := allocatedPerTurn(t, s, input)
			t.Logf("%s at %d rows: %d bytes in %d allocations", provider, rows, size, count)
			if size > maxBytes || count > maxAllocs {
				t.Errorf("that is over the bounds of %d bytes and %d allocations", maxBytes, maxAllocs)
			}
		}
	}
}
