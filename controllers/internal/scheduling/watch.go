package scheduling

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/watches"
	"strata.dev/strata/internal/window"
	"strata.dev/strata/pkg/policy"
)

// watch feeds the state and the queue, and returns once they hold all that exists.
func (c *Controller) watch(ctx context.Context) error {
	if err := c.recall(ctx); err != nil {
		return err
	}
	if err := c.Inputs.Subscribe(ctx, c.onInputs); err != nil {
		return err
	}
	c.AppSets.Subscribe(c.onAppSets)
	c.HelmReleases.OnChange(func(before, after *helmv2.HelmRelease) { c.onHelmRelease(cmp.Or(after, before)) })
	c.HelmReleases.OnAvailability(c.changeAll)
	if err := c.HelmReleases.Wait(ctx); err != nil {
		return err
	}
	if err := watches.Follow(ctx, c.cache, &priorityv1.AppPriority{}, func(before, after *priorityv1.AppPriority) {
		c.onPolicies(ctx)
		c.reportPolicy(ctx, before, after)
	}); err != nil {
		return err
	}
	if err := watches.Follow(ctx, c.cache, &priorityv1.ChangeWindow{}, func(_, _ *priorityv1.ChangeWindow) { c.onWindows(ctx) }); err != nil {
		return err
	}
	if err := watches.Follow(ctx, c.cache, &priorityv1.ClusterLayers{}, c.onLayers); err != nil {
		return err
	}
	changed := func(before, after *appv1.App) {
		c.enqueue(c.state.observe(client.ObjectKeyFromObject(cmp.Or(after, before)), after)...)
	}
	return cmp.Or(watches.Follow(ctx, c.cache, &appv1.App{}, changed), c.Ordered.Follow(ctx, changed))
}

// recall reads the clocks live. A standby's cache may lack the last leader's last writes, a turn among them.
func (c *Controller) recall(ctx context.Context) error {
	namespaces := c.Settings.WatchNamespaces
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		var list priorityv1.ClusterLayersList
		if err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
			err := c.live.List(ctx, &list, client.InNamespace(namespace))
			if err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot read the ClusterLayers yet")
			}
			return err == nil, nil
		}); err != nil {
			return err
		}
		for i := range list.Items {
			c.onLayers(nil, list.Items[i].DeepCopy())
		}
	}
	return nil
}

// onLayers ignores changes of status: they are our own.
func (c *Controller) onLayers(before, after *priorityv1.ClusterLayers) {
	key := client.ObjectKeyFromObject(cmp.Or(after, before))
	if after == nil {
		c.state.forgetLayers(key, before.UID)
	}
	if after == nil || c.state.observeLayers(after) {
		c.enqueue(key)
	}
}

func (c *Controller) onPolicies(ctx context.Context) {
	var list priorityv1.AppPriorityList
	if err := c.cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		// A cache that has started fails only when it is stopping. Nothing is admitted under outdated policies anyway.
		log.FromContext(ctx).Error(err, "Cannot read the policies")
		return
	}
	policies := policy.Compile(list.Items)
	c.change(func(s *state) []types.NamespacedName {
		s.policies = policies
		return slices.Collect(maps.Keys(s.clusters))
	})
}

func (c *Controller) onWindows(ctx context.Context) {
	var list priorityv1.ChangeWindowList
	if err := c.cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Cannot read the ChangeWindows")
		return
	}
	c.change(func(s *state) []types.NamespacedName {
		s.windows = window.Compile(list.Items)
		return slices.Collect(maps.Keys(s.clusters))
	})
}

func (c *Controller) onInputs(app *appv1.App) {
	c.change(func(s *state) []types.NamespacedName { return s.fleet.Affected(client.ObjectKeyFromObject(app)) })
}

func (c *Controller) onAppSets(clusters ...types.NamespacedName) {
	c.change(func(s *state) []types.NamespacedName {
		affected := slices.Clone(clusters)
		// Later stages wait for what an AppSet owes an earlier one.
		for _, cluster := range clusters {
			for _, app := range s.fleet.Apps(cluster) {
				affected = slices.AppendSeq(affected, maps.Keys(s.interested[client.ObjectKeyFromObject(app)]))
			}
		}
		slices.SortFunc(affected, keys.Compare)
		return slices.Compact(affected)
	})
}

func (c *Controller) onHelmRelease(release *helmv2.HelmRelease) {
	c.change(func(s *state) []types.NamespacedName {
		return s.interested[client.ObjectKeyFromObject(release)].UnsortedList()
	})
}

func (c *Controller) changeAll() {
	c.change(func(s *state) []types.NamespacedName { return slices.Collect(maps.Keys(s.clusters)) })
}

// change has the clusters that the function picks reconciled. The function runs under the state's lock.
func (c *Controller) change(pick func(*state) []types.NamespacedName) {
	c.state.Lock()
	clusters := pick(c.state)
	c.state.noteChange(clusters...)
	c.state.Unlock()
	c.enqueue(clusters...)
}

func (c *Controller) enqueue(clusters ...types.NamespacedName) {
	for _, cluster := range clusters {
		c.queue.Add(cluster, 0)
	}
}
