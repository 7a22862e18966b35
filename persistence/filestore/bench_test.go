package filestore

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/persistence"
)

// BenchmarkOpenSession reports Claim and Read as a ratio to reading and
// checksumming the same file, for turns of 1 KB in three batches.
func BenchmarkOpenSession(b *testing.B) {
	for _, turns := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(turns, "turns"), func(b *testing.B) {
			s := openTemp(b)
			data, _ := encode(slices.Repeat([]string{strings.Repeat("x", 340)}, 3*turns)...)
			path := s.folder.logPath("s")
			check(b, os.WriteFile(path, data, 0o600))
			var plain, opening time.Duration
			for b.Loop() {
				runtime.GC() // or it would run in whichever half is unlucky
				start := time.Now()
				data, err := os.ReadFile(path)
				check(b, err)
				checksum(0, data)
				plain += time.Since(start)
				runtime.GC()
				start = time.Now()
				c, claimErr := s.Claim(b.Context(), "s", owner)
				_, err = s.Read(b.Context(), "s", 0)
				opening += time.Since(start)
				check(b, claimErr)
				check(b, err)
				check(b, s.Release(b.Context(), c))
			}
			b.ReportMetric(float64(opening.Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(float64(opening)/float64(plain), "x-plain-read")
		})
	}
}

func BenchmarkListOf100000(b *testing.B) {
	s := openTemp(b)
	for i := range 100_000 {
		// Links are much quicker to make than logs, and a listing cannot tell.
		path, first := s.folder.logPath(fmt.Sprintf("session-%06d", i)), s.folder.logPath(fmt.Sprintf("session-%06d", i/1000*1000))
		if path == first {
			check(b, os.WriteFile(path, nil, 0o600))
		} else {
			check(b, os.Link(first, path))
		}
	}
	for name, query := range map[string]persistence.Query{"page": {After: "session-050000"}, "orphans": {Orphaned: true}} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := s.List(b.Context(), query)
				check(b, err)
			}
		})
	}
}
