package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

func Example() {
	main()
	// Output:
	// (The model is scripted.)
	// > Add sencha
	// Noted: {"items":["sencha"],"cents":900}
	// > My card is 4111 1111 1111 1111
	// Noted: My card is [card]
	// > Pay
	// Noted: Paid 900 cents with card [card].
	// Another shop's customer gets 404
	// The customer is erased, and the shop owes for 60 tokens of output
}

var teaDrinker, otherTeaDrinker, cyclist = customer{"teas", "first"}, customer{"teas", "second"}, customer{"bikes", "first"}

// world is the service on a node under test.
type world struct {
	*actortest.Node
	*service
	t *testing.T
}

func start(t *testing.T) world {
	t.Parallel()
	s := newService()
	config := s.config(door.Model{Prices: door.Prices{Input: 1, Output: 5}})
	node := actortest.Start(t, config.Agents[0], assistant, actortest.FrozenClock(), actortest.Configure(func(c *actors.Config) {
		c.Agents, c.Prepare, c.Bill = config.Agents, config.Prepare, config.Bill
	}))
	return world{node, s, t}
}

func (w world) open(who customer) *actortest.Session {
	session := w.Session(who.prefix() + "1")
	session.Do(messages.Configure{IfNew: true, Labels: who.labels()})
	return session
}

func (w world) crashAndRestart() {
	w.Crash()
	w.Restart()
}

func (w world) cents(who customer) int {
	c, err := actors.ReadState[cart](w.t.Context(), w.Actors().Session(who.prefix()+"1"))
	w.expect(err == nil, "reading the cart", err)
	return c.Cents
}

func (w world) request(token, methodAndPath, body string) (int, string) {
	api, err := customersAPI(w.Actors())
	w.expect(err == nil, "making the API", err)
	return request(api, token, methodAndPath, body)
}

func (w world) expect(holds bool, what string, seen ...any) {
	w.t.Helper()
	if !holds {
		w.t.Fatalf("%s: %+v", what, seen)
	}
}

func TestNothingOfOneShopReachesAnother(t *testing.T) {
	w := start(t)
	tea, bike := w.open(teaDrinker), w.open(cyclist)
	tea.Ask("Add sencha")
	w.crashAndRestart()
	ofTeas := len(w.Requests())
	bike.Ask("Add bell")
	w.expect(strings.Contains(bike.Ask("Track").Text, "workshop"), "the shop that tracks orders")
	for _, r := range w.Requests()[ofTeas:] {
		w.expect(!strings.Contains(string(r.Body), "tea shop") && !strings.Contains(string(r.Body), "sencha"), "a request of bikes", r.System, r.Messages)
		w.expect(r.Header.Get("X-Api-Key") == "", "its key")
	}
	refusal := tea.Ask("Track").Text
	last := w.Requests()[len(w.Requests())-1]
	w.expect(strings.HasSuffix(refusal, "The tools are: add_to_cart, to_payments."), "the shop that does not", refusal)
	w.expect(last.Header.Get("X-Api-Key") == "key-of-teas" && !strings.Contains(last.System, "bicycle"), "a request of teas", last.System)
	w.expect(w.cents(teaDrinker) == 900 && w.cents(cyclist) == 1200, "the carts")

	stray := w.Session("stray").Ask("Hello")
	w.expect(stray.Error != nil && stray.Steps == 0, "a session of no shop", stray)
}

func TestTheCartAndTheHandoffOutliveACrashAndTheCardIsNeverSeen(t *testing.T) {
	w := start(t)
	tea := w.open(teaDrinker)
	tea.Ask("Add sencha sencha sencha")
	tea.Ask("Use 4111-1111-1111-1111")
	w.CrashAfter(func(e messages.Event) bool { return strings.Contains(messages.Text(e.Message), "handed over") })
	paying := tea.Do(messages.Send{Text: "Pay"})
	w.Restart()
	result := tea.Wait(paying)
	w.expect(result.Text == "Noted: Paid 2700 cents with card [card]." && w.cents(teaDrinker) == 0, "the payment", result)
	w.expect(tea.Expect(messages.EventProgress).Text == "Asking the bank", "its progress")

	last := w.Requests()[len(w.Requests())-1]
	w.expect(last.System == "Take the customer's payment.\n\nYou work for a tea shop.", "the prompt after the hand-off", last.System)
	for _, hidden := range []string{"1111-1111", "5555 4444", "Asking the bank"} {
		w.expect(!strings.Contains(string(last.Body), hidden), "the model was sent", hidden)
	}
}

func TestAReplyThatPromisesTooMuchIsCorrected(t *testing.T) {
	w := start(t)
	tea := w.open(teaDrinker)
	w.CrashAfter(func(e messages.Event) bool { return strings.Contains(messages.Text(e.Message), "correction") })
	haggling := tea.Do(messages.Send{Text: "Haggle"})
	w.Restart()
	w.expect(strings.HasSuffix(tea.Wait(haggling).Text, "Do not promise a lower price."), "the second reply")
	tea.Expect(messages.EventTurnEnded)
	promises := func(e messages.Event) bool { return strings.Contains(e.Text+messages.Text(e.Message), "discount") }
	w.expect(!slices.ContainsFunc(tea.Events(), promises), "the first reply was shown")
}

func TestALargeOrderThatNobodyApprovesIsDenied(t *testing.T) {
	w := start(t)
	tea := w.open(teaDrinker)
	tea.Ask("Add teapot teapot")
	paying := tea.Do(messages.Send{Text: "Pay"})
	call := tea.Expect(messages.EventApproval).Call
	status, _ := w.request("token-1", "POST /v1/sessions/teas.first.1/approve", `{"callId":"`+call.ID+`","allow":true}`)
	w.expect(status == http.StatusForbidden, "the customer's own approval", status)
	w.crashAndRestart()
	w.Advance(approvalTimeout)
	result := tea.Wait(paying)
	w.expect(strings.Contains(result.Text, "Nobody decided on it in time") && w.cents(teaDrinker) == 9000, "the order", result)
}

func TestCustomersSeeOnlyTheirOwnSideOfTheirOwnConversations(t *testing.T) {
	w := start(t)
	w.request("token-1", "POST /v1/sessions/teas.first.1/messages?wait=true", `{"text":"Hello"}`)
	w.request("token-3", "POST /v1/sessions/bikes.first.1/messages?wait=true", `{"text":"Hello"}`)
	w.crashAndRestart()
	_, transcript := w.request("token-1", "GET /v1/sessions/teas.first.1/transcript", "")
	_, status := w.request("token-1", "GET /v1/sessions/teas.first.1", "")
	w.expect(strings.Contains(transcript, "Noted: Hello"), "the transcript", transcript)
	for _, hidden := range []string{"tea shop", "127.0.0.1", "cost", "scripted"} {
		w.expect(!strings.Contains(transcript+status, hidden), "the customer was shown", hidden)
	}
	for _, token := range []string{"token-2", "token-3"} {
		code, _ := w.request(token, "GET /v1/sessions/teas.first.1/transcript", "")
		_, listing := w.request(token, "GET /v1/sessions", "")
		w.expect(code == http.StatusNotFound && !strings.Contains(listing, "teas.first"), "another customer", code, listing)
	}
}

func TestAnErasedCustomerIsGoneAndStillBilledOnce(t *testing.T) {
	w := start(t)
	tea := w.open(teaDrinker)
	w.open(otherTeaDrinker).Ask("Hello")
	w.open(cyclist).Ask("Hello")
	w.CrashAfter(func(e messages.Event) bool { return e.Kind == messages.EventTurnEnded })
	adding := tea.Do(messages.Send{Text: "Add teapot teapot"})
	w.Restart()
	tea.Wait(adding)
	w.Session("a copy").Do(messages.Fork{From: "teas.first.1"})
	tea.Do(messages.Send{Text: "Pay"})
	tea.Expect(messages.EventApproval)

	w.expect(erase(t.Context(), w.Actors(), teaDrinker) == nil, "erasing")
	w.Stop()
	w.Restart()
	left, err := w.Actors().Find(t.Context(), actors.Query{})
	w.expect(err == nil && len(left.Sessions) == 2 && left.Sessions[0].ID == "bikes.first.1" && left.Sessions[1].ID == "teas.second.1", "the sessions", left, err)

	for _, who := range []customer{otherTeaDrinker, cyclist} { // a deletion waits for the session's bills
		w.expect(erase(t.Context(), w.Actors(), who) == nil, "erasing")
	}
	teas, bikes := w.invoice("teas"), w.invoice("bikes")
	w.expect(teas.Input == 500 && bikes.Input == 100 && teas.Cost > bikes.Cost, "the invoices", teas, bikes)
}

func TestACardAtTheStartOfALineOfJSONIsRedacted(t *testing.T) {
	w := start(t)
	tea := w.open(teaDrinker)
	tea.Ask(`{"note":"card:\n4111111111111111"}`)
	w.expect(!strings.Contains(string(w.Requests()[0].Body), "4111"), "the request", w.Requests()[0].Messages)
}
