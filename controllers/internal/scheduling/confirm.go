package scheduling

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/window"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/readiness"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

// barrierTimeout is how long a worker waits for a watch that has stalled, before it serves other clusters.
const barrierTimeout = 10 * time.Second

// confirm returns nil once nothing that the pass rests on can be missing from the state. A cache can be behind
// by any amount, and no settle window covers that.
func (c *Controller) confirm(ctx context.Context, p *pass) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	// confirmApps writes to an App, which brings another pass. On a retry it runs only after the reads have succeeded,
	// so that a cache that is behind cannot cause a loop.
	again := c.backoff.NumRequeues(p.Cluster) > 0
	barriers, earlier := c.barrierApps(p), p.earlierMembers()
	if !again {
		group.Go(func() error { return c.confirmApps(ctx, barriers) })
	}
	group.Go(func() error { return c.confirmPolicies(groupCtx, p) })
	group.Go(func() error { return staleOrError(c.AppSets.Confirm(groupCtx, p.appSets)) })
	group.Go(func() error { return c.confirmWindows(groupCtx, p) })
	group.Go(func() error { return c.confirmPause(groupCtx, p.Cluster, p.Paused) })
	for cluster := range sets.New(slices.Collect(maps.Values(p.promotedFrom()))...) {
		group.Go(func() error { return c.confirmPause(groupCtx, cluster, false) })
	}
	for key, version := range c.inputsOf(earlier) {
		group.Go(func() error { return c.confirmInput(groupCtx, key, version) })
	}
	for _, s := range []*scheduler.Snapshot{p.Snapshot, p.Platform} {
		if s != nil && len(s.HelmReleases) > 0 {
			for _, key := range snapshot.HelmReleaseKeys(s) {
				group.Go(func() error { return c.confirmHelmRelease(groupCtx, s, key) })
			}
		}
	}
	for _, key := range c.unseenChildren(p) {
		group.Go(func() error { return c.confirmAbsent(groupCtx, key) })
	}
	if c.Ordered != nil {
		c.confirmOrdered(groupCtx, group, p, barriers, earlier)
	}
	if err := group.Wait(); err != nil || !again {
		return err
	}
	return c.confirmApps(ctx, barriers)
}

func (c *Controller) confirmApps(ctx context.Context, barriers map[watch]*appv1.App) error {
	for _, app := range barriers {
		if err := c.catchUp(ctx, app); err != nil {
			return err
		}
	}
	return nil
}

// catchUp writes to an App and waits until the watch shows that write. A watch keeps its order, so it has then
// shown every earlier write to any App. Listing the cluster's Apps would prove the same, but the API server would
// read the whole fleet for it.
func (c *Controller) catchUp(ctx context.Context, app *appv1.App) error {
	passed, cancel := c.state.awaitNext(app)
	defer cancel()
	status := app.Status
	// A write that changed nothing would not reach the watch.
	status.Admission.Barrier = new(metav1.NowMicro())
	if _, err := c.writeStatus(ctx, app, status); err != nil {
		return err
	}
	select {
	case <-passed:
		return nil
	case <-time.After(barrierTimeout):
		return fmt.Errorf("the watch on Apps has shown nothing new for %s", barrierTimeout)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// watch identifies one that shows members.
type watch struct {
	kind      member.Kind
	namespace string
}

func (c *Controller) watchOf(kind member.Kind, namespace string) watch {
	if len(c.Settings.WatchNamespaces) == 0 {
		namespace = metav1.NamespaceAll
	}
	return watch{kind, namespace}
}

// barrierApps picks an App for each watch that the pass rests on. One that is about to be acted on is best,
// because the deployer has no reason to write it just now.
func (c *Controller) barrierApps(p *pass) map[watch]*appv1.App {
	picked := map[watch]*appv1.App{}
	pick := func(app *appv1.App) {
		if watch := c.watchOf(member.KindOf(app.Name), app.Namespace); picked[watch] == nil {
			picked[watch] = app
		}
	}
	for i, app := range p.objects {
		if p.result.Apps[i].Action.Changes() {
			pick(app)
		}
	}
	for _, app := range slices.Concat(p.objects, p.platform) {
		pick(app)
	}
	for key := range p.promotedFrom() {
		pick(p.counterparts[key])
	}
	return picked
}

func (c *Controller) confirmPolicies(ctx context.Context, p *pass) error {
	var list priorityv1.AppPriorityList
	if err := c.live.List(ctx, &list); err != nil {
		return fmt.Errorf("reading the policies: %w", err)
	}
	return staleUnless(policy.Compile(list.Items).For(p.Cluster.Name).Version() == p.Layers.Version())
}

func (c *Controller) confirmWindows(ctx context.Context, p *pass) error {
	// No window holds a first install.
	if !slices.ContainsFunc(p.objects, func(app *appv1.App) bool { return app.Status.DeployedRevision != "" && !readiness.Current(&app.Status) }) {
		return nil
	}
	var list priorityv1.ChangeWindowList
	if err := c.live.List(ctx, &list); err != nil {
		return fmt.Errorf("reading the ChangeWindows: %w", err)
	}
	return staleUnless(window.Compile(list.Items).ForCluster(p.Cluster.Name).Version() == p.Windows.Version())
}

func (c *Controller) confirmPause(ctx context.Context, cluster types.NamespacedName, paused bool) error {
	var layers priorityv1.ClusterLayers
	if found, err := c.getLive(ctx, cluster, &layers); err != nil || !found {
		return err
	}
	c.state.observeLayers(&layers)
	return staleUnless(layers.Paused() == paused)
}

func (c *Controller) confirmHelmRelease(ctx context.Context, s *scheduler.Snapshot, key types.NamespacedName) error {
	var release helmv2.HelmRelease
	found, err := c.getLive(ctx, key, &release)
	if err != nil {
		return err
	}
	seen, known := s.HelmReleases[key]
	return staleUnless(found == known && (!found || snapshot.Observe(&release) == seen))
}

// unseenChildren returns the Apps that a bundle's release holds and the state lacks.
func (c *Controller) unseenChildren(p *pass) (unseen []types.NamespacedName) {
	c.state.RLock()
	defer c.state.RUnlock()
	for _, app := range slices.Concat(p.objects, p.platform) {
		for _, child := range app.Status.Delivery.Children {
			if key := (types.NamespacedName{Namespace: child.Namespace, Name: child.Name}); app.Spec.KubeConfig.InCluster && c.state.fleet.Get(key) == nil {
				unseen = append(unseen, key)
			}
		}
	}
	return unseen
}

func (c *Controller) confirmAbsent(ctx context.Context, key types.NamespacedName) error {
	var app appv1.App
	found, err := c.getLive(ctx, key, &app)
	if err != nil {
		return err
	}
	return staleUnless(!found || !c.selector.Matches(labels.Set(app.Labels)))
}

// inputsOf returns the version, or the zero Version, of each object that the Apps are resolved from.
func (c *Controller) inputsOf(apps []*appv1.App) map[inputs.Key]inputs.Version {
	source := recordingSource{c.Inputs, map[inputs.Key]inputs.Version{}}
	for _, app := range apps {
		inputs.Of(app, snapshot.TrustOf(c.Settings), source)
	}
	return source.seen
}

type recordingSource struct {
	source inputs.Source
	seen   map[inputs.Key]inputs.Version
}

func (r recordingSource) Catalog(key types.NamespacedName) *appv1.Catalog {
	var version inputs.Version
	catalog := r.source.Catalog(key)
	if catalog != nil {
		version = kube.VersionOf(catalog)
	}
	r.seen[inputs.Key{Kind: inputs.KindCatalog, Namespace: key.Namespace, Name: key.Name}] = version
	return catalog
}

func (r recordingSource) Version(key inputs.Key) (inputs.Version, bool) {
	version, found := r.source.Version(key)
	r.seen[key] = version
	return version, found
}

// confirmInput lists by name rather than gets, so that the scheduler needs no right beyond those of its cache.
func (c *Controller) confirmInput(ctx context.Context, key inputs.Key, seen inputs.Version) error {
	if !kube.MayExist(key.Object(), c.Settings.WatchNamespaces) {
		return nil
	}
	kind := schema.GroupVersionKind{Version: "v1", Kind: string(key.Kind) + "List"}
	selector := fields.OneTermEqualSelector("metadata.name", key.Name)
	switch key.Kind {
	case inputs.KindCatalog:
		kind = appv1.GroupVersion.WithKind(kind.Kind)
	case inputs.KindSecret:
		selector = fields.AndSelectors(selector, kube.NotHelmRecords)
	case inputs.KindConfigMap:
	}
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind)
	if err := c.live.List(ctx, &list, client.InNamespace(key.Namespace), client.MatchingFieldsSelector{Selector: selector}); err != nil {
		return fmt.Errorf("reading %s: %w", key, err)
	}
	var live inputs.Version
	if len(list.Items) > 0 {
		live = kube.VersionOf(&list.Items[0])
	}
	return staleUnless(live == seen)
}

// getLive reads an object as the caches would show it once they have caught up.
func (c *Controller) getLive(ctx context.Context, key types.NamespacedName, object client.Object) (found bool, err error) {
	if !kube.MayExist(key, c.Settings.WatchNamespaces) {
		return false, nil
	}
	if err = c.live.Get(ctx, key, object); err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("reading %T %s: %w", object, key, err)
	}
	return err == nil, nil
}

func staleOrError(current bool, err error) error { return cmp.Or(err, staleUnless(current)) }

func staleUnless(current bool) error {
	if current {
		return nil
	}
	return errStale
}
