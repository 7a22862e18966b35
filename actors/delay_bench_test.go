package actors_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

const (
	liveSessions = 1000
	replyTokens  = 200
	tokenPause   = 50 * time.Millisecond
	// edgeTokens are left out at each end of a reply, when not all sessions are streaming.
	edgeTokens = 20
)

// BenchmarkTokenDelay times tokens from the provider's write to the subscriber, while 1,000 sessions each stream
// 20 a second over loopback. Its floor reads the same streams with net/http alone: the difference is the node's.
func BenchmarkTokenDelay(b *testing.B) {
	epoch := time.Now()
	server := httptest.NewServer(stamping(epoch))
	defer server.Close()

	b.Run("floor", func(b *testing.B) {
		reportDelays(b, epoch, func(ctx context.Context, _ int, receive func(string)) error {
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL, nil)
			if err != nil {
				return err
			}
			response, err := server.Client().Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			lines := bufio.NewScanner(response.Body)
			for lines.Scan() {
				if _, content, ok := strings.Cut(lines.Text(), `"content":"`); ok {
					receive(strings.TrimRight(content, `"}]`))
				}
			}
			return lines.Err()
		})
	})
	b.Run("quire", func(b *testing.B) {
		node := nodeFor(b, memstore.New(), actors.Agent{Model: door.Model{Provider: door.OpenAI, Name: "mock", BaseURL: server.URL}})
		reportDelays(b, epoch, func(ctx context.Context, i int, receive func(string)) error {
			session := node.Session(fmt.Sprint(i))
			receipt, err := session.Do(ctx, messages.Send{Text: "hi"})
			if err != nil {
				return err
			}
			for event, err := range session.Turn(ctx, receipt) {
				if err != nil {
					return err
				}
				if event.Kind == messages.EventText {
					receive(event.Text)
				}
			}
			return nil
		})
	})
}

// stamping streams tokens that each say when they were written.
func stamping(epoch time.Time) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		for range replyTokens {
			time.Sleep(tokenPause/2 + rand.N(tokenPause))
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":"%d "}}]}`+"\n\n", time.Since(epoch))
			w.(http.Flusher).Flush()
		}
		fmt.Fprint(w, `data: {"choices":[{"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}
}

func reportDelays(b *testing.B, epoch time.Time, stream func(ctx context.Context, session int, receive func(text string)) error) {
	var all []time.Duration
	for b.Loop() {
		delays, errs := make([][]time.Duration, liveSessions), make([]error, liveSessions)
		var group sync.WaitGroup
		for i := range delays {
			delays[i] = make([]time.Duration, 0, replyTokens)
			group.Go(func() {
				errs[i] = stream(b.Context(), i, func(text string) {
					now := time.Since(epoch)
					for token := range strings.FieldsSeq(text) {
						if written, err := strconv.ParseInt(token, 10, 64); err == nil {
							delays[i] = append(delays[i], now-time.Duration(written))
						}
					}
				})
			})
		}
		group.Wait()
		check(b, errors.Join(errs...))
		for _, reply := range delays {
			if len(reply) != replyTokens {
				b.Fatalf("%d tokens of %d arrived", len(reply), replyTokens)
			}
			all = append(all, reply[edgeTokens:replyTokens-edgeTokens]...)
		}
	}
	slices.Sort(all)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(all[len(all)/2].Microseconds()), "median-µs")
	b.ReportMetric(float64(all[len(all)*99/100].Microseconds()), "p99-µs")
}
