package fluxwatch

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"

	"strata.dev/strata/internal/times"
	"strata.dev/strata/internal/watches"
)

const (
	// A resource is served a moment after its CRD's last event, so the first probes follow closely.
	firstProbeDelay = 50 * time.Millisecond
	// probeInterval applies where no event would tell of a change, and backstopInterval where one would.
	probeInterval    = 5 * time.Second
	backstopInterval = 5 * time.Minute
	probeTimeout     = 30 * time.Second
	crdWatchRetry    = time.Minute
)

var crdResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// NeedLeaderElection lets a standby keep its cache warm.
func (c *Cache[T]) NeedLeaderElection() bool { return false }

// Start keeps the cache filled, whenever it can be, until ctx ends.
func (c *Cache[T]) Start(ctx context.Context) error {
	for served := c.awaitServed(ctx); served != nil; served = c.awaitServed(ctx) {
		c.fill(ctx, served)
		// Informers may be refused what the probe was granted. That must not become a busy loop.
		if !times.Sleep(ctx, time.Second) {
			break
		}
	}
	return nil
}

// awaitServed blocks until the resource can be listed. It returns nil if ctx ends first.
func (c *Cache[T]) awaitServed(ctx context.Context) source {
	var (
		workers  sync.WaitGroup
		watching atomic.Bool
		watch    sync.Once
	)
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := make(chan struct{}, 1)

	for delay := firstProbeDelay; ; {
		served, err := c.probe(ctx)
		if err == nil || ctx.Err() != nil {
			return served
		}
		c.publish(nil, err)
		watch.Do(func() { workers.Go(func() { c.watchCRD(ctx, &watching, changed) }) })

		if watching.Load() && apierrors.IsNotFound(err) {
			delay = min(2*delay, backstopInterval)
		} else {
			delay = min(2*delay, probeInterval)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
			delay = firstProbeDelay
		case <-time.After(delay):
		}
	}
}

// probe returns the first version that can be listed in every namespace.
func (c *Cache[T]) probe(ctx context.Context) (_ source, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, version := range c.versions {
		for _, namespace := range c.namespaces {
			if _, err = version(namespace).ListWithContext(ctx, metav1.ListOptions{Limit: 1}); err != nil {
				break
			}
		}
		if err == nil {
			return version, nil
		} else if !apierrors.IsNotFound(err) {
			break
		}
	}
	return nil, err
}

// watchCRD signals each event of the resource's CRD, and each end of the watch. It is not an informer, which would need
// the right to list CRDs on servers that cannot stream a list, and would not say whether it is watching just now.
func (c *Cache[T]) watchCRD(ctx context.Context, watching *atomic.Bool, changed chan<- struct{}) {
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	byName := fields.OneTermEqualSelector("metadata.name", c.resource.GroupResource().String()).String()
	for {
		retry := crdWatchRetry
		if events, err := c.metadata.Resource(crdResource).Watch(ctx, metav1.ListOptions{FieldSelector: byName, ResourceVersion: "0"}); err == nil {
			watching.Store(true)
			for range events.ResultChan() {
				signal()
			}
			events.Stop()
			watching.Store(false)
			signal()
			retry = probeInterval
		}
		if !times.Sleep(ctx, retry) {
			return
		}
	}
}

// fill runs informers until ctx ends, or until the resource is withdrawn or refused. An outage of the API server
// is neither: the cache then keeps what it has.
func (c *Cache[T]) fill(ctx context.Context, served source) {
	var workers sync.WaitGroup
	defer workers.Wait()
	run, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	stores := map[string]toolscache.Indexer{}
	var synced []toolscache.DoneChecker
	for _, namespace := range c.namespaces {
		informer, err := c.newInformer(served(namespace), stop)
		if err != nil {
			stop(err)
			break
		}
		stores[namespace] = informer.GetIndexer()
		synced = append(synced, informer.HasSyncedChecker())
		workers.Go(func() { informer.RunWithContext(run) })
	}
	if toolscache.WaitFor(run, "", synced...) && run.Err() == nil {
		c.publish(stores, nil)
	}
	<-run.Done()
	if ctx.Err() == nil {
		c.publish(nil, context.Cause(run))
	}
}

func (c *Cache[T]) newInformer(from *toolscache.ListWatch, stop func(error)) (toolscache.SharedIndexInformer, error) {
	c.mu.RLock()
	informer := toolscache.NewSharedIndexInformer(from, c.example, 0, maps.Clone(c.indexers))
	c.mu.RUnlock()

	if err := informer.SetTransform(c.transform); err != nil {
		return nil, err
	}
	if err := informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *toolscache.Reflector, err error) {
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			stop(err)
			return
		}
		toolscache.DefaultWatchErrorHandler(ctx, r, err)
	}); err != nil {
		return nil, err
	}
	_, err := informer.AddEventHandler(watches.Handler(c.announce))
	return informer, err
}

func (c *Cache[T]) transform(object any) (any, error) {
	if typed, ok := object.(T); ok {
		typed.SetManagedFields(nil)
		if c.trim != nil {
			c.trim(typed)
		}
	}
	return object, nil
}

func (c *Cache[T]) announce(before, after T) {
	c.mu.RLock()
	listeners, err := c.onChange, c.err
	c.mu.RUnlock()
	if err != nil {
		return
	}
	for _, notify := range listeners {
		notify(before, after)
	}
}

func (c *Cache[T]) publish(stores map[string]toolscache.Indexer, err error) {
	switch {
	case apierrors.IsNotFound(err):
		err = fmt.Errorf("%s/%s %w", c.resource.GroupResource(), c.resource.Version, ErrNotServed)
	case err != nil:
		err = fmt.Errorf("listing %s: %w", c.resource.GroupResource(), err)
	}
	c.mu.Lock()
	changed := fmt.Sprint(err) != fmt.Sprint(c.err)
	c.stores, c.err = stores, err
	listeners := c.onAvailability
	c.mu.Unlock()

	c.settleOnce.Do(func() { close(c.settled) })
	if changed {
		for _, notify := range listeners {
			notify()
		}
	}
}
