package turn_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/prompt"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// This file has what the scripts and the simulation share: agents that call nothing, and a driver with a log in memory.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// adapter encodes the prompts of every test model. No request is ever made with it.
var adapter = &prompt.Model{Adapter: must(door.NewAdapter(door.Model{Provider: door.Ollama, Name: "m", BaseURL: "http://127.0.0.1:1"}))}

// plainText renders a span for people to read.
func plainText(span fold.Span) fold.Segment {
	var lines []string
	content := func(label string, c fold.Content) {
		for _, file := range c.Attachments {
			c.Text += " +" + file.Filename
		}
		lines = append(lines, label+": "+c.Text)
	}
	if len(span.Reply) == 0 {
		content("user", span.Input)
	}
	for _, block := range span.Reply {
		if block.Kind != messages.PartCall {
			lines = append(lines, "assistant: "+block.Text)
			continue
		}
		content("call "+block.Call.Name+" "+block.Call.Arguments, block.Call.Result)
	}
	wire := strings.Join(lines, "\n") + "\n"
	return fold.Segment{Wire: wire, Tokens: (len(wire) + 3) / 4}
}

func textOf(transcript fold.Transcript) string {
	var text strings.Builder
	for i := range transcript.Len() {
		text.WriteString(transcript.At(i).Wire)
	}
	return text.String()
}

// newModel returns a model of an agent. One named "free" has no prices, and one named "toolless" takes no tools.
func newModel(agent, name string, window int) *turn.Model {
	return &turn.Model{
		Name: name, Window: window, Address: agent, Priced: name != "free",
		Encoder: fold.Encoder{Profile: fold.Profile{Format: "plain", Origin: messages.Origin{Provider: agent, Model: name}}, Encode: plainText},
	}
}

// prompts are those of an agent with this system prompt.
type prompts string

var noTools = prompt.NewToolSet(nil)

func (prompts) Check(model *turn.Model) error {
	if model.Name == "toolless" {
		return errors.New("it takes none")
	}
	return nil
}

func (p prompts) Sources(*turn.Model) ledger.Sources {
	return ledger.Sources{ledger.SystemSource: ledger.NewSource([]byte(p))}
}

func (p prompts) Prompt(_ *turn.Model, system, instructions string) (turn.Prompt, error) {
	return adapter.Prompt(prompt.Text{Base: cmp.Or(system, string(p)), Rows: instructions}, noTools)
}

// allTools are named for what they are: "pay" needs approval, "retry" is idempotent, "sub" is a subagent, "heir" one that
// inherits and "aside" one in the background. The results of "browser", which has no code, and of "hook" come from outside. "job" is polled.
var allTools = []string{"look", "pay", "retry", "sub", "heir", "aside", "browser", "hook", "job", ledger.OpenSubtask, ledger.CloseSubtask}

func newTool(name string) *turn.Tool {
	tool := &turn.Tool{Idempotent: name == "retry", Check: checkObject}
	switch name {
	case "sub", "heir", "aside":
		tool.Subagent = &turn.Subagent{Inherit: name == "heir", InBackground: name == "aside"}
	case "job":
		tool.PollEvery = time.Minute
	case "to_billing":
		tool.HandsOffTo, tool.Idempotent = "billing", true
	case "browser", "hook":
		tool.IsDeferred, tool.HasNoCode, tool.IsUntrusted = true, name == "browser", name == "hook"
	}
	return tool
}

// setTimeouts bounds every wait of an agent.
func setTimeouts(agent *turn.Agent, timeout time.Duration) {
	agent.ApprovalTimeout = timeout
	for _, tool := range agent.Tools {
		if tool.IsDeferred || tool.Subagent != nil || tool.PollEvery > 0 {
			tool.WaitTimeout = timeout
		}
	}
}

func checkDeclared(agent *turn.Agent, tools []messages.ToolSpec) error {
	if agent.Tools[tools[0].Name] != nil {
		return errors.New("two tools have this name")
	}
	return nil
}

// onTheHour is the one schedule that these tests have.
func onTheHour(cron, _ string, after time.Time) (time.Time, error) {
	if cron != "hourly" {
		return time.Time{}, errors.New("that is no schedule")
	}
	return after.Truncate(time.Hour).Add(time.Hour), nil
}

// prepare does for a command what a node does before the session sees it.
func prepare(c ledger.Command, logOf func(session string) arena.View) ledger.Command {
	switch body := c.Body.(type) {
	case messages.Resolve:
		c.Result = messages.Tool{Summary: body.Result, IsError: body.IsError}
	case ledger.Report:
		c.Result = messages.Tool{Summary: body.Result.Text, IsError: body.Result.Error != nil}
	case ledger.Delegate:
		if parent := body.Assignment.Parent; body.At != 0 {
			c.Seed = &ledger.Seed{From: parent, Log: logOf(parent), At: body.At}
		}
	}
	return c
}

func newAgent(name string, models, tools []string, window int) *turn.Agent {
	agent := &turn.Agent{
		Name: name, Prompts: prompts("I am " + name + "."), Tools: map[string]*turn.Tool{}, HasPolicy: true, Turn: turn.Budget{Steps: 50},
		CompactAt: 0.7, KeepRecent: 0.2, MaxParallel: 16, MaxDepth: 2, MaxSubagents: 3,
	}
	for _, model := range models {
		agent.Models = append(agent.Models, newModel(name, model, window))
	}
	for _, model := range []string{"shared", "free", "toolless"} {
		agent.Offered = append(agent.Offered, newModel(name, model, window))
	}
	for _, tool := range tools {
		agent.Tools[tool] = newTool(tool)
	}
	return agent
}

func checkObject(arguments string) error {
	if !json.Valid([]byte(arguments)) {
		return errors.New("the arguments are not JSON")
	}
	return nil
}

// needsApproval is every agent's policy, but for that of the agent named "trusting".
func needsApproval(agent string, call messages.ToolCall) bool {
	return call.Name == "pay" && agent != "trusting"
}

// driver is one session's driver, as package host is in a real node.
type driver struct {
	id      string
	machine *turn.Machine
	stored  arena.View
	tokens  uint64
	// erasures gives each log of the session a nonce of its own.
	erasures uint32
}

// load starts a machine from what was stored, and forgets the rest.
func (d *driver) load(catalog *turn.Catalog, now time.Time) error {
	log := must(arena.Load(slices.Clone(d.stored.Frames(0))))
	d.machine = must(turn.Load(d.id, catalog, log, crc32.ChecksumIEEE([]byte(d.id))+d.erasures))
	return d.step(turn.Start{}, now)
}

// step gives an input, answers the questions that follow, and holds the live state to a replay after each.
func (d *driver) step(input turn.Input, now time.Time) error {
	for {
		if err := d.machine.Step(input, now); err != nil {
			return err
		}
		if err := d.checkReplay(); err != nil {
			return fmt.Errorf("after %T: %w", input, err)
		}
		question := d.machine.Question()
		if question == nil {
			return nil
		}
		input = turn.Verdict{CallID: question.Call.ID, NeedsApproval: needsApproval(question.Agent.Name, question.Call)}
	}
}

func (d *driver) checkReplay() error {
	replayed, err := ledger.Open(d.id, must(arena.Load(d.machine.Log().Frames(0))), 0)
	if err != nil {
		return err
	}
	if live := d.machine.State(); !reflect.DeepEqual(live, replayed.State()) {
		return fmt.Errorf("the live state is\n%+v %+v\nand its replay\n%+v %+v", live, live.Turn, replayed.State(), replayed.State().Turn)
	}
	return nil
}

// command returns an input with the next token, and with a digest if the command is a public one.
func (d *driver) command(c ledger.Command) *turn.Command {
	if public, ok := c.Body.(messages.Command); ok {
		c.Digest, _ = ledger.DigestOf(public, nil)
	}
	d.tokens++
	return &turn.Command{Command: c, Token: d.tokens}
}

// commit stores what is ready. The effects are the caller's to keep.
func (d *driver) commit() turn.Ready {
	ready := d.machine.Ready()
	ready.Effects, d.stored = slices.Clone(ready.Effects), ready.Log
	return ready
}

// isWritten leaves out the kind of entry that only format 1 has.
func isWritten(entry arena.Type) bool { return entry.Known() && entry != arena.Asked }
