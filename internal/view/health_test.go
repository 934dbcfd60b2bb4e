package view_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/view"
	. "strata.dev/strata/internal/view/viewtest"
)

const (
	noPods       = "DaemonSet cni is not ready: Ready: 0/3"
	describeCNI  = "kubectl describe app cni -n org"
	describeShop = "kubectl describe app shop -n org"
	editSecret   = "kubectl edit secret prod-kubeconfig -n org"
)

func fallIll(w *World, name string) {
	w.SetHealth(name, appv1.ReasonUnhealthy, noPods)
	w.Settle()
}

func withHold(hold appv1.Hold) func(*World) {
	return func(w *World) { upgrade(w, "shop"); w.App("shop").Status.Delivery.Held = &hold; w.Settle() }
}

func removeHolder(w *World) { w.Settle(); w.Delete("cni"); w.Settle() }

var healthCases = []whyCase{{
	name: "core is degraded", arrange: func(w *World) { upgrade(w, "shop"); fallIll(w, "cni") },
	chain: "shop:Layer > layer core > cni:Unhealthy", fixes: []string{describeCNI, redeployCNI, editCNI, overrideUpgrade},
}, {
	name: "the fix of core awaits approval",
	arrange: func(w *World) {
		w.App("cni").Spec.AutoUpgrade = new(false)
		upgrade(w, "cni", "shop")
		fallIll(w, "cni")
	},
	chain: "shop:Layer > layer core > cni:Approval",
	fixes: []string{describeCNI, redeployCNI, editCNI, "strata approve cni -n org --revision rev-2.0.0", overrideUpgrade},
}, {
	name: "the App is unhealthy itself", arrange: func(w *World) { w.RollOut(); fallIll(w, "shop") },
	chain: "shop:Unhealthy", fixes: []string{describeShop, redeployShop, editShop},
}, {
	name: "it is unhealthy above a degraded layer", arrange: func(w *World) { w.RollOut(); fallIll(w, "shop"); fallIll(w, "cni") },
	chain: "shop:Unhealthy > layer core > cni:Unhealthy", fixes: []string{describeCNI, redeployCNI, editCNI},
}, {
	name:    "it fails above a degraded layer",
	arrange: func(w *World) { upgrade(w, "shop"); w.Settle(); w.Fail("shop", "boom"); fallIll(w, "cni") },
	chain:   "shop:Delivery > layer core > cni:Unhealthy", fixes: []string{describeCNI, redeployCNI, editCNI},
}, {
	name:    "it cannot be seen",
	arrange: func(w *World) { w.RollOut(); w.SetHealth("shop", appv1.ReasonUnobserved, "no answer"); w.Settle() },
	chain:   "shop", fixes: []string{editSecret},
}, {
	name:    "its deployer found core unfit",
	arrange: withHold(appv1.Hold{Layer: "core", Blocker: appv1.Blocker{Kind: "App", Namespace: "org", Name: "cni", Detail: noPods}}),
	chain:   "shop:Layer > layer core > cni", fixes: []string{describeCNI, overrideUpgrade},
}, {
	name: "its deployer could not read core", arrange: withHold(appv1.Hold{Blocker: appv1.Blocker{Kind: "App", Detail: "its Apps cannot be listed"}}),
	chain: "shop:Layer > layer core > outstanding", fixes: []string{checkController, overrideUpgrade},
}, {
	name: "the cluster was replaced",
	arrange: func(w *World) {
		upgrade(w, "shop")
		w.App("cni").Status.Delivery.ClusterID, w.App("shop").Status.Delivery.ClusterID = "old", "new"
		w.Settle()
	},
	chain: "shop:Layer > layer core > cni", fixes: []string{checkController, overrideUpgrade},
}, {
	name: "an expected resource is not ready",
	arrange: func(w *World) {
		w.Policy("core").Expect.Resources = []appv1.Resource{{APIVersion: "cert-manager.io/v1", Kind: "ClusterIssuer", Name: "acme"}}
		w.RollOut()
		s := &w.App("cni").Status
		s.Delivery.Expected = []appv1.ExpectedResource{{Expectation: s.Expectations[0], Problem: "does not exist"}}
		w.Settle()
	},
	chain: "shop:Layer > layer core > ClusterIssuer acme", fixes: []string{"kubectl edit apppriority core", overrideInstall},
	customerFixes: []string{"kubectl describe clusterlayers prod -n org", overrideInstall},
}, {
	name: "the member that held core is being deleted", arrange: removeHolder,
	chain: "shop:Layer > layer core > cni:Delivery", fixes: []string{overrideInstall},
}, {
	name: "it has just gone", arrange: func(w *World) { removeHolder(w); w.Apps = w.Apps[1:]; w.Schedule() },
	chain: "shop:Layer > layer core > outstanding", fixes: []string{overrideInstall}, left: 2 * time.Second,
}}

func TestIllHealthIsNeverUp(t *testing.T) {
	for _, tc := range []struct {
		name    string
		arrange func(w *World)
		state   view.State
		gist    string
	}{
		{"core", func(w *World) { fallIll(w, "cni") }, view.Degraded, "cni: " + noPods},
		{"the last layer", func(w *World) { fallIll(w, "shop") }, view.Degraded, "shop: " + noPods},
		{"a gate that has lapsed", func(w *World) { w.Policy("core").Gate = priorityv1.GateBootstrap; fallIll(w, "cni") }, view.Degraded, "cni: " + noPods},
		{"before the scheduler has said so", func(w *World) { w.SetHealth("cni", appv1.ReasonUnhealthy, noPods) }, view.Degraded, "cni: " + noPods},
		{"stalled", func(w *World) { w.Ask("shop", "2.0.0"); fallIll(w, "cni"); w.Pass(time.Hour) }, view.Degraded, "cni: " + noPods},
		{"after a failure", func(w *World) { w.Ask("cni", "2.0.0"); fallIll(w, "shop"); w.Fail("cni", "boom") }, view.Stuck, "cni: boom"},
		{"out of sight", func(w *World) { w.SetHealth("cni", appv1.ReasonUnobserved, "no answer"); w.Settle() }, view.Unobserved, "no answer"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g, w := NewWithT(t), twoApps()
			w.RollOut()
			tc.arrange(w)
			for _, m := range []*view.Model{w.Model(), w.CustomerModel()} {
				c := cluster(g, m)
				g.Expect(c).To(And(HaveField("State", tc.state), HaveField("Ready", false)))
				g.Expect(c.Gist()).To(HaveSuffix(tc.gist))
			}
		})
	}
}

func TestATenantsIllHealthShowsOnItsAppAlone(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	cni := w.App("cni")
	cni.Namespace, cni.Spec.KubeConfig.Secret = w.Settings.Namespace, &appv1.Reference{Namespace: Namespace, Name: kubeConfig.Name}
	w.RollOut()
	fallIll(w, "shop")
	for _, m := range []*view.Model{w.Model(), w.CustomerModel()} {
		g.Expect(cluster(g, m)).To(And(HaveField("State", view.Up), HaveField("Ready", true), HaveField("Apps", int32(2))))
		g.Expect(why(g, m, "shop").Unhealthy).To(BeTrue())
	}
}

func TestAPodThatIsLostDuringTheDelayIsNamed(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	w.Policy("core").StabilisationDelay = "30s"
	w.RollOut()
	d := &w.App("cni").Status.Delivery
	d.Unhealthy, d.WasReady = "DaemonSet cni is not ready: Ready: 2/3", true
	w.Schedule()
	for _, m := range []*view.Model{w.Model(), w.CustomerModel()} {
		g.Expect(why(g, m, "shop").Chain).To(ContainElement(HaveField("Message", ContainSubstring("Ready: 2/3"))))
		g.Expect(why(g, m, "cni").Unhealthy).To(BeFalse())
		g.Expect(cluster(g, m).State).To(Equal(view.Progressing))
	}
}
