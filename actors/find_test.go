package actors_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/messages"
)

// found returns the ids that a query selects, reading pages of two.
func found(t *testing.T, node *actortest.Node, query actors.Query) string {
	t.Helper()
	var ids []string
	for query.Limit = 2; ; {
		page, err := node.Actors().Find(t.Context(), query)
		check(t, err)
		for _, session := range page.Sessions {
			ids = append(ids, session.ID)
		}
		if query.After = page.Next; page.Next == "" {
			return strings.Join(ids, " ")
		}
	}
}

func TestSessionsAreFoundByStateLabelLineageAndRecency(t *testing.T) {
	t.Parallel()
	node, _, child := parkedSubagent(t, new(journal), actors.Agent{}, actortest.FrozenClock(), withStore(openFiles(t, t.TempDir())))
	node.Session("parent").Expect(messages.EventApproval)
	for _, id := range []string{"c", "a", "b"} {
		node.Advance(time.Second)
		node.Session(id).Do(messages.Configure{Title: new("About " + id), Labels: map[string]string{"team": "support", "case": id}})
		node.Session(id).Ask("hello")
	}
	node.Advance(time.Second)
	node.Session("fork").Do(messages.Fork{From: "a"})

	subagent := child.Status().Session
	for range 2 {
		equal(t, "by state", found(t, node, actors.Query{State: actors.AwaitingApproval}), "parent "+subagent)
		equal(t, "by labels", found(t, node, actors.Query{Labels: map[string]string{"team": "support", "case": "b"}}), "b")
		equal(t, "by parent", found(t, node, actors.Query{Parent: "parent"}), subagent)
		equal(t, "by source", found(t, node, actors.Query{ForkOf: "a"}), "fork")
		equal(t, "by recency", found(t, node, actors.Query{State: actors.Idle, RecentFirst: true}), "fork b a c")
		reload(node)
	}
	page, err := node.Actors().Find(t.Context(), actors.Query{Limit: 1})
	check(t, err)
	first := page.Sessions[0]
	equal(t, "a listing", fmt.Sprintf("%s: %s, %d", first.ID, first.Title, first.Steps), "a: About a, 1")
	equal(t, "its usage", first.Usage, node.Session("a").Status().Usage)

	for _, bad := range []actors.Query{{State: "asleep"}, {Limit: -1}, {Parent: "\x00"}} {
		_, err := node.Actors().Find(t.Context(), bad)
		equal(t, fmt.Sprint(bad, " is invalid"), errors.Is(err, messages.ErrInvalid), true)
	}
}

func TestTheTranscriptIsReadInPages(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{}, echoing)
	s := node.Session("s")
	s.Ask("one")
	s.Ask("two")
	page := func(rows actors.TranscriptQuery) (all []messages.Message) {
		for row, err := range node.Actors().Session("s").TranscriptPage(t.Context(), rows) {
			check(t, err)
			all = append(all, row)
		}
		return all
	}
	newest := page(actors.TranscriptQuery{RecentFirst: true, Limit: 3})
	equal(t, "the newest", texts(newest), "re: two | two | re: one")
	s.Ask("three")
	equal(t, "those before", texts(page(actors.TranscriptQuery{RecentFirst: true, Limit: 3, After: newest[2].Head().ID})), "one")
	equal(t, "those since", texts(page(actors.TranscriptQuery{After: newest[0].Head().ID})), "three | re: three")
}
