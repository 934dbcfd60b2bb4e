package helmreleases

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/gating"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/ordered"
)

const (
	workers = 16
	// An admission policy takes some seconds to take effect, or to lose it, and no event tells when it has.
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
)

// errAgain asks for another try, with backoff, and is no cause for a log line.
var errAgain = errors.New("no event will tell when to go on")

// Keeper keeps the placeholder, the gates and the sources as package ordered decides. Only one may run at a time.
type Keeper struct {
	*Store
	// queue holds the keys of HelmReleases, and those of sources with KIND/ before the name.
	queue   work.Queue
	backoff workqueue.TypedRateLimiter[reconcile.Request]
}

// NewKeeper returns a Keeper.
func NewKeeper(store *Store) *Keeper {
	limiter := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request]
	return &Keeper{store, work.NewQueue("helmreleases", limiter(firstRetry, time.Minute)), limiter(firstRetry, lastRetry)}
}

// Start runs until ctx ends.
func (k *Keeper) Start(ctx context.Context) error {
	// An App's change covers its namespace's label and its source. The others cover what is not ordered, or no longer.
	if k.Follow(ctx, func(before, after *appv1.App) { k.addRelease(ordered.ObjectKey(keys.Of(cmp.Or(after, before)))) }) != nil {
		return nil
	}
	k.helmReleases.OnChange(func(before, after *helmv2.HelmRelease) {
		if before != nil {
			k.addSourceOf(before)
		}
		k.addRelease(keys.Of(cmp.Or(after, before)))
	})
	k.repositories.OnChange(func(before, after *sourcev1.OCIRepository) {
		k.addSource(ordered.SourceOf(cmp.Or(after, before)).Key())
	})
	k.charts.OnChange(func(before, after *sourcev1.HelmChart) { k.addSource(ordered.SourceOf(cmp.Or(after, before)).Key()) })
	for _, subscribe := range []func(func()){k.helmReleases.OnAvailability, k.repositories.OnAvailability, k.charts.OnAvailability} {
		subscribe(k.addAll)
	}
	k.addAll()
	return k.queue.Run(ctx, k, workers, log.FromContext(ctx).WithName("helmreleases"), "object")
}

func (k *Keeper) addAll() {
	k.queue.Add(gating.PlaceholderKey(k.trust.Namespace), 0)
	for _, hr := range k.helmReleases.List(metav1.NamespaceAll) {
		k.addRelease(keys.Of(hr))
	}
	for _, source := range k.repositories.List(metav1.NamespaceAll) {
		k.addSource(ordered.SourceOf(source).Key())
	}
	for _, source := range k.charts.List(metav1.NamespaceAll) {
		k.addSource(ordered.SourceOf(source).Key())
	}
}

func (k *Keeper) addRelease(key types.NamespacedName) {
	k.queue.Add(key, 0)
	if hr := k.helmReleases.Get(key); hr != nil {
		k.addSourceOf(hr)
	}
}

func (k *Keeper) addSourceOf(hr *helmv2.HelmRelease) {
	if key, refers := ordered.SourceKeyOf(hr); refers {
		k.addSource(key)
	}
}

func (k *Keeper) addSource(key ordered.SourceKey) {
	k.queue.Add(types.NamespacedName{Namespace: key.Namespace, Name: key.Kind + "/" + key.Name}, 0)
}

// Reconcile takes one HelmRelease or source a step further.
func (k *Keeper) Reconcile(ctx context.Context, request reconcile.Request) (_ reconcile.Result, err error) {
	key := request.NamespacedName
	switch kind, name, isSource := strings.Cut(key.Name, "/"); {
	// While HelmReleases cannot be listed, none seems to refer to any source.
	case k.helmReleases.Err() != nil:
	case isSource:
		err = k.keepSource(ctx, ordered.SourceKey{Kind: kind, NamespacedName: types.NamespacedName{Namespace: key.Namespace, Name: name}})
	case key == gating.PlaceholderKey(k.trust.Namespace):
		err = k.keepPlaceholder(ctx, k.helmReleases.Get(key))
	default:
		err = k.keepGate(ctx, key)
	}
	switch {
	case errors.Is(err, errAgain):
		return reconcile.Result{RequeueAfter: k.backoff.When(request)}, nil
	// The event of the newer version is on its way.
	case err == nil, apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), ctx.Err() != nil:
		k.backoff.Forget(request)
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, err
}

func (k *Keeper) keepGate(ctx context.Context, key types.NamespacedName) error {
	k.mu.RLock()
	hr, open := k.all[key], k.open
	r, isOrdered := k.releases[key]
	k.mu.RUnlock()
	switch {
	case hr == nil, hr.DeletionTimestamp != nil, !isOrdered && !gating.Touched(hr, k.trust.Namespace):
		return nil
	case !isOrdered:
		return k.removeGate(ctx, hr, open)
	}
	changes := r.NextGate(new(r.StoredStatus()))
	// Any write has the policy add the gate, once it is in effect. The first is that of the status.
	lacksGate := !r.Gated() && r.Annotations[ordered.StatusAnnotation] != ""
	if changes == nil && !lacksGate {
		return nil
	}
	written, err := gating.Annotate(ctx, k.client, key, r.ResourceVersion, changes)
	if err == nil && !(ordered.Release{HelmRelease: written}).Gated() {
		return errAgain
	}
	return client.IgnoreNotFound(err)
}

func (k *Keeper) removeGate(ctx context.Context, hr *helmv2.HelmRelease, open bool) error {
	// The namespace may have been created with its HelmReleases, and its watch be behind.
	namespace := namespaceMetadata()
	if err := k.client.Get(ctx, types.NamespacedName{Name: hr.Namespace}, namespace); err != nil ||
		namespace.Labels[ordered.NamespaceLabel] == "true" && !open && !ordered.Exempt(hr) {
		return client.IgnoreNotFound(err)
	}
	// New values must not go out with a chart that is about to be replaced.
	if source := ordered.Of(hr, k.source).Source; source.Held() && source.Labels[ordered.OrderedByLabel] == k.trust.Namespace && k.usersOf(source) == nil {
		return errAgain
	}
	gated, err := gating.RemoveGate(ctx, k.client, keys.Of(hr))
	if gated && !open {
		return errAgain
	}
	return err
}

func (k *Keeper) keepSource(ctx context.Context, key ordered.SourceKey) error {
	source := k.source(key)
	if source == nil {
		return nil
	}
	plan, marked := ordered.PlanSource(source, k.usersOf(source), k.trust), source.Labels[ordered.OrderedByLabel]
	if marked != k.trust.Namespace && (marked != "" || !plan.Mark) {
		return nil
	}
	for _, r := range plan.Close {
		// A tenant can make its own HelmRelease refuse every write.
		if _, err := gating.Annotate(ctx, k.client, keys.Of(r), "", source.ClosingFor()); client.IgnoreNotFound(err) != nil && r.SpeaksForSource(k.trust) {
			return err
		}
	}
	mark := ""
	if plan.Mark {
		mark = k.trust.Namespace
	}
	// The cache does not show whether a person has suspended a held source too, nor does that change its generation.
	if mark == marked && source.Annotations[ordered.HeldAnnotation] == "" {
		return nil
	}
	return gating.UpdateSource(ctx, k.client, source, mark, plan.Resume)
}

func (k *Keeper) keepPlaceholder(ctx context.Context, hr *helmv2.HelmRelease) error {
	switch {
	case openedByPerson(hr):
		log.FromContext(ctx).Info("No HelmRelease is ordered while this annotation is set", "annotation", ordered.OpenAnnotation)
		return nil
	case hr == nil || hr.Annotations[ordered.OpenAnnotation] != "":
		return gating.SetPlaceholder(ctx, k.client, k.trust.Namespace, "")
	case meta.IsStatusConditionTrue(hr.Status.Conditions, fluxmeta.ReadyCondition):
		return nil
	}
	// With its feature gate AdditiveCELDependencyCheck, helm-controller asks that of a dependency too.
	ready := hr.DeepCopy()
	meta.SetStatusCondition(&ready.Status.Conditions, metav1.Condition{
		Type: fluxmeta.ReadyCondition, Status: metav1.ConditionTrue, Reason: fluxmeta.SucceededReason, ObservedGeneration: hr.Generation,
		Message: "Strata's gates depend on this HelmRelease. It deploys nothing.",
	})
	return k.client.Status().Patch(ctx, ready, client.MergeFrom(hr))
}
