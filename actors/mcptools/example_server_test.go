package mcptools_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/mcptools"
)

// This connects to a server in the same process, and runs its tool without a model.
func Example() {
	server := mcp.NewServer(&mcp.Implementation{Name: "warehouse", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "stock"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "12 bottles of ink"}}}, nil, nil
	})
	warehouse := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	defer warehouse.Close()

	ctx := context.Background()
	servers, err := mcptools.Connect(ctx, mcptools.Config{Servers: []mcptools.Server{{Name: "warehouse", URL: warehouse.URL}}})
	if err != nil {
		log.Fatal(err)
	}
	defer servers.Close()

	for _, tool := range servers.Tools() {
		out, err := actortest.RunTool(ctx, tool, "{}")
		fmt.Println(tool.Name, out, err)
	}
	// Output: warehouse__stock 12 bottles of ink <nil>
}
