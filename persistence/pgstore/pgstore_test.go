package pgstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/pgstore/pgtest"
	"github.com/quire/quire/persistence/storetest"
)

func TestPostgreSQL(t *testing.T) {
	server := pgtest.New(t)
	empty := func(t *testing.T) database {
		d := database{t, server.URL()}
		d.exec("DROP SCHEMA IF EXISTS quire CASCADE")
		return d
	}
	// Every test runs against the worst defaults that a server can have.
	empty(t).exec(`
		ALTER ROLE quire SET synchronous_commit = off;
		ALTER ROLE quire SET default_transaction_isolation = serializable`)

	t.Run("Contract", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) persistence.Store { return empty(t).open() },
			storetest.Durable(func(t *testing.T, _ persistence.Store) persistence.Store { return database{t, server.URL()}.open() }))
	})
	for name, test := range map[string]func(database){
		"NodesMigrateTogether":            nodesMigrateTogether,
		"MigrationsAreAtomicAndOrdered":   migrationsAreAtomicAndOrdered,
		"ReadOnlySearches":                readOnlySearches,
		"ADeadOwnersSessionsWake":         aDeadOwnersSessionsWake,
		"ReadOnly":                        readOnly,
		"ClaimWaitsForARenewal":           claimWaitsForARenewal,
		"RenewPassesAFullPool":            renewPassesAFullPool,
		"FrozenClientHoldsNoLock":         frozenClientHoldsNoLock,
		"PartitionTimesOutAndHeals":       partitionTimesOutAndHeals,
		"DamageIsReported":                damageIsReported,
		"NothingIsLeftBehind":             nothingIsLeftBehind,
		"PasswordsStayOutOfErrors":        passwordsStayOutOfErrors,
		"MembersLastAsLongAsTheirLeases":  membersLastAsLongAsTheirLeases,
		"FirstSchemaIsReadAndUpgraded":    firstSchemaIsReadAndUpgraded,
		"FullServerFailsNoCall":           fullServerFailsNoCall,
		"RenewPassesAFullServer":          renewPassesAFullServer,
		"FullServerIsNamed":               fullServerIsNamed,
		"ReadOnlySettingPasses":           readOnlySettingPasses,
		"LostConnectionIsNoVerdict":       lostConnectionIsNoVerdict,
		"OutageGivesGrace":                outageGivesGrace,
		"GraceEndsForANodeThatStaysAway":  graceEndsForANodeThatStaysAway,
		"LoneSilenceGetsNoGrace":          loneSilenceGetsNoGrace,
		"ClaimWaitsOutTheGrace":           claimWaitsOutTheGrace,
		"RenewGetsRoundASilentConnection": renewGetsRoundASilentConnection,
		"LargeBatchesLeaveNoParcel":       largeBatchesLeaveNoParcel,
		"ParcelsAreTakenOnceOrExpire":     parcelsAreTakenOnceOrExpire,
	} {
		t.Run(name, func(t *testing.T) { test(empty(t)) })
	}
	for name, test := range map[string]func(database){
		"AGroupIsOneTransaction":                 aGroupIsOneTransaction,
		"EachMemberGetsItsOwnVerdict":            eachMemberGetsItsOwnVerdict,
		"AMemberThatBreaksTheCallFailsAlone":     aMemberThatBreaksTheCallFailsAlone,
		"ALockedOrCancelledMemberHoldsUpNoOther": aLockedOrCancelledMemberHoldsUpNoOther,
		"ASilentGroupHoldsUpNoOther":             aSilentGroupHoldsUpNoOther,
		"GroupsMixWithOtherCalls":                groupsMixWithOtherCalls,
		"AGroupReadsOnlyItsOwnRows":              aGroupReadsOnlyItsOwnRows,
	} {
		t.Run("Groups/"+name, func(t *testing.T) { test(empty(t)) })
	}
	t.Run("CrashLosesNothingAndHeals", func(t *testing.T) { crashLosesNothingAndHeals(empty(t), server) })
	t.Run("RestartGivesGrace", func(t *testing.T) { restartGivesGrace(empty(t), server) })
	t.Run("DatabasesAreSeparate", func(t *testing.T) {
		check(t, empty(t).open().Close())
		other, err := server.NewDatabase(t.Context())
		check(t, err)
		_, err = Open(t.Context(), other, ReadOnly())
		wantError(t, err, persistence.ErrNotFound)
	})
}

func nodesMigrateTogether(d database) {
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if s, err := Open(d.Context(), d.url); err != nil {
				d.Error(err)
			} else {
				s.Close()
			}
		})
	}
	group.Wait()
	if n := d.count("quire.migrations"); n != len(migrations()) {
		d.Fatalf("%d migrations are recorded", n)
	}
}

func migrationsAreAtomicAndOrdered(d database) {
	s, ctx := d.open(), d.Context()
	check(d, s.Append(ctx, claim(d.T, s, "s", "a"), entry(0, "kept")))
	const next = "CREATE TABLE quire.next ();"
	if s.migrate(ctx, append(migrations(), next+"SELECT 1/0")) == nil {
		d.Fatal("a broken migration succeeded")
	}
	check(d, s.migrate(ctx, append(migrations(), next, "DROP TABLE quire.next")))
	wantLog(d.T, s, "s", "kept")
	_, err := Open(ctx, d.url)
	wantError(d, err, persistence.ErrTooNew)
	if !strings.Contains(err.Error(), "needs a newer Quire") {
		d.Fatal(err)
	}
}

func readOnly(d database) {
	ctx := d.Context()
	_, err := Open(ctx, d.url, ReadOnly())
	wantError(d, err, persistence.ErrNotFound)
	writer := d.open()
	c := claim(d.T, writer, "s", "a")
	check(d, writer.Append(ctx, c, entry(0, "x")))
	reader := d.open(ReadOnly())
	if reader.Append(ctx, c, entry(1, "y")) == nil || reader.Resign(ctx, "a") == nil {
		d.Fatal("a read-only store wrote")
	}
	wantLog(d.T, reader, "s", "x")
}

// A renewal that was in time, but commits after the old expiry, keeps its sessions.
func claimWaitsForARenewal(d database) {
	s, ctx := d.open(), d.Context()
	claim(d.T, s, "s", "a")
	claim(d.T, s, "other", "b")
	d.exec("UPDATE quire.owners SET expires = now(), term = NULL WHERE name = 'a'")
	commit := d.hold("UPDATE quire.owners SET expires = now() + interval '1 hour' WHERE name = 'a'")
	result := make(chan error)
	go func() {
		_, err := s.Claim(ctx, "s", "b")
		result <- err
	}()
	d.awaitBlocked(1)
	commit()
	wantError(d, <-result, persistence.ErrHeld)
}

func renewPassesAFullPool(d database) {
	s, ctx := database{d.T, d.url + "&pool_max_conns=2"}.open(), d.Context()
	c := claim(d.T, s, "s", "a")
	commit := d.hold("SELECT FROM quire.sessions FOR UPDATE")
	var group sync.WaitGroup
	for range 10 {
		group.Go(func() { _ = s.Append(ctx, c, entry(0, "x")) })
	}
	d.awaitBlocked(2)
	_, err := s.Renew(ctx, "a", time.Hour)
	check(d, err)
	commit()
	group.Wait()
	wantLog(d.T, s, "s", "x")
}

// The client freezes with all of a call delivered but its closing Sync
// message, when the server has done the work and has not been told to commit.
func frozenClientHoldsNoLock(d database) {
	const syncSize = 5
	survivor := d.open(Timeout(10 * time.Second))
	for name, call := range map[string]func(context.Context, *Store, persistence.Claim) error{
		"Append":  func(ctx context.Context, s *Store, c persistence.Claim) error { return s.Append(ctx, c, entry(0, "x")) },
		"Delete":  func(ctx context.Context, s *Store, c persistence.Claim) error { return s.Delete(ctx, c) },
		"Release": func(ctx context.Context, s *Store, c persistence.Claim) error { return s.Release(ctx, c) },
		"Group": func(ctx context.Context, s *Store, c persistence.Claim) error {
			return errorOf(s.appendInGroup(ctx, newAppending(c, entry(0, "x"))))
		},
		"Claim": func(ctx context.Context, s *Store, c persistence.Claim) error {
			_, err := s.Claim(ctx, c.Session, c.Owner)
			return err
		},
		"Renew": func(ctx context.Context, s *Store, c persistence.Claim) error {
			_, err := s.Renew(ctx, c.Owner, time.Hour)
			return err
		},
	} {
		d.Run(name, func(t *testing.T) {
			d, ctx := database{t, d.url}, t.Context()
			p := d.proxy()
			frozen := database{t, p.url}.open()
			// A first call prepares the statement, so that the second is one message.
			check(t, call(ctx, frozen, claim(t, frozen, "warm "+name, name)))
			c := claim(t, frozen, name, name)
			p.drop.Store(syncSize)
			go func() { _ = call(ctx, frozen, c) }()
			<-p.cuts
			eventually(t, "the server waits for the rest", func() bool {
				return d.count("pg_stat_activity WHERE state = 'active' AND wait_event = 'ClientRead'") > 0
			})
			check(t, survivor.Resign(ctx, name))
			claim(t, survivor, name, "survivor")
			p.drop.Store(0)
		})
	}
}

func partitionTimesOutAndHeals(d database) {
	p, ctx := d.proxy(), d.Context()
	s := database{d.T, p.url}.open()
	c := claim(d.T, s, "s", "a")
	p.drop.Store(1 << 20)
	s.timeout = 50 * time.Millisecond
	wantError(d, s.Append(ctx, c, entry(0, "lost")), context.DeadlineExceeded)
	p.drop.Store(0)
	s.timeout = defaultTimeout
	eventually(d.T, "an append succeeds", func() bool { return s.Append(ctx, c, entry(0, "x")) == nil })
	wantLog(d.T, s, "s", "x")
}

func crashLosesNothingAndHeals(d database, server *pgtest.Server) {
	s, ctx := d.open(), d.Context()
	var setting string
	check(d, s.run(ctx, dataLane, sql("SHOW synchronous_commit"), &setting))
	if setting != "on" {
		d.Fatalf("synchronous_commit is %s", setting)
	}
	c := claim(d.T, s, "s", "a")
	for i := range 20 {
		check(d, s.Append(ctx, c, entry(i, "x")))
	}
	check(d, server.Stop())
	for range 2 {
		err := s.Append(ctx, c, entry(20, "y"))
		if err == nil || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, persistence.ErrFenced) {
			d.Fatalf("an append to a stopped server: %v", err)
		}
	}
	check(d, server.Restart(ctx))
	wantLog(d.T, s, "s", strings.Repeat("x", 20))
	check(d, s.Append(ctx, c, entry(20, "z")))
	if next := claim(d.T, s, "s", "a"); next.Epoch <= c.Epoch {
		d.Fatalf("epoch %d follows %d", next.Epoch, c.Epoch)
	}
}

func damageIsReported(d database) {
	s, ctx := d.open(), d.Context()
	for _, damage := range []string{
		"UPDATE quire.batches SET frames = 'y' WHERE after = 1",
		"DELETE FROM quire.batches WHERE after = 0",
		"DELETE FROM quire.batches WHERE after = 1",
		"DELETE FROM quire.batches WHERE after = 2",
		"DELETE FROM quire.batches",
	} {
		c := claim(d.T, s, damage, "a")
		for i := range 3 {
			check(d, s.Append(ctx, c, entry(i, "x")))
		}
		d.exec(damage)
		_, err := s.Read(ctx, damage, 0)
		wantError(d, err, persistence.ErrDamaged)
	}
	blob, err := s.PutBlob(ctx, "s", strings.NewReader("right"))
	check(d, err)
	d.exec("UPDATE quire.chunks SET data = 'wrong'")
	reader, err := s.OpenBlob(ctx, "s", blob.ID)
	check(d, err)
	_, err = io.ReadAll(reader)
	wantError(d, err, persistence.ErrDamaged)
}

func nothingIsLeftBehind(d database) {
	s, ctx := d.open(), d.Context()
	d.exec("INSERT INTO quire.contents (uploading) VALUES (now() - interval '2 days')")
	content := strings.Repeat("x", chunkSize+1)
	_, err := s.PutBlob(ctx, "parent", io.MultiReader(strings.NewReader(content), iotest.ErrReader(io.ErrClosedPipe)))
	wantError(d, err, io.ErrClosedPipe)
	for range 2 {
		blob, err := s.PutBlob(ctx, "parent", strings.NewReader(content))
		check(d, err)
		check(d, s.ShareBlobs(ctx, "parent", "fork", []string{blob.ID}))
	}
	if n := d.count("quire.chunks"); n != 2 {
		d.Fatalf("one shared blob of two chunks is stored as %d", n)
	}
	check(d, s.Release(ctx, claim(d.T, s, "never written", "a")))
	var group sync.WaitGroup
	for _, session := range []string{"parent", "fork"} {
		c := claim(d.T, s, session, "a")
		check(d, s.Append(ctx, c, entry(0, "x")))
		check(d, s.Summarise(ctx, session, 1, persistence.Summary{Title: "t"}, []byte("status")))
		group.Go(func() {
			if err := s.Delete(ctx, c); err != nil {
				d.Error(err)
			}
		})
	}
	group.Wait()
	for _, table := range []string{"sessions", "batches", "blobs", "contents", "chunks", "postings", "statuses"} {
		if n := d.count("quire." + table); n != 0 {
			d.Errorf("%d rows are left in %s", n, table)
		}
	}
}

func passwordsStayOutOfErrors(d database) {
	server, err := url.Parse(d.url)
	check(d, err)
	for _, form := range []string{
		"postgres://quire:hunter2@%s:%s/postgres",
		"postgres://quire:hunter2@%s:%s/postgres?pool_max_conns=0",
		"postgres://quire:hunter2@%s:%sx/postgres",
		"postgres://quire:a@hunter2@%s:%s/postgres",
		"postgres://quire:1/hunter2@%s:%s/postgres",
		"postgres://quire:hunter2#x@%s:%s/postgres",
		"postgres://quire:hunter2%%zz@%s:%s/postgres",
		"postgres://quire@%s:%s/postgres?password=hunter2&sslmode=x",
		"postgress://quire:hunter2@%s:%s/postgres?sslmode=disable",
		"host=%s port=%s user=quire password=hunter2",
		"host=%s port=%s user=quire password = 'hunter2",
	} {
		_, err := Open(d.Context(), fmt.Sprintf(form, server.Hostname(), server.Port()))
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			d.Errorf("%s: %v", form, err)
		}
	}
	_, err = Open(d.Context(), "postgres://quire:hunter2@"+server.Host+"/postgres?sslmode=x")
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "sslmode is invalid") {
		d.Errorf("a bad setting: %v", err)
	}
}
