package mcptools

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/jsonc"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// placeInFile matches an error that says which part of a file is at fault.
var placeInFile = regexp.MustCompile(`^(line [1-9]\d*: |server "|the file )`)

func FuzzServersFile(f *testing.F) {
	for _, seed := range []string{
		`{"mcpServers":{"a":{"command":"a","args":["${NEVER_SET_UP:-x}",1],"env":{"A":"$NEVER_SET_UP","B":null}},"b":{"disabled":true}}}`,
		"// VS Code\n{\"inputs\":[{\"id\":\"k\",\"default\":\"d\"}],\n\"servers\":{\"a\":{\"url\":\"u\",\"headers\":{\"k\":\"${input:k}\"},},},}",
		`{"mcp":{"a":{"command":["a","{env:NEVER_SET_UP}"],"tools":["*"]}}}`,
		`{"context_servers":{"a":{"command":{"path":"a${/}b","args":[]}},"b":{"settings":{}},"c":{"type":"sse"}}}`,
		"{\"servers\":{\"a\":\n{\"args\":7}}}", "\xff\xfe{\x00}\x00", "/*",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if mentionsEnvFile(content) {
			t.Skip("it could name any file of this machine")
		}
		servers, err := ReadServers(bytes.NewReader(content))
		if err != nil && (servers != nil || !placeInFile.MatchString(err.Error())) {
			t.Fatalf("got %d servers and the error %v", len(servers), err)
		}
		for i, server := range servers {
			if i > 0 && servers[i-1].Name >= server.Name {
				t.Fatalf("%q comes after %q", server.Name, servers[i-1].Name)
			}
			if server.Command != "" && server.URL != "" {
				t.Fatalf("%q has both a command and a URL", server.Name)
			}
		}
	})
}

// mentionsEnvFile finds the key however it is spelled and encoded.
func mentionsEnvFile(content []byte) bool {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	tokens := json.NewDecoder(bytes.NewReader(jsonc.ToJSON(text)))
	tokens.UseNumber()
	for {
		token, err := tokens.Token()
		if err != nil {
			return false
		}
		if word, _ := token.(string); strings.EqualFold(word, "envFile") {
			return true
		}
	}
}

func FuzzEnvFile(f *testing.F) {
	for _, seed := range []string{"A=1\nexport B='two' # why\nC=\"${A}\\n\"\n", "\ufeffA: b\r\n", "KEY=\"secret", "A= #"} {
		f.Add([]byte(seed))
	}
	name := filepath.Join(f.TempDir(), "env")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
		env, err := readEnvFile(name)
		if err != nil && err.Error() != name+" is not a file of NAME=value lines" {
			t.Fatalf("the error may quote the file: %v", err)
		}
		if err == nil && env == nil {
			t.Fatal("there is no map to add a server's own variables to")
		}
	})
}

var messageLines = []string{
	`{"jsonrpc":"2.0","id":1,"result":{"content":[{"text":"a \"}\\"}]}}`,
	`{"result":"` + strings.Repeat(`long\"`, 20) + `", "id": 2, "jsonrpc": "2.0"}`,
	`{"jsonrpc":"2.0","id":3,"method":"ping"}`,
	`{"jsonrpc":"2.0","id":4,"error":"not an object"}`,
	"a banner\r\n\n{\"jsonrpc\":\"2.0\",\"id\":5,\"result\":{\"a\":NaN}}",
}

// Whatever a process has printed, its next answer gets through.
func FuzzReadMessage(f *testing.F) {
	for _, seed := range messageLines {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, printed string) {
		const answer = `{"jsonrpc":"2.0","id":9,"result":"last"}`
		output := bufio.NewReaderSize(strings.NewReader(printed+"\n"+answer), 16)
		var read []jsonrpc.Message
		for {
			message, err := readMessage(output)
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
			read = append(read, message)
		}
		if lines := strings.Count(printed, "\n") + 2; len(read) == 0 || len(read) > lines {
			t.Fatalf("%d lines gave %d messages", lines, len(read))
		}
		if last, err := jsonrpc.EncodeMessage(read[len(read)-1]); err != nil || string(last) != answer {
			t.Fatalf("the last message is %s, %v", last, err)
		}
	})
}

// A line that is too large is skimmed in pieces, and must give the id that a decoder finds in the whole.
func FuzzSkimmer(f *testing.F) {
	for _, seed := range messageLines {
		f.Add([]byte(seed), uint16(len(seed)/2))
	}
	f.Fuzz(func(t *testing.T, result []byte, cut uint16) {
		line := []byte(`{"jsonrpc":"2.0","result":[` + string(result) + `],"id":7}`)
		at := int(cut) % len(line)
		var whole, pieces skimmer
		whole.skim(line)
		pieces.skim(line[:at])
		pieces.skim(line[at:])
		if !bytes.Equal(whole.outline, pieces.outline) || len(whole.outline) > maxOutline {
			t.Fatalf("the outline is %q, and in pieces %q", whole.outline, pieces.outline)
		}
		if id, isAnswer := pieces.answers(); json.Valid(result) && (!isAnswer || id.Raw() != int64(7)) {
			t.Fatalf("the outline %q gives the id %v", pieces.outline, id.Raw())
		}
	})
}
