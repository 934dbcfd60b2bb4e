package window

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/robfig/cron/v3"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/times"
)

// period is an entry of allow or deny. It has a schedule, a zone and a duration, or else from and until.
type period struct {
	schedule    cron.Schedule
	zone        *time.Location
	duration    time.Duration
	from, until time.Time
	reason      string
}

func parsePeriod(source priorityv1.Period) (period, error) {
	switch {
	case source.Schedule == "" && source.Duration == "":
		return parseRange(source)
	case source.Schedule == "" || source.Duration == "" || source.From != "" || source.Until != "":
		return period{}, errors.New("set schedule and duration, or else from and until")
	// The library panics on some of these, and counts @every from whenever it is asked.
	case strings.Contains(source.Schedule, "TZ="), strings.HasPrefix(source.Schedule, "@every"):
		return period{}, fmt.Errorf("schedule %q must have cron's five fields; a zone belongs in timeZone", source.Schedule)
	}
	p := period{reason: source.Reason}
	var err error
	if p.schedule, err = cron.ParseStandard(source.Schedule); err != nil {
		return p, fmt.Errorf("schedule %q: %w", source.Schedule, err)
	}
	if p.zone, err = time.LoadLocation(source.TimeZone); err != nil || p.zone == time.Local {
		return p, fmt.Errorf("timeZone %q is not a zone such as Europe/Berlin", source.TimeZone)
	}
	if p.duration, err = time.ParseDuration(string(source.Duration)); err != nil || p.duration <= 0 {
		return p, fmt.Errorf("duration %q is not a length of time such as 4h", source.Duration)
	}
	return p, nil
}

func parseRange(source priorityv1.Period) (period, error) {
	from, fromErr := parseTime("from", source.From)
	until, untilErr := parseTime("until", source.Until)
	err := errors.Join(fromErr, untilErr)
	if err == nil && source.Until != "" && !until.After(from) {
		err = fmt.Errorf("until %s is not after from %s", source.Until, source.From)
	}
	return period{from: from, until: until, reason: source.Reason}, err
}

func parseTime(field, text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		return t, fmt.Errorf("%s %q is not a time such as 2030-12-20T00:00:00Z", field, text)
	}
	return t, nil
}

// at reports whether the period is in force, and when that may next change. The zero time is never.
func (p *period) at(t time.Time) (inForce bool, change time.Time) {
	if p.schedule == nil {
		switch {
		case t.Before(p.from):
			return false, p.from
		case p.until.IsZero() || t.Before(p.until):
			return true, p.until
		}
		return false, time.Time{}
	}
	start := p.startAfter(t.Add(-p.duration))
	if start.IsZero() || start.After(t) {
		return false, start
	}
	return true, start.Add(p.duration)
}

// startAfter asks the schedule once for each stretch of time in which the zone keeps its offset. Given the zone itself,
// the library would drop a start that lies in an hour which the clocks skip. Here that comes as they change.
func (p *period) startAfter(t time.Time) time.Time {
	for within := t; ; {
		_, offset := within.In(p.zone).Zone()
		start := p.schedule.Next(t.In(time.FixedZone("", offset)))
		_, end := within.In(p.zone).ZoneBounds()
		if start.IsZero() || end.IsZero() || start.Before(end) {
			return start
		}
		if !end.After(within) {
			end = within.Add(time.Hour) // On the last day of a leap year, Go can give an end that has passed.
		}
		if _, next := end.In(p.zone).Zone(); start.Before(end.Add(time.Duration(next-offset) * time.Second)) {
			return times.Earlier(start, end)
		}
		t, within = end.Add(-time.Nanosecond), end
	}
}
