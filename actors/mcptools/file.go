package mcptools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize is above the largest settings file that other clients keep their servers in.
const maxFileSize = 16 << 20

// entry is one server in a file.
type entry struct {
	Type     string            `json:"type"`
	Command  string            `json:"command"`
	Args     []string          `json:"args"`
	Env      map[string]string `json:"env"`
	Cwd      string            `json:"cwd"`
	URL      string            `json:"url"`
	Headers  map[string]string `json:"headers"`
	Disabled bool              `json:"disabled"`
	Trusted  bool              `json:"trusted"`
}

// ReadServers reads the JSON file that most MCP clients share, an object with
// the key "mcpServers", and returns its servers in the order of their names.
// ${NAME} and ${NAME:-default} in a value are taken from the environment.
func ReadServers(r io.Reader) ([]Server, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("the file is over the limit of %d bytes", maxFileSize)
	}
	var file struct {
		Servers map[string]entry `json:"mcpServers"`
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, locate(text, err)
	}
	if file.Servers == nil {
		return nil, errors.New(`the file has no "mcpServers" object`)
	}
	var servers []Server
	for _, name := range slices.Sorted(maps.Keys(file.Servers)) {
		if e := file.Servers[name]; !e.Disabled {
			server, err := e.server(name)
			if err != nil {
				return nil, fmt.Errorf("server %q: %w", name, err)
			}
			servers = append(servers, server)
		}
	}
	return servers, nil
}

// locate names the line of a JSON error.
func locate(text []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(text[:max(offset-1, 0)], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: the file is not plain JSON: %w", line(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		wanted := map[string]string{"string": "a string, in quotes", "slice": "an array", "bool": "true or false"}[wrong.Type.Kind().String()]
		return fmt.Errorf("line %d: %s has a JSON %s where it needs %s", line(wrong.Offset), cmp.Or(wrong.Field, "the file"), wrong.Value, cmp.Or(wanted, "an object"))
	}
	return err
}

var reference = regexp.MustCompile(`\$\{(?:env:)?(\w+)(:-[^}]*)?\}`)

func (e entry) server(name string) (s Server, err error) {
	switch {
	case e.Type == "sse":
		return s, errors.New(`the old "sse" transport is not supported: use the server's streamable HTTP URL, with the type "http"`)
	case (e.Command == "") == (e.URL == ""):
		return s, errors.New(`it needs either "command" or "url"`)
	}
	expand := func(text string) string {
		return reference.ReplaceAllStringFunc(text, func(match string) string {
			parts := reference.FindStringSubmatch(match)
			value, set := os.LookupEnv(parts[1])
			if !set && parts[2] == "" {
				err = fmt.Errorf("the variable %s is not set", parts[1])
			}
			return cmp.Or(value, strings.TrimPrefix(parts[2], ":-"))
		})
	}
	s = Server{Name: name, Command: expand(e.Command), Args: e.Args, Env: e.Env, Dir: expand(e.Cwd), URL: expand(e.URL), Trusted: e.Trusted}
	for i, arg := range s.Args {
		s.Args[i] = expand(arg)
	}
	for name, value := range s.Env {
		s.Env[name] = expand(value)
	}
	if len(e.Headers) > 0 {
		s.Headers = http.Header{}
	}
	for name, value := range e.Headers {
		s.Headers.Set(name, expand(value))
	}
	return s, err
}
