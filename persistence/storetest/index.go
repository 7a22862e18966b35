package storetest

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

var indexTests = []test{
	{"IndexHoldsTheLastSummary", indexHoldsTheLastSummary},
	{"IndexHoldsTheLargestSummary", indexHoldsTheLargestSummary},
	{"SummariseNeedsTheExactLength", summariseNeedsTheExactLength},
	{"WakingLeavesOutTheClaimed", wakingLeavesOutTheClaimed},
	{"FindRefusesAForeignCursor", findRefusesAForeignCursor},
	{"FindAgreesWithAModel", findAgreesWithAModel},
	{"DeleteBlobs", deleteBlobs},
	{"Strays", strays},
	{"Discard", discard},
}

// index skips the test if the store has no index.
func (s *suite) index() persistence.Index {
	index := persistence.IndexOf(s.store)
	if index == nil {
		s.Skip("the store has no index")
	}
	return index
}

// appendWith adds one entry.
func (s *suite) appendWith(claim persistence.Claim, after int, summary *persistence.Summary) {
	s.Helper()
	b := batch(after, "x", false)
	b.Summary = summary
	s.ok(s.store.Append(s.Context(), claim, b))
}

// restart closes and reopens a durable store. Only bob's claims may be outstanding.
func (s *suite) restart() {
	if s.reopen != nil {
		s.ok(s.store.Close())
		s.store = s.reopen(s.T, s.store)
		s.renew(alice, long)
	}
}

// findAll walks all the pages of a search.
func (s *suite) findAll(filter persistence.Filter) (found []persistence.Listing) {
	s.Helper()
	for {
		page, err := s.index().Find(s.Context(), filter)
		s.ok(err)
		if filter.Limit > 0 && (len(page.Sessions) > filter.Limit || page.Next != "" && len(page.Sessions) < filter.Limit) {
			s.Fatalf("Find(%+v) gave %d sessions and the cursor %q", filter, len(page.Sessions), page.Next)
		}
		found = append(found, page.Sessions...)
		if filter.After = page.Next; page.Next == "" {
			return found
		}
	}
}

func (s *suite) wantFound(filter persistence.Filter, want ...string) {
	s.Helper()
	var got []string
	for _, listing := range s.findAll(filter) {
		got = append(got, listing.ID)
	}
	if !slices.Equal(got, want) {
		s.Fatalf("Find(%+v) = %q, want %q", filter, got, want)
	}
}

// wantSummary expects an unindexed session if want is nil.
func (s *suite) wantSummary(session string, entries int, want *persistence.Summary, status []byte) {
	s.Helper()
	got, gotStatus, err := s.index().Describe(s.Context(), session)
	s.ok(err)
	indexed := want != nil
	if !indexed {
		entries, want = 0, &persistence.Summary{}
	}
	if got.ID != session || got.Size == 0 || got.Updated.IsZero() ||
		got.Indexed != indexed || int(got.Len) != entries || !reflect.DeepEqual(got.Summary, *want) {
		s.Fatalf("%q is described as %+v, want %d entries and %+v", session, got, entries, *want)
	}
	if !bytes.Equal(gotStatus, status) {
		s.Fatalf("the status of %q is %.40q, want %.40q", session, gotStatus, status)
	}
}

func indexHoldsTheLastSummary(s *suite) {
	claim := s.claim("s", alice)
	s.is("Describe", s.describeError("s"), persistence.ErrNotFound)
	first := persistence.Summary{
		State: "idle", Title: `"Zoë's" <b>\`, Labels: map[string]string{"a": "b:c", "empty": ""},
		Parent: "p", ForkOf: "f", Ancestors: []string{"p", "root"}, Birth: 1<<32 - 1, Steps: 3,
		Usage: messages.Usage{Input: 1, Output: 2, CacheRead: 3, CacheWrite: 4, Reasoning: 5}, Active: 1 << 41, WakeAt: 1 << 42,
	}
	s.appendWith(claim, 0, &first)
	s.wantSummary("s", 1, &first, nil)
	s.wantFound(persistence.Filter{State: "idle", Labels: first.Labels, Parent: "p", ForkOf: "f", Ancestor: "root"}, "s")
	for _, labels := range []map[string]string{{"a:b": "c"}, {"other": ""}, {"a": "\x00"}, {"\xff": "b"}} {
		s.wantFound(persistence.Filter{Labels: labels})
	}

	s.appendWith(claim, 1, nil)
	s.wantSummary("s", 2, nil, nil)
	s.wantFound(persistence.Filter{})
	s.wantFound(persistence.Filter{Unindexed: true}, "s")

	second := persistence.Summary{State: "running"}
	s.appendWith(claim, 2, &second)
	s.appendWith(claim, 2, &second)
	s.restart()
	s.wantSummary("s", 3, &second, nil)
	s.wantFound(persistence.Filter{State: "idle"})
	s.wantFound(persistence.Filter{State: "running"}, "s")
	s.wantFound(persistence.Filter{Unindexed: true})
}

func (s *suite) describeError(session string) error {
	_, _, err := s.index().Describe(s.Context(), session)
	return err
}

func indexHoldsTheLargestSummary(s *suite) {
	id := strings.Repeat("L", persistence.MaxIDSize)
	summary := persistence.Summary{Title: strings.Repeat("t", messages.MaxTitleSize), Labels: map[string]string{}, Parent: id, ForkOf: id}
	for i := range messages.MaxLabels {
		summary.Labels[fmt.Sprintf("%0*d", messages.MaxLabelKeySize, i)] = strings.Repeat("v", messages.MaxLabelValueSize)
	}
	for i := range persistence.MaxAncestors {
		summary.Ancestors = append(summary.Ancestors, fmt.Sprintf("%0256d", i))
	}
	s.create(id, "x", false)
	status := bytes.Repeat([]byte{0, 0xff}, persistence.MaxStatusSize/2)
	s.refused("too large a status", s.index().Summarise(s.Context(), id, 1, summary, append(status, 0)))
	s.ok(s.index().Summarise(s.Context(), id, 1, summary, status))
	s.restart()
	s.wantSummary(id, 1, &summary, status)
	s.wantFound(persistence.Filter{Labels: summary.Labels, Ancestor: summary.Ancestors[63]}, id)
}

func summariseNeedsTheExactLength(s *suite) {
	ctx, summary, status := s.Context(), persistence.Summary{State: "idle"}, []byte("status")
	s.ok(s.index().Summarise(ctx, "s", 0, summary, status))
	claim := s.claim("s", alice)
	s.ok(s.index().Summarise(ctx, "s", 0, summary, status))
	s.is("Describe", s.describeError("s"), persistence.ErrNotFound)
	s.append(claim, 0, "ab", false)
	s.ok(s.index().Summarise(ctx, "s", 1, summary, status))
	s.ok(s.index().Summarise(ctx, "s", 3, summary, status))
	s.wantSummary("s", 2, nil, nil)

	s.ok(s.index().Summarise(ctx, "s", 2, summary, status))
	s.wantSummary("s", 2, &summary, status)
	s.appendWith(claim, 2, &summary)
	s.wantSummary("s", 3, &summary, nil)
	s.ok(s.store.Release(ctx, claim))
	for _, status := range [][]byte{[]byte("a longer status"), status, nil} {
		s.ok(s.index().Summarise(ctx, "s", 3, summary, status))
		s.restart()
		s.wantSummary("s", 3, &summary, status)
	}
}

func wakingLeavesOutTheClaimed(s *suite) {
	byWake := persistence.Filter{Order: persistence.ByWake, Limit: 1}
	s.index()
	early, late := s.claim("early", bob), s.claim("a late one", alice)
	s.appendWith(early, 0, &persistence.Summary{WakeAt: 10})
	s.appendWith(late, 0, &persistence.Summary{WakeAt: 20})
	s.wantFound(byWake)
	s.ok(s.store.Release(s.Context(), late))
	s.wantFound(byWake, "a late one")
	s.ok(s.store.Resign(s.Context(), bob))
	s.wantFound(byWake, "early", "a late one")
	s.restart()
	s.wantFound(byWake, "early", "a late one")
	s.claim("early", alice)
	s.wantFound(byWake, "a late one")
}

func findRefusesAForeignCursor(s *suite) {
	for _, id := range []string{"a", "b"} {
		s.appendWith(s.claim(id, alice), 0, &persistence.Summary{Active: 1})
	}
	page, err := s.index().Find(s.Context(), persistence.Filter{Order: persistence.ByRecency, Limit: 1})
	s.ok(err)
	for _, filter := range []persistence.Filter{
		{Order: persistence.ByWake, After: page.Next}, {Order: persistence.ByRecency, After: "a"}, {After: "\x00"}, {Order: "size"},
	} {
		s.is(fmt.Sprintf("Find(%+v)", filter), errorOf(s.index().Find(s.Context(), filter)), messages.ErrInvalid)
	}
}

func deleteBlobs(s *suite) {
	index, claim := s.index(), s.claim("s", alice)
	kept, shared, alone := s.put("s", "kept"), s.put("s", "shared"), s.put("s", "alone")
	s.ok(s.store.ShareBlobs(s.Context(), "s", "fork", []string{shared.ID}))
	for range 2 {
		s.ok(index.DeleteBlobs(s.Context(), claim, []string{shared.ID, alone.ID, "../s", "\x00", ""}))
	}
	s.ok(s.store.Release(s.Context(), claim))
	s.is("DeleteBlobs", index.DeleteBlobs(s.Context(), claim, []string{kept.ID}), persistence.ErrFenced)
	s.wantBlobs("s", kept)
	s.wantBlob("fork", shared.ID, "shared")
}

func strays(s *suite) {
	want := func(olderThan time.Duration, want ...string) {
		s.Helper()
		got, err := s.index().Strays(s.Context(), olderThan)
		s.ok(err)
		if slices.Sort(got); !slices.Equal(got, want) {
			s.Fatalf("the strays older than %v are %q, want %q", olderThan, got, want)
		}
	}
	longID := strings.Repeat("L", persistence.MaxIDSize)
	blob := s.put("upload", "bytes")
	s.put(longID, "bytes")
	s.put("whole", "bytes")
	s.create("whole", "x", false)
	want(time.Hour)
	want(0, longID, "upload")
	s.ok(s.index().DeleteBlobs(s.Context(), s.claim("upload", alice), []string{blob.ID}))
	want(0, longID)
	s.ok(s.index().Discard(s.Context(), longID, alice))
	want(0)
}

func discard(s *suite) {
	index, claim := s.index(), s.claim("s", alice)
	s.appendWith(claim, 0, &persistence.Summary{State: "idle"})
	s.put("s", "bytes")
	s.is("Discard", index.Discard(s.Context(), "s", bob), persistence.ErrHeld)
	s.is("Discard", index.Discard(s.Context(), "other", "nobody"), persistence.ErrFenced)
	s.ok(index.Discard(s.Context(), "s", alice))
	s.is("Append", s.store.Append(s.Context(), claim, batch(1, "x", false)), persistence.ErrFenced)
	s.ok(index.Discard(s.Context(), "s", bob))
	s.wantNoLog("s")
	s.wantBlobs("s")
	s.wantFound(persistence.Filter{})
	s.create("s", "x", false)
	s.restart()
	s.wantSummary("s", 1, nil, nil)
}
