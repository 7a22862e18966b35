package mcptools

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// grace is how long a process has to exit: first once its input has ended, then once it was asked to.
const grace = 500 * time.Millisecond

// inherited are the variables that a server gets from us. A list of what to
// withhold would miss the keys that a host keeps under names of its own.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
	"APPDATA", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
}

func environment(extra map[string]string) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(inherited, strings.ToUpper(name))
	})
	for name, value := range extra {
		env = append(env, name+"="+value)
	}
	return env
}

// process is a server's process, as the SDK's Connection. The SDK's own leaves
// a server's children behind, and fails at a stray or oversized line of output.
type process struct {
	cmd           *exec.Cmd
	group         *group
	stdin, stdout *os.File
	lines         *bufio.Reader
	writing       chan struct{} // a lock on stdin that a context can give up on
	exited        chan struct{} // closed once the whole group has been killed
	closing       sync.Once
}

func startProcess(server Server, stderr io.Writer) (_ *process, err error) {
	p := &process{cmd: exec.Command(server.Command, server.Args...), writing: make(chan struct{}, 1), exited: make(chan struct{})}
	defer func() {
		if err != nil {
			_ = errors.Join(p.stdin.Close(), p.stdout.Close())
		}
	}()
	// The pipes are our own, so that Wait cannot close one before its last answer is read.
	var input, output *os.File
	if input, p.stdin, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer input.Close()
	if p.stdout, output, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer output.Close()
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = input, output, stderr
	p.cmd.Env, p.cmd.Dir, p.cmd.WaitDelay = environment(server.Env), server.Dir, grace/5
	if p.group, err = startGroup(p.cmd); err != nil {
		return nil, err
	}
	p.lines = bufio.NewReaderSize(p.stdout, 64<<10)
	go func() {
		_ = p.cmd.Wait()
		p.group.kill()
		_ = p.stdout.SetReadDeadline(time.Now().Add(4 * grace)) // a child that left the group may hold the pipe
		close(p.exited)
	}()
	return p, nil
}

// SessionID implements the SDK's Connection.
func (p *process) SessionID() string { return "" }

// Read implements the SDK's Connection.
func (p *process) Read(context.Context) (jsonrpc.Message, error) {
	message, err := readMessage(p.lines)
	if err != nil && !errors.Is(err, errEndlessLine) {
		return nil, p.whyGone()
	}
	return message, err
}

// Write implements the SDK's Connection. It does not outlast ctx, even if the server reads nothing.
func (p *process) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case p.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	// Half a line would spoil the next, so a line that was begun is finished even if
	// its caller has left. The server may be busy with another session's call.
	written := make(chan error, 1)
	go func() {
		_, err := p.stdin.Write(append(line, '\n'))
		<-p.writing
		written <- err
	}()
	select {
	case err := <-written:
		if err != nil {
			return p.whyGone()
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *process) whyGone() error {
	if within(grace, p.exited) {
		return fmt.Errorf("its process ended (%v)", p.cmd.ProcessState)
	}
	return errors.New("its process closed the connection")
}

// Close implements the SDK's Connection. It returns once the process has ended.
func (p *process) Close() error {
	p.closing.Do(func() {
		_ = p.stdin.Close()
		for _, urge := range []func(){p.group.terminate, p.group.kill} {
			if !within(grace, p.exited) {
				urge()
			}
		}
		<-p.exited
		_ = p.stdout.Close()
	})
	return nil
}

func within(limit time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

// tail keeps the end of a server's standard error, to say why it failed.
type tail struct {
	server Server
	mu     sync.Mutex
	text   []byte
}

const tailSize = 600

func (t *tail) Write(p []byte) (int, error) {
	const kept = 16 * tailSize // more than is shown, so that a key at the cut is still recognised
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[:copy(t.text, t.text[max(len(t.text)-kept, 0):])]
	return len(p), nil
}

// attr is empty, and so not logged, if the server said nothing.
func (t *tail) attr() slog.Attr {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := t.server.redact(strings.TrimSpace(string(t.text)))
	if text == "" {
		return slog.Group("stderr")
	}
	return slog.String("stderr", strings.ToValidUTF8(text[max(len(text)-tailSize, 0):], ""))
}
