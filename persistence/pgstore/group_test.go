package pgstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quire/quire/persistence"
)

// gathering makes appends wait as one group, behind a group that ends when the test says so.
type gathering struct {
	database
	store  *Store
	before *group
	joined int
}

func (d database) gather(s *Store) *gathering {
	s.groups.patience = time.Hour
	return &gathering{database: d, store: s, before: s.groups.lead()}
}

// add starts an append, and returns once it is in the group.
func (g *gathering) add(ctx context.Context, c persistence.Claim, batch persistence.Batch) <-chan error {
	result := make(chan error, 1)
	go func() { result <- g.store.Append(ctx, c, batch) }()
	g.joined++
	eventually(g.T, "the append has joined", func() bool {
		g.store.groups.mu.Lock()
		defer g.store.groups.mu.Unlock()
		return len(g.store.groups.last.members) == g.joined
	})
	return result
}

func (g *gathering) send() { g.store.groups.end(g.before) }

func aGroupIsOneTransaction(d database) {
	s, ctx := d.open(), d.Context()
	summaries := map[string]*persistence.Summary{
		`{"a",NULL}\`: {State: "idle", Title: "first", Active: 5},
		"NULL":        nil,
		"café":        {State: "running", Labels: map[string]string{"team": "red"}, Parent: "p", Active: 7, WakeAt: 9},
	}
	g := d.gather(s)
	var results []<-chan error
	for id, summary := range summaries {
		batch := persistence.Batch{Count: len(id), Frames: []byte("\x00" + id), Unfinished: id == "NULL", Summary: summary}
		results = append(results, g.add(ctx, claim(d.T, s, id, "owner of "+id), batch))
		twin := claim(d.T, s, "alone "+id, "a")
		check(d, s.appendAlone(ctx, newAppending(twin, batch)))
	}
	g.send()
	for _, result := range results {
		check(d, <-result)
	}
	if n := d.count("(SELECT DISTINCT xmin::text FROM quire.sessions WHERE owner <> 'a') transactions"); n != 1 {
		d.Fatalf("the group took %d transactions", n)
	}
	const rows = `
		SELECT to_jsonb(s) - '{id, key, owner, epoch, updated}'::text[] || (to_jsonb(b) - 'session')
		FROM quire.sessions s JOIN quire.batches b ON b.session = s.key WHERE id = $1`
	for id := range summaries {
		wantLog(d.T, s, id, "\x00"+id)
		var grouped, alone string
		check(d, s.run(ctx, dataLane, sql(rows, id), &grouped))
		check(d, s.run(ctx, dataLane, sql(rows, "alone "+id), &alone))
		if grouped != alone {
			d.Errorf("a group stored %s, and a single call %s", grouped, alone)
		}
	}
}

func eachMemberGetsItsOwnVerdict(d database) {
	s, ctx := d.open(), d.Context()
	held := func(session string) persistence.Claim { return claim(d.T, s, session, "a") }
	repeated, twice, rivals, replaced, full := held("repeated"), held("twice"), held("rivals"), held("replaced"), held("full")
	held("replaced")
	resigned := claim(d.T, s, "resigned", "b")
	check(d, s.Resign(ctx, "b"))
	stolen := held("stolen")
	stolen.Owner = claim(d.T, s, "other", "c").Owner
	check(d, s.Append(ctx, repeated, entry(0, "x")))
	d.exec("UPDATE quire.sessions SET size = 4294967295 WHERE id = 'full'")

	g, x := d.gather(s), entry(0, "x")
	verdicts := map[<-chan error]error{
		g.add(ctx, replaced, x):                  persistence.ErrFenced,
		g.add(ctx, resigned, x):                  persistence.ErrFenced,
		g.add(ctx, stolen, x):                    persistence.ErrFenced,
		g.add(ctx, held("ahead"), entry(1, "x")): persistence.ErrConflict,
		g.add(ctx, held("sound"), x):             nil,
		g.add(ctx, repeated, x):                  nil,
		g.add(ctx, twice, x):                     nil,
		g.add(ctx, twice, x):                     nil,
	}
	left, right := g.add(ctx, rivals, entry(0, "left")), g.add(ctx, rivals, entry(0, "right"))
	overflow := g.add(ctx, full, x)
	g.send()
	for result, want := range verdicts {
		wantError(d, <-result, want)
	}
	wantPassing(d, "an append to a full log", <-overflow)
	winner, won, lost := "left", <-left, <-right
	if won != nil {
		winner, won, lost = "right", lost, won
	}
	check(d, won)
	wantError(d, lost, persistence.ErrConflict)
	for session, frames := range map[string]string{"sound": "x", "repeated": "x", "twice": "x", "rivals": winner} {
		wantLog(d.T, s, session, frames)
	}
	if n := d.count("quire.batches"); n != 4 {
		d.Fatalf("%d batches were stored", n)
	}
}

func aMemberThatBreaksTheCallFailsAlone(d database) {
	s, ctx := d.open(), d.Context()
	clashing, unspeakable := claim(d.T, s, "clashing", "a"), claim(d.T, s, "unspeakable", "a")
	d.exec("INSERT INTO quire.batches SELECT key, 0, 0, 0, 'stray' FROM quire.sessions WHERE id = 'clashing'")
	unspeakable.Owner = "\xff"
	sound := claim(d.T, s, "sound", "a")
	for i, broken := range []persistence.Claim{clashing, unspeakable} {
		g := d.gather(s)
		bad, good := g.add(ctx, broken, entry(0, "x")), g.add(ctx, sound, entry(i, "x"))
		g.send()
		wantPassing(d, broken.Session, <-bad)
		check(d, <-good)
	}
	wantLog(d.T, s, "sound", "xx")
}

func aLockedOrCancelledMemberHoldsUpNoOther(d database) {
	s, ctx := d.open(), d.Context()
	impatient, cancel := context.WithCancel(ctx)
	defer cancel()
	g := d.gather(s)
	cancelled := g.add(impatient, claim(d.T, s, "cancelled", "a"), entry(0, "x"))
	locked := g.add(ctx, claim(d.T, s, "locked", "a"), entry(0, "x"))
	taken := g.add(ctx, claim(d.T, s, "taken", "a"), entry(0, "x"))
	sound := g.add(ctx, claim(d.T, s, "sound", "a"), entry(0, "x"))
	commit := d.hold("SELECT FROM quire.sessions WHERE id = 'locked' FOR UPDATE; UPDATE quire.sessions SET epoch = 0 WHERE id = 'taken'")
	cancel()
	wantError(d, <-cancelled, context.Canceled)
	g.send()
	check(d, <-sound)
	d.awaitBlocked(2)
	check(d, s.Append(ctx, claim(d.T, s, "later", "a"), entry(0, "x")))
	commit()
	check(d, <-locked)
	wantError(d, <-taken, persistence.ErrFenced)
}

func aSilentGroupHoldsUpNoOther(d database) {
	p, ctx := d.proxy(), d.Context()
	s := database{d.T, p.url}.open(Timeout(time.Hour))
	stuck, sound := claim(d.T, s, "stuck", "a"), claim(d.T, s, "sound", "a")
	impatient, cancel := context.WithCancel(ctx)
	defer cancel()
	g := d.gather(s)
	result := g.add(impatient, stuck, entry(0, "x"))
	p.drop.Store(1 << 20)
	g.send()
	<-p.cuts
	p.drop.Store(0)
	s.groups.patience = groupPatience
	check(d, s.Append(ctx, sound, entry(0, "x")))
	cancel()
	wantError(d, <-result, context.Canceled)
}

// Two nodes append, search, release and take sessions from each other, with batches that fill groups or pass them by.
func groupsMixWithOtherCalls(d database) {
	const sessions, batches = 40, 6
	nodes, ctx := []*Store{d.open(), d.open()}, d.Context()
	_, err := nodes[0].Renew(ctx, "a", time.Hour)
	check(d, err)
	frames := func(session, i int) string {
		sizes := []int{1, 3000, 1, maxGroupBytes / 3, 1, 1, maxGroupBytes + 1}
		return strings.Repeat(fmt.Sprint(i), sizes[(session+i)%len(sizes)])
	}
	write := func(session, i int) error {
		s := nodes[(session+i)%len(nodes)]
		c, err := s.Claim(ctx, fmt.Sprint(session), "a")
		if err != nil {
			return err
		}
		batch := entry(i, frames(session, i))
		batch.Summary = &persistence.Summary{State: "idle", Active: int64(i)}
		return errors.Join(s.Append(ctx, c, batch), errorOf(s.Find(ctx, persistence.Filter{})), s.Release(ctx, c))
	}
	var writers sync.WaitGroup
	for session := range sessions {
		writers.Go(func() {
			for i := range batches {
				if err := write(session, i); err != nil {
					d.Error(err)
				}
			}
		})
	}
	writers.Wait()
	for session := range sessions {
		var want strings.Builder
		for i := range batches {
			want.WriteString(frames(session, i))
		}
		wantLog(d.T, nodes[0], fmt.Sprint(session), want.String())
	}
}

// The plan is kept, so it must not suit only the small table for which it was made.
func aGroupReadsOnlyItsOwnRows(d database) {
	const others = 5000
	s, ctx := d.open(), d.Context()
	c, conn := claim(d.T, s, "s", "a"), d.connect()
	d.exec("ALTER TABLE quire.sessions SET (autovacuum_enabled = false); ANALYZE quire.sessions")
	store := func(after int) {
		stored, err := callAppendGroup(ctx, conn, []*appending{newAppending(c, entry(after, "x"))})
		if err != nil || len(stored) != 1 {
			d.Fatalf("stored %v, %v", stored, err)
		}
	}
	store(0)
	d.exec(fmt.Sprintf("INSERT INTO quire.sessions (id, owner) SELECT n, 'a' FROM generate_series(1, %d) n", others))
	store(1)
	check(d, conn.Close(ctx)) // which publishes its counts
	const counts = "pg_stat_user_tables WHERE relname = 'sessions' AND "
	eventually(d.T, "the counts are in", func() bool { return d.count(counts+"n_tup_upd >= 3") == 1 })
	if d.count(counts+fmt.Sprint("seq_tup_read + idx_tup_fetch >= ", others)) != 0 {
		d.Fatal("a group read the whole table")
	}
}

func TestAGroupIsNotAcknowledgedWithoutTheStandby(t *testing.T) {
	t.Parallel()
	p, ctx := newPair(t), t.Context()
	s := p.primary.open()
	claims := []persistence.Claim{claim(t, s, "first", "a"), claim(t, s, "second", "a")}
	check(t, p.standbyServer.Stop())
	g := p.primary.gather(s)
	first, second := g.add(ctx, claims[0], entry(0, "x")), g.add(ctx, claims[1], entry(0, "x"))
	g.send()
	eventually(t, "the group waits for the standby", func() bool { return p.primary.count(awaitingStandby) > 0 })
	p.primary.exec("SELECT pg_cancel_backend(pid) FROM " + awaitingStandby)
	wantError(t, <-first, errUnconfirmed)
	wantError(t, <-second, errUnconfirmed)
	check(t, p.standbyServer.Restart(ctx))
	for _, c := range claims {
		check(t, s.Append(ctx, c, entry(0, "x")))
		wantLog(t, s, c.Session, "x")
	}
}
