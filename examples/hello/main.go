// Hello is a first agent, with one tool. Its session is kept in ./.quire, so
// each run goes on with the same conversation.
//
//	export ANTHROPIC_API_KEY=...
//	go run ./examples/hello What time is it in Tokyo?
//	go run ./examples/hello And in Lima?
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/persistence/filestore"
)

type place struct {
	Zone string `json:"zone" jsonschema:"An IANA time zone, such as Europe/Oslo"`
}

func localTime(_ context.Context, in place) (string, error) {
	zone, err := time.LoadLocation(in.Zone)
	if err != nil {
		return "", err // the model reads this, and can try again
	}
	return time.Now().In(zone).Format(time.RFC1123), nil
}

func main() {
	ctx := context.Background()
	store, err := filestore.Open(".quire")
	check(err)
	defer store.Close()
	node, err := actors.Start(ctx, actors.Config{Store: store, Agents: []actors.Agent{{
		Model: door.Model{
			Provider: door.Anthropic, Name: "claude-sonnet-5",
			Key:     door.StaticKey(os.Getenv("ANTHROPIC_API_KEY")),
			BaseURL: os.Getenv("ANTHROPIC_BASE_URL"), // optional
		},
		Tools: []actors.Tool{actors.NewTool("local_time", "Tell the time in a zone.", localTime)},
	}}})
	check(err)
	result, err := node.Session("hello").Ask(ctx, strings.Join(os.Args[1:], " "))
	check(err)
	fmt.Println(result.Text)
	check(node.Shutdown(ctx))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
