// Package deployer resolves Apps, reports what it finds on their clusters, and delivers what the scheduler admits.
//
// Each App has an actor. An actor makes one pass at a time: it gathers facts, writes them to the App's status,
// and starts or stops the App's operation and health monitor, which run in goroutines of their own. There is no
// pool of workers, because the Apps of one layer may need each other in order to become ready.
package deployer

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/sources"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/readiness"
	"strata.dev/strata/pkg/target"
)

// Options configure a Deployer.
type Options struct {
	Trust placement.Trust
	// Served selects this deployer's Apps.
	Served labels.Selector
	// Namespaces are those that are watched, or nil for all.
	Namespaces      []string
	CatalogInterval time.Duration
	AdoptOnly       bool
	// Backends holds the ways of delivering, and DefaultBackend is the one for Apps that name none.
	Backends       map[appv1.Backend]backend.Backend
	DefaultBackend appv1.Backend

	Inputs   *sources.Cache
	Recorder record.EventRecorder
}

// Deployer is the component. It is a manager.Runnable.
type Deployer struct {
	Options
	log    logr.Logger
	cache  cache.Cache
	client client.Client
	// live reads from the API server, not the cache.
	live client.Reader

	targets     *target.Pool
	kubeConfigs singleflight.Group
	charts      *catalog.Cache
	computing   limiter
	releases    locks

	// running counts the goroutines that Start waits for.
	running sync.WaitGroup

	mu sync.Mutex
	// ctx is nil before Start, and again once it is ending.
	ctx    context.Context
	actors map[types.NamespacedName]*actor
	// heirs maps each App in Conflict to the App that holds its release.
	heirs map[*actor]backend.Owner
}

// New returns a Deployer. It must be called before the manager is started.
func New(ctx context.Context, mgr manager.Manager, options Options) (*Deployer, error) {
	targets, err := target.NewPool(mgr.GetConfig())
	if err != nil {
		return nil, err
	}
	if err := options.Inputs.IndexSnapshots(ctx); err != nil {
		return nil, err
	}
	for name := range options.Backends {
		initMetrics(name)
	}
	return &Deployer{
		Options:   options,
		log:       mgr.GetLogger().WithName("deployer"),
		cache:     mgr.GetCache(),
		client:    mgr.GetClient(),
		live:      mgr.GetAPIReader(),
		targets:   targets,
		charts:    catalog.NewCache(catalog.Options{Interval: options.CatalogInterval}),
		computing: newLimiter(4 * runtime.GOMAXPROCS(0)),
		actors:    map[types.NamespacedName]*actor{},
		heirs:     map[*actor]backend.Owner{},
	}, nil
}

// Start serves Apps until ctx ends, and returns once every operation has stopped writing.
func (d *Deployer) Start(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	d.mu.Lock()
	d.ctx = ctx
	d.mu.Unlock()

	err := d.watch(ctx)
	if err == nil {
		d.log.Info("Serving Apps", "selector", d.Served.String(), "adoptOnly", d.AdoptOnly)
		<-ctx.Done()
	}
	d.mu.Lock()
	d.ctx = nil
	d.mu.Unlock()
	cancel()
	d.running.Wait()
	return err
}

func (d *Deployer) watch(ctx context.Context) error {
	if err := d.Inputs.Subscribe(ctx, func(app *appv1.App) { d.notify(app, interrupt) }); err != nil {
		return err
	}
	informer, err := d.cache.GetInformer(ctx, &appv1.App{})
	if err == nil {
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(app any) { d.notify(app.(*appv1.App), 0) },
			UpdateFunc: func(before, after any) {
				d.notify(after.(*appv1.App), signalOf(before.(*appv1.App), after.(*appv1.App)))
			},
			DeleteFunc: d.deleted,
		})
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching Apps: %w", err)
	}
	return nil
}

// signalOf says what an update asks of the App's actor, besides a pass.
func signalOf(before, after *appv1.App) signal {
	var s signal
	if before.UID != after.UID || before.Generation != after.Generation || taskOf(before) != taskOf(after) {
		s |= interrupt
	}
	// Any annotation will do, which gives users a way to ask for a fresh look.
	if !maps.Equal(before.Annotations, after.Annotations) {
		s |= recheck
	}
	return s
}

func (d *Deployer) serves(app *appv1.App) bool { return d.Served.Matches(labels.Set(app.Labels)) }

// notify asks for a pass over the App.
func (d *Deployer) notify(app *appv1.App, s signal) {
	key := client.ObjectKeyFromObject(app)
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.actors[key]
	if a == nil {
		if !d.serves(app) {
			return
		}
		a = &actor{Deployer: d, key: key}
		d.actors[key] = a
	}
	a.pokeLocked(s)
}

func (d *Deployer) deleted(object any) {
	name, err := toolscache.DeletionHandlingObjectToName(object)
	if err != nil {
		return
	}
	key := name.AsNamespacedName()
	d.mu.Lock()
	defer d.mu.Unlock()
	if a := d.actors[key]; a != nil {
		a.pokeLocked(interrupt)
	}
	gone := backend.OwnerOf(key)
	for heir, holder := range d.heirs {
		if holder == gone {
			heir.pokeLocked(recheck)
		}
	}
}

// recheckCluster has the running releases of the App's cluster read again, because the App's own is gone.
// The cluster may have been wiped, and the earlier layers would go on counting as Deployed for a long time.
func (d *Deployer) recheckCluster(ctx context.Context, app *appv1.App) {
	var apps appv1.AppList
	if err := d.cache.List(ctx, &apps, client.InNamespace(app.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		// The cache fails only once it is stopping.
		return
	}
	for i := range apps.Items {
		if other := &apps.Items[i]; other.UID != app.UID && other.Status.Cluster == app.Status.Cluster && readiness.Running(&other.Status) {
			d.notify(other, recheck)
		}
	}
}

// Recheck makes the Apps that have met an obstacle look at their releases again, now that one may have cleared.
func (d *Deployer) Recheck() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, a := range d.actors {
		a.pokeLocked(unblock)
	}
}
