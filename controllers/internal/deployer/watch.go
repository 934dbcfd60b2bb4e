package deployer

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/watches"
)

// The priorities in the queue. Admissions and outcomes are urgent, because later layers wait for them.
const (
	ordinary = iota
	urgent
)

// obstacleIndex holds the Apps that have met an obstacle under anyObstacle, and those in Conflict also under the key
// of the App that holds their release.
const (
	obstacleIndex = "obstacle"
	anyObstacle   = "any"
)

func indexObstacles(ctx context.Context, c cache.Cache) error {
	return c.IndexField(ctx, &appv1.App{}, obstacleIndex, func(app client.Object) []string {
		switch o := app.(*appv1.App).Status.Delivery.Obstacle; {
		case o == nil:
			return nil
		case o.Reason == appv1.ReasonConflict:
			return []string{anyObstacle, o.Object.Namespace + "/" + o.Object.Name}
		}
		return []string{anyObstacle}
	})
}

func (o Options) serves(app *appv1.App) bool {
	if ordered.Is(app) {
		return o.Ordered != nil
	}
	return o.Served.Matches(labels.Set(app.Labels))
}

func (d *Deployer) watch(ctx context.Context) error {
	if err := d.Inputs.Subscribe(ctx, func(app *appv1.App) { d.queue.Add(client.ObjectKeyFromObject(app), ordinary) }); err != nil {
		return err
	}
	changed := func(before, after *appv1.App) {
		key, priority := client.ObjectKeyFromObject(cmp.Or(after, before)), ordinary
		if after == nil {
			d.recheck(ctx, client.MatchingFields{obstacleIndex: key.String()}, nil)
		} else if before != nil && delivery.TaskOf(before) != delivery.TaskOf(after) {
			priority = urgent
		}
		d.queue.Add(key, priority)
	}
	return cmp.Or(watches.Follow(ctx, d.cache, &appv1.App{}, changed), d.Ordered.Follow(ctx, changed))
}

// RecheckObstacles has the releases of the Apps that have met an obstacle read again, now that one may have ended.
func (d *Deployer) RecheckObstacles() {
	d.recheck(context.Background(), client.MatchingFields{obstacleIndex: anyObstacle}, nil)
}

// recheck has the releases of the selected Apps read again. If there is a filter, only those that it accepts.
func (d *Deployer) recheck(ctx context.Context, selector client.ListOption, filter func(*appv1.App) bool) {
	var apps appv1.AppList
	// The cache fails only while it is not running.
	_ = d.cache.List(ctx, &apps, selector, client.UnsafeDisableDeepCopy)
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range apps.Items {
		app := &apps.Items[i]
		if t := d.apps[client.ObjectKeyFromObject(app)]; t != nil && (filter == nil || filter(app)) {
			t.recheck.Store(true)
			d.queue.Add(client.ObjectKeyFromObject(app), ordinary)
		}
	}
}
