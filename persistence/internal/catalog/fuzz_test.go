package catalog

import (
	"errors"
	"testing"

	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"", "a:b", "recent:-1700000000000:a:b", "wake:+07:café", "recent:-9223372036854775808:a", "wake:9223372036854775808:a", "recent:1:\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		for _, order := range []persistence.Order{persistence.ByID, persistence.ByRecency, persistence.ByWake} {
			query, err := NewQuery(persistence.Filter{Order: order, After: cursor, Limit: 1})
			if err != nil && !errors.Is(err, messages.ErrInvalid) {
				t.Fatalf("the error has the wrong kind: %v", err)
			}
			if err != nil || cursor == "" {
				continue
			}
			if err := persistence.CheckID(query.Start.ID); err != nil {
				t.Fatal(err)
			}
			// A page that ends at the cursor's place must lead back to that place.
			last := persistence.Listing{Info: persistence.Info{ID: query.Start.ID}, Summary: persistence.Summary{Active: -query.Start.Key, WakeAt: query.Start.Key}}
			page := query.Page([]persistence.Listing{last, {}})
			if next, err := NewQuery(persistence.Filter{Order: order, After: page.Next}); err != nil || next.Start != query.Start {
				t.Fatalf("%+v came back by %q as %+v, %v", query.Start, page.Next, next.Start, err)
			}
		}
	})
}
