package scheduling

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/scheduler"
)

// The reasons of events that no condition has.
const (
	reasonOverridden  = "Overridden"
	reasonMaxWait     = "MaxWaitExceeded"
	reasonUnconfirmed = "CannotConfirm"
	reasonStable      = "LayerStable"
)

// announce emits the events for what a write has changed about an App.
func (c *Controller) announce(ctx context.Context, before, app *appv1.App, d *scheduler.Decision) {
	s := &app.Status
	if d.Action.Changes() {
		log.FromContext(ctx).Info("Admitted", "app", client.ObjectKeyFromObject(app), "layer", s.Layer, "revision", s.AdmittedRevision, "step", d.Message)
		if d.Overridden {
			c.Event(app, corev1.EventTypeWarning, reasonOverridden,
				fmt.Sprintf("revision %s goes ahead of what it would wait for, because of the annotation %s", s.AdmittedRevision, appv1.OverrideAnnotation))
		}
		if l := d.PastMaxWait; l != nil {
			c.Event(app, corev1.EventTypeWarning, reasonMaxWait,
				fmt.Sprintf("going ahead although layer %s is not stable: its maxWait of %s has passed", l.Name, l.Policy.MaxWait))
		}
	}

	if is := s.Ready(); needsEvent(&before.Status, s) || d.Action.Changes() {
		c.Event(app, eventType(appv1.Reason(is.Reason).IsTrouble()), is.Reason, is.Message)
	}
	for _, conditionType := range []string{appv1.ConditionUpgradePending, appv1.ConditionDependencyIgnored} {
		old, now := meta.FindStatusCondition(before.Status.Conditions, conditionType), meta.FindStatusCondition(s.Conditions, conditionType)
		if now != nil && (old == nil || old.Message != now.Message) {
			c.Event(app, eventType(conditionType == appv1.ConditionDependencyIgnored), conditionType, now.Message)
		}
	}
}

// needsEvent reports whether the Ready condition says something that no event has said.
func needsEvent(before, after *appv1.AppStatus) bool {
	was, is := before.Ready(), after.Ready()
	if appv1.Reason(is.Reason) == appv1.ReasonSettling {
		// The deployer emits this event for each change, but not for a new App: most are admitted at once.
		return before.Layer == ""
	}
	old, now := &before.WaitingFor, &after.WaitingFor
	if was.Reason != is.Reason || old.Cause != now.Cause || old.Layer != now.Layer || old.Platform != now.Platform {
		return true
	}
	// The Apps of a layer or a batch finish one by one, which is too often for an event each.
	return now.Layer == "" && !slices.Contains([]scheduler.Cause{scheduler.CauseBatch, scheduler.CauseTeardown}, scheduler.Cause(now.Cause)) &&
		!slices.Equal(old.Blockers, now.Blockers)
}

// announceUnconfirmed explains, on the Apps that would have gone ahead, why they have not.
func (c *Controller) announceUnconfirmed(p *pass, err error) {
	for i, app := range p.objects {
		if p.result.Apps[i].Action.Changes() {
			c.Event(app, corev1.EventTypeWarning, reasonUnconfirmed, fmt.Sprintf("waiting until the API server confirms that nothing holds the App: %v", err))
		}
	}
}

// announceLayers emits the events for what a write has changed about a cluster.
func (c *Controller) announceLayers(before, layers *priorityv1.ClusterLayers) {
	for _, layer := range layers.Status.Layers {
		var old priorityv1.LayerStatus
		if i := slices.IndexFunc(before.Status.Layers, func(l priorityv1.LayerStatus) bool { return l.Name == layer.Name }); i >= 0 {
			old = before.Status.Layers[i]
		}
		if layer.Expired && !old.Expired {
			c.Event(layers, corev1.EventTypeWarning, reasonMaxWait,
				fmt.Sprintf("layer %s is past its maxWait and holds nothing until it is next stable: %s", layer.Name, strings.Join(layer.Blockers, ", ")))
		}
		if layer.State == priorityv1.LayerStable && !layer.Clocks.LastStable.Equal(&old.Clocks.LastStable) {
			c.Event(layers, corev1.EventTypeNormal, reasonStable, fmt.Sprintf("layer %s is stable", layer.Name))
		}
	}
	for _, condition := range layers.Status.Conditions {
		if condition.Status == metav1.ConditionTrue && !meta.IsStatusConditionTrue(before.Status.Conditions, condition.Type) {
			c.Event(layers, eventType(condition.Type == priorityv1.ConditionStalled), condition.Type, condition.Message)
		}
	}
}

func eventType(warning bool) string {
	if warning {
		return corev1.EventTypeWarning
	}
	return corev1.EventTypeNormal
}
