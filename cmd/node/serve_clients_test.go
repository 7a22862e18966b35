package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/quire/quire/door/doortest"
)

// clientsFolder has a driver for each protocol, on its official JavaScript client. See server.mjs there.
const clientsFolder = "testdata/clients"

// serveShop is an MCP server with the tools "price" and "order". The second writes its item to a file.
func serveShop(orders string) {
	type goods struct {
		Item string `json:"item"`
	}
	say := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "price"}, func(_ context.Context, _ *mcp.CallToolRequest, in goods) (*mcp.CallToolResult, any, error) {
		return say(in.Item + " costs 3"), nil, nil
	})
	mcp.AddTool(server, &mcp.Tool{Name: "order"}, func(_ context.Context, _ *mcp.CallToolRequest, in goods) (*mcp.CallToolResult, any, error) {
		before, _ := os.ReadFile(orders)
		return say("ordered " + in.Item), nil, os.WriteFile(orders, fmt.Appendln(before, in.Item), 0o600)
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

// shopkeeper is [obedient], but fails at "fail". To "stall TOPIC" it begins an answer and
// stops. Asked that again, as after a restart, it gives a whole answer in other words.
func shopkeeper() doortest.Script {
	var begun sync.Map
	return func(r doortest.Request) doortest.Reply {
		text := r.Last().Text
		topic, stalls := strings.CutPrefix(text, "stall ")
		switch {
		case text == "fail":
			return doortest.Reply{Fault: doortest.HTTPError(doortest.Auth)}
		case !stalls:
			return obedient(r)
		}
		if _, isAgain := begun.LoadOrStore(topic, true); isAgain {
			return doortest.Say("The whole answer about " + topic + ".")
		}
		return doortest.Reply{Text: "Half an answer, and the rest.", Chunk: len("Half an answer,"), Fault: doortest.Stall(1, 0)}
	}
}

// drive runs a driver against quire serve, which it kills and starts again whenever the driver asks.
// The tool "order" needs approval, and "locate" is the client's. It returns the items that were ordered.
func (sh *shell) drive(driver string, serveArgs ...string) (ordered []string) {
	sh.t.Helper()
	script := findDriver(sh.t, driver)
	sh.provider(shopkeeper())
	sh.write("tools.json", `[{"name": "locate", "description": "Where the user is.", "inputSchema": {"type": "object"}}]`)
	shop := shellquote.Join(roleVariable+"=shop", "GORACE=atexit_sleep_ms=0", testBinary(sh.t), "orders")
	serveArgs = append(serveArgs, "--mcp", shop, "--needs-approval", "order", "--deferred-tools", "tools.json")
	sh.env = append(sh.env, "QUIRE_TOKEN=the-token")

	server := sh.serve(serveArgs...)
	client := sh.launch(exec.Command("node", script))
	for {
		client.send(server.url + "\n")
		if !strings.HasSuffix(client.awaitStdout("\n"), "restart\n") {
			break
		}
		server.signal(syscall.SIGKILL)
		server.wait()
		server = sh.serve(serveArgs...)
	}
	if got := client.wait(); got.code != 0 || !strings.HasSuffix(got.stdout, "done\n") {
		sh.t.Fatalf("%s: exit %d\n%s\n%s\nthe server:\n%s", driver, got.code, got.stdout, got.stderr, server.stderr)
	}
	orders, _ := os.ReadFile(filepath.Join(sh.dir, "orders"))
	return strings.Fields(string(orders))
}

func findDriver(t *testing.T, name string) string {
	_, err := os.Stat(filepath.Join(clientsFolder, "node_modules"))
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("the clients are not installed: npm ci --prefix cmd/node/%s", clientsFolder)
	}
	if err != nil {
		t.Fatal(err)
	}
	path, err := filepath.Abs(filepath.Join(clientsFolder, name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestADriverReachesTheServerAgainAfterAKill(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.drive("http.mjs")
	sh.holds("plain", "stall tea", "The whole answer about tea.")
}
