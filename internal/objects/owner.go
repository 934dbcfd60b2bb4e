package objects

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// How Helm marks the objects of a release's manifest.
const (
	managedByLabel             = "app.kubernetes.io/managed-by"
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// InstalledByAnnotation holds the namespace/name of the release for which Strata created an object that is in no
// manifest: a CRD of crds/, or the release's namespace. It lets the release change the object, but never delete it.
const InstalledByAnnotation = "strata.dev/installed-by"

// RefusedError is a failure that a field of the App's spec may end.
type RefusedError struct {
	appv1.Refusal
	Message string
}

func (e *RefusedError) Error() string { return e.Message }

// NotOwned refuses an object that belongs to another release, or with an empty name to none.
func NotOwned(object appv1.ObjectReference, release string) *RefusedError {
	whose := "is not this release's"
	if release != "" {
		whose = "belongs to the release " + release
	}
	return &RefusedError{
		appv1.Refusal{Reason: appv1.RefusalNotOwned, Object: object, Release: release},
		fmt.Sprintf("%s exists and %s: to take it over, set spec.takeOwnership: true", describe(object), whose),
	}
}

// heldBy returns the namespace/name of the release whose manifest holds the object, or "".
func heldBy(live metav1.Object) string {
	annotations := live.GetAnnotations()
	if name := annotations[releaseNameAnnotation]; name != "" {
		return annotations[releaseNamespaceAnnotation] + "/" + name
	}
	return ""
}

// OwnerOf returns the namespace/name of the release that holds the object or installed it, or "".
func OwnerOf(live metav1.Object) string {
	if release := heldBy(live); release != "" {
		return release
	}
	return live.GetAnnotations()[InstalledByAnnotation]
}

// IsHook reports whether the object was rendered as a hook.
func IsHook(u metav1.Object) bool { return u.GetAnnotations()[releasev1.HookAnnotation] != "" }

// Label marks the objects as the release's, as Helm does when it applies a manifest.
func (c *Client) Label(manifest []*unstructured.Unstructured) {
	for _, u := range manifest {
		merge(u, "labels", map[string]any{managedByLabel: "Helm"})
		merge(u, "annotations", map[string]any{releaseNameAnnotation: c.Key.Name, releaseNamespaceAnnotation: c.Key.Namespace})
	}
}

// merge adds to an object's labels or annotations. Their setters would drop all of them if one were not a string,
// where the API server names it.
func merge(u *unstructured.Unstructured, field string, added map[string]any) {
	existing, _, _ := unstructured.NestedFieldNoCopy(u.Object, "metadata", field)
	if existing, ok := existing.(map[string]any); ok {
		maps.Copy(existing, added)
		return
	}
	_ = unstructured.SetNestedField(u.Object, added, "metadata", field) // An object without metadata is refused later.
}

// Claim is Read, and refuses an object that is not the release's to write. With checked, these objects were claimed
// before, and what has appeared in their place since is taken for the work of the release or its hooks.
func (c *Client) Claim(ctx context.Context, wanted []*unstructured.Unstructured, checked bool) ([]Found, error) {
	found, err := c.Read(ctx, wanted)
	if err != nil || c.App.Spec.TakeOwnership {
		return found, err
	}
	for _, f := range found {
		if f.Live == nil {
			continue
		}
		if owner := OwnerOf(f.Live); owner != c.Key.String() && (owner != "" || !checked && !c.mayOwnUnmarked(f)) {
			return nil, NotOwned(referenceTo(f.Live), owner)
		}
	}
	return found, nil
}

// mayOwnUnmarked reports whether an object that no release is marked on is this one's all the same. An object can lose
// its marks, and Helm puts none on hooks or on what crds/ installs.
func (c *Client) mayOwnUnmarked(f Found) bool {
	id := c.ID(f.Wanted)
	if c.Shipped != nil && KindOf(f.Wanted) == CRDKind && c.Shipped()[id] != nil {
		_, lost := compare(f.Live, f.Wanted)
		return lost == ""
	}
	return c.Running[id] != nil || c.Hooks[id] != nil || c.unfinishedHas(id) || IsHook(f.Wanted) && IsHook(f.Live)
}

func (c *Client) unfinishedHas(id ID) bool {
	return slices.ContainsFunc(c.Unfinished, func(manifest Set) bool { return manifest[id] != nil })
}

// Hold marks a live object as held by the release's manifest, so that Helm takes it for the release's own.
func (c *Client) Hold(ctx context.Context, live *unstructured.Unstructured) error {
	marks := &unstructured.Unstructured{Object: map[string]any{}}
	c.Label([]*unstructured.Unstructured{marks})
	return c.patch(ctx, live, marks)
}

// patch merges the changes into the very object that was read. Under Helm's field manager, the next apply would undo them.
func (c *Client) patch(ctx context.Context, live, changes *unstructured.Unstructured) error {
	changes.SetUID(live.GetUID())
	patch, err := json.Marshal(changes.Object)
	if err != nil {
		return err
	}
	resource, err := c.resource(ctx, live)
	if err == nil {
		_, err = resource.Patch(context.WithoutCancel(ctx), live.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "strata"})
	}
	if err != nil {
		return fmt.Errorf("annotating %s: %w", Name(live), err)
	}
	return nil
}
