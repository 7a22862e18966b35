package filestore

import (
	"context"
	"errors"
	"fmt"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/internal/rules"
)

// Read implements [persistence.Store]. It reads a claimed log from near the
// entry asked for, and any other from its start.
func (s *Store) Read(ctx context.Context, id string, after arena.ID) (persistence.Log, error) {
	ses, err := s.enter(ctx, id)
	if err != nil {
		return persistence.Log{}, err
	}
	defer s.leave(ses)
	found, err := s.find(ses, after)
	switch {
	case isMissing(err) || err == nil && found.end.entries == 0:
		return persistence.Log{}, rules.NoSession(id)
	case err != nil:
		return persistence.Log{}, fmt.Errorf("session %q: %w", id, err)
	case !found.aligned:
		return persistence.Log{}, rules.NoBoundary(id, after)
	}
	frames := found.frames
	if after != 0 && len(frames) < cap(frames)/2 {
		// A short read must not keep the buffer of a long one alive.
		frames = append(rules.Buffer(len(frames)), frames...)
	}
	return persistence.Log{Frames: frames, Len: found.end.entries, Unfinished: found.unfinished, Torn: int64(len(found.torn))}, nil
}

// find reads a log, and looks again if what is wrong with it may not last.
func (s *Store) find(ses *session, after arena.ID) (scan, error) {
	found, err := s.findOnce(ses, after)
	isDamaged := errors.Is(err, persistence.ErrDamaged)
	switch {
	case s.readOnly && isDamaged:
		// The writer may have cut the file and appended to it during the read.
		return s.findOnce(ses, after)
	case !s.readOnly && (isDamaged || len(found.torn) > 0):
		// The disk may have dropped a write that the journal still has.
		if mended, err := s.journal.Mend(ses.id); err != nil {
			return scan{}, err
		} else if mended {
			return s.findOnce(ses, after)
		}
	}
	return found, err
}

func (s *Store) findOnce(ses *session, after arena.ID) (scan, error) {
	if !ses.loaded {
		return s.folder.scan(ses.name, after)
	}
	frames := ses.frames
	ses.frames = nil
	if ses.log.end.entries == 0 || after == 0 && frames != nil {
		return scan{extent: ses.log, frames: frames, aligned: true}, nil
	}
	return s.folder.scanKnown(ses.name, ses.log, after)
}

// scan reads and checks a whole log.
func (f folder) scan(name string, after arena.ID) (scan, error) {
	path := f.logPath(name)
	data, err := f.read(path, 0, toEnd)
	if err == nil && after == 0 {
		if found, sound := scanSound(data); sound {
			return found, nil
		}
		data, err = f.read(path, 0, toEnd)
	}
	if err != nil {
		return scan{}, err
	}
	found, bad := scanLog(data, position{}, 0, after)
	if bad != nil {
		return scan{}, bad.in(path)
	}
	return found, nil
}

// scanKnown reads acknowledged batches, none of which can be torn.
func (f folder) scanKnown(name string, log extent, after arena.ID) (scan, error) {
	path, from := f.logPath(name), log.waypoint(after)
	data, err := f.read(path, from.offset, log.end.offset)
	if isMissing(err) {
		// The session is known to have entries, so this must not pass for its absence.
		return scan{}, fmt.Errorf("%s was moved or removed while it was claimed", path)
	} else if err != nil {
		return scan{}, err
	}
	found, bad := scanLog(data, from, log.salt, after)
	if bad == nil && found.end != log.end {
		bad = &damage{found.end.offset, "an acknowledged batch fails its checksum or is missing"}
	}
	if bad != nil {
		return scan{}, bad.in(path)
	}
	found.extent = log
	return found, nil
}
