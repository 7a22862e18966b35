package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/quire/quire/persistence"
)

// listing yields every session of a store, holding one page at a time.
func listing(ctx context.Context, store persistence.Store) iter.Seq2[persistence.Info, error] {
	return func(yield func(persistence.Info, error) bool) {
		for query := (persistence.Query{}); ; {
			page, err := store.List(ctx, query)
			if err != nil {
				yield(persistence.Info{}, err)
				return
			}
			for _, info := range page {
				if query.After = info.ID; !yield(info, nil) {
					return
				}
			}
			if len(page) < persistence.MaxPage {
				return
			}
		}
	}
}

// forEach acts on the session that was named, or else on all. One that fails does not stop the rest.
func (a *app) forEach(ctx context.Context, store persistence.Store, act func(session string) error) error {
	if a.Session != "" {
		return act(a.Session)
	}
	var all, failed int
	for info, err := range listing(ctx, store) {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		all++
		if err := act(info.ID); err != nil {
			failed++
			a.stderr.printf(red, "%s: %v\n", info.ID, err)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s failed", failed, count(all, "session"))
	}
	return nil
}

type sessionsCommand struct{}

// Run lists the sessions in the order of their ids, and loads none.
func (*sessionsCommand) Run(ctx context.Context, a *app) error {
	store, err := openStore(ctx, a.location(), readOnly)
	if err != nil {
		return err
	}
	defer store.Close()
	// The id goes last, so that columns line up without the whole list being known.
	const columns = "%-19s  %9s  %-10s  %s\n"
	if !a.JSON {
		a.stdout.printf(dim, columns, "UPDATED", "SIZE", "TURN", "SESSION")
	}
	for info, err := range listing(ctx, store) {
		if err == nil && a.JSON {
			err = printJSON(a.stdout, info)
		} else if err == nil {
			turn := map[bool]string{true: "unfinished", false: "-"}[info.Unfinished]
			a.stdout.printf(plain, columns, info.Updated.Local().Format(time.DateTime), byteSize(info.Size), turn, info.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type deleteCommand struct{}

// Run goes to the store itself, because a node would first resume an unfinished turn.
func (*deleteCommand) Run(ctx context.Context, a *app) error {
	if _, err := a.peekExisting(ctx); err != nil {
		return err
	}
	store, err := openStore(ctx, a.location(), readWrite)
	if err != nil {
		return err
	}
	defer store.Close()
	owner := rand.Text()
	if _, err := store.Renew(ctx, owner, time.Minute); err != nil {
		return err
	}
	defer func() { _ = store.Resign(context.WithoutCancel(ctx), owner) }() // or the lease lapses by itself
	claim, err := store.Claim(ctx, a.Session, owner)
	if err == nil {
		err = store.Delete(ctx, claim)
	}
	if err != nil {
		return err
	}
	return a.done(changed{Session: a.Session}, "deleted session %s", a.Session)
}

type copyCommand struct {
	Destination string `arg:"" help:"A data folder, or a postgres:// URL."`
}

// Run only reads its source. Repeated, it adds what is new.
func (c *copyCommand) Run(ctx context.Context, a *app) error {
	if strings.Contains(c.Destination, "://") && !isDatabase(c.Destination) {
		return usagef("the destination is a folder, or a URL that starts with postgres://")
	}
	from, err := openStore(ctx, a.location(), readOnly)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := openStore(ctx, c.Destination, readWrite)
	if err != nil {
		return err
	}
	defer to.Close()
	return a.forEach(ctx, from, func(session string) error {
		if err := persistence.Copy(ctx, to, from, session); err != nil {
			return err
		}
		return a.done(changed{Session: session}, "copied session %s", session)
	})
}
