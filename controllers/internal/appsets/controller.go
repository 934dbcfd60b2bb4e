package appsets

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/appset"
)

const (
	workers = 8

	firstRetry = 100 * time.Millisecond
	lastRetry  = time.Minute

	// clusterIndex finds the Apps of AppSets by their cluster.
	clusterIndex = "appSetCluster"
)

// The priorities in the queue. An AppSet goes first, or its finalizer would wait for a whole fleet's Apps to be written.
const (
	clusterPriority = iota
	setPriority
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
	if err := c.watch(ctx); err != nil {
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
