package web

import (
	"context"
	"iter"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

// Unfiltered returns the session for a read of which an end user has no view, and refuses an end user.
func (x *Exchange) Unfiltered() (*actors.Session, error) {
	if err := x.needSession(Read); err != nil {
		return nil, err
	}
	if !x.grant.Operator {
		return nil, Errorf(errForbidden, "an end user may not read this")
	}
	return x.session, nil
}

// Status returns the caller's view of the session's status.
func (x *Exchange) Status() (actors.Status, error) {
	if err := x.needSession(Read); err != nil {
		return actors.Status{}, err
	}
	status, err := x.session.Status(x.ctx)
	if !x.grant.Operator {
		status = x.grant.viewStatus(status)
	}
	return status, err
}

// Wait returns the caller's view of a turn's result. The error is the wait's: a turn that failed has a result.
func (x *Exchange) Wait(command string) (messages.Result, error) {
	if x.command == "" || command != x.command { // whoever sends a message may have its answer
		if err := x.needSession(Read); err != nil {
			return messages.Result{}, err
		}
	}
	result, err := x.session.Wait(x.ctx, command)
	switch {
	case result.Stop == "":
		return messages.Result{}, err
	case x.grant.Operator:
		return result, nil
	}
	return viewResult(result), nil
}

// Transcript yields the caller's view of a page of rows. Those that are hidden do not count towards its limit.
func (x *Exchange) Transcript(page actors.TranscriptQuery) iter.Seq2[messages.Message, error] {
	if err := x.needSession(Read); err != nil {
		return func(yield func(messages.Message, error) bool) { yield(nil, err) }
	}
	if x.grant.Operator {
		return x.session.TranscriptPage(x.ctx, page)
	}
	return func(yield func(messages.Message, error) bool) {
		count := 0
		for row, err := range x.session.TranscriptPage(x.ctx, actors.TranscriptQuery{After: page.After, RecentFirst: page.RecentFirst}) {
			shown := x.grant.viewRow(row)
			if shown == nil && err == nil {
				continue
			}
			count++
			if !yield(shown, err) || count == page.Limit {
				return
			}
		}
	}
}

// Events yields the caller's view of the session's events. They end if the session turns out to be another tenant's.
func (x *Exchange) Events(ctx context.Context, cursor messages.Cursor) iter.Seq2[messages.Event, error] {
	return x.viewOf(x.session.Events(ctx, cursor))
}

// EventsSoFar is [Exchange.Events] that does not wait for more.
func (x *Exchange) EventsSoFar(cursor messages.Cursor) iter.Seq2[messages.Event, error] {
	return x.viewOf(x.session.EventsSoFar(x.ctx, cursor))
}

func (x *Exchange) viewOf(events iter.Seq2[messages.Event, error]) iter.Seq2[messages.Event, error] {
	return func(yield func(messages.Event, error) bool) {
		if err := x.need(Read); err != nil {
			yield(messages.Event{}, err)
			return
		}
		// A stream may open before its session exists, and outlast the session's labels.
		isChecked := false
		for event, err := range events {
			switch {
			case err != nil:
			case event.Kind == messages.EventResync: // it holds nothing, and another log follows
				isChecked = false
			case !isChecked || event.Kind == messages.EventDescribed:
				isChecked, err = true, x.confine()
				if err == nil && x.isAbsent {
					err = x.noSession()
				}
			}
			if err != nil {
				yield(messages.Event{}, err)
				return
			}
			if !x.grant.Operator {
				event = x.grant.viewEvent(event)
			}
			if event.Kind != "" && !yield(event, nil) {
				return
			}
		}
	}
}
