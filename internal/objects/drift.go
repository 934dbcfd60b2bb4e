package objects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/retry"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/health"
)

// Drifted is an object that differs from the manifest.
type Drifted struct {
	wanted  *unstructured.Unstructured
	deleted bool
	// how names the fields, and quotes no value.
	how string
}

func (d *Drifted) String() string { return Name(d.wanted) + " (" + d.how + ")" }

// Drift returns the objects of a deployed manifest that applying it again would change. manager is the field manager
// that has applied it, or empty for Helm's own.
func (c *Client) Drift(ctx context.Context, manifest []*unstructured.Unstructured, manager string) ([]*Drifted, error) {
	c.Label(manifest)
	counts, found := c.SetOf(manifest), make([]*Drifted, len(manifest))
	var checks errgroup.Group
	checks.SetLimit(concurrency)
	for i, u := range manifest {
		// A Job that has completed may be cleaned up, and restoring it would run it again.
		if counts[c.ID(u)] == u && KindOf(u) != JobKind && !ignoresDrift(u) {
			checks.Go(func() error {
				return retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
					found[i], err = c.driftOf(ctx, u, manager)
					return err
				})
			})
		}
	}
	err := checks.Wait()
	return slices.DeleteFunc(found, func(d *Drifted) bool { return d == nil }), err
}

func ignoresDrift(u *unstructured.Unstructured) bool {
	return u.GetAnnotations()[appv1.DriftAnnotation] == string(appv1.DriftIgnore)
}

func (c *Client) driftOf(ctx context.Context, wanted *unstructured.Unstructured, manager string) (*Drifted, error) {
	live, err := health.Get(ctx, c.Target, c.Object(wanted))
	switch wanted.SetResourceVersion(""); {
	case err != nil:
		return nil, err
	case live == nil:
		return &Drifted{wanted: wanted, deleted: true, how: "deleted"}, nil
	case live.GetDeletionTimestamp() != nil, ignoresDrift(live), cmp.Or(OwnerOf(live), c.Key.String()) != c.Key.String():
		return nil, nil
	}
	dropPlaceholders(wanted)
	if err := c.keepAutoscaled(ctx, wanted, live); err != nil {
		return nil, err
	}
	d := &Drifted{wanted: wanted}
	applied, err := c.reapply(ctx, d, manager, metav1.DryRunAll)
	if err != nil && isInvalid(err) {
		d.how = "cannot be changed back in place: " + WithoutValues(err.Error())
		return d, nil
	} else if err != nil {
		return nil, fmt.Errorf("comparing %s: %w", Name(wanted), withoutValues{err})
	}
	if applied.GetResourceVersion() != live.GetResourceVersion() {
		return nil, apierrors.NewConflict(schema.GroupResource{Resource: live.GetKind()}, live.GetName(), errors.New("it was written while it was compared"))
	}
	fields := differingFields("", content(live), content(applied))
	if len(fields) == 0 {
		return nil, nil
	}
	const named = 5
	if d.how = strings.Join(fields[:min(len(fields), named)], ", "); len(fields) > named {
		d.how += fmt.Sprintf(" and %d more", len(fields)-named)
	}
	return d, nil
}

// Correct restores an object that Drift has returned, from how it is now.
func (c *Client) Correct(ctx context.Context, d *Drifted, manager string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		still, err := c.driftOf(ctx, d.wanted, manager)
		if still == nil {
			return err
		}
		if _, err := c.reapply(context.WithoutCancel(ctx), still, manager); err != nil {
			return withoutValues{err}
		}
		return nil
	})
}

// reapply applies the object server-side. One that the server takes only client-side is created, or merged.
func (c *Client) reapply(ctx context.Context, d *Drifted, manager string, dryRun ...string) (*unstructured.Unstructured, error) {
	mapping, namespace, err := c.place(ctx, d.wanted)
	if err != nil {
		return nil, err
	}
	wanted := render.WithOwnMetadata(d.wanted)
	if wanted.SetNamespace(namespace); dryRun != nil {
		wanted.SetResourceVersion("")
	}
	body, err := wanted.MarshalJSON()
	if err != nil {
		return nil, err
	}
	resource := c.Target.Dynamic().Resource(mapping.Resource).Namespace(namespace)
	options := metav1.PatchOptions{FieldManager: cmp.Or(manager, fieldManager), DryRun: dryRun, Force: new(true)}
	written, err := resource.Patch(ctx, wanted.GetName(), types.ApplyPatchType, body, options)
	switch options.Force = nil; {
	case err == nil || !isInvalid(err):
		return written, err
	case d.deleted:
		return c.create(ctx, wanted)
	case scheme.Scheme.Recognizes(wanted.GroupVersionKind()):
		return resource.Patch(ctx, wanted.GetName(), types.StrategicMergePatchType, body, options)
	}
	return resource.Patch(ctx, wanted.GetName(), types.MergePatchType, body, options)
}

// content returns an object without what the server and its controller write.
func content(u *unstructured.Unstructured) map[string]any {
	fields := maps.Clone(u.Object)
	delete(fields, "status")
	fields["metadata"] = map[string]any{}
	for _, kept := range []string{"labels", "annotations"} {
		if value, found, _ := unstructured.NestedFieldNoCopy(u.Object, "metadata", kept); found {
			fields["metadata"].(map[string]any)[kept] = value
		}
	}
	return fields
}

// differingFields returns the paths at which two JSON values differ, in order.
func differingFields(path string, a, b any) (paths []string) {
	if sameJSON(a, b) {
		return nil
	}
	aMap, aIsMap := a.(map[string]any)
	bMap, bIsMap := b.(map[string]any)
	aList, _ := a.([]any)
	bList, _ := b.([]any)
	switch {
	case aIsMap && bIsMap:
		for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(aMap)), maps.Keys(bMap))))) {
			paths = append(paths, differingFields(strings.TrimPrefix(path+"."+key, "."), aMap[key], bMap[key])...)
		}
	case len(aList) > 0 && len(aList) == len(bList):
		for i := range aList {
			paths = append(paths, differingFields(fmt.Sprintf("%s[%d]", path, i), aList[i], bList[i])...)
		}
	default:
		paths = append(paths, path)
	}
	return paths
}
