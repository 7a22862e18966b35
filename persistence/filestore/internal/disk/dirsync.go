package disk

import "sync"

// dirSyncs lets callers that wait for the same directory share a sync.
// Each new session changes two directories, so a burst of them would otherwise sync both once for each.
type dirSyncs struct {
	sync func(dir string) error

	mu     sync.Mutex
	newest map[string]*dirSync // by directory, until it has ended
}

// dirSync is one sync, and all that wait for it.
type dirSync struct {
	started bool // under dirSyncs.mu; a later change to the directory needs another sync
	done    chan struct{}
	err     error // set before done is closed
}

// do returns the result of a sync of dir that started after it was called.
func (d *dirSyncs) do(dir string) error {
	d.mu.Lock()
	before := d.newest[dir]
	if before != nil && !before.started {
		d.mu.Unlock()
		<-before.done
		return before.err
	}
	own := &dirSync{done: make(chan struct{})}
	d.newest[dir] = own
	d.mu.Unlock()

	if before != nil {
		<-before.done
	}
	d.start(own)
	own.err = d.sync(dir)
	d.end(dir, own)
	return own.err
}

func (d *dirSyncs) start(s *dirSync) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s.started = true
}

func (d *dirSyncs) end(dir string, s *dirSync) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.newest[dir] == s {
		delete(d.newest, dir)
	}
	close(s.done)
}
