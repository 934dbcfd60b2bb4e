package appsets

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/watches"
)

// watch feeds the queue with all that the Store does not announce.
func (c *Controller) watch(ctx context.Context) error {
	return cmp.Or(
		watches.Follow(ctx, c.store.cache, &appv1.App{}, c.onApp),
		watches.Follow(ctx, c.store.cache, &priorityv1.ClusterLayers{}, func(before, after *priorityv1.ClusterLayers) {
			if before.Paused() && !after.Paused() {
				c.queue.Add(keys.Of(before), clusterPriority)
			}
		}),
		watches.Follow(ctx, c.store.cache, &priorityv1.AppPriority{}, c.onPolicy),
		// The status is left out, or two installations that share an AppSet would correct each other for ever.
		watches.Follow(ctx, c.store.cache, &priorityv1.AppSet{}, func(before, after *priorityv1.AppSet) {
			if before != nil && after != nil && len(before.Finalizers) != len(after.Finalizers) {
				c.queue.Add(keys.Of(after), setPriority)
			}
		}))
}

// onPolicy enqueues every cluster if an AppSet prunes, since any policy can move an App out of a paused layer.
func (c *Controller) onPolicy(_, _ *priorityv1.AppPriority) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.ContainsFunc(c.sets, func(s *appset.Set) bool { return s.Spec.Prune }) {
		for key := range c.records {
			c.queue.Add(key, clusterPriority)
		}
	}
}

func (c *Controller) onWanted(clusters ...types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range clusters {
		c.announce(key)
	}
	// The Store does not announce the clusters that have lost their Secret, and an AppSet may have no cluster at all.
	if sets := c.store.Wanted(types.NamespacedName{}).sets; !sameSets(sets, c.sets) {
		c.enqueueSets() // Those that are gone have a metric to drop.
		c.sets = sets
		for key := range c.records {
			c.announce(key)
		}
		c.enqueueSets()
	}
}

// announce enqueues a cluster if what it asks for may have changed. The caller holds the lock.
func (c *Controller) announce(key types.NamespacedName) {
	if c.records[key] == nil {
		c.records[key] = &record{}
	}
	if r, w := c.records[key], c.store.Wanted(key); r.wanted == nil || !r.wanted.Same(w) {
		r.wanted, r.changedAt = w, time.Now()
		r.changes++
		c.queue.Add(key, clusterPriority)
	}
}

func (c *Controller) enqueueSets() {
	for _, set := range c.sets {
		c.queue.Add(keys.Of(set), setPriority)
	}
}

func (c *Controller) onApp(before, after *appv1.App) {
	if before != nil && after != nil && before.UID == after.UID && before.Generation == after.Generation &&
		maps.Equal(before.Labels, after.Labels) && maps.Equal(before.Annotations, after.Annotations) {
		return
	}
	app := cmp.Or(after, before)
	c.mu.Lock()
	defer c.mu.Unlock()
	note := func(key types.NamespacedName) {
		if r := c.records[key]; r != nil {
			r.seen = app.ResourceVersion
			r.changes++
			c.queue.Add(key, clusterPriority)
		}
	}
	// An App that has lost its labels must leave the report of the cluster that it had.
	for _, version := range []*appv1.App{cmp.Or(before, after), app} {
		if cluster, ok := appset.ClusterOfApp(version); ok {
			c.announce(cluster)
			note(cluster)
		}
	}
	// Whoever's it is, the App may have the name of an entry, on any cluster whose name it begins with.
	for i := 0; i < len(app.Name) && c.sets.Seek(app.Namespace); i++ {
		if app.Name[i] == '-' {
			note(types.NamespacedName{Namespace: app.Namespace, Name: app.Name[:i]})
		}
	}
}
