// Package scheduling runs the scheduler for the whole fleet: it gathers a cluster's snapshot, has it decided,
// and writes the result to the Apps and the ClusterLayers.
package scheduling

import (
	"context"
	"fmt"
	"sync"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/controllers/internal/sources"
	"strata.dev/strata/pkg/fluxwatch"
)

const (
	// workers is how many clusters are reconciled at once. They spend their time waiting for the API server.
	workers = 16
	// passTimeout keeps a request that hangs from taking a worker for ever.
	passTimeout = 2 * time.Minute

	firstRetry = 50 * time.Millisecond
	lastRetry  = 15 * time.Second
)

// Options are what the scheduler is run with.
type Options struct {
	Settings priorityv1.Settings
	// Namespaces are those that the caches cover, each with a watch of its own. None means one watch on all.
	Namespaces   []string
	Inputs       *sources.Cache
	HelmReleases *fluxwatch.Cache[*helmv2.HelmRelease]
	Recorder     record.EventRecorder
}

// Controller is the scheduler component. Only one may run at a time.
type Controller struct {
	Options
	selector labels.Selector
	cache    cache.Cache
	// client reads from the cache, and live from the API server.
	client client.Client
	live   client.Reader

	queue   workqueue.TypedDelayingInterface[types.NamespacedName]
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
	for _, object := range []client.Object{&priorityv1.AppPriority{}, &priorityv1.ClusterLayers{}} {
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
		state:    newState(options.Settings),
		turns:    newTurns(),
	}, nil
}

// Start schedules until ctx is cancelled, and returns once it has stopped writing.
func (c *Controller) Start(ctx context.Context) error {
	c.queue = workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[types.NamespacedName]{Name: "scheduler"})
	defer c.queue.ShutDown()
	if err := c.watch(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	collector := fleetCollector{c.state}
	if err := metrics.Registry.Register(collector); err != nil {
		return fmt.Errorf("registering the scheduler's metrics: %w", err)
	}
	defer metrics.Registry.Unregister(collector)

	log.FromContext(ctx).Info("Scheduler started")
	var running sync.WaitGroup
	for range workers {
		running.Go(func() { c.work(ctx) })
	}
	<-ctx.Done()
	c.queue.ShutDown()
	running.Wait()
	return nil
}

func (c *Controller) work(ctx context.Context) {
	for {
		cluster, stopped := c.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		passCtx, cancel := context.WithTimeout(ctx, passTimeout)
		if err := c.reconcile(passCtx, cluster); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot schedule", "cluster", cluster)
		}
		cancel()
		c.queue.Done(cluster)
	}
}

// wakeAt has the cluster reconciled at the given time, unless that is zero.
func (c *Controller) wakeAt(cluster types.NamespacedName, t time.Time) {
	if !t.IsZero() {
		c.queue.AddAfter(cluster, time.Until(t))
	}
}
