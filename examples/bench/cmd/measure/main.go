// Measure builds the drivers, runs each on every workload, and prints one JSON line per run.
// It is run from the benchmark's folder, on Linux.
package main

import (
	"bufio"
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
)

type driver struct {
	program, wire string
	onDisk        bool
}

var (
	floor = driver{program: "floor", wire: "openai"}
	ours  = []driver{floor, {program: "quire", wire: "openai"}, {program: "quire", wire: "anthropic"}}
	disk  = []driver{{"quire", "openai", true}, {"quire", "anthropic", true}}
	peers = []driver{
		{program: "eino", wire: "openai"}, {program: "eino", wire: "anthropic"},
		{program: "fantasy", wire: "openai"}, {program: "fantasy", wire: "anthropic"},
		{program: "openai", wire: "openai"}, {program: "anthropic", wire: "anthropic"},
	}
)

// line is one workload, under one behaviour of the mock, for some drivers.
type line struct {
	failures int
	http2    bool
	flags    string
	drivers  []driver
}

const fleet = "-mode fleet -sessions 36 -history 333"

func matrix(peers []driver) (lines []line) {
	for _, l := range []line{{}, {failures: bench.MaxRetries}, {http2: true}} {
		for _, l.flags = range []string{"-history 100 -rounds 15", "-history 1024 -rounds 5", "-history 10240 -rounds 3", fleet} {
			if l.drivers = slices.Concat(ours, peers); l.flags == fleet && l.failures == 0 && !l.http2 {
				l.drivers = slices.Concat(ours, disk, peers)
			}
			lines = append(lines, l)
		}
	}
	for _, sessions := range []int{36, 360, 3600} {
		lines = append(lines, line{flags: fmt.Sprint("-mode fleet -history 64 -sessions ", sessions), drivers: ours[:2]})
	}
	return lines
}

func main() {
	runs := flag.Int("runs", 3, "how often to go through all workloads")
	alone := flag.Bool("alone", false, "leave the peers out")
	flag.Parse()
	log.SetFlags(0)
	modules, lines := []string{".", "peers", "fantasy"}, matrix(peers)
	if *alone {
		modules, lines = modules[:1], matrix(nil)
	}
	bin, err := filepath.Abs("bin")
	if err == nil {
		err = build(bin, modules)
	}
	for run := 0; run < *runs && err == nil; run++ {
		log.Printf("run %d of %d", run+1, *runs)
		err = measure(os.Stdout, bin, lines)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func build(bin string, modules []string) error {
	for _, module := range modules {
		if output, err := exec.Command("go", "-C", module, "build", "-o", bin+"/", "./cmd/...").CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", module, err, output)
		}
	}
	return nil
}

func measure(out io.Writer, bin string, lines []line) error {
	for _, l := range lines {
		for _, d := range l.drivers {
			result, err := l.run(bin, d)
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
func (l line) run(bin string, d driver) (result bench.Result, err error) {
	// Not in the system's temporary folder, which may be in memory, where a sync is free.
	scratch, err := os.MkdirTemp(bin, "run")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(scratch)
	var certFlag []string
	if l.http2 {
		certFlag = []string{"-cert", filepath.Join(scratch, "cert.pem")}
	}
	url, stop, err := startMock(bin, append(certFlag, "-fail", fmt.Sprint(l.failures)))
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, stop()) }()

	command := exec.Command(filepath.Join(bin, d.program), slices.Concat(certFlag, strings.Fields(l.flags), []string{"-url", url, "-wire", d.wire})...)
	if d.onDisk {
		command.Args = append(command.Args, "-data", filepath.Join(scratch, "data"))
	}
	command.Env, command.Stderr = []string{"GOMAXPROCS=2"}, os.Stderr
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, &result)
	}
	if d.onDisk {
		result.Driver += " on filestore"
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
