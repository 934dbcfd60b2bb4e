package view

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/scheduler"
)

// offerInAppSet offers the edit of an App's AppSet, if it has one that would undo an edit of the App.
func (t *trail) offerInAppSet(effect string, a *app) bool {
	set := a.Labels[priorityv1.AppSetLabel]
	if set == "" || a.isHelmRelease() || a.DeletionTimestamp != nil || a.Annotations[priorityv1.AppSetLeftAnnotation] != "" {
		return false
	}
	t.offer(effect+". Its AppSet keeps its spec: change the entry for all clusters, or add an override for this one", "kubectl edit appset %s", set)
	return true
}

// Unwritten says what keeps an AppSet's App from existing, if a layer waits for that App. The key may lack its namespace.
func (m *Model) Unwritten(app types.NamespacedName) string {
	for _, stored := range m.objects.ClusterLayers {
		for i := range stored.Status.Layers {
			for _, b := range stored.Status.Layers[i].WaitingFor {
				if b.Kind == string(scheduler.BlockerUnwritten) && b.Name == app.Name && b.Namespace == cmp.Or(app.Namespace, b.Namespace) {
					return b.Detail
				}
			}
		}
	}
	return ""
}

func (t *trail) remedyUnwritten(b scheduler.Blocker) {
	if b.Reason.IsTrouble() {
		t.offer("mend what the message names; Strata then goes on by itself. To see every cluster's problems", "kubectl describe appsets")
	}
}
