package view

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
)

// health returns the reason of the condition Healthy, or "" if that is True or says nothing: a release that is being
// changed or removed, or has not been ready yet, is not expected to be well.
func (a *app) health() string {
	healthy := a.Status.Healthy()
	if healthy.Status == metav1.ConditionTrue || !a.isMember() || a.Status.InFlight() || new(member.Of(&a.Status)).NeverReady() {
		return ""
	}
	return healthy.Reason
}

func (a *app) unobserved() bool { return a.health() == appv1.ReasonUnobserved }

func (a *app) unhealthy() bool { return a.health() != "" && !a.unobserved() }

// degrades reports whether the App makes its layer Degraded.
func (a *app) degrades() bool { return a.unhealthy() && !a.guest }

// noteHealth adds what Ready leaves unsaid.
func (a *app) noteHealth(shown *App) {
	s, problem := &a.Status, ""
	switch shown.Health = a.health(); {
	case a.unobserved():
		problem = "its health cannot be seen: " + s.Healthy().Message
	case a.unhealthy():
		problem = s.Healthy().Message
	case s.Delivery.WasReady && !s.InFlight():
		problem = member.Explained(s.Delivery.Unhealthy, s.Delivery.Diagnosis)
	}
	if problem != "" && a.cause != scheduler.CauseObstacle {
		shown.Message += "; " + problem
	}
	if shown.Health != "" && (a.Reason == appv1.ReasonDeployed || a.Reason == appv1.ReasonPaused) {
		shown.State, shown.Since = shown.Health, s.Healthy().LastTransitionTime.UTC()
	}
}

func (l *layer) degraded() bool { return l.State == priorityv1.LayerDegraded || l.Unhealthy > 0 }

// degradedBefore returns the first Degraded layer below an App that has failed or is unhealthy itself, or nil.
// What Strata refused to do has no cause below.
func (m *Model) degradedBefore(a *app) *layer {
	failed := a.cause == scheduler.CauseDelivery && (a.Reason == appv1.ReasonFailed || a.diagnosis().IsFault()) && a.Status.Delivery.Refusal.Reason == ""
	if !failed && (!a.unhealthy() || a.heldBy != nil) {
		return nil
	}
	layers := a.layer.cluster.layers
	if platform := m.cluster(a.layer.cluster.platform); platform != nil {
		layers = slices.Concat(platform.layers, layers)
	}
	for _, l := range layers {
		if l.degraded() && policy.RankOf(l.Priority) < policy.RankOf(a.layer.Priority) {
			return l
		}
	}
	return nil
}

// finding ends the chain at what the App's own deployer holds against a layer that seems fit by its members' status.
func (t *trail) finding(a *app) {
	if a.Reason != appv1.ReasonWaitingForLayer || len(a.waitingFor.Blockers) == 0 {
		return
	}
	b, held := blockerOf(a.waitingFor.Blockers[0]), a.Status.Delivery.Held
	found := t.appOf(b)
	// Without either, the blocker is one that the layer has lost since the App's status was written.
	if held == nil && (found == nil || found.Status.Delivery.ClusterID == a.Status.Delivery.ClusterID) {
		return
	}
	if layer := t.root(); layer.Kind == KindLayer {
		layer.Tone, layer.Message = ToneHeld, layer.Message+", by their status"
	}
	if b.Kind == scheduler.BlockerResource {
		t.lack(cmp.Or(a.heldBy, a.layer), b)
		return
	}
	step := Step{Kind: KindLack, Name: b.Key.Name, Tone: ToneHeld, Message: b.Detail}
	if found != nil {
		step.Kind, step.Namespace = KindApp, found.Namespace
	}
	switch t.steps = append(t.steps, step); {
	case held == nil, held.Layer == "":
		t.offerLogs(a)
	case found != nil:
		t.offerLook(found)
	}
}

// remedyHealth offers what makes the root cause Healthy again.
func (t *trail) remedyHealth(a *app) {
	switch {
	case a.unobserved() && a.cause != scheduler.CauseObstacle:
		t.offerSight(a)
	// Strata installs it again, and the App's cause says what that waits for.
	case a.health() == appv1.ReasonReleaseGone:
	case a.unhealthy(), a.cause == scheduler.CauseUnhealthy:
		if a.diagnosis().Reason == "" {
			t.offerLook(a)
		} else if t.remedyPods(a) {
			return
		}
		if a.isHelmRelease() {
			t.offerEdit("to have Flux bring back a deleted or edited object, set spec.driftDetection.mode: enabled", a)
			return
		}
		t.offerRedeploy("bring back a deleted or edited object", a)
		t.offerEdit(`to ignore an object, give it an entry in spec.healthChecks with current: "true"`, a)
	}
}

// offerLook cannot give a command for another cluster: the reader's flags, which lead to Strata's, are appended to it.
func (t *trail) offerLook(a *app) {
	const goesOn = "; Strata goes on by itself once it is ready"
	if a.isHelmRelease() {
		t.offerOnObject("look at that object on the cluster "+a.layer.cluster.key.Name+goesOn+". For the HelmRelease's history", "describe", keys.Of(a), "")
		return
	}
	if a.Spec.KubeConfig.InCluster {
		t.offer("look at the workload and its Pods"+goesOn, "kubectl get deployments,statefulsets,daemonsets,pods -n %s", a.Spec.Namespace)
		return
	}
	t.offer("look at that object on the cluster "+a.layer.cluster.key.Name+", where the release lies in the namespace "+a.Spec.Namespace+goesOn+
		". For the App's history", "kubectl describe app %s -n %s", a.Name, a.Namespace)
}

// offerSight offers what lets Strata read the App's release.
func (t *trail) offerSight(a *app) {
	if s := &a.Status; s.KubeConfigSecret != "" {
		t.offer("if this lasts, bring the cluster back, correct its kubeconfig, or grant its user get, list and watch",
			"kubectl edit secret %s -n %s", s.KubeConfigSecret, s.ClusterNamespace)
		return
	}
	t.offerOnObject("if this lasts, let the account that "+a.Name+" acts as get, list and watch the release's objects", "describe", keys.Of(a), "")
}
