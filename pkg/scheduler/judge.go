package scheduler

import (
	"slices"
	"strings"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/times"
)

// judgeMembers decides the Apps of a layer. It returns the upgrades that only the layer's limits can still hold.
func (p *pass) judgeMembers(layer int, turn *turn) (upgrades []int) {
	gate, windows := p.gateOf(layer), p.windowsOf(layer)
	p.result.Layers[layer].mayHold = windows != nil || p.Layers[layer].Staged
	for _, i := range p.members[layer] {
		f, d := &p.facts[i], &p.result.Apps[i]
		turn.count(p, i)
		d.lastGood, d.startBy = p.lastGood(i, false), p.startBy(i, windows)
		if !p.wantsChange(i, turn) || p.heldBack(i, windows) {
			continue
		}
		upgrade := f.Deployed != ""
		if upgrade && !p.overrides(i, &p.result.Layers[layer]) {
			turn.request(p, i)
		}
		if !p.mayChange(i, gate) {
			continue
		}
		if upgrade {
			upgrades = append(upgrades, i)
		} else {
			d.admit(f, Install)
		}
	}
	return upgrades
}

// wantsChange decides every App that asks for no admission, and returns true for the rest.
func (p *pass) wantsChange(i int, turn *turn) bool {
	app, f, d := &p.Apps[i], &p.facts[i], &p.result.Apps[i]
	if !app.Stale && f.Admitted == "" && f.Deployed != "" && f.Problem == nil {
		d.Action = Adopt
	}
	if p.judgePaused(i) {
		return false
	}
	d.Suspended = f.Suspended && f.InFlight() && !turn.covers(f) && f.RolledBack == nil

	switch state := f.State(); {
	case app.Stale:
		d.wait(CauseStale, appv1.ReasonSettling, staleMessage)
		if p.fit(i) {
			p.states[i] = unsure
		}
		turn.suspect(f)
	case p.rollsBack(i):
	case state == member.Unresolvable:
		d.set(f.OfProblem())
	case !p.vetDependencies(i):
	case state == member.Current:
		p.judgeRunning(i)
	case state == member.RolledBack:
		ready, _ := f.Ready()
		d.set(ready)
	case state == member.Delivering && !d.Suspended:
		d.set(f.OfDelivery())
		d.noteObstacle(f)
	case app.Manual && f.NeedsApproval(app.Approved):
		p.holdForApproval(i)
	default:
		return true
	}
	return false
}

const staleMessage = "waiting for the deployer to resolve the App; if this lasts, check that one runs for the App's shard"

// mayChange runs the checks that every change must pass. The first that fails explains the wait.
func (p *pass) mayChange(i int, gate gate) bool {
	f, d := &p.facts[i], &p.result.Apps[i]
	switch {
	case d.noteObstacle(f):
		return false
	case f.State() == member.Delivering:
		// What has been admitted once goes on even if the gate has closed since.
		return true
	case !p.passesGate(i, gate), !p.passesDependencies(i):
		return false
	// Wait for the settle window, for a possible conflict to be decided, or, if the release has vanished, for the
	// earlier layers to be read again.
	case !p.settled(f.RequestedAt), p.undecided[i], f.Vanished() && p.unreachableBefore(p.Apps[i].Layer):
		d.set(member.Settling)
		return false
	}
	return true
}

// unreachableBefore reports whether a member of an earlier layer has not seen its release since the cluster was
// unreachable. It still counts as Deployed, but not against word that the cluster has lost a release.
func (p *pass) unreachableBefore(layer int) bool {
	return slices.ContainsFunc(p.members[:layer], func(members []int) bool {
		return slices.ContainsFunc(members, func(i int) bool {
			f := &p.facts[i]
			return f.Obstacle != nil && f.Obstacle.Reason == appv1.ReasonWaitingForCluster && f.Running()
		})
	})
}

// judgeRunning decides an App whose running release is all that is asked of it.
func (p *pass) judgeRunning(i int) {
	f, d := &p.facts[i], &p.result.Apps[i]
	if d.set(f.OfDeployed()); p.waits(&p.Apps[i]) {
		d.set(f.OfRunning())
	}
	if p.healthy(i) {
		p.states[i] = met
	}
}

// judgePaused decides the App if something has paused it.
func (p *pass) judgePaused(i int) bool {
	app, f, d := &p.Apps[i], &p.facts[i], &p.result.Apps[i]
	cause, by := p.pauseOf(i)
	if cause == NoCause {
		return false
	}
	d.Suspended, d.paused = f.InFlight(), true
	switch {
	case !app.Stale && f.State() == member.Current:
		p.judgeRunning(i)
		return true
	case app.Stale:
		d.wait(CauseStale, appv1.ReasonSettling, staleMessage)
	case f.State() == member.Unresolvable:
		d.set(f.OfProblem())
	case f.RolledBack != nil:
		d.wait(cause, appv1.ReasonPaused, "paused by "+by+"; "+f.OfRollback().Message)
	case len(f.Differences) > 0:
		d.wait(cause, appv1.ReasonPaused, "paused by "+by+"; the release differs in: "+strings.Join(f.Differences, ", "))
	default:
		d.wait(cause, appv1.ReasonPaused, "paused by "+by)
	}
	if p.healthy(i) {
		p.states[i] = met
	}
	return true
}

// pauseOf says what has paused the App, if anything has.
func (p *pass) pauseOf(i int) (cause Cause, by string) {
	switch app := &p.Apps[i]; {
	case app.Pause.Holds(p.now):
		p.wakeAt(app.Pause.Until)
		return CausePausedApp, app.Pause.String()
	case p.Paused:
		return CausePausedCluster, "the annotation " + appv1.PausedAnnotation + " on ClusterLayers " + p.Cluster.Name
	case p.Layers[app.Layer].PausedBy != "":
		return CausePausedPolicy, "the policy " + p.Layers[app.Layer].PausedBy
	case p.facts[i].AdoptOnly:
		return CauseAdoptOnly, "--adopt-only"
	}
	return NoCause, ""
}

// healthy reports whether the App has a running release that is ready, at whatever revision.
func (p *pass) healthy(i int) bool {
	app, f := &p.Apps[i], &p.facts[i]
	return f.Running() && (f.Unhealthy == "" || !p.waits(app) || app.Guest && f.WasReady)
}

// degraded reports whether the App makes its layer Degraded.
func (p *pass) degraded(i int) bool {
	return p.facts[i].Degraded() && p.waits(&p.Apps[i]) && !p.Apps[i].Guest
}

func (p *pass) waits(app *App) bool { return !app.NoWait && !p.Layers[app.Layer].NoWait }

func (d *Decision) noteObstacle(f *member.Facts) bool {
	if f.Obstacle != nil {
		d.set(f.OfObstacle())
	}
	return f.Obstacle != nil
}

func (d *Decision) admit(f *member.Facts, action Action) {
	admitted := member.Facts{Operation: action.operation(), AdmittedChart: f.DesiredChart}
	d.Action, d.Suspended = action, false
	d.set(admitted.OfDelivery())
}

// retryFailures ends the backoff of failed Apps when another becomes Deployed: it may be what they lacked.
func (p *pass) retryFailures() {
	latest := p.lastDeployment()
	if p.platform != nil {
		latest = times.Later(latest, p.platform.lastDeployment())
	}
	for i := range p.Apps {
		if f := &p.facts[i]; f.Failure != "" && f.InFlight() && !p.Apps[i].Deleting && latest.After(times.Later(f.AdmittedAt, f.RetryAfter)) {
			p.result.Apps[i].RetryAfter = latest
		}
	}
}

func (p *pass) lastDeployment() (latest time.Time) {
	for i := range p.Apps {
		latest = times.Later(latest, p.facts[i].DeployedAt)
	}
	return latest
}
