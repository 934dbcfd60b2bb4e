package appsets

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/policy"
)

// pauses are what can pause a cluster's Apps, beside their own annotations.
type pauses struct {
	cluster bool
	layers  policy.Layers
}

func (c *Controller) readPauses(ctx context.Context, cluster types.NamespacedName) (pauses, error) {
	var stored priorityv1.ClusterLayers
	var policies priorityv1.AppPriorityList
	err := cmp.Or(client.IgnoreNotFound(c.client.Get(ctx, cluster, &stored)), c.client.List(ctx, &policies, client.UnsafeDisableDeepCopy))
	return pauses{stored.Paused(), policy.Compile(policies.Items).For(cluster.Name)}, err
}

// hold reports whether the App is paused, and until when if time alone may end that.
func (p pauses) hold(app *appv1.App, now time.Time) (paused bool, until time.Time) {
	if own := pause.Of(app.Annotations); own.Holds(now) {
		return true, own.Until
	}
	layer, _ := p.layers.Place(policy.Subject{App: app, Release: app.Status.ReleaseName})
	return p.cluster || p.layers[layer].PausedBy != "", time.Time{}
}
