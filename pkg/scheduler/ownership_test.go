package scheduler_test

import (
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

func TestDeadlocksOverAnObject(t *testing.T) {
	refuse := func(w *world, name, owner string) {
		other := w.app(owner)
		release := other.Spec.Namespace + "/" + other.Status.ReleaseName
		w.update(name, func(app *appv1.App) {
			app.Status.Delivery.Failure = "refused"
			app.Status.Delivery.Refusal = appv1.Refusal{Reason: appv1.RefusalNotOwned, Object: appv1.ObjectReference{Kind: "ConfigMap", Name: "shared"}, Release: release}
		})
		w.schedule()
	}
	expectDeadlock := func(w *world, text string) {
		w.Expect(w.condition(priorityv1.ConditionReady)).To(And(HaveField("Reason", priorityv1.ReasonDeadlock), HaveField("Message", ContainSubstring(text))))
	}
	cases{
		"there is one only once the owner has a change that is held": func(w *world) {
			w.up()
			w.edit("cni", version("2.0.0"))
			w.expectSettled("cni")
			refuse(w, "cni", "shop")
			w.Expect(w.condition(priorityv1.ConditionReady).Reason).NotTo(Equal(priorityv1.ReasonDeadlock))
			w.edit("shop", version("2.0.0"))
			w.pass(settle)
			expectDeadlock(w, "waits for layer core")
		},
		"two Apps of a layer swap objects": func(w *world) {
			w.add("dns", core)
			w.up()
			w.edit("cni dns", version("2.0.0"))
			w.expectSettled("cni dns")
			refuse(w, "cni", "dns")
			w.Expect(w.condition(priorityv1.ConditionReady).Reason).NotTo(Equal(priorityv1.ReasonDeadlock))
			refuse(w, "dns", "cni")
			expectDeadlock(w, "needs an object of")
		},
	}.run(t)
}
