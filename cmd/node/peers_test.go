package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/quire/quire/door/doortest/llamatest"
	"github.com/quire/quire/messages"
)

func TestRunHoldsAConversationWithLlamaServer(t *testing.T) {
	root := llamatest.Start(t, 4096)
	sh := newShell(t)
	for provider, url := range map[string]string{"anthropic": root, "openai": root + "/v1"} {
		args := []string{"--provider", provider, "--model", "tiny", "--base-url", url, "--context-window", "4096", "--system", "Be brief."}
		var input int64
		var want []string
		for _, prompt := range []string{"Hello.", "Tell me more.", "Thank you."} {
			got := sh.result(0, append(args, "run", prompt, "--session", provider, "--max-output-tokens", "16")...)
			if got.Steps != 1 || got.Usage.Output == 0 || got.Usage.Input <= input {
				t.Fatalf("%s: %+v, after %d tokens of input", provider, got, input)
			}
			args, input, want = nil, got.Usage.Input, append(want, prompt, got.Text)
		}
		sh.holds(provider, want...)
	}
}

// npmServer finds the program of one of the protocol's reference servers.
func npmServer(t *testing.T, name string) string {
	const variable = "QUIRE_TEST_MCP_PREFIX"
	if os.Getenv(variable) == "" {
		giveUp := t.Skipf
		if os.Getenv("CI") == "true" {
			giveUp = t.Fatalf
		}
		giveUp("set %s=DIR, after `npm install --prefix DIR @modelcontextprotocol/server-filesystem @modelcontextprotocol/server-everything`", variable)
	}
	program, err := filepath.Abs(filepath.Join(os.Getenv(variable), "node_modules", ".bin", "mcp-server-"+name))
	if err == nil {
		_, err = exec.LookPath(program)
	}
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestRunUsesTheReferenceMCPServers(t *testing.T) {
	files, everything := npmServer(t, "filesystem"), npmServer(t, "everything")
	sh := newShell(t)
	provider := sh.provider(obedient)
	sh.env = append(sh.env, "QUIRE_SESSION=s", "ANTHROPIC_API_KEY=hush")
	note := filepath.Join(sh.dir, "my note.txt")
	calls := []string{
		fmt.Sprintf(`write_file {"path":%q,"content":"Grüße"}`, note), fmt.Sprintf(`read_text_file {"path":%q}`, note),
		`read_text_file {}`, `get-sum {"a":40,"b":2}`, `get-env {}`, `get-tiny-image {}`,
	}
	both := []string{"--mcp", shellquote.Join(files, sh.dir), "--mcp", shellquote.Join(everything)}
	sh.ok(append(both, "run", "call "+calls[0])...)
	if got := sh.feed("call "+strings.Join(calls[1:], "\ncall "), append(both, "chat")...); got.code != 0 {
		t.Fatalf("got %+v", got)
	}
	var results []messages.Tool
	for _, row := range sh.rows("s") {
		if result, ok := row.(messages.Tool); ok {
			results = append(results, result)
		}
	}
	for i, want := range []string{"my note.txt", "Grüße", "path", "42", "PATH", "image.png is attached"} {
		if got := results[i]; !strings.Contains(got.Summary, want) || got.IsError != (i == 2) || !got.Trust.Untrusted() || strings.Contains(got.Summary, "hush") {
			t.Errorf("%s gave %+v", calls[i], got)
		}
	}
	last := lastRequest(provider)
	if len(last.Last().Media) != 1 || !slices.Contains(last.Tools, "read_output") {
		t.Errorf("the model got %d images, and the tools %v", len(last.Last().Media), last.Tools)
	}

	// The same from a file, and in the formats that are strictest about schemas.
	sh.write("servers.json", fmt.Sprintf(`{"mcpServers":{"files":{"command":%q,"args":["${HOME}"]},"all":{"command":%q}}}`, files, everything))
	for _, format := range []string{"gemini", "openai"} {
		wantText(t, sh.ok("run", "call files__"+calls[1], "--mcp-config", "servers.json", "--provider", format), "Grüße")
	}
}
