package pgstore

import (
	"context"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/internal/rules"
)

func checksum(frames []byte) int64 {
	return int64(crc32.Checksum(frames, crc32.MakeTable(crc32.Castagnoli)))
}

// appending is a batch on its way to the server.
type appending struct {
	claim    persistence.Claim
	batch    persistence.Batch
	checksum int64
	filing   filing
}

func newAppending(claim persistence.Claim, batch persistence.Batch) *appending {
	return &appending{claim, batch, checksum(batch.Frames), filingOf(batch.Summary)}
}

// Append implements [persistence.Store]. Appends that come while others are
// at the server share one round trip and one transaction.
func (s *Store) Append(ctx context.Context, claim persistence.Claim, batch persistence.Batch) error {
	if err := rules.CheckCall(ctx, claim.Session); err != nil {
		return err
	}
	if err := rules.CheckBatch(batch); err != nil {
		return err
	}
	a := newAppending(claim, batch)
	if len(batch.Frames) > maxGroupBytes {
		return s.appendAlone(ctx, a)
	}
	if first := s.groups.lead(); first != nil {
		defer s.groups.end(first)
		return s.appendAlone(ctx, a)
	}
	stored, err := s.appendInGroup(ctx, a)
	if err != nil {
		return fmt.Errorf("appending to session %q: %w", claim.Session, err)
	}
	if stored {
		return nil
	}
	return s.appendAlone(ctx, a)
}

// appendAlone waits for the session's row, knows a repeat, and says why a batch is refused.
func (s *Store) appendAlone(ctx context.Context, a *appending) error {
	var had pgtype.Int8
	call, err := s.appendCall(ctx, a)
	if err == nil {
		err = s.run(ctx, dataLane, call, &had)
	}
	switch {
	case err != nil:
		return fmt.Errorf("appending to session %q: %w", a.claim.Session, err)
	case !had.Valid:
		return rules.StaleClaim(a.claim)
	case had.Int64 != int64(a.batch.After):
		return rules.WrongLength(a.claim.Session, arena.ID(had.Int64), a.batch.After)
	}
	return nil
}

// appendCall returns the statement that appends a batch, having sent a large one ahead.
func (s *Store) appendCall(ctx context.Context, a *appending) (statement, error) {
	claim, batch, f := a.claim, a.batch, a.filing
	call := sql(`CALL quire.append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`, claim.Session, claim.Owner, int64(claim.Epoch),
		int64(batch.After), int64(batch.Count), batch.Unfinished, a.checksum, batch.Frames, f.summary, f.terms, f.keys)
	if len(batch.Frames) <= maxParameter {
		return call, nil
	}
	// Each try of one batch has the same name, so that failures leave one parcel at most.
	parcel := fmt.Sprintf("batch-%d-%d-%d", claim.Epoch, batch.After, a.checksum)
	call.text, call.args[8-1] = strings.Replace(call.text, "$8", "quire.unpack_parcel($8)", 1), parcel
	return call, s.streamParcel(ctx, parcel, batch.Frames)
}

// Delete implements [persistence.Store], in one transaction.
func (s *Store) Delete(ctx context.Context, claim persistence.Claim) error {
	if err := rules.CheckCall(ctx, claim.Session); err != nil {
		return err
	}
	var deleted bool
	if err := s.run(ctx, dataLane, sql(`CALL quire.delete($1, $2, $3)`, claim.Session, claim.Owner, int64(claim.Epoch)), &deleted); err != nil {
		return fmt.Errorf("deleting session %q: %w", claim.Session, err)
	}
	if !deleted {
		return rules.StaleClaim(claim)
	}
	return nil
}

// readLog is one statement, so its rows are one snapshot. If no batch
// qualifies, it returns an empty one at the end of the log.
const readLog = `
	SELECT s.entries, s.size, s.unfinished,
		coalesce(b.after, s.entries), coalesce(b.start, s.size), coalesce(b.checksum, 0), b.frames
	FROM quire.sessions s LEFT JOIN quire.batches b ON b.session = s.key AND b.after >= $2
	WHERE s.id = $1 AND s.entries > 0 ORDER BY b.after`

// Read implements [persistence.Store].
func (s *Store) Read(ctx context.Context, session string, after arena.ID) (persistence.Log, error) {
	if err := rules.CheckCall(ctx, session); err != nil {
		return persistence.Log{}, err
	}
	var (
		log                               persistence.Log
		entries, size, before, start, sum int64
		frames                            pgtype.DriverBytes
		first, next                       int64 // the first batch's place in entries, and the next one's in bytes
	)
	damaged := func() error {
		return fmt.Errorf("%w: quire.batches: the batch at byte %d of the log is missing or fails its checksum", persistence.ErrDamaged, next)
	}
	err := s.each(ctx, dataLane, sql(readLog, session, int64(after)), func() error {
		if log.Frames == nil {
			first, log.Frames = before, rules.Buffer(int(max(size-start, 0)))
			if after != 0 {
				next = start
			}
		}
		if start != next || checksum(frames) != sum {
			return damaged()
		}
		log.Frames, next = append(log.Frames, frames...), next+int64(len(frames))
		return nil
	}, &entries, &size, &log.Unfinished, &before, &start, &sum, &frames)
	if err == nil && next != size {
		err = damaged()
	}
	switch {
	case err != nil:
		return persistence.Log{}, fmt.Errorf("session %q: %w", session, err)
	case entries == 0:
		return persistence.Log{}, rules.NoSession(session)
	case first != int64(after):
		return persistence.Log{}, rules.NoBoundary(session, after)
	}
	log.Len = arena.ID(entries)
	return log, nil
}

const (
	listSessions = `
		SELECT id, size, updated, unfinished FROM quire.sessions
		WHERE id > $1 AND entries > 0 ORDER BY id LIMIT $2`
	// Every node asks this several times a second, so it steps from one owner
	// of unfinished sessions to the next, and reads only those of the dead.
	listOrphans = `
		WITH RECURSIVE busy (name) AS (
			SELECT min(owner) FROM quire.sessions WHERE unfinished
			UNION ALL
			SELECT (SELECT min(owner) FROM quire.sessions WHERE unfinished AND owner > name) FROM busy WHERE name IS NOT NULL
		), orphans AS MATERIALIZED (
			SELECT id, size, updated FROM quire.sessions WHERE unfinished AND owner IS NULL
			UNION ALL
			SELECT id, size, updated FROM quire.sessions WHERE unfinished AND owner = ANY (ARRAY(
				SELECT name FROM busy WHERE (SELECT ` + isLive + ` FROM quire.owners o WHERE o.name = busy.name) IS NOT TRUE))
		)
		SELECT id, size, updated, true FROM orphans WHERE id > $1 ORDER BY id LIMIT $2`
)

// List implements [persistence.Store].
func (s *Store) List(ctx context.Context, query persistence.Query) ([]persistence.Info, error) {
	if err := rules.CheckQuery(ctx, query); err != nil {
		return nil, err
	}
	text := listSessions
	if query.Orphaned {
		if s.outOfDate != nil {
			return nil, s.outOfDate
		}
		text = listOrphans
	}
	var infos []persistence.Info
	var info persistence.Info
	err := s.each(ctx, dataLane, sql(text, query.After, rules.PageSize(query)), func() error {
		infos = append(infos, info)
		return nil
	}, &info.ID, &info.Size, &info.Updated, &info.Unfinished)
	if err != nil {
		return nil, fmt.Errorf("listing sessions: %w", err)
	}
	return infos, nil
}
