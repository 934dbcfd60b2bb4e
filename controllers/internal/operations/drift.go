package operations

import (
	"context"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/controllers/internal/connect"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/objects"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/target"
)

// CheckDrift compares the App's objects with its deployed manifest, and restores them if it is to.
func (r *Runner) CheckDrift(ctx context.Context, app *appv1.App) *delivery.DriftReport {
	var report delivery.DriftReport
	err := work.Recover(func() (err error) {
		report, err = r.checkDrift(ctx, app)
		return err
	})
	// That a cluster cannot be reached is for the condition Healthy to say.
	if err != nil && ctx.Err() == nil && connect.ObstacleIn(err, r.Accepted(app)) == nil {
		report = delivery.DriftReport{Reason: appv1.ReasonDriftUnchecked, Message: target.Explain(err).Error()}
	}
	if report.Reason != appv1.ReasonNoDrift {
		report.Message = r.Revisions.Redact(ctx, app, report.Message)
	}
	return &report
}

func (r *Runner) checkDrift(ctx context.Context, app *appv1.App) (none delivery.DriftReport, _ error) {
	at := r.Accepted(app)
	release, err := r.Connect(ctx, app, at)
	if err != nil {
		return none, err
	}
	unlock, err := r.releases.Lock(ctx, at.Claim())
	if err != nil {
		return none, err
	}
	defer unlock()
	ctx, done := r.Memory.Begin(ctx, r.Turn(app))
	defer done()
	seen, err := r.observeDeployed(ctx, release)
	if seen == nil {
		return none, err
	}
	manifest, err := render.Parse(ctx, seen.Manifest)
	if err != nil {
		return none, err
	}
	c := &objects.Client{Release: release}
	drifted, err := c.Drift(ctx, manifest, seen.FieldManager)
	if len(drifted) == 0 {
		if err != nil {
			return none, err
		}
		return delivery.DriftReport{Reason: appv1.ReasonNoDrift, Message: "the objects match the release's manifest"}, nil
	}
	// What someone's helm command is changing just now would look like drift.
	if again, err := r.observeDeployed(ctx, release); again == nil || again.Running.Number != seen.Running.Number {
		return none, err
	}
	corrects, err := r.mayCorrect(ctx, app)
	if err != nil {
		return none, err
	}
	var left, restored []string
	for _, d := range drifted {
		if !corrects || ctx.Err() != nil {
			left = append(left, d.String())
		} else if err := c.Correct(ctx, d, seen.FieldManager); err != nil {
			left = append(left, fmt.Sprintf("%s, which cannot be restored: %v", d, target.Explain(err)))
		} else {
			restored = append(restored, d.String())
		}
	}
	if len(left) > 0 {
		return delivery.DriftReport{Reason: appv1.ReasonDrifted, Message: "these differ from the release's manifest: " + strings.Join(left, "; ")}, nil
	}
	return delivery.DriftReport{Reason: appv1.ReasonDriftCorrected, Message: "restored " + strings.Join(restored, "; ")}, nil
}

// observeDeployed returns nil unless the release is the App's, and at rest on its deployed revision.
func (r *Runner) observeDeployed(ctx context.Context, release backend.Release) (*backend.Observation, error) {
	seen, err := r.Backends[release.Backend].Observe(ctx, release)
	if err != nil || seen.Installation != appv1.InstallationComplete || seen.Owner != release.Owner() ||
		seen.Running == nil || seen.Running.Revision != release.App.Status.DeployedRevision {
		return nil, err
	}
	return &seen, nil
}

// mayCorrect asks the API server, since a pause or an admission may be newer than any cache.
func (r *Runner) mayCorrect(ctx context.Context, cached *appv1.App) (bool, error) {
	if !r.CorrectsDrift(cached, r.Clock.Now()) {
		return false, nil
	}
	var app appv1.App
	var layers priorityv1.ClusterLayers
	if err := r.Live.Get(ctx, client.ObjectKeyFromObject(cached), &app); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	if err := r.Live.Get(ctx, r.Accepted(cached).Cluster, &layers); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	return app.UID == cached.UID && app.Status.DeployedRevision == cached.Status.DeployedRevision &&
		r.CorrectsDrift(&app, r.Clock.Now()) && !layers.Paused(), nil
}
