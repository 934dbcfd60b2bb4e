// Package deployer resolves Apps, reports what it finds on their clusters, and delivers what the scheduler admits.
//
// It gathers and writes, and package delivery decides. A reconcile waits only for the management cluster's API server.
// Whatever needs a chart repository or a target cluster runs beside it, and enqueues the App when it has news.
package deployer

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/go-logr/logr"
	lru "github.com/hashicorp/golang-lru/v2"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/connect"
	"strata.dev/strata/controllers/internal/diagnosis"
	"strata.dev/strata/controllers/internal/gates"
	"strata.dev/strata/controllers/internal/helmreleases"
	"strata.dev/strata/controllers/internal/monitor"
	"strata.dev/strata/controllers/internal/operations"
	"strata.dev/strata/controllers/internal/resolve"
	"strata.dev/strata/controllers/internal/sources"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/fair"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/target"
)

// workers is how many Apps are reconciled at once. They spend their time waiting for the API server.
const workers = 32

// The memory of large work. Operations have their own, because they wait for reads: those of the gates.
const (
	operationMemory = 96 << 20
	readMemory      = 48 << 20
)

// Options configure a Deployer.
type Options struct {
	delivery.Settings
	// Served selects this deployer's Apps, and Selector those of all shards.
	Served, Selector labels.Selector
	// Namespaces are those that are watched, or nil for all.
	Namespaces []string
	Backends   map[appv1.Backend]backend.Backend
	Settle     time.Duration
	Renderer   *render.Pool
	// StateOf returns the status.release.status for a backend's error, if it has one.
	StateOf   func(error) appv1.ReleaseState
	Workloads diagnosis.Workloads

	Inputs *sources.Cache
	// Ordered is nil unless this deployer serves the ordered HelmReleases.
	Ordered *helmreleases.Store
	// Event records a Kubernetes event.
	Event func(object client.Object, kind, reason, message string)
	Clock clock.PassiveClock
}

// Deployer is the component. It is a manager.Runnable.
type Deployer struct {
	Options
	log    logr.Logger
	cache  cache.Cache
	client client.Client
	// live reads from the API server, not the cache.
	live client.Reader

	connector  *connect.Connector
	resolver   *resolve.Resolver
	operations *operations.Runner
	monitors   *monitor.Watcher
	gates      *gates.Reader
	pods       *diagnosis.Reader

	queue work.Queue
	group *work.Group

	// clusterIDs holds the cluster that each kubeconfig Secret last led to. A missing entry costs only a look at the cache.
	clusterIDs *lru.Cache[types.NamespacedName, types.UID]

	mu   sync.Mutex
	apps map[types.NamespacedName]*tracked
}

// New returns a Deployer. It must be called before the manager is started.
func New(ctx context.Context, mgr manager.Manager, o Options) (*Deployer, error) {
	targets, err := target.NewPool(mgr.GetConfig())
	if err != nil {
		return nil, err
	}
	if err := o.Inputs.IndexSnapshots(ctx); err != nil {
		return nil, err
	}
	if err := indexObstacles(ctx, mgr.GetCache()); err != nil {
		return nil, err
	}
	if err := gates.Index(ctx, mgr.GetCache(), o.Trust); err != nil {
		return nil, err
	}
	for name := range o.Backends {
		operations.InitMetrics(name)
	}
	live, reads := mgr.GetAPIReader(), memory.NewBudget(readMemory)
	connector := &connect.Connector{
		Settings: o.Settings, Namespaces: o.Namespaces, Backends: o.Backends, Live: live, Reads: reads, Renderer: o.Renderer,
		Clusters: &connect.Pool{Targets: targets, Inputs: o.Inputs, Live: live},
	}
	resolver := &resolve.Resolver{
		Settings: o.Settings, Namespaces: o.Namespaces, Backends: o.Backends, Live: live, Reads: reads,
		Inputs: o.Inputs, Charts: catalog.NewCache(catalog.Options{Interval: o.CatalogInterval}), Writer: mgr.GetClient(),
	}
	monitors := &monitor.Watcher{Connector: connector, Redact: resolver.Redact, Settle: o.Settle, Reading: make(work.Limiter, workers)}
	evidence := &gates.Reader{Watcher: monitors, Cache: mgr.GetCache(), Selector: o.Selector, Writer: mgr.GetClient(), Places: fair.NewPlaces(2 * runtime.GOMAXPROCS(0))}
	pods := &diagnosis.Reader{Connector: connector, Workloads: o.Workloads, Redactor: resolver.Redactor, Reading: make(work.Limiter, workers)}
	clusterIDs, _ := lru.New[types.NamespacedName, types.UID](4096) // It fails only on a size below 1.
	return &Deployer{
		Options: o, log: mgr.GetLogger().WithName("deployer"), cache: mgr.GetCache(), client: mgr.GetClient(), live: live,
		connector: connector, resolver: resolver,
		operations: &operations.Runner{
			Connector: connector, Revisions: resolver, Gates: evidence, Serves: o.serves, StateOf: o.StateOf, Clock: o.Clock,
			Diagnose: pods.Once, Memory: memory.NewBudget(operationMemory),
		},
		monitors: monitors, gates: evidence, clusterIDs: clusterIDs, pods: pods,
		queue: work.NewQueue("deployer", workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](delivery.MinBackoff, delivery.ClusterBackoff)),
		apps:  map[types.NamespacedName]*tracked{},
	}, nil
}

// Start serves Apps until ctx ends, and returns once every operation has stopped writing.
func (d *Deployer) Start(ctx context.Context) error {
	if err := d.watch(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	d.log.Info("Serving Apps", "selector", d.Served.String(), "adoptOnly", d.AdoptOnly)
	d.group = work.NewGroup(logr.NewContext(ctx, d.log))
	defer d.group.Wait()
	return d.queue.Run(ctx, d, workers, d.log, "app")
}

// requeueAt has the App reconciled at that time, unless it is zero.
func (d *Deployer) requeueAt(at time.Time) reconcile.Result {
	if at.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(at.Sub(d.Clock.Now()), time.Nanosecond), Priority: new(ordinary)}
}
