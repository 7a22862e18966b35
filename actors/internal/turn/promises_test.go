package turn_test

import (
	"slices"
	"strings"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// promises watches a world from outside. Its maps are only looked up, so that it adds no order of its own.
type promises struct {
	starts   map[string]int // by the call's key
	accounts map[*driver]*account
}

// account is what one session was told, and what it said.
type account struct {
	unanswered   map[uint64]ledger.Command
	acknowledged []ledger.Command
	// tokens is what the session must report as spent.
	tokens int64
	// reported has the children whose report it has taken, and cancelled the commands that a Cancel has named.
	reported, cancelled []string
	// owed is what its own calls have used, and bills what the host has taken of that, by the bills' ids.
	owed  int64
	bills map[string]int64
	// resolved has the results from outside that it has acknowledged.
	resolved []string
}

func (p *promises) of(d *driver) *account {
	if p.accounts == nil {
		p.accounts, p.starts = map[*driver]*account{}, map[string]int{}
	}
	if p.accounts[d] == nil {
		p.accounts[d] = &account{unanswered: map[uint64]ledger.Command{}}
	}
	return p.accounts[d]
}

func tokensOf(u messages.Usage) int64 { return u.Input + u.Output }

func (p *promises) sent(d *driver, c *turn.Command) {
	a := p.of(d)
	a.unanswered[c.Token] = c.Command
	if cancel, isCancel := c.Body.(messages.Cancel); isCancel {
		a.cancelled = append(a.cancelled, cancel.Command)
	}
}

func (p *promises) billed(d *driver, usage messages.Usage) {
	p.of(d).tokens += tokensOf(usage)
	p.of(d).owed += tokensOf(usage)
}

// erased forgets all but the commands that are still to be answered.
func (p *promises) erased(d *driver) { *p.of(d) = account{unanswered: p.of(d).unanswered} }

// restarted forgives what a crash may lose: answers, and usage that was not stored.
func (p *promises) restarted(d *driver) {
	a, state := p.of(d), must(ledger.Replay(d.stored))
	clear(a.unanswered)
	a.tokens = tokensOf(state.Total().Usage)
	a.owed = 0
	for r := range d.stored.After(0) {
		if r.Type == arena.Owed {
			a.owed += tokensOf(must(arena.Decode[ledger.Owing](d.stored, r.ID)).Usage)
		}
	}
	for _, spawn := range spawnsIn(d.stored) {
		if state.Child(spawn.Session) == nil {
			a.reported = append(a.reported, spawn.Session)
		}
	}
}

// observe checks an effect against the log that was stored before it.
func (p *promises) observe(d *driver, effect turn.Effect) {
	a := p.of(d)
	switch e := effect.(type) {
	case turn.Answer:
		command, waits := a.unanswered[e.Token]
		if !waits {
			breaks("%s answered a command twice", d.id)
		}
		delete(a.unanswered, e.Token)
		if isErased := d.stored.Len() == 0; e.Refusal == nil && !e.Receipt.Duplicate && !isErased {
			a.accepted(d, command)
		}
	case *turn.CallModel:
		checkRequest(d, e)
	case turn.RunTool:
		p.checkRun(d, e)
	}
}

func (a *account) accepted(d *driver, command ledger.Command) {
	switch body := command.Body.(type) {
	case messages.Send:
		a.acknowledged = append(a.acknowledged, command)
	case messages.Resolve:
		a.resolved = append(a.resolved, body.Result)
	case ledger.Report:
		child := body.Result.Session
		isOwn := slices.ContainsFunc(spawnsIn(d.stored), func(spawn ledger.Spawn) bool { return spawn.Session == child })
		if isOwn && !slices.Contains(a.reported, child) {
			a.reported = append(a.reported, child)
			a.tokens += tokensOf(body.Result.Usage)
		}
	}
}

func spawnsIn(log arena.View) (spawns []ledger.Spawn) {
	for r := range log.After(0) {
		if r.Type == arena.Spawned {
			spawns = append(spawns, must(arena.Decode[ledger.Spawn](log, r.ID)))
		}
	}
	return spawns
}

func checkRequest(d *driver, request *turn.CallModel) {
	if agent := d.machine.State().Settings.Agent; request.Model.Address != agent {
		breaks("%s runs as %s, and asks a model of %s", d.id, agent, request.Model.Address)
	}
	sent, branch := textOf(request.Call.Transcript), fold.Read(d.stored)
	for r := range d.stored.After(0) {
		if r.Type != arena.Drop {
			continue
		}
		word, _, _ := strings.Cut(messages.Text(must(branch.Message(r.Ref))), ">")
		if strings.HasPrefix(word, "<") && strings.Contains(sent, word+">") {
			breaks("%s sends the dropped row %d", d.id, r.Ref)
		}
	}
}

func (p *promises) checkRun(d *driver, run turn.RunTool) {
	running := d.machine.State().Turn
	at := slices.IndexFunc(running.Calls, func(call ledger.Call) bool { return call.ID == run.Call.ID })
	if run.Note != "" {
		if at < 0 || running.Calls[at].Job.Note != run.Note || running.Calls[at].IsWaiting() {
			breaks("%s follows the job of %s, which its log does not call for", d.id, run.Call.ID)
		}
		return
	}
	if at < 0 || running.Calls[at].Status != ledger.Started {
		breaks("%s runs %s, which has no stored intent", d.id, run.Call.ID)
	}
	maker := must(arena.Decode[messages.Assistant](d.stored, running.Answer)).Origin.Provider
	if run.Agent.Name != maker && !wasTakenOver(d.stored, running.Answer) {
		breaks("%s runs a call of %s as %s", d.id, maker, run.Agent.Name)
	}
	if needsApproval(run.Agent.Name, run.Call) && !running.Calls[at].Decision.Allow {
		breaks("%s runs %s, which nobody approved", d.id, run.Call.ID)
	}
	p.starts[run.Key]++
	if limit := map[string]int{"look": 1, "pay": 1, "hook": 1, "job": 1, "retry": 3}[run.Call.Name]; limit > 0 && p.starts[run.Key] > limit {
		breaks("%s has started %s %d times", d.id, run.Call.ID, p.starts[run.Key])
	}
}

func wasTakenOver(log arena.View, since arena.ID) bool {
	for r := range log.After(since) {
		if r.Type == arena.Configured && strings.HasSuffix(ledger.Describe(log, r), "takes-over") {
			return true
		}
	}
	return false
}

// checkSettled is for a session that has been left to finish.
func (p *promises) checkSettled(d *driver) {
	a, state := p.of(d), d.machine.State()
	switch {
	case !state.Idle() || len(state.Children)+len(state.Outbox)+len(state.Timers) > 0 || state.Task.IsOpen() || state.Erasure != nil:
		breaks("%s never finishes: %+v %+v", d.id, state, state.Turn)
	case len(a.unanswered) > 0:
		breaks("%s never answered %d commands", d.id, len(a.unanswered))
	case tokensOf(state.Spent.Usage) != a.tokens:
		breaks("%s reports %d tokens, and used %d", d.id, tokensOf(state.Spent.Usage), a.tokens)
	}
	rows := map[string]int{}
	for r := range d.stored.After(ledger.Inherited(d.stored, 0)) {
		if r.Type == arena.User || r.Type == arena.Tool {
			text, _, _ := strings.Cut(messages.Text(must(d.stored.Message(r.ID))), ", session ")
			rows[text]++
		}
	}
	for _, result := range a.resolved {
		if rows[result] != 1 {
			breaks("%s holds the acknowledged %s %d times", d.id, result, rows[result])
		}
	}
	if state.Task.IsAbandoned {
		return // it was to drop its input
	}
	background := slices.DeleteFunc(spawnsIn(d.stored), func(spawn ledger.Spawn) bool { return !spawn.InBackground })
	if reports := rows["[The background subagent aside"]; reports != len(background) {
		breaks("%s has %d reports from %d subagents in the background", d.id, reports, len(background))
	}
	for _, command := range a.acknowledged {
		a.checkInput(d, command, rows)
	}
}

func (a *account) checkInput(d *driver, command ledger.Command, rows map[string]int) {
	send := command.Body.(messages.Send)
	count, isOver := rows[send.Text], must(ledger.NewWatch(d.stored, command.ID)).End(d.stored) != 0
	wasWithdrawn := count == 0 && slices.Contains(a.cancelled, command.ID)
	if !isOver || (count != 1 && !wasWithdrawn && send.Cron == "") {
		breaks("%s holds the acknowledged %.20s %d times; it is over: %v", d.id, send.Text, count, isOver)
	}
}
