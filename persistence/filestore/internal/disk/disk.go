// Package disk is the file store's only way to a file system, so that tests
// can put a disk that fails or loses power in its place.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// FS is a file system. A change to a directory is durable after SyncDir.
type FS interface {
	// Open opens a file for reading, and Edit for writing.
	Open(path string) (File, error)
	Edit(path string) (File, error)
	// Create opens a private file for writing, making it if it is missing.
	Create(path string) (File, error)
	Stat(path string) (Info, error)
	// Names visits a directory's entries, in no order and in bounded memory.
	Names(dir string, visit func(name string)) error
	Mkdir(path string) error
	Remove(path string) error
	Rename(from, to string) error
	Link(from, to string) error
	SyncDir(dir string) error
	// Lock takes a lock that ends with the process, or returns [ErrLocked].
	Lock(path string) (io.Closer, error)
}

// File is an open file. A change to its bytes or size is durable after Sync.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
}

// Info describes a file.
type Info struct {
	Size     int64
	Modified time.Time
}

// ErrLocked means that a lock is taken.
var ErrLocked = errors.New("locked")

// OS returns the real file system.
func OS() FS { return osFS{&dirSyncs{sync: syncDir, newest: map[string]*dirSync{}}} }

type osFS struct{ dirs *dirSyncs }

func (osFS) Open(path string) (File, error)   { return open(path, os.O_RDONLY) }
func (osFS) Edit(path string) (File, error)   { return open(path, os.O_WRONLY) }
func (osFS) Create(path string) (File, error) { return open(path, os.O_WRONLY|os.O_CREATE) }
func (osFS) Mkdir(path string) error          { return os.Mkdir(path, 0o700) }
func (osFS) Remove(path string) error         { return os.Remove(path) }
func (osFS) Rename(from, to string) error     { return os.Rename(from, to) }
func (osFS) Link(from, to string) error       { return os.Link(from, to) }

func (osFS) Stat(path string) (Info, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Info{}, err
	}
	return Info{Size: info.Size(), Modified: info.ModTime()}, nil
}

func (osFS) Names(dir string, visit func(string)) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	for {
		names, err := f.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, name := range names {
			visit(name)
		}
	}
}

func (o osFS) SyncDir(dir string) error { return o.dirs.do(dir) }

func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // Windows cannot sync a directory that os.Open opened.
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

func (osFS) Lock(path string) (io.Closer, error) {
	lock := flock.New(path, flock.SetPermissions(0o600))
	taken, err := lock.TryLock()
	if err != nil {
		return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	if !taken {
		return nil, ErrLocked
	}
	return lock, nil
}

type osFile struct{ *os.File }

func open(path string, flag int) (File, error) {
	f, err := openFile(path, flag)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (f osFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }
