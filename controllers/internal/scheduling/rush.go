package scheduling

import (
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// A rush is a fleet-wide burst of creations, resolutions and deliveries. It saturates the API server, so that waits
// grow long enough to be explained and re-explained, which saturates it further. What only informs waits it out.
const (
	// Each step of an App adds rushStep to a backlog that runs down in real time. Above rushFrom, there is a rush.
	rushStep = 100 * time.Millisecond
	rushFrom = 30 * time.Second
	// rushTail is how long a rush can outlast its last step.
	rushTail = 10 * time.Second
	// rushWords is how long a rush can keep a message or a count from being written.
	rushWords = 5 * time.Minute
)

// rush is when the backlog will have run down.
type rush time.Time

// note counts an App's new version if it is a step of a rollout.
func (r *rush) note(before, after *appv1.App, now time.Time) {
	if after != nil && isStep(before, after) {
		*r = rush(earlier(later(time.Time(*r), now).Add(rushStep), now.Add(rushFrom+rushTail)))
	}
}

func isStep(before, after *appv1.App) bool {
	if before == nil {
		return after.Status.DesiredRevision == "" // One that has been resolved is merely listed after a restart.
	}
	// The deployer puts its finalizer on all of a fleet's new Apps before it resolves the first.
	return len(before.Finalizers) != len(after.Finalizers) ||
		before.Status.DesiredRevision != after.Status.DesiredRevision || before.Status.DeployedRevision != after.Status.DeployedRevision
}

// postpone returns when to write something that only informs, is due at a time, and has been outdated since another.
func (r rush) postpone(due, since time.Time) time.Time {
	return later(due, earlier(time.Time(r).Add(-rushFrom), since.Add(rushWords)))
}

func (s *state) currentRush() rush {
	s.RLock()
	defer s.RUnlock()
	return s.rush
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
