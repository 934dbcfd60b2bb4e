package scheduler

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/times"
)

// tearDown decides the deleted Apps: bundles go first, then the last layer, and so on back to the first.
func (p *pass) tearDown() {
	settled := p.noteDeletions()
	var line []int
	for i := range p.Apps {
		if p.Apps[i].Deleting && p.awaitsUninstall(i, settled) {
			line = append(line, i)
		}
	}
	if len(line) == 0 {
		return
	}

	byStep := func(a, b int) int { return p.teardownStep(a) - p.teardownStep(b) }
	first, last := slices.MaxFunc(line, byStep), slices.MinFunc(line, byStep)
	var ahead []Blocker
	for _, i := range line {
		if p.teardownStep(i) == p.teardownStep(first) {
			ahead = append(ahead, p.blocker(i, ""))
		}
	}
	step, layer := "the bundles", ""
	if !p.Apps[first].Bundle {
		layer = p.Layers[p.Apps[first].Layer].Name
		step = "layer " + layer
	}
	message := "waiting for " + step + " to be uninstalled first: " + blockers(ahead)

	for _, i := range line {
		f, d := &p.facts[i], &p.result.Apps[i]
		d.lastToGo = byStep(i, last) == 0
		switch {
		case f.Removal != "":
			d.set(f.OfRemoval())
		case p.teardownStep(i) != p.teardownStep(first):
			d.wait(CauseTeardown, appv1.ReasonDeleting, message)
			d.Blockers, d.goesFirst, p.holding[p.Apps[first].Layer] = ahead, layer, true
		case !settled:
			d.awaitDeletions()
		default:
			d.remove(Uninstall)
		}
	}
}

// noteDeletions restarts the settle window of deletions if there is a new one, and reports whether it has passed.
func (p *pass) noteDeletions() (settled bool) {
	var roster priorityv1.Roster
	var digest uint64
	for i := range p.Apps {
		if app := &p.Apps[i]; app.Deleting {
			digest += app.Identity
			roster.Count++
			roster.Latest.Time = times.Later(roster.Latest.Time, app.Deleted)
		}
	}
	roster.Digest = signed(digest)
	if roster.Count > 0 && grew(p.clocks.Deleting, roster) {
		p.clocks.LastDeletion = metav1.NewMicroTime(p.now)
	}
	p.clocks.Deleting = roster
	return roster.Count == 0 || p.reached(p.clocks.LastDeletion.Add(p.Settings.Settle.Duration))
}

// teardownStep is higher for an App that goes earlier.
func (p *pass) teardownStep(i int) int {
	if p.Apps[i].Bundle {
		return len(p.Layers)
	}
	return p.Apps[i].Layer
}

// awaitsUninstall decides a deleted App that has no place in the order of uninstalls, and returns true for the rest.
func (p *pass) awaitsUninstall(i int, settled bool) bool {
	app, f, d := &p.Apps[i], &p.facts[i], &p.result.Apps[i]
	cause, by := p.pauseOf(i)
	inherited := f.Removal == "" && slices.ContainsFunc(app.Rivals, func(rival Claimant) bool { return !rival.Deleting })
	switch {
	case member.IsHelmRelease(app.Key.Name):
		d.wait(CauseDelivery, appv1.ReasonDeleting, "Flux is removing the HelmRelease")
	case app.Released:
		d.wait(CauseDelivery, appv1.ReasonDeleting, "Strata is done with the App; it is kept by other finalizers")
	case f.Removal == appv1.RemovalHandOver:
		d.set(f.OfRemoval())
	case app.Orphan, f.Removal == "" && neverHeld(f), inherited && settled:
		d.remove(HandOver)
	// The App that would inherit the release may be deleted by the same command, and the release would then be left to nobody.
	case inherited:
		d.awaitDeletions()
	case cause != NoCause:
		d.wait(cause, appv1.ReasonPaused, "the uninstall is paused by "+by)
		d.Suspended = true
	default:
		return true
	}
	return false
}

// neverHeld reports whether the App is known to have neither installed nor adopted its release.
func neverHeld(f *member.Facts) bool {
	return f.Admitted == "" && !f.Owned && f.Installation != ""
}

func (d *Decision) awaitDeletions() {
	d.wait(CauseSettle, appv1.ReasonDeleting, "waiting for the cluster's deletions to stop, so that they go in order")
}

func (d *Decision) remove(action Action) {
	d.Action = action
	d.set(new(member.Facts).OfRemoval())
}
