//go:build unix

package mcptools

import (
	"fmt"
	"os/exec"
	"sync"
	"syscall"
)

// watchdog waits for its input to end, which happens however we die, and then ends its process group.
const watchdog = `trap '' TERM HUP; read _; kill -s TERM 0; sleep 1; kill -s KILL 0`

// group is a process group of a server, its children and a watchdog. Being apart
// from ours, it does not get the terminal's Ctrl-C.
type group struct {
	mu sync.Mutex
	// leader is the watchdog. Until it is reaped and set to nil, no other group can have its id.
	leader *exec.Cmd
}

func startGroup(server *exec.Cmd) (*group, error) {
	leader := exec.Command("/bin/sh", "-c", watchdog)
	leader.Env, leader.SysProcAttr = environment(nil), &syscall.SysProcAttr{Setpgid: true}
	_, err := leader.StdinPipe() // the command keeps our end open until Wait
	if err == nil {
		err = leader.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the shell that watches over it: %w", err)
	}
	g := &group{leader: leader}
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
	if err := server.Start(); err != nil {
		g.kill()
		return nil, err
	}
	return g, nil
}

func (g *group) terminate() { g.signal(syscall.SIGTERM) }

func (g *group) kill() { g.signal(syscall.SIGKILL) }

func (g *group) signal(signal syscall.Signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.leader == nil {
		return
	}
	_ = syscall.Kill(-g.leader.Process.Pid, signal)
	if signal == syscall.SIGKILL {
		_ = g.leader.Wait()
		g.leader = nil
	}
}
