package agui_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/agui"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/persistence/memstore"
)

func ExampleNew() {
	ctx := context.Background()
	provider, err := doortest.Start(doortest.Sequence(doortest.Say("It ships today."))) // a scripted model
	if err != nil {
		log.Fatal(err)
	}
	defer provider.Close()
	agent := actors.Agent{Model: door.Model{Provider: door.OpenAI, Name: "scripted", BaseURL: provider.URL}}
	node, err := actors.Start(ctx, actors.Config{Store: memstore.New(), Agents: []actors.Agent{agent}})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = node.Shutdown(ctx) }()

	handler, err := agui.New(node, httpapi.Config{Token: "made-up"})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/agent/", http.StripPrefix("/agent", handler))

	// A client of AG-UI sends this, and reads the events that come back.
	const body = `{"threadId":"thread-1","runId":"run-1","messages":[{"id":"m1","role":"user","content":"Where is my order?"}]}`
	request := httptest.NewRequest(http.MethodPost, "http://localhost/agent/", strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer made-up")
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, request)
	for line := range strings.Lines(response.Body.String()) {
		var event struct{ Type, Delta string }
		if json.Unmarshal([]byte(strings.TrimPrefix(line, "data:")), &event) == nil && event.Type == "TEXT_MESSAGE_CONTENT" {
			fmt.Print(event.Delta)
		}
	}
	// Output: It ships today.
}
