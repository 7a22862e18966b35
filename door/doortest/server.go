// Package doortest is a strict, scripted model provider served over HTTP on loopback.
//
// It refuses what real providers refuse, and answers the rest from a [Script]. The
// end of the request path chooses the [Format], and any prefix is accepted. Replies
// are always streamed. Where a provider's behaviour is unconfirmed, the server takes
// the strict side.
//
// The package shares no code with Quire's encoders, so it cannot share their
// mistakes. It does not import "testing", so a program may link it.
package doortest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// maxRefusals bounds what a long run of bad requests can retain.
const maxRefusals = 1000

// An Option configures a [Server].
type Option func(*config)

type config struct {
	window  int
	key     string
	dialect dialect
	bind    bool
	forget  bool
	// anySignature lets this package check its rules against traffic that others signed.
	anySignature bool
}

// Window answers with the format's overflow error when [Request.Tokens] is above tokens.
func Window(tokens int) Option { return func(c *config) { c.window = tokens } }

// Key answers with the format's authentication error unless the request carries key
// in that format's header. Without this option no key is needed.
func Key(key string) Option { return func(c *config) { c.key = key } }

// BindReasoning makes an Anthropic signature valid only while the system prompt, the
// tools and all earlier messages, cache marks aside, are as they were when it was issued.
func BindReasoning() Option { return func(c *config) { c.bind = true } }

// ForgetRequests stops the server from keeping requests, for load tests.
// [Server.Refusals] still works.
func ForgetRequests() Option { return func(c *config) { c.forget = true } }

// Server is a running provider. Its methods may be called concurrently.
type Server struct {
	// URL is the root, such as http://127.0.0.1:40000.
	URL string

	config
	script Script
	issuer *issuer
	http   *http.Server
	cancel context.CancelFunc
	closed chan struct{}

	mu       sync.Mutex
	requests []Request
	refusals []error
	arrived  chan struct{} // closed and replaced when a request is kept
}

// Start serves script on a free loopback port until [Server.Close].
func Start(script Script, options ...Option) (*Server, error) {
	if script == nil {
		return nil, errors.New("doortest: the script is nil")
	}
	s := &Server{script: script, issuer: newIssuer(), closed: make(chan struct{}), arrived: make(chan struct{})}
	s.dialect = OpenAI.rules()
	for _, option := range options {
		option(&s.config)
	}
	if s.dialect.unknown {
		return nil, fmt.Errorf("doortest: unknown Chat dialect %q", s.dialect.name)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("doortest: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.URL, s.cancel = "http://"+listener.Addr().String(), cancel
	s.http = &http.Server{
		Handler:     http.HandlerFunc(s.serve),
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	go func() {
		defer close(s.closed)
		_ = s.http.Serve(listener) // Await reports that the server has stopped
	}()
	return s, nil
}

// Close drops every connection and ends every request's context. It does not wait
// for scripts, so one that blocks should watch [Request.Context].
func (s *Server) Close() {
	_ = s.http.Close() // fails only if the listener is already unusable
	s.cancel()
	<-s.closed
}

// Requests returns copies of the requests so far in order of arrival, refused ones included.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	requests := slices.Clone(s.requests)
	s.mu.Unlock()
	for i, r := range requests {
		requests[i] = r.clone()
	}
	return requests
}

// Refusals returns why requests broke the rules, for the first 1,000 that did. It
// leaves out scripted faults and the errors caused by [Key] and [Window].
func (s *Server) Refusals() []error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

// Await waits for the nth request, counting from 1, and returns a copy of it.
// The reply to it may not have begun.
func (s *Server) Await(ctx context.Context, n int) (Request, error) {
	if n < 1 {
		return Request{}, fmt.Errorf("doortest: no request %d: they count from 1", n)
	}
	if s.forget {
		return Request{}, errors.New("doortest: Await cannot be used with ForgetRequests")
	}
	for {
		s.mu.Lock()
		requests, arrived := s.requests, s.arrived
		s.mu.Unlock()
		if n <= len(requests) {
			return requests[n-1].clone(), nil
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			return Request{}, fmt.Errorf("doortest: waiting for request %d, with %d received: %w", n, len(requests), ctx.Err())
		case <-s.closed:
			return Request{}, fmt.Errorf("doortest: waiting for request %d: %w", n, http.ErrServerClosed)
		}
	}
}

// A wire is one format: how it reads a request and how it writes a reply.
type wire struct {
	format    Format
	keyHeader string // accepted beside or instead of a bearer token
	bearer    bool
	maxBody   int64
	// streamsByPath says that the path asks for a stream, and the body does not.
	streamsByPath bool
	read          func(*reading, *value)
	write         func(*stream)
	failure       func(failure) (status int, body string)
	// interrupt writes a failure into a stream that has begun.
	interrupt func(s *stream, body string)
	ping      string
	// frame wraps what is written, for a host that sends no server-sent events.
	frame func(event string) string
}

// route returns the format served at path, and the model if the path names one.
func route(path string) (w wire, model string, ok bool) {
	if w, model, ok := cloudRoute(path); ok {
		return w, model, true
	}
	switch {
	case strings.HasSuffix(path, "/v1/messages"):
		return anthropicWire(), "", true
	case strings.HasSuffix(path, "/chat/completions"):
		return chatWire(), "", true
	case strings.HasSuffix(path, "/responses"):
		return responsesWire(), "", true
	}
	rest, streamed := strings.CutSuffix(path, ":streamGenerateContent")
	if i := strings.LastIndex(rest, "/models/"); streamed && i >= 0 {
		return geminiWire(), rest[i+len("/models/"):], true
	}
	return chatWire(), "", false
}

func (s *Server) serve(w http.ResponseWriter, hr *http.Request) {
	// This port may have been a gRPC server's a moment ago, whose clients still dial it. They are no part of the test.
	isHTTP2Preface := hr.Method == "PRI"
	if asksForWindow(hr) || isHTTP2Preface {
		http.NotFound(w, hr)
		return
	}
	format, model, known := route(hr.URL.Path)
	r := &reading{config: &s.config, issuer: s.issuer, query: hr.URL.Query()}
	r.Request = Request{Format: format.format, Path: hr.URL.Path, Model: model, Header: hr.Header, ctx: hr.Context()}

	var err error
	r.Body, err = io.ReadAll(io.LimitReader(hr.Body, format.maxBody+1))
	if err != nil {
		panic(http.ErrAbortHandler) // the client left before it had asked anything
	}
	switch {
	case !known || hr.Method != http.MethodPost:
		r.Format = ""
		r.refuseAs(notFound, "nothing is served at %s %s", hr.Method, hr.URL.Path)
	case int64(len(r.Body)) > format.maxBody:
		r.refuseAs(tooLarge, "the request is larger than %d bytes", format.maxBody)
	case hr.ContentLength < 0:
		r.refuse("the Content-Length header is missing")
	default:
		r.read(format)
	}

	refused := s.admit(format, r)
	s.record(r)
	if refused != nil {
		writeFailure(w, format, *refused)
		return
	}
	request := r.Request
	if !s.forget {
		request = request.clone()
	}
	answer(w, format, r, s.script(request))
}

// admit returns the error that the request gets in place of a scripted reply, if any.
func (s *Server) admit(format wire, r *reading) *failure {
	f := r.failure(r.brokenKind)
	switch {
	case r.Format != "" && s.key != "" && !format.authorized(r.Header, s.key):
		f.kind, r.Refused = Auth, errors.New("doortest: the key is missing or wrong")
	case r.broken != "":
		f.message, r.Refused = r.broken, fmt.Errorf("doortest: %s: %s", cmp.Or(r.Format, "no format"), r.broken)
	case s.window > 0 && r.Tokens > s.window:
		f.kind, r.Refused = Overflow, fmt.Errorf("doortest: %d tokens overflow the window of %d", r.Tokens, s.window)
	default:
		return nil
	}
	return &f
}

func (w wire) authorized(header http.Header, key string) bool {
	return header.Get(w.keyHeader) == key || w.bearer && header.Get("Authorization") == "Bearer "+key
}

func (s *Server) record(r *reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.broken != "" && len(s.refusals) < maxRefusals {
		s.refusals = append(s.refusals, fmt.Errorf("doortest: %s: %s", r.Path, r.broken))
	}
	if !s.forget {
		s.requests = append(s.requests, r.Request)
		close(s.arrived)
		s.arrived = make(chan struct{})
	}
}
