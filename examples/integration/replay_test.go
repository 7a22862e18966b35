package integration_test

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/persistence/filestore"
)

type order struct {
	Number int `json:"number"`
}

// supportAgent stands for the agent that runs in production.
func supportAgent() actors.Agent {
	find := actors.NewTool("find_order", "Find an order by its number.", func(_ context.Context, in order) (string, error) {
		return fmt.Sprintf("Order %d was shipped on Monday.", in.Number), nil
	})
	return actors.Agent{
		System: "You answer questions about orders.\nBe brief.",
		Model:  door.Model{Provider: door.Anthropic, Name: "scripted", BaseURL: "http://127.0.0.1:1"},
		Tools:  []actors.Tool{find},
	}
}

func TestASavedSessionStillGoesTheSameWay(t *testing.T) {
	actortest.Replay(t, supportAgent(), "testdata/order-7", actortest.RealTools("find_order"))
}

// failures takes the place of a test, to show what it would be told.
type failures struct {
	testing.TB
	messages []string
}

func (f *failures) Errorf(format string, args ...any) {
	f.messages = append(f.messages, fmt.Sprintf(format, args...))
}

func TestAChangedPromptOrToolFailsWithTheDifference(t *testing.T) {
	agent := supportAgent()
	agent.System = strings.Replace(agent.System, "brief", "thorough", 1)
	agent.Tools[0] = actors.NewTool("find_order", "Find an order by its number.", func(context.Context, order) (string, error) { return "Not found.", nil })
	told := &failures{TB: t}
	actortest.Replay(told, agent, "testdata/order-7", actortest.RealTools("find_order"))

	for i, want := range []string{
		`the system prompt differs at line 2: it was "Be brief.", and is "Be thorough."`,
		`find_order({"number":7}) gave "Order 7 was shipped on Monday.", and gives "Not found."`,
	} {
		if len(told.messages) != 2 || !strings.HasSuffix(told.messages[i], want) {
			t.Errorf("the test was told %q", told.messages)
		}
	}
}

var save = flag.String("save", "", "a new folder to save the session in")

// TestSave makes the folder, with a scripted model. Yours would come from `quire copy`.
func TestSave(t *testing.T) {
	if *save == "" {
		t.Skip("it runs only with -save")
	}
	store, err := filestore.Open(*save)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	script := doortest.Sequence(doortest.Use("find_order", `{"number":7}`), doortest.Say("It was shipped on Monday."))
	node := actortest.Start(t, supportAgent(), script, actortest.Configure(func(c *actors.Config) { c.Store = store }))
	if result := node.Session("order-7").Ask("Where is order 7?"); result.Error != nil {
		t.Error(result.Error)
	}
	node.Stop()
}
