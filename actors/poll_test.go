package actors_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// renderFarm has jobs that end when a test says so.
type renderFarm struct {
	starts            atomic.Int64
	isDone            atomic.Bool
	polled, cancelled chan string
}

func startRendering(t *testing.T, change func(*actors.Agent)) (*renderFarm, *actortest.Node, *actortest.Session, messages.Receipt) {
	farm := &renderFarm{polled: make(chan string, 1000), cancelled: make(chan string, 10)}
	agent := actors.Agent{Tools: []actors.Tool{{
		Name: "render", WaitTimeout: 72 * time.Hour,
		Run: func(context.Context, json.RawMessage, *actors.Output) error {
			farm.starts.Add(1)
			return actors.Pending("job-7")
		},
		Poll: func(_ context.Context, note string, out *actors.Output) error {
			isDone := farm.isDone.Load()
			farm.polled <- note
			if !isDone {
				return actors.Pending(note)
			}
			_, err := out.WriteString("rendered " + note)
			return err
		},
		Cancel: func(_ context.Context, note string) error {
			farm.cancelled <- note
			return nil
		},
	}}}
	change(&agent)
	node := actortest.Start(t, agent, doortest.Sequence(doortest.Use("render", "{}"), doortest.Say("Done.")), actortest.FrozenClock())
	session := node.Session("film")
	return farm, node, session, session.Do(messages.Send{Text: "Render it."})
}

// awaitPause returns once the session has stored when it polls next.
func awaitPause(t *testing.T, session *actortest.Session, node *actortest.Node) {
	session.Expect(messages.EventToolStarted)
	for t.Context().Err() == nil {
		page, err := node.Actors().Find(t.Context(), actors.Query{Limit: 1})
		if err != nil {
			t.Fatal(err)
		}
		if !page.Sessions[0].WakeAt.IsZero() {
			return
		}
	}
}

func polledResult(session *actortest.Session) messages.Tool {
	return session.Transcript()[2].(messages.Tool)
}

func TestPolledWorkStartsOnceAndOutlastsACrashUnloaded(t *testing.T) {
	t.Parallel()
	var failures atomic.Int64
	farm, node, session, receipt := startRendering(t, func(agent *actors.Agent) {
		agent.AroundTool = func(ctx context.Context, _ messages.ToolCall, run func(context.Context) error) error {
			err := run(ctx)
			if err != nil {
				failures.Add(1)
			}
			return err
		}
	})
	awaitPause(t, session, node)
	node.Advance(time.Hour)
	<-farm.polled
	session.ExpectUnloaded() // with no more time passing
	if status := session.Status(); status.State != actors.Running || len(status.Waiting) > 0 {
		t.Errorf("the status is %+v", status)
	}
	node.Crash()
	node.Restart()
	farm.isDone.Store(true)
	node.Advance(2 * time.Minute)
	session.Wait(receipt)
	if row := polledResult(session); row.Summary != "rendered job-7" || farm.starts.Load() != 1 || failures.Load()+int64(len(farm.cancelled)) != 0 {
		t.Errorf("the result is %q, after %d starts, %d failures and %d cancels", row.Summary, farm.starts.Load(), failures.Load(), len(farm.cancelled))
	}
}

func TestPolledWorkIsCancelledWhenItsWaitEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*actortest.Node, *actortest.Session){
		"cancel": func(_ *actortest.Node, s *actortest.Session) { s.Do(messages.Cancel{}) },
		"interrupt": func(_ *actortest.Node, s *actortest.Session) {
			s.Do(messages.Send{Text: "Never mind.", Interrupt: true})
		},
		"deadline": func(n *actortest.Node, _ *actortest.Session) { n.Advance(73 * time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			farm, node, session, receipt := startRendering(t, func(*actors.Agent) {})
			awaitPause(t, session, node)
			end(node, session)
			session.Wait(receipt)
			if row := polledResult(session); !row.IsError || !strings.HasSuffix(row.Summary, "has been cancelled.") || <-farm.cancelled != "job-7" {
				t.Errorf("the result is %+v", row)
			}
		})
	}
}

func TestPolledWorkThatCannotBeFollowedOrCancelledSaysSo(t *testing.T) {
	t.Parallel()
	_, _, session, receipt := startRendering(t, func(agent *actors.Agent) {
		agent.Tools[0].Run = func(context.Context, json.RawMessage, *actors.Output) error {
			return actors.Pending(strings.Repeat("x", 4097))
		}
	})
	session.Wait(receipt)
	if row := polledResult(session); !row.IsError || !strings.Contains(row.Summary, "4096 bytes") {
		t.Errorf("the result of a long note is %+v", row)
	}

	_, node, session, receipt := startRendering(t, func(agent *actors.Agent) {
		agent.Tools[0].Cancel = func(context.Context, string) error { return errors.New("the farm is down") }
	})
	awaitPause(t, session, node)
	session.Do(messages.Cancel{})
	session.Wait(receipt)
	if row := polledResult(session); !strings.HasSuffix(row.Summary, "could not be cancelled.") {
		t.Errorf("the result of a failed cancel is %+v", row)
	}
}
