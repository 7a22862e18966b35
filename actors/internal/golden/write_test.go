package golden

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore"
	"github.com/quire/quire/persistence/pgstore"
	"github.com/quire/quire/persistence/pgstore/pgtest"
)

var write = flag.String("write", "", "the name of a new folder of golden data, which sorts after the others")

const (
	mainSession    = "Main: café"
	parkedSession  = "parked"
	waitingSession = "waiting"
	handedSession  = "handed"
	firstCommand   = "first"
)

// script calls the tool that an input names after "use ", once.
func script(r doortest.Request) doortest.Reply {
	last := r.Last()
	tool, isCall := strings.CutPrefix(last.Text, "use ")
	switch {
	case strings.Contains(last.Text, "Summarise the conversation above"):
		return doortest.Say("work happened")
	case last.Text == "say nothing":
		return doortest.Reply{}
	case last.Text == "help":
		return doortest.Use("long", "{}")
	case !isCall || last.Role != "user":
		return doortest.Say("ok")
	}
	arguments := map[string]string{"open_subtask": `{"name":"part"}`, "close_subtask": `{"summary":"done"}`, "delegate": `{"task":"help"}`, "research": `{"task":"use sign"}`, "search_tools": `{"query":"job"}`}[tool]
	if arguments == "" {
		arguments = "{}"
	}
	return doortest.Reply{Reasoning: "hm", Calls: []doortest.Call{{Name: tool, Arguments: arguments}}, Usage: doortest.Usage{CacheRead: 3, CacheWrite: 2, Reasoning: 1}}
}

func start(t *testing.T, store persistence.Store, model string) *actortest.Node {
	long := actors.NewTool("long", "", func(context.Context, struct{}) (string, error) { return strings.Repeat("line\n", 100), nil })
	long.Untrusted = true
	hook := actors.NewTool("hook", "", func(ctx context.Context, _ struct{}) (messages.Receipt, error) {
		invocation := actors.InvocationOf(ctx)
		return invocation.Session.Do(ctx, messages.Resolve{CallID: invocation.Call.ID, Result: "early"})
	})
	hook.Deferred = true
	agent := actors.Agent{
		Name: "main", System: "Be brief.", MaxToolOutput: 300, SessionBudget: actors.Budget{Cost: 1000},
		Model: door.Model{Name: model, Effort: "high", MaxAttempts: 1, Prices: door.Prices{Input: 3, Output: 15}},
		Tools: append(actors.SubtaskTools(), long, actors.Subagent{Name: "delegate", Inherit: true}.Tool(),
			hook, actors.Tool{Name: "sign", Deferred: true, WaitTimeout: time.Hour}, actors.Subagent{Name: "research", Background: true}.Tool(),
			actors.NewTool("pay", "", func(context.Context, struct{}) (string, error) { return "", errors.New("no funds") })),
		NeedsApproval: func(call messages.ToolCall) bool { return call.Name == "pay" },
	}
	job := actors.NewTool("job", "", func(context.Context, struct{}) (string, error) { return "", actors.Pending("7") })
	job.HeldBack, job.Poll = true, func(context.Context, string, *actors.Output) error { return nil }
	front := actors.Agent{Name: "front", Model: agent.Model, Tools: []actors.Tool{job, actors.Handoff{Name: "hand_off", Agent: agent.Name}.Tool()}}
	return actortest.Start(t, agent, script, actortest.FrozenClock(), actortest.Configure(func(c *actors.Config) {
		c.Store, c.Agents = store, append(c.Agents, front)
	}))
}

func workload(t *testing.T, store persistence.Store) {
	node := start(t, store, "scripted")
	s := node.Session(mainSession)
	row := func(i int) string { return s.Transcript()[i].Head().ID }
	var picture bytes.Buffer
	check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 3))))
	file := must(node.Actors().Session(mainSession).Attach(t.Context(), "a.png", &picture))(t)

	s.Do(messages.Import{Rows: []messages.Message{messages.System{Content: "Imported."}, messages.NewUser("old"), messages.Assistant{Content: "older"}}})
	s.Wait(s.Do(messages.Send{ID: firstCommand, Text: "look 🙂", Attachments: []messages.Attachment{file}, Schema: []byte(`{"type":"object"}`), ToolChoice: "none"}))
	for _, tool := range []string{"open_subtask", "long", "close_subtask", "delegate"} {
		s.Ask("use " + tool)
	}
	paying := s.Do(messages.Send{Text: "use pay"})
	call := s.Expect(messages.EventApproval).Call
	s.Do(messages.Send{Text: "steer", Steer: true})
	s.Do(messages.Send{Text: "use pay"})
	s.Do(messages.Decide{CallID: call.ID, Allow: true, Arguments: "{ }", Reason: "fine"})
	s.Wait(paying)
	s.Expect(messages.EventApproval)
	s.Do(messages.Cancel{})
	s.Wait(s.Do(messages.CompactNow{}))
	s.Do(messages.Pin{Row: row(1)})
	s.Do(messages.Edit{Row: row(1), Text: "edited"})
	s.Do(messages.Drop{Row: row(2)})
	s.Do(messages.Configure{System: new("Be kind."), RenewBudget: true})
	s.Ask("a dead end")
	s.Do(messages.Select{Row: row(len(s.Transcript()) - 3)})
	s.Ask("say nothing")
	archive := must(node.Actors().Session(mainSession).Attach(t.Context(), "a.zip", strings.NewReader("PK\x03\x04")))(t)
	notes := must(node.Actors().Session(mainSession).Attach(t.Context(), "a.txt", strings.NewReader("notes")))(t)
	s.Wait(s.Do(messages.Send{Text: "another way", Attachments: []messages.Attachment{archive, notes}}))

	fork := node.Session(parkedSession)
	fork.Do(messages.Fork{From: mainSession})
	fork.Do(messages.Send{Text: "use pay"})
	fork.Expect(messages.EventApproval)

	handsOff(node)
	waits(node)
	bills(node)

	interrupted := node.Session("interrupted")
	node.CrashAfter(func(e messages.Event) bool { return e.Kind == messages.EventToolStarted })
	receipt := interrupted.Do(messages.Send{Text: "use long"})
	var agents []actors.Agent
	node.Restart(actortest.Configure(func(c *actors.Config) { agents, c.Agents = c.Agents, []actors.Agent{{Name: "stranger"}} }))
	interrupted.Expect(messages.EventHeld)
	node.Stop()
	node.Restart(actortest.Configure(func(c *actors.Config) { c.Agents = agents }))
	interrupted.Wait(receipt)
	node.CrashAfter(func(e messages.Event) bool { return e.Kind == messages.EventToolStarted })
	interrupted.Do(messages.Send{Text: "use long"})
	node.Restart(actortest.Configure(func(c *actors.Config) { c.ResumeOnDemand = true }))
	node.Stop()
}

// handsOff leaves a session that has found a tool, polled it, and been given to another agent.
func handsOff(node *actortest.Node) {
	s := node.Session(handedSession)
	s.Do(messages.Configure{Agent: new("front")})
	s.Ask("use search_tools")
	receipt := s.Do(messages.Send{Text: "use job"})
	s.Expect(messages.EventPending)
	node.Advance(time.Second)
	s.Wait(receipt)
	s.Ask("use hand_off")
}

// waits leaves a session with timers, and a subagent in the background that awaits a result.
func waits(node *actortest.Node) {
	s := node.Session(waitingSession)
	s.Do(messages.Configure{Title: new("Waiting"), Labels: map[string]string{"team": "support"}})
	s.Ask("use hook")
	s.Do(messages.Cancel{Command: s.Do(messages.Send{Text: "never", Cron: "@daily"}).ID})
	s.Wait(s.Do(messages.Send{Text: "now", At: time.Unix(1, 0)}))
	s.Do(messages.Send{Text: "each year", Cron: "0 9 1 6 *", Zone: "Europe/Lisbon"})
	receipt := s.Do(messages.Send{Text: "use research"})
	s.Expect(messages.EventWaiting)
	s.Wait(receipt)
	s.Ask("hello")
}

// bills leaves a session with state, and with usage that the host has failed to take.
func bills(node *actortest.Node) {
	node.Stop()
	node.Restart(actortest.Configure(func(c *actors.Config) {
		c.Bill = func(context.Context, actors.Charge) error { return errors.New("not now") }
	}))
	s := node.Session("billed")
	s.Do(messages.Configure{Tools: []messages.ToolSpec{{Name: "locate", Schema: []byte(`{"type":"object"}`)}}})
	s.Do(messages.SetState{Value: []byte(`{"cart":["tea"]}`)})
	s.Ask("hello")
	s.Ask("hello again")
	node.Stop()
	node.Restart(actortest.Configure(func(c *actors.Config) { c.Bill = nil }))
}

func TestWrite(t *testing.T) {
	if *write == "" {
		t.Skip("it runs only with -write")
	}
	release := filepath.Join("testdata", *write)
	check(t, os.MkdirAll("testdata", 0o755))
	check(t, os.Mkdir(release, 0o755))
	files := closing(t, must(filestore.Open(filepath.Join(release, "folder")))(t))
	workload(t, files)
	check(t, os.WriteFile(filepath.Join(release, "content.json"), content(t, files), 0o644))

	url := pgtest.New(t).URL()
	database := closing(t, must(pgstore.Open(t.Context(), url))(t))
	for _, info := range must(files.List(t.Context(), persistence.Query{}))(t) {
		check(t, persistence.Copy(t.Context(), database, files, info.ID))
	}
	dump := must(exec.Command("pg_dump", "--no-owner", "--inserts", url).Output())(t)
	// Lines that begin with a backslash are for psql alone.
	check(t, os.WriteFile(filepath.Join(release, "postgres.sql"), regexp.MustCompile(`(?m)^\\.*\n`).ReplaceAll(dump, nil), 0o644))
}
