package scheduler

import (
	"slices"
	"strings"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/readiness"
)

// judgeMembers decides the Apps of a layer. It returns the upgrades that only the layer's limits can still hold.
func (p *pass) judgeMembers(layer int, turn *turn) (upgrades []int) {
	gate := p.gateOf(layer)
	for _, i := range p.members[layer] {
		app, d := &p.Apps[i], &p.result.Apps[i]
		turn.count(p, i)
		if !p.wantsChange(i, turn) {
			continue
		}
		upgrade := isUpgrade(app.Status)
		if upgrade && !p.overrides(i, &p.result.Layers[layer]) {
			turn.request(p, i)
		}
		if !p.mayChange(i, gate) {
			continue
		}
		if upgrade {
			upgrades = append(upgrades, i)
		} else {
			d.admit(app, Install)
		}
	}
	return upgrades
}

// wantsChange decides every App that asks for no admission, and returns true for the rest.
func (p *pass) wantsChange(i int, turn *turn) bool {
	app, d := &p.Apps[i], &p.result.Apps[i]
	s := app.Status
	if !app.Stale && s.AdmittedRevision == "" && s.DeployedRevision != "" && s.Resolution.Problem == nil {
		d.Action = Adopt
	}
	if p.judgePaused(i) {
		return false
	}
	d.Suspended = s.Admission.Suspended && s.InFlight() && !turn.covers(s)

	switch {
	case app.Stale:
		d.wait(CauseStale, appv1.ReasonSettling, staleMessage)
		if p.healthy(app) {
			p.standings[i] = unsure
		}
		turn.suspect(s)
	case s.Resolution.Problem != nil:
		d.Cause, d.Verdict = CauseProblem, readiness.Verdict(*s.Resolution.Problem)
	case !p.vetDependencies(i):
	case readiness.Current(s):
		p.judgeRunning(i)
	case s.InFlight() && s.AdmittedRevision == s.DesiredRevision && !d.Suspended:
		d.Cause, d.Verdict = CauseDelivery, readiness.OfDelivery(s)
		d.noteObstacle(s)
	case needsApproval(app):
		p.judgeUnapproved(i)
	default:
		return true
	}
	return false
}

const staleMessage = "waiting for the deployer to resolve the App; if this lasts, check that one runs for the App's shard"

// mayChange runs the checks that every change must pass. The first that fails explains the wait.
func (p *pass) mayChange(i int, gate gate) bool {
	app, d := &p.Apps[i], &p.result.Apps[i]
	switch {
	case d.noteObstacle(app.Status):
		return false
	case resumes(app.Status):
		// What has been admitted once goes on even if the gate has closed since.
		return true
	case !p.passesGate(i, gate), !p.passesDependencies(i):
		return false
	case !p.settled(timeOf(app.Status.Resolution.RequestedAt)), p.undecided[i], readiness.Vanished(app.Status) && p.blindBefore(app.Layer):
		d.Cause, d.Verdict = CauseSettle, readiness.Settling
		return false
	}
	return true
}

// blindBefore reports whether a member of an earlier layer has not seen its release since the cluster was
// unreachable. It still counts as Deployed, but not against word that the cluster has lost a release.
func (p *pass) blindBefore(layer int) bool {
	return slices.ContainsFunc(p.members[:layer], func(members []int) bool {
		return slices.ContainsFunc(members, func(i int) bool {
			obstacle := p.Apps[i].Status.Delivery.Obstacle
			return obstacle != nil && obstacle.Reason == appv1.ReasonWaitingForCluster && readiness.Running(p.Apps[i].Status)
		})
	})
}

// judgeRunning decides an App whose running release is all that is asked of it.
func (p *pass) judgeRunning(i int) {
	app, d := &p.Apps[i], &p.result.Apps[i]
	if !p.healthy(app) {
		d.Cause, d.Verdict = CauseUnhealthy, readiness.OfRunning(app.Status)
		return
	}
	d.Verdict, p.standings[i] = readiness.Deployed(app.Status), met
}

func (p *pass) judgeUnapproved(i int) {
	d, s := &p.result.Apps[i], p.Apps[i].Status
	switch {
	case readiness.Running(s):
		p.judgeRunning(i)
	case s.InFlight():
		d.Verdict = readiness.OfDelivery(s)
	default:
		d.Verdict = readiness.Verdict{
			Reason:  appv1.ReasonFailed,
			Message: "the release's last operation did not succeed, and the change that would replace it awaits approval",
		}
	}
	d.Cause = CauseApproval
}

// judgePaused decides the App if something has paused it.
func (p *pass) judgePaused(i int) bool {
	app, d := &p.Apps[i], &p.result.Apps[i]
	s := app.Status
	cause, by := p.pauseOf(app)
	if cause == NoCause {
		return false
	}
	d.Suspended = s.InFlight()
	switch {
	case !app.Stale && readiness.Current(s):
		p.judgeRunning(i)
		return true
	case app.Stale:
		d.wait(CauseStale, appv1.ReasonSettling, staleMessage)
	case s.Resolution.Problem != nil:
		d.Cause, d.Verdict = CauseProblem, readiness.Verdict(*s.Resolution.Problem)
	case len(s.Resolution.Differences) > 0:
		d.wait(cause, appv1.ReasonPaused, "paused by "+by+"; the release differs in: "+strings.Join(s.Resolution.Differences, ", "))
	default:
		d.wait(cause, appv1.ReasonPaused, "paused by "+by)
	}
	if p.healthy(app) {
		p.standings[i] = met
	}
	return true
}

// pauseOf says what has paused the App, if anything has.
func (p *pass) pauseOf(app *App) (cause Cause, by string) {
	switch {
	case app.Pause.Holds(p.now):
		p.wakeAt(app.Pause.Until)
		return CausePausedApp, app.Pause.String()
	case p.Paused:
		return CausePausedCluster, "the annotation " + appv1.PausedAnnotation + " on ClusterLayers " + p.Cluster.Name
	case p.Layers[app.Layer].PausedBy != "":
		return CausePausedPolicy, "the policy " + p.Layers[app.Layer].PausedBy
	case app.Status.Resolution.AdoptOnly:
		return CauseAdoptOnly, "--adopt-only"
	}
	return NoCause, ""
}

// healthy reports whether the App has a running release that is ready, at whatever revision.
func (p *pass) healthy(app *App) bool {
	return readiness.Running(app.Status) && (app.Status.Delivery.Unhealthy == "" || !p.waits(app))
}

func (p *pass) waits(app *App) bool { return !app.NoWait && !p.Layers[app.Layer].NoWait }

// isUpgrade reports whether a change would replace a release that has once succeeded.
func isUpgrade(s *appv1.AppStatus) bool { return s.DeployedRevision != "" }

// resumes reports whether the change that the App wants is one that was admitted before, and then suspended.
func resumes(s *appv1.AppStatus) bool { return s.InFlight() && s.AdmittedRevision == s.DesiredRevision }

func needsApproval(app *App) bool {
	s := app.Status
	// Going back to the deployed revision after a failed upgrade is no change that anyone must approve.
	return app.Manual && isUpgrade(s) && !resumes(s) && s.DesiredRevision != s.DeployedRevision && app.Approved != s.DesiredRevision
}

func (d *Decision) noteObstacle(s *appv1.AppStatus) bool {
	if s.Delivery.Obstacle != nil {
		d.Cause, d.Verdict = CauseObstacle, readiness.Verdict(*s.Delivery.Obstacle)
	}
	return s.Delivery.Obstacle != nil
}

func (d *Decision) admit(app *App, action Action) {
	admitted := appv1.AppStatus{Admission: appv1.Admission{Operation: action.operation(), Chart: app.Status.Resolution.Chart}}
	d.Action, d.Suspended = action, false
	d.Cause, d.Verdict = CauseDelivery, readiness.OfDelivery(&admitted)
}

// nudgeFailures ends the backoff of failed Apps when another becomes Deployed: it may be what they lacked.
func (p *pass) nudgeFailures() {
	latest := p.lastDeployment()
	if p.platform != nil {
		latest = later(latest, p.platform.lastDeployment())
	}
	for i := range p.Apps {
		s := p.Apps[i].Status
		if s.Delivery.Failure != "" && s.InFlight() && !p.Apps[i].Deleting &&
			latest.After(later(s.Admission.At.Time, timeOf(s.Admission.RetryAfter))) {
			p.result.Apps[i].RetryAfter = latest
		}
	}
}

func (p *pass) lastDeployment() (latest time.Time) {
	for i := range p.Apps {
		latest = later(latest, timeOf(p.Apps[i].Status.Delivery.DeployedAt))
	}
	return latest
}
