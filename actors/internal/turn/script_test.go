package turn_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// TestScripts runs the scripts in testdata, whose language testdata/README.md describes.
func TestScripts(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/*.txt")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			s := &script{t: t, now: epoch, sessions: map[string]*scripted{}, children: map[string]string{}}
			s.setAgents("main")
			s.use("s")
			datadriven.RunTest(t, path, s.run)
		})
	}
}

func TestScriptsCoverEveryCommandAndEntry(t *testing.T) {
	var all strings.Builder
	for _, path := range must(filepath.Glob("testdata/*.txt")) {
		all.Write(must(os.ReadFile(path)))
	}
	for _, kind := range ledger.CommandKinds {
		if !regexp.MustCompile(`(?m)^` + kind.Name + `\b`).MatchString(all.String()) {
			t.Errorf("no script sends the command %s", kind.Name)
		}
	}
	for entry := range arena.Type(128) {
		if isWritten(entry) && !regexp.MustCompile(`(?m)^\d+ `+ledger.Name(entry)+`\b`).MatchString(all.String()) {
			t.Errorf("no script shows an entry of type %d, %q", entry, ledger.Name(entry))
		}
	}
}

// script is the world of one script.
type script struct {
	t        *testing.T
	now      time.Time
	catalog  *turn.Catalog
	sessions map[string]*scripted
	current  *scripted
	// children has the session of each subagent, by the id of its call.
	children map[string]string

	commands, calls int
}

// scripted is a session, with the work that its machine has asked for.
type scripted struct {
	driver
	// request is the latest, and runs has the work of each call.
	request turn.CallModel
	runs    map[string]turn.Work
	letters []turn.SendLetter
	upkeep  turn.Work
	prepare turn.Prepare
	bills   turn.SendBills
}

func (s *script) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// use takes a session's id, or that of the call which started it.
func (s *script) use(name string) {
	id := cmp.Or(s.children[name], name)
	if s.sessions[id] == nil {
		s.sessions[id] = &scripted{driver: driver{id: id}, runs: map[string]turn.Work{}}
		s.check(s.sessions[id].load(s.catalog, s.now))
	}
	s.current = s.sessions[id]
}

func (s *script) restart() {
	s.current.letters = nil
	s.check(s.current.load(s.catalog, s.now))
}

// deliver takes the oldest letter to its session, and shows what that makes of it. The sender then gets the answer, unless it is lost.
func (s *script) deliver(args arguments) string {
	sender, letter := s.current, s.current.letters[0]
	s.use(letter.To)
	command := prepare(letter.Command, func(id string) arena.View { return s.sessions[id].stored })
	s.check(s.current.step(s.current.command(command), s.now))
	received, refusal := s.commitAndAnswer()
	s.current = sender
	if !args.has("unanswered") {
		sender.letters = sender.letters[1:]
		s.check(sender.step(turn.LetterSent{Work: letter.Work, Refusal: refusal}, s.now))
	}
	return fmt.Sprintf("%s reaches %s:\n%s\nand in %s:\n", nameOf(letter.Command), letter.To, received, sender.id)
}

func nameOf(c ledger.Command) string {
	kind, _ := ledger.KindOf(c.Body)
	return kind.Name
}

func (s *script) run(_ *testing.T, d *datadriven.TestData) string {
	switch d.Cmd {
	case "agents":
		s.setAgents(d.Input)
		s.restart()
	case "deliver":
		return s.deliver(d.CmdArgs) + s.commit()
	case "session":
		s.use(d.CmdArgs[0].Key)
		return ""
	case "request":
		return textOf(s.current.request.Call.Transcript)
	case "quietly":
		for line := range strings.Lines(d.Input) {
			s.giveLine(line)
			s.commit()
		}
		return fmt.Sprintf("the log has %d entries", s.current.stored.Len())
	case "together":
		for line := range strings.Lines(d.Input) {
			s.giveLine(line)
		}
	default:
		s.give(d.Cmd, d.CmdArgs)
	}
	return s.commit()
}

func (s *script) giveLine(line string) {
	verb, args, err := datadriven.ParseLine(line)
	s.check(err)
	s.give(verb, args)
}

func (s *script) give(verb string, args arguments) {
	switch verb {
	case "restart":
		s.restart()
	case "deliver":
		s.deliver(args)
	case "session":
		s.use(args[0].Key)
	default:
		s.check(s.current.step(s.input(verb, args), s.now))
	}
}

// commit returns what is stored, then what is done, then what the session waits for.
func (s *script) commit() string {
	text, _ := s.commitAndAnswer()
	return text
}

func (s *script) commitAndAnswer() (text string, refusal *messages.Error) {
	var out strings.Builder
	ready := s.current.commit()
	for r := range ready.Log.After(ready.Stored) {
		fmt.Fprintln(&out, ledger.Describe(ready.Log, r))
	}
	for _, effect := range ready.Effects {
		fmt.Fprintln(&out, "->", s.perform(effect))
		if answer, isAnswer := effect.(turn.Answer); isAnswer {
			refusal = answer.Refusal
		}
	}
	switch wait := ready.Wait; {
	case wait.Busy:
		out.WriteString("busy")
	case wait.Unfinished:
		out.WriteString("unfinished")
	default:
		out.WriteString("at rest, " + ready.Listing.State)
	}
	if ready.Wait.Deadline != 0 {
		fmt.Fprint(&out, ", with a deadline in ", time.UnixMilli(ready.Wait.Deadline).Sub(s.now))
	}
	if ready.Wait.OwesAnswer && !ready.Wait.Busy {
		out.WriteString(", owing an answer")
	}
	if ready.Wait.Dormant {
		out.WriteString(", dormant")
	}
	return out.String(), refusal
}

func (s *script) perform(effect turn.Effect) string {
	switch e := effect.(type) {
	case turn.Answer:
		return describeAnswer(e)
	case turn.Began:
		return "turn began as " + e.Agent
	case turn.Ended:
		return "turn ended: " + string(e.Result.Stop)
	case *turn.CallModel:
		s.current.request = *e
		return describeRequest(e)
	case turn.RunTool:
		s.current.runs[e.Call.ID] = e.Work
		for _, call := range s.current.machine.State().Turn.Calls {
			s.children[call.ID] = call.Child
		}
		return describeRun(e)
	case turn.Prepare:
		s.current.prepare = e
		return fmt.Sprintf("prepare %s for %v with %s", e.Subject.Agent, e.Subject.Labels, must(e.Subject.Value.JSON()))
	case turn.LendValue:
		return fmt.Sprintf("lend %s to %s", must(e.Value.JSON()), s.current.callOf(e.Work))
	case turn.SendBills:
		s.current.bills = e
		return describeBills(e)
	case turn.SendLetter:
		s.current.letters = append(s.current.letters, e)
		return fmt.Sprintf("send %s to %s", nameOf(e.Command), e.To)
	case turn.WakeChild:
		return "wake " + e.Session
	case turn.SweepBlobs:
		return fmt.Sprint("delete all blobs but ", slices.Sorted(maps.Keys(e.Keep)))
	case turn.EraseDescendants:
		s.current.upkeep = e.Work
		return fmt.Sprint("erase the descendants of ", e.Names)
	case turn.Abort:
		if slices.ContainsFunc(s.current.letters, func(letter turn.SendLetter) bool { return letter.Work == e.Work }) {
			return "abort a letter"
		}
		if e.Work == s.current.prepare.Work {
			return "abort the preparation"
		}
		if call := s.current.callOf(e.Work); call != "" && e.Work != s.current.request.Work {
			return "abort " + call
		}
		return "abort the request"
	case turn.Hurry:
		return "hurry " + s.current.callOf(e.Work)
	case turn.Notice:
		return strings.TrimSpace(fmt.Sprint("notice ", e.Event.Kind, " ", describeWarning(e.Event)))
	case turn.Erase:
		return "erase"
	}
	panic(fmt.Sprintf("an effect of type %T", effect))
}

func (s *scripted) callOf(work turn.Work) string {
	for _, call := range slices.Backward(slices.Sorted(maps.Keys(s.runs))) {
		if s.runs[call] == work {
			return call
		}
	}
	return ""
}

func describeBills(send turn.SendBills) string {
	text := "bill"
	for _, bill := range send.Bills {
		text += fmt.Sprintf(" #%d (%d tokens, %v)", bill.Entry, bill.Usage.Input, bill.Labels)
	}
	return text
}

func describeAnswer(a turn.Answer) string {
	switch {
	case a.Unguarded != nil:
		return strings.TrimSpace("send back to the guards of " + a.Unguarded.Subject.Agent + " " + a.Unguarded.Call.Name)
	case a.Refusal != nil:
		return "refuse, " + a.Refusal.Error()
	case a.Receipt.Duplicate:
		return "acknowledge " + a.Receipt.ID + " as a duplicate"
	}
	return strings.TrimSpace("acknowledge " + a.Receipt.ID)
}

func describeWarning(e messages.Event) string {
	if e.Error == nil {
		return ""
	}
	return fmt.Sprintf("%s (%v)", e.Text, e.Error)
}

func describeRequest(r *turn.CallModel) string {
	text := fmt.Sprintf("ask %s of %s", r.Model.Name, r.Model.Address)
	if r.Summary {
		text += " for a summary"
	}
	if choice := r.Call.Tail.ToolChoice; choice != "" {
		text += " tool-choice=" + choice
	}
	if len(r.Withheld) > 0 {
		text += fmt.Sprint(" withheld=", r.Withheld)
	}
	if len(r.Payers) > 0 {
		text += fmt.Sprintf(", charging %v %d tokens", r.Payers, r.Charge.Usage.Input+r.Charge.Usage.Output)
	}
	return text
}

func describeRun(r turn.RunTool) string {
	text := fmt.Sprintf("run %s:%s %s as %s", r.Call.ID, r.Call.Name, r.Call.Arguments, r.Agent.Name)
	if r.Cancels {
		return text + ", to cancel " + r.Note
	}
	if r.Note != "" {
		return text + ", to poll " + r.Note
	}
	if r.Root != "" {
		text += fmt.Sprintf(", if %s has room at depth %d", r.Root, r.Reserve.Depth)
	}
	return text
}
