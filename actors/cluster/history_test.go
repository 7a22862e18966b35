//go:build unix

package cluster_test

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// To the checker a session is a list of inputs. An ask appends one and returns
// the whole list, as the model saw it; a read returns the list in the transcript.

// recount is the model under load. It charges for every other input, and answers with all that it has been told.
func recount(r doortest.Request) doortest.Reply {
	time.Sleep(20 * time.Millisecond) // so that faults find calls in flight
	if last := r.Last(); last.Role == "user" && crc32.ChecksumIEEE([]byte(last.Text))%2 == 0 {
		return doortest.Use("charge", fmt.Sprintf(`{"key":%q,"millis":30}`, last.Text))
	}
	var inputs string
	for _, m := range r.Messages {
		if m.Role == "user" {
			inputs += m.Text + ";"
		}
	}
	return doortest.Reply{Text: inputs, Chunk: 128}
}

func inputsOf(rows []messages.Message) (inputs string) {
	for _, row := range rows {
		if user, ok := row.(messages.User); ok {
			inputs += user.Content + ";"
		}
	}
	return inputs
}

// operation is an ask of input, or a read if that is empty.
type operation struct {
	session, input string
	began, ended   int64 // ended is the end of time while the outcome is unknown
	acknowledged   bool
	answered       bool
	inputs         string
	failure        *messages.Error
}

var listModel = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		list, op := state.(string), input.(operation)
		if op.input != "" {
			list += op.input + ";"
		}
		return !op.answered || op.inputs == list, list
	},
}

// history is what the clients saw.
type history struct {
	start time.Time
	mu    sync.Mutex
	ops   []operation
}

func (h *history) now() int64 { return int64(time.Since(h.start)) }

// begin records an operation, and returns how to record more of it.
func (h *history) begin(session, input string) (update func(func(*operation))) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := len(h.ops)
	h.ops = append(h.ops, operation{session: session, input: input, began: h.now(), ended: math.MaxInt64})
	return func(change func(*operation)) {
		h.mu.Lock()
		defer h.mu.Unlock()
		change(&h.ops[i])
	}
}

func (h *history) answer(inputs string) func(*operation) {
	return func(op *operation) { op.ended, op.answered, op.inputs = h.now(), true, inputs }
}

func (h *history) snapshot() []operation {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.ops)
}

// verdict lists the promises that were broken.
type verdict struct{ Lost, Doubled, ChargedTwice, NotLinearizable []string }

func (v verdict) clean() bool {
	return len(v.Lost)+len(v.Doubled)+len(v.ChargedTwice)+len(v.NotLinearizable) == 0
}

// judge checks a history against the ledger and the transcripts, which read
// gives after everything in the history. Unless the clients have all finished,
// an acknowledged input may still be queued.
func judge(t testing.TB, ops []operation, finished bool, ledger []string, read func(session string) string) (v verdict) {
	charged := map[string]bool{}
	for _, line := range ledger {
		key, _, _ := strings.Cut(line, " ")
		if charged[key] {
			v.ChargedTwice = append(v.ChargedTwice, key)
		}
		charged[key] = true
	}
	sessions := map[string][]operation{}
	for _, op := range ops {
		if op.input != "" || op.answered {
			sessions[op.session] = append(sessions[op.session], op)
		}
	}
	for _, session := range slices.Sorted(maps.Keys(sessions)) {
		final := read(session)
		counts := map[string]int{}
		for input := range strings.SplitSeq(final, ";") {
			counts[input]++
		}
		var checked []porcupine.Operation
		for _, op := range sessions[session] {
			switch count := counts[op.input]; {
			case op.input == "":
			case count > 1:
				v.Doubled = append(v.Doubled, op.input)
			case count == 0 && (op.answered || op.acknowledged && finished):
				v.Lost = append(v.Lost, op.input)
			}
			checked = append(checked, porcupine.Operation{Input: op, Call: op.began, Return: op.ended})
		}
		if finished {
			last := operation{answered: true, inputs: final}
			checked = append(checked, porcupine.Operation{Input: last, Call: math.MaxInt64 - 2, Return: math.MaxInt64 - 1})
		}
		switch porcupine.CheckOperationsTimeout(listModel, checked, patience) {
		case porcupine.Illegal:
			v.NotLinearizable = append(v.NotLinearizable, session)
		case porcupine.Unknown:
			t.Fatalf("the history of %s was too hard to check", session)
		}
	}
	return v
}

func TestJudgeNoticesEachBrokenPromise(t *testing.T) {
	ask := func(at int64, input, inputs string) operation {
		return operation{session: "s", input: input, began: at, ended: at + 1, acknowledged: true, answered: true, inputs: inputs}
	}
	sound := []operation{ask(0, "x", "x;"), ask(2, "y", "x;y;")}
	for name, c := range map[string]struct {
		ops    []operation
		ledger []string
		final  string
		want   string
	}{
		"sound":         {sound, []string{"x a", "y b"}, "x;y;", "{[] [] [] []}"},
		"lost":          {sound, nil, "x;", "{[y] [] [] [s]}"},
		"doubled":       {sound, nil, "x;y;y;", "{[] [y] [] [s]}"},
		"charged twice": {sound, []string{"x a", "x b"}, "x;y;", "{[] [] [x] []}"},
		"a stale read":  {append(sound, ask(4, "", "x;")), nil, "x;y;", "{[] [] [] [s]}"},
	} {
		want(t, name, fmt.Sprint(judge(t, c.ops, true, c.ledger, func(string) string { return c.final })), c.want)
	}
}
