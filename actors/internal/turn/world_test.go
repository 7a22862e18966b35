package turn_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// world is a node, its models and its tools on one goroutine. All that happens in it follows from its seed.
type world struct {
	random  *rand.Rand
	now     time.Time
	catalog *turn.Catalog
	// sessions has the roots and their forks, and the subagents, in the order that they were made.
	sessions []*driver
	jobs     []*job
	names    int
	// calm makes models answer and tools succeed, so that every turn can end.
	calm bool
	// hasHooks says that the host prepares turns and takes bills.
	hasHooks bool

	promises promises
	trace    []string
}

// job is a model call, a tool run or a letter that has yet to report.
type job struct {
	owner   *driver
	work    turn.Work
	effect  turn.Effect
	aborted bool
	// wantsValue says that a tool has asked for the state, and lent is what it was given.
	wantsValue bool
	lent       string
}

// broken is how a world panics when a promise does not hold.
type broken string

func breaks(format string, args ...any) { panic(broken(fmt.Sprintf(format, args...))) }

func check(err error) {
	if err != nil {
		breaks("%v", err)
	}
}

func (w *world) chance(n int) bool { return w.random.IntN(n) == 0 }

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

// name returns a word that occurs in no other.
func (w *world) name(kind string) string {
	w.names++
	return fmt.Sprintf("<%s%d>", kind, w.names)
}

func (w *world) wholeCatalog() *turn.Catalog {
	main := newAgent("main", []string{"first", "second"}, allTools, 600)
	main.Turn = turn.Budget{Steps: 6, Tokens: 3000, Time: time.Minute}
	main.MaxParallel = 2
	setTimeouts(main, time.Hour)
	trusting := newAgent("trusting", []string{"first"}, allTools, 2000)
	trusting.Turn.Steps = 4
	trusting.Tools["teleport"] = &turn.Tool{HandsOffTo: "main", Idempotent: true, Check: checkObject}
	return &turn.Catalog{
		Agents: []*turn.Agent{main, trusting}, MaxQueued: 3, MaxLogSize: 1 << 20, MaxHistorySize: 1 << 20,
		CanWake: true, NextFiring: onTheHour, CheckDeclared: checkDeclared, Prepares: w.hasHooks, Bills: w.hasHooks,
	}
}

func (w *world) session(id string) *driver {
	for _, d := range w.sessions {
		if d.id == id {
			return d
		}
	}
	d := &driver{id: id}
	check(d.load(w.catalog, w.now))
	w.sessions = append(w.sessions, d)
	return d
}

// restart loses all that is not stored, and all work in flight.
func (w *world) restart() {
	w.trace = append(w.trace, "restart")
	w.jobs = nil
	for _, d := range w.sessions {
		w.promises.restarted(d)
		check(d.load(w.catalog, w.now))
	}
}

// give steps a session. Its commit may come at once, or after more inputs, or never.
func (w *world) give(d *driver, input turn.Input) {
	w.trace = append(w.trace, fmt.Sprintf("%s takes %T", d.id, input))
	check(d.step(input, w.now))
	if w.calm || !w.chance(4) || d.machine.Pending() == turn.Now {
		w.commit(d)
	}
}

func (w *world) commit(d *driver) (answers []turn.Answer) {
	ready := d.commit()
	for r := range ready.Log.After(ready.Stored) {
		w.trace = append(w.trace, d.id+" stores "+ledger.Describe(ready.Log, r))
	}
	for _, effect := range ready.Effects {
		w.promises.observe(d, effect)
		switch e := effect.(type) {
		case turn.Answer:
			w.trace = append(w.trace, d.id+" does "+describeAnswer(e))
			answers = append(answers, e)
		case *turn.CallModel:
			w.trace = append(w.trace, d.id+" does "+describeRequest(e), textOf(e.Call.Transcript))
			w.jobs = append(w.jobs, &job{owner: d, work: e.Work, effect: e})
		case turn.RunTool:
			w.trace = append(w.trace, d.id+" does "+describeRun(e))
			w.jobs = append(w.jobs, &job{owner: d, work: e.Work, effect: e})
		case turn.SendLetter:
			w.jobs = append(w.jobs, &job{owner: d, work: e.Work, effect: e})
		case turn.Prepare:
			w.jobs = append(w.jobs, &job{owner: d, work: e.Work, effect: e})
		case turn.SendBills:
			w.jobs = append(w.jobs, &job{owner: d, work: e.Work, effect: e})
		case turn.LendValue:
			for _, j := range w.jobs {
				if j.owner == d && j.work == e.Work {
					j.lent = must(e.Value.JSON())
				}
			}
		case turn.Erase:
			w.erase(d)
		case turn.Abort:
			for _, j := range w.jobs {
				j.aborted = j.aborted || (j.owner == d && j.work == e.Work)
			}
		}
	}
	return answers
}

// erase leaves a session with no log.
func (w *world) erase(d *driver) {
	w.trace = append(w.trace, d.id+" is erased")
	w.jobs = slices.DeleteFunc(w.jobs, func(j *job) bool { return j.owner == d })
	if w.hasHooks {
		w.promises.of(d).checkBills(d)
	}
	w.promises.erased(d)
	d.stored = arena.View{}
	d.erasures++
	check(d.load(w.catalog, w.now))
}

// deliver is for the commands between sessions. Unless the answer is final, the sender tries again later.
func (w *world) deliver(session string, c ledger.Command) (refusal *messages.Error, final bool) {
	d := w.session(session)
	command := d.command(prepare(c, func(id string) arena.View { return w.session(id).stored }))
	w.promises.sent(d, command)
	check(d.step(command, w.now))
	for _, answer := range w.commit(d) {
		if answer.Token == command.Token {
			return answer.Refusal, answer.Refusal == nil || answer.Refusal.Kind != messages.ErrUnavailable
		}
	}
	return nil, false
}

// advance lets a job get as far as it can.
func (w *world) advance(j *job) {
	var done turn.Input
	switch effect := j.effect.(type) {
	case *turn.CallModel:
		done = w.callModel(j, effect)
	case turn.RunTool:
		done = w.runTool(j, effect)
	case turn.SendLetter:
		done = w.sendLetter(j, effect)
	case turn.Prepare:
		done = w.prepareTurn(j, effect)
	case turn.SendBills:
		done = w.takeBills(j, effect)
	}
	if done != nil {
		w.jobs = slices.DeleteFunc(w.jobs, func(other *job) bool { return other == j })
		w.give(j.owner, done)
	}
}

func (w *world) callModel(j *job, call *turn.CallModel) turn.Input {
	done := turn.ModelDone{Work: j.work}
	for _, payer := range call.Payers {
		refusal, final := w.deliver(payer, ledger.Command{Body: call.Charge})
		if !final && !j.aborted {
			return nil
		}
		if refusal != nil {
			done.Unpaid = refusal
			return done
		}
	}
	usage := messages.Usage{Input: int64(call.Call.Transcript.Tokens() * pick(w, 1, 1, 2)), Output: 1}
	if j.aborted || (!w.calm && w.chance(6)) {
		done.Reply, done.Shown.Content = door.Reply{Wasted: usage}, pick(w, "", w.name("shown"))
		done.Err = pick(w, messages.ErrOverloaded, messages.ErrOverflow, messages.ErrInvalidRequest).Errorf("no")
	} else {
		done.Reply.Message = w.compose(call)
		done.Reply.Message.Usage = usage
		if w.chance(20) {
			done.Reply.Window, done.Reply.LeftOut = 1000, []messages.Omission{{Name: "scan.png"}}
		}
	}
	w.promises.billed(j.owner, usage)
	return done
}

func (w *world) compose(call *turn.CallModel) messages.Assistant {
	reply := messages.Assistant{Content: w.name("reply"), Origin: call.Model.Encoder.Profile.Origin}
	if w.calm || w.chance(3) || (call.Summary && !w.chance(4)) {
		return reply
	}
	if w.chance(8) {
		reply.Stop = pick(w, messages.StopLength, messages.StopRefusal)
	}
	for range 1 + w.random.IntN(3) {
		reply.ToolCalls = append(reply.ToolCalls, messages.ToolCall{
			ID: pick(w, "", "same", w.name("call")), Name: pick(w, append(allTools, "pay", "sub", "teleport")...),
			Arguments: pick(w, `{"name":"n","summary":"s"}`, `{"name":"n","summary":"s"}`, "{}", "{"),
		})
	}
	return reply
}

func (w *world) runTool(j *job, run turn.RunTool) turn.Input {
	done := turn.ToolDone{Work: j.work}
	if run.Root != "" && !j.aborted {
		refusal, final := w.deliver(run.Root, ledger.Command{ID: "reserve:" + run.Key, Body: run.Reserve})
		if !final {
			return nil
		}
		if done.ComesLater = refusal == nil; refusal != nil {
			done.Row = messages.Tool{Summary: refusal.Message, IsError: true}
		}
		return done
	}
	if !j.aborted && (run.Call.Name == "look" || run.Call.Name == "retry") {
		return w.count(j)
	}
	done.Row = messages.Tool{Summary: w.name("result") + strings.Repeat(".", pick(w, 0, 0, 600)), IsError: j.aborted || w.chance(4)}
	done.ComesLater = (run.Call.Name == "hook" || run.Call.Name == "teleport" || run.Cancels) && !done.Row.IsError
	if run.Call.Name == "job" && !run.Cancels {
		done.Note = pick(w, "", "first", "second")
	}
	return done
}

// sendLetter sometimes loses the answer, so that the letter arrives again.
func (w *world) sendLetter(j *job, letter turn.SendLetter) turn.Input {
	if j.aborted {
		w.jobs = slices.DeleteFunc(w.jobs, func(other *job) bool { return other == j })
		return nil
	}
	refusal, final := w.deliver(letter.To, letter.Command)
	if !final || (!w.calm && w.chance(6)) {
		return nil
	}
	return turn.LetterSent{Work: j.work, Refusal: refusal}
}
