package mock

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/quire/quire/examples/bench/harness/workload"
)

// SessionHeader tells the server which session a request belongs to, so that
// it can alternate tool calls and answers without parsing the body.
const SessionHeader = "X-Mock-Session"

const idPlaceholder = "call_XXXXXXXX"

// Stats are the server's running totals, served at /stats.
type Stats struct{ Attempts, Steps, BodyBytes int64 }

// Server drains each request and streams the workload's fixed replies.
type Server struct {
	fail              int
	openai, anthropic [2][][]byte

	mu       sync.Mutex
	stats    Stats
	attempts map[string]int
}

// NewServer returns a Server that answers 429 to the first fail attempts of every step.
func NewServer(fail int) *Server {
	call := Reply{Text: workload.Preamble, Tool: workload.Tools[0].Name, CallID: idPlaceholder, Args: workload.CallArgs}
	answer := Reply{Text: workload.Answer}
	return &Server{
		fail:      fail,
		openai:    [2][][]byte{call.OpenAI(), answer.OpenAI()},
		anthropic: [2][][]byte{call.Anthropic(), answer.Anthropic()},
		attempts:  map[string]int{},
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var replies [2][][]byte
	switch {
	case r.URL.Path == "/stats":
		s.mu.Lock()
		defer s.mu.Unlock()
		_ = json.NewEncoder(w).Encode(s.stats)
		return
	case strings.HasSuffix(r.URL.Path, "/chat/completions"):
		replies = s.openai
	case strings.HasSuffix(r.URL.Path, "/messages"):
		replies = s.anthropic
	default:
		http.NotFound(w, r)
		return
	}
	n, err := io.Copy(io.Discard, r.Body)
	if err != nil {
		return
	}
	step, ok := s.attempt(r.Header.Get(SessionHeader), n)
	if !ok {
		rateLimit(w)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	id := fmt.Appendf(nil, "call_%08d", step)
	// Events are not flushed one by one: the number of reads the client makes
	// would then depend on scheduling, and its CPU time with it.
	for _, e := range replies[step%2] {
		_, _ = w.Write(bytes.Replace(e, []byte(idPlaceholder), id, 1))
	}
}

func (s *Server) attempt(session string, size int64) (step int, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.attempts[session]
	s.attempts[session]++
	s.stats.Attempts++
	s.stats.BodyBytes += size
	if ok = n%(s.fail+1) == s.fail; ok {
		s.stats.Steps++
	}
	return n / (s.fail + 1), ok
}

// rateLimit answers 429 and asks for an immediate retry.
func rateLimit(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Retry-After", "0")
	w.Header().Set("Retry-After-Ms", "1")
	w.WriteHeader(http.StatusTooManyRequests)
	_, _ = io.WriteString(w, `{"type":"error","error":{"type":"rate_limit_error","message":"slow down"}}`)
}
