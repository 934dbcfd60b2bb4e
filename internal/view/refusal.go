package view

import (
	"slices"
	"strings"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// remedyRefusal offers what ends the failure of a delivery.
func (t *trail) remedyRefusal(a *app) {
	refusal := a.Status.Delivery.Refusal
	object := refusal.Object.Kind + " " + refusal.Object.Name
	switch refusal.Reason {
	case appv1.RefusalNotOwned:
		effect := "take " + object + " over, and whatever else of the chart exists already"
		if refusal.Release != "" {
			effect += "; the release " + refusal.Release + " then no longer deletes it"
		}
		t.offerSpec(effect, a, `{"takeOwnership":true}`)
	case appv1.RefusalImmutable:
		t.offerSpec("have "+object+" deleted and created again, which interrupts it", a, `{"upgrade":{"recreate":true}}`)
	case appv1.RefusalIrreplaceable:
		t.offerEdit("undo the change to "+object+", which holds data and is never replaced", a)
	case appv1.RefusalClusterValues:
		t.offerSpec("leave "+object+" out of the values of "+a.Name, a, `{"clusterValues":false}`)
	default:
		t.offerEdit("Strata keeps retrying. If the version or the values are at fault, correct them", a)
	}
}

// remedyWarnings returns the messages of the App's warnings, and offers the fields that end them.
func (t *trail) remedyWarnings(a *app) (messages []string) {
	var crds []string
	for _, w := range slices.Concat(a.Status.Resolution.Warnings, a.Status.Delivery.Warnings) {
		if messages = append(messages, w.Message); w.Reason == appv1.WarningCRDNotApplied {
			crds = append(crds, w.Object.Name)
		}
	}
	if len(crds) > 0 && !a.Spec.TakeOwnership && !a.Spec.Install.SkipCRDs {
		t.offerSpec("only if "+a.Name+" needs its chart's CRDs, have its next change replace "+strings.Join(crds, ", ")+
			"; their objects then lose the fields that the chart's lack", a, `{"takeOwnership":true}`)
	}
	return messages
}
