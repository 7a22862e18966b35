package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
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

// shopkeeper is [obedient], but for these:
//   - "fail" is refused, and "ramble" reaches the limit on output.
//   - "stall TOPIC" gets half an answer. Asked again, as after a restart, it gets a whole one in other
//     words, which waits in the middle for a release if the topic ends in "wait".
//   - "call A {} & B {}" gets both calls in one reply, under the same ids each time.
//   - "dawdle" gets an answer that waits in the middle for a release.
//   - "stumble" gets an answer that fails after a release, and then another.
func shopkeeper(release <-chan struct{}) doortest.Script {
	var asked sync.Map
	return func(r doortest.Request) doortest.Reply {
		waitAt := func(at int) func(int) {
			return func(delta int) {
				if delta == at {
					select {
					case <-release:
					case <-r.Context().Done():
					}
				}
			}
		}
		text := r.Last().Text
		topic, stalls := strings.CutPrefix(text, "stall ")
		_, isAgain := asked.LoadOrStore(text, true)
		switch {
		case text == "fail":
			return doortest.Reply{Fault: doortest.HTTPError(doortest.Auth)}
		case text == "stumble" && isAgain:
			return doortest.Reply{Reasoning: "Second thoughts.", Text: "Upright."}
		case text == "stumble":
			return doortest.Reply{Reasoning: "Hm.", Text: "Falling over", Chunk: len("Falling"), Pace: waitAt(2), Fault: doortest.StreamError(doortest.Overloaded, 3)}
		case text == "dawdle":
			return doortest.Reply{Text: "One moment.", Chunk: len("One"), Pace: waitAt(1)}
		case text == "ramble":
			return doortest.Reply{Text: "And so on", Stop: doortest.Length}
		case r.Last().Role == "user" && strings.Contains(text, " & "):
			var reply doortest.Reply
			for call := range strings.SplitSeq(strings.TrimPrefix(text, "call "), " & ") {
				name, arguments, _ := strings.Cut(call, " ")
				reply.Calls = append(reply.Calls, doortest.Call{ID: fmt.Sprint("call_", len(reply.Calls)), Name: name, Arguments: arguments})
			}
			reply.Pace = func(int) { time.Sleep(5 * time.Millisecond) } // so that their arguments are streamed
			return reply
		case !stalls:
			return obedient(r)
		case !isAgain:
			return doortest.Reply{Text: "Half an answer, and the rest.", Chunk: len("Half an answer,"), Fault: doortest.Stall(1, 0)}
		case strings.HasSuffix(topic, "wait"):
			return doortest.Reply{Text: "The whole answer about " + topic + ".", Chunk: len("The whole"), Pace: waitAt(1)}
		}
		return doortest.Say("The whole answer about " + topic + ".")
	}
}

// drive runs a driver against quire serve, which it kills and starts again whenever the driver asks.
// The tool "order" needs approval, "locate" is the client's, and "ask" is a subagent. It returns the items that were ordered.
func (sh *shell) drive(driver string, serveArgs ...string) (ordered []string) {
	sh.t.Helper()
	script := findDriver(sh.t, driver)
	release := make(chan struct{}, 1)
	sh.provider(shopkeeper(release))
	sh.write("tools.json", `[{"name": "locate", "description": "Where the user is.", "inputSchema": {"type": "object"}}]`)
	sh.write("quire.yaml", "agents: {shop: {subagents: {ask: {agent: shop, description: Ask a colleague.}}}}")
	shop := shellquote.Join(roleVariable+"=shop", "GORACE=atexit_sleep_ms=0", testBinary(sh.t), "orders")
	serveArgs = append(serveArgs, "--config", "quire.yaml", "--mcp", shop, "--needs-approval", "order", "--deferred-tools", "tools.json")
	sh.env = append(sh.env, "QUIRE_TOKEN=the-token")

	server := sh.serve(serveArgs...)
	client := sh.launch(exec.Command("node", script))
	for isDone := false; !isDone; {
		client.send(server.url + "\n")
		switch printed := client.awaitStdout("\n"); {
		case strings.HasSuffix(printed, "release\n"):
			release <- struct{}{}
		case strings.HasSuffix(printed, "restart\n"):
			server.signal(syscall.SIGKILL)
			server.wait()
			server = sh.serve(serveArgs...)
		default:
			isDone = true
		}
	}
	if got := client.wait(); got.code != 0 || !strings.HasSuffix(got.stdout, "done\n") {
		sh.t.Fatalf("%s: exit %d\n%s\n%s\nthe server:\n%s", driver, got.code, got.stdout, got.stderr, server.stderr)
	}
	sh.counts(server.url, strings.TrimSuffix(driver, ".mjs"))
	orders, _ := os.ReadFile(filepath.Join(sh.dir, "orders"))
	return strings.Fields(string(orders))
}

// counts checks that the metrics have the requests of a front end.
func (sh *shell) counts(serverURL, frontEnd string) {
	request, _ := http.NewRequestWithContext(sh.t.Context(), http.MethodGet, serverURL+"/metrics", nil)
	request.Header.Set("Authorization", "Bearer the-token")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		sh.t.Fatal(err)
	}
	defer response.Body.Close()
	metrics, _ := io.ReadAll(response.Body)
	if want := `quire_http_requests_total{code="200",route="` + frontEnd; !strings.Contains(string(metrics), want) {
		sh.t.Errorf("the metrics lack %s", want)
	}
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

func TestTheAISDKsClientHoldsAConversation(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	if ordered := sh.drive("aisdk.mjs"); !slices.Equal(ordered, []string{"tea", "jam", "oil"}) {
		t.Errorf("ordered %q, want only what was approved", ordered)
	}
	if first := sh.rows("edits")[0].(messages.User); first.Content != "now this" || first.Attachments[0].Text != "two figs" {
		t.Errorf("the edit did not keep its file: %+v", first)
	}
}

func TestAGUIsClientHoldsAConversation(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	if ordered := sh.drive("agui.mjs", "--ui-client-tools", "--ui-reasoning", "--ui-state", "write"); !slices.Equal(ordered, []string{"tea", "jam"}) {
		t.Errorf("ordered %q, want only what was approved", ordered)
	}
	sh.holds("edits", "begin again", "heard: begin again", "late", "heard: late")
}
