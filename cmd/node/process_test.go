package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quire/quire/door/doortest"
)

// patience bounds every wait. Only a test that fails reaches it.
const patience = 90 * time.Second

// roleVariable makes the test binary act as quire, or as an MCP server.
const roleVariable = "NODE_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "quire":
		main()
	case "stamps":
		serveStamps(os.Args[1])
	case "shop":
		serveShop(os.Args[1])
	default:
		os.Exit(m.Run())
	}
}

// shell starts quire as real processes, in a folder of their own, with none of the caller's keys or settings.
type shell struct {
	t   *testing.T
	dir string
	// env holds NAME=value. The last of a name wins.
	env []string
}

func newShell(t *testing.T) *shell {
	dir := t.TempDir()
	return &shell{t: t, dir: dir, env: []string{
		roleVariable + "=quire", "PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + t.TempDir(),
		"GORACE=atexit_sleep_ms=0", // the race detector would otherwise add a second to each process
	}}
}

// provider starts a strict provider, and points later commands at it.
func (sh *shell) provider(script doortest.Script, options ...doortest.Option) *doortest.Server {
	server := startProvider(sh.t, script, options...)
	sh.env = append(sh.env, "QUIRE_PROVIDER=anthropic", "QUIRE_MODEL=scripted", "QUIRE_BASE_URL="+server.URL)
	return server
}

// startProvider fails the test if the provider refuses any request.
func startProvider(t *testing.T, script doortest.Script, options ...doortest.Option) *doortest.Server {
	server, err := doortest.Start(script, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		server.Close()
		if refusals := server.Refusals(); len(refusals) > 0 {
			t.Errorf("the provider refused: %v", refusals)
		}
	})
	return server
}

// outcome is how a process ended.
type outcome struct {
	code           int
	stdout, stderr string
}

// run waits for a command that has no input.
func (sh *shell) run(args ...string) outcome { sh.t.Helper(); return sh.feed("", args...) }

func (sh *shell) feed(input string, args ...string) outcome {
	sh.t.Helper()
	p := sh.start(args...)
	p.send(input)
	return p.wait()
}

// ok runs a command that must succeed, and returns its standard output.
func (sh *shell) ok(args ...string) string {
	sh.t.Helper()
	got := sh.run(args...)
	if got.code != 0 {
		sh.t.Fatalf("quire %q: %+v", args, got)
	}
	return got.stdout
}

// process is a running command. It is killed when the test ends.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr *capture
	exited         chan struct{}
}

func (sh *shell) start(args ...string) *process {
	sh.t.Helper()
	return sh.launch(exec.Command(testBinary(sh.t), args...))
}

func testBinary(t *testing.T) string {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func (sh *shell) launch(cmd *exec.Cmd) *process {
	sh.t.Helper()
	p := &process{t: sh.t, cmd: cmd, stdout: newCapture(), stderr: newCapture(), exited: make(chan struct{})}
	cmd.Dir, cmd.Env = sh.dir, sh.env
	var err error
	if cmd.Stdin == nil {
		cmd.Stdout, cmd.Stderr = p.stdout, p.stderr
		p.stdin, err = cmd.StdinPipe()
	}
	if err = errors.Join(err, cmd.Start()); err != nil {
		sh.t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	sh.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-p.exited
		if strings.Contains(p.stderr.String(), "DATA RACE") {
			sh.t.Errorf("quire %q:\n%s", cmd.Args[1:], p.stderr)
		}
	})
	return p
}

func (p *process) send(input string) { _, _ = io.WriteString(p.stdin, input) }

func (p *process) signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("signal %v: %v\n%s", signal, err, p.stderr)
	}
}

// wait ends the process's input, and waits for it to exit.
func (p *process) wait() outcome {
	p.t.Helper()
	_ = p.stdin.Close()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("quire %q still runs:\n%s\n%s", p.cmd.Args[1:], p.stdout, p.stderr)
	}
	return outcome{p.cmd.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

// awaitStdout waits for text that comes after whatever was last waited for, and returns all output so far.
func (p *process) awaitStdout(text string) string { p.t.Helper(); return p.await(p.stdout, text) }

func (p *process) awaitStderr(text string) string { p.t.Helper(); return p.await(p.stderr, text) }

func (p *process) await(c *capture, text string) string {
	p.t.Helper()
	timeout := time.After(patience)
	for over := false; ; {
		all := c.String()
		if at := strings.Index(all[c.awaited:], text); at >= 0 {
			c.awaited += at + len(text)
			return all
		}
		if over {
			p.t.Fatalf("quire %q did not print %q:\n%s\n%s", p.cmd.Args[1:], text, p.stdout, p.stderr)
		}
		select {
		case <-c.grew:
		case <-p.exited:
			over = true
		case <-timeout:
			over = true
		}
	}
}

// capture collects one stream of a process.
type capture struct {
	mu      sync.Mutex
	text    bytes.Buffer
	grew    chan struct{}
	awaited int
}

func newCapture() *capture { return &capture{grew: make(chan struct{}, 1)} }

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case c.grew <- struct{}{}:
	default:
	}
	return c.text.Write(p)
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

// decodeLines reads JSON Lines.
func decodeLines[T any](t *testing.T, text string) []T {
	t.Helper()
	var values []T
	for line := range strings.Lines(text) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			t.Fatalf("%v in %q", err, line)
		}
		values = append(values, value)
	}
	return values
}
