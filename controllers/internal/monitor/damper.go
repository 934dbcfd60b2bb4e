package monitor

import (
	"time"

	"strata.dev/strata/internal/delivery"
)

const (
	// freeRecoveries is how many recoveries are shown at once. Later ones must last, up to maxProbation, until there
	// has been no problem for calm.
	freeRecoveries = 2
	maxProbation   = 30 * time.Second
	calm           = 10 * time.Minute
	// describeInterval is the least time between two descriptions of one lasting problem.
	describeInterval = 10 * time.Second
)

// damper keeps a problem that comes and goes from costing a status write each time. It never hides a new problem.
type damper struct {
	shown   string
	shownAt time.Time
	// recoveries counts those that were shown, and wellSince is when the last problem ended.
	recoveries int
	wellSince  time.Time
}

// update takes in the present problem, or "". It returns when time alone will next change what is shown, if it will.
func (d *damper) update(problem string, now time.Time) (due time.Time) {
	switch {
	case problem != "":
		if !d.wellSince.IsZero() && now.Sub(d.wellSince) > calm {
			d.recoveries = 0
		}
		if d.wellSince = (time.Time{}); d.shown != "" {
			due = d.shownAt.Add(describeInterval)
		}
	case d.shown != "":
		if d.wellSince.IsZero() {
			d.wellSince = now
		}
		if d.recoveries >= freeRecoveries {
			due = d.wellSince.Add(min(delivery.MinBackoff<<min(d.recoveries-freeRecoveries, 8), maxProbation))
		}
	}
	switch {
	case problem == d.shown:
	case now.Before(due):
		return due
	default:
		if d.shown, d.shownAt = problem, now; problem == "" {
			d.recoveries++
		}
	}
	return time.Time{}
}
