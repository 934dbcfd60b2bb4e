package scheduler

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/text"
	"strata.dev/strata/internal/times"
)

// maxPromotion is how many Apps of earlier stages the deployer reads again. Reading all would take the square of the fleet.
const maxPromotion = 10

const waitsForStage = "waits for an earlier stage: "

// heldByStage decides the App if an earlier stage holds its upgrade.
func (p *pass) heldByStage(i int) bool {
	app, d := &p.Apps[i], &p.result.Apps[i]
	l := &p.result.Layers[app.Layer]
	if !l.Policy.Staged {
		return false
	}
	h, held := p.stageHold(i, p.facts[i].DesiredChart.Version)
	if held && p.overrides(i, l) {
		d.Overridden = true
	} else if held {
		d.Overridable, d.dropsHold = l.Policy.AllowOverride, !h.found
		p.hold(i, h)
		l.awaitsStage = append(l.awaitsStage, i)
		return true
	}
	for j := range app.Layer {
		earlier := &p.result.Layers[j]
		// A tenant can keep its own App waiting for ever.
		first := slices.IndexFunc(earlier.awaitsStage, func(k int) bool { return !p.Apps[k].Guest || p.Apps[k].Key.Namespace == app.Key.Namespace })
		if first < 0 || earlier.lapsed() {
			continue
		}
		if p.overrides(i, earlier) {
			d.Overridden = true
			continue
		}
		waiting := p.blocker(earlier.awaitsStage[first], "")
		d.Overridable = earlier.Policy.AllowOverride
		p.hold(i, heldChange{
			cause: CauseStage, blocker: waiting, stored: waiting,
			message: fmt.Sprintf("waits for layer %s, where %s waits for an earlier stage", earlier.Name, waiting),
		})
		return true
	}
	if !held && len(app.EarlierStages) > 0 {
		d.promotion = &appv1.Promotion{}
		for _, other := range app.EarlierStages[:min(len(app.EarlierStages), maxPromotion)] {
			d.promotion.Apps = append(d.promotion.Apps, appv1.Reference{Namespace: other.Key.Namespace, Name: other.Key.Name})
		}
	}
	return false
}

// Promotes reports whether the decision admits an upgrade on the word of earlier stages.
func (d *Decision) Promotes() bool { return d.Action == Upgrade && d.promotion != nil }

// lostPromotion reports whether an earlier stage would no longer let the App's admitted upgrade through.
func (p *pass) lostPromotion(i int) bool {
	app, f := &p.Apps[i], &p.facts[i]
	if len(app.EarlierStages) == 0 || app.Override == f.Admitted && p.Layers[app.Layer].AllowOverride {
		return false
	}
	_, held := p.stageHold(i, f.AdmittedChart.Version)
	return held
}

// stageHold names one cluster: the first in trouble, else the first that is under way, else the last to end its soak.
// Naming more would rewrite every waiting App of the fleet at each step of a stage.
func (p *pass) stageHold(i int, version string) (worst heldChange, held bool) {
	f, worstUrgency := &p.facts[i], 0
	for n := range p.Apps[i].EarlierStages {
		other := &p.Apps[i].EarlierStages[n]
		theirs := member.Of(other.Status)
		h := heldChange{cause: CauseStage}
		lack, urgency := p.lackOf(other, &theirs, version)
		if lack != "" {
			if h.blocker = (Blocker{Kind: BlockerKind(theirs.Kind), Key: other.Key, Detail: lack}); other.paused(p.now) {
				h.blocker.Reason = appv1.ReasonPaused
			}
		} else {
			since := soakingSince(&theirs)
			if h.until = since.Add(other.Soak); other.Soak == 0 || p.reached(h.until) {
				continue
			}
			lack = fmt.Sprintf("has run %s for less than its soak of %s", theirs.Version, text.Duration(other.Soak))
			h.progress = fmt.Sprintf("%s has run %s for %s of %s",
				other.Cluster.Name, theirs.Version, text.Duration(elapsed(since, p.now)), text.Duration(other.Soak))
		}
		if !held || urgency > worstUrgency || urgency == worstUrgency && h.until.After(worst.until) {
			h.stored, h.message = Blocker{Kind: BlockerCluster, Key: other.Cluster, Detail: lack}, waitsForStage+other.Cluster.Name+" "+lack
			worst, worstUrgency, held = h, urgency, true
		}
	}
	if found := f.Held; !held && found != nil && found.Stage && len(p.Apps[i].EarlierStages) > 0 {
		b := Blocker{Kind: BlockerCluster, Detail: found.Blocker.Detail}
		b.Key.Name = found.Blocker.Name
		return heldChange{cause: CauseStage, stored: b, message: waitsForStage + b.String(), found: true}, true
	}
	return worst, held
}

// lackOf says, in words that follow its cluster's name, what keeps an App of an earlier stage from soaking the version.
func (p *pass) lackOf(app *Counterpart, f *member.Facts, version string) (lack string, urgency int) {
	const underWay, inTrouble = 1, 2
	p.wakeAt(app.Pause.Until)
	switch state := f.State(); {
	case app.Deleting:
		return "is removing the App", underWay
	case app.paused(p.now):
		return "is paused", inTrouble
	case app.Stale:
		return "has a change pending", underWay
	case app.Status.Ready().Reason == string(appv1.ReasonConflict):
		return "has the App in conflict", inTrouble
	case state == member.Unresolvable:
		return "cannot resolve the App", inTrouble
	case state == member.RolledBack:
		return "has rolled " + f.RolledBack.Version + " back", inTrouble
	case f.Obstacle != nil || f.Health == metav1.ConditionUnknown:
		return "cannot be reached or read", inTrouble
	case f.Failure != "":
		return "has failed to deploy the App", inTrouble
	case state != member.Current:
		return "has a change pending", underWay
	case f.RunsOlder(version):
		return "runs " + f.Version + ", not " + version, inTrouble
	case !app.NoWait && (f.Health != metav1.ConditionTrue || f.Unhealthy != ""):
		return "is not healthy with " + f.Version, inTrouble
	}
	return "", 0
}

func (c *Counterpart) paused(now time.Time) bool { return c.Paused || c.Pause.Holds(now) }

// soakingSince returns since when the release has been seen healthy without a break.
func soakingSince(f *member.Facts) time.Time {
	since := f.HealthySince()
	if f.HealthChangedAt.After(since) {
		return f.HealthChangedAt.Add(time.Second) // A condition's time is cut to the second.
	}
	return since
}

func elapsed(since, now time.Time) time.Duration {
	d := times.Later(now, since).Sub(since)
	if d < time.Minute {
		return d.Truncate(time.Second)
	}
	return d.Truncate(time.Minute)
}
