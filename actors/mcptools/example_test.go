package mcptools_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/mcptools"
	"github.com/quire/quire/door"
	"github.com/quire/quire/persistence/memstore"
)

func ExampleConnect() {
	ctx, store := context.Background(), memstore.New()
	model := door.Model{Provider: door.Ollama, Name: "qwen3"}

	servers, err := mcptools.Connect(ctx, mcptools.Config{Servers: []mcptools.Server{
		{Name: "files", Command: "npx", Args: []string{"-y", "@modelcontextprotocol/server-filesystem", "."}},
		{Name: "tickets", URL: "http://localhost:3001/mcp"},
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer servers.Close()

	node, err := actors.Start(ctx, actors.Config{
		Store:   store,
		Agents:  []actors.Agent{{Model: model, Tools: actors.HistoryTools()}},
		Prepare: servers.Prepare,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = node.Shutdown(ctx) }()
	fmt.Println(node.Session("tidy").Ask(ctx, "Which files are here?"))
}

func ExampleReadServers() {
	servers, err := mcptools.ReadServers(strings.NewReader(`{"mcpServers": {"git": {"command": "uvx", "args": ["mcp-server-git"]}}}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(servers[0].Name, servers[0].Command, servers[0].Args)
	// Output: git uvx [mcp-server-git]
}

func ExampleToolset_Prepare() {
	ctx, store := context.Background(), memstore.New()
	agent := actors.Agent{Model: door.Model{Provider: door.Ollama, Name: "qwen3"}, Tools: actors.HistoryTools()}
	tokens := map[string]string{"acme": "a token from your vault"}

	identify := func(ctx context.Context) (mcptools.Identity, error) {
		token, ok := tokens[actors.InvocationOf(ctx).Label("tenant")]
		if !ok {
			return mcptools.Identity{}, nil // this session gets none of the server's tools
		}
		return mcptools.Identity{Headers: http.Header{"Authorization": {"Bearer " + token}}}, nil
	}
	servers, err := mcptools.Connect(ctx, mcptools.Config{Servers: []mcptools.Server{
		{Name: "tickets", URL: "http://localhost:3001/mcp", Identify: identify},
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer servers.Close()

	node, err := actors.Start(ctx, actors.Config{Store: store, Agents: []actors.Agent{agent}, Prepare: servers.Prepare})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = node.Shutdown(ctx) }()
}
