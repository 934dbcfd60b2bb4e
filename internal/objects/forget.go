package objects

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// This file is for waits, of which there may be any number at once.

// forgotten stands in a Set for an object of which only the ID is still known.
var forgotten = &unstructured.Unstructured{}

// Forget keeps of the earlier revisions only which objects they have, which is enough to claim objects and run hooks.
// It reports false, and does nothing, in the midst of an Apply.
func (c *Client) Forget() bool {
	if c.applying {
		return false
	}
	for _, set := range append([]Set{c.Running, c.Hooks}, c.Unfinished...) {
		for id := range set {
			set[id] = forgotten
		}
	}
	return true
}

// slim returns what deleting an object, which may be nil, needs of it.
func slim(live *unstructured.Unstructured) *unstructured.Unstructured {
	if live == nil {
		return nil
	}
	kept := &unstructured.Unstructured{Object: map[string]any{}}
	fields := []string{"apiVersion", "kind", "metadata"}
	if KindOf(live) == CRDKind {
		fields = append(fields, "spec", "status")
		versions, _, _ := unstructured.NestedFieldNoCopy(live.Object, "spec", "versions")
		list, _ := versions.([]any)
		for _, item := range list {
			version, _ := item.(map[string]any)
			delete(version, "schema")
		}
	}
	for _, field := range fields {
		kept.Object[field] = live.Object[field]
	}
	unstructured.RemoveNestedField(kept.Object, "metadata", "managedFields")
	unstructured.RemoveNestedField(kept.Object, "metadata", "labels")
	unstructured.RemoveNestedField(kept.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return kept
}
