package httpapi_test

import (
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// numbers returns the numbers from 1 to n, in eight bytes each.
func numbers(n int) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&text, "%7d ", i)
	}
	return text.String()
}

func TestReconnectInMidAnswerLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	gates := map[int]chan struct{}{50: make(chan struct{}), 120: make(chan struct{})}
	reached := make(chan struct{})
	s, node := start(t, func(r doortest.Request) doortest.Reply {
		return doortest.Reply{Text: numbers(200), Chunk: 8, Pace: func(sent int) {
			if sent == 120 {
				close(reached)
			}
			if gate := gates[sent]; gate != nil {
				await(r.Context(), gate)
			}
		}}
	}, httpapi.Config{})
	var seen string
	readTo := func(events *stream, n int) string {
		defer events.close()
		for len(seen) < 8*n {
			event, _ := events.until(messages.EventText)
			seen += event.Text
		}
		equal(t, "the text so far", seen, numbers(n))
		return events.lastID
	}

	early := s.follow("a", "") // before the session exists
	s.call("POST /v1/sessions/a/messages", `{"id":"1","text":"count"}`).is(202)
	after50 := readTo(early, 50)
	s.awaitMetric("quire_subscribers 0")
	close(gates[50])
	<-reached // with nobody listening
	after120 := readTo(s.follow("a", after50), 120)
	close(gates[120])
	s.call("GET /v1/sessions/a/result?command=1", "").is(200)

	rest := func(lastID string) string {
		_, text := s.follow("a", lastID).until(messages.EventTurnEnded)
		return text
	}
	equal(t, "the whole answer", seen+rest(after120), numbers(200))
	node.Stop()
	node.Restart()
	s = serve(t, node.Actors(), httpapi.Config{})
	equal(t, "the answer, resumed on another node", numbers(50)+rest(after50), numbers(200))
	equal(t, "requests to the model", len(node.Requests()), 1)
}

func TestIDThatCannotBeServedGetsAResync(t *testing.T) {
	t.Parallel()
	s, node := start(t, echoing, httpapi.Config{}, actortest.FrozenClock())
	s.ask("a", "old")
	events := s.follow("a", "")
	events.until(messages.EventTurnEnded)
	s.call("DELETE /v1/sessions/a", "").is(204)
	if last := events.next(); last.Kind != "error" || !errors.Is(last.Error, messages.ErrNotFound) {
		t.Errorf("the stream of a deleted session ended with %+v", last)
	}
	node.Advance(time.Second)
	s.ask("a", "new")

	for _, id := range []string{events.lastID, "17", "not an id"} {
		again := s.follow("a", id)
		equal(t, "the first event", again.next().Kind, messages.EventResync)
		_, text := again.until(messages.EventTurnEnded)
		equal(t, "what follows", text, "re: new")
	}
}

func TestHeaderWinsOverTheCursorInTheURL(t *testing.T) {
	t.Parallel()
	s, _ := start(t, echoing, httpapi.Config{})
	var cursors []string
	for _, text := range []string{"one", "two", "three"} {
		s.ask("a", text)
		cursors = append(cursors, string(as[actors.Status](s.call("GET /v1/sessions/a", "")).Cursor))
	}
	line := "GET /v1/sessions/a/events?cursor=" + cursors[0]
	byURL, _ := s.open(s.request(line, nil)).until(messages.EventText)
	byHeader, _ := s.open(s.request(line, nil, "Last-Event-ID", cursors[1])).until(messages.EventText)
	equal(t, "the next answers", byURL.Text+", "+byHeader.Text, "re: two, re: three")
}

func TestVeryLongEventsArriveWhole(t *testing.T) {
	t.Parallel()
	for _, size := range []int{70_000, 1_500_000, 5_000_000} {
		const forged = "é\r\n\ndata: {}\nid: 0\n\n\u2028"
		want := forged + numbers(size/8)
		agent := actors.Agent{Model: door.Model{ContextWindow: 10_000_000}}
		node := actortest.Start(t, agent, doortest.Sequence(doortest.Reply{Text: want, Chunk: len(want)}))
		s := serve(t, node.Actors(), httpapi.Config{})
		events := s.follow("a", "")
		s.call("POST /v1/sessions/a/messages", `{"text":"go"}`).is(202)
		delta, _ := events.until(messages.EventText)
		equal(t, "the delta", delta.Text, want)
		equal(t, "the row", messages.Text(events.next().Message), want)
	}
}

func TestQuietStreamOutlivesEveryTimeout(t *testing.T) {
	t.Parallel()
	const timeout = time.Second
	for name, protocol := range map[string]func(*httptest.Server){"HTTP/1.1": func(*httptest.Server) {}, "HTTP/2": overHTTP2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := actortest.Start(t, actors.Agent{}, echoing)
			s := serve(t, node.Actors(), httpapi.Config{Limits: httpapi.Limits{StallTime: timeout}}, protocol, func(server *httptest.Server) {
				server.Config.ReadHeaderTimeout, server.Config.ReadTimeout, server.Config.WriteTimeout = patience, 2*timeout, 2*timeout
			})
			events := s.follow("a", "")
			for range 6 {
				comment := make([]byte, 3)
				_, err := io.ReadFull(events.lines, comment)
				check(t, err)
				equal(t, "the keep-alive", string(comment), ":\n\n")
			}
			node.Session("a").Ask("still there?")
			_, text := events.until(messages.EventTurnEnded)
			equal(t, "the answer", text, "re: still there?")
		})
	}
}

func TestStalledSubscriberIsDroppedAndResumes(t *testing.T) {
	t.Parallel()
	want := numbers(60_000)
	node := actortest.Start(t, actors.Agent{}, doortest.Sequence(doortest.Reply{Text: want, Chunk: 4096}))
	strict := serve(t, node.Actors(), httpapi.Config{Limits: httpapi.Limits{StallTime: 200 * time.Millisecond}}, smallBuffers)
	s := serve(t, node.Actors(), httpapi.Config{})
	stalled := strict.follow("a", "")
	s.awaitMetric("quire_subscribers 1")
	equal(t, "the answer", s.ask("a", "go").Text, want)
	s.awaitMetric("quire_subscribers 0")

	var seen string
	for event, _, err := stalled.read(); err == nil; event, _, err = stalled.read() {
		seen += event.Text
	}
	_, rest := s.follow("a", stalled.lastID).until(messages.EventTurnEnded)
	equal(t, "the text", seen+rest, want)
}

func TestShutdownEndsStreamsAndWaits(t *testing.T) {
	t.Parallel()
	s, node := start(t, holding(nil), httpapi.Config{})
	events := s.follow("a", "")
	go func() {
		for event, _, err := events.read(); err == nil && event.Kind != messages.EventMessage; {
			event, _, err = events.read()
		}
		node.Crash()
	}()
	problem := s.call("POST /v1/sessions/a/messages?wait=true", `{"id":"1","text":"hold"}`).is(503)
	equal(t, "the command to ask about later", as[httpapi.Problem](problem).Command, "1")
	node.Stop()

	late := s.follow("a", "")
	last, _ := late.until("error")
	equal(t, "why the stream ended", last.Error.Kind, messages.ErrClosed)
	_, _, err := late.read()
	equal(t, "what follows", err, io.EOF)
}
