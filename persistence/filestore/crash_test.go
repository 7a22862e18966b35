package filestore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/persistence"
)

type action uint8

const (
	doClaim action = iota
	doAppend
	doRelease
	doPut
	doShare // the blob with this content, from "a"
	doDelete
	doSummarise
	doCheckpoint
)

type step struct {
	action  action
	session string
	content string
}

var (
	longID   = strings.Repeat("L", persistence.MaxIDSize)
	sessions = []string{longID, "a", "fork", "torn"}
	workload = []step{
		{doPut, "a", "a blob that comes before its session"},
		{doClaim, "a", ""},
		{doAppend, "a", "the first batch, which makes the file,"},
		{doAppend, "a", "a second batch, which ends the turn."},
		{doClaim, "torn", ""},
		{doAppend, "torn", "after the repair."},
		{doSummarise, "a", "a second batch, which ends the turn."},
		{doRelease, "a", ""},
		{doClaim, "a", ""},
		{doAppend, "a", "a new turn under a new claim,"},
		{doPut, "a", "another blob"},
		{doShare, "fork", "another blob"},
		{doClaim, "fork", ""},
		{doAppend, "fork", "the fork's seed."},
		{doClaim, longID, ""},
		{doAppend, longID, "left unfinished,"},
		{doRelease, longID, ""},
		{doDelete, "a", ""},
		{doRelease, "torn", ""},
		{doClaim, "a", ""},
		{doAppend, "a", "the id is used again,"},
		{doPut, "a", "another blob"},
		{doAppend, "fork", "x,"},
		{doCheckpoint, "", ""},
		{doAppend, "fork", "one of several that the log may lack,"},
		{doAppend, "fork", "and another."},
		{doRelease, "fork", ""},
		{doRelease, "a", ""},
		{doClaim, "a", ""},
		{doDelete, "a", ""},
		{doClaim, "a", ""},
		{doAppend, "a", "a log of the old size"},
		{doAppend, "a", "that goes on,"},
	}
)

// promise is what a store has acknowledged.
type promise struct {
	logs  map[string]string
	blobs map[string][]string
}

func (p promise) after(st step) promise {
	p = promise{maps.Clone(p.logs), maps.Clone(p.blobs)}
	switch st.action {
	case doAppend:
		p.logs[st.session] += st.content
	case doPut, doShare:
		p.blobs[st.session] = append(slices.Clip(p.blobs[st.session]), st.content)
	case doDelete:
		delete(p.logs, st.session)
		delete(p.blobs, st.session)
	}
	return p
}

func blobID(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// run is a workload in progress.
type run struct {
	route  Option
	store  *Store
	claims map[string]persistence.Claim
	acked  promise
}

// onEachRoute runs a test with appends that sync their own logs, and with appends that go through the journal.
func onEachRoute(t *testing.T, test func(t *testing.T, route Option)) {
	t.Run("alone", func(t *testing.T) { test(t, func(*Store) {}) })
	t.Run("journalled", func(t *testing.T) { test(t, journalled) })
}

// newRun returns a run and the disk that it starts on, where one log has a torn tail.
func newRun(t *testing.T, route Option) (*run, *fakeDisk) {
	d := newFakeDisk()
	s := d.store(t)
	create(t, s, "torn", "whole,", "and then torn.")
	path := s.folder.logPath("torn")
	d.overwrite(path, d.find(path).data[:len(d.find(path).data)-3])
	_, err := d.Create(s.folder.path(marksDir, "torn"))
	check(t, err)
	return &run{route: route, claims: map[string]persistence.Claim{}, acked: promise{map[string]string{"torn": "whole,"}, map[string][]string{}}}, d.losePower(0, 1)
}

func (r *run) open(ctx context.Context, d *fakeDisk) (err error) {
	if r.store, err = Open(fakeRoot, onDisk(d), r.route); err == nil {
		_, err = r.store.Renew(ctx, owner, 0)
	}
	return err
}

func (r *run) do(ctx context.Context, st step) (err error) {
	s, c := r.store, r.claims[st.session]
	switch st.action {
	case doClaim:
		r.claims[st.session], err = s.Claim(ctx, st.session, owner)
	case doAppend:
		err = s.Append(ctx, c, batch(len(r.acked.logs[st.session]), st.content))
	case doRelease:
		err = s.Release(ctx, c)
	case doPut:
		_, err = s.PutBlob(ctx, st.session, strings.NewReader(st.content))
	case doShare:
		err = s.ShareBlobs(ctx, "a", st.session, []string{blobID(st.content)})
	case doDelete:
		err = s.Delete(ctx, c)
	case doCheckpoint:
		err = s.journal.Checkpoint()
	case doSummarise:
		log := r.acked.logs[st.session]
		summary := persistence.Summary{Title: st.content, WakeAt: int64(len(log))}
		err = s.Summarise(ctx, st.session, arena.ID(len(log)), summary, []byte(log))
	}
	if err == nil {
		r.acked = r.acked.after(st)
	}
	return err
}

// untilStopped runs the workload, and returns what may be true if its last step took effect.
func (r *run) untilStopped(ctx context.Context, d *fakeDisk) promise {
	if r.open(ctx, d) != nil {
		return r.acked
	}
	for _, st := range workload {
		if r.do(ctx, st) != nil {
			return r.acked.after(st)
		}
	}
	return r.acked
}

// restart does what a node does at start-up, as far as the disk lets it.
func restart(ctx context.Context, d *fakeDisk) {
	r := run{route: journalled}
	if r.open(ctx, d) != nil {
		return
	}
	_, _ = r.store.List(ctx, persistence.Query{Orphaned: true, Limit: 1})
	for _, id := range sessions {
		_, _ = r.store.Claim(ctx, id, owner)
	}
	_ = r.store.Close()
}

// verify opens a disk, holds each session to one of two promises, and returns what it found.
func verify(t *testing.T, d *fakeDisk, acked, pending promise) (*Store, promise) {
	t.Helper()
	d.before = nil
	s := d.store(t)
	orphans := list(t, s, persistence.Query{Orphaned: true})
	wantTrueIndex(t, s, sessions)
	found := promise{map[string]string{}, map[string][]string{}}
	var stored []string
	for _, id := range sessions {
		frames := string(read(t, s, id).Frames)
		if frames != acked.logs[id] && frames != pending.logs[id] {
			t.Fatalf("%s is %q, want %q or %q", id, frames, acked.logs[id], pending.logs[id])
		}
		if isUnfinished(frames) != slices.Contains(orphans, id) {
			t.Fatalf("%s is %q, and the orphans are %q", id, frames, orphans)
		}
		if found.logs[id] = frames; frames != "" {
			stored = append(stored, id)
		}
		blobs, err := s.ListBlobs(t.Context(), id)
		check(t, err)
		for _, blob := range blobs {
			reader, err := s.OpenBlob(t.Context(), id, blob.ID)
			check(t, err)
			content, err := io.ReadAll(reader)
			check(t, errors.Join(err, reader.Close()))
			if !slices.Contains(slices.Concat(acked.blobs[id], pending.blobs[id]), string(content)) {
				t.Fatalf("%s has the blob %q", id, content)
			}
		}
		beingDeleted := frames == "" && pending.blobs[id] == nil
		for _, content := range acked.blobs[id] {
			if !beingDeleted && !slices.Contains(blobs, persistence.Blob{ID: blobID(content), Size: int64(len(content))}) {
				t.Fatalf("%s has lost the blob %q", id, content)
			}
		}
		claim(t, s, id)
		wantLog(t, s, id, frames)
	}
	if got := list(t, s, persistence.Query{}); !slices.Equal(got, stored) {
		t.Fatalf("listed %q, want %q", got, stored)
	}
	return s, found
}

// atEveryStop stops the workload at each operation that changes the disk, and after the last.
func atEveryStop(t *testing.T, visit func(t *testing.T, seed uint64, d *fakeDisk, acked, pending promise)) {
	onEachRoute(t, func(t *testing.T, route Option) {
		for n, more := 0, true; more; n++ {
			r, d := newRun(t, route)
			stopped := d.stopAt(n)
			pending := r.untilStopped(t.Context(), d)
			if more = stopped(); !more && n < 80 {
				t.Fatalf("the workload ended after %d operations", n)
			}
			t.Run(fmt.Sprint(n), func(t *testing.T) { visit(t, uint64(n)<<32, d, r.acked, pending) })
		}
	})
}

func TestPowerLossAtEveryOperation(t *testing.T) {
	atEveryStop(t, func(t *testing.T, seed uint64, d *fakeDisk, acked, pending promise) {
		for i, chance := range []float64{0, 0.3, 0.5, 0.5, 0.7, 0.9, 0.9, 1} {
			s, found := verify(t, d.losePower(seed+uint64(i), chance), acked, pending)
			for id, frames := range found.logs {
				check(t, s.Append(t.Context(), claim(t, s, id), batch(len(frames), "more.")))
				claim(t, s, id)
				wantLog(t, s, id, frames+"more.")
			}
		}
	})
}

// The reader comes first, and is still there when a writer has recovered the folder and deleted every session.
func TestAReaderAfterPowerLossAtEveryOperation(t *testing.T) {
	atEveryStop(t, func(t *testing.T, seed uint64, d *fakeDisk, acked, pending promise) {
		for i, chance := range []float64{0, 0.5, 0.9} {
			rebooted := d.losePower(seed+uint64(i), chance)
			reader := rebooted.reader(t)
			orphans := list(t, reader, persistence.Query{Orphaned: true})
			wantTrueIndex(t, reader, sessions)
			for _, id := range sessions {
				frames := string(read(t, reader, id).Frames)
				if frames != acked.logs[id] && frames != pending.logs[id] || isUnfinished(frames) != slices.Contains(orphans, id) {
					t.Fatalf("%s is %q, want %q or %q; the orphans are %q", id, frames, acked.logs[id], pending.logs[id], orphans)
				}
			}
			writer, found := verify(t, rebooted, acked, pending)
			for _, id := range sessions {
				wantLog(t, reader, id, found.logs[id])
				check(t, writer.Discard(t.Context(), id, owner))
				wantLog(t, reader, id, "")
			}
		}
	})
}

func TestPowerLossDuringRecovery(t *testing.T) {
	atEveryStop(t, func(t *testing.T, seed uint64, d *fakeDisk, acked, pending promise) {
		for n, more := 0, true; more; n++ {
			rebooted := d.losePower(seed, 0.7)
			stopped := rebooted.stopAt(n)
			restart(t.Context(), rebooted)
			more = stopped()
			verify(t, rebooted.losePower(seed+uint64(n)+1, 0.5), acked, pending)
		}
	})
}

// A process that is killed leaves bytes that can be read but are not durable.
func TestWhatIsSeenAfterAKillSurvivesPowerLoss(t *testing.T) {
	atEveryStop(t, func(t *testing.T, seed uint64, d *fakeDisk, acked, pending promise) {
		_, found := verify(t, d, acked, pending)
		acked.logs, pending.logs = found.logs, found.logs
		verify(t, d.losePower(seed, 0), acked, pending)
		verify(t, d.losePower(seed, 0.5), acked, pending)
	})
}

func TestFullDiskAtEveryOperation(t *testing.T) {
	// Either one operation fails, or all do until the step is over, so that taking it back fails too.
	onEachRoute(t, func(t *testing.T, route Option) {
		for _, lasting := range []bool{false, true} {
			for n, more := 0, true; more; n++ {
				t.Run(fmt.Sprint(lasting, n), func(t *testing.T) { more = failAt(t, route, n, lasting) })
				more = more && !t.Failed()
			}
		}
	})
}

func failAt(t *testing.T, route Option, n int, lasting bool) (failed bool) {
	ctx := t.Context()
	r, d := newRun(t, route)
	d.before = func(string, string) error {
		if n--; n == -1 || n < 0 && lasting {
			failed = true
			return errFull
		}
		return nil
	}
	// attempt makes room after the failure, and reports whether the step must be repeated.
	attempt := func(err error) bool {
		if failed {
			d.before = nil
		}
		if err != nil {
			wantError(t, err, errFull)
		}
		return err != nil
	}
	if attempt(r.open(ctx, d)) {
		check(t, r.open(ctx, d))
	}
	for _, st := range workload {
		if !attempt(r.do(ctx, st)) {
			continue
		}
		if st.action == doAppend {
			if !lasting {
				verify(t, d.losePower(0, 1), r.acked, r.acked)
			}
			wantLog(t, r.store, st.session, r.acked.logs[st.session])
			check(t, r.do(ctx, step{doClaim, st.session, ""}))
			wantLog(t, r.store, st.session, r.acked.logs[st.session])
		}
		check(t, r.do(ctx, st))
	}
	d.before = nil
	verify(t, d.losePower(0, 0), r.acked, r.acked)
	check(t, r.store.journal.Checkpoint())
	if d.open != 0 {
		t.Fatalf("%d files were left open", d.open)
	}
	verify(t, d.losePower(0, 0), r.acked, r.acked)
	return failed
}

func TestPowerLossWhileMakingTheFolder(t *testing.T) {
	for n, more := 0, true; more; n++ {
		d := newFakeDisk()
		stopped := d.stopAt(n)
		restart(t.Context(), d)
		more = stopped()
		for seed := range uint64(4) {
			rebooted := d.losePower(seed, float64(seed)/3)
			create(t, rebooted.store(t), "s", "kept.")
			wantLog(t, rebooted.losePower(0, 0).store(t), "s", "kept.")
		}
	}
}
