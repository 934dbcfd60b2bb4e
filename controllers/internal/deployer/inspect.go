package deployer

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/connect"
	"strata.dev/strata/controllers/internal/gates"
	"strata.dev/strata/controllers/internal/resolve"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/readiness"
	"strata.dev/strata/pkg/target"
)

// inspect reads the release and resolves the App, as far as it is asked to.
func (d *Deployer) inspect(ctx context.Context, m *resolve.Memory, app *appv1.App, set inputs.Set, asked *delivery.Inspection) *delivery.Findings {
	var seen *delivery.Observation
	resolved := asked.Resolution
	err := work.Recover(func() (err error) {
		var cluster *target.Client
		if asked.Observe {
			seen, cluster = d.connector.Observe(ctx, app)
		}
		if seen.Known() {
			d.recheckSiblings(ctx, app, seen)
			seen.Hold = d.gates.StillHolds(ctx, app, cluster)
		}
		if resolved == nil {
			resolved, err = d.resolver.Resolve(ctx, m, app, set, seen)
		}
		if err == nil && seen.Known() {
			seen.Observation = connect.Brief(seen.Observation, false)
			seen.Unready = d.resolver.Redact(ctx, app, resolved.Redactor.Redact(seen.Unready))
			seen.ReadyNodes = readyNodes(ctx, cluster, app, seen, resolved)
		}
		return err
	})
	if err == nil && ctx.Err() == nil {
		return &delivery.Findings{Observation: seen, Resolution: resolved}
	}
	if !errors.Is(err, resolve.ErrStale) && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot resolve the App; will retry", "app", client.ObjectKeyFromObject(app).String())
	}
	return &delivery.Findings{}
}

// recheckSiblings has the cluster's other Apps read again if it seems to be new or emptied. Those that have no release
// yet have no monitor to tell them.
func (d *Deployer) recheckSiblings(ctx context.Context, app *appv1.App, seen *delivery.Observation) {
	at, emptied := d.Accepted(app), seen.Installation == appv1.InstallationAbsent && readiness.Running(&app.Status)
	if last, _ := d.clusterIDs.Get(at.KubeConfig()); last == seen.ClusterID && !emptied {
		return
	}
	d.clusterIDs.Add(at.KubeConfig(), seen.ClusterID)
	d.recheck(ctx, gates.InCluster(at.Cluster), func(other *appv1.App) bool {
		return other.UID != app.UID && other.Status.KubeConfigSecret == at.KubeConfigSecret &&
			(emptied && readiness.Running(&other.Status) || delivery.Replaced(&other.Status, seen.ClusterID))
	})
}

// readyNodes counts the cluster's ready nodes if the release awaits an upgrade. Where they cannot be counted the
// scheduler falls back on the smallest batch.
func readyNodes(ctx context.Context, cluster *target.Client, app *appv1.App, seen *delivery.Observation, r *delivery.Resolution) int32 {
	current := seen.Installation == appv1.InstallationComplete && seen.Running != nil && seen.Running.Revision == r.Revision
	if current || cluster == nil || seen.Installation == appv1.InstallationAbsent || r.Problem != nil {
		return 0
	}
	count, err := cluster.ReadyNodes(ctx)
	if err != nil {
		log.FromContext(ctx).V(1).Info("Cannot count the ready nodes", "app", client.ObjectKeyFromObject(app).String(), "error", err.Error())
		return app.Status.Delivery.ReadyNodes
	}
	return count
}
