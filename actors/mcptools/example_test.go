package mcptools_test

import (
	"context"
	"fmt"
	"log"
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

	node, err := actors.Start(ctx, actors.Config{Store: store, Agents: []actors.Agent{{
		Model: model,
		Tools: append(servers.Tools(), actors.HistoryTools()...),
	}}})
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
