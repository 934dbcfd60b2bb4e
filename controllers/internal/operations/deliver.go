package operations

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/health"
)

func (a *attempt) deliver(ctx context.Context) error {
	if err := a.connect(ctx); err != nil {
		return err
	}
	a.waitFor("fetching the chart")
	change, err := a.Revisions.Chart(ctx, a.app, a.task.Revision, a.retry)
	if err != nil {
		return err
	}
	a.waitFor("")
	var seen backend.Observation
	app, release := a.app, a.release
	readValues := func() error {
		merged, snapshot, err := a.Revisions.Values(ctx, app, a.task.Revision, release.Key)
		if err == nil {
			a.redactor, change.Values, change.Snapshot = merged.Redactor, merged.Values, snapshot
		}
		return err
	}
	// The scheduler settles claims within a cluster. Apps of two clusters can lead to one release all the same.
	observe := func() (err error) {
		seen, err = a.ObserveUnlessHeld(ctx, release)
		return err
	}
	if err := a.begin(ctx, readValues, observe); err != nil {
		return err
	}
	if a.task.InstalledByOther(release.Owner(), seen) {
		return a.decline(ctx, seen)
	}
	log.FromContext(ctx).V(1).Info("Delivering", "app", client.ObjectKeyFromObject(app).String(), "operation", a.task.Action, "revision", change.Revision, "version", change.Chart.Version)
	change.Wait, change.Unrecorded = delivery.AwaitsReadiness(a.app), seen.Installation == appv1.InstallationAbsent && seen.Status == ""
	change.BecameReady, change.HealthChecks = a.becameReady, delivery.HealthChecks(a.app)
	a.outcome.Release, err = a.backend.Deploy(ctx, a.release, change)
	return err
}

// decline gives up an install that someone else has done first. Their release may stand in for the App's while an
// upgrade is not approved, so later layers need to know whether it is ready.
func (a *attempt) decline(ctx context.Context, seen backend.Observation) error {
	if delivery.AwaitsReadiness(a.app) {
		unready, err := health.Check(ctx, a.release.Target, seen.Running.Judged(delivery.HealthChecks(a.app)))
		if err != nil {
			return err
		}
		a.outcome.Unready = a.redactor.Redact(unready)
	}
	a.outcome.Release = seen
	return errDeclined
}

func (a *attempt) adopt(ctx context.Context) error {
	if err := a.connect(ctx); err != nil {
		return err
	}
	if err := a.begin(ctx); err != nil {
		return err
	}
	seen, err := a.ObserveUnlessHeld(ctx, a.release)
	if err != nil {
		return err
	}
	// An App that was merely given the name of another chart's release must not uninstall it when it is deleted.
	if chart := a.app.Status.Resolution.Chart; seen.Running == nil || chart == nil || seen.Running.Chart != chart.Name {
		return errDeclined
	}
	if err := a.backend.Adopt(ctx, a.release); err != nil {
		return fmt.Errorf("marking the release as the App's: %w", err)
	}
	return nil
}
