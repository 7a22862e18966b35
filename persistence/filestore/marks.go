package filestore

import (
	"context"
	"errors"

	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore/internal/disk"
)

// A mark is an empty file that says that a session may be unfinished. It is
// made durable before the first append of a claim, and removed when the claim
// ends with the session finished. So turns cost no extra sync, a session
// without a mark is known to be finished, and a crash leaves only the marked
// logs to look at, once.
type mark uint8

const (
	unmarked       mark = iota
	markUnchecked       // left by another process; the log has not been read
	markFinished        // the mark goes when the claim ends
	markUnfinished      // the mark outlives the claim
	markDamaged         // a claim has reported damage, so waking the session is no use
)

func (f folder) readMarks() (map[string]mark, error) {
	names, err := f.names(f.path(marksDir))
	if err != nil {
		return nil, err
	}
	marks := map[string]mark{}
	for _, name := range names {
		id, err := f.idOf(name)
		if err != nil {
			return nil, err
		}
		if id != "" {
			marks[id] = markUnchecked
		}
	}
	return marks, nil
}

func (s *Store) markOf(id string) mark {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.marks[id]
}

func (s *Store) setMark(id string, m mark) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m == unmarked {
		delete(s.marks, id)
	} else {
		s.marks[id] = m
	}
}

// noteState records what the log of a session says, if it is marked.
func (s *Store) noteState(id string, unfinished bool) {
	switch {
	case s.markOf(id) == unmarked:
	case unfinished:
		s.setMark(id, markUnfinished)
	default:
		s.setMark(id, markFinished)
	}
}

func (s *Store) noteFailedClaim(ses *session, err error) {
	switch {
	case ses.loaded || s.markOf(ses.id) == unmarked:
	case errors.Is(err, persistence.ErrDamaged), errors.Is(err, persistence.ErrTooNew):
		s.setMark(ses.id, markDamaged)
	default:
		s.setMark(ses.id, markUnchecked)
	}
}

func (s *Store) ensureMark(ses *session) error {
	if s.markOf(ses.id) != unmarked {
		return nil
	}
	file, err := s.folder.Create(s.folder.path(marksDir, ses.name))
	if err != nil {
		return err
	}
	if err := errors.Join(file.Close(), s.folder.SyncDir(s.folder.path(marksDir))); err != nil {
		return err
	}
	s.setMark(ses.id, markFinished)
	return nil
}

// removeMark needs no sync and cannot fail: a mark that stays costs one look at the log.
func (s *Store) removeMark(ses *session) {
	if s.markOf(ses.id) != unmarked {
		_ = s.folder.Remove(s.folder.path(marksDir, ses.name))
		s.setMark(ses.id, unmarked)
	}
}

// syncIfUnchecked makes a log durable before anything relies on it: a process
// that was killed may have written its last batch without syncing it.
func (s *Store) syncIfUnchecked(ses *session) error {
	if m := s.markOf(ses.id); m != markUnchecked && m != markDamaged {
		return nil
	}
	return s.folder.edit(ses.path, func(log disk.File) error { return s.journal.SyncLog(ses.id, log) })
}

// checkMark reads the log behind an unchecked mark, and reports whether it is
// unfinished. One that cannot be read counts as such, so that the claim that
// follows reports why.
func (s *Store) checkMark(ctx context.Context, id string) (bool, error) {
	ses, err := s.enter(ctx, id)
	if err != nil {
		return false, err
	}
	defer s.leave(ses)
	if m := s.markOf(id); m != markUnchecked && !s.readOnly {
		return m >= markUnfinished, nil
	}
	found, err := s.folder.scan(ses.name, 0)
	if err != nil && !isMissing(err) {
		return true, nil
	}
	switch {
	case s.readOnly:
	case isMissing(err):
		s.removeMark(ses)
	case s.syncIfUnchecked(ses) != nil: // the next look tries again
	case found.unfinished:
		s.setMark(id, markUnfinished)
	default:
		s.removeMark(ses)
	}
	return found.unfinished, nil
}
