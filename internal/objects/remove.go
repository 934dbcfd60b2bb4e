package objects

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/kube"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/health"
)

// Removal is a set of objects that a release is about to delete.
type Removal struct {
	*Client
	// first holds the objects that go before the rest, which may have to finalise them. Both are in order.
	first, rest []*unstructured.Unstructured
	// unmarked are objects that no release is marked on, and foreign those of another release. Neither are deleted.
	unmarked, foreign []*unstructured.Unstructured
	// kept are those that their resource policy keeps.
	kept  []*unstructured.Unstructured
	going sets.Set[types.UID]
	// uninstall is set if the whole release goes.
	uninstall bool
	// nextCRDs, for an upgrade, reads crds/ of the chart that the release goes on with.
	nextCRDs func() (Set, error)
}

// Earlier returns the objects of the earlier revisions, each as the last of them has it.
func (c *Client) Earlier() Set {
	all := Set{}
	for _, manifest := range append([]Set{c.Running}, c.Unfinished...) {
		maps.Copy(all, manifest)
	}
	return all
}

// PlanRemoval reads the objects, and finds those that the release may delete. next is the chart of an upgrade, or nil.
// Its objects are in staying, which recognises one that has moved to another API group, or names a namespace that it cannot have.
func (c *Client) PlanRemoval(ctx context.Context, declared Set, next *catalog.Chart, staying []*unstructured.Unstructured) (*Removal, error) {
	found, err := c.Read(ctx, slices.SortedFunc(maps.Values(declared), uninstallOrder))
	if err != nil {
		return nil, err
	}
	r := &Removal{Client: c, going: sets.New[types.UID](), uninstall: next == nil}
	if !r.uninstall {
		r.nextCRDs = sync.OnceValues(func() (Set, error) {
			crds, _, err := c.Renderer.CRDs(ctx, c.Job(next, nil))
			return c.SetOf(crds), err
		})
	}
	for _, f := range found {
		live := slim(f.Live) // Deleting can wait long.
		switch {
		case live == nil, slices.ContainsFunc(staying, func(u *unstructured.Unstructured) bool { return u.GetUID() == live.GetUID() }):
		// As with Helm, only an uninstall goes by the manifest.
		case IsKept(live), r.uninstall && IsKept(f.Wanted):
			r.kept = append(r.kept, live)
		case heldBy(live) == c.Key.String():
			if r.going.Insert(live.GetUID()); goesFirst(live) {
				r.first = append(r.first, live)
			} else {
				r.rest = append(r.rest, live)
			}
		case OwnerOf(live) == "" && !IsHook(live):
			r.unmarked = append(r.unmarked, live)
		default:
			r.foreign = append(r.foreign, live)
		}
	}
	return r, nil
}

// uninstallOrder is Helm's, but for the kinds that it does not know. Those follow the webhooks, which could refuse
// their deletion, and precede their controllers and CRDs.
func uninstallOrder(a, b *unstructured.Unstructured) int {
	rank := func(u *unstructured.Unstructured) int {
		if isWebhooks(u) {
			return -2
		}
		return slices.Index(releaseutil.UninstallOrder, u.GetKind())
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a.GetKind(), b.GetKind()), cmp.Compare(a.GetName(), b.GetName()))
}

func isWebhooks(u *unstructured.Unstructured) bool {
	return KindOf(u).Group == "admissionregistration.k8s.io"
}

func isCustom(u *unstructured.Unstructured) bool {
	group := KindOf(u).Group
	return !scheme.Scheme.IsGroupRegistered(group) && group != CRDKind.Group && group != "apiregistration.k8s.io"
}

func isWorkload(u *unstructured.Unstructured) bool { return KindOf(u).Group == "apps" }

// goesFirst reports whether a controller of the same release may have to finalise the object, as it does a load balancer.
// A CNI's network policy does not: the controller may need it to reach the API server.
func goesFirst(live *unstructured.Unstructured) bool {
	kind := live.GetKind()
	return isWebhooks(live) || isCustom(live) && !strings.HasSuffix(kind, "NetworkPolicy") ||
		len(live.GetFinalizers()) > 0 && (kind == "Service" || kind == "Ingress")
}

// IsKept reports whether the object's resource policy keeps it from being deleted.
func IsKept(u *unstructured.Unstructured) bool {
	annotations := u.GetAnnotations()
	return strings.EqualFold(strings.TrimSpace(annotations[kube.ResourcePolicyAnno]), kube.KeepPolicy) && annotations[protectedAnnotation] == ""
}

// WarnOfUnmarked names the objects that stay because nothing says that they are still the release's.
func (r *Removal) WarnOfUnmarked() {
	for _, live := range r.unmarked {
		r.Warnf(appv1.WarningObjectKept, live, "%s is not deleted, because it lacks Helm's annotations and so may be someone else's; "+
			"delete it yourself if it is not", Name(live))
	}
}

// Run deletes the objects. An uninstall returns once they are gone.
func (r *Removal) Run(ctx context.Context) error {
	first, err := r.delete(ctx, r.first)
	if err == nil && (r.uninstall || slices.ContainsFunc(r.rest, isWorkload)) {
		err = r.awaitGone(ctx, first)
	}
	if err != nil {
		return err
	}
	rest, err := r.delete(ctx, r.rest)
	if err != nil || !r.uninstall {
		return err
	}
	return r.awaitGone(ctx, rest)
}

// delete deletes those of the objects that take nothing else with them, and returns them.
func (r *Removal) delete(ctx context.Context, objects []*unstructured.Unstructured) (deleted []*unstructured.Unstructured, _ error) {
	for _, live := range objects {
		cause, err := r.causeToKeep(ctx, live)
		switch {
		case err != nil || ctx.Err() != nil:
			return nil, cmp.Or(err, ctx.Err())
		case cause != "":
			r.Warnf(appv1.WarningObjectKept, live, "%s is not deleted, because %s; to delete it with all that it holds, run on its cluster: kubectl delete %s %s",
				Name(live), cause, strings.ToLower(live.GetKind()), live.GetName())
			continue
		}
		if err := r.deleteOne(ctx, live); err != nil {
			return nil, err
		}
		deleted = append(deleted, live)
	}
	return deleted, nil
}

// DeleteAndWait deletes objects that are to be created again, or have done their work, and returns once they are gone.
func (c *Client) DeleteAndWait(ctx context.Context, live ...*unstructured.Unstructured) error {
	deleted, err := (&Removal{Client: c}).delete(ctx, live)
	if err != nil {
		return err
	}
	return c.awaitGone(ctx, deleted)
}

// deleteOne deletes the very object that was read, and not a successor of the same name.
func (c *Client) deleteOne(ctx context.Context, live *unstructured.Unstructured, dryRun ...string) error {
	if live.GetDeletionTimestamp() != nil {
		return nil
	}
	resource, err := c.resource(ctx, live)
	if err == nil {
		err = resource.Delete(context.WithoutCancel(ctx), live.GetName(), metav1.DeleteOptions{
			PropagationPolicy: new(metav1.DeletePropagationBackground), Preconditions: metav1.NewUIDPreconditions(string(live.GetUID())), DryRun: dryRun,
		})
	}
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting %s: %w", Name(live), err)
	}
	return nil
}

// awaitGone goes by UID, since a controller may create an object again as soon as it is deleted.
func (c *Client) awaitGone(ctx context.Context, deleted []*unstructured.Unstructured) error {
	gone := make([]health.Object, len(deleted))
	for i, live := range deleted {
		gone[i] = c.Object(live)
		gone[i].UID = live.GetUID()
	}
	return c.Await(ctx, func(ctx context.Context) error { return health.WaitGone(ctx, c.Target, gone, c.Waiting) })
}
