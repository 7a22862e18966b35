package filestore

import (
	"context"
	"fmt"
	"sync"

	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore/internal/index"
	"github.com/quire/quire/persistence/internal/rules"
)

// session is the state of a session that is claimed or in use. All work on
// its files happens between enter and leave, one call at a time.
type session struct {
	id    string
	users int // under Store.mu

	mu     sync.Mutex
	name   string
	path   string // of the log
	loaded bool   // log is what has been acknowledged
	log    extent // valid if loaded
	excess bool   // a failed append may have left bytes after log.end
	frames []byte // what Claim read, until the Read that follows takes it
}

func (s *Store) enter(ctx context.Context, id string) (*session, error) {
	if err := rules.CheckCall(ctx, id); err != nil {
		return nil, err
	}
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return nil, rules.ErrClosed
	}
	ses := s.sessions[id]
	if ses == nil {
		name := fileName(id)
		ses = &session{id: id, name: name, path: s.folder.logPath(name)}
		s.sessions[id] = ses
	}
	ses.users++
	s.calls.Add(1)
	s.mu.Unlock()

	ses.mu.Lock()
	s.busy <- struct{}{}
	return ses, nil
}

func (s *Store) enterToWrite(ctx context.Context, id string) (*session, error) {
	if err := s.writable(ctx); err != nil {
		return nil, err
	}
	return s.enter(ctx, id)
}

// leave forgets a session that nobody holds or uses.
func (s *Store) leave(ses *session) {
	s.exit(ses)
	s.calls.Done()
}

// leaveAndTidy is leave for a call that may have added to the index's journal.
// A rewrite of the index holds up this call, but not its session.
func (s *Store) leaveAndTidy(ses *session) {
	s.exit(ses)
	s.index.Tidy()
	s.calls.Done()
}

func (s *Store) exit(ses *session) {
	if ses.loaded && !s.claims.Held(ses.id) {
		s.unload(ses)
	}
	<-s.busy
	s.mu.Lock()
	if ses.users--; ses.users == 0 && !ses.loaded {
		delete(s.sessions, ses.id)
	}
	s.mu.Unlock()
	ses.mu.Unlock()
}

// unload keeps a session whose failed append cannot be taken back yet, because
// only memory knows where its acknowledged bytes end.
func (s *Store) unload(ses *session) {
	ses.frames = nil
	if s.cutBack(ses) != nil {
		return
	}
	// A reader in another process takes a session without a mark to be in the index.
	s.index.Save(ses.id)
	if !ses.log.unfinished {
		s.removeMark(ses)
	}
	ses.loaded, ses.log = false, extent{}
}

// cutBack removes what a failed append left. Syncing it instead would not do:
// after a failed sync, the kernel may count pages as written that are not.
func (s *Store) cutBack(ses *session) error {
	if !ses.excess {
		return nil
	}
	if err := s.cut(ses, ses.log.end); err != nil {
		return fmt.Errorf("cutting the log back: %w", err)
	}
	ses.excess = false
	return nil
}

// cut durably shortens or removes a log, and leaves nothing in the journal that could bring the rest back.
func (s *Store) cut(ses *session, end position) error {
	if end.entries == 0 {
		// The file goes first, so that even a log that cannot be synced can be deleted.
		if err := s.folder.removeFile(ses.path); err != nil {
			return err
		}
		return s.journal.Forget(ses.id)
	}
	if err := s.journal.Forget(ses.id); err != nil {
		return err
	}
	return s.folder.truncate(ses.path, end.offset)
}

// Claim implements [persistence.Store]. It checks the whole log, and keeps the
// frames for the Read that follows. A torn tail is moved to a side file.
func (s *Store) Claim(ctx context.Context, id, owner string) (persistence.Claim, error) {
	ses, err := s.enterToWrite(ctx, id)
	if err != nil {
		return persistence.Claim{}, err
	}
	defer s.leave(ses)
	claim, err := s.claims.Claim(id, owner)
	if err != nil {
		return persistence.Claim{}, err
	}
	if claim.Repair, err = s.load(ses); err != nil {
		s.claims.Release(claim)
		s.noteFailedClaim(ses, err)
		return persistence.Claim{}, fmt.Errorf("session %q: %w", id, err)
	}
	return claim, nil
}

func (s *Store) load(ses *session) (repair string, err error) {
	if err := s.index.Load(); err != nil {
		return "", err
	}
	if err := s.cutBack(ses); err != nil {
		return "", err
	}
	ses.loaded, ses.log, ses.frames = false, extent{}, nil
	found, err := s.find(ses, 0)
	if isMissing(err) {
		s.removeMark(ses)
		ses.loaded = true
		return "", nil
	} else if err != nil {
		return "", err
	}
	if err := s.syncIfUnchecked(ses); err != nil {
		return "", err
	}
	// Trimming can uncover an unfinished batch, so the mark comes first.
	if found.unfinished {
		if err := s.ensureMark(ses); err != nil {
			return "", err
		}
	}
	if len(found.torn) > 0 || found.end.entries == 0 {
		if repair, err = s.trim(ses, found); err != nil {
			return "", err
		}
	}
	if found.end.entries > 0 {
		ses.log, ses.frames = found.extent, found.frames
	}
	ses.loaded = true
	s.noteState(ses.id, found.unfinished)
	return repair, nil
}

// trim moves a torn tail to a side file, and says so. It leaves the
// session unindexed: the tail may once have been a batch that the index describes.
func (s *Store) trim(ses *session, found scan) (string, error) {
	if err := s.index.Erase(ses.id); err != nil {
		return "", err
	}
	side, err := s.folder.keepTorn(ses.name, found)
	if err != nil {
		return "", err
	}
	if err := s.cut(ses, found.end); err != nil {
		return "", err
	}
	size := found.end.offset
	if found.end.entries == 0 {
		size = index.Gone
	}
	s.index.Put(index.Unindexed(ses.id, size))
	return fmt.Sprintf("trimmed a torn tail of %d bytes at offset %d of %s, and kept it in %s",
		len(found.torn), found.end.offset, ses.path, side), nil
}

// keepTorn copies a log's torn tail to a side file, and returns its path.
func (f folder) keepTorn(name string, found scan) (string, error) {
	side := f.path(tornDir, name, fmt.Sprintf("%d-%08x", found.end.offset, checksum(0, found.torn)))
	if err := f.makeDir(f.path(tornDir, name)); err != nil {
		return "", err
	}
	return side, f.publish(side, found.torn)
}

// Release implements [persistence.Store].
func (s *Store) Release(ctx context.Context, claim persistence.Claim) error {
	ses, err := s.enterToWrite(context.WithoutCancel(ctx), claim.Session)
	if err != nil {
		return err
	}
	defer s.leaveAndTidy(ses)
	s.claims.Release(claim)
	return nil
}

// Delete implements [persistence.Store]. The log goes before the blobs, so that an
// interruption never leaves one that names a missing blob.
func (s *Store) Delete(ctx context.Context, claim persistence.Claim) error {
	ses, err := s.enterToWrite(ctx, claim.Session)
	if err != nil {
		return err
	}
	defer s.leaveAndTidy(ses)
	if err := s.claims.Check(claim); err != nil {
		return err
	}
	if err := s.remove(ses); err != nil {
		return fmt.Errorf("deleting session %q: %w", ses.id, err)
	}
	s.claims.Release(claim)
	return nil
}

func (s *Store) remove(ses *session) error {
	// What describes the log goes first, since nothing would lead to it afterwards.
	if err := s.index.Erase(ses.id); err != nil {
		return err
	}
	if err := s.folder.removeFile(s.folder.path(statusDir, ses.name)); err != nil {
		return err
	}
	// From here the log counts as gone, and removing its file is retried like any cut.
	ses.loaded, ses.log, ses.frames, ses.excess = true, extent{}, nil, true
	s.index.Put(index.Unindexed(ses.id, index.Gone))
	s.noteState(ses.id, false)
	if err := s.cutBack(ses); err != nil {
		return err
	}
	if err := s.folder.removeDir(s.folder.path(blobsDir, ses.name)); err != nil {
		return err
	}
	return s.folder.removeDir(s.folder.path(tornDir, ses.name))
}
