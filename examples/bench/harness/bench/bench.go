// Package bench measures a Driver against cmd/upstream and prints one JSON line.
package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/quire/quire/examples/bench/harness/mock"
	"github.com/quire/quire/examples/bench/harness/workload"
)

// Config is what a driver needs to build its client and agent.
type Config struct {
	BaseURL  string       // the mock, without "/v1"
	Wire     string       // "openai" or "anthropic"
	Client   *http.Client // must carry every request
	MaxTurns int          // no session will grow past this
}

// MaxRetries is how many times drivers retry a step.
const MaxRetries = 2

// Driver opens sessions that share one client and one agent definition.
type Driver func(id string, history []workload.Turn) (Session, error)

// Session runs one user turn to its end, streaming, and keeps its messages.
// It returns how many messages it now holds, system prompt excluded.
type Session func(ctx context.Context, user string) (messages int, err error)

var toolRuns atomic.Int64

// RunTool is the body of every tool.
func RunTool(a workload.Args) (string, error) {
	if a.Path == "" || a.Content == "" {
		return "", errors.New("tool arguments were lost")
	}
	return workload.Text(int(toolRuns.Add(1))), nil
}

// Result is the JSON line. Totals cover the measured turns only.
type Result struct {
	Driver          string  `json:"driver"`
	Wire            string  `json:"wire"`
	Mode            string  `json:"mode"`
	HTTP2           bool    `json:"http2"`
	HistoryKiB      int     `json:"history_kib"`
	Sessions        int     `json:"sessions"`
	Steps           int64   `json:"steps"`
	AttemptsPerStep int64   `json:"attempts_per_step"`
	BodyBytes       int64   `json:"body_bytes"` // mean per attempt, counted by the mock
	BytesPerStep    uint64  `json:"alloc_bytes_per_step"`
	AllocsPerStep   uint64  `json:"allocs_per_step"`
	CPUPerStep      int64   `json:"cpu_us_per_step"` // median round
	CPUPerStepMin   int64   `json:"cpu_us_per_step_min"`
	CPUPerStepMax   int64   `json:"cpu_us_per_step_max"`
	AllocBytes      uint64  `json:"alloc_bytes"`
	CPUSeconds      float64 `json:"cpu_s"`
	WallSeconds     float64 `json:"wall_s"`
	GCs             uint32  `json:"gcs"`
	LiveHeap        uint64  `json:"live_heap_bytes"` // after a GC, sessions still held
	StartRSS        int64   `json:"start_rss_bytes"`
	PeakRSS         int64   `json:"peak_rss_bytes"`
	Go              string  `json:"go"`
}

// Main parses flags, measures the driver and prints its Result.
// wires lists the formats the driver speaks, the default first.
func Main(name string, newDriver func(Config) (Driver, error), wires ...string) {
	var (
		url      = flag.String("url", "", "base URL printed by cmd/upstream (required)")
		wire     = flag.String("wire", wires[0], "one of "+strings.Join(wires, ", "))
		mode     = flag.String("mode", "step", "step: cost per step around -history; fleet: grow -sessions from empty to -history")
		history  = flag.Int("history", 100, "history in KiB")
		sessions = flag.Int("sessions", 36, "concurrent sessions in fleet mode")
		rounds   = flag.Int("rounds", 5, "rounds in step mode")
		measured = flag.Int("turns", 4, "measured turns in each round of step mode")
		cert     = flag.String("cert", "", "the certificate `file` that cmd/upstream wrote, for HTTP/2 over TLS")
		allocs   = flag.String("allocprofile", "", "write an allocation profile to this `file`")
		cpu      = flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	)
	flag.Parse()
	log.SetFlags(0)
	log.SetPrefix(name + ": ")
	if *url == "" || !slices.Contains(wires, *wire) || min(*rounds, *sessions, *measured, *history) < 1 {
		flag.Usage()
		os.Exit(2)
	}
	check(isolate())
	client, err := newClient(*cert)
	check(err)
	defer profile(*cpu, *allocs)()

	turns := (*history<<10 + workload.TurnSize/2) / workload.TurnSize
	cfg := Config{BaseURL: *url, Wire: *wire, Client: client, MaxTurns: turns + *measured + 1}
	open, err := newDriver(cfg)
	check(err)
	res := Result{Driver: name, Wire: *wire, Mode: *mode, HTTP2: *cert != "", HistoryKiB: *history, Sessions: 1,
		StartRSS: procStatus("VmRSS"), Go: runtime.Version()}

	var samples []sample
	switch *mode {
	case "step":
		// One warm-up turn lets a driver fill its caches. The measured
		// turns are centred on the requested history size.
		for range *rounds {
			s, err := round(cfg, open, 1, max(0, turns-1-*measured/2), 1, *measured)
			check(err)
			samples = append(samples, s)
		}
	case "fleet":
		res.Sessions = *sessions
		s, err := round(cfg, open, *sessions, 0, 0, turns)
		check(err)
		samples = append(samples, s)
	default:
		log.Fatalf("unknown mode %q", *mode)
	}
	res.summarize(samples)
	check(json.NewEncoder(os.Stdout).Encode(res))
}

// profile writes those of the two profiles that have a file name, once its result is called.
func profile(cpuFile, allocsFile string) (finish func()) {
	var cpu bytes.Buffer
	if cpuFile != "" {
		check(pprof.StartCPUProfile(&cpu))
	}
	return func() {
		if cpuFile != "" {
			pprof.StopCPUProfile()
			check(os.WriteFile(cpuFile, cpu.Bytes(), 0o600))
		}
		if allocsFile != "" {
			f, err := os.Create(allocsFile)
			check(err)
			check(errors.Join(pprof.Lookup("allocs").WriteTo(f, 0), f.Close()))
		}
	}
}

type sample struct {
	mock.Stats
	bytes, allocs, live uint64
	gcs                 uint32
	cpu, wall           time.Duration
}

// round opens n sessions with seed turns of history, runs warm turns
// unmeasured, and measures the next turns of all sessions running at once.
func round(cfg Config, open Driver, n, seed, warm, turns int) (s sample, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	ids, sessions := make([]string, n), make([]Session, n)
	for i := range sessions {
		ids[i] = fmt.Sprintf("%d-%d", time.Now().UnixNano(), i)
		if sessions[i], err = open(ids[i], workload.History(seed)); err != nil {
			return s, err
		}
	}
	run := func(from, count int) error {
		errs := make([]error, n)
		var wg sync.WaitGroup
		for i, turn := range sessions {
			wg.Go(func() {
				ctx := WithSession(ctx, ids[i])
				for t := from; t < from+count && errs[i] == nil; t++ {
					held, err := turn(ctx, workload.Text(t))
					if want := 4 * (t + 1); err == nil && held != want {
						err = fmt.Errorf("session holds %d messages, want %d", held, want)
					}
					errs[i] = err
				}
			})
		}
		wg.Wait()
		return errors.Join(errs...)
	}
	if err := run(seed, warm); err != nil {
		return s, err
	}

	before, tools := stats(cfg), toolRuns.Load()
	var m0, m1 runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m0)
	start, began := cpuTime(), time.Now()
	if err := run(seed+warm, turns); err != nil {
		return s, err
	}
	s.cpu, s.wall = cpuTime()-start, time.Since(began)
	runtime.ReadMemStats(&m1)
	s.bytes, s.allocs, s.gcs = m1.TotalAlloc-m0.TotalAlloc, m1.Mallocs-m0.Mallocs, m1.NumGC-m0.NumGC

	runtime.GC()
	runtime.GC() // the second cycle empties sync.Pools
	runtime.ReadMemStats(&m1)
	s.live = m1.HeapAlloc
	runtime.KeepAlive(sessions)

	after := stats(cfg)
	s.Stats = mock.Stats{Attempts: after.Attempts - before.Attempts, Steps: after.Steps - before.Steps,
		BodyBytes: after.BodyBytes - before.BodyBytes}
	tools = toolRuns.Load() - tools
	if want := int64(n * turns); s.Steps != want*workload.StepsPerTurn || tools != want {
		return s, fmt.Errorf("%d turns made %d steps and %d tool runs", want, s.Steps, tools)
	}
	return s, nil
}

func (r *Result) summarize(samples []sample) {
	var attempts, body int64
	var allocs uint64
	var cpu []int64
	for _, s := range samples {
		r.Steps += s.Steps
		r.AllocBytes += s.bytes
		r.CPUSeconds += s.cpu.Seconds()
		r.WallSeconds += s.wall.Seconds()
		r.GCs += s.gcs
		r.LiveHeap = s.live
		attempts += s.Attempts
		body += s.BodyBytes
		allocs += s.allocs
		cpu = append(cpu, s.cpu.Microseconds()/s.Steps)
	}
	slices.Sort(cpu)
	r.CPUPerStepMin, r.CPUPerStep, r.CPUPerStepMax = cpu[0], cpu[len(cpu)/2], cpu[len(cpu)-1]
	r.AttemptsPerStep, r.BodyBytes = attempts/r.Steps, body/attempts
	r.BytesPerStep, r.AllocsPerStep = r.AllocBytes/uint64(r.Steps), allocs/uint64(r.Steps)
	r.PeakRSS = procStatus("VmHWM")
}

func stats(cfg Config) (s mock.Stats) {
	resp, err := cfg.Client.Get(cfg.BaseURL + "/stats")
	check(err)
	defer resp.Body.Close()
	check(json.NewDecoder(resp.Body).Decode(&s))
	return s
}

// cpuTime is the user and system time of this process, GC included.
func cpuTime() time.Duration {
	var ru syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &ru))
	return time.Duration(ru.Utime.Nano() + ru.Stime.Nano())
}

// procStatus returns a size from /proc/self/status in bytes.
func procStatus(field string) int64 {
	status, err := os.ReadFile("/proc/self/status")
	check(err)
	_, rest, _ := strings.Cut(string(status), field+":")
	var kib int64
	_, err = fmt.Sscan(rest, &kib)
	check(err)
	return kib << 10
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
