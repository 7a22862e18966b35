package host

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // so that every node knows a zone that any has accepted

	"github.com/robfig/cron/v3"
)

const maxCronSize = 200

// NextFiring is [turn.Catalog.NextFiring].
//
// A schedule that names its hours follows the clock on the wall. So when that clock is put
// back it fires once, and when the clock skips its time it fires as much later as was skipped.
func NextFiring(schedule, zone string, after time.Time) (time.Time, error) {
	fields := strings.Fields(schedule)
	if len(schedule) > maxCronSize || len(fields) == 0 || fields[0] == "@every" || strings.Contains(schedule, "=") {
		return time.Time{}, fmt.Errorf("the cron schedule %.200q is neither five fields nor a word such as @daily", schedule)
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return time.Time{}, fmt.Errorf("the cron schedule %q: %w", schedule, err)
	}
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" || zone == "localtime" { // which would differ between nodes
		return time.Time{}, fmt.Errorf("there is no time zone %.200q: give a name such as Europe/Lisbon", zone)
	}
	var next time.Time
	if everyHour := fields[0] == "@hourly" || (len(fields) > 1 && fields[1] == "*"); everyHour {
		next = nextOfEveryHour(parsed, after.In(location))
	} else {
		next = nextByTheWall(parsed, after.In(location))
	}
	if next.IsZero() {
		return next, fmt.Errorf("the cron schedule %q never fires", schedule)
	}
	return next, nil
}

// nextOfEveryHour fires whenever the clock shows a time of the schedule. The library
// alone may pass over a whole day whose midnight the clock skips, as it does in Cairo.
func nextOfEveryHour(schedule cron.Schedule, after time.Time) time.Time {
	next, byTheWall := schedule.Next(after), nextByTheWall(schedule, after)
	isShown := !byTheWall.IsZero() && schedule.Next(byTheWall.Add(-time.Second)).Equal(byTheWall)
	if isShown && (next.IsZero() || byTheWall.Before(next)) {
		return byTheWall
	}
	return next
}

// nextByTheWall starts early, as a time that the clock has just skipped may still be to come.
func nextByTheWall(schedule cron.Schedule, after time.Time) (earliest time.Time) {
	const longestGap = 3 * time.Hour
	for wall := schedule.Next(readAs(after, time.UTC).Add(-longestGap)); !wall.IsZero(); wall = schedule.Next(wall) {
		if !earliest.IsZero() && wall.After(readAs(earliest, time.UTC)) {
			break
		}
		next := readAs(wall, after.Location())
		// For a time that the clock skips, time.Date may give one before the gap.
		next = next.Add(max(wall.Sub(readAs(next, time.UTC)), 0))
		if next.After(after) && (earliest.IsZero() || next.Before(earliest)) {
			earliest = next
		}
	}
	return earliest
}

// readAs returns the moment at which a clock in another place shows what that of t does.
func readAs(t time.Time, place *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), place)
}
