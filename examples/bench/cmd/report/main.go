// Report reads the lines of cmd/measure, prints their medians as Markdown, and draws the chart.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/quire/quire/examples/bench/harness/bench"
)

func main() {
	chartFile := flag.String("chart", "", "draw the chart, as SVG, in this `file`")
	flag.Parse()
	log.SetFlags(0)
	all, err := read(os.Stdin)
	if err != nil {
		log.Fatal("read the output of cmd/measure: ", err)
	}
	fmt.Print(all.tables())
	if *chartFile != "" {
		if err := os.WriteFile(*chartFile, []byte(all.chart()), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

type results []bench.Result

func read(input io.Reader) (all results, err error) {
	for lines := json.NewDecoder(input); len(all) == 0 || lines.More(); {
		var r bench.Result
		if err := lines.Decode(&r); err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	return all, nil
}

// setting is how the mock behaved.
type setting struct {
	title    string
	attempts int64
	http2    bool
}

var (
	plain   = setting{"HTTP/1.1", 1, false}
	retried = setting{"HTTP/1.1, two retries a step", 1 + bench.MaxRetries, false}
	secure  = setting{"HTTP/2 over TLS", 1, true}
)

// metric is one figure of a run.
type metric func(bench.Result) float64

func kilobytesPerStep(r bench.Result) float64 { return float64(r.BytesPerStep) / 1e3 }
func millisPerStep(r bench.Result) float64    { return float64(r.CPUPerStep) / 1e3 }
func wallSeconds(r bench.Result) float64      { return r.WallSeconds }
func cpuSeconds(r bench.Result) float64       { return r.CPUSeconds }
func peakMegabytes(r bench.Result) float64    { return float64(r.PeakRSS) / 1e6 }

// column is a metric of one workload.
type column struct {
	sessions, historyKiB int
	metric
}

func step(historyKiB int, m metric) column { return column{1, historyKiB, m} }
func fleet(m metric) column                { return column{36, 333, m} }
func largeFleet(m metric) column           { return column{360, 64, m} }

const (
	floor       = "floor (openai)"
	inMemory    = "quire (openai)"
	onFiles     = "quire on filestore (openai)"
	onPostgres  = "quire on PostgreSQL (openai)"
	durablePeer = "dbos on PostgreSQL (openai)"
)

func nameOf(r bench.Result) string { return r.Driver + " (" + r.Wire + ")" }

func isOurs(name string) bool { return strings.HasPrefix(name, "quire") }

// drivers returns names in the order of their first runs, with the peers last.
func (all results) drivers() []string {
	var ours, peers []string
	for _, r := range all {
		group := &peers
		if nameOf(r) == floor || isOurs(r.Driver) {
			group = &ours
		}
		if !slices.Contains(*group, nameOf(r)) {
			*group = append(*group, nameOf(r))
		}
	}
	return append(ours, peers...)
}

// median is NaN if there was no such run.
func (all results) median(driver string, s setting, c column) float64 {
	var values []float64
	for _, r := range all {
		if nameOf(r) == driver && r.AttemptsPerStep == s.attempts && r.HTTP2 == s.http2 && r.Sessions == c.sessions && r.HistoryKiB == c.historyKiB {
			values = append(values, c.metric(r))
		}
	}
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

// bestPeer is the least median of the peers that store nothing, in either wire format.
func (all results) bestPeer(s setting, c column) float64 {
	best := math.NaN()
	for _, name := range all.drivers() {
		if value := all.median(name, s, c); name != floor && name != durablePeer && !isOurs(name) && (math.IsNaN(best) || value < best) {
			best = value
		}
	}
	return best
}
