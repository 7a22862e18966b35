package mcptools_test

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/quire/quire/actors/mcptools"
)

func TestAFileGivesTheSameServersHoweverItIsSaved(t *testing.T) {
	t.Setenv("TOKEN", "t$1")
	const clean = `{
  "theme": "dark",
  "mcpServers": {
    "web": {"type": "http", "url": "${ADDRESS:-http://127.0.0.1:1}/mcp", "headers": {"authorization": "Bearer ${TOKEN}"}},
    "off": {"command": "${UNSET}", "disabled": true},
    "files": {"command": "npx", "args": ["Bücher", "$TOKEN"], "env": {"KEY": "${env:TOKEN}"}, "cwd": "/srv", "trusted": true, "autoApprove": []}
  }
}
`
	want := []mcptools.Server{
		{Name: "files", Command: "npx", Args: []string{"Bücher", "$TOKEN"}, Env: map[string]string{"KEY": "t$1"}, Dir: "/srv", Trusted: true},
		{Name: "web", URL: "http://127.0.0.1:1/mcp", Headers: http.Header{"Authorization": {"Bearer t$1"}}},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	must(t, err)
	for form, text := range map[string]string{"clean": clean, "BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": utf16} {
		if got, err := mcptools.ReadServers(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %#v, %v", form, got, err)
		}
	}
}

func TestABadFileIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "line 1: the file is not plain JSON",
		`{"servers":{}}`:           `no "mcpServers"`,
		"[]":                       "line 1: the file has a JSON array where it needs an object",
		"{\"mcpServers\":{\n},\n}": "line 3: the file is not plain JSON",
		"{\"mcpServers\":{\"a\":{\n\"env\":{\"PORT\":80}}}}":   "line 2: mcpServers.env has a JSON number where it needs a string",
		`{"mcpServers":{"a":{}}}`:                              `server "a": it needs either "command" or "url"`,
		`{"mcpServers":{"a":{"type":"sse","url":"http://x"}}}`: `"sse" transport is not supported`,
		`{"mcpServers":{"a":{"command":"${NOT_SET_HERE}"}}}`:   "the variable NOT_SET_HERE is not set",
		strings.Repeat(" ", 17<<20):                            "over the limit",
	} {
		if _, err := mcptools.ReadServers(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}
