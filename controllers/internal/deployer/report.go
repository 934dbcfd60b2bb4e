package deployer

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/readiness"
)

// report writes the facts to the App's status, if they change it. Until that has succeeded they stay in the
// actor's memory, and the next pass lays them over the newer App.
func (p *pass) report(ctx context.Context, found facts) error {
	if seen := found.sighting; seen != nil && seen.unready != "" {
		redacted := *seen
		redacted.unready = p.redact(ctx, &p.app.Status, p.resolved.redactor.Redact(seen.unready))
		found.sighting = &redacted
	}
	found.adoptOnly = p.AdoptOnly
	p.reportedAt = time.Now()
	before := &p.app.Status
	after := found.apply(p.app, p.reportedAt)
	if !equality.Semantic.DeepEqual(before, after) {
		setReady(p.app, after, p.reportedAt)
		app := p.app.DeepCopy()
		app.Status = *after.DeepCopy()
		if err := p.wrote(app, p.client.Status().Update(ctx, app), "writing the App's status"); err != nil {
			return err
		}
		p.announce(before, after, found.outcome)
	}
	if found.outcome == p.outcome {
		p.outcome = nil
	}
	if found.sighting != nil {
		p.sighting = nil
	}
	return nil
}

// announce emits the events for a change of status that this deployer made.
func (p *pass) announce(before, after *appv1.AppStatus, o *outcome) {
	if o != nil && o.task.action == actionAdopt && o.result == succeeded {
		p.Recorder.Eventf(p.app, corev1.EventTypeNormal, eventAdopted, "took over the existing release at version %s, without a new Helm revision", after.Version)
	}
	was, is := before.Ready(), after.Ready()
	reason := appv1.Reason(is.Reason)
	if reason == "" || was.Reason == is.Reason && (!reason.IsTrouble() || was.Message == is.Message) {
		return
	}
	// Should a new App settle for long, the scheduler tells of it.
	if reason == appv1.ReasonSettling && before.Layer == "" {
		return
	}
	kind := corev1.EventTypeNormal
	if reason.IsTrouble() {
		kind = corev1.EventTypeWarning
	}
	p.Recorder.Event(p.app, kind, is.Reason, is.Message)
	p.logger().Info("Ready changed", "reason", is.Reason, "message", is.Message)
}

// setReady brings the Ready condition of a status whose facts have changed into line with them. The scheduler has
// the last word, so this only keeps the condition from being wrong until then, and mostly saves it a write.
func setReady(app *appv1.App, s *appv1.AppStatus, now time.Time) {
	if verdict, ok := verdictOn(app, s, now); ok {
		readiness.Set(s, verdict)
	}
}

// verdictOn returns false to leave the condition as it is.
func verdictOn(app *appv1.App, s *appv1.AppStatus, now time.Time) (readiness.Verdict, bool) {
	old := app.Status.Ready()
	standing := readiness.Verdict{Reason: appv1.Reason(old.Reason), Message: old.Message}
	if app.DeletionTimestamp != nil {
		return readiness.OfRemoval(s), s.Admission.Removal != "" && standing.Reason != appv1.ReasonPaused
	}
	verdict, decided := readiness.Of(s)
	switch {
	case decided && s.InFlight() && standing.Reason == appv1.ReasonPaused && !mayStart(app, taskOf(app), now):
		return standing, true
	// Whether the release is this App's is for the scheduler to say: another may claim it.
	case decided && (verdict.Reason != appv1.ReasonDeployed || s.AdmittedRevision != ""):
		return verdict, true
	case standing.Reason == appv1.ReasonDeployed:
		if keepsRelease(app, s) {
			return readiness.OfRunning(s), true
		}
	case standing.Reason != "" && s.DesiredRevision == app.Status.DesiredRevision && isSchedulers(&app.Status):
		return standing, true
	}
	return readiness.Settling, true
}

// keepsRelease reports whether the App stays with its running release although something else is desired.
func keepsRelease(app *appv1.App, s *appv1.AppStatus) bool {
	return readiness.Running(s) && s.AdmittedRevision != "" && !app.Spec.AutoUpgrades() &&
		app.Annotations[appv1.ApprovedAnnotation] != string(s.DesiredRevision)
}

// isSchedulers reports whether the status's Ready condition says more than its facts do.
func isSchedulers(s *appv1.AppStatus) bool {
	verdict, decided := readiness.Of(s)
	return !decided || string(verdict.Reason) != s.Ready().Reason
}
