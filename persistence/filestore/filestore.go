// Package filestore keeps sessions in a folder: one append-only, checksummed
// file for each. An append is durable when it returns, and those that come
// together share one sync. One process writes to a folder, so leases last
// [persistence.Forever]; any number may read it.
//
// docs/format.md gives the layout of the folder and of a log.
package filestore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"time"

	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore/internal/disk"
	"github.com/quire/quire/persistence/filestore/internal/index"
	"github.com/quire/quire/persistence/filestore/internal/journal"
	"github.com/quire/quire/persistence/internal/claims"
	"github.com/quire/quire/persistence/internal/rules"
)

// defaultConcurrency is the default of [Concurrency].
const defaultConcurrency = 512

// defaultSharing says when appends share a sync, and how the journal is emptied.
var defaultSharing = journal.Settings{FileSize: 16 << 20, Syncers: 8, Company: 1}

// Store is a [persistence.Store] in a folder.
type Store struct {
	folder   folder
	readOnly bool
	lock     io.Closer
	claims   *claims.Table
	index    *index.Index
	journal  *journal.Journal // nil if readOnly
	sharing  journal.Settings
	busy     chan struct{}
	calls    sync.WaitGroup
	buffers  sync.Pool // of *[]byte, to join a header and its frames for one write

	mu       sync.Mutex // never held during I/O
	closed   bool
	sessions map[string]*session // those that are claimed or in use
	marks    map[string]mark     // mirrors marksDir, unless readOnly
}

var _ persistence.Store = (*Store)(nil)

// Option changes how a folder is opened.
type Option func(*Store)

// ReadOnly opens a folder that another process may be writing to. It takes no
// lock and creates nothing, and every method that would write fails. Such a
// store cannot see claims, so it lists every unfinished session as orphaned.
func ReadOnly() Option { return func(s *Store) { s.readOnly = true } }

// Concurrency bounds the sessions that are at the disk at once, to at least
// one. Each takes a thread and up to two file descriptors; a session that is
// only claimed takes neither. The journal takes up to 10 more descriptors.
// The default is 512.
func Concurrency(sessions int) Option {
	return func(s *Store) { s.busy = make(chan struct{}, max(sessions, 1)) }
}

// Open opens a data folder, making it if need be, and locks it until Close or
// the end of the process. The error is [persistence.ErrHeld] if it is locked
// already, and [persistence.ErrNotFound] if it is missing and [ReadOnly].
func Open(dir string, options ...Option) (*Store, error) {
	if dir == "" {
		return nil, errors.New("the data folder's path is empty")
	}
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("data folder %s: %w", dir, err)
	}
	s := &Store{
		folder:   folder{disk.OS(), root},
		claims:   claims.New(),
		sharing:  defaultSharing,
		busy:     make(chan struct{}, defaultConcurrency),
		buffers:  sync.Pool{New: func() any { return new([]byte) }},
		sessions: map[string]*session{},
	}
	for _, option := range options {
		option(s)
	}
	if err := s.open(); err != nil {
		return nil, fmt.Errorf("data folder %s: %w", root, err)
	}
	s.index = index.New(s.folder, s.folder.path(indexFile), s.readOnly)
	return s, nil
}

type lockedError struct{}

func (lockedError) Error() string { return "it is locked: another process is writing to it" }
func (lockedError) Unwrap() error { return persistence.ErrHeld }

func (s *Store) open() error {
	f := s.folder
	version, err := f.checkFormat()
	if err != nil {
		return err
	}
	if s.readOnly && version > 0 {
		s.folder.FS = anchor(f)
		s.folder.FS, err = journal.View(s.folder, f.path(journalDir))
		return err
	}
	if s.readOnly {
		_, err := f.Stat(f.root)
		if isMissing(err) {
			return persistence.ErrNotFound
		}
		return err
	}
	if err := f.makeRoot(f.root); err != nil {
		return err
	}
	lock, err := f.Lock(f.path(lockFile))
	if errors.Is(err, disk.ErrLocked) {
		return lockedError{}
	} else if err != nil {
		return err
	}
	if err := s.takeOver(); err != nil {
		return errors.Join(err, lock.Close())
	}
	s.lock = lock
	return nil
}

// takeOver takes up what the last writer left in a folder that is now locked.
func (s *Store) takeOver() (err error) {
	if err := s.folder.prepare(); err != nil {
		return err
	}
	s.folder.FS = anchor(s.folder)
	if s.marks, err = s.folder.readMarks(); err != nil {
		return err
	}
	s.journal, err = journal.Open(s.folder, s.folder.path(journalDir), s.sharing)
	return err
}

// Close waits for calls that are at the disk, ends every claim, empties the journal and unlocks the folder.
func (s *Store) Close() error {
	s.mu.Lock()
	wasClosed := s.closed
	s.closed = true
	s.mu.Unlock()
	if wasClosed || s.readOnly {
		return nil
	}
	s.calls.Wait()
	s.mu.Lock()
	sessions := s.sessions
	s.sessions = nil
	s.mu.Unlock()
	s.index.Purge()
	s.index.SaveAll()
	for _, ses := range sessions {
		s.unload(ses)
	}
	return errors.Join(s.journal.Close(), s.lock.Close())
}

// beginCall makes Close wait until the caller is done with s.calls.
func (s *Store) beginCall() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return rules.ErrClosed
	}
	s.calls.Add(1)
	return nil
}

// usable refuses a call on a store that is closed.
func (s *Store) usable(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return rules.ErrClosed
	}
	return ctx.Err()
}

func (s *Store) writable(ctx context.Context) error {
	if s.readOnly {
		return fmt.Errorf("data folder %s is open read-only", s.folder.root)
	}
	return s.usable(ctx)
}

// Renew implements [persistence.Store].
func (s *Store) Renew(ctx context.Context, owner string, _ time.Duration) (time.Duration, error) {
	if err := s.writable(ctx); err != nil {
		return 0, err
	}
	return s.claims.Renew(owner)
}

// Resign implements [persistence.Store].
func (s *Store) Resign(ctx context.Context, owner string) error {
	if err := s.writable(ctx); err != nil {
		return err
	}
	for _, id := range s.claims.Resign(owner) {
		// Entering waits for an append in flight, and leaving unloads.
		ses, err := s.enter(context.WithoutCancel(ctx), id)
		if err != nil {
			return err
		}
		s.leaveAndTidy(ses)
	}
	return nil
}
