package pods

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// crashWindow is how long a container must run for the kubelet to forget its crashes.
const crashWindow = 10 * time.Minute

// finding is what is wrong with a Pod, in words that follow its name.
type finding struct {
	reason          appv1.DiagnosisReason
	text, container string
}

func findingf(reason appv1.DiagnosisReason, container, format string, args ...any) finding {
	return finding{reason, fmt.Sprintf(format, args...), container}
}

// faultOf returns what a Pod's status shows to be wrong, or the zero finding.
func faultOf(pod *corev1.Pod, now time.Time) finding {
	if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded {
		return finding{}
	}
	if c := conditionOf(pod, corev1.PodScheduled); c.Reason == corev1.PodReasonUnschedulable {
		return findingf(appv1.DiagnosisUnschedulable, "", "is Unschedulable: %s", c.Message)
	}
	// An eviction or a deadline is why the containers ended.
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		return findingf(appv1.DiagnosisReason(pod.Status.Reason), "", "has failed (%s): %s", pod.Status.Reason, pod.Status.Message)
	}
	for _, c := range containersOf(pod) {
		if f := cmp.Or(cannotStart(c), crash(pod, c, now)); f.reason != "" {
			return f
		}
	}
	return finding{}
}

func cannotStart(c corev1.ContainerStatus) finding {
	waiting := cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{})
	switch reason := appv1.DiagnosisReason(waiting.Reason); reason {
	case "", "ContainerCreating", "PodInitializing", "RunContainerError", appv1.DiagnosisCrashLoop:
		return finding{}
	// The kubelet goes back and forth between these two. Since 1.32 the second quotes the first.
	case "ErrImagePull", appv1.DiagnosisImagePull:
		detail := waiting.Message
		if reason == appv1.DiagnosisImagePull {
			_, detail, _ = strings.Cut(detail, "ErrImagePull: ")
		}
		return findingf(appv1.DiagnosisImagePull, c.Name, "is in ImagePullBackOff: cannot pull the image %s%s", c.Image, after(": ", detail))
	// Its message holds the hook's command and output.
	case "PostStartHookError":
		return findingf(reason, c.Name, "cannot start container %s (%s): its postStart hook has failed", c.Name, reason)
	default:
		return findingf(reason, c.Name, "cannot start container %s (%s): %s", c.Name, reason, waiting.Message)
	}
}

// crash gives the same finding all through a crash loop, in which a container runs, ends and waits in turn.
func crash(pod *corev1.Pod, c corev1.ContainerStatus, now time.Time) finding {
	end := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	isInit := slices.ContainsFunc(pod.Spec.InitContainers, func(init corev1.Container) bool { return init.Name == c.Name })
	switch running := c.State.Running; {
	case end == nil, c.Ready:
		return finding{}
	case end.ExitCode == 0 && (isInit || pod.Spec.RestartPolicy != corev1.RestartPolicyAlways):
		return finding{}
	case running != nil && (c.RestartCount < 2 || now.Sub(running.StartedAt.Time) > crashWindow):
		return finding{}
	}
	reason, state := appv1.DiagnosisCrashLoop, "is in CrashLoopBackOff"
	if pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Status.Phase == corev1.PodFailed {
		reason, state = appv1.DiagnosisError, "has failed"
	}
	// The message of a container that has run can be the end of its log, so it is left out.
	switch end.Reason {
	case "StartError", "ContainerCannotRun":
		return findingf(appv1.DiagnosisReason(end.Reason), c.Name, "%s: container %s cannot be run: %s", state, c.Name, end.Message)
	case string(appv1.DiagnosisOOMKilled):
		return findingf(appv1.DiagnosisOOMKilled, c.Name, "%s: container %s ran out of memory (OOMKilled, exit code %d)", state, c.Name, end.ExitCode)
	}
	return findingf(reason, c.Name, "%s: container %s exited with code %d", state, c.Name, end.ExitCode)
}

// progressOf describes an unfinished Pod that shows no fault.
func progressOf(pod *corev1.Pod) finding {
	running := ""
	for _, c := range containersOf(pod) {
		if c.State.Running != nil && (running == "" || !c.Ready) {
			if running = c.Name; !c.Ready {
				break
			}
		}
	}
	switch {
	case pod.DeletionTimestamp != nil:
		return findingf(appv1.DiagnosisNotReady, "", "is terminating%s", after(", with the finalizers ", strings.Join(pod.Finalizers, ", ")))
	case !hasStarted(pod):
		return findingf(appv1.DiagnosisNotReady, "", "has not started yet")
	case pod.Spec.RestartPolicy != corev1.RestartPolicyAlways:
		return findingf(appv1.DiagnosisNotReady, running, "is still running")
	}
	return findingf(appv1.DiagnosisNotReady, running, "has started, and is not ready%s", after(": ", conditionOf(pod, corev1.PodReady).Message))
}

func hasStarted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(containersOf(pod), func(c corev1.ContainerStatus) bool { return c.State.Waiting == nil || c.RestartCount > 0 })
}

// isDone reports whether nothing more is expected of the Pod.
func isDone(pod *corev1.Pod) bool {
	serves := pod.Spec.RestartPolicy == corev1.RestartPolicyAlways && conditionOf(pod, corev1.PodReady).Status == corev1.ConditionTrue
	return pod.Status.Phase == corev1.PodSucceeded || serves && pod.DeletionTimestamp == nil
}

func hasFailed(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodFailed }

// containersOf puts the init containers last. A sidecar among them is killed because another container has ended.
func containersOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
}

func conditionOf(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == conditionType }); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}

// after returns the text with the separator before it, or "" if there is no text.
func after(separator, text string) string {
	if text == "" {
		return ""
	}
	return separator + text
}
