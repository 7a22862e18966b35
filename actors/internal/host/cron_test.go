package host

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestASchedulesNextFirings(t *testing.T) {
	for _, c := range []struct{ name, schedule, zone, after, want string }{
		{"weekdays", "30 9 * * MON-FRI", "Asia/Kolkata", "2030-01-04T04:00:00Z", "01-07 04:00, 01-08 04:00"},
		{"a word", " @daily ", "", "2030-01-01T00:00:00Z", "01-02 00:00, 01-03 00:00"},
		{"a time that the clock skips, in the west", "30 2 * * *", "America/New_York", "2030-03-10T00:00:00Z", "03-10 07:30, 03-11 06:30"},
		{"a time that the clock skips, in the east", "30 2 * * *", "Europe/Berlin", "2030-03-31T00:00:00Z", "03-31 01:30, 04-01 00:30"},
		{"two times that it skips", "0,30 2 * * *", "America/New_York", "2030-03-10T00:00:00Z", "03-10 07:00, 03-10 07:30"},
		{"a time that the clock repeats", "30 1 * * *", "America/New_York", "2030-11-03T00:00:00Z", "11-03 05:30, 11-04 06:30"},
		{"every hour, while the clock repeats one", "30 * * * *", "America/New_York", "2030-11-03T05:00:00Z", "11-03 05:30, 11-03 06:30"},
		{"every hour of a day whose midnight the clock skips", "0 * * * FRI", "Africa/Cairo", "2030-04-24T00:00:00Z", "04-25 22:00, 04-25 23:00"},
	} {
		at, _ := time.Parse(time.RFC3339, c.after)
		var got []string
		for range 2 {
			var err error
			if at, err = NextFiring(c.schedule, c.zone, at); err != nil {
				t.Fatal(err)
			}
			got = append(got, at.UTC().Format("01-02 15:04"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", c.name, got, c.want)
		}
	}
}

func TestABadScheduleIsNamed(t *testing.T) {
	for _, c := range []struct{ schedule, zone, complaint string }{
		{"* * * *", "", "5 fields"}, {"61 * * * *", "", "61"}, {"0 0 30 2 *", "", "never fires"}, {" ", "", "neither"},
		{"@every 1s", "", "neither"}, {"TZ=UTC", "", "neither"}, {"@daily", "Mars/Olympus", "Mars/Olympus"}, {"@daily", "Local", "no time zone"},
		{"@daily", "localtime", "no time zone"},
	} {
		if _, err := NextFiring(c.schedule, c.zone, time.Now()); !strings.Contains(fmt.Sprint(err), c.complaint) {
			t.Errorf("%q in %q: got %v", c.schedule, c.zone, err)
		}
	}
}
