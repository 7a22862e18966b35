package host

import (
	"strings"
	"testing"
	"time"
)

func FuzzNextFiring(f *testing.F) {
	// Their clocks change at night, at midnight, by half an hour, by two hours, and at a quarter to the hour.
	zones := []string{"UTC", "America/New_York", "Africa/Cairo", "America/Santiago", "Australia/Lord_Howe", "Antarctica/Troll", "Pacific/Chatham"}
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for i, seed := range []string{"30 9 * * MON-FRI", "0,30 2 * * *", "@daily", "0 * * * 0", "*/20 * 7 4 *", "5 1-3/2 29 2 ?", "@hourly", "0 0 30 2 *", "TZ=UTC"} {
		f.Add(seed, uint8(i), uint16(68), uint16(90))
	}
	f.Add("0 * * * FRI", uint8(2), uint16(113), uint16(0)) // the clock skips that Friday's midnight
	f.Fuzz(func(t *testing.T, schedule string, place uint8, days, minutes uint16) {
		zone := zones[int(place)%len(zones)]
		after := start.AddDate(0, 0, int(days%3650)).Add(time.Duration(minutes) * time.Minute)
		next, err := NextFiring(schedule, zone, after)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "the cron schedule ") {
				t.Fatalf("the error does not name the schedule: %v", err)
			}
			return
		}
		if !next.After(after) || !next.Equal(next.Truncate(time.Minute)) {
			t.Fatalf("in %s, after %v comes %v", zone, after, next)
		}
		// A node that asks later, as after a restart, must get the same time.
		for _, later := range []time.Time{after.Add(next.Sub(after) / 2), next.Add(-time.Second)} {
			if again, err := NextFiring(schedule, zone, later); err != nil || !again.Equal(next) {
				t.Fatalf("in %s, after %v comes %v, but after %v comes %v, %v", zone, after, next, later, again, err)
			}
		}
	})
}
