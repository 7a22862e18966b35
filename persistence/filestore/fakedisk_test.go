package filestore

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/quire/quire/persistence/filestore/internal/disk"
)

// sectorSize is tiny, so that small batches and their headers tear too.
const sectorSize = 8

// fakeDisk is a file system that knows what has been synced.
type fakeDisk struct {
	// before is called ahead of each operation, which fails with its error.
	before func(op, path string) error

	mu   sync.Mutex
	root *inode
	open int // files
}

type inode struct {
	entries, syncedEntries map[string]*inode // nil for a file
	data, synced           []byte
	// bound is what the next sync will save. As on Linux, a failed sync drops
	// bytes from it that can still be read.
	bound []byte
}

func newDir() *inode { return &inode{entries: map[string]*inode{}, syncedEntries: map[string]*inode{}} }

func newFakeDisk() *fakeDisk { return &fakeDisk{root: newDir()} }

// onDisk also keeps checkpoints in the foreground and to one log at a time, so that operations come in a fixed order.
func onDisk(d disk.FS) Option {
	return func(s *Store) { s.folder.FS, s.sharing.Syncers, s.sharing.Manual = d, 1, true }
}

// losePower returns the disk after a power loss in which each unsynced sector,
// size and directory entry survives with the given chance.
func (d *fakeDisk) losePower(seed uint64, chance float64) *fakeDisk {
	d.mu.Lock()
	defer d.mu.Unlock()
	random := rand.New(rand.NewPCG(seed, 0))
	survives := func() bool { return random.Float64() < chance }
	seen := map[*inode]*inode{}
	var salvage func(*inode) *inode
	salvage = func(old *inode) *inode {
		if seen[old] != nil {
			return seen[old]
		}
		if old.entries == nil {
			size := len(old.synced)
			if survives() {
				size = len(old.bound)
			} else if survives() && len(old.bound) > size {
				size += random.IntN(len(old.bound) - size)
			}
			data := make([]byte, size)
			copy(data, old.synced)
			for at, end := 0, min(size, len(old.bound)); at < end; at += sectorSize {
				if survives() {
					copy(data[at:], old.bound[at:min(at+sectorSize, end)])
				}
			}
			seen[old] = &inode{data: data, synced: slices.Clone(data), bound: slices.Clone(data)}
			return seen[old]
		}
		dir, names := newDir(), maps.Clone(old.entries)
		maps.Copy(names, old.syncedEntries)
		for _, name := range slices.Sorted(maps.Keys(names)) {
			child := old.syncedEntries[name]
			if survives() {
				child = old.entries[name]
			}
			if child != nil {
				dir.entries[name] = salvage(child)
			}
		}
		dir.syncedEntries = maps.Clone(dir.entries)
		return dir
	}
	return &fakeDisk{root: salvage(d.root)}
}

func (d *fakeDisk) find(path string) *inode {
	node := d.root
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == filepath.Separator }) {
		if node = node.entries[name]; node == nil {
			return nil
		}
	}
	return node
}

func (d *fakeDisk) hook(op, path string) error {
	if d.before == nil {
		return nil
	}
	return d.before(op, path)
}

// at runs an operation on the inode at path.
func (d *fakeDisk) at(op, path string, do func(*inode) error) error {
	if err := d.hook(op, path); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	node := d.find(path)
	if node == nil {
		return fs.ErrNotExist
	}
	return do(node)
}

func (d *fakeDisk) handle(op, path string) (file disk.File, err error) {
	err = d.at(op, path, func(node *inode) error {
		d.open++
		file = fakeFile{d, node, path}
		return nil
	})
	return file, err
}

func (d *fakeDisk) Open(path string) (disk.File, error) { return d.handle("open", path) }
func (d *fakeDisk) Edit(path string) (disk.File, error) { return d.handle("open", path) }

func (d *fakeDisk) add(op, path string, node *inode) error {
	return d.at(op, filepath.Dir(path), func(dir *inode) error {
		if dir.entries[filepath.Base(path)] != nil {
			return fs.ErrExist
		}
		dir.entries[filepath.Base(path)] = node
		return nil
	})
}

func (d *fakeDisk) Create(path string) (disk.File, error) {
	if err := d.add("create", path, &inode{}); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return d.Edit(path)
}

func (d *fakeDisk) Mkdir(path string) error { return d.add("mkdir", path, newDir()) }

func (d *fakeDisk) Stat(path string) (info disk.Info, err error) {
	err = d.at("stat", path, func(node *inode) error {
		info.Size = int64(len(node.data))
		return nil
	})
	return info, err
}

func (d *fakeDisk) Names(dir string, visit func(string)) error {
	var names []string
	err := d.at("names", dir, func(node *inode) error {
		names = slices.Sorted(maps.Keys(node.entries))
		return nil
	})
	for _, name := range names {
		visit(name)
	}
	return err
}

func (d *fakeDisk) Remove(path string) error {
	return d.at("remove", path, func(node *inode) error {
		if len(node.entries) > 0 {
			return fs.ErrExist
		}
		delete(d.find(filepath.Dir(path)).entries, filepath.Base(path))
		return nil
	})
}

func (d *fakeDisk) Rename(from, to string) error {
	return d.at("rename", from, func(node *inode) error {
		d.find(filepath.Dir(to)).entries[filepath.Base(to)] = node
		delete(d.find(filepath.Dir(from)).entries, filepath.Base(from))
		return nil
	})
}

func (d *fakeDisk) Link(from, to string) error {
	var source *inode
	if err := d.at("stat", from, func(node *inode) error { source = node; return nil }); err != nil {
		return err
	}
	return d.add("link", to, source)
}

func (d *fakeDisk) SyncDir(dir string) error {
	return d.at("syncdir", dir, func(node *inode) error {
		node.syncedEntries = maps.Clone(node.entries)
		return nil
	})
}

func (d *fakeDisk) Lock(path string) (io.Closer, error) {
	return io.NopCloser(nil), d.hook("lock", path)
}

type fakeFile struct {
	disk *fakeDisk
	*inode
	path string
}

// locked runs an operation, telling it whether it is to fail.
func (f fakeFile) locked(op string, do func(failure error)) error {
	err := f.disk.hook(op, f.path)
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	do(err)
	return err
}

func resized(data []byte, size int) []byte {
	return append(data[:min(size, len(data))], make([]byte, max(size-len(data), 0))...)
}

func (f fakeFile) ReadAt(p []byte, offset int64) (n int, err error) {
	if failure := f.locked("read", func(error) { n, err = bytes.NewReader(f.data).ReadAt(p, offset) }); failure != nil {
		return 0, failure
	}
	return n, err
}

func (f fakeFile) WriteAt(p []byte, offset int64) (int, error) {
	err := f.locked("write", func(failure error) {
		if failure != nil {
			p = p[:len(p)/2]
		}
		size := max(len(f.data), int(offset)+len(p))
		f.data, f.bound = resized(f.data, size), resized(f.bound, size)
		copy(f.data[offset:], p)
		copy(f.bound[offset:], p)
	})
	return len(p), err
}

func (f fakeFile) Size() (size int64, err error) {
	err = f.locked("stat", func(error) { size = int64(len(f.data)) })
	return size, err
}

func (f fakeFile) Truncate(size int64) error {
	return f.locked("truncate", func(failure error) {
		if failure == nil {
			f.data, f.bound = resized(f.data, int(size)), resized(f.bound, int(size))
		}
	})
}

func (f fakeFile) Sync() error {
	return f.locked("sync", func(failure error) {
		if failure == nil {
			f.synced = slices.Clone(f.bound)
		} else if !errors.Is(failure, errStopped) {
			clear(f.bound[min(len(f.synced), len(f.bound)):])
		}
	})
}

func (f fakeFile) Close() error {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	f.disk.open--
	return nil
}

var (
	errStopped = errors.New("the process has stopped")
	errFull    = errors.New("no space left on device")
)

// stopAt fails everything from the nth operation that changes the disk, counting
// from zero. The result says whether that point has been reached.
func (d *fakeDisk) stopAt(n int) (stopped func() bool) {
	d.before = func(op, _ string) error {
		if !slices.Contains([]string{"open", "stat", "names", "read", "lock"}, op) {
			n--
		}
		if n < 0 {
			return errStopped
		}
		return nil
	}
	return func() bool { return n < 0 }
}

// record returns the operations from now on, each as "op path".
func (d *fakeDisk) record() *[]string {
	var ops []string
	d.before = func(op, path string) error {
		ops = append(ops, op+" "+path)
		return nil
	}
	return &ops
}

// overwrite changes a file behind the store's back.
func (d *fakeDisk) overwrite(path string, data []byte) {
	*d.find(path) = inode{data: slices.Clone(data), synced: slices.Clone(data), bound: slices.Clone(data)}
}
