package flux

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/internal/watches"
)

const (
	// reservationGrace outlasts the time until the caches show the HelmRelease or the App that uses a source.
	reservationGrace = 3 * time.Second
	// sweepPause separates two sweeps, so that one covers the changes of a whole layer.
	sweepPause = time.Second
	sweepRetry = 30 * time.Second
)

// reservations counts the attempts that use each source, to keep a sweep from removing one that no cached
// HelmRelease refers to yet.
type reservations struct {
	mu     sync.Mutex
	counts map[objectID]int
}

func (r *reservations) add(ids []objectID, delta int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counts == nil {
		r.counts = map[objectID]int{}
	}
	for _, id := range ids {
		if r.counts[id] += delta; r.counts[id] == 0 {
			delete(r.counts, id)
		}
	}
}

func (r *reservations) held(id objectID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counts[id] > 0
}

// reserve keeps the sources from being removed until a little after done is called.
func (b *Backend) reserve(ids []objectID) (done func()) {
	b.reservations.add(ids, 1)
	return func() {
		time.AfterFunc(reservationGrace, func() {
			b.reservations.add(ids, -1)
			signal(b.sweepDue)
		})
	}
}

// pendingChart identifies the chart that an App is waiting to be admitted with.
type pendingChart struct {
	catalog appv1.Reference
	chart   string
}

// pendingChartOf returns the zero value for an App that has no change pending on this backend.
func pendingChartOf(app *appv1.App) pendingChart {
	if app == nil || app.Status.Backend != appv1.BackendFlux || app.Status.Resolution.Chart == nil || app.Status.DesiredRevision == app.Status.DeployedRevision {
		return pendingChart{}
	}
	chart := app.Status.Resolution.Chart
	return pendingChart{chart.Catalog, chartID(chart.Name, chart.Version)}
}

// watchUsers has a sweep follow each change of a Catalog, and each App that stops waiting for a chart.
func (b *Backend) watchUsers(ctx context.Context) error {
	appChanged := func(before, after *appv1.App) {
		if was := pendingChartOf(before); was != (pendingChart{}) && was != pendingChartOf(after) {
			signal(b.sweepDue)
		}
	}
	return errors.Join(
		watches.Follow(ctx, b.options.Cache, &appv1.App{}, appChanged),
		watches.Follow(ctx, b.options.Cache, &appv1.Catalog{}, func(_, _ *appv1.Catalog) { signal(b.sweepDue) }),
	)
}

func (b *Backend) sweepOnDemand(ctx context.Context) error {
	if err := b.watchUsers(ctx); err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching Apps and Catalogs: %w", err)
	}
	for {
		pause := sweepPause
		if err := b.sweep(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot tidy Flux's sources")
			pause = sweepRetry
			signal(b.sweepDue)
		}
		if !times.Sleep(ctx, pause) {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-b.sweepDue:
		}
	}
}

// sweep removes this deployer's sources that nothing uses: charts first, and their repositories once they have gone.
func (b *Backend) sweep(ctx context.Context) error {
	var errs []error
	// Read only if there is a source that no HelmRelease uses.
	pending := sync.OnceValues(func() (map[pendingChart]bool, error) { return b.pendingCharts(ctx) })
	chartsKnown := b.charts.Err() == nil
	inUse := map[types.NamespacedName]bool{}
	for _, chart := range b.charts.List("") {
		inUse[types.NamespacedName{Namespace: chart.Namespace, Name: chart.Spec.SourceRef.Name}] = true
		errs = append(errs, b.removeIfUnused(ctx, sourcev1.HelmChartKind, chart, pending))
	}
	for _, artifact := range b.artifacts.List("") {
		errs = append(errs, b.removeIfUnused(ctx, sourcev1.ExternalArtifactKind, artifact, pending))
	}
	for _, repository := range b.repositories.List("") {
		switch {
		case repository.Labels[appv1.ShardLabel] != b.options.Shard:
		case inUse[client.ObjectKeyFromObject(repository)]:
			errs = append(errs, b.followCatalog(ctx, repository))
		case chartsKnown:
			errs = append(errs, b.removeIfUnused(ctx, sourcev1.HelmRepositoryKind, repository, pending))
		}
	}
	return errors.Join(errs...)
}

func (b *Backend) pendingCharts(ctx context.Context) (map[pendingChart]bool, error) {
	var apps appv1.AppList
	if err := b.options.Cache.List(ctx, &apps, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing Apps: %w", err)
	}
	charts := map[pendingChart]bool{}
	for i := range apps.Items {
		charts[pendingChartOf(&apps.Items[i])] = true
	}
	return charts, nil
}

func (b *Backend) removeIfUnused(ctx context.Context, kind string, object client.Object, pending func() (map[pendingChart]bool, error)) error {
	if object.GetLabels()[appv1.ShardLabel] != b.options.Shard || object.GetDeletionTimestamp() != nil {
		return nil
	}
	id := objectID{kind, client.ObjectKeyFromObject(object)}
	return b.locked(id, func() error {
		// A cache that is not filled looks as if nothing were in use.
		if b.reservations.held(id) || b.releases.Err() != nil || len(b.releases.ByIndex(chartIndex, id.String())) > 0 {
			return nil // The cache's next change of availability brings another sweep.
		}
		annotations := object.GetAnnotations()
		catalog := appv1.Reference{Namespace: id.key.Namespace, Name: annotations[catalogAnnotation]}
		if charts, err := pending(); err != nil || charts[pendingChart{catalog, annotations[chartAnnotation]}] {
			return err
		}
		// The Secret goes first, since nothing would lead to it afterwards.
		if repository, ok := object.(*sourcev1.HelmRepository); ok && hasOwnCredentials(repository) {
			if err := b.deleteSecret(ctx, id.key); err != nil {
				return err
			}
		}
		err := b.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return nil
		}
		return wrap(err, "removing %s", id)
	})
}

// followCatalog takes the Catalog's Secret away from a location that has left the Catalog, and that installed Apps
// still refer to. The Secret may now hold the credentials of another host.
func (b *Backend) followCatalog(ctx context.Context, repository *sourcev1.HelmRepository) error {
	if repository.Spec.SecretRef == nil || hasOwnCredentials(repository) {
		return nil
	}
	var catalog appv1.Catalog
	key := types.NamespacedName{Namespace: repository.Namespace, Name: repository.Annotations[catalogAnnotation]}
	if err := b.options.Cache.Get(ctx, key, &catalog); err != nil {
		return wrap(client.IgnoreNotFound(err), "reading Catalog %s", key)
	}
	if slices.ContainsFunc(catalog.Spec.URLs(), func(location string) bool { return host(location) == host(repository.Spec.URL) }) {
		return nil
	}
	return b.setCredentials(ctx, repository, nil, repository.Spec.CertSecretRef)
}

// host returns a URL's host and port.
func host(location string) string {
	if parsed, err := url.Parse(strings.TrimSpace(location)); err == nil {
		return strings.ToLower(parsed.Host)
	}
	return location
}
