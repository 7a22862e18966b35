package httpapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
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
	return map[string]string{"Bearer ann-key": "ann", "Bearer bob-key": "bob"}[r.Header.Get("Authorization")]
}

// forCustomers serves each user their own conversations.
func forCustomers(node *actors.Node) (http.Handler, error) {
	api, err := httpapi.New(node, httpapi.Config{
		Hosts: []string{"app.example.com"},
		Permit: func(r *http.Request, access httpapi.Access) (httpapi.Grant, error) {
			user := userOf(r)
			if user == "" {
				return httpapi.Grant{}, messages.ErrAuth.Errorf("sign in first")
			}
			own := httpapi.Grant{Labels: map[string]string{"user": user}}
			if access.Action == httpapi.List || access.Action == httpapi.Find {
				return own, nil
			}
			// With a prefix, nobody can take an id that another user, or your own code, is about to use.
			if !strings.HasPrefix(access.Session, url.PathEscape(user)+"/") {
				return httpapi.Grant{}, messages.ErrNotFound.Errorf("there is no such session")
			}
			switch access.Action {
			case httpapi.Read, httpapi.Send, httpapi.Cancel, httpapi.Fork, httpapi.Answer:
				return own, nil
			case httpapi.Approve:
				if access.Call.Name == "place_order" { // and not a refund, which staff approve
					return own, nil
				}
			}
			return httpapi.Grant{}, messages.ErrRefusal.Errorf("only staff may do that")
		},
	})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/agents/", http.StripPrefix("/agents", api))
	return mux, nil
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

	mux, err := forCustomers(node)
	if err != nil {
		log.Fatal(err)
	}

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
