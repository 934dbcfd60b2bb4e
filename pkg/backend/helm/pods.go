package helm

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"strata.dev/strata/internal/objects"
	"strata.dev/strata/pkg/health"
)

// workload is one with the labels of its pods.
type workload struct {
	health.Object
	podLabels labels.Set
}

func (op *operation) workloadsAmong(declared objects.Set) (workloads []workload) {
	for _, u := range declared {
		podLabels, _, _ := unstructured.NestedStringMap(u.Object, "spec", "template", "metadata", "labels")
		if objects.KindOf(u).Group == "apps" && len(podLabels) > 0 {
			workloads = append(workloads, workload{op.Object(u), podLabels})
		}
	}
	return workloads
}

// awaitPods waits until the pods of those workloads that were deleted are gone.
func (op *operation) awaitPods(workloads []workload) error {
	for _, w := range workloads {
		pods, err := op.podsOf(w.Object, w.podLabels)
		if err == nil {
			err = op.Await(op.ctx, func(ctx context.Context) error { return health.WaitGone(ctx, op.Target, pods, op.Waiting) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// podsOf returns the pods that a deleted workload has left for the garbage collector. The next layer to go
// may hold what they need in order to stop, such as the CNI or a storage driver.
func (op *operation) podsOf(o health.Object, podLabels labels.Set) ([]health.Object, error) {
	list, err := op.Target.Metadata().Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(o.Namespace).
		List(op.ctx, metav1.ListOptions{LabelSelector: podLabels.String(), ResourceVersion: "0"})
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
	if live, err := health.Get(op.ctx, op.Target, o); live != nil || err != nil {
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
