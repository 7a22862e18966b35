package actors_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func TestSizesAreTakenAtTheirLimitAndRefusedPastIt(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{}, ok)
	files := func(n int) []messages.Attachment { return slices.Repeat([]messages.Attachment{{ID: "a"}}, n) }
	x := func(n int) string { return strings.Repeat("x", n) }
	s := node.Session(x(200))
	answered(t, s.Wait(s.Do(messages.Send{ID: x(200), Attachments: files(100)})), "ok")
	refused(t, node, x(201), messages.Send{Text: "hi"}, messages.ErrInvalid)
	refused(t, node, "s", messages.Send{ID: x(201), Text: "hi"}, messages.ErrInvalid)
	refused(t, node, "s", messages.Send{Attachments: files(101)}, messages.ErrTooLarge)

	s.Do(messages.Edit{Row: rowID(s, 0), Text: x(messages.MaxTextSize)})
	over := x(messages.MaxTextSize + 1)
	for _, command := range []messages.Command{
		messages.Send{Text: over}, messages.Edit{Row: rowID(s, 0), Text: over}, messages.Configure{System: &over},
		messages.FoldRows{From: rowID(s, 0), Summary: over}, messages.Send{Text: "hi", Trust: &messages.Trust{Source: over}},
		messages.Send{Attachments: []messages.Attachment{{Filename: over}}},
		messages.Send{Attachments: []messages.Attachment{{Actions: make([]string, 1<<17+1)}}},
	} {
		refused(t, node, x(200), command, messages.ErrTooLarge)
	}
	file, err := node.Actors().Session("s").Attach(t.Context(), x(1024), io.LimitReader(&numberedLines{}, actors.MaxAttachmentSize))
	check(t, err)
	equal(t, "the file's size", file.Size, actors.MaxAttachmentSize)
}

func TestAFullLogTakesNoMoreInputAndStaysReadable(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{}, ok, withLimits(actors.Limits{LogBytes: 10_000}))
	s := node.Session("s")
	answered(t, s.Ask(tokens(2000)), "ok")
	refused(t, node, "s", messages.Send{Text: tokens(1000)}, messages.ErrTooLarge)
	refused(t, node, "s", messages.Import{Rows: toolRounds(4, 100)}, messages.ErrTooLarge)
	equal(t, "rows", len(s.Transcript()), 2)
}

func TestOnlyBusySessionsCountAgainstTheNodesLimit(t *testing.T) {
	t.Parallel()
	busy := newGate()
	node := actortest.Start(t, actors.Agent{}, func(r doortest.Request) doortest.Reply {
		if r.Last().Text == "wait" {
			busy.pass(r.Context())
		}
		return say("ok")
	}, withLimits(actors.Limits{LoadedSessions: 1}))
	for i := range 200 {
		answered(t, node.Session(fmt.Sprint(i)).Ask("hi"), "ok")
	}
	node.Session("a").Do(messages.Send{Text: "wait"})
	refused(t, node, "b", messages.Send{Text: "hi"}, messages.ErrFull)
}

func TestSessionsShareAProvidersLimitOnCalls(t *testing.T) {
	t.Parallel()
	var running, calls atomic.Int32
	full := make(chan struct{})
	node := actortest.Start(t, actors.Agent{}, func(doortest.Request) doortest.Reply {
		defer running.Add(-1)
		equal(t, "calls are over the limit", running.Add(1) > 2, false)
		if calls.Add(1) == 2 {
			close(full)
		}
		<-full
		return say("ok")
	}, withLimits(actors.Limits{CallsPerProvider: 2}))
	var clients sync.WaitGroup
	for i := range 30 {
		clients.Go(func() {
			_, err := node.Actors().Session(fmt.Sprint(i)).Ask(t.Context(), "hi")
			equal(t, "the error", err, nil)
		})
	}
	clients.Wait()
}

func TestATurnThatKeepsBringingItsNodeDownIsEnded(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{}, 1)
	node := actortest.Start(t, actors.Agent{}, func(r doortest.Request) doortest.Reply {
		if r.Last().Text == "poison" {
			asked <- struct{}{}
			<-r.Context().Done()
		}
		return say("ok")
	})
	s := node.Session("s")
	receipt := s.Do(messages.Send{Text: "poison"})
	for range 11 {
		<-asked
		node.Crash()
		node.Restart()
	}
	failed(t, s.Wait(receipt), messages.StopError, messages.ErrUnavailable)
	answered(t, s.Ask("hi"), "ok")
}

func TestSubtasksNestOnlyToTheirLimit(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{Tools: actors.SubtaskTools(), TurnBudget: actors.Budget{Steps: 17}}, doortest.Sequence(use("open_subtask", `{"name":"n"}`)))
	s := node.Session("s")
	s.Ask("go")
	results := rowsOf[messages.Tool](s.Transcript())
	equal(t, "the 16th", results[15].IsError, false)
	contains(t, "the 17th", results[16].Summary, "only 16 deep")
}

func TestAQueueIsBoundedInBytes(t *testing.T) {
	t.Parallel()
	busy := newGate()
	node, err := startPlain(t, actors.Config{}, func(r doortest.Request) doortest.Reply {
		busy.pass(r.Context())
		return say("ok")
	})
	check(t, err)
	s, text := node.Session("s"), "start"
	for range 1 + 8 {
		_, err := s.Do(t.Context(), messages.Send{Text: text})
		check(t, err)
		text = strings.Repeat("x", messages.MaxTextSize)
	}
	_, err = s.Do(t.Context(), messages.Send{Text: "more"})
	equal(t, "the queue is full", errors.Is(err, messages.ErrFull), true)
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	_ = node.Shutdown(expired)
}
