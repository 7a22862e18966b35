//go:build !unix

package mcptools

import "os/exec"

// group is only the server's own process on this system.
type group struct{ server *exec.Cmd }

func startGroup(server *exec.Cmd) (*group, error) { return &group{server}, server.Start() }

func (g *group) terminate() { g.kill() }

func (g *group) kill() { _ = g.server.Process.Kill() }
