package helm

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/kube"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"strata.dev/strata/pkg/health"
)

// identity tells objects apart across API versions.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func (op *operation) identify(u *unstructured.Unstructured) identity {
	o := op.object(u)
	return identity{kind: o.GVK.GroupKind(), namespace: o.Namespace, name: o.Name}
}

func (op *operation) object(u *unstructured.Unstructured) health.Object {
	return health.ObjectOf(u, op.release.Key.Namespace)
}

// declared returns the named objects of the revisions, each as the last of them has it, in the order of uninstalling.
func (op *operation) declared(releases []*releasev1.Release) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	seen, parsed := map[identity]bool{}, map[string]bool{}
	for _, release := range slices.Backward(releases) {
		if parsed[release.Manifest] {
			continue
		}
		parsed[release.Manifest] = true
		manifest, err := parseManifest(release.Manifest)
		if err != nil {
			return nil, fmt.Errorf("reading the manifest of revision %d: %w", release.Version, err)
		}
		for _, u := range manifest {
			if id := op.identify(u); id.name != "" && !seen[id] {
				seen[id] = true
				objects = append(objects, u)
			}
		}
	}
	// Kinds that Helm does not know come first: their controllers and CRDs are among the others.
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int {
		return slices.Index(releaseutil.UninstallOrder, a.GetKind()) - slices.Index(releaseutil.UninstallOrder, b.GetKind())
	})
	return objects, nil
}

// prune deletes what earlier revisions have and the applied one lacks. Helm looks only at the running revision,
// and so would leave behind whatever a failed one created.
func (op *operation) prune(applied []*unstructured.Unstructured) error {
	earlier, err := op.declared(op.earlier())
	if err != nil || len(earlier) == 0 {
		return err
	}
	wanted := map[identity]bool{}
	uids := map[string]bool{}
	for _, u := range applied {
		wanted[op.identify(u)], uids[string(u.GetUID())] = true, true
	}
	for _, u := range earlier {
		if wanted[op.identify(u)] {
			continue
		}
		live, err := op.owned(u)
		if err != nil {
			return err
		}
		// The UID recognises an object that has moved to another API group, or that names a namespace it cannot have.
		if live != nil && !isKept(live) && !uids[string(live.GetUID())] {
			if err := op.delete(live); err != nil {
				return err
			}
		}
	}
	return nil
}

func isKept(u *unstructured.Unstructured) bool {
	return u.GetAnnotations()[kube.ResourcePolicyAnno] != ""
}

// owned reads an object, and returns nil unless it exists and belongs to the release.
func (op *operation) owned(u *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	live, err := health.Get(context.WithoutCancel(op.ctx), op.release.Target, op.object(u))
	if live == nil {
		return nil, err
	}
	annotations := live.GetAnnotations()
	if annotations["meta.helm.sh/release-name"] != op.release.Key.Name ||
		annotations["meta.helm.sh/release-namespace"] != op.release.Key.Namespace {
		return nil, nil
	}
	return live, nil
}

// delete deletes the very object that was read, and not a successor of the same name.
func (op *operation) delete(live *unstructured.Unstructured) error {
	if live.GetDeletionTimestamp() != nil {
		return nil
	}
	ctx := context.WithoutCancel(op.ctx)
	mapping, err := op.release.Target.Mapping(ctx, live.GroupVersionKind())
	if err == nil {
		err = op.release.Target.Dynamic().Resource(mapping.Resource).Namespace(live.GetNamespace()).
			Delete(ctx, live.GetName(), metav1.DeleteOptions{
				PropagationPolicy: new(metav1.DeletePropagationBackground),
				Preconditions:     metav1.NewUIDPreconditions(string(live.GetUID())),
			})
	}
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting %s: %w", op.object(live), err)
	}
	return nil
}

// clearStuckJobs deletes the Jobs that would fail every retry, since a Job can neither run again nor be changed:
// those that have failed, and those of an unfinished revision that the new one changes before they have completed.
func (op *operation) clearStuckJobs(targets kube.ResourceList) error {
	unfinished, err := op.declared(op.unfinished)
	if err != nil || len(unfinished) == 0 {
		return err
	}
	jobs := map[identity]*unstructured.Unstructured{}
	for _, u := range objectsOf(targets) {
		if u.GetAPIVersion() == "batch/v1" && u.GetKind() == "Job" {
			jobs[op.identify(u)] = u
		}
	}
	var deleted []health.Object
	for _, before := range unfinished {
		after, ok := jobs[op.identify(before)]
		if !ok {
			continue
		}
		live, err := op.owned(before)
		if err != nil {
			return err
		}
		if live == nil || !isStuck(live, !equality.Semantic.DeepEqual(before.Object["spec"], after.Object["spec"])) {
			continue
		}
		if err := op.delete(live); err != nil {
			return err
		}
		deleted = append(deleted, op.object(live))
	}
	return op.waitGone(deleted)
}

// clearStuckHooks deletes the hooks' Jobs and Pods that have failed, and the unfinished ones of a superseded revision.
// Their deletion policy may have kept them, and a retry could not create them again.
func (op *operation) clearStuckHooks(release *releasev1.Release, superseded bool) error {
	var deleted []health.Object
	for _, hook := range release.Hooks {
		phase := hook.LastRun.Phase
		if !isJobOrPod(hook) || phase == "" || phase == releasev1.HookPhaseSucceeded {
			continue
		}
		objects, err := parseManifest(hook.Manifest)
		if err != nil || len(objects) != 1 || objects[0].GetName() == "" {
			continue
		}
		live, err := health.Get(op.ctx, op.release.Target, op.object(objects[0]))
		if err != nil {
			return err
		}
		if live == nil || live.GetAnnotations()[releasev1.HookAnnotation] == "" || !isStuck(live, superseded) {
			continue
		}
		if err := op.delete(live); err != nil {
			return err
		}
		deleted = append(deleted, op.object(live))
	}
	return op.waitGone(deleted)
}

func isStuck(live *unstructured.Unstructured, changed bool) bool {
	outcome := health.OutcomeOf(live)
	return outcome == health.Failed || outcome == health.Unfinished && changed
}
