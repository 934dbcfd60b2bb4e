package scheduling

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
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
	c.HelmReleases.OnChange(func(before, after *helmv2.HelmRelease) { c.onHelmRelease(cmp.Or(after, before)) })
	c.HelmReleases.OnAvailability(c.changeAll)
	if err := c.HelmReleases.Wait(ctx); err != nil {
		return err
	}
	if err := handle(ctx, c, &priorityv1.AppPriority{}, func(*priorityv1.AppPriority, bool) { c.onPolicies(ctx) }); err != nil {
		return err
	}
	if err := handle(ctx, c, &priorityv1.ClusterLayers{}, c.onLayers); err != nil {
		return err
	}
	return handle(ctx, c, &appv1.App{}, c.onApp)
}

// recall reads the clocks live. A standby's cache may lack the last leader's last writes, a turn among them.
func (c *Controller) recall(ctx context.Context) error {
	namespaces := c.Namespaces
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
			c.onLayers(list.Items[i].DeepCopy(), false)
		}
	}
	return nil
}

// handle passes every object of a kind, and every later change, to the handler.
func handle[T client.Object](ctx context.Context, c *Controller, kind T, handler func(object T, gone bool)) error {
	informer, err := c.cache.GetInformer(ctx, kind)
	if err != nil {
		return fmt.Errorf("watching %T: %w", kind, err)
	}
	pass := func(object any, gone bool) {
		if last, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
			object = last.Obj
		}
		if typed, ok := object.(T); ok {
			handler(typed, gone)
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { pass(object, false) },
		UpdateFunc: func(_, object any) { pass(object, false) },
		DeleteFunc: func(object any) { pass(object, true) },
	})
	if err != nil {
		return fmt.Errorf("watching %T: %w", kind, err)
	}
	if !toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced) {
		return ctx.Err()
	}
	return nil
}

func (c *Controller) onApp(app *appv1.App, gone bool) {
	key := client.ObjectKeyFromObject(app)
	if gone {
		app = nil
	}
	c.enqueue(c.state.observe(key, app)...)
}

// onLayers ignores changes of status: they are our own.
func (c *Controller) onLayers(layers *priorityv1.ClusterLayers, gone bool) {
	key := client.ObjectKeyFromObject(layers)
	if gone {
		c.state.forgetLayers(key, layers.UID)
	}
	if gone || c.state.observeLayers(layers) {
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

func (c *Controller) onInputs(app *appv1.App) {
	c.change(func(s *state) []types.NamespacedName { return s.fleet.Affected(client.ObjectKeyFromObject(app)) })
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
