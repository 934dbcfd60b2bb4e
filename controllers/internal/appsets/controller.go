package appsets

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/watches"
)

const (
	workers = 8

	firstRetry = 100 * time.Millisecond
	lastRetry  = time.Minute

	// clusterIndex finds the Apps of AppSets by their cluster.
	clusterIndex = "appSetCluster"
)

// Controller writes the Apps of AppSets, a cluster at a time, and the AppSets' status. Only one may run at a time.
type Controller struct {
	store  *Store
	client client.Client
	// settle is how long a cluster must have seen no change before its Apps are pruned.
	settle time.Duration
	event  func(object client.Object, kind, reason, message string)
	// queue holds clusters, and AppSets, whose keys have no namespace.
	queue work.Queue

	mu sync.Mutex
	// sets are those that every record has been enqueued for.
	sets    appset.Sets
	records map[types.NamespacedName]*record
}

// record is what is kept of a cluster that has its Secret, or Apps of an AppSet.
type record struct {
	// wanted is the last that was announced, at changedAt.
	wanted    *Wanted
	changedAt time.Time
	// changes counts the events that concern the cluster.
	changes uint64
	// reports are from the last reconcile, which knew the AppSets in decided.
	reports map[string]appset.Report
	decided appset.Sets
	// staleSince is when reconciles began to find the caches behind, if they still do.
	staleSince time.Time
	// seen is the resource version of the last event of its Apps, and written that of our last write, at writtenAt.
	seen, written string
	writtenAt     time.Time
}

// NewController is called before the manager starts.
func NewController(ctx context.Context, mgr manager.Manager, store *Store, settle time.Duration,
	event func(object client.Object, kind, reason, message string),
) (*Controller, error) {
	if err := mgr.GetCache().IndexField(ctx, &appv1.App{}, clusterIndex, func(app client.Object) []string {
		if cluster, ok := appset.ClusterOfApp(app); ok {
			return []string{cluster.String()}
		}
		return nil
	}); err != nil {
		return nil, fmt.Errorf("indexing Apps: %w", err)
	}
	c := &Controller{
		store: store, client: mgr.GetClient(), settle: settle, event: event, records: map[types.NamespacedName]*record{},
		queue: work.NewQueue("appsets", workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, lastRetry)),
	}
	store.Subscribe(c.onWanted)
	return c, nil
}

// Start works until ctx is cancelled, and returns once it has stopped writing. The Store must be watching.
func (c *Controller) Start(ctx context.Context) error {
	if err := cmp.Or(
		watches.Follow(ctx, c.store.cache, &appv1.App{}, c.onApp),
		c.followPauses(ctx),
		// The status is left out, or two installations that share an AppSet would correct each other for ever.
		watches.Follow(ctx, c.store.cache, &priorityv1.AppSet{}, func(before, after *priorityv1.AppSet) {
			if before != nil && after != nil && len(before.Finalizers) != len(after.Finalizers) {
				c.queue.Add(keys.Of(after), 1)
			}
		}),
	); err != nil {
		return err
	}
	return c.queue.Run(ctx, c, workers, log.FromContext(ctx).WithName("appsets"), "key")
}

// Reconcile takes a cluster or an AppSet a step further.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if request.Namespace == "" {
		return reconcile.Result{}, c.reconcileSet(ctx, request.Name)
	}
	again, err := c.reconcileCluster(ctx, request.NamespacedName)
	if !again.IsZero() {
		c.queue.AddAfter(request.NamespacedName, time.Until(again))
	}
	return reconcile.Result{}, err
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
		c.queue.Add(key, 0)
	}
}

func (c *Controller) enqueueSets() {
	for _, set := range c.sets {
		c.queue.Add(keys.Of(set), 1)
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
			c.queue.Add(key, 0)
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
