package actors_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

type basket struct {
	Items []string `json:"items,omitempty"`
}

// adding adds its text to the basket, and then does as the text says.
func adding(then func(ctx context.Context, item string) error) actors.Tool {
	return actors.NewTool("add", "", func(ctx context.Context, in text) (basket, error) {
		err := actors.UpdateState(ctx, nil, func(b *basket) error {
			b.Items = append(b.Items, in.Text)
			return nil
		})
		if err == nil && then != nil {
			err = then(ctx, in.Text)
		}
		if err != nil {
			return basket{}, err
		}
		return actors.ReadState[basket](ctx, nil)
	})
}

// addingEach calls "add" for each word of an input.
func addingEach(r doortest.Request) (reply doortest.Reply) {
	if r.Last().Role != "user" {
		return say(r.Last().Text)
	}
	for item := range strings.FieldsSeq(r.Last().Text) {
		reply.Calls = append(reply.Calls, doortest.Call{Name: "add", Arguments: `{"text":"` + item + `"}`})
	}
	return reply
}

func itemsOf(t *testing.T, node *actortest.Node, session string) string {
	t.Helper()
	state, err := actors.ReadState[basket](t.Context(), node.Actors().Session(session))
	check(t, err)
	return strings.Join(slices.Sorted(slices.Values(state.Items)), "")
}

func TestParallelToolsAndTheHostLoseNoUpdate(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{adding(nil)}}, addingEach)
	s := node.Session("s")
	receipt := s.Do(messages.Send{Text: "a b c d e f g h i j k l m n o p q r s t"})
	var hosts sync.WaitGroup
	for _, item := range strings.Split("12345", "") {
		hosts.Go(func() {
			err := actors.UpdateState(t.Context(), node.Actors().Session("s"), func(b *basket) error {
				b.Items = append(b.Items, item)
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	hosts.Wait()
	s.Wait(receipt)
	if items := itemsOf(t, node, "s"); items != "12345abcdefghijklmnopqrst" {
		t.Errorf("the basket has %q", items)
	}
	for range 25 {
		s.Expect(messages.EventState)
	}
}

func TestAChangeIsStoredWithItsResultOrNotAtAll(t *testing.T) {
	t.Parallel()
	var node *actortest.Node
	agent := actors.Agent{
		Tools: []actors.Tool{adding(func(ctx context.Context, item string) error {
			switch item {
			case "fails":
				return errors.New("no")
			case "panics":
				panic("no")
			case "crashes":
				node.Crash()
				<-ctx.Done()
			}
			return nil
		})},
		GuardResult: func(_ context.Context, text string) (string, error) {
			if strings.Contains(text, "blocked") {
				return "", messages.ErrBlocked
			}
			return text, nil
		},
	}
	node = actortest.Start(t, agent, addingEach)
	s := node.Session("s")
	s.Ask("fails panics blocked a " + strings.Repeat("x", messages.MaxStateSize))
	receipt := s.Do(messages.Send{Text: "crashes"})
	node.Restart()
	s.Wait(receipt)
	node.CrashAfter(func(e messages.Event) bool { return e.Kind == messages.EventState })
	receipt = s.Do(messages.Send{Text: "b"})
	node.Restart()
	if result, items := s.Wait(receipt), itemsOf(t, node, "s"); result.Text != `{"items":["a","b"]}` || items != "ab" {
		t.Errorf("the tool said %q, and the basket has %q", result.Text, items)
	}
}

func TestStateFollowsRewindsAndForks(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{adding(nil)}}, addingEach)
	s, fork := node.Session("s"), node.Session("fork")
	s.Ask("a")
	s.Ask("b")
	rows := s.Transcript()
	s.Do(messages.Select{Row: rows[3].Head().ID})
	s.Ask("c")
	seen := []string{itemsOf(t, node, "s")}
	fork.Do(messages.Fork{From: "s", At: rows[7].Head().ID})
	node.Stop()
	node.Restart()
	seen = append(seen, itemsOf(t, node, "fork"))
	fork.Do(messages.Select{Row: rows[3].Head().ID})
	s.Do(messages.Select{})
	seen = append(seen, itemsOf(t, node, "fork"), itemsOf(t, node, "s"))
	if !slices.Equal(seen, []string{"ac", "ab", "a", ""}) {
		t.Errorf("the baskets were %q", seen)
	}
}

func TestAnUpdateKeepsTheKeysThatItsTypeLacks(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{}, echoing)
	s, handle := node.Session("s"), node.Actors().Session("s")
	s.Do(messages.SetState{Value: []byte(`{"Items": ["a"], "id": 12345678901234567890, "note": "<b>"}`)})
	check(t, actors.UpdateState(t.Context(), handle, func(b *basket) error {
		b.Items = nil
		return nil
	}))
	if value := string(s.Status().StateValue); value != `{"id":12345678901234567890,"note":"<b>"}` {
		t.Errorf("the state is %s", value)
	}
	if _, err := actors.ReadState[[]int](t.Context(), handle); !errors.Is(err, messages.ErrInvalid) {
		t.Errorf("a state of another type gave %v", err)
	}
}

func TestThePolicySeesTheLabelsAndTheLatestState(t *testing.T) {
	t.Parallel()
	agent := actors.Agent{Tools: []actors.Tool{adding(nil)}, NeedsApprovalContext: func(ctx context.Context, _ messages.ToolCall) bool {
		state, err := actors.ReadState[basket](ctx, nil)
		return err != nil || (len(state.Items) > 0 && actors.InvocationOf(ctx).Label("tenant") == "strict")
	}}
	node := actortest.Start(t, agent, addingEach)
	for _, name := range []string{"lax", "strict"} {
		tenant(node, name).Ask("a")
	}
	node.Session("lax").Ask("b")
	node.Session("strict").Do(messages.Send{Text: "b"})
	node.Session("strict").Expect(messages.EventApproval)
	if lax, strict := itemsOf(t, node, "lax"), itemsOf(t, node, "strict"); lax != "ab" || strict != "a" {
		t.Errorf("the baskets have %q and %q", lax, strict)
	}
}
