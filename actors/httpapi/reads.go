package httpapi

import (
	"context"
	"iter"
	"math"
	"net/http"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// forOperators serves what a method of the session returns, of which an end user has no view.
func forOperators[T any](read func(*actors.Session, context.Context) (T, error)) func(*exchange) error {
	return func(x *exchange) error {
		session, err := x.Unfiltered()
		if err != nil {
			return err
		}
		body, err := read(session, x.Context())
		if err != nil {
			return err
		}
		return web.Reply(x.Exchange, http.StatusOK, body)
	}
}

func (x *exchange) status() error {
	status, err := x.Status()
	if err != nil {
		return err
	}
	return web.Reply(x.Exchange, http.StatusOK, status)
}

type treeBody struct {
	Rows []actors.TreeRow `json:"rows"`
}

func tree(session *actors.Session, ctx context.Context) (treeBody, error) {
	rows, err := session.Tree(ctx)
	return treeBody{append([]actors.TreeRow{}, rows...)}, err
}

func (x *exchange) transcript() (err error) {
	page := actors.TranscriptQuery{After: x.query.Get("after")}
	if page.RecentFirst, err = x.isRecentFirst("oldest"); err != nil {
		return err
	}
	if page.Limit, err = x.limit(math.MaxInt32); err != nil {
		return err
	}
	return x.lines(x.Transcript(page))
}

type stepsBody struct {
	Steps []actors.Step `json:"steps"`
}

func steps(session *actors.Session, ctx context.Context) (stepsBody, error) {
	steps, err := session.Steps(ctx)
	return stepsBody{steps}, err
}

func (x *exchange) request() error {
	session, err := x.Unfiltered()
	if err != nil {
		return err
	}
	if err := x.checkSingle("row"); err != nil {
		return err
	}
	row := x.query.Get("row")
	if row == "" {
		return web.Errorf(messages.ErrInvalid, "give the id of a reply as the parameter row")
	}
	x.w.Header().Set("Content-Type", "application/json")
	return session.WriteRequest(x.Context(), x.w, row)
}

func (x *exchange) archive() error {
	session, err := x.Unfiltered()
	if err != nil {
		return err
	}
	return x.lines(session.Archive(x.Context(), x.query.Get("ref")))
}

func (x *exchange) lines(rows iter.Seq2[messages.Message, error]) error {
	x.w.Header().Set("Content-Type", "application/x-ndjson")
	encoder := web.NewEncoder(x.w)
	for row, err := range rows {
		if err == nil {
			err = encoder.Encode(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *exchange) blob() error { return x.ServeBlob(x.values[1]) }
