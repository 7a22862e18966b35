package actors_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// This file tests what a front end needs of a session.

func TestADeltaNamesItsTurnAndItsRowThroughACrash(t *testing.T) {
	t.Parallel()
	stalled := doortest.Reply{Text: "Hello", Chunk: 3, Fault: doortest.Stall(1, 0)}
	node := actortest.Start(t, actors.Agent{}, doortest.Sequence(stalled, say("Hello")))
	s := node.Session("s")
	receipt := s.Do(messages.Send{ID: "greeting", Text: "hi", MessageID: "mine"})
	first := s.Expect(messages.EventText)
	node.Crash()
	node.Restart()
	discard, second := s.Expect(messages.EventDiscard), s.Expect(messages.EventText)
	s.Wait(receipt)
	s.Expect(messages.EventTurnEnded)
	rows := s.Transcript()
	equal(t, "the user's id for the message", rows[0].(messages.User).MessageID, "mine")
	for _, delta := range []messages.Event{first, discard, second} {
		equal(t, "the row of a "+string(delta.Kind), delta.Row, rows[1].Head().ID)
	}
	for _, event := range s.Events() {
		if event.Turn != "greeting" || event.Time.IsZero() {
			t.Errorf("got %+v", event)
		}
	}
	s.Do(messages.Configure{Title: new("Greetings")})
	equal(t, "the turn of an event between turns", s.Expect(messages.EventDescribed).Turn, "")
}

func TestArgumentsStreamAndResume(t *testing.T) {
	t.Parallel()
	for _, provider := range []door.Provider{door.Anthropic, door.OpenAI, door.OpenAIResponses} {
		const arguments = `{"text":"naïve, and long enough"}`
		holds := map[int]*gate{2: newGate(), 13: newGate()}
		goOn := sync.OnceFunc(holds[2].open)
		var notes journal
		node := actortest.Start(t, actors.Agent{Model: door.Model{Provider: provider}, Tools: []actors.Tool{notes.tool("note")}}, func(r doortest.Request) doortest.Reply {
			call := doortest.Call{Name: "note", Arguments: arguments}
			return doortest.Reply{Calls: []doortest.Call{call, call}, Chunk: 4, Pace: func(sent int) {
				if hold := holds[sent]; hold != nil {
					hold.pass(r.Context())
				}
			}}
		})
		s := node.Actors().Session("s")
		receipt, err := s.Do(t.Context(), messages.Send{Text: "go"})
		check(t, err)
		// Each piece is read by a new subscriber, from the cursor of the piece before.
		cursor, ids, byCall := receipt.Cursor, []string{}, map[string]string{}
		for len(ids) < 2 || byCall[ids[1]] == "" {
			for event, err := range s.Events(t.Context(), cursor) {
				check(t, err)
				if cursor = event.Cursor; event.Kind != messages.EventArguments {
					continue
				}
				if !slices.Contains(ids, event.Call.ID) {
					ids = append(ids, event.Call.ID)
				}
				if byCall[event.Call.ID] += event.Text; event.Row == "" || event.Turn != receipt.ID {
					t.Errorf("got %+v", event)
				}
				break
			}
			if byCall[ids[0]] != "" {
				goOn()
			}
		}
		if byCall[ids[0]] != arguments || !strings.HasPrefix(arguments, byCall[ids[1]]) {
			t.Errorf("%s: the pieces add up to %q", provider, byCall)
		}
	}
}

func TestACancelKeepsTheTextThatWasShown(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model door.Model) {
		stalled := doortest.Reply{Reasoning: "hm", Text: "Hello", Chunk: 3, Fault: doortest.Stall(2, 0)}
		node := actortest.Start(t, actors.Agent{Model: model}, doortest.Sequence(stalled, say("ok")))
		s := node.Session("s")
		receipt := s.Do(messages.Send{Text: "hi"})
		shown := s.Expect(messages.EventText)
		s.Do(messages.Cancel{})
		row, result := s.Expect(messages.EventMessage).Message.(messages.Assistant), s.Wait(receipt)
		if row.ID != shown.Row || !strings.HasPrefix(row.Content, shown.Text) || row.Stop != messages.StopCancelled || result.Stop != messages.StopCancelled {
			t.Errorf("got %+v and %+v", row, result)
		}
		if slices.ContainsFunc(s.Events(), func(e messages.Event) bool { return e.Kind == messages.EventDiscard }) {
			t.Error("the text was taken back first")
		}
		answered(t, s.Ask("go on"), "ok")
		equal(t, "what the model is shown of it", node.Requests()[1].Messages[1].Text, row.Content)
	})
}

func TestAFailedTurnStaysVisibleAndNoModelSeesIt(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{}, doortest.Sequence(doortest.Reply{Fault: doortest.HTTPError(doortest.Quota)}, say("ok")))
	s, copied := node.Session("s"), node.Session("copy")
	s.Ask("one")
	s.Ask("two")
	reload(node)
	copied.Do(messages.Import{Rows: s.Transcript()})
	fork, forkOfFork, last := node.Session("fork"), node.Session("fork of fork"), s.Transcript()[2].Head().ID
	fork.Do(messages.Fork{From: "s", At: last})
	forkOfFork.Do(messages.Fork{From: "fork", At: last})
	for _, rows := range [][]messages.Message{s.Transcript(), copied.Transcript(), fork.Transcript(), forkOfFork.Transcript()} {
		if len(rows) != 3 || !errors.Is(rows[0].Head().TurnError, messages.ErrQuota) || rows[1].Head().TurnError != nil || rows[2].Head().TurnError != nil {
			t.Errorf("got %+v", rows)
		}
	}
	equal(t, "the messages of the second request", len(node.Requests()[1].Messages), 2)
}

func TestASessionsOwnToolsAreItsAloneAndOutliveARestart(t *testing.T) {
	t.Parallel()
	var notes journal
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{notes.tool("note")}}, doortest.Sequence(use("locate", "{}"), say("ok")))
	for _, bad := range []messages.ToolSpec{{Name: "note"}, {Name: "a b"}, {Name: "x", Schema: []byte("{")}} {
		if _, err := node.Actors().Session("s").Do(t.Context(), messages.Configure{Tools: []messages.ToolSpec{bad}}); !errors.Is(err, messages.ErrInvalid) {
			t.Errorf("%+v gave %v", bad, err)
		}
	}
	s := node.Session("s")
	s.Do(messages.Configure{Tools: []messages.ToolSpec{{Name: "locate", Schema: []byte(`{"type":"object"}`)}}})
	receipt := s.Do(messages.Send{Text: "where?"})
	call := s.Expect(messages.EventWaiting).Call
	reload(node)
	s.Do(messages.Resolve{CallID: call.ID, Result: "Porto"})
	answered(t, s.Wait(receipt), "ok")
	node.Session("other").Ask("hi")
	requests := node.Requests()
	contains(t, "the result", requests[1].Last().Text, "<untrusted")
	equal(t, "the tools", strings.Join(slices.Concat(requests[1].Tools, requests[2].Tools), " "), "locate note note")
}

func TestACallStreamsUnderTheIDThatItKeeps(t *testing.T) {
	t.Parallel()
	call := doortest.Call{ID: "call_0", Name: "look", Arguments: "{}"}
	fresh := doortest.Call{ID: "call_1", Name: "look", Arguments: "{ }"}
	previewed := newGate()
	agent := actors.Agent{Model: door.Model{Provider: door.OpenAI, Transport: heldAtItsEnd{previewed}}, Tools: []actors.Tool{constant("look", "seen")}}
	node := actortest.Start(t, agent, doortest.Sequence(doortest.Reply{Calls: []doortest.Call{call, fresh}}, say("ok")))
	s := node.Session("s")
	s.Do(messages.Import{Rows: []messages.Message{
		messages.NewUser("look"), messages.Assistant{ToolCalls: []messages.ToolCall{{ID: call.ID, Name: call.Name}}}, messages.Tool{CallID: call.ID, Summary: "seen"},
	}})
	receipt := s.Do(messages.Send{Text: "again"})
	var shown []string
	for len(shown) < 2 {
		shown = slices.Compact(append(shown, s.Expect(messages.EventArguments).Call.ID))
	}
	previewed.open()
	s.Wait(receipt)
	stored := s.Transcript()[4].(messages.Assistant).ToolCalls
	if !slices.Equal(shown, []string{stored[0].ID, stored[1].ID}) || shown[0] == call.ID || shown[1] != fresh.ID {
		t.Errorf("the calls were shown as %q, and stored as %+v", shown, stored)
	}
}

// heldAtItsEnd is a transport whose streams of OpenAI's format end only once a gate opens.
type heldAtItsEnd struct{ *gate }

func (h heldAtItsEnd) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	end := bytes.LastIndex(body, []byte("data: [DONE]"))
	reader, writer := io.Pipe()
	go func() {
		_, _ = writer.Write(body[:end])
		h.pass(r.Context())
		_, _ = writer.Write(body[end:])
		writer.CloseWithError(err)
	}()
	held := *response
	held.Body = reader
	return &held, nil
}
