package turn_test

import (
	"fmt"
	"strings"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// This file is the simulation's host: it prepares turns, takes bills, and has tools that count their results in the state.

func (w *world) prepareTurn(j *job, prepare turn.Prepare) turn.Input {
	if !w.calm && w.chance(10) {
		return turn.Prepared{Work: j.work, Err: messages.ErrQuota.Errorf("no")}
	}
	plain, _ := w.catalog.Agent(prepare.Subject.Agent)
	agent := *plain
	if w.chance(3) {
		agent.Imposed, _ = agent.Model("shared")
	}
	return turn.Prepared{Work: j.work, Agent: &agent}
}

func (w *world) takeBills(j *job, send turn.SendBills) turn.Input {
	done, a := turn.BillsTaken{Work: j.work}, w.promises.of(j.owner)
	if a.bills == nil {
		a.bills = map[string]int64{}
	}
	for _, bill := range send.Bills {
		if !w.calm && w.chance(4) {
			done.Refused = append(done.Refused, bill.Entry)
		} else {
			a.bills[bill.ID] = tokensOf(bill.Usage)
		}
	}
	return done
}

func (a *account) checkBills(d *driver) {
	var billed int64
	for _, tokens := range a.bills {
		billed += tokens
	}
	if billed != a.owed {
		breaks("%s has billed %d tokens, and used %d", d.id, billed, a.owed)
	}
}

const counted = "<counted"

// count returns nil until the run has been lent the state.
func (w *world) count(j *job) turn.Input {
	if !j.wantsValue {
		j.wantsValue = true
		w.give(j.owner, turn.WantValue{Work: j.work})
	}
	if j.lent == "" {
		return nil
	}
	row := messages.Tool{Summary: w.name(counted[1:]), IsError: w.chance(4)}
	return turn.ToolDone{Work: j.work, Row: row, Value: stateOfCount(countIn(j.lent) + 1)}
}

func stateOfCount(count int) string { return fmt.Sprintf(`{"count":%d}`, count) }

func countIn(state string) (count int) {
	_, _ = fmt.Sscanf(state, `{"count":%d}`, &count) // the empty state has none
	return count
}

// checkCount holds the state to the results of the selected branch.
func checkCount(d *driver) {
	results := 0
	for _, row := range d.stored.Trace(d.stored.Leaf()) {
		r := d.stored.At(row)
		if r.Type == arena.Tool && !r.Has(arena.Failed) && row < d.stored.Len() && d.stored.At(row+1).Type == arena.Value {
			results++
		} else if text := messages.Text(must(d.stored.Message(row))); !r.Has(arena.Failed) && r.Type == arena.Tool && strings.HasPrefix(text, counted) {
			breaks("%s has the result %s without its change", d.id, text)
		}
	}
	if count := countIn(must(ledger.ValueOf(d.stored, d.machine.State().Value).JSON())); count != results {
		breaks("%s has counted %d, and its branch has %d results that count", d.id, count, results)
	}
}
