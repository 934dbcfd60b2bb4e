package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	rcommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
)

// Uninstall implements backend.Backend. The records go last, so a retry always knows what to wait for.
// It also finishes an uninstall that someone else made with the history kept.
func (*Backend) Uninstall(ctx context.Context, release backend.Release) error {
	h, err := loadHistory(ctx, release.Target, release.Key)
	if err == nil {
		err = newOperation(ctx, release, h).uninstall()
	}
	return target.Explain(err)
}

func (op *operation) uninstall() error {
	latest := op.history.latest()
	if latest == nil {
		return nil
	}
	if owner := backend.OwnerIn(latest.labels); owner != (backend.Owner{}) && owner != op.release.Owner() {
		return fmt.Errorf("release %s belongs to the App %s", op.release.Key, owner)
	}
	op.timeout = op.release.App.Spec.Uninstall.Timeout.Duration()
	if err := op.loadEarlier(); err != nil {
		return err
	}
	config, err := op.configuration()
	if err != nil {
		return err
	}
	if latest.status() != rcommon.StatusUninstalled {
		if err := op.runUninstall(config, latest); err != nil {
			return err
		}
	}
	if err := op.deleteRemaining(); err != nil {
		return err
	}
	for _, r := range slices.Clone(op.history.records) {
		if err := op.history.delete(op.ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (op *operation) runUninstall(config *action.Configuration, latest *record) error {
	if latest.status() == rcommon.StatusUninstalling {
		if err := op.clearStuckHooks(latest.release, false); err != nil {
			return err
		}
		skipFinishedPreDelete(latest.release)
	}
	if err := op.ctx.Err(); err != nil {
		return err
	}
	uninstall := action.NewUninstall(config)
	uninstall.KeepHistory = true
	if _, err := uninstall.Run(op.release.Key.Name); err != nil {
		return cmp.Or(op.abortErr, err)
	}
	return nil
}

// skipFinishedPreDelete keeps a retry from running pre-delete hooks again once all have succeeded:
// the service account and the workloads that they need may be gone by now.
func skipFinishedPreDelete(release *releasev1.Release) {
	isPreDelete := func(event releasev1.HookEvent) bool { return event == releasev1.HookPreDelete }
	for _, hook := range release.Hooks {
		// A hook that also runs on install has succeeded long before.
		finished := hook.LastRun.Phase == releasev1.HookPhaseSucceeded && !hook.LastRun.StartedAt.Before(release.Info.Deleted)
		if slices.ContainsFunc(hook.Events, isPreDelete) && !finished {
			return
		}
	}
	for _, hook := range release.Hooks {
		hook.Events = slices.DeleteFunc(hook.Events, isPreDelete)
	}
}

// deleteRemaining deletes what Helm has left, and waits until everything is gone. Helm knows only the latest revision,
// skips the objects that it could not read, and does not wait for pods.
func (op *operation) deleteRemaining() error {
	objects, err := op.declared(op.earlier())
	if err != nil {
		return err
	}
	objects = slices.DeleteFunc(objects, isKept)
	var remaining []health.Object
	for _, u := range objects {
		live, err := op.owned(u)
		if err != nil {
			return err
		}
		if live == nil || isKept(live) {
			continue
		}
		if err := op.delete(live); err != nil {
			return err
		}
		remaining = append(remaining, op.object(live))
	}
	if err := op.waitGone(remaining); err != nil {
		return err
	}
	for _, u := range objects {
		pods, err := op.podsOf(u)
		if err != nil {
			return err
		}
		if err := op.waitGone(pods); err != nil {
			return err
		}
	}
	return nil
}

// podsOf returns the pods that a deleted workload has left for the garbage collector. The next layer to go
// may hold what they need in order to stop, such as the CNI or a storage driver.
func (op *operation) podsOf(workload *unstructured.Unstructured) ([]health.Object, error) {
	o := op.object(workload)
	podLabels, _, _ := unstructured.NestedStringMap(workload.Object, "spec", "template", "metadata", "labels")
	if o.GVK.Group != "apps" || len(podLabels) == 0 {
		return nil, nil
	}
	list, err := op.release.Target.Metadata().Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(o.Namespace).
		List(op.ctx, metav1.ListOptions{LabelSelector: labels.Set(podLabels).String(), ResourceVersion: "0"})
	// A tenant need not have the right to see pods, and labels that no selector can hold were never applied.
	if apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("listing the pods of %s: %w", o, err)
	}
	var pods []health.Object
	for i := range list.Items {
		if pod := &list.Items[i]; controls(o, pod) {
			pods = append(pods, health.Object{GVK: corev1.SchemeGroupVersion.WithKind("Pod"), Namespace: pod.Namespace, Name: pod.Name})
		}
	}
	if len(pods) == 0 {
		return nil, nil
	}
	// A workload that still exists was kept, or belongs to someone else.
	if live, err := health.Get(op.ctx, op.release.Target, o); live != nil || err != nil {
		return nil, err
	}
	return pods, nil
}

func controls(workload health.Object, pod metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return false
	}
	if workload.GVK.Kind == "Deployment" {
		hash, ok := strings.CutPrefix(owner.Name, workload.Name+"-")
		return owner.Kind == "ReplicaSet" && ok && !strings.Contains(hash, "-")
	}
	return owner.Kind == workload.GVK.Kind && owner.Name == workload.Name
}
