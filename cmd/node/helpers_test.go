package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// serveStamps is an MCP server whose tool appends a letter to a file, and if told to, then never returns.
func serveStamps(file string) {
	type stamp struct {
		Letter string `json:"letter"`
		Block  bool   `json:"block,omitempty"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "stamps", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "stamp"}, func(ctx context.Context, _ *mcp.CallToolRequest, in stamp) (*mcp.CallToolResult, any, error) {
		out, err := os.OpenFile(file, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return nil, nil, err
		}
		defer out.Close()
		if _, err = out.WriteString(in.Letter); in.Block {
			<-ctx.Done()
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "stamped " + in.Letter}}}, nil, err
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

// stamps returns the value of --mcp for [serveStamps].
func (sh *shell) stamps() string {
	return shellquote.Join(roleVariable+"=stamps", "GORACE=atexit_sleep_ms=0", testBinary(sh.t), "the stamps")
}

func (sh *shell) stamped() string {
	letters, _ := os.ReadFile(filepath.Join(sh.dir, "the stamps"))
	return string(letters)
}

// obedient answers "call TOOL ARGUMENTS" with that call, repeats any other input, and reports a tool's result.
func obedient(r doortest.Request) doortest.Reply {
	last := r.Last()
	if call, ok := strings.CutPrefix(last.Text, "call "); ok && last.Role == "user" {
		tool, arguments, _ := strings.Cut(call, " ")
		return doortest.Use(tool, arguments)
	}
	return doortest.Say("heard: " + last.Text)
}

// result runs a command of one turn with --json.
func (sh *shell) result(code int, args ...string) messages.Result {
	sh.t.Helper()
	got := sh.run(append(args, "--json")...)
	results := decodeLines[messages.Result](sh.t, got.stdout)
	if got.code != code || len(results) != 1 || (results[0].Error != nil) != (code != 0) {
		sh.t.Fatalf("quire %q: %+v", args, got)
	}
	return results[0]
}

// fails runs a command that must say one thing, which holds the given text.
func (sh *shell) fails(code int, text string, args ...string) {
	sh.t.Helper()
	got := sh.run(args...)
	if got.code != code || got.stdout != "" || strings.Count(got.stderr, "\n") != 1 || !strings.HasPrefix(got.stderr, "quire: ") || !strings.Contains(got.stderr, text) {
		sh.t.Errorf("quire %q: want exit %d and one line with %q, got %+v", args, code, text, got)
	}
}

func (sh *shell) rows(session string) []messages.Message {
	sh.t.Helper()
	rows, err := messages.ReadRows(strings.NewReader(sh.ok("export", "--session", session)))
	if err != nil {
		sh.t.Fatal(err)
	}
	return rows
}

// holds checks the text of each row of a session.
func (sh *shell) holds(session string, want ...string) {
	sh.t.Helper()
	var got []string
	for _, row := range sh.rows(session) {
		got = append(got, messages.Text(row))
	}
	if !slices.Equal(got, want) {
		sh.t.Fatalf("session %s holds\n%q, want\n%q", session, got, want)
	}
}

func (sh *shell) write(name, content string) {
	sh.t.Helper()
	if err := os.WriteFile(filepath.Join(sh.dir, name), []byte(content), 0o600); err != nil {
		sh.t.Fatal(err)
	}
}

// history writes a file of so many turns, with the ids u1, a1, u2 and so on.
func (sh *shell) history(name string, turns, size int) {
	var text strings.Builder
	for i := 1; i <= turns; i++ {
		fmt.Fprintf(&text, `{"$kind":"user","id":"u%d","createdAt":"t","pinned":false,"content":"question %[1]d"}`+"\n", i)
		fmt.Fprintf(&text, `{"$kind":"assistant","id":"a%d","createdAt":"t","pinned":false,"content":"answer %[1]d%s"}`+"\n", i, strings.Repeat(" word", size/5))
	}
	sh.write(name, text.String())
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lastRequest(provider *doortest.Server) doortest.Request {
	requests := provider.Requests()
	return requests[len(requests)-1]
}
