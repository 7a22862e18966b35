package actors_test

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/memstore"
	"github.com/quire/quire/persistence/pgstore"
	"github.com/quire/quire/persistence/pgstore/pgtest"
)

// These benchmarks have no network under them, so they time the node and its store alone.

func windowOf(size int) door.Model { return door.Model{Provider: door.OpenAI, ContextWindow: size} }

func prose(size int) string { return tokens(size / 4) }

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func storeOf(b *testing.B, kind string) persistence.Store {
	switch kind {
	case "filestore":
		return openFiles(b, b.TempDir())
	case "pgstore":
		store, err := pgstore.Open(b.Context(), pgtest.New(b).URL())
		check(b, err)
		b.Cleanup(func() { store.Close() })
		return store
	}
	return memstore.New()
}

// BenchmarkTenThousandTurns sets the last 500 turns of a session, of 1 KB each and with compaction on, against turns 250
// to 750 of another. The two take turns, so that a busy machine slows both alike.
func BenchmarkTenThousandTurns(b *testing.B) {
	const turns, measured = 10_000, 500
	half := prose(512)
	for _, kind := range []string{"memstore", "filestore"} {
		for _, window := range []int{8000, 128_000} {
			b.Run(fmt.Sprintf("%s/window=%d", kind, window), func(b *testing.B) {
				var early, late, slowest time.Duration
				for b.Loop() {
					store := storeOf(b, kind)
					node := nodeFor(b, store, mockAgent(b, windowOf(window), say(half)))
					old, young := node.Session("old"), node.Session("young")
					for session, age := range map[*actors.Session]int{old: turns - measured, young: measured / 2} {
						for range age {
							ask(b, session, half)
						}
					}
					var worst time.Duration
					for range measured {
						early += timed(func() { ask(b, young, half) })
						took := timed(func() { ask(b, old, half) })
						late, worst = late+took, max(worst, took)
					}
					slowest += worst
					reportLog(b, store, old)
				}
				b.ReportMetric(float64(late.Nanoseconds())/float64(b.N*measured), "ns/op")
				b.ReportMetric(float64(late)/float64(early), "x-turn-500")
				// One of these turns may move the arena to a larger buffer, which serves thousands more.
				b.ReportMetric(slowest.Seconds()*1000/float64(b.N), "slowest-ms")
				b.ReportMetric(float64(late-slowest)/float64(early), "x-without-slowest")
			})
		}
	}
}

// reportLog reports on the session whose id sorts first.
func reportLog(b *testing.B, store persistence.Store, session *actors.Session) {
	var content, compactions float64
	for row, err := range session.Transcript(b.Context()) {
		check(b, err)
		content += float64(len(messages.Text(row)))
		if _, ok := row.(messages.Compact); ok {
			compactions++
		}
	}
	stored, err := store.List(b.Context(), persistence.Query{Limit: 1})
	check(b, err)
	b.ReportMetric(float64(stored[0].Size)/content, "log/content")
	b.ReportMetric(compactions, "compactions")
}

// BenchmarkOpen opens a session from its file on a new node, and then takes its first turn and
// its second. A compacted session was made by real turns, and a whole one is all in the context.
func BenchmarkOpen(b *testing.B) {
	for _, megabytes := range []int{10, 100} {
		b.Run(fmt.Sprintf("%dMB/compacted", megabytes), func(b *testing.B) {
			half := prose(megabytes * 50)
			benchmarkOpen(b, mockAgent(b, windowOf(128_000), say(half)), func(s *actors.Session) {
				for range 10_000 {
					ask(b, s, half)
				}
			})
		})
		b.Run(fmt.Sprintf("%dMB/whole", megabytes), func(b *testing.B) {
			part := prose(2000)
			benchmarkOpen(b, mockAgent(b, windowOf(1<<30), use("echo", `{"text":"hi"}`), say(part)), func(s *actors.Session) {
				var rows []messages.Message
				for i := range megabytes * 125 {
					call := messages.ToolCall{ID: fmt.Sprint("c", i), Name: "echo", Arguments: `{"text":"` + part + `"}`}
					rows = append(rows, messages.NewUser(part), messages.Assistant{ToolCalls: []messages.ToolCall{call}},
						messages.Tool{CallID: call.ID, Summary: part}, messages.Assistant{Content: part})
				}
				_, err := s.Do(b.Context(), messages.Import{Rows: rows})
				check(b, err)
			})
		})
	}
}

func benchmarkOpen(b *testing.B, agent actors.Agent, fill func(*actors.Session)) {
	dir := b.TempDir()
	onNewNode := func(work func(*actors.Session)) {
		store := openFiles(b, dir)
		node, err := actors.Start(b.Context(), actors.Config{Store: store, Agents: []actors.Agent{agent}})
		check(b, err)
		work(node.Session("s"))
		check(b, node.Shutdown(b.Context()))
		check(b, store.Close())
	}
	// Repeated, a command loads the session and stores nothing.
	load := func(s *actors.Session) {
		_, err := s.Do(b.Context(), messages.Configure{ID: "load"})
		check(b, err)
	}
	onNewNode(func(s *actors.Session) { fill(s); load(s) })
	logs, err := filepath.Glob(filepath.Join(dir, "sessions", "*"))
	if len(logs) != 1 {
		b.Fatal(logs, err)
	}

	var plain, opening, first, second time.Duration
	for b.Loop() {
		onNewNode(func(s *actors.Session) {
			runtime.GC() // or it would run in whichever part is unlucky
			plain += timed(func() {
				data, err := os.ReadFile(logs[0])
				check(b, err)
				crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
			})
			runtime.GC()
			opening += timed(func() { load(s) })
			first += timed(func() { ask(b, s, "hi") })
			second += timed(func() { ask(b, s, "hi") })
		})
	}
	b.ReportMetric(float64(opening.Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(float64(opening)/float64(plain), "x-plain-read")
	b.ReportMetric(first.Seconds()*1000/float64(b.N), "first-turn-ms")
	b.ReportMetric(second.Seconds()*1000/float64(b.N), "second-turn-ms")
}

// BenchmarkWholeLog times what has to look at every entry, of 200 bytes each, of a loaded session.
func BenchmarkWholeLog(b *testing.B) {
	for _, entries := range []int{1000, 100_000} {
		node := nodeFor(b, memstore.New(), mockAgent(b, windowOf(1<<30), say("hi")))
		parent, child := node.Session("parent"), node.Session("child")
		seed(b, parent, entries, 200)
		b.Run(fmt.Sprint("fork/", entries), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := child.Do(b.Context(), messages.Fork{From: parent.ID()})
				check(b, err)
				b.StopTimer()
				_, err = child.Do(b.Context(), messages.Delete{})
				check(b, err)
				b.StartTimer()
			}
		})
		b.Run(fmt.Sprint("status/", entries), func(b *testing.B) {
			for b.Loop() {
				_, err := parent.Status(b.Context())
				check(b, err)
			}
		})
	}
}

// BenchmarkTurn takes turns of 1 KB, each two batches, in one session and in 32 at once.
func BenchmarkTurn(b *testing.B) {
	half := prose(512)
	for _, kind := range []string{"memstore", "filestore", "pgstore"} {
		for _, sessions := range []int{1, 32} {
			b.Run(fmt.Sprintf("%s/sessions=%d", kind, sessions), func(b *testing.B) {
				node := nodeFor(b, storeOf(b, kind), mockAgent(b, windowOf(128_000), say(half)))
				var taken atomic.Int64
				var group sync.WaitGroup
				b.ResetTimer()
				for i := range sessions {
					group.Go(func() {
						for session := node.Session(fmt.Sprint(i)); taken.Add(1) <= int64(b.N); {
							if _, err := session.Ask(b.Context(), half); err != nil {
								b.Error(err)
								return
							}
						}
					})
				}
				group.Wait()
			})
		}
	}
}
