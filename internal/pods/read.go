package pods

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/judge"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
)

// Record is what runs Pods of a Helm revision.
type Record struct {
	// ResourceVersion is that of Helm's record. It is empty if there is no release.
	ResourceVersion string
	Revision        appv1.Revision
	// Pending is set while Helm is at work on it.
	Pending, HookFailed bool
	// Hooks and DeleteHooks are those that have begun, and are not known to have succeeded.
	Hooks, DeleteHooks, Workloads []health.Object
}

// Read diagnoses those of the objects that are wanted, and reads no Pod of the others. It returns the first fault,
// or else that a right is missing, or else the first Pod that is waited for.
func Read(ctx context.Context, c *target.Client, objects []health.Object, wanted func(health.Object, *unstructured.Unstructured) bool) (appv1.Diagnosis, error) {
	var forbidden, waiting appv1.Diagnosis
	for _, o := range objects {
		var d appv1.Diagnosis
		u, err := health.Get(ctx, c, o)
		if u != nil && wanted(o, u) {
			d, err = Diagnose(u, namespace{ctx, c, o.Namespace}, time.Now())
		}
		switch {
		case apierrors.IsForbidden(err):
			workload := appv1.ObjectReference{Kind: o.GVK.Kind, Namespace: o.Namespace, Name: o.Name}
			forbidden = cmp.Or(forbidden, appv1.Diagnosis{
				Reason: appv1.DiagnosisForbidden, Message: fmt.Sprintf("Strata may not look into the Pods of %s: %v", o, err),
				Object: workload, Workload: workload,
			})
		case err != nil, d.IsFault():
			return d, err
		}
		waiting = cmp.Or(waiting, d)
	}
	return cmp.Or(forbidden, waiting), nil
}

// Unhealthy leaves out a workload that has half of its Pods. What is wrong with the rest is not why its release is unhealthy.
func Unhealthy(o health.Object, u *unstructured.Unstructured) bool {
	counted := o.Rules.Check == nil && judge.IsWorkload(o.GVK.GroupKind())
	return o.Rules.Problem(u) != "" && (!counted || judge.NewReplicas(math.MaxInt64).With(u).Unhealthy())
}

// Unready also holds for a Pod that is meant to end and has not, which is ready to any other judgement.
func Unready(o health.Object, u *unstructured.Unstructured) bool {
	policy, _, _ := unstructured.NestedString(u.Object, "spec", "restartPolicy")
	return o.Rules.Problem(u) != "" || policy != "" && policy != string(corev1.RestartPolicyAlways) && health.OutcomeOf(u) != health.Succeeded
}

// namespace is the Source on a cluster.
type namespace struct {
	ctx    context.Context
	client *target.Client
	name   string
}

// Pods leaves out those that are done page by page, since a DaemonSet can have thousands.
func (n namespace) Pods(selector labels.Selector) (pods []corev1.Pod, _ error) {
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return n.client.Core().Pods(n.name).List(ctx, options)
	}
	err := pager.New(list).EachListItem(n.ctx, metav1.ListOptions{LabelSelector: selector.String()}, func(item runtime.Object) error {
		if pod := item.(*corev1.Pod); !isDone(pod) {
			pods = append(pods, *pod)
		}
		return nil
	})
	return pods, err
}

func (n namespace) ReplicaSets(selector labels.Selector) ([]metav1.PartialObjectMetadata, error) {
	list, err := n.client.Metadata().Resource(appsv1.SchemeGroupVersion.WithResource("replicasets")).Namespace(n.name).
		List(n.ctx, metav1.ListOptions{LabelSelector: selector.String(), ResourceVersion: "0"})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (n namespace) Events(about types.UID) ([]corev1.Event, error) {
	list, err := n.client.Core().Events(n.name).
		List(n.ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("involvedObject.uid", string(about)).String()})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}
