package connect

import (
	"context"
	"fmt"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
)

// Observe reads the App's release. It also returns the client that it used, if the observation is Known.
func (c *Connector) Observe(ctx context.Context, app *appv1.App) (*delivery.Observation, *target.Client) {
	at := c.Requested(app)
	seen, client, err := c.observe(ctx, app, at)
	if err != nil {
		if seen.Obstacle = ObstacleIn(err, at); seen.Obstacle == nil {
			seen.Obstacle = &obstaclef(appv1.ReasonFailed, "cannot read the release %s: %v", at.Release, target.Explain(err)).Problem
		}
	} else if at.Renamed && seen.Installation == appv1.InstallationAbsent && app.Status.Delivery.Installation != appv1.InstallationAbsent {
		seen.KubeConfigMismatch = fmt.Sprintf("the cluster cannot change: %s does not lead to the release %s, which was installed through Secret %s",
			at.Secret(), at.Release, app.Status.KubeConfigSecret)
	}
	return &seen, client
}

func (c *Connector) observe(ctx context.Context, app *appv1.App, at delivery.Destination) (seen delivery.Observation, _ *target.Client, err error) {
	if _, err := c.Backend(at); err != nil {
		return seen, nil, err
	}
	release, err := c.Reach(ctx, app, at)
	if err != nil {
		return seen, nil, err
	}
	// The identity is read first. Should the cluster be replaced in between, the old one's is found to be outdated, but
	// the new one's would vouch for a release that is not there. Apps that are observed together share the read.
	if seen.ClusterID, err = release.Target.ClusterID(ctx, time.Now().Add(-time.Second)); err != nil {
		return seen, nil, err
	}
	ctx, done := c.Reads.Begin(ctx, c.Turn(app))
	defer done()
	seen.Observation, err = c.ObserveUnlessHeld(ctx, release)
	if err == nil && at.BackendDefaulted {
		release.Backend, err = c.installedWith(ctx, release, seen.Observation)
	}
	if err == nil && release.Backend != at.Backend {
		seen.Observation, err = c.ObserveUnlessHeld(ctx, release)
	}
	if err == nil && delivery.NewlyDeployed(&app.Status, seen.Observation) && delivery.AwaitsReadiness(app) && seen.Unread == "" {
		seen.Unready, err = health.Check(ctx, release.Target, seen.Running.Judged(delivery.HealthChecks(app)))
	}
	seen.Through = release.Backend
	return seen, release.Target, err
}
