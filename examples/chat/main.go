// Chat serves a React page with useChat from an embedded node. Reload the page
// or kill the program in mid-answer, and the answer goes on. The model is scripted.
//
//	cd examples/chat
//	npm ci && npm run build
//	go run .
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/aisdk"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/examples/internal/scripted"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/filestore"
)

func main() {
	model, stop := scripted.Model(shopkeeper(func(int) { time.Sleep(150 * time.Millisecond) }))
	defer stop()
	store, err := filestore.Open(".quire")
	check(err)
	defer store.Close()
	node, err := actors.Start(context.Background(), actors.Config{Store: store, Agents: []actors.Agent{shop(model)}})
	check(err)
	site, err := newSite(node, "public")
	check(err)
	fmt.Println("Open http://localhost:8080")
	check((&http.Server{Addr: "localhost:8080", Handler: site, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe())
}

func shop(model door.Model) actors.Agent {
	type order struct {
		Tea string `json:"tea"`
	}
	place := func(_ context.Context, in order) (string, error) {
		return "A tin of " + in.Tea + " is on its way.", nil
	}
	return actors.Agent{
		Model: model, System: "You keep a tea shop.",
		Tools:         []actors.Tool{actors.NewTool("order", "Order a tin of tea.", place)},
		NeedsApproval: func(messages.ToolCall) bool { return true },
	}
}

func newSite(node *actors.Node, pages string) (http.Handler, error) {
	chat, err := aisdk.New(node, httpapi.Config{Permit: permit})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/api/chat", http.StripPrefix("/api/chat", chat))
	mux.Handle("/api/chat/", http.StripPrefix("/api/chat", chat))
	mux.Handle("/", signIn(http.FileServer(http.Dir(pages))))
	return mux, nil
}

// permit keeps each visitor to the chats that they began.
func permit(r *http.Request, access httpapi.Access) (httpapi.Grant, error) {
	visitor, err := r.Cookie("visitor")
	if err != nil {
		return httpapi.Grant{}, messages.ErrAuth.Errorf("sign in first")
	}
	switch access.Action {
	case httpapi.Read, httpapi.Send, httpapi.Cancel, httpapi.Answer, httpapi.Approve:
		return httpapi.Grant{Labels: map[string]string{"visitor": visitor.Value}}, nil
	}
	return httpapi.Grant{}, messages.ErrRefusal.Errorf("visitors may not do that")
}

// signIn stands for a real sign-in. It gives each browser a secret name.
func signIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("visitor"); err != nil {
			http.SetCookie(w, &http.Cookie{Name: "visitor", Value: rand.Text(), Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
		}
		next.ServeHTTP(w, r)
	})
}

// shopkeeper calls pace before each piece of its one long answer.
func shopkeeper(pace func(piece int)) doortest.Script {
	return func(r doortest.Request) doortest.Reply {
		switch last := r.Last(); {
		case last.Role == "tool" && last.IsError:
			return doortest.Say("Nothing was ordered.")
		case last.Role == "tool":
			return doortest.Say("It is ordered.")
		case strings.Contains(strings.ToLower(last.Text), "order"):
			return doortest.Use("order", `{"tea":"sencha"}`)
		}
		return doortest.Reply{Text: advice, Chunk: 8, Pace: pace}
	}
}

const advice = "Sencha is steamed soon after it is picked, which keeps it green. Let the water cool a little, " +
	"steep the leaves for a minute, and pour out every drop. They are good for two more cups. Say the word, and I will order a tin."

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
