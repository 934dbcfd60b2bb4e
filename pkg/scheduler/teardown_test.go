package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

func TestTeardown(t *testing.T) {
	cases{
		"goes last layer first, whatever the order of the deletions": func(w *world) {
			w.up()
			for _, name := range []string{"cni", "certs", "shop"} {
				w.delete(name)
				w.pass(settle - time.Microsecond)
				w.expectActed("")
			}
			w.expectSettled("shop")
			w.expectReason("cni", appv1.ReasonDeleting, "layer customer", "shop")
			w.remove("shop")
			w.expectActed("certs")
			w.remove("certs")
			w.expectActed("cni")
		},
		"only the last layer to go is spared the wait for its Pods": func(w *world) {
			w.up()
			w.delete("certs shop")
			w.expectSettled("shop")
			w.Expect(w.app("shop").Status.Admission.LastToGo).To(BeFalse())
			w.remove("shop")
			w.expectActed("certs")
			w.Expect(w.app("certs").Status.Admission.LastToGo).To(BeTrue())
			w.delete("cni")
			w.expectActed("")
			w.Expect(w.app("certs").Status.Admission.LastToGo).To(BeFalse())
		},
		"a deleted App is not said never to have existed, nor missed by a cluster that goes": func(w *world) {
			w.layer(core, "expect: {apps: [cni]}")
			w.up()
			w.delete("cni")
			w.expectSettled("cni")
			w.Expect(w.condition(priorityv1.ConditionReady).Message).To(HaveSuffix("cni (expected, but is being deleted)"))
			w.delete("certs shop")
			w.expectSettled("shop")
			w.Expect(w.condition(priorityv1.ConditionReady).Reason).To(Equal("Deleting"))
		},
		"bundles go first, and their children join the order": func(w *world) {
			w.add("apps", core, asBundle)
			w.up()
			w.delete("apps cni")
			w.expectSettled("apps")
			w.delete("certs")
			w.remove("apps")
			w.expectActed("")
			w.expectSettled("certs")
		},
		"waits neither for the gate nor for Apps that stay": func(w *world) {
			w.breakCore()
			w.delete("certs")
			w.expectSettled("certs")
		},
		"nor for a paused App, or one that others' finalizers keep": func(w *world) {
			w.up()
			w.delete("cni certs shop")
			w.update("shop", paused)
			w.update("certs", func(app *appv1.App) { app.Finalizers = []string{"example.com/other"} })
			w.expectSettled("cni")
		},
		"an orphan and an App that never had its release go at once, and uninstall nothing": func(w *world) {
			w.add("cni", core, func(app *appv1.App) { app.Spec.DeletionPolicy = appv1.DeletionOrphan })
			w.expectSettled("cni")
			w.add("shop", customer)
			w.delete("cni shop")
			w.expectActed("")
			w.Expect(w.app("cni").Status.Admission.Removal).To(Equal(appv1.RemovalHandOver))
			w.Expect(w.app("shop").Status.Admission.Removal).To(Equal(appv1.RemovalHandOver))
		},
	}.run(t)
}
