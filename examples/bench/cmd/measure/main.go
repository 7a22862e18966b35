// Measure builds the drivers, runs each on every workload, and prints one JSON line per run.
// It is run from the benchmark's folder, on Linux.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quire/quire/examples/bench/harness/bench"
	"github.com/quire/quire/persistence/pgstore/pgtest"
)

type driver struct {
	program, wire string
	store         store
}

// store is where a driver keeps its sessions, as the report names it. The zero store is memory.
type store string

const (
	files    store = "filestore"
	postgres store = "PostgreSQL"
)

var (
	floor = driver{program: "floor", wire: "openai"}
	ours  = []driver{floor, {program: "quire", wire: "openai"}, {program: "quire", wire: "anthropic"}}
	disk  = []driver{{"quire", "openai", files}, {"quire", "anthropic", files}, {"quire", "openai", postgres}}
	peers = []driver{
		{program: "eino", wire: "openai"}, {program: "eino", wire: "anthropic"},
		{program: "fantasy", wire: "openai"}, {program: "fantasy", wire: "anthropic"},
		{program: "openai", wire: "openai"}, {program: "anthropic", wire: "anthropic"},
	}
	durablePeers = []driver{{"dbos", "openai", postgres}}
)

// line is one workload, under one behaviour of the mock, for some drivers.
type line struct {
	failures int
	http2    bool
	flags    string
	drivers  []driver
}

const (
	fleet      = "-mode fleet -sessions 36 -history 333"
	largeFleet = "-mode fleet -sessions 360 -history 64"
)

// durableLines are the workloads that also run on the stores.
func durableLines(peers, durablePeers []driver) []line {
	return []line{
		{flags: fleet, drivers: slices.Concat(ours, disk, durablePeers, peers)},
		{flags: largeFleet, drivers: slices.Concat(ours, disk, durablePeers)},
	}
}

func otherLines(peers []driver) (lines []line) {
	for _, l := range []line{{}, {failures: bench.MaxRetries}, {http2: true}} {
		l.drivers = slices.Concat(ours, peers)
		for _, l.flags = range []string{"-history 100 -rounds 15", "-history 1024 -rounds 5", "-history 10240 -rounds 3", fleet} {
			if isDurable := l.flags == fleet && l.failures == 0 && !l.http2; !isDurable {
				lines = append(lines, l)
			}
		}
	}
	for _, sessions := range []int{36, 3600} {
		lines = append(lines, line{flags: fmt.Sprint("-mode fleet -history 64 -sessions ", sessions), drivers: ours[:2]})
	}
	return lines
}

func main() {
	runs := flag.Int("runs", 3, "how often to go through all workloads")
	alone := flag.Bool("alone", false, "leave the peers out")
	onlyDurable := flag.Bool("durable", false, "run only the two fleets, and of the peers only those that store")
	flag.Parse()
	log.SetFlags(0)
	modules := []string{".", "peers", "fantasy"}
	if *alone {
		modules, peers, durablePeers = modules[:1], nil, nil
	}
	lines := durableLines(nil, durablePeers)
	if !*onlyDurable {
		lines = append(durableLines(peers, durablePeers), otherLines(peers)...)
	}
	if err := run(modules, lines, *runs); err != nil {
		log.Fatal(err)
	}
}

// rig is what all runs share: the folder of the programs, and a database server.
type rig struct {
	bin    string
	server *pgtest.Server
}

func run(modules []string, lines []line, runs int) (err error) {
	var r rig
	if r.bin, err = filepath.Abs("bin"); err != nil {
		return err
	}
	if err = build(r.bin, modules); err != nil {
		return err
	}
	if r.server, err = pgtest.Start(context.Background()); err != nil {
		return err
	}
	for run := 0; run < runs && err == nil; run++ {
		log.Printf("run %d of %d", run+1, runs)
		err = r.measure(os.Stdout, lines)
	}
	return errors.Join(err, r.server.Close())
}

// build leaves the race detector out, whatever GOFLAGS says: it empties every sync.Pool at random, which would blur the figures.
func build(bin string, modules []string) error {
	for _, module := range modules {
		command := exec.Command("go", "-C", module, "build", "-race=false", "-o", bin+"/", "./cmd/...")
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", module, err, output)
		}
	}
	return nil
}

func (r rig) measure(out io.Writer, lines []line) error {
	for _, l := range lines {
		for _, d := range l.drivers {
			result, err := r.run(l, d)
			if err == nil {
				err = json.NewEncoder(out).Encode(result)
			}
			if err != nil {
				return fmt.Errorf("%s -wire %s %s: %w", d.program, d.wire, l.flags, err)
			}
		}
	}
	return nil
}

// run measures one driver against a mock of its own.
func (r rig) run(l line, d driver) (result bench.Result, err error) {
	// Not in the system's temporary folder, which may be in memory, where a sync is free.
	scratch, err := os.MkdirTemp(r.bin, "run")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(scratch)
	var certFlag []string
	if l.http2 {
		certFlag = []string{"-cert", filepath.Join(scratch, "cert.pem")}
	}
	url, stop, err := startMock(r.bin, append(certFlag, "-fail", fmt.Sprint(l.failures)))
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, stop()) }()

	command := exec.Command(filepath.Join(r.bin, d.program), slices.Concat(certFlag, strings.Fields(l.flags), []string{"-url", url, "-wire", d.wire})...)
	switch d.store {
	case files:
		command.Args = append(command.Args, "-data", filepath.Join(scratch, "data"))
	case postgres:
		database, err := r.server.NewDatabase(context.Background())
		if err != nil {
			return result, err
		}
		command.Args = append(command.Args, "-store", database)
	}
	command.Env, command.Stderr = []string{"GOMAXPROCS=2"}, os.Stderr
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, &result)
	}
	if d.store != "" {
		result.Driver += " on " + string(d.store)
	}
	return result, err
}

func startMock(bin string, flags []string) (url string, stop func() error, err error) {
	command := exec.Command(filepath.Join(bin, "upstream"), flags...)
	command.Stderr = os.Stderr
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr, command.Start()); err != nil {
		return "", nil, err
	}
	stop = func() error { return errors.Join(stdin.Close(), command.Wait()) }
	if url, err = bufio.NewReader(stdout).ReadString('\n'); err != nil {
		return "", nil, errors.Join(err, stop())
	}
	return strings.TrimSpace(url), stop, nil
}
