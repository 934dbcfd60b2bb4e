package diagnosis

import (
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

const (
	// rewordInterval is how often a diagnosis changes at most for an error that differs with every try.
	rewordInterval = time.Minute
	// readsPerSecond bounds the reads of all Apps together, except that none waits for longer than longestPause.
	readsPerSecond = 10
	longestPause   = time.Minute
)

// damper keeps one lasting fault from costing a status write at each read. It never hides a new fault.
type damper struct {
	// shown is not redacted yet.
	shown   appv1.Diagnosis
	shownAt time.Time
	// doubted is set if the last read did not find the fault that is shown.
	doubted bool
}

// with takes in what a read has found.
func (d damper) with(found appv1.Diagnosis, now time.Time) damper {
	// These quote errors that hold ports, IDs and generated names.
	volatile := found.Reason == appv1.DiagnosisImagePull || found.Reason == appv1.DiagnosisSandbox || found.Reason == appv1.DiagnosisFailedCreate
	// A container that keeps crashing looks well for a moment each time that it starts.
	d.doubted = d.shown.IsFault() && !found.IsFault() && !d.doubted
	reworded := volatile && found.Reason == d.shown.Reason && found.Object == d.shown.Object && now.Sub(d.shownAt) < rewordInterval
	if found != d.shown && !d.doubted && !reworded {
		d.shown, d.shownAt = found, now
	}
	return d
}

// pause returns how long to wait for the next read, while that many Apps are being read.
func (d damper) pause(apps int, now time.Time) time.Duration {
	least := 4 * time.Second
	// A fault may stand for days, on a whole fleet.
	if d.shown.IsFault() && !d.doubted {
		least *= 2
	}
	// When a fleet waits, these reads would slow the deliveries that it waits for. Those that find nothing new give way.
	return max(least, min(time.Duration(apps)*time.Second/readsPerSecond, now.Sub(d.shownAt), longestPause))
}
