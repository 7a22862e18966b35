package disk

import (
	"errors"
	"io/fs"
	"syscall"
)

// Sync leaves out the file's times, which fsync would also wait for.
func (f osFile) Sync() error {
	for {
		err := syscall.Fdatasync(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}
