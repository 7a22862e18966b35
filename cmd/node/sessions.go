package main

import (
	"context"
	"errors"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

type sessionsCommand struct {
	State  string   `enum:"idle,running,held,awaiting_approval,awaiting_result," default:"" placeholder:"STATE" help:"Only those that are idle, running, held, awaiting_approval or awaiting_result."`
	Label  []string `sep:"none" placeholder:"KEY:VALUE" help:"Only those with this label. Repeatable."`
	Parent string   `placeholder:"ID" help:"Only the subagents of this session."`
	ForkOf string   `placeholder:"ID" help:"Only the forks of this session."`
	Order  string   `enum:"id,recent" default:"id" placeholder:"ORDER" help:"id, or recent for the latest activity first (default: id)."`
}

// Run lists the sessions that match, from the store's index.
func (c *sessionsCommand) Run(ctx context.Context, a *app) error {
	labels, err := actors.ParseLabels(c.Label)
	if err != nil {
		return usageError{err}
	}
	query := actors.Query{
		State: actors.State(c.State), Labels: labels, Parent: c.Parent, ForkOf: c.ForkOf,
		RecentFirst: c.Order == "recent", Limit: persistence.MaxPage,
	}
	reader, err := a.startReader(ctx)
	if err != nil {
		return err
	}
	defer reader.stop()
	for {
		page, err := reader.Find(ctx, query)
		if errors.Is(err, messages.ErrInvalid) {
			return usageError{err}
		}
		if err == nil {
			err = a.printSessions(page.Sessions, query.After == "")
		}
		if query.After = page.Next; err != nil || page.Next == "" {
			return err
		}
	}
}

func (a *app) printSessions(sessions []actors.Listing, isFirstPage bool) error {
	// The id goes last, so that columns line up without the whole list being known.
	const columns, titleWidth = "%-19s  %9s  %-17s  %-*s  %s\n", 30
	if isFirstPage && !a.JSON {
		a.stdout.printf(dim, columns, "UPDATED", "SIZE", "STATE", titleWidth, "TITLE", "SESSION")
	}
	for _, s := range sessions {
		if !a.JSON {
			a.stdout.printf(plain, columns, localTime(s.Updated), byteSize(s.Size), s.State, titleWidth, oneLine(s.Title, titleWidth), s.ID)
		} else if err := printJSON(a.stdout, s); err != nil {
			return err
		}
	}
	return nil
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

type deleteCommand struct {
	Descendants bool `env:"-" help:"Also delete its forks and its subagents' sessions, and theirs."`
}

// Run deletes the session whatever it is doing, and even if it is damaged.
func (c *deleteCommand) Run(ctx context.Context, a *app) error {
	_, err := a.peekExisting(ctx)
	if err != nil && !errors.Is(err, messages.ErrDamaged) {
		return err
	}
	if err := a.edit(ctx, a.Session, messages.Delete{Force: true, Descendants: c.Descendants}); err != nil {
		return err
	}
	return a.done(changed{Session: a.Session}, "deleted session %s", a.Session)
}
