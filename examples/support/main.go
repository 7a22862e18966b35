// Support is a service for many shops on one node. Each shop has its own prompt, tools, key and
// invoice. Each customer has a cart, sees only their own conversations, and can be erased.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/examples/internal/scripted"
	"github.com/quire/quire/persistence/memstore"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	model, stop := scripted.Model(assistant)
	defer stop()
	service := newService()
	config := service.config(model)
	config.Store = memstore.New()
	node, err := actors.Start(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Shutdown(ctx)) }()
	api, err := customersAPI(node)
	if err != nil {
		return err
	}

	for _, text := range []string{"Add sencha", "My card is 4111 1111 1111 1111", "Pay"} {
		var answer struct{ Text string }
		_, body := request(api, "token-1", "POST /v1/sessions/teas.first.1/messages?wait=true", `{"text":"`+text+`"}`)
		if err := json.Unmarshal([]byte(body), &answer); err != nil {
			return err
		}
		fmt.Printf("> %s\n%s\n", text, answer.Text)
	}
	status, _ := request(api, "token-3", "GET /v1/sessions/teas.first.1/transcript", "")
	fmt.Println("Another shop's customer gets", status)

	if err := erase(ctx, node, signedIn["Bearer token-1"]); err != nil {
		return err
	}
	fmt.Println("The customer is erased, and the shop owes for", service.invoice("teas").Output, "tokens of output")
	return nil
}

// request plays a customer's browser.
func request(api http.Handler, token, methodAndPath, body string) (status int, answer string) {
	method, path, _ := strings.Cut(methodAndPath, " ")
	r := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	w := httptest.NewRecorder()
	api.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

// assistant plays the model.
func assistant(r doortest.Request) (reply doortest.Reply) {
	last := r.Last()
	items, adds := strings.CutPrefix(last.Text, "Add ")
	switch {
	case adds:
		for item := range strings.FieldsSeq(items) {
			reply.Calls = append(reply.Calls, doortest.Call{Name: "add_to_cart", Arguments: `{"item":"` + item + `"}`})
		}
	case last.Text == "Pay":
		reply = doortest.Use("to_payments", "{}")
	case strings.Contains(last.Text, "handed over"):
		reply = doortest.Use("check_out", "{}")
	case last.Text == "Track":
		reply = doortest.Use("track_order", "{}")
	case last.Text == "Haggle":
		reply = doortest.Say("Have a discount.")
	default:
		reply = doortest.Say("Noted: " + last.Text)
	}
	reply.Usage = doortest.Usage{Input: 100, Output: 10}
	return reply
}
