package mcptools

import (
	"crypto/rand"
	"encoding/json"
	"sync"
)

// report is one notification of progress.
type report struct {
	Token    string  `json:"progressToken"`
	Message  string  `json:"message"`
	Progress float64 `json:"progress"`
	Total    float64 `json:"total"`
}

// maxPendingReports is how far a call may lag behind its server. It then loses its oldest reports.
const maxPendingReports = 64

// reports takes the progress on one connection to the calls that it is about.
type reports struct {
	mu      sync.Mutex
	pending map[string]chan report // by token
}

// follow returns the token for a new call, and shows that call's reports until stop returns.
// Each call has a goroutine for this, since a guard may take long over a text, and others share the connection.
func (r *reports) follow(show func(report)) (token string, stop func()) {
	token = rand.Text()
	pending := make(chan report, maxPendingReports)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending == nil {
		r.pending = map[string]chan report{}
	}
	r.pending[token] = pending

	var showing sync.WaitGroup
	showing.Go(func() {
		for next := range pending {
			show(next)
		}
	})
	return token, func() {
		r.mu.Lock()
		delete(r.pending, token)
		r.mu.Unlock()
		close(pending)
		showing.Wait()
	}
}

// take never waits. It passes over a report that is malformed, or whose call has ended.
func (r *reports) take(params json.RawMessage) {
	var next report
	if json.Unmarshal(params, &next) != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	pending, ok := r.pending[next.Token]
	if !ok {
		return
	}
	if len(pending) == cap(pending) {
		select {
		case <-pending:
		default:
		}
	}
	pending <- next
}
