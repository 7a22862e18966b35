//go:build unix

package cluster_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// These run three processes with the default settings and mutual TLS.
func benchFleet(b *testing.B, script doortest.Script) (*fleet, []*node) {
	f := newFleet(b, 0, script)
	f.spec.Cluster = newAuthority(b).issue("127.0.0.1", "127.0.0.1:0")
	nodes := []*node{f.start("a"), f.start("b"), f.start("c")}
	for _, n := range nodes {
		n.awaitMembers(len(nodes))
	}
	return f, nodes
}

// BenchmarkRecovery ends a node that has 20 sessions, half of them in mid-turn,
// and times until the last of them has answered a new input through another node.
func BenchmarkRecovery(b *testing.B) {
	for name, end := range map[string]func(*node){"kill": (*node).kill, "leave": (*node).leave} {
		b.Run(name, func(b *testing.B) {
			f, nodes := benchFleet(b, obey)
			var times []float64
			for b.Loop() {
				var sessions []string
				for range 20 {
					sessions = append(sessions, f.sessionOn(nodes[0]))
				}
				time.Sleep(rand.N(time.Second)) // to any point between renewals and scans
				for _, session := range sessions[:10] {
					nodes[1].do(session, messages.Send{Text: `charge {"key":"k","millis":100}`})
				}
				began := time.Now()
				end(nodes[0])
				var answers []func() Answer
				for _, session := range sessions {
					answers = append(answers, nodes[1].begin(Call{Method: "ask", Session: session, Text: "still there?"}))
				}
				for _, answer := range answers {
					want(b, "answer", succeeded(b, answer()).Result.Text, "re: still there?")
				}
				times = append(times, time.Since(began).Seconds())
				<-nodes[0].exited
				nodes[0] = f.start("a")
			}
			slices.Sort(times)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[len(times)/2], "median-s")
			b.ReportMetric(times[len(times)-1], "worst-s")
		})
	}
}

// BenchmarkSpread gives 3,000 sessions a turn each through one node, and counts where they are.
func BenchmarkSpread(b *testing.B) {
	const sessions, clients = 3000, 30
	var worst, rate float64
	var processor time.Duration
	for b.Loop() {
		f, nodes := benchFleet(b, obey)
		began := time.Now()
		var running sync.WaitGroup
		for client := range clients {
			running.Go(func() {
				for i := client; i < sessions; i += clients {
					if err := nodes[0].try(Call{Method: "ask", Session: fmt.Sprint("session-", i), Text: "hello"}).Err; err != nil {
						b.Error(err)
					}
				}
			})
		}
		running.Wait()
		rate = sessions / time.Since(began).Seconds()
		counts := map[string]float64{}
		for i := range sessions {
			counts[f.holder(fmt.Sprint("session-", i))]++
		}
		for _, n := range nodes {
			worst = max(worst, math.Abs(counts[n.address]/(sessions/3)-1))
			n.stop()
			processor += n.cmd.ProcessState.UserTime() + n.cmd.ProcessState.SystemTime()
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*worst, "worst-%-from-even")
	b.ReportMetric(rate, "turns/s")
	b.ReportMetric(float64(processor.Microseconds())/float64(b.N*sessions), "node-CPU-µs/turn")
}

// BenchmarkStep times a turn of one step, asked on the session's own node and on another by turns.
func BenchmarkStep(b *testing.B) {
	f, nodes := benchFleet(b, obey)
	var session string
	var times [2][]time.Duration
	for i := 0; b.Loop(); i++ {
		if i%10 == 0 { // so that the provider has little to read
			session = f.sessionOn(nodes[0])
			nodes[1].ask(session, "hello")
		}
		for _, at := range []int{i % 2, 1 - i%2} {
			times[at] = append(times[at], nodes[at].must(Call{Method: "ask", Session: session, Text: "hello"}).Took)
		}
	}
	median := func(times []time.Duration) float64 {
		return float64(slices.Sorted(slices.Values(times))[len(times)/2].Microseconds())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "local-µs")
	b.ReportMetric(median(times[1]), "remote-µs")
	b.ReportMetric(median(times[1])/median(times[0]), "remote/local")
}
