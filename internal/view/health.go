package view

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
)

// health returns the reason of the condition Healthy, or "" if that is True or says nothing: a release that is being
// changed or removed, or has not been ready yet, is not expected to be well.
func (a *app) health() string {
	s := &a.Status
	healthy := s.Healthy()
	if healthy.Status == metav1.ConditionTrue || !a.isMember() || s.InFlight() || s.Delivery.Unhealthy != "" && !s.Delivery.WasReady {
		return ""
	}
	return healthy.Reason
}

func (a *app) unobserved() bool { return a.health() == appv1.ReasonUnobserved }

func (a *app) unhealthy() bool { return a.health() != "" && !a.unobserved() }

// noteHealth adds what Ready leaves unsaid.
func (a *app) noteHealth(shown *App) {
	if shown.Health = a.health(); shown.Health == "" {
		return
	}
	if a.Reason == appv1.ReasonDeployed || a.Reason == appv1.ReasonPaused {
		shown.State, shown.Since = shown.Health, a.Status.Healthy().LastTransitionTime.UTC()
	}
	if problem := a.Status.Healthy().Message; shown.State == shown.Health && a.cause != scheduler.CauseApproval && a.Reason != appv1.ReasonPaused {
		shown.Message = "version " + a.Status.Version + " is deployed, but " + problem
	} else if a.cause != scheduler.CauseObstacle {
		shown.Message += "; " + problem
	}
}

func (l *layer) degraded() bool { return l.State == priorityv1.LayerDegraded || l.Unhealthy > 0 }

// degradedBefore returns the first Degraded layer below an App that has failed or is unhealthy itself, or nil.
// What Strata refused to do has no cause below.
func (m *Model) degradedBefore(a *app) *layer {
	failed := a.cause == scheduler.CauseDelivery && a.Reason == appv1.ReasonFailed && a.Status.Delivery.Refusal.Reason == ""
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

// finding ends the chain at what the App's deployer found on the target, which the status of the layer that holds the
// App may not show yet.
func (t *trail) finding(a *app) {
	if held := a.Status.Delivery.Held; held != nil {
		b := blockerOf(held.Blocker)
		switch member := t.appOf(b); {
		case member != nil:
			t.end(member, cmp.Or(b.Detail, "it was found unfit on the cluster"))
			t.offerLook(member)
		case b.Kind == scheduler.BlockerResource:
			t.lack(cmp.Or(a.heldBy, a.layer), b)
		default:
			t.steps = append(t.steps, Step{Kind: KindLack, Name: b.Key.Name, Tone: ToneHeld, Message: b.Detail})
			if held.Layer == "" {
				t.offerSight(a)
			}
		}
		return
	}
	if id := a.Status.Delivery.ClusterID; id != "" && a.heldBy != nil {
		for _, member := range a.heldBy.apps {
			if other := member.Status.Delivery.ClusterID; other != "" && other != id && member.isMember() {
				t.end(member, "the cluster was replaced, and "+member.Name+" has yet to be found or installed on the one that "+a.Name+" sees")
				t.offerSight(member)
				return
			}
		}
	}
}

// end ends the chain at an App whose own status knows less than the message.
func (t *trail) end(a *app, message string) {
	t.steps = append(t.steps, Step{Kind: KindApp, Namespace: a.Namespace, Name: a.Name, State: string(a.Reason), Tone: ToneHeld, Message: message})
}

// remedyHealth offers what makes the root cause Healthy again.
func (t *trail) remedyHealth(a *app) {
	switch {
	case a.health() == appv1.ReasonUnobserved && a.cause != scheduler.CauseObstacle:
		t.offerSight(a)
	// Strata installs it again, and the App's cause says what that waits for.
	case a.health() == appv1.ReasonReleaseGone:
	case a.unhealthy(), a.cause == scheduler.CauseUnhealthy:
		t.offerLook(a)
		t.offerEdit("a deleted or edited object comes back only with a change of "+a.Name+"'s version or values. "+
			`To ignore an object, give it an entry in spec.healthChecks with current: "true"`, a)
	}
}

// offerLook cannot give a command for another cluster: the reader's flags, which lead to Strata's, are appended to it.
func (t *trail) offerLook(a *app) {
	const goesOn = "; Strata goes on by itself once it is ready"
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
		t.offer("if this lasts, bring the cluster back, correct its kubeconfig, or let that get, list and watch the release's objects",
			"kubectl edit secret %s -n %s", s.KubeConfigSecret, s.ClusterNamespace)
		return
	}
	t.offer("if this lasts, let the account that "+a.Name+" acts as get, list and watch the release's objects", "kubectl describe app %s -n %s", a.Name, a.Namespace)
}
