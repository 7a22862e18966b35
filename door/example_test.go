package door_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/fold"
)

func ExampleModel() {
	model := door.Model{
		Provider: door.Anthropic,
		Name:     "claude-sonnet-5",
		Key:      door.StaticKey(os.Getenv(door.Anthropic.KeyVariable())),
		Effort:   "medium",
	}
	fmt.Println(model)
	// Output: anthropic/claude-sonnet-5
}

func ExampleAdapter_Complete() {
	server, err := doortest.Start(doortest.Sequence(doortest.Reply{Fault: doortest.HTTPError(doortest.Overloaded)}, doortest.Say("Four.")))
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	adapter, err := door.NewAdapter(door.Model{Provider: door.Anthropic, Name: "scripted", BaseURL: server.URL})
	if err != nil {
		log.Fatal(err)
	}
	defer adapter.Close()

	reply, err := adapter.Complete(context.Background(), door.Call{
		System:     adapter.System("Be brief."),
		Transcript: fold.Of(adapter.Encoder(), fold.Span{Input: fold.Content{Text: "What is 2+2?"}}),
		OnFailure:  func(f door.Failure) { fmt.Println("attempt", f.Attempt, "failed:", f.Err) },
	})
	fmt.Println(reply.Message.Content, err)
	// Output:
	// attempt 1 failed: overloaded: Overloaded
	// Four. <nil>
}

func ExampleManufacture() {
	adapter, err := door.NewAdapter(door.Model{Provider: door.Gemini, Name: "gemini-3-flash"})
	if err != nil {
		log.Fatal(err)
	}
	transcript := fold.Of(adapter.Encoder(), fold.Span{Input: fold.Content{Text: "Hello"}})
	sealed, err := door.Manufacture(adapter, door.System{}, transcript, door.Tail{}, door.Tools{})
	if err != nil {
		log.Fatal(err)
	}
	body, err := sealed.Body()
	if err != nil {
		log.Fatal(err)
	}
	defer body.Close()
	if _, err := io.Copy(os.Stdout, body); err != nil {
		log.Fatal(err)
	}
	// Output: {"contents":[{"role":"user","parts":[{"text":"Hello"}]}]}
}
