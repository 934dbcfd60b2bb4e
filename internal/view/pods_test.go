package view_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/view"
	. "strata.dev/strata/internal/view/viewtest"
)

const (
	describePod = "kubectl describe pod p-1 -n ns --kubeconfig KUBECONFIG"
	podLogs     = "kubectl logs p-1 -n ns -c main --kubeconfig KUBECONFIG"
	revertShop  = `kubectl patch app shop -n org --type=merge -p '{"spec":{"version":"1.0.0"}}'`
)

func diagnose(w *World, app, pod string, reason appv1.DiagnosisReason) {
	w.App(app).Status.Delivery.Diagnosis = appv1.Diagnosis{
		Reason: reason, Message: "Pod " + pod + " is unwell", Object: appv1.ObjectReference{Kind: "Pod", Namespace: "ns", Name: pod}, Container: "main",
	}
	w.Schedule()
}

// upgradeWith is a case in which the upgrade of shop waits for a Pod.
func upgradeWith(reason appv1.DiagnosisReason, fixes ...string) whyCase {
	return whyCase{name: string(reason), chain: "shop:Delivery", fixes: fixes, arrange: func(w *World) {
		upgrade(w, "shop")
		w.Settle()
		diagnose(w, "shop", "p-1", reason)
	}}
}

var podCases = []whyCase{
	upgradeWith(appv1.DiagnosisImagePull, describePod, editShop, revertShop),
	upgradeWith(appv1.DiagnosisCrashLoop, podLogs, editShop, revertShop),
	upgradeWith(appv1.DiagnosisUnschedulable, describePod, editShop),
	upgradeWith(appv1.DiagnosisSandbox, describePod, revertShop),
	upgradeWith(appv1.DiagnosisOutdated, "kubectl delete pod p-1 -n ns --kubeconfig KUBECONFIG"),
	upgradeWith(appv1.DiagnosisNotReady, podLogs),
	upgradeWith(appv1.DiagnosisForbidden, describePod),
	upgradeWith("ReasonOfALaterKubelet", describePod, editShop, revertShop),
	{
		name: "a running App crashes", arrange: func(w *World) { w.RollOut(); fallIll(w, "shop"); diagnose(w, "shop", "p-1", appv1.DiagnosisCrashLoop) },
		chain: "shop:Unhealthy", fixes: []string{podLogs},
	},
	{
		name: "a Pod crashes above a degraded layer", chain: "shop:Delivery > layer core > cni:Unhealthy", fixes: []string{describeCNI, redeployCNI, editCNI},
		arrange: func(w *World) { upgradeWith(appv1.DiagnosisCrashLoop).arrange(w); fallIll(w, "cni") },
	},
	{
		name: "a refusal comes before the Pods", chain: "shop:Delivery",
		fixes: []string{`kubectl patch app shop -n org --type=merge -p '{"spec":{"takeOwnership":true}}'`, revertShop},
		arrange: func(w *World) {
			upgradeWith(appv1.DiagnosisCrashLoop).arrange(w)
			w.App("shop").Status.Delivery.Refusal.Reason = appv1.RefusalNotOwned
			w.Fail("shop", "exists")
		},
	},
}

func TestAPodsFaultNeedsHelpBeforeTheTimeout(t *testing.T) {
	g := NewWithT(t)
	for reason, state := range map[appv1.DiagnosisReason]view.State{
		appv1.DiagnosisCrashLoop: view.Stuck, appv1.DiagnosisUnschedulable: view.Waiting, appv1.DiagnosisNotReady: view.Progressing,
	} {
		w := twoApps()
		upgradeWith(reason).arrange(w)
		shown := cluster(g, w.Model())
		g.Expect(shown.State).To(Equal(state), reason)
		g.Expect(shown.Gist()).To(HaveSuffix("Pod p-1 is unwell"), reason)
	}
}

func TestOnlyACommandForStratasClusterGetsTheReadersFlags(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	upgradeWith(appv1.DiagnosisCrashLoop).arrange(w)
	adapted := func() []string {
		fixes := why(g, w.Model(), "shop").Fixes
		view.Shell{Flags: " --context management"}.Adapt(fixes)
		return commandsOf(fixes)[:2]
	}
	g.Expect(adapted()).To(Equal([]string{podLogs, editShop + " --context management"}))

	w.App("shop").Spec.KubeConfig.InCluster, w.App("shop").Status.Delivery.Diagnosis.Container = true, "$(reboot)"
	g.Expect(adapted()[0]).To(Equal("kubectl logs p-1 -n ns -c '$(reboot)' --context management"))
}

func TestClustersWithOneFaultAreAlikeWhateverTheirPodsNames(t *testing.T) {
	w := New()
	w.AddOn("east", "east-cni", "core")
	w.AddOn("west", "west-cni", "core")
	w.Settle()
	diagnose(w, "east-cni", "cni-abcde", appv1.DiagnosisCrashLoop)
	diagnose(w, "west-cni", "cni-vwxyz", appv1.DiagnosisCrashLoop)
	NewWithT(t).Expect(w.Model().Fleet("").Alike()).To(HaveExactElements(HaveLen(2)))
}

func TestAClusterIsNotUpWhileItsControllerIsDown(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	w.Settings.LeaderElect, w.App("shop").Labels[appv1.ShardLabel] = true, "a"
	w.RollOut()
	without := func(lease string) *view.Model {
		objects := w.Objects()
		objects.Vacant = map[types.NamespacedName]bool{{Namespace: "strata", Name: lease}: true}
		return view.New(objects, w.Now)
	}
	for _, lease := range []string{"strata-scheduler", "strata-deployer", "strata-deployer-a"} {
		g.Expect(cluster(g, without(lease))).To(And(HaveField("State", view.Unobserved), HaveField("Ready", false), HaveField("Gist()", ContainSubstring(lease))))
		g.Expect(why(g, without(lease), "shop").Warnings).To(ConsistOf(HavePrefix("Strata is not running")))
	}
	g.Expect(cluster(g, without("strata-deployer-b")).State).To(Equal(view.Up))
}

func TestAMistypedAppGetsTheCloseNames(t *testing.T) {
	w := New()
	for _, name := range []string{"prod-cilium", "prod-coredns", "prod-shop", "prod-shops", "test-shop"} {
		w.Add(name, "core")
	}
	w.App("test-shop").Namespace = "a-team"
	for typed, hint := range map[string]string{
		"prod-cilum": "did you mean prod-cilium?",
		"Prod-Shop":  "did you mean prod-shop or prod-shops?",
		"shop":       "did you mean prod-shop or prod-shops or a-team/test-shop?",
		"database":   "",
	} {
		NewWithT(t).Expect(w.Model().DidYouMean(Key(typed))).To(Equal(hint), typed)
	}
}
