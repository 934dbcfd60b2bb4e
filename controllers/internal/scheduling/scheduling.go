// Package scheduling runs the scheduler for the whole fleet: it gathers a cluster's snapshot, has it decided,
// and writes the result to the Apps and the ClusterLayers.
package scheduling

import (
	"context"
	"fmt"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/controllers/internal/appsets"
	"strata.dev/strata/controllers/internal/helmreleases"
	"strata.dev/strata/controllers/internal/sources"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/pkg/fluxwatch"
)

const (
	// workers is how many clusters are reconciled at once. They spend their time waiting for the API server.
	workers = 16

	firstRetry = 50 * time.Millisecond
	lastRetry  = 15 * time.Second
)

// Options are what the scheduler is run with.
type Options struct {
	Settings     priorityv1.Settings
	Inputs       *sources.Cache
	AppSets      *appsets.Store
	HelmReleases *fluxwatch.Cache[*helmv2.HelmRelease]
	// Ordered is nil unless HelmReleases are ordered.
	Ordered *helmreleases.Store
	// Event records a Kubernetes event.
	Event func(object client.Object, kind, reason, message string)
}

// Controller is the scheduler component. Only one may run at a time.
type Controller struct {
	Options
	selector labels.Selector
	cache    cache.Cache
	// client reads from the cache, and live from the API server.
	client client.Client
	live   client.Reader

	queue work.Queue
	// backoff is not the queue's, which would forget the failures when a reconcile puts a retry off.
	backoff workqueue.TypedRateLimiter[types.NamespacedName]
	state   *state
	turns   *turns
}

// New returns the Controller. It is called before the manager starts, so that the manager fills its caches.
func New(ctx context.Context, mgr manager.Manager, options Options) (*Controller, error) {
	selector, err := labels.Parse(options.Settings.AppSelector)
	if err != nil {
		return nil, fmt.Errorf("parsing the App selector: %w", err)
	}
	for _, object := range []client.Object{&priorityv1.AppPriority{}, &priorityv1.ChangeWindow{}, &priorityv1.ClusterLayers{}} {
		if _, err := mgr.GetCache().GetInformer(ctx, object, cache.BlockUntilSynced(false)); err != nil {
			return nil, fmt.Errorf("watching %T: %w", object, err)
		}
	}
	return &Controller{
		Options:  options,
		selector: selector,
		cache:    mgr.GetCache(),
		client:   mgr.GetClient(),
		live:     mgr.GetAPIReader(),
		backoff:  workqueue.NewTypedItemExponentialFailureRateLimiter[types.NamespacedName](firstRetry, lastRetry),
		queue:    work.NewQueue("scheduler", workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](lastRetry, lastRetry)),
		state:    newState(options.Settings),
		turns:    newTurns(),
	}, nil
}

// Start schedules until ctx is cancelled, and returns once it has stopped writing.
func (c *Controller) Start(ctx context.Context) error {
	if err := c.watch(ctx); err != nil {
		return err
	}
	collector := fleetCollector{c.state, time.Now()}
	if err := metrics.Registry.Register(collector); err != nil {
		return fmt.Errorf("registering the scheduler's metrics: %w", err)
	}
	defer metrics.Registry.Unregister(collector)

	log.FromContext(ctx).Info("Scheduler started")
	return c.queue.Run(ctx, c, workers, log.FromContext(ctx).WithName("scheduler"), "cluster")
}

// wakeAt has the cluster reconciled at the given time, unless that is zero.
func (c *Controller) wakeAt(cluster types.NamespacedName, t time.Time) {
	if !t.IsZero() {
		c.queue.AddAfter(cluster, time.Until(t))
	}
}
