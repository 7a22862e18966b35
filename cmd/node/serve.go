package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/persistence/filestore"
)

// serveCommand has no flag for the token, as every user of a machine can read a command line.
type serveCommand struct {
	Listen      string        `group:"Server" placeholder:"HOST:PORT" default:"127.0.0.1:8080" help:"Address to serve on; port 0 takes a free one (default: 127.0.0.1:8080). The bearer token comes from QUIRE_TOKEN, or is generated and printed."`
	TLSCert     string        `group:"Server" name:"tls-cert" placeholder:"FILE" and:"tls" help:"PEM certificate chain, to serve HTTPS."`
	TLSKey      string        `group:"Server" name:"tls-key" placeholder:"FILE" and:"tls" help:"PEM key of that certificate."`
	AllowHost   []string      `group:"Server" placeholder:"NAME" help:"Name by which callers reach the server, beside localhost and its own address; * allows any. Repeatable."`
	AllowOrigin []string      `group:"Server" placeholder:"URL" help:"Other site whose pages may call. Repeatable."`
	DrainTime   time.Duration `group:"Server" placeholder:"TIME" default:"25s" help:"How long running steps get to finish after SIGTERM (default: 25s)."`
	Retention   time.Duration `group:"Server" placeholder:"TIME" help:"Delete a session that has been idle this long and waits for nothing (default: never)."`
	TraceTools  bool          `group:"Server" help:"Put the arguments and results of tool calls in their spans."`

	MaxConnections int           `group:"Limits" placeholder:"N" default:"8192" help:"Open connections (default: 8192), as far as ulimit -n allows."`
	MaxStreams     int           `group:"Limits" placeholder:"N" help:"Open event streams and waits (default: 4096)."`
	MaxBodyMiB     uint16        `group:"Limits" name:"max-body-mib" placeholder:"N" help:"Size of a request's body (default: 32)."`
	MaxQueued      int           `group:"Limits" placeholder:"N" help:"Messages that wait in one session (default: 64)."`
	MaxSessions    int           `group:"Limits" placeholder:"N" help:"Sessions in memory (default: 10000)."`
	MemoryMiB      uint32        `group:"Limits" name:"memory-mib" placeholder:"N" help:"Memory for sessions and large requests (default: 1024)."`
	UnloadAfter    time.Duration `group:"Limits" placeholder:"TIME" help:"How long an idle session stays in memory (default: 5m)."`

	UI      frontEndFlags `embed:"" prefix:"ui-" group:"Front ends"`
	A2A     cardFlags     `embed:"" prefix:"a2a-" group:"Front ends"`
	Cluster clusterFlags  `embed:""`
}

// serveGrace is how long the last answers and spans get, once the node has stopped.
const serveGrace = 2 * time.Second

// Run serves until a signal ends ctx, and then drains.
func (c *serveCommand) Run(ctx context.Context, a *app) error {
	if c.MaxConnections < 1 || min(c.MaxStreams, c.MaxQueued, c.MaxSessions) < 0 || min(c.DrainTime, c.UnloadAfter, c.Retention) < 0 {
		return usagef("--max-connections must be at least 1, and no limit or time may be negative")
	}
	given := os.Getenv("QUIRE_TOKEN")
	token := cmp.Or(given, rand.Text())
	shares, err := c.fitDescriptors()
	if err != nil {
		return err
	}
	connections := &serveConnections{limit: shares.connections, spareLimit: shares.spareConnections}
	config, err := c.apiConfig(a, token, connections)
	if err != nil {
		return err
	}
	// Whatever can fail comes before the node, whose start resumes turns.
	server, listener, err := c.listen(a)
	if err != nil {
		return err
	}
	defer listener.Close()
	tracing, flushSpans, err := serveTracing(ctx, a.log)
	if err != nil {
		return err
	}
	defer flushSpans()
	adjust := func(config *actors.Config) error {
		config.TracerProvider, config.TraceContent = tracing, c.TraceTools
		config.Retention = c.Retention
		config.Limits = actors.Limits{LoadedSessions: c.MaxSessions, MemoryBytes: int64(c.MemoryMiB) << 20, IdleTime: c.UnloadAfter, QueuedInputs: c.MaxQueued}
		config.Limits.CallsPerProvider = shares.modelCalls
		return c.Cluster.apply(a, config)
	}
	node, err := a.startService(ctx, adjust, filestore.Concurrency(shares.sessionsAtDisk))
	if err != nil {
		return err
	}
	if server.Handler, err = c.handler(node.Node, config); err != nil {
		node.stop()
		return err
	}

	if shares != shareDescriptors(math.MaxInt32, c.MaxConnections) {
		a.log.Warn("limits are lowered to fit the limit on open files; ulimit -n raises that", "connections", shares.connections, "modelCalls", shares.modelCalls)
	}
	c.announce(a, listener.Addr().(*net.TCPAddr), token, given == "")
	failed := make(chan error, 1)
	go func() { failed <- connections.serve(server, listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	return errors.Join(err, c.drain(a, node, server))
}

// fitDescriptors lowers the limits that the process could not reach without running out of file descriptors.
func (c *serveCommand) fitDescriptors() (descriptorShares, error) {
	limit, err := descriptorLimit()
	if err != nil {
		return descriptorShares{}, fmt.Errorf("reading the limit on open files: %w", err)
	}
	if limit < minDescriptors {
		return descriptorShares{}, fmt.Errorf("the process may open only %d files, and a server needs %d: raise ulimit -n", limit, minDescriptors)
	}
	shares := shareDescriptors(limit, c.MaxConnections)
	if shares.connections < c.MaxConnections {
		// As by default, streams leave half of the connections for commands.
		c.MaxStreams = cmp.Or(c.MaxStreams, min(shares.connections/2, 4096))
	}
	return shares, nil
}

func (c *serveCommand) apiConfig(a *app, token string, connections *serveConnections) (httpapi.Config, error) {
	config := httpapi.Config{
		Token: token, Authorize: connections.admit, Hosts: c.AllowHost, Origins: c.AllowOrigin, Logger: a.log,
		Limits: httpapi.Limits{BodyBytes: int64(c.MaxBodyMiB) << 20, Streams: c.MaxStreams},
	}
	host, _, err := net.SplitHostPort(c.Listen)
	if err != nil {
		return config, usagef("--listen takes HOST:PORT: %w", err)
	}
	if host != "" {
		config.Hosts = append(config.Hosts, host)
	}
	if err := config.Check(); err != nil {
		return config, usageError{err}
	}
	if err := c.A2A.card().Check(); err != nil {
		return config, usagef("--a2a-url: %w", err)
	}
	return config, nil
}

func (c *serveCommand) listen(a *app) (*http.Server, net.Listener, error) {
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
	}
	if c.TLSCert != "" || c.TLSKey != "" {
		certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
		if err != nil {
			return nil, nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	listener, err := net.Listen("tcp", c.Listen)
	return server, listener, err
}

// announce prints the lines that scripts read, that of the address last.
func (c *serveCommand) announce(a *app, bound *net.TCPAddr, token string, generated bool) {
	address := url.URL{Scheme: "https", Host: bound.String()}
	if c.TLSCert == "" {
		address.Scheme = "http"
		if !bound.IP.IsLoopback() {
			a.log.Warn("serving beyond loopback without TLS: the token and all content cross the network as plain text")
		}
	}
	inspector := address
	if inspector.Path = "/"; bound.IP.IsUnspecified() {
		inspector.Host = fmt.Sprintf("localhost:%d", bound.Port)
	}
	if generated {
		inspector.Fragment = "token=" + token
		a.stderr.printf(plain, "token %s\n", token)
	}
	a.stderr.printf(plain, "inspector %s\nlistening on %s\n", &inspector, &address)
}

// drain stops the node while the server still runs, so that callers hear how their turns ended.
func (c *serveCommand) drain(a *app, node *host, server *http.Server) error {
	a.log.Info("draining", "within", c.DrainTime)
	ctx, cancel := context.WithTimeout(context.Background(), c.DrainTime)
	defer cancel()
	if node.Shutdown(ctx) != nil {
		a.log.Warn("the drain ran out of time; unfinished turns go on at the next start")
	}
	grace, cancel := context.WithTimeout(context.Background(), serveGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close()
	}
	return node.close(context.Background())
}
