package filestore

import (
	"context"
	"errors"
	"fmt"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore/internal/index"
	"github.com/quire/quire/persistence/internal/catalog"
	"github.com/quire/quire/persistence/internal/rules"
)

var _ persistence.Index = (*Store)(nil)

// Find implements [persistence.Index].
func (s *Store) Find(ctx context.Context, filter persistence.Filter) (persistence.Page, error) {
	query, err := catalog.NewQuery(filter)
	if err != nil {
		return persistence.Page{}, err
	}
	page, err := s.findPage(ctx, query)
	if err != nil {
		return persistence.Page{}, fmt.Errorf("finding sessions: %w", err)
	}
	return page, nil
}

func (s *Store) findPage(ctx context.Context, query catalog.Query) (persistence.Page, error) {
	matches, err := s.search(ctx, query)
	if err != nil {
		return persistence.Page{}, err
	}
	page := query.Page(matches)
	if !query.Filter.Unindexed {
		return page, nil
	}
	// Of these the index knows only the ids.
	var described []persistence.Listing
	for _, listing := range page.Sessions {
		info, err := s.describe(ctx, listing.ID)
		if err == nil {
			described = append(described, persistence.Listing{Info: info})
		} else if !isMissing(err) {
			return persistence.Page{}, err
		}
	}
	page.Sessions = described
	return page, nil
}

func (s *Store) search(ctx context.Context, query catalog.Query) ([]persistence.Listing, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := s.beginCall(); err != nil {
		return nil, err
	}
	defer s.calls.Done()
	if err := s.index.Load(); err != nil {
		return nil, err
	}
	return s.index.Search(query, func(id string) bool { return query.Filter.Order == persistence.ByWake && s.claims.Held(id) })
}

// Describe implements [persistence.Index].
func (s *Store) Describe(ctx context.Context, id string) (persistence.Listing, []byte, error) {
	listing, status, err := s.lookUp(ctx, id)
	if err == nil && !listing.Indexed {
		listing.Info, err = s.describe(ctx, id)
	}
	if isMissing(err) {
		return persistence.Listing{}, nil, rules.NoSession(id)
	} else if err != nil {
		return persistence.Listing{}, nil, fmt.Errorf("session %q: %w", id, err)
	}
	return listing, status, nil
}

// lookUp returns the zero listing unless the index describes the log as it is.
func (s *Store) lookUp(ctx context.Context, id string) (persistence.Listing, []byte, error) {
	ses, err := s.enter(ctx, id)
	if err != nil {
		return persistence.Listing{}, nil, err
	}
	defer s.leave(ses)
	entry, err := s.index.Lookup(id)
	if err != nil || !entry.Indexed {
		return persistence.Listing{}, nil, err
	}
	if !ses.loaded {
		if size, err := s.folder.LogSize(id); err != nil || size != entry.Size {
			return persistence.Listing{}, nil, err
		}
	}
	status, err := s.folder.readStatus(ses.name, entry)
	return entry.Listing, status, err
}

// readStatus returns nil unless the file holds the very status that the entry was made with.
func (f folder) readStatus(name string, entry index.Entry) ([]byte, error) {
	if !entry.HasStatus {
		return nil, nil
	}
	status, err := f.read(f.path(statusDir, name), 0, persistence.MaxStatusSize)
	if isMissing(err) || err == nil && checksum(0, status) != entry.StatusSum {
		return nil, nil
	}
	return status, err
}

// writeStatus needs no sync, since the entry has the checksum.
func (f folder) writeStatus(name string, status []byte) error {
	file, err := f.Create(f.path(statusDir, name))
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(status, 0); err == nil {
		err = file.Truncate(int64(len(status)))
	}
	return errors.Join(err, file.Close())
}

// Summarise implements [persistence.Index]. It reads the log to count its entries, unless the
// session is claimed. A read-only store keeps the summary in memory, and drops the status.
func (s *Store) Summarise(ctx context.Context, id string, entries arena.ID, summary persistence.Summary, status []byte) error {
	if err := rules.CheckSummarise(ctx, id, status); err != nil {
		return err
	}
	ses, err := s.enter(ctx, id)
	if err != nil {
		return err
	}
	defer s.leaveAndTidy(ses)
	if err := s.summarise(ses, entries, summary, status); err != nil && !isMissing(err) {
		return fmt.Errorf("summarising session %q: %w", id, err)
	}
	return nil
}

func (s *Store) summarise(ses *session, entries arena.ID, summary persistence.Summary, status []byte) error {
	if err := s.index.Load(); err != nil {
		return err
	}
	log, size, err := s.measure(ses)
	if err != nil || entries == 0 || log.end.entries != entries {
		return err
	}
	file, err := s.folder.Stat(ses.path)
	if err != nil {
		return err
	}
	info := persistence.Info{ID: ses.id, Size: size, Updated: file.Modified, Unfinished: log.unfinished}
	entry := index.Entry{Listing: persistence.Listing{Info: info, Indexed: true, Len: entries, Summary: summary}}
	if len(status) > 0 && !s.readOnly {
		err = s.folder.writeStatus(ses.name, status)
		entry.HasStatus, entry.StatusSum = err == nil, checksum(0, status)
	}
	s.index.Put(entry)
	if !ses.loaded {
		s.index.Save(ses.id)
	}
	return err
}

// measure returns a log's whole batches, and the size of its file. A writer makes sure that they are durable.
func (s *Store) measure(ses *session) (log extent, size int64, err error) {
	if ses.loaded {
		return ses.log, ses.log.end.offset, nil
	}
	found, err := s.find(ses, 0)
	if err == nil && !s.readOnly {
		err = s.syncIfUnchecked(ses)
	}
	return found.extent, found.end.offset + int64(len(found.torn)), err
}

// Discard implements [persistence.Index].
func (s *Store) Discard(ctx context.Context, id, owner string) error {
	ses, err := s.enterToWrite(ctx, id)
	if err != nil {
		return err
	}
	defer s.leaveAndTidy(ses)
	claim, err := s.claims.Claim(id, owner)
	if err != nil {
		return err
	}
	defer s.claims.Release(claim)
	if err := s.remove(ses); err != nil {
		return fmt.Errorf("deleting session %q: %w", id, err)
	}
	return nil
}
