package actors

import (
	"context"
	"errors"
	"io"

	"github.com/quire/quire/actors/internal/feed"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// A life is the link.Sessions of the sessions on this node. These methods run
// on the caller's goroutine, so that the I/O a command needs holds up no actor.

// Deliver implements [link.Sessions].
func (l *life) Deliver(ctx context.Context, session string, command turn.Command) (messages.Receipt, error) {
	if err := l.prepare(ctx, session, &command); err != nil {
		return messages.Receipt{}, err
	}
	answers := make(chan turn.Answer, 1)
	l.tell(&envelope{session: session, command: command, answers: answers})
	var answer turn.Answer
	select {
	case answer = <-answers:
	case <-ctx.Done():
		return messages.Receipt{}, ctx.Err()
	case <-l.emptied:
		select {
		case answer = <-answers:
		default:
			answer.Refusal = l.notServing()
		}
	}
	if answer.Refusal != nil {
		return messages.Receipt{}, answer.Refusal
	}
	return answer.Receipt, nil
}

// Wait implements [link.Sessions].
func (l *life) Wait(ctx context.Context, session, command string) (messages.Result, error) {
	return l.feeds.Wait(ctx, session, command, func(log arena.View) error {
		state, err := turn.Summarise(log)
		switch {
		case err != nil:
			return err
		case state.Parked:
			return nil // the decision will load it
		}
		_, err = l.Deliver(ctx, session, turn.Command{})
		return err
	})
}

// Poll implements [link.Sessions].
func (l *life) Poll(ctx context.Context, session string, from turn.Position) (feed.Progress, error) {
	return l.feeds.Poll(ctx, session, from), nil
}

// prepare does what a command needs of the store before its session sees it.
func (l *life) prepare(ctx context.Context, session string, command *turn.Command) (err error) {
	if d := command.Delegate; d != nil && d.At != 0 {
		command.Seed, err = l.seed(ctx, d.Parent, session, func(log arena.View) (arena.ID, error) {
			if d.At > log.Len() || !log.At(d.At).Type.IsRow() {
				return 0, messages.ErrNotFound.Errorf("session %q has no row at entry %d", d.Parent, d.At)
			}
			return d.At, nil
		})
	}
	switch public := command.Public.(type) {
	case messages.Fork:
		command.Seed, err = l.seed(ctx, public.From, session, func(log arena.View) (arena.ID, error) {
			if public.At == "" {
				return log.Leaf(), nil
			}
			return fold.Read(log).Find(public.At)
		})
	case messages.Import:
		public.Rows, err = l.Session(session).storeInlineFiles(ctx, public.Rows)
		command.Public = public
	case messages.Send:
		for _, file := range public.Attachments {
			if err = l.checkAttachment(ctx, session, file); err != nil {
				break
			}
		}
	}
	return err
}

// seed reads the history that a new session starts from, and gives it the blobs that those rows name.
func (l *life) seed(ctx context.Context, from, to string, choose func(arena.View) (arena.ID, error)) (*turn.Seed, error) {
	log, err := l.Session(from).log(ctx)
	if err != nil {
		return nil, err
	}
	at, err := choose(log)
	if err != nil {
		return nil, err
	}
	seed := &turn.Seed{From: from, Log: log, At: at}
	if _, err := l.Session(to).log(ctx); !errors.Is(err, messages.ErrNotFound) {
		return seed, err // it exists, so the command is a repeat or will be refused
	}
	var blobs []string
	for r := range log.After(0) {
		if r.ID <= at && r.Has(arena.Blobs) {
			row, err := log.Message(r.ID)
			if err != nil {
				return nil, err
			}
			blobs = append(blobs, turn.BlobsOf(row)...)
		}
	}
	if len(blobs) == 0 {
		return seed, nil
	}
	return seed, storeError(l.config.Store.ShareBlobs(ctx, from, to, blobs))
}

func (l *life) checkAttachment(ctx context.Context, session string, file messages.Attachment) error {
	if file.Destination != messages.BlobDestination {
		return nil
	}
	blob, err := l.Session(session).OpenBlob(ctx, file.ID)
	if err != nil {
		return err
	}
	defer blob.Close()
	size, err := blob.Seek(0, io.SeekEnd)
	if err == nil && size != file.Size {
		return messages.ErrInvalid.Errorf("attachment %q has %d bytes, not %d", file.Filename, size, file.Size)
	}
	return storeError(err)
}
