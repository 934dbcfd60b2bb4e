// Package pods finds out from a workload's Pods why it is not ready.
package pods

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/judge"
	"strata.dev/strata/internal/kube"
)

// revisionAnnotation is equal on a Deployment and on the ReplicaSet of its present template.
const revisionAnnotation = "deployment.kubernetes.io/revision"

// Source reads a workload's namespace.
type Source interface {
	Pods(labels.Selector) ([]corev1.Pod, error)
	ReplicaSets(labels.Selector) ([]metav1.PartialObjectMetadata, error)
	Events(about types.UID) ([]corev1.Event, error)
}

// Runs reports whether the kind is a Pod, or one of Kubernetes' own that starts Pods at once.
func Runs(kind schema.GroupKind) bool {
	return judge.IsWorkload(kind) || kind == schema.GroupKind{Group: "batch", Kind: "Job"} || kind == schema.GroupKind{Kind: "Pod"}
}

// workload holds the fields that are read of any kind of workload.
type workload struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Selector            *metav1.LabelSelector            `json:"selector"`
		PodManagementPolicy appsv1.PodManagementPolicyType   `json:"podManagementPolicy"`
		UpdateStrategy      appsv1.StatefulSetUpdateStrategy `json:"updateStrategy"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64              `json:"observedGeneration"`
		UpdateRevision     string             `json:"updateRevision"`
		Conditions         []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// Diagnose says why an object, of a kind that Runs, is not ready. The Diagnosis is empty if its Pods do not tell.
// Its texts are other people's: they are neither redacted nor bounded.
func Diagnose(u *unstructured.Unstructured, source Source, now time.Time) (appv1.Diagnosis, error) {
	w := &workload{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, w); err != nil {
		return appv1.Diagnosis{}, err
	}
	// Until its controller has seen the template, the Pods and the conditions are those of the last one.
	if judge.IsWorkload(w.GroupVersionKind().GroupKind()) && w.Status.ObservedGeneration < w.Generation {
		return appv1.Diagnosis{}, nil
	}
	for _, c := range w.Status.Conditions {
		if c.Type == string(appsv1.DeploymentReplicaFailure) && c.Status == metav1.ConditionTrue && c.Reason == string(appv1.DiagnosisFailedCreate) {
			return w.refused(c.Message), nil
		}
	}
	pods, err := w.unfinishedPods(u, source)
	if err != nil {
		return appv1.Diagnosis{}, err
	}
	// A Job's failed Pods count only until the next try has begun.
	if len(pods) > 0 && !hasFailed(pods[0]) {
		pods = slices.DeleteFunc(pods, hasFailed)
	}
	for i := range pods {
		if f := faultOf(&pods[i], now); f.reason != "" {
			return w.about(&pods[i], f), nil
		}
	}
	return w.byEvents(slices.DeleteFunc(pods, hasFailed), source)
}

// byEvents finds what no status shows: a missing volume or network, and that a workload other than a Deployment is
// refused its Pods.
func (w *workload) byEvents(pods []corev1.Pod, source Source) (appv1.Diagnosis, error) {
	if i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil && !hasStarted(&pod) }); i >= 0 {
		if e, err := blockedBy(source, pods[i].UID); e != nil {
			return w.about(&pods[i], findingf(appv1.DiagnosisReason(e.Reason), "", "cannot start (%s): %s", e.Reason, e.Message)), nil
		} else if err != nil {
			return appv1.Diagnosis{}, err
		}
	}
	if len(pods) > 0 {
		return w.about(&pods[0], progressOf(&pods[0])), nil
	}
	e, err := blockedBy(source, w.UID)
	if e == nil {
		return appv1.Diagnosis{}, err
	}
	return w.refused(e.Message), nil
}

// blocking holds the reasons of the events that say why a Pod is not created or does not start. Other warnings hold nothing up.
var blocking = []appv1.DiagnosisReason{
	appv1.DiagnosisFailedCreate, appv1.DiagnosisMount, appv1.DiagnosisSandbox, appv1.DiagnosisNoNetwork,
	"FailedAttachVolume", "FailedMapVolume", "FailedCreatePodContainer", "FailedPrepareDynamicResources",
}

// blockedBy returns the last blocking event about an object, unless a later one tells of progress.
func blockedBy(source Source, about types.UID) (last *corev1.Event, _ error) {
	events, err := source.Events(about)
	for i := range events {
		e := &events[i]
		counts := e.Type == corev1.EventTypeNormal || slices.Contains(blocking, appv1.DiagnosisReason(e.Reason))
		if counts && (last == nil || kube.Newer(e.ResourceVersion, last.ResourceVersion)) {
			last = e
		}
	}
	if last == nil || last.Type == corev1.EventTypeNormal {
		return nil, err
	}
	return last, nil
}

// unfinishedPods returns the workload's Pods that it may be waiting for, the newest first.
func (w *workload) unfinishedPods(u *unstructured.Unstructured, source Source) ([]corev1.Pod, error) {
	if w.Kind == "Pod" {
		pods := make([]corev1.Pod, 1)
		return pods, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &pods[0])
	}
	selector, err := metav1.LabelSelectorAsSelector(w.Spec.Selector)
	if err != nil {
		return nil, err
	}
	pods, err := source.Pods(selector)
	// What has failed of a workload that keeps Pods running has been replaced.
	if pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return isDone(&pod) || hasFailed(pod) && w.Kind != "Job"
	}); len(pods) == 0 {
		return nil, err
	}
	current, err := w.owners(selector, source)
	// Other workloads may match the selector. A Deployment's earlier Pods hold it only once they are terminating.
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		isCurrent, isOwn := current[cmp.Or(metav1.GetControllerOfNoCopy(&pod), &metav1.OwnerReference{}).UID]
		return !isOwn || !isCurrent && pod.DeletionTimestamp == nil
	})
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return pods, err
}

// owners returns the controllers of the workload's Pods, and whether each is of its present template.
func (w *workload) owners(selector labels.Selector, source Source) (map[types.UID]bool, error) {
	current := map[types.UID]bool{w.UID: true}
	if w.Kind != "Deployment" {
		return current, nil
	}
	sets, err := source.ReplicaSets(selector)
	for i := range sets {
		if metav1.IsControlledBy(&sets[i], w) {
			current[sets[i].UID] = sets[i].Annotations[revisionAnnotation] == w.Annotations[revisionAnnotation]
		}
	}
	return current, err
}

// keepsOutdated reports whether the Pod is of an earlier template, and its controller will not replace it while it is broken.
func (w *workload) keepsOutdated(pod *corev1.Pod) bool {
	strategy := w.Spec.UpdateStrategy
	onDelete := strategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	switch w.Kind {
	case "DaemonSet":
		return onDelete && pod.Labels["pod-template-generation"] != w.Annotations[appsv1.DeprecatedTemplateGeneration]
	case "StatefulSet":
		// Below a partition, a deleted Pod comes back as it was.
		partitioned := strategy.RollingUpdate != nil && *cmp.Or(strategy.RollingUpdate.Partition, new(int32)) > 0
		return (onDelete || w.Spec.PodManagementPolicy != appsv1.ParallelPodManagement && !partitioned) &&
			pod.Labels[appsv1.StatefulSetRevisionLabel] != w.Status.UpdateRevision
	}
	return false
}

func (w *workload) about(pod *corev1.Pod, f finding) appv1.Diagnosis {
	subject := "Pod " + pod.Name
	if w.Kind != "Pod" {
		subject += " of " + w.Kind + " " + w.Name
	}
	if f.reason != appv1.DiagnosisNotReady && w.keepsOutdated(pod) {
		f.reason, f.text = appv1.DiagnosisOutdated, "keeps an earlier template until it is deleted, and "+f.text
	}
	return appv1.Diagnosis{
		Reason: f.reason, Message: subject + " " + f.text, Container: f.container, Workload: w.reference(),
		Object: appv1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name},
	}
}

func (w *workload) refused(why string) appv1.Diagnosis {
	return appv1.Diagnosis{
		Reason: appv1.DiagnosisFailedCreate, Message: w.Kind + " " + w.Name + " cannot create its Pods (FailedCreate): " + why,
		Object: w.reference(), Workload: w.reference(),
	}
}

func (w *workload) reference() appv1.ObjectReference {
	return appv1.ObjectReference{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}
}
