package objects

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/target"
)

// causeToKeep says what would be lost with an object of the release, or returns "". What cannot be looked into stays too.
func (r *Removal) causeToKeep(ctx context.Context, live *unstructured.Unstructured) (cause string, err error) {
	switch KindOf(live) {
	case CRDKind:
		cause, err = r.causeToKeepCRD(ctx, live)
	case NamespaceKind:
		cause, err = r.causeToKeepNamespace(ctx, live)
	}
	if err != nil && !target.IsUnreachable(err) && ctx.Err() == nil {
		return fmt.Sprintf("what it holds cannot be listed (%v)", err), nil
	}
	return cause, err
}

func (r *Removal) causeToKeepCRD(ctx context.Context, live *unstructured.Unstructured) (string, error) {
	if r.nextCRDs != nil {
		if shipped, err := r.nextCRDs(); err != nil || shipped[r.ID(live)] != nil {
			return "the chart ships it in crds/", err
		}
	}
	crd, err := typed(live)
	if err != nil {
		return "", err
	}
	// The stored version needs no conversion webhook, which may have gone with the release's workloads.
	resource := schema.GroupVersionResource{Group: crd.Spec.Group, Resource: crd.Spec.Names.Plural}
	for _, version := range crd.Spec.Versions {
		if version.Served && (version.Storage || resource.Version == "") {
			resource.Version = version.Name
		}
	}
	// A CRD whose names were never accepted has no objects, and no endpoint to ask.
	if !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		return "", nil
	}
	other, err := r.find(ctx, resource, "", "", r.stays)
	if other == nil {
		return "", err
	}
	example := describe(appv1.ObjectReference{Kind: crd.Spec.Names.Kind, Namespace: other.Namespace, Name: other.Name})
	return "it has objects that do not go with this release, such as " + example, nil
}

func (r *Removal) causeToKeepNamespace(ctx context.Context, live *unstructured.Unstructured) (string, error) {
	name := live.GetName()
	for _, u := range slices.Concat(r.kept, r.foreign, r.unmarked) {
		if u.GetNamespace() == name {
			return "it holds " + Name(u) + ", which stays", nil
		}
	}
	uninstalling := r.uninstall && name == r.Key.Namespace
	record, err := r.find(ctx, corev1.SchemeGroupVersion.WithResource("secrets"), name, "owner=helm", func(o *metav1.PartialObjectMetadata) bool {
		return !uninstalling || o.Labels["name"] != r.Key.Name
	})
	if err != nil {
		return "", err
	}
	if record != nil {
		return "it holds the release " + record.Labels["name"], nil
	}
	claim, err := r.find(ctx, corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"), name, "", r.stays)
	if claim == nil {
		return "", err
	}
	return "it holds the PersistentVolumeClaim " + claim.Name, nil
}

// stays reports whether the object goes neither with the removal nor with an owner that does.
func (r *Removal) stays(o *metav1.PartialObjectMetadata) bool {
	return !r.going.Has(o.UID) && !slices.ContainsFunc(o.OwnerReferences, func(owner metav1.OwnerReference) bool { return r.going.Has(owner.UID) })
}

// find returns the first object that matches, or nil.
func (c *Client) find(
	ctx context.Context, resource schema.GroupVersionResource, namespace, selector string, matches func(*metav1.PartialObjectMetadata) bool,
) (*metav1.PartialObjectMetadata, error) {
	for options := (metav1.ListOptions{LabelSelector: selector, Limit: 100}); ; {
		list, err := c.Target.Metadata().Resource(resource).Namespace(namespace).List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			if matches(&list.Items[i]) {
				return &list.Items[i], nil
			}
		}
		if options.Continue = list.Continue; options.Continue == "" {
			return nil, nil
		}
	}
}
