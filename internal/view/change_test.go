package view_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/internal/view/viewtest"
)

// staged has the cluster dev begin the upgrade that shop waits for.
func staged(w *World) {
	w.Policy("customer").Strategy.Stages = &[]priorityv1.Stage{{Clusters: []string{"dev"}, Soak: "1h"}}
	w.AddOn("dev", "dev-shop", "customer").Spec.Wait = new(false)
	upgrade(w, "dev-shop", "shop")
	w.Settle()
}

var changeCases = []whyCase{{
	name: "a soak", arrange: func(w *World) { staged(w); w.Deliver("dev-shop"); w.Pass(12 * time.Minute) },
	chain: "shop:Stage", fixes: []string{overrideUpgrade}, left: 48 * time.Minute,
}, {
	name: "an earlier stage that has failed", arrange: func(w *World) { staged(w); w.Fail("dev-shop", "boom") },
	chain: "shop:Stage > dev-shop:Delivery", customer: "shop:Stage",
	fixes: []string{"kubectl edit app dev-shop -n org", `kubectl patch app dev-shop -n org --type=merge -p '{"spec":{"version":"1.0.0"}}'`, overrideUpgrade},
}, {
	name: "an earlier stage that is paused",
	arrange: func(w *World) {
		staged(w)
		w.Deliver("dev-shop")
		w.Layers[Key("dev")].Annotations = map[string]string{appv1.PausedAnnotation: "true"}
		w.Settle()
	},
	chain: "shop:Stage > dev-shop", customer: "shop:Stage", fixes: []string{"strata resume dev -n org", overrideUpgrade},
}, {
	name: "a rollback",
	arrange: func(w *World) {
		w.Policy("core").OnFailure = appv1.OnFailureRollback
		upgrade(w, "cni", "shop")
		w.Settle()
		w.Fail("cni", "boom")
		w.Deliver("cni")
	},
	chain: "shop:Layer > layer core > cni:RolledBack",
	fixes: []string{editCNI, redeployCNI, `kubectl patch app cni -n org --type=merge -p '{"spec":{"version":"1.0.0"}}'`, overrideUpgrade},
}}

func TestWhySaysThatATurnProvesNothing(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	w.Policy("customer").Strategy.Clusters = new(intstr.FromInt32(1))
	w.AddOn("dev", "dev-shop", "customer")
	upgrade(w, "dev-shop", "shop")
	w.Settle()
	g.Expect(why(g, w.Model(), "shop").Warnings).To(ConsistOf(ContainSubstring("strategy.clusters only limits")))
}
