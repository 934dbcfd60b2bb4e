package appsets

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/keys"
)

var problems = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
	Name: "strata_appset_problems", Help: "Problems of an AppSet, other than Apps that it has left.",
}, []string{"appset"})

// reconcileSet keeps an AppSet's finalizer and status.
func (c *Controller) reconcileSet(ctx context.Context, name string) error {
	set, reports, complete := c.gather(name)
	// One whose Apps this installation would not see is another's.
	if set == nil || !set.MayMatch(c.store.selector) || c.store.namespaces != nil && !slices.ContainsFunc(c.store.namespaces, set.Seeks) && len(reports) == 0 {
		problems.DeleteLabelValues(name)
		return nil
	}
	var object priorityv1.AppSet
	// A later version is enqueued once the Store has it.
	if err := c.client.Get(ctx, keys.Of(set), &object); err != nil || versionOf(&object) != versionOf(set) {
		return client.IgnoreNotFound(err)
	}
	keep := set.Spec.Prune
	if keep && set.DeletionTimestamp != nil {
		going, err := c.isCRDGoing(ctx)
		if err != nil {
			return err
		}
		pruned := complete && !slices.ContainsFunc(slices.Collect(maps.Values(reports)), func(r appset.Report) bool { return r.Prunes })
		keep = !going && !pruned && controllerutil.ContainsFinalizer(&object, priorityv1.PruneFinalizer)
	}
	patch := client.MergeFromWithOptions(object.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if keep && controllerutil.AddFinalizer(&object, priorityv1.PruneFinalizer) || !keep && controllerutil.RemoveFinalizer(&object, priorityv1.PruneFinalizer) {
		// The watch enqueues the AppSet again.
		return client.IgnoreNotFound(c.client.Patch(ctx, &object, patch))
	}
	// A status from some of the clusters would be wrong, and would be written anew at each restart.
	if !complete {
		return nil
	}
	status := set.Summarise(reports, &object.Status, time.Now())
	problems.WithLabelValues(name).Set(float64(len(status.Problems)) + float64(status.MoreProblems-status.Left))
	if equality.Semantic.DeepEqual(&status, &object.Status) {
		return nil
	}
	object.Status = status
	return client.IgnoreNotFound(c.client.Status().Update(ctx, &object))
}

// gather returns an AppSet, or nil, and its clusters' reports. They are complete once all are of the present AppSets.
func (c *Controller) gather(name string) (set *appset.Set, reports map[types.NamespacedName]appset.Report, complete bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if set = c.sets.Get(name); set == nil {
		return nil, nil, false
	}
	reports, complete = map[types.NamespacedName]appset.Report{}, true
	for key, r := range c.records {
		if report, ok := r.reports[name]; ok {
			reports[key] = report
		}
		complete = complete && sameSets(r.decided, c.sets)
	}
	return set, reports, complete
}

// isCRDGoing reports whether AppSets are being deleted with their CRD. That asks for no App to be uninstalled.
func (c *Controller) isCRDGoing(ctx context.Context) (bool, error) {
	crd, err := c.store.live.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")).
		Get(ctx, appSets.GroupResource().String(), metav1.GetOptions{})
	if err != nil {
		return false, fmt.Errorf("reading the CRD of AppSets: %w", err)
	}
	return crd.DeletionTimestamp != nil, nil
}
