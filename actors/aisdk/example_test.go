package aisdk_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/aisdk"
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

	handler, err := aisdk.New(node, httpapi.Config{Token: "made-up"})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/api/chat/", http.StripPrefix("/api/chat", handler))

	// The hook useChat sends this, and reads the events that come back.
	const body = `{"id":"chat-1","messages":[{"id":"m1","role":"user","parts":[{"type":"text","text":"Where is my order?"}]}]}`
	request := httptest.NewRequest(http.MethodPost, "http://localhost/api/chat/", strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer made-up")
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, request)
	for line := range strings.Lines(response.Body.String()) {
		var event struct{ Type, Delta string }
		if json.Unmarshal([]byte(strings.TrimPrefix(line, "data:")), &event) == nil && event.Type == "text-delta" {
			fmt.Print(event.Delta)
		}
	}
	// Output: It ships today.
}
