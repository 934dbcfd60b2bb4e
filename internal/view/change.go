package view

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/scheduler"
)

// standsIn reports whether the App's running release stands in for a change that waits.
func (a *app) standsIn() bool {
	return a.cause == scheduler.CauseApproval || a.cause == scheduler.CauseStage || a.cause == scheduler.CauseWindow
}

// pendingChange says what that change waits for, or returns "".
func (a *app) pendingChange() string {
	stored := meta.FindStatusCondition(a.Status.Conditions, appv1.ConditionUpgradePending)
	switch {
	case !a.standsIn() || a.Status.Resolution.Chart == nil:
	case a.cause == scheduler.CauseApproval:
		return "a change (" + PendingChange(&a.Status) + ") awaits approval"
	case a.pending != "":
		return "a change (" + PendingChange(&a.Status) + ") " + a.pending
	case stored != nil:
		return stored.Message
	}
	return ""
}

// pausedStage ends the chain at an App of an earlier stage that has nothing to change, and is paused.
func (t *trail) pausedStage(a *app) {
	t.app(a, "")
	t.root().Tone, t.root().Message = ToneHeld, "it is paused, which holds later stages"
	paused := *a
	switch {
	case a.pause().Holds(t.m.now):
		paused.cause = scheduler.CausePausedApp
	case a.layer.cluster.stored.Paused():
		paused.cause = scheduler.CausePausedCluster
	default:
		paused.cause = scheduler.CausePausedPolicy
	}
	t.remedy(&paused)
}

func (t *trail) remedyWindow(a *app) {
	for _, window := range a.waitingFor.Blockers {
		effect := "correct or open the window"
		if a.waitingFor.Until != nil {
			effect = "the change starts by itself when the window opens. To open it sooner"
		}
		t.offer(effect, "kubectl edit changewindow %s", window.Name)
	}
}

func (t *trail) remedyRollback(a *app) {
	t.offerEdit("correct the version or the values; another revision is tried by itself", a)
	if !a.Status.InFlight() {
		t.offerRedeploy("or, if the cause lay elsewhere, try the same revision again", a)
	}
	if chart := a.Status.Admission.Chart; chart != nil && a.Status.RolledBack != nil && chart.Version != a.Status.RolledBack.Version {
		t.offerPatch("or stay at version "+chart.Version+", which frees the layer", a, "version", chart.Version)
	}
}

func (t *trail) offerRedeploy(effect string, a *app) {
	t.offer(effect, "strata redeploy %s -n %s", a.Name, a.Namespace)
}

// changeWarnings tells of drift, and that a turn is no stage.
func (t *trail) changeWarnings(a *app) (messages []string) {
	if drifted := a.Status.Drifted(); drifted.Status == metav1.ConditionUnknown {
		messages = append(messages, "drift cannot be checked: "+drifted.Message)
	} else if drifted.Status == metav1.ConditionTrue {
		if messages = append(messages, drifted.Message); a.cause == scheduler.NoCause {
			t.offerRedeploy("apply the release again", a)
		}
	}
	if a.cause == scheduler.CauseTurn && a.layer.policy != nil && !a.layer.policy.Staged {
		messages = append(messages, "strategy.clusters only limits how many clusters upgrade at once. "+
			"It does not prove that another cluster has run this version: strategy.stages does")
	}
	return messages
}
