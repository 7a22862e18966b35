package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/quire/quire/door/doortest"
)

// onTerminal starts a command on a pseudo-terminal. What the terminal shows is the process's stdout.
func (sh *shell) onTerminal(args ...string) *process {
	sh.t.Helper()
	check := func(err error) {
		if err != nil {
			sh.t.Fatal(err)
		}
	}
	user, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	check(err)
	sh.t.Cleanup(func() { _ = user.Close() })
	check(unix.IoctlSetPointerInt(int(user.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(user.Fd()), unix.TIOCGPTN)
	check(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	check(err)
	defer terminal.Close()

	cmd := exec.Command(testBinary(sh.t), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = terminal, terminal, terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p := sh.launch(cmd)
	drained, exited := make(chan struct{}), p.exited
	go func() {
		_, _ = io.Copy(p.stdout, user)
		<-exited
		close(drained)
	}()
	shown := *p
	shown.stdin, shown.exited = keys{user}, drained
	return &shown
}

// keys ends its input as a person does.
type keys struct{ io.Writer }

func (k keys) Close() error {
	_, err := io.WriteString(k, "\x04")
	return err
}

func TestNoTextCanControlTheTerminal(t *testing.T) {
	const hostile = "a\x1b]0;title\a\x1b[2J\u009b31m\r\b\u202ez"
	sh := newShell(t)
	sh.env = append(sh.env, "QUIRE_SESSION=s")
	sh.provider(doortest.Sequence(
		doortest.Reply{Reasoning: hostile, Text: hostile, Chunk: 1, Calls: []doortest.Call{{Name: "missing", Arguments: `{"a":"` + "\u009b2J" + `"}`}}},
		doortest.Say(hostile),
	))
	ours := regexp.MustCompile("\x1b\\[[0-9]+m|\r\n")
	for _, args := range [][]string{{"run", "hi"}, {"run", "hi", "--json"}, {"inspect"}, {"export"}} {
		got := sh.onTerminal(args...).wait()
		shown := ours.ReplaceAllString(got.stdout, "")
		if got.code != 0 || strings.ContainsAny(shown, "\x1b\a\u009b\r\b\u202e") || !strings.Contains(shown, `\u001b[2J\u009b31m`) {
			t.Errorf("%q showed %q", args, got.stdout)
		}
	}
}

func TestChatOnATerminal(t *testing.T) {
	sh := newShell(t)
	sh.provider(func(r doortest.Request) doortest.Reply {
		if r.Last().Text == "fail" {
			return doortest.Reply{Fault: doortest.HTTPError(doortest.Quota)}
		}
		return obedient(r)
	})
	p := sh.onTerminal("chat", "--session", "s", "--mcp", sh.stamps())
	prompt := func(text string) {
		p.awaitStdout("\n> ")
		p.send(text + "\n")
	}
	prompt("fail")
	p.awaitStdout("quota")
	prompt(`call stamp {"letter":"a","block":true}`)
	p.awaitStdout("→ stamp")
	p.send("\x03") // goes to our whole process group, which the server is not in
	p.awaitStdout("cancelled")
	prompt(`call stamp {"letter":"b"}`)
	p.awaitStdout("← stamped b")
	p.awaitStdout("\n> ")
	if got := p.wait(); got.code != 0 || strings.Contains(got.stdout, "was lost") {
		t.Errorf("got %+v", got)
	}
}

func TestALineThatTheTerminalHasCutIsNotSent(t *testing.T) {
	sh := newShell(t)
	sh.provider(obedient)
	p := sh.onTerminal("chat", "--session", "s")
	p.awaitStdout("\n> ")
	p.send(strings.Repeat("a", 5000) + "\n")
	p.awaitStdout("not sent")
	p.send("short\n")
	p.awaitStdout("heard: short")
	p.wait()
	sh.holds("s", "short", "heard: short")
}

func TestRunAsksForApprovalOnATerminal(t *testing.T) {
	sh := newShell(t)
	sh.provider(obedient)
	p := sh.onTerminal("run", `call stamp {"letter":"a"}`, "--mcp", sh.stamps(), "--needs-approval", "*")
	p.awaitStdout("Allow?")
	p.send("y\n")
	if got := p.wait(); got.code != 0 || sh.stamped() != "a" {
		t.Errorf("got %+v", got)
	}
}

func TestImportShowsProgressOnlyOnATerminal(t *testing.T) {
	sh := newShell(t)
	sh.history("rows.jsonl", 100, 1000)
	wantText(t, sh.onTerminal("import", "rows.jsonl").wait().stdout, "█ 100% of", "storing 200 rows", "imported 200 rows")
	if got := sh.run("import", "rows.jsonl"); got.code != 0 || got.stderr != "" {
		t.Errorf("got %+v", got)
	}
}
