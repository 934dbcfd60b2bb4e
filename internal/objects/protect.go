package objects

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"strata.dev/strata/pkg/catalog"
)

// This file is for a release that another program upgrades and uninstalls, with Helm's own rules for deleting.

// protectedAnnotation says that an object's resource policy is Strata's, for the length of an upgrade, and not the
// chart's. One that a crash has left behind so keeps nothing from Strata itself.
const protectedAnnotation = "strata.dev/protected"

// Protect keeps an upgrade to the chart from deleting those of the objects that must stay, and returns them.
// Which objects will leave the manifest is not known before Helm has rendered it.
func (c *Client) Protect(ctx context.Context, declared Set, next *catalog.Chart) (Set, error) {
	r, err := c.PlanRemoval(ctx, declared, next, nil)
	if err != nil {
		return nil, err
	}
	r.going = sets.New[types.UID]()
	protected := slices.Concat(r.foreign, r.unmarked)
	for _, live := range r.rest {
		if cause, err := r.causeToKeep(ctx, live); err != nil {
			return nil, err
		} else if cause != "" {
			protected = append(protected, live)
		}
	}
	for _, live := range protected {
		if err := c.patch(ctx, live, withAnnotations(map[string]any{kube.ResourcePolicyAnno: kube.KeepPolicy, protectedAnnotation: "true"})); err != nil {
			return nil, fmt.Errorf("keeping Helm from deleting an object: %w", err)
		}
	}
	return c.SetOf(protected), nil
}

// Unprotect undoes Protect. The policy stays if the new manifest's object, which may be nil, sets one itself.
func (c *Client) Unprotect(ctx context.Context, live, shipped *unstructured.Unstructured) error {
	annotations := map[string]any{protectedAnnotation: nil}
	if shipped == nil || !IsKept(shipped) {
		annotations[kube.ResourcePolicyAnno] = nil
	}
	return c.patch(ctx, live, withAnnotations(annotations))
}

func withAnnotations(annotations map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"annotations": annotations}}}
}

// Hazard says what Helm's own uninstall would get wrong, or returns "".
func (r *Removal) Hazard(ctx context.Context) (string, error) {
	if others := slices.Concat(r.foreign, r.unmarked); len(others) > 0 {
		return Name(others[0]) + " may not be the release's any more", nil
	}
	for _, live := range r.first {
		if len(live.GetFinalizers()) > 0 && !r.Object(live).IsApp() && slices.ContainsFunc(r.rest, isWorkload) {
			return Name(live) + " has a finalizer, and must go before the workloads", nil
		}
	}
	for _, live := range r.rest {
		if cause, err := r.causeToKeep(ctx, live); err != nil || cause != "" {
			return Name(live) + " must stay, because " + cause, err
		}
	}
	return "", nil
}

// DryRun fails if the server would refuse one of the deletions.
func (r *Removal) DryRun(ctx context.Context) error {
	for _, live := range slices.Concat(r.first, r.rest) {
		if err := r.deleteOne(ctx, live, metav1.DryRunAll); err != nil {
			return err
		}
	}
	return nil
}
