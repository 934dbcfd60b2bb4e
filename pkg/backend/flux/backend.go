// Package flux delivers releases through Flux's helm-controller and source-controller.
//
// An App has one HelmRelease, which is written only when a revision is admitted and only ever refers to immutable
// things: a source of one exact chart version, and the revision's values snapshot. So Flux has nothing to deploy
// early, and a change is held by not writing it. What is installed is asked of Helm's storage, never of Flux.
package flux

import (
	"context"
	"errors"
	"fmt"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/internal/kube"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/fluxwatch"
)

const (
	releaseIndex = "release"
	chartIndex   = "chart"

	sourceLockCount = 256
)

// Options configure a Backend.
type Options struct {
	// Config leads to the cluster that Strata and Flux run in.
	Config *rest.Config
	// Namespace is Strata's own, and Shard the deployer's. Together they say whose a source is.
	Namespace string
	Shard     string
	// WatchNamespaces is empty for the whole cluster.
	WatchNamespaces []string
	// HelmReleases must not have been started yet.
	HelmReleases *fluxwatch.Cache[*helmv2.HelmRelease]
	// Cache holds the Catalogs, and at least the Apps that the deployer serves.
	Cache cache.Cache
	// Storage reads and marks Helm's storage, and finishes uninstalls. It is the built-in backend.
	Storage backend.Backend
}

// Backend is the backend.Backend that delivers through Flux.
type Backend struct {
	options    Options
	client     client.Client
	namespaces corev1client.NamespaceInterface

	releases     *fluxwatch.Cache[*helmv2.HelmRelease]
	repositories *fluxwatch.Cache[*sourcev1.HelmRepository]
	charts       *fluxwatch.Cache[*sourcev1.HelmChart]
	artifacts    *fluxwatch.Cache[*sourcev1.ExternalArtifact]

	// chartWords holds wordsIn of each chart, by its digest.
	chartWords *lru.Cache[string, func() [][]byte]

	signals signals
	// sourceLocks keeps the Apps of a layer from all creating one source, and the sweep from removing it meanwhile.
	// It is held only across requests to Strata's own cluster, so no repository or target can delay an App that shares a hash.
	sourceLocks  keymutex.KeyMutex
	reservations reservations
	sweepDue     chan struct{}
}

var (
	_ backend.Backend   = (*Backend)(nil)
	_ backend.Preparer  = (*Backend)(nil)
	_ backend.Keeper    = (*Backend)(nil)
	_ backend.Suspender = (*Backend)(nil)
)

// New returns a Backend. It works once it has been started, and whenever Flux's CRDs are served.
func New(options Options) (*Backend, error) {
	chartWords, _ := lru.New[string, func() [][]byte](256) // It fails only on a size below 1.
	b := &Backend{
		chartWords:  chartWords,
		options:     options,
		releases:    options.HelmReleases,
		sourceLocks: keymutex.NewHashed(sourceLockCount),
		sweepDue:    make(chan struct{}, 1),
	}
	ours := instanceLabel + "=" + options.Namespace
	var errs [5]error
	var core *corev1client.CoreV1Client
	b.client, errs[0] = kube.NewClient(options.Config, client.Options{FieldOwner: "strata"})
	core, errs[1] = corev1client.NewForConfig(options.Config)
	b.repositories, errs[2] = fluxwatch.HelmRepositories(options.Config, options.WatchNamespaces, ours)
	b.charts, errs[3] = fluxwatch.HelmCharts(options.Config, options.WatchNamespaces, ours)
	b.artifacts, errs[4] = fluxwatch.ExternalArtifacts(options.Config, options.WatchNamespaces, ours)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("setting up the Flux backend: %w", err)
	}
	b.namespaces = core.Namespaces()

	b.releases.AddIndex(releaseIndex, releaseIDOf)
	b.releases.AddIndex(chartIndex, func(hr *helmv2.HelmRelease) string { return chartOf(hr).String() })
	b.releases.OnChange(func(before, after *helmv2.HelmRelease) {
		if before != nil && chartOf(before) != chartOf(after) {
			signal(b.sweepDue)
		}
	})
	forward(b, helmv2.HelmReleaseKind, b.releases)
	forward(b, sourcev1.HelmRepositoryKind, b.repositories)
	forward(b, sourcev1.HelmChartKind, b.charts)
	forward(b, sourcev1.ExternalArtifactKind, b.artifacts)
	return b, nil
}

// forward passes a cache's events on to the operations that wait for them.
func forward[T interface {
	client.Object
	comparable
}](b *Backend, kind string, objects *fluxwatch.Cache[T]) {
	objects.OnChange(func(before, after T) {
		var none T
		if after == none {
			after = before
			signal(b.sweepDue)
		}
		b.signals.notify(objectID{kind, client.ObjectKeyFromObject(after)})
	})
	objects.OnAvailability(func() {
		b.signals.notifyAll()
		signal(b.sweepDue)
	})
}

// Start watches Flux's sources, removes the unused ones and guards the releases of terminating namespaces, until
// ctx ends. It writes, so only the leader may run it. The caller starts the HelmRelease cache.
func (b *Backend) Start(ctx context.Context) error {
	workers, ctx := errgroup.WithContext(ctx)
	for _, run := range []func(context.Context) error{b.repositories.Start, b.charts.Start, b.artifacts.Start, b.sweepOnDemand} {
		workers.Go(func() error { return run(ctx) })
	}
	b.guardNamespaces(ctx)
	return workers.Wait()
}

// OnAvailability has notify called whenever the backend may have become available, or ceased to be.
func (b *Backend) OnAvailability(notify func()) {
	b.releases.OnAvailability(notify)
	b.repositories.OnAvailability(notify)
	b.charts.OnAvailability(notify)
}

// available returns backend.ErrUnavailable, with the cause, unless Flux's objects can be watched.
func (b *Backend) available(ctx context.Context) error {
	for _, objects := range []interface {
		Wait(context.Context) error
		Err() error
	}{b.releases, b.repositories, b.charts} {
		if err := objects.Wait(ctx); err != nil {
			return err
		}
		if err := objects.Err(); errors.Is(err, fluxwatch.ErrNotServed) {
			return fmt.Errorf("%w: Flux's CRDs are not installed: %w", backend.ErrUnavailable, err)
		} else if err != nil {
			return fmt.Errorf("%w: Flux's objects cannot be read: %w", backend.ErrUnavailable, err)
		}
	}
	return nil
}
