package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/examples/internal/scripted"
	"github.com/quire/quire/messages"
)

// watchedListener says when the server has begun to shut down.
type watchedListener struct {
	net.Listener
	closed func()
}

func (l watchedListener) Close() error {
	l.closed()
	return l.Listener.Close()
}

func TestAnAnswerInMidStreamOutlastsTheShutdown(t *testing.T) {
	draining, closed := context.WithCancel(t.Context())
	defer closed()
	model, stopModel := scripted.Model(doortest.Sequence(doortest.Reply{Text: "Hello, Ada.", Chunk: 5, Pace: func(delta int) {
		if delta == 1 {
			<-draining.Done()
		}
	}}))
	defer stopModel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	served := make(chan error, 1)
	go func() { served <- serve(ctx, watchedListener{listener, closed}, t.TempDir(), model) }()

	address := "http://" + listener.Addr().String() + "/chats/ada"
	empty, err := http.Post(address, "text/plain", nil)
	if err != nil {
		t.Fatal(err)
	}
	if empty.Body.Close(); empty.StatusCode != http.StatusBadRequest {
		t.Errorf("an empty message got %s", empty.Status)
	}
	response, err := http.Post(address, "text/plain", strings.NewReader("Hi"))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var streamed string
	var event messages.Event
	for lines := json.NewDecoder(response.Body); event.Kind != messages.EventTurnEnded; {
		event = messages.Event{}
		if err := lines.Decode(&event); err != nil {
			t.Fatal(err)
		}
		if event.Kind == messages.EventText {
			streamed += event.Text
			interrupt()
		}
	}
	if streamed != "Hello, Ada." || event.Result.Stop != messages.StopDone {
		t.Errorf("streamed %q, and ended with %+v", streamed, event.Result)
	}
	if err := <-served; err != nil {
		t.Error(err)
	}
}
