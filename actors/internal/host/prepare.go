package host

import (
	"context"
	"errors"
	"slices"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// prepare does what a command needs of the store before its session sees it.
// The caller releases what the command holds once it has been answered.
//
// What is wrong with the command itself becomes its Problem. Only the session can
// refuse it for that, since a repeat is a duplicate even when what it names is gone.
func (l *localSessions) prepare(ctx context.Context, session string, command *ledger.Command, guards *commandGuards) (release func(), err error) {
	release = func() {}
	files := blobs.Files{Store: l.store, Session: session, Clock: l.clock}
	switch body := command.Body.(type) {
	case messages.Send:
		if len(body.Attachments) > 0 {
			body.Attachments, err = l.prepareAttachments(ctx, files, body.Attachments)
			command.Body = body
		}
	case messages.Import:
		texts := &textReader{local: l, files: files}
		body.Rows, err = files.StoreInline(ctx, body.Rows, guards.forFilesOf, func(file *messages.Attachment) error { return texts.fill(ctx, file) })
		command.Body = body
	case messages.Resolve:
		command.Result, err = l.resultOfResolve(ctx, files, body)
	case ledger.Report:
		command.Result, err = l.resultOfReport(ctx, files, body)
	case messages.Fork:
		command.Seed, release, err = l.seed(ctx, body.From, session, func(log arena.View) (arena.ID, error) { return forkPoint(log, body.At) })
	case ledger.Delegate:
		if body.At != 0 {
			command.Seed, release, err = l.seed(ctx, body.Assignment.Parent, session, func(log arena.View) (arena.ID, error) { return rowAt(log, body.At) })
		}
	}
	problems := []messages.ErrorKind{messages.ErrNotFound, messages.ErrInvalid, messages.ErrTooLarge, messages.ErrConflict}
	if problem, ok := errors.AsType[*messages.Error](err); ok && slices.Contains(problems, problem.Kind) {
		command.Problem = problem
		return release, nil
	}
	return release, err
}

func (l *localSessions) prepareAttachments(ctx context.Context, files blobs.Files, given []messages.Attachment) ([]messages.Attachment, error) {
	if refusal := turn.CheckAttachmentCount(len(given)); refusal != nil {
		return nil, refusal
	}
	texts, attachments := &textReader{local: l, files: files}, slices.Clone(given)
	for i := range attachments {
		if err := files.Check(ctx, attachments[i]); err != nil {
			return nil, err
		}
		if err := texts.fill(ctx, &attachments[i]); err != nil {
			return nil, err
		}
	}
	return attachments, nil
}

func forkPoint(log arena.View, rowID string) (arena.ID, error) {
	if rowID == "" {
		return log.Leaf(), nil
	}
	return fold.Read(log).Find(rowID)
}

func rowAt(log arena.View, entry arena.ID) (arena.ID, error) {
	if entry > log.Len() || !log.At(entry).Type.IsRow() {
		return 0, messages.ErrNotFound.Errorf("the parent has no row at entry %d", entry)
	}
	return entry, nil
}

// seed reads the branch that a new session starts from, and gives the session that branch's blobs.
func (l *localSessions) seed(ctx context.Context, from, to string, choose func(arena.View) (arena.ID, error)) (*ledger.Seed, func(), error) {
	nothing := func() {}
	// A session that exists will refuse the command or know it as a repeat, and must gain no blobs by it.
	err := l.feeds.View(ctx, to, func(arena.View) error { return nil })
	isNew := errors.Is(err, messages.ErrNotFound)
	if err != nil && !isNew {
		return nil, nothing, err
	}
	log, release, err := l.feeds.Log(ctx, from)
	if err != nil {
		return nil, nothing, err
	}
	seed := &ledger.Seed{From: from, Log: log}
	seed.At, err = choose(log)
	if err == nil && isNew {
		err = l.shareBlobs(ctx, seed, to)
	}
	if err != nil {
		release()
		return nil, nothing, err
	}
	return seed, release, nil
}

func (l *localSessions) shareBlobs(ctx context.Context, seed *ledger.Seed, to string) error {
	var ids []string
	branch := fold.Read(seed.Log)
	for _, entry := range seed.Log.Trace(seed.At) {
		if !seed.Log.At(entry).Has(arena.Blobs) {
			continue
		}
		row, err := branch.Message(entry) // as an edit may have taken its blob away
		if err != nil {
			return err
		}
		ids = append(ids, messages.Blobs(row)...)
	}
	if len(ids) == 0 {
		return nil
	}
	return link.StoreError(l.store.ShareBlobs(ctx, seed.From, to, ids))
}
