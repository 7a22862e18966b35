package actors

import (
	"context"
	"iter"
	"slices"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// read calls use with a snapshot of the log, on the caller's goroutine. It neither
// loads the session nor waits for it, and changes nothing in the store.
func (s *Session) read(ctx context.Context, use func(arena.View) error) error {
	if err := s.checkID(); err != nil {
		return err
	}
	return s.node.host.Read(ctx, s.id, use)
}

// view is [Session.read] for a function with a result.
func view[T any](ctx context.Context, s *Session, of func(arena.View) (T, error)) (result T, err error) {
	err = s.read(ctx, func(log arena.View) (err error) {
		result, err = of(log)
		return err
	})
	return result, err
}

// Transcript yields the conversation: every row of the selected branch, oldest first, each with
// its latest edit and pin. That includes the rows which were compacted, folded or dropped,
// and which the model therefore no longer sees.
func (s *Session) Transcript(ctx context.Context) iter.Seq2[messages.Message, error] {
	return s.rows(ctx, func(b fold.Branch) ([]arena.ID, error) { return b.Rows(), nil })
}

// TranscriptQuery selects a part of a transcript, for [Session.TranscriptPage].
type TranscriptQuery struct {
	// RecentFirst starts at the newest row, and goes back from there.
	RecentFirst bool
	// After is the id of the last row of the page before. Rows that are added meanwhile do not shift a page.
	After string
	// Limit is the most rows to yield. Zero is no limit.
	Limit int
}

// TranscriptPage yields one page of what [Session.Transcript] does. A page that is shorter than its limit is the last.
func (s *Session) TranscriptPage(ctx context.Context, page TranscriptQuery) iter.Seq2[messages.Message, error] {
	return s.rows(ctx, page.of)
}

func (page TranscriptQuery) of(branch fold.Branch) ([]arena.ID, error) {
	if page.Limit < 0 {
		return nil, messages.ErrInvalid.Errorf("the limit %d is negative", page.Limit)
	}
	rows := branch.Rows()
	if page.RecentFirst {
		slices.Reverse(rows)
	}
	if page.After != "" {
		last, err := branch.Find(page.After)
		if err != nil {
			return nil, err
		}
		at := slices.Index(rows, last)
		if at < 0 {
			return nil, messages.ErrNotFound.Errorf("row %q is not on the selected branch", page.After)
		}
		rows = rows[at+1:]
	}
	if page.Limit > 0 {
		rows = rows[:min(len(rows), page.Limit)]
	}
	return rows, nil
}

// Archive yields the rows that a [messages.Fold] stands for, given its ArchiveRef.
func (s *Session) Archive(ctx context.Context, ref string) iter.Seq2[messages.Message, error] {
	return s.rows(ctx, func(b fold.Branch) ([]arena.ID, error) { return b.Archive(ref) })
}

func (s *Session) rows(ctx context.Context, choose func(fold.Branch) ([]arena.ID, error)) iter.Seq2[messages.Message, error] {
	return func(yield func(messages.Message, error) bool) {
		err := s.read(ctx, func(log arena.View) error {
			branch, failed := fold.Read(log), ledger.TurnErrors(log)
			rows, err := choose(branch)
			for _, row := range rows {
				message, err := branch.WithoutStaleQuotes(row) // as a copy that is made of them would not know them as stale
				if err == nil {
					message, err = ledger.WithTurnError(log, message, failed[row])
				}
				if err != nil || !yield(message, nil) {
					return err
				}
			}
			return err
		})
		if err != nil {
			yield(nil, err)
		}
	}
}
