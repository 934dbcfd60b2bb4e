package objects

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// This file holds the fields that a chart sets and yet leaves to a controller. They are no drift.

// dropPlaceholders removes the rules of an aggregated ClusterRole, and a CA bundle that waits to be injected.
func dropPlaceholders(wanted *unstructured.Unstructured) {
	if wanted.GetKind() == "ClusterRole" && wanted.Object["aggregationRule"] != nil {
		delete(wanted.Object, "rules")
	}
	if isCustom(wanted) {
		return
	}
	spec, _ := wanted.Object["spec"].(map[string]any)
	conversion, _, _ := unstructured.NestedFieldNoCopy(spec, "conversion", "webhook", "clientConfig")
	holders := []any{spec, conversion}
	webhooks, _ := wanted.Object["webhooks"].([]any)
	for _, webhook := range webhooks {
		fields, _ := webhook.(map[string]any)
		holders = append(holders, fields["clientConfig"])
	}
	for _, holder := range holders {
		// Cg== is a line break, which older API servers needed in place of nothing.
		if fields, ok := holder.(map[string]any); ok && (fields["caBundle"] == nil || fields["caBundle"] == "" || fields["caBundle"] == "Cg==") {
			delete(fields, "caBundle")
		}
	}
}

// keepAutoscaled gives the wanted object the live replicas if an autoscaler owns them. Leaving the field out would reset it
// wherever Helm still is its only manager.
func (c *Client) keepAutoscaled(ctx context.Context, wanted, live *unstructured.Unstructured) error {
	want, set, _ := unstructured.NestedFieldNoCopy(wanted.Object, "spec", "replicas")
	have, _, _ := unstructured.NestedFieldNoCopy(live.Object, "spec", "replicas")
	if !set {
		return nil
	}
	// An autoscaler may act before the object is written.
	if wanted.SetResourceVersion(live.GetResourceVersion()); sameJSON(want, have) {
		return nil
	}
	if autoscaled, err := c.isAutoscaled(ctx, live); err != nil || !autoscaled {
		return err
	}
	return unstructured.SetNestedField(wanted.Object, have, "spec", "replicas")
}

func (c *Client) isAutoscaled(ctx context.Context, live *unstructured.Unstructured) (bool, error) {
	if slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "scale" && !strings.HasPrefix(entry.Manager, "kubectl") &&
			entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:replicas"`))
	}) {
		return true, nil
	}
	list, err := c.Target.Dynamic().Resource(autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers")).
		Namespace(live.GetNamespace()).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if apierrors.IsForbidden(err) {
		return true, nil // There may be one.
	} else if err != nil {
		return false, fmt.Errorf("listing the autoscalers of %s: %w", Name(live), err)
	}
	return slices.ContainsFunc(list.Items, func(autoscaler unstructured.Unstructured) bool {
		target, _, _ := unstructured.NestedStringMap(autoscaler.Object, "spec", "scaleTargetRef")
		return target["kind"] == live.GetKind() && target["name"] == live.GetName()
	}), nil
}
