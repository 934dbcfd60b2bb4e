package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/health"
)

func (a *attempt) deliver(ctx context.Context) error {
	a.outcome.Untried = true
	if err := a.connect(ctx); err != nil {
		return err
	}
	if err := a.prepareRollback(ctx); err != nil {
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
		frozen, err := a.Revisions.Values(ctx, app, a.task.Revision, release.Key)
		if err == nil {
			a.redactor, change.Values, change.Patches, change.Snapshot = frozen.Redactor, frozen.Values, frozen.Patches, frozen.Snapshot
		}
		return err
	}
	// The scheduler settles claims within a cluster. Apps of two clusters can lead to one release all the same.
	observe := func() (err error) {
		// A retry has mostly begun already, and needs no reading.
		if !a.retry {
			a.Gates.Prepare(ctx, app, release.Target)
		}
		reading, done := a.Reads.With(ctx, a.Turn(app))
		defer done()
		seen, err = a.ObserveUnlessHeld(reading, release)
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
	change.MayBegin, change.Brief, change.Redeploy = a.mayBegin, true, a.app.Status.Admission.Redeploy
	a.release.App = withRollbackTimeout(a.app)
	deploying, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go a.awaitReplacement(deploying, a.app, cancel)
	if a.outcome.Release, err = a.backend.Deploy(deploying, a.release, change); errors.Is(context.Cause(deploying), errCancelled) {
		a.outcome.Release, err = backend.Observation{}, errCancelled
	}
	_, a.outcome.Untried = errors.AsType[*backend.UntriedError](err)
	return err
}

func (a *attempt) mayBegin(ctx context.Context) (err error) {
	if a.outcome.Evidence, err = a.Gates.Read(ctx, a.app, a.release.Target); err != nil {
		return &backend.UntriedError{Err: err}
	} else if !a.outcome.Evidence.Allows(&a.app.Status, a.Clock.Now()) {
		return errWithdrawn
	}
	return nil
}

// awaitReplacement cancels an attempt whose kubeconfig has come to lead to a new cluster. It would otherwise wait out
// its timeout for objects that are not there. Only a long attempt ever asks, and a cluster's attempts share the read.
func (a *attempt) awaitReplacement(ctx context.Context, app *appv1.App, cancel context.CancelCauseFunc) {
	const interval = 10 * time.Second
	for times.Sleep(ctx, interval) {
		release, err := a.Connect(ctx, app, a.at)
		if err != nil {
			continue
		}
		if id, _ := release.Target.ClusterID(ctx, time.Now().Add(-interval)); delivery.Replaced(&app.Status, id) {
			cancel(errCancelled)
		}
	}
}

// decline gives up an install that someone else has done first. Their release may stand in for the App's while an
// upgrade is not approved, so later layers need to know whether it is ready.
func (a *attempt) decline(ctx context.Context, seen backend.Observation) error {
	return cmp.Or(a.check(ctx, seen), errDeclined)
}

// check takes in a release that Strata has not waited for, with what is not ready of it.
func (a *attempt) check(ctx context.Context, seen backend.Observation) error {
	if delivery.AwaitsReadiness(a.app) && seen.Unread == "" {
		unready, err := health.Check(ctx, a.release.Target, seen.Running.Judged(delivery.HealthChecks(a.app)))
		if err != nil {
			return err
		}
		a.outcome.Unready = a.redact(ctx, unready)
	}
	a.outcome.Release = seen
	return nil
}

// letThrough has Flux deliver an ordered HelmRelease. What Flux does not wait for is left to the monitor.
func (a *attempt) letThrough(ctx context.Context) (err error) {
	if err := a.connect(ctx); err != nil {
		return err
	}
	if !a.retry {
		a.Gates.Prepare(ctx, a.app, a.release.Target)
	}
	if err := a.begin(ctx); err != nil {
		return err
	}
	change := backend.Change{Revision: a.task.Revision, MayBegin: a.mayBegin, Unrecorded: a.app.Status.Delivery.Installation == appv1.InstallationAbsent}
	if a.outcome.Release, err = a.backend.Deploy(ctx, a.release, change); err != nil {
		return err
	}
	return a.check(ctx, a.outcome.Release)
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
