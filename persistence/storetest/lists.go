package storetest

import (
	"fmt"
	"time"

	"github.com/quire/quire/persistence"
)

var listTests = []test{
	{"ListDescribes", listDescribes},
	{"ListPages", listPages},
	{"ListOrphans", listOrphans},
}

func listDescribes(s *suite) {
	s.wantList(persistence.Query{})
	s.claim("only claimed", alice)
	s.put("only a blob", "content")
	s.create("big", noise(1, 10_000), false)
	s.append(s.claim("busy", alice), 0, "a", true)
	infos := s.wantList(persistence.Query{}, "big", "busy")
	if big := infos[0]; big.Unfinished || big.Size < 10_000 || big.Size > 13_000 || time.Since(big.Updated).Abs() > time.Hour {
		s.Fatalf("a finished log of 10,000 bytes is listed as %+v", big)
	}
	if !infos[1].Unfinished {
		s.Fatalf("an unfinished log is listed as %+v", infos[1])
	}
}

func listPages(s *suite) {
	var all, orphans []string
	for i := range 30 {
		all = append(all, fmt.Sprintf("s%02d", i))
		if i%3 == 2 {
			orphans = append(orphans, all[i])
		}
	}
	for i := range all {
		shuffled := i * 7 % len(all)
		s.create(all[shuffled], "a", shuffled%3 == 2)
	}
	for orphaned, ids := range map[bool][]string{false: all, true: orphans} {
		for _, limit := range []int{1, 4, 10} {
			query := persistence.Query{Limit: limit, Orphaned: orphaned}
			for at := 0; at < len(ids); at += limit {
				page := ids[at:min(at+limit, len(ids))]
				s.wantList(query, page...)
				query.After = page[len(page)-1]
			}
			s.wantList(query)
		}
	}
	for _, limit := range []int{-1, 0, persistence.MaxPage + 1} {
		s.wantList(persistence.Query{Limit: limit}, all...)
	}
	s.wantList(persistence.Query{After: "s27 is not stored"}, "s28", "s29")
	s.refused("a page after a bad id", errorOf(s.store.List(s.Context(), persistence.Query{After: "s28\x00\xff"})))
}

func listOrphans(s *suite) {
	s.create("done", "a", false)
	claim := s.claim("s", alice)
	s.append(claim, 0, "a", true)
	s.wantOrphans()
	s.ok(s.store.Release(s.Context(), claim))
	s.wantOrphans("s")

	claim = s.claim("s", bob)
	s.wantOrphans()
	s.ok(s.store.Release(s.Context(), claim))
	s.wantOrphans("s")

	s.append(s.claim("s", bob), 1, "b", false)
	s.append(s.claim("done", bob), 1, "b", true)
	s.ok(s.store.Resign(s.Context(), bob))
	s.wantOrphans("done")
}
