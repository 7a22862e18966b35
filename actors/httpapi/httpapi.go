// Package httpapi serves a node over HTTP: commands as JSON, events as a
// resumable stream, health, metrics, and an inspector page for a browser.
//
// To mount it under a prefix, use [http.StripPrefix]. Every node of a cluster
// serves every session. The routes are in docs/http.md, and the handler
// describes them itself at /openapi.json.
package httpapi

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/web"
)

// Config says who may call, and how much. It needs a Token or a hook. A request must pass each that is set.
type Config struct {
	// Token, if set, must be the bearer token of every request that has an [Action].
	Token string
	// Authorize, if set, is asked about every such request, before its session
	// is touched. The session is empty for [List], [Find] and [Metrics].
	//
	// An error with a [messages.ErrorKind] is answered as that kind is, with its
	// text: 401 for ErrAuth, 404 for ErrNotFound, 429 for ErrFull. Any other is
	// answered with 403, and its text is not sent.
	Authorize func(r *http.Request, session string, action Action) error
	// Permit is like Authorize, for a server that has end users or tenants. It also sees which tool
	// call is being answered, and returns a [Grant] that says what the caller may see and do. Without
	// it, every caller who is let in is an operator. Its errors are answered as Authorize's are.
	Permit func(r *http.Request, access Access) (Grant, error)

	// Hosts are the names, without a port, that a Host header may hold beside
	// localhost, a loopback address and the address that the request came to.
	// "*" allows any.
	Hosts []string
	// Origins are the other sites, such as "https://app.example.com", whose pages may call.
	Origins []string

	Limits Limits
	// Logger gets the failures that are the server's own. Nil discards.
	Logger *slog.Logger

	// ShareStreamsWith is for the handlers of aisdk, agui and a2a. Set it to a handler that [New]
	// returned, not wrapped in another. The streams of both handlers then count together towards
	// Limits.Streams, and that handler's /metrics include this one's streams and requests.
	ShareStreamsWith http.Handler
}

// Limits bound what callers can make a handler hold. A zero field takes its
// default. Those of the node are in [actors.Limits].
//
//   - BodyBytes int64 bounds a request's body: 32 MiB.
//   - Streams int is how many event streams and waits for a turn may be open: 4,096.
//   - StallTime time.Duration is how long a caller may hold up a read or a write before
//     it is dropped: 30 s. A quiet event stream gets a comment at half that interval.
type Limits = web.Limits

type handler struct {
	server  *web.Server
	logger  *slog.Logger
	node    *actors.Node
	routes  []route
	metrics http.Handler
}

// New returns the handler for a node. Its streams and waits end when the node
// shuts down, so shut the node down before the [http.Server].
func New(node *actors.Node, config Config) (http.Handler, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	server, err := web.New(node, web.Config(config))
	if err != nil {
		return nil, fmt.Errorf("httpapi: %w", err)
	}
	h := &handler{server: server, logger: config.Logger, node: node, routes: routes()}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	requests := with.NewCounterVec(prometheus.CounterOpts{Name: "quire_http_requests_total", Help: "Requests that were answered."}, []string{"route", "code"})
	server.Count = func(route string, status int) { requests.WithLabelValues(route, strconv.Itoa(status)).Inc() }
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "quire_http_streams", Help: "Open event streams and waits."}, func() float64 { return float64(server.Streams()) })
	h.metrics = promhttp.HandlerFor(prometheus.Gatherers{node.Metrics(), registry}, promhttp.HandlerOpts{})
	return h, nil
}

// Check returns the error that [New] would, before there is a node to give it.
func (c Config) Check() error { return web.Config(c).Check() }

// Server implements [web.Handler].
func (h *handler) Server() *web.Server { return h.server }

// ServeHTTP implements [http.Handler].
func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{handler: h, r: r}
	h.server.Serve(w, r, func(shared *web.Exchange) error {
		x.Exchange, x.w = shared, shared.Writer()
		return x.serve()
	})
}
