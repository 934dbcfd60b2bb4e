// Package gating makes the writes that open, close and remove the gates of ordered HelmReleases, for the controller and
// the command line.
package gating

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/internal/ordered"
)

// patch is a JSON merge patch, in which a nil value removes its key.
type patch struct {
	Metadata struct {
		ResourceVersion string                      `json:"resourceVersion,omitempty"`
		Annotations     map[string]*string          `json:"annotations,omitempty"`
		Labels          map[string]*string          `json:"labels,omitempty"`
		ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
	} `json:"metadata"`
	Spec map[string]any `json:"spec,omitempty"`
}

func patchOf(resourceVersion string, annotations ordered.Annotations) *patch {
	p := &patch{}
	p.Metadata.ResourceVersion, p.Metadata.Annotations = resourceVersion, orNull(annotations)
	return p
}

func orNull(changes map[string]string) map[string]*string {
	nullable := map[string]*string{}
	for key, value := range changes {
		if nullable[key] = nil; value != "" {
			nullable[key] = &value
		}
	}
	return nullable
}

func (*patch) Type() types.PatchType                { return types.MergePatchType }
func (p *patch) Data(client.Object) ([]byte, error) { return json.Marshal(p) }

// Annotate changes a HelmRelease's annotations, and returns the result. Unless resourceVersion is empty, only that
// version is changed.
func Annotate(ctx context.Context, c client.Writer, key types.NamespacedName, resourceVersion string, changes ordered.Annotations) (*helmv2.HelmRelease, error) {
	return write(ctx, c, key, patchOf(resourceVersion, changes))
}

func write(ctx context.Context, c client.Writer, key types.NamespacedName, p *patch) (*helmv2.HelmRelease, error) {
	hr := &helmv2.HelmRelease{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	if err := c.Patch(ctx, hr, p); err != nil {
		return nil, fmt.Errorf("writing HelmRelease %s: %w", key, err)
	}
	return hr, nil
}

// HasGateOf reports whether the HelmRelease has a gate of the Strata in that namespace.
func HasGateOf(hr *helmv2.HelmRelease, strata string) bool {
	return slices.ContainsFunc(hr.Spec.DependsOn, func(d helmv2.DependencyReference) bool { return ordered.IsGate(d) && d.Namespace == strata })
}

// Touched reports whether RemoveGate has anything to remove. What has the gate of another installation is that one's.
func Touched(hr *helmv2.HelmRelease, strata string) bool {
	return HasGateOf(hr, strata) || !slices.ContainsFunc(hr.Spec.DependsOn, ordered.IsGate) && hr.Annotations[ordered.StatusAnnotation] != ""
}

// RemoveGate takes the gate and Strata's annotations off a HelmRelease. It reports whether an admission policy has put
// the gate back.
func RemoveGate(ctx context.Context, c client.Client, key types.NamespacedName) (gated bool, _ error) {
	var before helmv2.HelmRelease
	if err := c.Get(ctx, key, &before); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	p := patchOf(before.ResourceVersion, ordered.Annotations{
		ordered.StatusAnnotation: "", ordered.AdmittedAnnotation: "", ordered.OpenedAnnotation: "",
		// A gate that stays is open by now, which Flux would see only at its next poll.
		fluxmeta.ReconcileRequestAnnotation: fmt.Sprint("strata-leave-", before.Generation),
	})
	own := ordered.Release{HelmRelease: &before}.OwnDependencies()
	p.Spec = map[string]any{"dependsOn": own}
	after, err := write(ctx, c, key, p)
	// The list is atomic, so writing it has taken it from its owner, whose next server-side apply would conflict.
	if err == nil && own != nil && after.Generation != before.Generation {
		p = patchOf("", nil)
		p.Metadata.ManagedFields = before.ManagedFields
		_, err = write(ctx, c, key, p)
	}
	return err == nil && slices.ContainsFunc(after.Spec.DependsOn, ordered.IsGate), client.IgnoreNotFound(err)
}

// UpdateSource sets a source's OrderedByLabel, which an empty strata removes, and resumes it if that is asked for. It
// does nothing unless the source is still at the generation that was decided on.
func UpdateSource(ctx context.Context, c client.Client, seen *ordered.Source, strata string, resume bool) error {
	object := seen.Key().Object()
	if err := c.Get(ctx, seen.Key().NamespacedName, object); err != nil || object.GetUID() != seen.UID || object.GetGeneration() != seen.Generation {
		return client.IgnoreNotFound(err)
	}
	source, changes := ordered.SourceOf(object), ordered.Annotations{}
	p := &patch{}
	switch overruled := source.Annotations[ordered.HeldAnnotation] == ordered.Overruled; {
	case !source.Held(), !overruled && suspendHasOwner(source):
		changes[ordered.HeldAnnotation] = ""
	case resume:
		changes[ordered.HeldAnnotation], changes[ordered.ResumedAnnotation] = "", fmt.Sprintf("%s/%d", source.UID, source.Generation)
		// Anything else than what its manifest says would make the next apply an edit.
		if p.Spec = map[string]any{"suspend": nil}; overruled {
			p.Spec["suspend"] = false
		}
	}
	if len(changes) == 0 && source.Labels[ordered.OrderedByLabel] == strata {
		return nil
	}
	p.Metadata.ResourceVersion, p.Metadata.Annotations = source.ResourceVersion, orNull(changes)
	p.Metadata.Labels = orNull(map[string]string{ordered.OrderedByLabel: strata})
	if err := c.Patch(ctx, object, p); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("writing %s: %w", source.Key(), err)
	}
	return nil
}

// suspendHasOwner reports whether someone has applied "suspend: true" to a source that was held already. What an
// admission policy sets has no owner.
func suspendHasOwner(source *ordered.Source) bool {
	return slices.ContainsFunc(source.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		var fields map[string]any
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			return false
		}
		_, owned, _ := unstructured.NestedFieldNoCopy(fields, "f:spec", "f:suspend")
		return owned
	})
}
