package scheduler

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/times"
)

// census sums up a layer's members.
type census struct {
	roster                priorityv1.Roster
	unmet, unsure, active int
}

// stabilise works out the state of a layer whose members have been decided.
func (p *pass) stabilise(layer int) {
	l := &p.result.Layers[layer]
	expect := &l.Policy.Expect
	if len(p.members[layer]) == 0 && l.Policy.Err == nil && expect.MinApps == 0 && len(expect.Apps)+len(expect.HelmReleases) == 0 {
		l.State = priorityv1.LayerEmpty
		l.Clocks = priorityv1.LayerClocks{Bootstrapped: l.Clocks.Bootstrapped, HoldingSince: l.Clocks.HoldingSince}
		return
	}

	lacking := p.unmetExpectations(layer)
	l.Roots = lacking
	c := p.takeCensus(layer)
	sortByUrgency(l.Roots)

	stable := false
	if c.unmet > 0 || len(lacking) > 0 {
		l.Clocks.DeployedSince, l.Clocks.Members = metav1.MicroTime{}, priorityv1.Roster{}
	} else {
		stable = p.serveDelay(layer, c)
	}
	l.State = stateOf(l, c, stable)

	if stable {
		l.Clocks.UnstableSince = metav1.MicroTime{}
		// Before the cluster has settled, the layer may be stable only because its other members have yet to arrive.
		if !l.Clocks.Bootstrapped && len(p.members[layer])+len(expect.HelmReleases) > 0 {
			l.Clocks.Bootstrapped = p.settled(time.Time{})
		}
	} else {
		if l.Clocks.UnstableSince.IsZero() {
			l.Clocks.UnstableSince = metav1.NewMicroTime(p.now)
		}
		l.Expired = !l.lapsed() && l.Policy.MaxWait > 0 && p.reached(l.Clocks.UnstableSince.Add(l.Policy.MaxWait))
		l.Holds = !l.lapsed()
	}
	l.ready = holdVerdict(l)
}

func (p *pass) takeCensus(layer int) census {
	var c census
	var digest uint64
	l := &p.result.Layers[layer]
	for n, i := range p.members[layer] {
		app, d := &p.Apps[i], &p.result.Apps[i]
		digest += app.Stamp
		c.roster.Latest.Time = times.Later(c.roster.Latest.Time, p.facts[i].HealthySince())
		l.Apps++
		switch p.states[i] {
		case met, outside:
			l.Deployed++
			continue
		case queued:
			l.AwaitsTurn = true
		case unsure:
			c.unsure++
		case unmet:
			c.unmet++
		}
		if d.Reason.IsTrouble() {
			l.Failed++
		} else if d.Reason == appv1.ReasonDeploying {
			c.active++
		}
		l.Roots = append(slices.Grow(l.Roots, len(p.members[layer])-n), p.blockerOf(i))
	}
	for _, name := range l.Policy.Expect.HelmReleases {
		release, _ := p.expectedHelmRelease(name)
		digest += uint64(max(release.Generation, 0))
	}
	c.roster.Digest, c.roster.Count = signed(digest), l.Apps
	return c
}

// serveDelay runs the clock of a layer that lacks nothing, and reports whether the layer is stable.
func (p *pass) serveDelay(layer int, c census) bool {
	l := &p.result.Layers[layer]
	clocks := &l.Clocks
	// The roster shows what happened between two passes, or while no scheduler ran.
	if clocks.DeployedSince.IsZero() || grew(clocks.Members, c.roster) {
		if c.unsure > 0 {
			clocks.DeployedSince, clocks.Members = metav1.MicroTime{}, priorityv1.Roster{}
			return false
		}
		clocks.DeployedSince, clocks.LastStable = metav1.NewMicroTime(p.now), metav1.MicroTime{}
	}
	clocks.Members = c.roster

	// Once stable, a layer stays so even if its policy's delay is raised.
	if !clocks.LastStable.Before(&clocks.DeployedSince) {
		l.StableAt = clocks.LastStable.DeepCopy()
		return c.unsure == 0
	}
	end := clocks.DeployedSince.Add(l.Policy.Delay).Truncate(time.Microsecond)
	l.StableAt = &metav1.MicroTime{Time: end}
	watched := l.Policy.Delay == 0 || p.watch(layer, end)
	if !p.reached(end) || !watched || c.unsure > 0 {
		return false
	}
	clocks.LastStable = *l.StableAt
	return true
}

// watch has the members' workloads watched until the end of the delay, and reports whether they have been.
// Silence proves nothing: the deployer may be down, or cut off from the cluster.
func (p *pass) watch(layer int, end time.Time) bool {
	l := &p.result.Layers[layer]
	watched := true
	for _, i := range p.members[layer] {
		if !p.waits(&p.Apps[i]) || p.facts[i].WatchedUntil.Equal(end) {
			continue
		}
		p.result.Apps[i].WatchUntil, watched = end, false
		if !p.now.Before(end.Add(confirmationGrace)) {
			l.Roots = append(l.Roots, p.blocker(i, "its health has not been confirmed"))
		}
	}
	if !watched {
		p.wakeAt(end.Add(confirmationGrace))
	}
	return watched
}

// confirmationGrace is how late the deployer may confirm a member's health before messages mention it.
const confirmationGrace = 5 * time.Second

// grew reports whether a member has been added or has changed. Losing members is neither.
func grew(before, after priorityv1.Roster) bool {
	return after.Digest != before.Digest && (after.Count >= before.Count || after.Latest.After(before.Latest.Time))
}

func stateOf(l *Layer, c census, stable bool) priorityv1.LayerState {
	switch {
	case l.Failed > 0 || l.Policy.Err != nil:
		return priorityv1.LayerFailed
	case c.active > 0:
		return priorityv1.LayerDeploying
	case l.Clocks.DeployedSince.IsZero() || c.unsure > 0 || stable && l.AwaitsTurn:
		return priorityv1.LayerWaiting
	case stable:
		return priorityv1.LayerStable
	}
	return priorityv1.LayerStabilising
}
