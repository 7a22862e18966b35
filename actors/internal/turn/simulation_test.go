package turn_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

var (
	seeds = flag.Uint64("seeds", 150, "how many seeds the simulation runs")
	first = flag.Uint64("first", 1, "the first seed")
)

// A failure names its seed, and -first SEED -seeds 1 replays it exactly.
func TestSimulation(t *testing.T) {
	for seed := *first; seed < *first+*seeds; seed++ {
		if trace, failure := simulate(seed); failure != "" {
			t.Fatalf("%s\n\nseed %d: %s", strings.Join(trace, "\n"), seed, failure)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(30) {
		once, _ := simulate(seed)
		again, _ := simulate(seed)
		if !slices.Equal(once, again) {
			t.Fatalf("seed %d gave two histories", seed)
		}
	}
}

// A simulation that never got anywhere would pass too.
func TestSimulationReachesEveryEntry(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(200) {
		trace, _ := simulate(seed)
		for _, line := range trace {
			if words := strings.Fields(line); len(words) > 3 && words[1] == "stores" {
				seen[words[3]] = true
			}
		}
	}
	for entry := range arena.Type(128) {
		if isWritten(entry) && !seen[ledger.Name(entry)] {
			t.Errorf("no seed stores an entry of kind %q", ledger.Name(entry))
		}
	}
}

func simulate(seed uint64) (trace []string, failure broken) {
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), now: epoch, hasHooks: seed%2 == 0}
	w.catalog = w.wholeCatalog()
	defer func() {
		trace = w.trace
		if cause := recover(); cause != nil {
			failure = broken(fmt.Sprint(cause))
		}
	}()
	w.session("s")
	const moves = 70
	for range moves {
		w.move()
	}
	w.settle()
	return w.trace, ""
}

func (w *world) move() {
	d := pick(w, w.sessions...)
	switch roll := w.random.IntN(40); {
	case roll < 22 && len(w.jobs) > 0:
		w.advance(pick(w, w.jobs...))
	case roll < 36:
		w.command(d)
	case roll == 36:
		w.now = w.now.Add(pick(w, time.Second, 40*time.Second, 2*time.Hour, 26*time.Hour))
		w.send(d, ledger.Command{Body: ledger.Wake{}})
	case roll == 37:
		w.commit(d)
	case roll == 38:
		w.shutDown()
		w.upgrade()
	default:
		w.upgrade()
	}
}

// shutDown lets work in flight finish, as a node does before it stops.
func (w *world) shutDown() {
	for _, d := range w.sessions {
		check(d.step(turn.Drain{}, w.now))
		w.commit(d)
	}
	for _, j := range slices.Clone(w.jobs) {
		if slices.Contains(w.jobs, j) { // or else its session has been erased
			w.advance(j)
		}
		w.commit(j.owner)
	}
}

// upgrade restarts the node, sometimes without an agent or a tool.
func (w *world) upgrade() {
	w.catalog = w.wholeCatalog()
	switch w.random.IntN(6) {
	case 0:
		w.catalog.Agents = w.catalog.Agents[1:]
	case 1:
		delete(w.catalog.Agents[0].Tools, pick(w, "pay", "sub", "aside", "hook", "retry"))
	}
	w.restart()
}

func (w *world) command(d *driver) {
	c := ledger.Command{ID: w.name("id"), Body: w.chooseCommand(d), FromOutside: true}
	switch acknowledged := w.promises.of(d).acknowledged; {
	case len(acknowledged) > 0 && w.chance(12):
		c = pick(w, acknowledged...)
	case d.stored.Len() > 0 && w.chance(25):
		c.Body, c.Seed = messages.Fork{From: d.id}, &ledger.Seed{From: d.id, Log: d.stored, At: w.someRow(d)}
		d = w.session(w.name("fork"))
	}
	if _, isUpload := c.Body.(ledger.Upload); isUpload {
		c.ID = ""
	}
	w.send(d, c)
}

// send passes an answer for a subagent's call on to that subagent, as a node does.
func (w *world) send(d *driver, c ledger.Command) {
	owner := func(callID *string) {
		if childKey, ownID := ledger.SplitCallID(*callID); childKey != "" {
			c.Via, *callID = d.id, ownID
			d = w.session(ledger.ChildID(cmp.Or(d.machine.State().Root, d.id), childKey))
		}
	}
	switch body := c.Body.(type) {
	case messages.Decide:
		owner(&body.CallID)
		c.Body = body
	case messages.Resolve:
		owner(&body.CallID)
		c.Body = body
	}
	command := d.command(prepare(c, nil))
	w.promises.sent(d, command)
	w.give(d, command)
}

func (w *world) chooseCommand(d *driver) ledger.Body {
	state := d.machine.State()
	if waits := state.Waits(); len(waits) > 0 && w.chance(2) {
		return w.answer(pick(w, waits...))
	}
	if state.Turn != nil && len(state.Turn.Calls) > 0 && w.chance(5) { // which may be early, late or for another kind of call
		return messages.Resolve{CallID: pick(w, state.Turn.Calls...).ID, Result: w.name("outside")}
	}
	row := ""
	if entry := w.someRow(d); entry != 0 {
		row = must(d.stored.Message(entry)).Head().ID
	}
	send := messages.Send{Text: w.name("input") + strings.Repeat(".", pick(w, 0, 0, 500)), Steer: w.chance(3)}
	if w.chance(6) {
		send.Attachments = []messages.Attachment{{ID: w.name("blob"), Destination: messages.BlobDestination}}
	}
	switch w.random.IntN(12) {
	case 0:
		send.Steer, send.Interrupt = false, true
	case 1:
		send.Steer, send.At = false, w.now.Add(pick(w, -time.Second, 30*time.Second, time.Hour))
		if w.chance(3) {
			send.Cron, send.Text = "hourly", "again" // with no name, as it recurs even when one row of it is dropped
		}
	}
	if w.chance(2) {
		return send
	}
	named := "none"
	if acknowledged := w.promises.of(d).acknowledged; len(acknowledged) > 0 {
		named = pick(w, acknowledged...).ID
	}
	return pick[ledger.Body](w,
		messages.Cancel{Command: named}, ledger.Upload{IsStored: w.chance(2)}, messages.Configure{Title: new(w.name("title"))}, messages.Delete{Force: w.chance(4)},
		messages.Cancel{}, messages.CompactNow{}, messages.Pin{Row: row, Unpin: w.chance(4)},
		messages.Edit{Row: row, Text: w.name("edit")}, messages.Drop{Row: row}, messages.Drop{Row: row}, messages.Select{Row: row},
		messages.SetState{Value: []byte(must(ledger.ValueOf(d.machine.Log(), state.Value).JSON())), IfVersion: new(uint32(state.Value))},
		messages.Configure{Tools: []messages.ToolSpec{{Name: "own"}}[:w.random.IntN(2)]},
		messages.FoldRows{From: row, Summary: "folded"},
		messages.Import{Rows: []messages.Message{messages.System{Content: "Be kind."}, messages.NewUser(w.name("imported")), messages.Tool{CallID: "same"}}},
		messages.Configure{Agent: new(pick(w, "main", "trusting")), Model: new("")},
		messages.Configure{Model: new(pick(w, "", "second", "shared")), RenewBudget: w.chance(2)},
	)
}

func (w *world) answer(wait ledger.Wait) ledger.Body {
	if wait.For == ledger.AwaitingResult {
		return messages.Resolve{CallID: wait.Call.ID, Result: w.name("outside"), IsError: w.chance(4)}
	}
	return messages.Decide{CallID: wait.Call.ID, Allow: !w.chance(3), Arguments: pick(w, "", "", `{"edited":true}`)}
}

// someRow returns a stored row of any branch, or zero.
func (w *world) someRow(d *driver) arena.ID {
	rows := []arena.ID{d.stored.Leaf()}
	for r := range d.stored.After(0) {
		if r.Type.IsRow() {
			rows = append(rows, r.ID)
		}
	}
	return pick(w, rows...)
}

// settle ends the faults, and holds every session to finishing all that it has acknowledged.
func (w *world) settle() {
	w.calm = true
	if len(w.catalog.Agents) == 1 || len(w.catalog.Agents[0].Tools) < len(allTools) {
		w.catalog = w.wholeCatalog()
		w.restart()
	}
	const maxRounds = 300
	for range maxRounds {
		if !w.helpAlong() {
			break
		}
	}
	for _, d := range w.sessions {
		w.promises.checkSettled(d)
		checkCount(d)
		if w.hasHooks {
			w.promises.of(d).checkBills(d)
		}
	}
}

// helpAlong gives whatever is waited for, and reports whether anything was. A subagent's waits are answered at its root.
func (w *world) helpAlong() (helped bool) {
	for _, d := range slices.Clone(w.sessions) {
		w.commit(d)
		state := d.machine.State()
		if waits := state.Waits(); len(waits) > 0 && !state.Task.IsOpen() {
			helped = true
			w.send(d, ledger.Command{ID: w.name("id"), Body: w.answer(waits[0])})
		} else if len(state.Timers) > 0 {
			helped = true
			w.endTimer(d, state.Timers[0])
		} else if state.Billing.RetryAt != 0 {
			helped = true
			w.wakeAt(d, state.Billing.RetryAt)
		} else if state.Parked() && slices.ContainsFunc(state.Turn.Calls, func(call ledger.Call) bool { return call.Status == ledger.AwaitingPoll }) {
			helped = true
			w.wakeAt(d, state.WakeAt())
		}
	}
	for _, j := range slices.Clone(w.jobs) {
		if slices.Contains(w.jobs, j) {
			helped = true
			w.advance(j)
		}
	}
	return helped
}

func (w *world) endTimer(d *driver, timer ledger.Timer) {
	request := must(arena.Decode[ledger.Request](d.stored, timer.Entry))
	if request.Cron != "" {
		w.send(d, ledger.Command{ID: w.name("id"), Body: messages.Cancel{Command: request.ID}})
		return
	}
	w.wakeAt(d, timer.At)
}

func (w *world) wakeAt(d *driver, at int64) {
	if due := ledger.TimeOf(at); due.After(w.now) {
		w.now = due
	}
	w.send(d, ledger.Command{Body: ledger.Wake{}})
}
