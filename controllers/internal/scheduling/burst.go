package scheduling

import (
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/times"
)

// A burst of creations, resolutions and deliveries across the fleet saturates the API server. Waits then grow long
// enough to need status messages, which saturates it further. So those are delayed, and admissions are written first.
const (
	// Each step of an App adds burstStep to a backlog that runs down in real time. Above burstFrom, there is a burst.
	burstStep = 100 * time.Millisecond
	burstFrom = 30 * time.Second
	// burstTail is how long a burst can outlast its last step.
	burstTail = 10 * time.Second
	// maxBurstDelay is how long a burst can keep a message or a count from being written.
	maxBurstDelay = 5 * time.Minute
)

// burst is when the backlog will have run down.
type burst time.Time

// note counts an App's new version if it is a step of a rollout.
func (b *burst) note(before, after *appv1.App, now time.Time) {
	if after != nil && isStep(before, after) {
		*b = burst(times.Earlier(times.Later(time.Time(*b), now).Add(burstStep), now.Add(burstFrom+burstTail)))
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

// postpone returns when to write a message or a count that is due at one time, and has been outdated since another.
func (b burst) postpone(due, since time.Time) time.Time {
	return times.Later(due, times.Earlier(time.Time(b).Add(-burstFrom), since.Add(maxBurstDelay)))
}

func (s *state) currentBurst() burst {
	s.RLock()
	defer s.RUnlock()
	return s.burst
}
