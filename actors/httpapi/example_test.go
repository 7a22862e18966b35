package httpapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

// userOf stands for the host's own sign-in.
func userOf(r *http.Request) string {
	return map[string]string{"Bearer ann-key": "ann"}[r.Header.Get("Authorization")]
}

func ExampleNew() {
	ctx := context.Background()
	provider, err := doortest.Start(doortest.Sequence(doortest.Say("It ships today.")))
	if err != nil {
		log.Fatal(err)
	}
	defer provider.Close()
	model := door.Model{Provider: door.OpenAI, Name: "scripted", BaseURL: provider.URL}
	node, err := actors.Start(ctx, actors.Config{Store: memstore.New(), Agents: []actors.Agent{{Model: model}}})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = node.Shutdown(ctx) }()

	api, err := httpapi.New(node, httpapi.Config{
		Hosts: []string{"app.example.com"},
		Authorize: func(r *http.Request, session string, action httpapi.Action) error {
			user := userOf(r)
			switch {
			case user == "":
				return messages.ErrAuth.Errorf("sign in first")
			case !strings.HasPrefix(session, user+"/"):
				return messages.ErrNotFound.Errorf("there is no such session")
			case action == httpapi.Read || action == httpapi.Send || action == httpapi.Cancel:
				return nil
			}
			return messages.ErrRefusal.Errorf("only staff may %s", action)
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/agents/", http.StripPrefix("/agents", api))

	for _, session := range []string{"ann%2Forder", "bob%2Forder"} {
		request := httptest.NewRequest(http.MethodPost, "https://app.example.com/agents/v1/sessions/"+session+"/messages?wait=true", strings.NewReader(`{"text":"Where is it?"}`))
		request.Header.Set("Authorization", "Bearer ann-key")
		response := httptest.NewRecorder()
		mux.ServeHTTP(response, request)
		var body struct{ Text, Detail string }
		if err := json.NewDecoder(response.Body).Decode(&body); err != nil {
			log.Fatal(err)
		}
		fmt.Println(response.Code, body.Text+body.Detail)
	}
	// Output:
	// 200 It ships today.
	// 404 there is no such session
}
