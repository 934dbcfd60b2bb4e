package appsets

import (
	"cmp"
	"context"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/watches"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/policy"
)

// isPaused reports whether the App, its cluster or its policy is paused, and until when if time alone may end that.
// A pause would hold a pruned App's uninstall too, but the deletion could then not be taken back.
func (c *Controller) isPaused(ctx context.Context, cluster types.NamespacedName, app *appv1.App) (paused bool, until time.Time, _ error) {
	if own := pause.Of(app.Annotations); own.Holds(time.Now()) {
		return true, own.Until, nil
	}
	var stored priorityv1.ClusterLayers
	var policies priorityv1.AppPriorityList
	if err := cmp.Or(client.IgnoreNotFound(c.client.Get(ctx, cluster, &stored)), c.client.List(ctx, &policies, client.UnsafeDisableDeepCopy)); err != nil {
		return false, time.Time{}, err
	}
	layers := policy.Compile(policies.Items).For(cluster.Name)
	layer, _ := layers.Place(policy.Subject{App: app, Release: app.Status.ReleaseName})
	return stored.Paused() || layers[layer].PausedBy != "", time.Time{}, nil
}

// followPauses enqueues the clusters whose pause may have ended.
func (c *Controller) followPauses(ctx context.Context) error {
	return cmp.Or(
		watches.Follow(ctx, c.store.cache, &priorityv1.ClusterLayers{}, func(before, after *priorityv1.ClusterLayers) {
			if before.Paused() && !after.Paused() {
				c.queue.Add(keys.Of(before), 0)
			}
		}),
		// Any policy can move an App out of a paused layer.
		watches.Follow(ctx, c.store.cache, &priorityv1.AppPriority{}, func(_, _ *priorityv1.AppPriority) {
			c.mu.Lock()
			defer c.mu.Unlock()
			for key, r := range c.records {
				if prunes(maps.Values(r.reports)) {
					c.queue.Add(key, 0)
				}
			}
		}))
}
