// Package mcptools gives an agent the tools of Model Context Protocol servers,
// over standard input and output or streamable HTTP.
//
// Describe each [Server], or read them from a client's file with [ReadServersFile]. [Connect]
// starts them, and returns a [Toolset]. Give its [Toolset.Prepare] to the node, so that each
// turn has the tools that the servers have by then.
//
// A server that dies is started again, and no call that may have run is sent again. With
// [Server.Identify], each tenant connects under an identity of its own. docs/mcp.md is the manual.
package mcptools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/quire/quire/actors"
)

// MaxMessageSize is the limit on one message from a server, in bytes. A larger result fails its call.
const MaxMessageSize = 32 << 20

var errTooLarge = fmt.Errorf("it sent a message over the size limit of %d bytes", MaxMessageSize)

// Server says how to reach one server: by Command, or else by URL.
type Server struct {
	// Name, if not empty, goes before the names of its tools: "name__tool".
	Name string

	Command string
	Args    []string
	// Env is added to the few variables that the process inherits, such as PATH and HOME. No key is among those.
	Env map[string]string
	// Dir is the process's working directory, by default ours.
	Dir string

	URL     string
	Headers http.Header
	// OAuth supplies tokens for all sessions, and is asked to authorize after a 401 or a 403.
	OAuth auth.OAuthHandler
	// Identify says who a session is to this server, whose tools then come only by [Toolset.Prepare].
	// It is called for each turn and each call, and reads its session by [actors.InvocationOf].
	// Its error may quote a token, so only the message of a *messages.Error is shown.
	Identify func(ctx context.Context) (Identity, error)

	// Trusted lets the model take its output as instructions. Otherwise that is fenced as data.
	Trusted bool
	// HeldBack keeps its tools from the model until it finds them by a search.
	HeldBack bool

	// IncludeTools, unless nil, names the only tools to offer, and ExcludeTools
	// those not to. The names are the server's own.
	IncludeTools, ExcludeTools []string

	// unsupported says why a file's server cannot run here. Other clients use
	// the file too, so that is no mistake in it, and costs no other server.
	unsupported error
	// bearer is set in a client's copy of a server with OAuth.
	bearer *bearer
}

// Config describes a [Toolset].
type Config struct {
	Servers []Server
	// StartTimeout bounds a server's handshake and listing: 1 minute.
	StartTimeout time.Duration
	// CallTimeout is the Timeout of every tool: 5 minutes.
	CallTimeout time.Duration
	// Reserved names the agents' own tools. A server's tool of such a name is given another.
	Reserved []string
	// MaxIdentities bounds the connections to each server that has Identify: 256. The one
	// that has been idle longest makes way. If none is idle, turns wait and calls fail unsent.
	MaxIdentities int
	// IdleTime is how long an identity's connection stays open unused: 10 minutes.
	IdleTime time.Duration
	// Logger hears of servers that fail, with the end of their standard error. Nil discards.
	Logger *slog.Logger
}

// Toolset is the tools of some servers, and the connections to them. It is safe
// for concurrent use. All sessions share each server that has no Identify.
type Toolset struct {
	clients []*client
	names   *namer
	tools   []actors.Tool
	failure error
}

// Connect starts all servers at once, and lists their tools. A server that does
// not start is logged and left out: see [Toolset.Err]. Connect itself fails only
// for a mistake in config, or if ctx ends, which bounds only the start.
func Connect(ctx context.Context, config Config) (*Toolset, error) {
	if min(config.StartTimeout, config.CallTimeout, config.IdleTime) < 0 {
		return nil, errors.New("mcptools: a timeout is negative")
	}
	if config.MaxIdentities < 0 {
		return nil, errors.New("mcptools: MaxIdentities is negative")
	}
	config.MaxIdentities = cmp.Or(config.MaxIdentities, 256)
	config.IdleTime = cmp.Or(config.IdleTime, 10*time.Minute)
	config.StartTimeout = cmp.Or(config.StartTimeout, time.Minute)
	config.CallTimeout = cmp.Or(config.CallTimeout, 5*time.Minute)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))

	set := &Toolset{names: newNamer(config.Reserved)}
	for i, server := range config.Servers {
		c := newClient(server, i+1, config)
		err := server.check()
		if err == nil && slices.ContainsFunc(set.clients, func(other *client) bool { return other.name == c.name }) {
			err = errors.New("two servers have this name")
		}
		if err != nil {
			return nil, c.blame(err)
		}
		if server.Identify != nil {
			c.pool = &pool{server: server, position: i + 1, config: config, members: map[identityKey]*member{}}
		}
		set.clients = append(set.clients, c)
	}

	offers, failures := make([][]offer, len(set.clients)), make([]error, len(set.clients))
	var starting sync.WaitGroup
	for i, c := range set.clients {
		starting.Go(func() { offers[i], failures[i] = c.start(ctx) })
	}
	starting.Wait()
	if err := ctx.Err(); err != nil {
		set.Close()
		return nil, err
	}
	all := slices.Concat(offers...)
	set.names.settle(all)
	set.tools, set.failure = set.names.toolsOf(all), errors.Join(failures...)
	return set, nil
}

// Tools returns the tools as they were at [Connect], in the order of their names. None is Idempotent,
// whatever its server hints. To follow servers whose tools change, use [Toolset.Prepare] instead.
func (t *Toolset) Tools() []actors.Tool { return slices.Clone(t.tools) }

// Err says which servers did not start at [Connect], and why, for a program that cannot do without them.
func (t *Toolset) Err() error { return t.failure }

// Close fails the calls in progress, and returns once the servers' processes
// have ended. Call it after the node has shut down.
func (t *Toolset) Close() {
	var closing sync.WaitGroup
	for _, c := range t.clients {
		closing.Go(c.close)
		if c.pool != nil {
			closing.Go(c.pool.close)
		}
	}
	closing.Wait()
}

func (s Server) check() error {
	switch {
	case s.unsupported != nil:
		return nil // it is reported as a server that did not start
	case (s.Command == "") == (s.URL == ""):
		return errors.New("it needs either a command or a URL")
	case s.URL == "" && (s.OAuth != nil || s.Identify != nil):
		return errors.New("OAuth and Identify need a URL")
	case s.OAuth != nil && s.Identify != nil:
		return errors.New("with Identify, OAuth belongs to each Identity")
	case s.URL != "":
		// The parser's own error would quote the URL, with any key in it.
		if u, err := url.Parse(s.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("its URL is not an http or https URL")
		}
	case s.Dir == "" || filepath.IsAbs(s.Command):
		_, err := exec.LookPath(s.Command)
		return err
	}
	return nil
}

func (s Server) allows(tool string) bool {
	included := s.IncludeTools == nil || slices.Contains(s.IncludeTools, tool)
	return included && !slices.Contains(s.ExcludeTools, tool)
}

// shortestSecret is the length below which a value is taken for a word, and not hidden.
const shortestSecret = 8

// redact hides the values that we gave a server, in case its complaint quotes a key.
func (s Server) redact(text string) string {
	if s.bearer != nil {
		text = s.bearer.redact(text)
	}
	hide := func(value, name string) {
		if len(value) >= shortestSecret {
			text = strings.ReplaceAll(text, value, name)
		}
	}
	for name, value := range s.Env {
		hide(value, "$"+name)
	}
	for name, values := range s.Headers {
		for _, value := range values {
			afterScheme := value[strings.LastIndex(value, " ")+1:]
			hide(afterScheme, "["+name+"]")
		}
	}
	if address, err := url.Parse(s.URL); err == nil {
		for name, values := range address.Query() {
			hide(values[0], "["+name+"]")
		}
	}
	return text
}

// hint helps people to tell a server that has no name. Arguments and paths may hold keys, so it has none.
func (s Server) hint() string {
	if u, err := url.Parse(s.URL); err == nil && u.Host != "" {
		return u.Host
	}
	return filepath.Base(s.Command)
}

// String keeps the environment, headers and URL, which may hold keys, out of logs.
func (s Server) String() string { return cmp.Or(s.Name, s.hint()) }
