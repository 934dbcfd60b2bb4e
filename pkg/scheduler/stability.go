package scheduler

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/member"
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
	leaving, observed := p.leaving(layer), len(expect.HelmReleases)+len(expect.Resources)
	owed := slices.ContainsFunc(p.Unwritten, func(u Unwritten) bool { return u.Layer == layer })
	if len(p.members[layer])+len(leaving)+len(expect.Apps)+observed == 0 && l.Policy.Err == nil && expect.MinApps == 0 && !owed {
		l.State = priorityv1.LayerEmpty
		if l.Clocks = (priorityv1.LayerClocks{Bootstrapped: l.Clocks.Bootstrapped, HoldingSince: l.Clocks.HoldingSince, ClusterID: l.Clocks.ClusterID}); !l.Clocks.Bootstrapped {
			l.Clocks.ClusterID = ""
		}
		return
	}
	lacking := append(p.unmetExpectations(layer), leaving...)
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
		for _, i := range p.members[layer] {
			p.result.Apps[i].lastGood = nil
		}
		// Before the cluster has settled, the layer may be stable only because its other members have yet to arrive.
		if !l.Clocks.Bootstrapped && len(p.members[layer])+observed > 0 {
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

// leaving lists the Apps that held the layer when they were deleted. They hold it until they are gone and the settle
// window has passed, because they may be about to be created again.
func (p *pass) leaving(layer int) (holders []Blocker) {
	clocks := &p.result.Layers[layer].Clocks
	delayed := !clocks.DeployedSince.IsZero() && clocks.LastStable.Before(&clocks.DeployedSince)
	for _, i := range p.deleted[layer] {
		f := &p.facts[i]
		paused, _ := p.pauseOf(i)
		counted := p.healthy(i) && (f.State() == member.Current || p.Apps[i].Manual || paused != NoCause)
		// If the delay's clock had started although the App did not count, it was no member.
		if !counted && clocks.DeployedSince.IsZero() || counted && (delayed || clocks.Leaving) {
			holders = append(holders, p.blocker(i, "being deleted"))
		}
	}
	if clocks.Leaving && holders == nil {
		clocks.Left = metav1.NewMicroTime(p.now)
	}
	if clocks.Leaving = holders != nil; clocks.Leaving || clocks.Left.IsZero() || p.reached(clocks.Left.Add(p.Settings.Settle.Duration)) {
		clocks.Left = metav1.MicroTime{}
		return holders
	}
	return []Blocker{{Kind: BlockerApp, Detail: "a member has just been deleted, and may be replaced"}}
}

func (p *pass) takeCensus(layer int) census {
	var c census
	var digest uint64
	l := &p.result.Layers[layer]
	for n, i := range p.members[layer] {
		app, d := &p.Apps[i], &p.result.Apps[i]
		digest += app.Stamp
		c.roster.Latest.Time = times.Later(c.roster.Latest.Time, p.facts[i].HealthySince())
		if l.Apps++; app.Guest {
			l.guests = append(l.guests, i)
		}
		l.readsFrom(app)
		if p.degraded(i) {
			l.Unhealthy++
		}
		switch p.states[i] {
		case met, outside:
			l.Deployed++
			continue
		case queued:
			l.AwaitsTurn = true
		case unsure:
			c.unsure++
		case unmet:
			if c.unmet++; d.Reason == appv1.ReasonDeployed {
				l.Deployed++
			}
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
	if i := p.result.observer; i >= 0 && len(l.Policy.Expect.Resources) > 0 {
		l.readsFrom(&p.Apps[i])
	}
	uncertain := p.uncertain(layer)
	l.Roots, c.unsure = append(l.Roots, uncertain...), c.unsure+len(uncertain)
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
		if clocks.DeployedSince = metav1.NewMicroTime(p.now); !clocks.LastStable.Before(&clocks.DeployedSince) {
			clocks.LastStable = metav1.MicroTime{}
		}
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
		if !p.waits(&p.Apps[i]) || p.Apps[i].Guest || p.facts[i].WatchedUntil.Equal(end) {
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
	case l.Unhealthy > 0:
		return priorityv1.LayerDegraded
	case c.active > 0:
		return priorityv1.LayerDeploying
	case l.Clocks.DeployedSince.IsZero() || c.unsure > 0 || stable && l.AwaitsTurn:
		return priorityv1.LayerWaiting
	case stable:
		return priorityv1.LayerStable
	}
	return priorityv1.LayerStabilising
}
