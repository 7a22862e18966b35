//go:build !linux

package pgtest

import "syscall"

// handOver runs the server as the current user.
func handOver(...string) (*syscall.SysProcAttr, error) { return nil, nil }
