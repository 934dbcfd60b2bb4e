package view

import (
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

func (t *trail) remedyUnwritten(b scheduler.Blocker) {
	if b.Reason.IsTrouble() {
		t.offer("mend what the message names; Strata then goes on by itself. To see every cluster's problems", "kubectl describe appsets")
	}
}
