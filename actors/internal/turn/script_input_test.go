package turn_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// This file turns a line of a script into an input.

type arguments []datadriven.CmdArg

func (a arguments) has(key string) bool {
	return slices.ContainsFunc(a, func(arg datadriven.CmdArg) bool { return arg.Key == key })
}

func (a arguments) list(key string) []string {
	for _, arg := range a {
		if arg.Key == key {
			return arg.Vals
		}
	}
	return nil
}

func (a arguments) text(key string) string { return strings.Join(a.list(key), ", ") }

func (a arguments) number(key string) int { return must(strconv.Atoi(cmp.Or(a.text(key), "0"))) }

func (a arguments) duration(key string) time.Duration {
	return must(time.ParseDuration(cmp.Or(a.text(key), "0")))
}

// prose is the argument "text", made as long as "bytes" says.
func (a arguments) prose() string {
	text := a.text("text")
	return text + strings.Repeat(".", max(a.number("bytes")-len(text), 0))
}

func (a arguments) usage() messages.Usage {
	return messages.Usage{Input: int64(a.number("tokens")), Cost: float64(a.number("cost"))}
}

func (s *script) setAgents(lines string) {
	s.catalog = &turn.Catalog{MaxQueued: 2, MaxLogSize: 1 << 16, MaxHistorySize: 1 << 15, CanWake: true, NextFiring: onTheHour, CheckDeclared: checkDeclared}
	for line := range strings.Lines(lines) {
		name, parsed, err := datadriven.ParseLine(line)
		s.check(err)
		args := arguments(parsed)
		models, tools := []string{"first"}, allTools
		if args.has("models") {
			models = args.list("models")
		}
		if args.has("tools") {
			tools = args.list("tools")
		}
		agent := newAgent(name, models, tools, cmp.Or(args.number("window"), 100_000))
		setTimeouts(agent, args.duration("timeout"))
		s.catalog.CanWake = s.catalog.CanWake && !args.has("no-index")
		s.catalog.Prepares, s.catalog.HasGuards, s.catalog.Bills = args.has("prepares"), args.has("guards"), args.has("bills")
		agent.MaxParallel = cmp.Or(args.number("parallel"), agent.MaxParallel)
		agent.Turn = turn.Budget{Steps: args.number("steps"), Tokens: int64(args.number("tokens")), Cost: float64(args.number("cost")), Time: args.duration("time")}
		agent.Session = turn.Budget{Steps: args.number("session-steps"), Time: args.duration("session-time")}
		s.catalog.Agents = append(s.catalog.Agents, agent)
	}
}

func (s *script) input(verb string, args arguments) turn.Input {
	work := s.current.request.Work
	switch verb {
	case "tick":
		s.now = s.now.Add(args.duration("after"))
		return s.current.command(ledger.Command{Body: ledger.Wake{}})
	case "later":
		return turn.ToolDone{Work: s.current.runs[args[0].Key], ComesLater: true}
	case "pending":
		return turn.ToolDone{Work: s.current.runs[args[0].Key], Note: args.text("note")}
	case "unreachable":
		letter := s.current.letters[0]
		s.current.letters = s.current.letters[1:]
		return turn.LetterSent{Work: letter.Work, Refusal: messages.ErrDamaged.Errorf("its log is damaged")}
	case "sweep-failed":
		return turn.SweepFailed{}
	case "descendants-erased":
		return turn.DescendantsErased{Work: s.current.upkeep}
	case "prepared":
		return s.prepared(args)
	case "want":
		return turn.WantValue{Work: s.current.runs[args[0].Key]}
	case "billed":
		done := turn.BillsTaken{Work: s.current.bills.Work}
		if args.has("refused") {
			done.Refused = []arena.ID{arena.ID(args.number("refused"))}
		}
		return done
	case "drain":
		return turn.Drain{}
	case "reply":
		return turn.ModelDone{Work: work, Origin: s.current.request.Model.Encoder.Profile.Origin, Reply: door.Reply{Message: s.reply(args), Window: args.number("window"), LeftOut: omissions(args)}}
	case "fail":
		return turn.ModelDone{Work: work, Err: failure(args), Correction: args.text("correction"), Shown: messages.Assistant{Content: args.text("shown")}, Reply: door.Reply{Wasted: args.usage(), Window: args.number("window")}}
	case "unpaid":
		return turn.ModelDone{Work: work, Unpaid: messages.ErrorKind(args.text("kind")).Errorf("the payer said no")}
	case "postponed":
		return turn.ModelDone{Work: work, Postponed: true}
	case "result":
		row := messages.Tool{Summary: args.prose(), IsError: args.has("error")}
		if args.has("untrusted") {
			row.Trust = &messages.Trust{Level: messages.UntrustedTool, Source: ledger.ToolSource + args.text("untrusted")}
		}
		return turn.ToolDone{Work: s.current.runs[args[0].Key], Row: row, Value: args.text("value")}
	}
	return s.current.command(prepare(s.command(verb, args), nil))
}

func (s *script) prepared(args arguments) turn.Prepared {
	asked := s.current.prepare
	if args.has("error") {
		return turn.Prepared{Work: asked.Work, Err: messages.ErrQuota.Errorf("the tenant has no credit")}
	}
	plain, _ := s.catalog.Agent(asked.Subject.Agent)
	agent := *plain
	agent.Tools = maps.Clone(plain.Tools)
	for _, tool := range args.list("tools") {
		agent.Tools[tool] = newTool(tool)
	}
	for _, tool := range asked.Declared {
		agent.Tools[tool.Name] = newTool("browser")
	}
	if args.has("model") {
		agent.Imposed, _ = agent.Model(args.text("model"))
	}
	return turn.Prepared{Work: asked.Work, Agent: &agent}
}

func failure(args arguments) error {
	err := messages.ErrorKind(args.text("kind")).Errorf("the provider said no")
	if args.has("binding") {
		return errors.Join(err, door.ErrBinding)
	}
	if args.has("empty") {
		return errors.Join(err, door.ErrEmpty)
	}
	return err
}

func omissions(args arguments) (all []messages.Omission) {
	for _, name := range args.list("without") {
		all = append(all, messages.Omission{Kind: messages.OmittedAttachment, Name: name, ID: name, Reason: "it is gone"})
	}
	return all
}

func (s *script) reply(args arguments) messages.Assistant {
	reply := messages.Assistant{Content: args.prose(), Usage: args.usage(), Stop: messages.Stop(args.text("stop"))}
	for _, call := range args.list("calls") {
		s.calls++
		name, arguments, _ := strings.Cut(call, " ")
		reply.ToolCalls = append(reply.ToolCalls, messages.ToolCall{ID: fmt.Sprint("c", s.calls), Name: name, Arguments: cmp.Or(arguments, "{}")})
	}
	return reply
}

func (s *script) command(verb string, args arguments) ledger.Command {
	kind := ledger.KindNamed(verb)
	if kind == nil {
		s.t.Fatalf("there is no command %q", verb)
	}
	c := ledger.Command{ID: args.text("id"), Body: s.body(kind, args), FromOutside: args.has("outside"), GuardedBy: args.text("guarded")}
	if c.ID == "" && !kind.Has(ledger.Unrecorded) {
		s.commands++
		c.ID = fmt.Sprint("m", s.commands)
	}
	if args.has("missing") {
		c.Problem = messages.ErrNotFound.Errorf("there is no %s", args.text("missing"))
	}
	if source := s.sessions[args.text("from")]; source != nil {
		c.Seed = &ledger.Seed{From: source.id, Log: source.stored, At: cmp.Or(arena.ID(args.number("entry")), source.stored.Leaf())}
	}
	return c
}

func (s *script) body(kind *ledger.CommandKind, args arguments) ledger.Body {
	lineage := ledger.Lineage{Root: "root", Depth: 1, Path: []string{s.current.id}, Payers: args.list("payers")}
	assignment := ledger.Assignment{Parent: "root", Key: args.text("id"), Lineage: lineage}
	switch kind.Name {
	case "import":
		return messages.Import{Rows: importedRows(args)}
	case "delegate":
		return ledger.Delegate{Choice: ledger.Choice{Agent: args.text("agent")}, Task: args.text("task"), Assignment: assignment}
	case "set_state":
		set := messages.SetState{Value: []byte(args.text("value"))}
		if args.has("version") {
			set.IfVersion = new(uint32(args.number("version")))
		}
		return set
	case "abandon":
		return ledger.Abandon{Assignment: assignment}
	case "expire":
		return ledger.Expire{Since: s.now.Add(-args.duration("age")).UnixMilli()}
	case "charge":
		return ledger.Charge{Path: append([]string{cmp.Or(s.children[args[0].Key], "a stranger")}, args.list("below")...), Usage: args.usage()}
	}
	body := reflect.New(kind.Type).Elem()
	for _, arg := range args {
		field := body.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, arg.Key) })
		if field.IsValid() {
			s.setField(field, args.text(arg.Key))
		}
	}
	if send, ok := body.Addr().Interface().(*messages.Send); ok {
		send.Text = args.prose()
		for _, name := range args.list("files") {
			send.Attachments = append(send.Attachments, messages.Attachment{ID: name, Filename: name, Destination: messages.BlobDestination})
		}
	}
	return body.Interface().(ledger.Body)
}

func (s *script) setField(field reflect.Value, text string) {
	// "@5" stands for the id of the row that is entry 5.
	if entry, isRow := strings.CutPrefix(text, "@"); isRow {
		text = must(s.current.stored.Message(arena.ID(must(strconv.Atoi(entry))))).Head().ID
	}
	switch field.Kind() {
	case reflect.Bool:
		field.SetBool(true)
	case reflect.Int:
		field.SetInt(int64(must(strconv.Atoi(text))))
	case reflect.Pointer:
		field.Set(reflect.ValueOf(&text))
	case reflect.Struct:
		field.Set(reflect.ValueOf(s.now.Add(must(time.ParseDuration(text)))))
	case reflect.Map:
		labels := map[string]string{}
		for label := range strings.SplitSeq(text, ", ") {
			key, value, _ := strings.Cut(label, " ")
			labels[key] = value
		}
		field.Set(reflect.ValueOf(labels))
	case reflect.Slice:
		if tools, isTools := field.Addr().Interface().(*[]messages.ToolSpec); isTools {
			*tools = []messages.ToolSpec{}
			for name := range strings.FieldsSeq(strings.ReplaceAll(text, ",", "")) {
				*tools = append(*tools, messages.ToolSpec{Name: name})
			}
			return
		}
		field.SetBytes([]byte(text))
	default:
		field.SetString(text)
	}
}

// importedRows reads rows=(KIND TEXT, ...). The text of a call is its id, and that of a result the id and its summary.
func importedRows(args arguments) (rows []messages.Message) {
	for _, row := range args.list("rows") {
		kind, text, _ := strings.Cut(row, " ")
		padded := text + strings.Repeat(".", args.number("bytes"))
		id, summary, _ := strings.Cut(text, " ")
		rows = append(rows, map[string]messages.Message{
			"system":    messages.System{Content: padded},
			"user":      messages.User{Content: padded},
			"assistant": messages.Assistant{Content: padded},
			"call":      messages.Assistant{ToolCalls: []messages.ToolCall{{ID: id, Name: "look", Arguments: "{}"}}},
			"result":    messages.Tool{CallID: id, Summary: summary},
		}[kind])
	}
	return rows
}
