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
	"path/filepath"
	"slices"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// entry is one server in a file, under the keys that the various clients use.
type entry struct {
	Type string `json:"type"`

	// Command is a string, a list that includes the arguments (opencode), or an object (Zed).
	Command     json.RawMessage   `json:"command"`
	Args        []json.RawMessage `json:"args"`
	Env         object            `json:"env"`
	Environment object            `json:"environment"` // opencode
	EnvFile     string            `json:"envFile"`
	Cwd         string            `json:"cwd"`

	URL       string `json:"url"`
	ServerURL string `json:"serverUrl"` // Windsurf
	HTTPURL   string `json:"httpUrl"`   // Gemini CLI
	Headers   object `json:"headers"`

	// Settings is all that Zed keeps of a server that one of its extensions runs.
	Settings json.RawMessage `json:"settings"`

	Disabled bool  `json:"disabled"`
	Enabled  *bool `json:"enabled"`
	Trusted  bool  `json:"trusted"`
	HeldBack bool  `json:"heldBack"`

	IncludeTools  []string `json:"includeTools"`
	ExcludeTools  []string `json:"excludeTools"`
	DisabledTools []string `json:"disabledTools"`
	// Tools is Copilot's list of the tools to offer. Other clients keep other things under this key.
	Tools json.RawMessage `json:"tools"`
}

func (e entry) off() bool { return e.Disabled || (e.Enabled != nil && !*e.Enabled) }

func (e entry) server(name string, vars variables) (Server, error) {
	if err := e.unfoldCommand(); err != nil {
		return Server{}, err
	}
	address := cmp.Or(e.HTTPURL, e.ServerURL, e.URL)
	hasCommand := !absent(e.Command) && string(e.Command) != `""`
	switch {
	case slices.Contains([]string{"sse", "ws", "websocket"}, e.Type):
		reason := fmt.Errorf(`the %q transport is not supported: use the server's streamable HTTP URL, with the type "http"`, e.Type)
		return Server{Name: name, unsupported: reason}, nil
	case !hasCommand && address == "" && e.Settings != nil:
		return Server{Name: name, unsupported: errors.New("it is an editor's extension, with no command of its own")}, nil
	case hasCommand == (address != ""):
		return Server{}, errors.New(`it needs either "command" or "url"`)
	}

	s := Server{
		Name: name, Trusted: e.Trusted, HeldBack: e.HeldBack, URL: vars.expand(address), Dir: vars.expand(e.Cwd),
		IncludeTools: e.includedTools(), ExcludeTools: slices.Concat(e.ExcludeTools, e.DisabledTools),
	}
	for name, value := range vars.texts("headers", e.Headers) {
		if s.Headers == nil {
			s.Headers = http.Header{}
		}
		s.Headers.Set(name, value)
	}
	if !hasCommand {
		return s, vars.err
	}

	s.Command = vars.text("command", e.Command)
	for _, arg := range e.Args {
		s.Args = append(s.Args, vars.text("args", arg))
	}
	if !filepath.IsAbs(s.Dir) && vars.project != "" {
		s.Dir = filepath.Join(vars.project, s.Dir)
	}
	if e.Env == nil {
		e.Env = e.Environment
	}
	s.Env = vars.texts("env", e.Env)
	envFile := vars.expand(e.EnvFile)
	if vars.err != nil || envFile == "" {
		return s, vars.err
	}
	if !filepath.IsAbs(envFile) {
		envFile = filepath.Join(vars.project, envFile)
	}
	env, err := readEnvFile(envFile)
	if err != nil {
		return Server{}, fmt.Errorf(`"envFile": %w`, err)
	}
	maps.Copy(env, s.Env)
	s.Env = env
	return s, nil
}

// unfoldCommand moves what a command holds beside its program to Args and Env.
func (e *entry) unfoldCommand() error {
	var words []json.RawMessage
	if json.Unmarshal(e.Command, &words) == nil && len(words) > 0 {
		e.Command, e.Args = words[0], append(words[1:], e.Args...)
		return nil
	}
	if !bytes.HasPrefix(e.Command, []byte("{")) {
		return nil
	}
	var nested struct {
		Path json.RawMessage   `json:"path"`
		Args []json.RawMessage `json:"args"`
		Env  object            `json:"env"`
	}
	if err := json.Unmarshal(e.Command, &nested); err != nil {
		return misshapen(`"command"`, err)
	}
	e.Command, e.Args, e.Env = nested.Path, nested.Args, nested.Env
	return nil
}

func (e entry) includedTools() []string {
	var names []string
	if e.IncludeTools != nil || json.Unmarshal(e.Tools, &names) != nil {
		names = e.IncludeTools
	}
	if slices.Contains(names, "*") {
		return nil
	}
	return names
}

func readEnvFile(name string) (map[string]string, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	env, err := godotenv.Parse(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize))
	if err != nil {
		// The parser's own error quotes the file, with any key in it.
		return nil, fmt.Errorf("%s is not a file of NAME=value lines", name)
	}
	return env, nil
}
