//go:build unix

package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	// prompt ends a question. What follows it on the page is typed.
	prompt = "[y/n] "
	// patience allows for a build with an empty cache.
	patience = 5 * time.Minute
)

var (
	pidLine  = regexp.MustCompile(`^process (\d+)$`)
	testTime = regexp.MustCompile(`\d+\.\d+s$`)
)

// terminal holds a running command to the output that the page shows.
type terminal struct {
	t         *testing.T
	cmd       *exec.Cmd
	keyboard  io.Writer
	screen    *bufio.Reader
	wasKilled bool
	// pid is the id that the program has printed, and shownPID the one that stands for it on the page.
	pid, shownPID string
}

func startInTerminal(t *testing.T, cmd *exec.Cmd) *terminal {
	keyboard, err := cmd.StdinPipe()
	must(t, err)
	screen, output, err := os.Pipe()
	must(t, err)
	defer output.Close()
	must(t, screen.SetReadDeadline(time.Now().Add(patience)))
	cmd.Stdout, cmd.Stderr = output, output

	// A failed test must also end the program that go run has started.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // expectEnd has checked it, or the test has failed
		screen.Close()
	})
	return &terminal{t: t, cmd: cmd, keyboard: keyboard, screen: bufio.NewReader(screen)}
}

// expect reads the next line. If that is a question, it types the page's answer.
func (term *terminal) expect(want string) {
	got, err := term.readLine()
	if err != nil {
		term.t.Fatalf("%s: got %q and then %v, but the page shows %q", term.cmd, got, err, want)
	}
	if answer, ok := strings.CutPrefix(want, got); ok && strings.HasSuffix(got, prompt) {
		_, err := io.WriteString(term.keyboard, answer+"\n")
		must(term.t, err)
		return
	}
	if printed, shown := pidLine.FindStringSubmatch(got), pidLine.FindStringSubmatch(want); printed != nil && shown != nil {
		term.pid, term.shownPID = printed[1], shown[1]
		return
	}
	if normalise(got) != normalise(want) {
		term.t.Fatalf("%s: got %q, but the page shows %q", term.cmd, got, want)
	}
}

// normalise takes out the widths of tabs, and the time that go test took.
func normalise(line string) string {
	return testTime.ReplaceAllString(strings.Join(strings.Fields(line), " "), "")
}

func (term *terminal) readLine() (string, error) {
	var line strings.Builder
	for !strings.HasSuffix(line.String(), prompt) {
		b, err := term.screen.ReadByte()
		if err != nil || b == '\n' {
			return line.String(), err
		}
		line.WriteByte(b)
	}
	return line.String(), nil
}

// expectEnd checks that the command prints nothing more, and succeeds unless it was killed.
func (term *terminal) expectEnd() {
	if line, err := term.readLine(); line != "" || !errors.Is(err, io.EOF) {
		term.t.Fatalf("%s: got %q (%v) after the last line that the page shows", term.cmd, line, err)
	}
	if err := term.cmd.Wait(); (err != nil) != term.wasKilled {
		term.t.Fatalf("%s: it ended with %v; killed: %t", term.cmd, err, term.wasKilled)
	}
}

func (term *terminal) withRealPID(command string) string {
	if term.pid == "" || command != "kill -9 "+term.shownPID {
		term.t.Fatalf("%q does not name the running program", command)
	}
	return "kill -9 " + term.pid
}
