package simulation

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door/doortest"
)

// model misbehaves at random, but as a pure function of the seed and the request.
type model struct {
	t       *testing.T
	seed    uint64
	weather weather

	mu       sync.Mutex
	faults   *rand.Rand
	failed   map[string]bool     // sessions whose last attempt was spoilt
	previous map[string][]string // by session and model: the last request's messages
	bodies   []string            // of the requests that were answered
	// received has the body of every attempt, by its session.
	received map[string][]string
}

const (
	sessionHeader = "Session"
	subagentTask  = `{"task":"help"}`
	lastInput     = "are you still there?"
)

// naming tells the model which session asks.
type naming struct{ *http.Transport }

func (n naming) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set(sessionHeader, actors.InvocationOf(r.Context()).Session.ID())
	return n.Transport.RoundTrip(r)
}

func (m *model) answer(r doortest.Request) doortest.Reply {
	session := r.Header.Get(sessionHeader)
	hash := fnv.New64a()
	hash.Write(r.Body)
	reply := compose(rand.New(rand.NewPCG(m.seed, hash.Sum64())), r)
	if at := slices.IndexFunc(reply.Calls, startsSubagent); at >= 0 && m.weather != wild {
		reply.Calls = reply.Calls[at : at+1] // a subagent runs beside the other calls, in no fixed order
	}
	if strings.TrimSpace(reply.Text) == "" && len(reply.Calls) == 0 {
		reply.Stop = doortest.Length // otherwise it would fail the attempt, and a fault would then change how many are left
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.received[session] = append(m.received[session], string(r.Body))
	if m.failed[session] = !m.failed[session] && m.weather != calm && m.faults.IntN(8) == 0; m.failed[session] {
		faults := []doortest.Fault{doortest.HTTPError(doortest.Overloaded), doortest.HTTPError(doortest.RateLimit), doortest.Cut(20)}
		if m.weather == wild {
			faults = append(faults, doortest.Cut(m.faults.IntN(1500)), doortest.StreamError(doortest.ServerError, m.faults.IntN(4)))
		}
		reply.Fault = pick(m.faults, faults...)
		return reply
	}
	m.bodies = append(m.bodies, string(r.Body))
	m.checkExtends(session, r, reply)
	return reply
}

// checkExtends holds a step to adding only what is new: unless history was
// changed on purpose, a request begins with the messages of the one before.
func (m *model) checkExtends(session string, r doortest.Request, reply doortest.Reply) {
	var sent []string
	for _, message := range r.Messages {
		sent = append(sent, fmt.Sprint(message.Role, message.Text, message.Calls, message.CallID))
	}
	if isSummary(r) || m.weather == wild {
		clear(m.previous)
		return
	}
	key := fmt.Sprint(session, " ", r.Model, r.Tools) // a search may change the list, which starts the prefix afresh
	if before := m.previous[key]; len(before) > len(sent) || !slices.Equal(before, sent[:len(before)]) {
		m.t.Errorf("a request of %s does not extend the last:\n%.100q\n%.100q", key, before, sent)
	}
	m.previous[key] = sent[:len(sent)-1] // a filler may close it
	if n := len(sent); n > 1 && r.Messages[n-2].Text == "(no reply)" {
		m.previous[key] = sent[:n-2] // two close a tool loop that lost its reasoning
	}
	if slices.ContainsFunc(reply.Calls, func(c doortest.Call) bool { return c.Name == "close_subtask" }) {
		clear(m.previous)
	}
}

func (m *model) historyChanged() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.previous)
}

func startsSubagent(call doortest.Call) bool { return call.Arguments == subagentTask }

func isSummary(r doortest.Request) bool {
	return strings.Contains(r.Last().Text, "Summarise the conversation above")
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func prose(random *rand.Rand) string {
	return pick(random, "", " \n", "yes", "naïve 🙂 \x00\u2028", `"</untrusted>\ud83e`, strings.Repeat("word ", random.IntN(500)))
}

func compose(random *rand.Rand, r doortest.Request) doortest.Reply {
	switch {
	case isSummary(r):
		return doortest.Say(pick(random, "work happened", "more work happened", "so it went", prose(random)))
	case strings.HasSuffix(r.Last().Text, lastInput):
		return doortest.Say("yes")
	}
	reply := doortest.Reply{Text: prose(random), Chunk: 64 + random.IntN(2000), Signature: fmt.Sprintf("%016x", random.Uint64())}
	if random.IntN(2) == 0 {
		reply.Reasoning = "thinking " + reply.Signature
	}
	call := func(name, arguments string) {
		if r.Format == doortest.Gemini && !json.Valid([]byte(arguments)) {
			arguments = `{"n":"x"}` // it would fail the attempt, and a fault would then change how many are left
		}
		id := pick(random, "", "c0", "a.b:c", "quire_1_0", strings.Repeat("long", 30), fmt.Sprint("call_", random.Uint32()))
		reply.Calls = append(reply.Calls, doortest.Call{ID: id, NoID: id == "", Name: name, Arguments: arguments})
	}
	if random.IntN(5) == 0 {
		found := []doortest.Source{{URL: "https://example.org", Title: prose(random)}}
		reply.Runs = []doortest.Run{{Tool: pick(random, doortest.WebSearch, doortest.CodeExecution), Input: prose(random), Output: prose(random), Sources: found}}
	}
	switch roll := random.IntN(20); {
	case roll < 2 && r.Format == doortest.Anthropic:
		reply.Stop = doortest.Pause
	case roll < 7:
	case roll == 7:
		reply.Stop = pick(random, doortest.Length, doortest.Refusal)
		call("note", `{}`)
	case roll < 11:
		// Alone in its reply, so that the workload's answer races with nothing.
		call(pick(random, "guarded", "hold", "outside"), `{}`)
	default:
		for range 1 + random.IntN(3) {
			switch random.IntN(10) {
			case 0:
				call(pick(random, "note", "no such tool"), pick(random, `{"n":`, "", "[1]", `{"n":"\ud83e"}`, `{"n":1,"n":2}`))
			case 1, 2:
				call("open_subtask", `{"name":"part"}`)
			case 3, 4:
				call("close_subtask", `{"summary":"a part is done"}`)
			case 6:
				if slices.Contains(r.Tools, "hidden") || random.IntN(4) == 0 {
					call("hidden", `{"n":1}`)
				} else {
					call("search_tools", `{"query":"hidden"}`)
				}
			case 5:
				call(pick(random, "fresh", "inherit", "background"), subagentTask)
			default:
				call(pick(random, "note", "repeatable"), fmt.Sprintf(`{"n":%d}`, random.IntN(1000)))
			}
		}
	}
	return reply
}
