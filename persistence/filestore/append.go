package filestore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore/internal/disk"
	"github.com/quire/quire/persistence/filestore/internal/index"
	"github.com/quire/quire/persistence/filestore/internal/journal"
	"github.com/quire/quire/persistence/internal/rules"
)

// maxPooled is the largest write buffer that is used again.
const maxPooled = 256 << 10

// maxCopied is the largest batch that takes only one write.
const maxCopied = 1 << 20

// Append implements [persistence.Store], with one data sync, which it shares with other appends that wait.
// Once it is at the disk, ctx no longer stops it.
func (s *Store) Append(ctx context.Context, claim persistence.Claim, batch persistence.Batch) error {
	if err := rules.CheckBatch(batch); err != nil {
		return err
	}
	ses, err := s.enterToWrite(ctx, claim.Session)
	if err != nil {
		return err
	}
	defer s.leave(ses)
	if err := s.claims.Check(claim); err != nil {
		return err
	}
	if ses.log.end.entries != batch.After {
		return s.checkRepeat(ses, batch)
	}
	if err := s.append(ses, batch); err != nil {
		return fmt.Errorf("appending to session %q: %w", ses.id, err)
	}
	return nil
}

// checkRepeat refuses a batch that does not continue its log, unless it is the log's last.
// That one is durable already, since a failed append is always taken back.
func (s *Store) checkRepeat(ses *session, batch persistence.Batch) error {
	have := ses.log.end.entries
	if rules.MayRepeat(have, batch) && ses.log.unfinished == batch.Unfinished {
		last, err := s.folder.scanKnown(ses.name, ses.log, batch.After)
		if err != nil {
			return fmt.Errorf("appending to session %q: %w", ses.id, err)
		}
		if bytes.Equal(last.frames, batch.Frames) {
			return nil
		}
	}
	return rules.WrongLength(ses.id, have, batch.After)
}

func (s *Store) append(ses *session, batch persistence.Batch) error {
	if err := rules.CheckRoom(ses.log.end.offset, batch); err != nil {
		return err
	}
	if err := s.cutBack(ses); err != nil {
		return err
	}
	if err := s.ensureMark(ses); err != nil {
		return err
	}
	pooled := s.buffers.Get().(*[]byte)
	defer s.buffers.Put(pooled)
	// The start of a large batch goes with its header, and the rest is written from where it is.
	copied := min(len(batch.Frames), maxCopied)
	buf := slices.Grow((*pooled)[:0], maxFileHeaderSize+maxBatchHeaderSize+copied)
	if cap(buf) <= maxPooled {
		*pooled = buf
	}

	log := ses.log
	if log.end.entries == 0 {
		header := fileHeader{salt: rand.Uint32(), id: ses.id}
		buf = header.appendTo(buf)
		log = extent{salt: header.salt, end: position{offset: int64(header.size())}}
	}
	buf, end := appendBatchHeader(buf, log.salt, log.end, batch)
	if err := s.write(ses, append(buf, batch.Frames[:copied]...), batch.Frames[copied:]); err != nil {
		return errors.Join(err, s.cutBack(ses))
	}
	log.advance(end, batch.Unfinished)
	ses.log, ses.frames, ses.excess = log, nil, false
	s.noteState(ses.id, batch.Unfinished)
	s.index.Put(entryAfter(ses, batch))
	return nil
}

// entryAfter describes a session to which a batch has just been added.
func entryAfter(ses *session, batch persistence.Batch) index.Entry {
	entry := index.Unindexed(ses.id, ses.log.end.offset)
	if batch.Summary != nil {
		entry.Indexed, entry.Len, entry.Summary = true, ses.log.end.entries, *batch.Summary
		entry.Updated, entry.Unfinished = time.Now(), batch.Unfinished
	}
	return entry
}

// write puts data and then rest at the end of the log, durably. It sets ses.excess once the file may have changed.
func (s *Store) write(ses *session, data, rest []byte) error {
	path, end := ses.path, ses.log.end
	if end.entries == 0 {
		ses.excess = true
		return s.folder.publish(path, data, rest)
	}
	return s.folder.edit(path, func(file disk.File) error {
		size, err := file.Size()
		if err != nil {
			return err
		}
		if size != end.offset {
			return (&damage{min(size, end.offset), "something else changed the file while it was claimed"}).in(path)
		}
		ses.excess = true
		if _, err := file.WriteAt(data, end.offset); err != nil {
			return err
		}
		if len(rest) == 0 {
			return s.journal.Commit(file, journal.Record{ID: ses.id, Salt: ses.log.salt, Offset: end.offset, Data: data})
		}
		if _, err := file.WriteAt(rest, end.offset+int64(len(data))); err != nil {
			return err
		}
		return s.journal.SyncLog(ses.id, file)
	})
}
