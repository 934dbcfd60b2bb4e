package scenarios

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/pkg/policy"
)

// expectOutput waits until a strata command exits so, and prints each of the texts.
func expectOutput(s *Scenario, args []string, code int, texts ...string) {
	s.T.Helper()
	s.Eventually(func(g Gomega) {
		result := s.Strata(args...)
		for _, text := range texts {
			g.Expect(result.Stdout + result.Stderr).To(ContainSubstring(text))
		}
		g.Expect(result.Code).To(Equal(code))
	}).WithPolling(Settle).Should(Succeed())
}

func expectMetrics(s *Scenario, lines ...string) {
	s.T.Helper()
	for _, line := range lines {
		s.Eventually(s.Controller.Metrics).WithArguments(s.Context()).WithPolling(Settle).Should(ContainSubstring("\n" + line + "\n"))
	}
}

// troubleSeries is a line of a scrape that the alerts about clusters read.
func troubleSeries(s *Scenario, trouble string, on *Target, layer, app, reason string) string {
	return fmt.Sprintf(`strata_cluster_trouble{layer=%q,root_app=%q,root_namespace=%q,root_reason=%q,target_cluster=%q,target_namespace=%q,trouble=%q} 1`,
		layer, on.AppName(app), s.Namespace, reason, on.ClusterName, s.Namespace, trouble)
}

// expectNoTrouble waits until the scheduler reports on trouble, and has none.
func expectNoTrouble(s *Scenario) {
	s.T.Helper()
	s.Eventually(s.Controller.Metrics).WithArguments(s.Context()).WithPolling(Settle).Should(
		And(ContainSubstring("\nstrata_cluster_troubles_omitted{"), Not(ContainSubstring("\nstrata_cluster_trouble{"))))
}

func TestADegradedClusterShowsInEveryView(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitUp()
		customer := newViewer(s, "customer")
		letView(s, "customer", customer)
		s.Crash("cni")
		s.AwaitLayer(Core, priorityv1.LayerDegraded)
		s.Edit("shop", Version("2.0.0"))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni", "unhealthy")

		const object = "Deployment cni has 0 of 1 Pods"
		for _, reader := range []string{s.Management.KubeconfigPath, kubeconfigFile(s, customer)} {
			as := func(args ...string) []string { return append(args, "--kubeconfig", reader) }
			expectOutput(s, as("status"), 0, "1 degraded", object)
			expectOutput(s, as("status", s.ClusterName), 0, "✗ Degraded", "Root cause: ✗ "+s.AppName("cni")+"  Unhealthy", object)
			expectOutput(s, as("status", s.ClusterName, "-o", "json"), 0, `"state": "Degraded"`, `"ready": false`, `"health": "Unhealthy"`)
			expectOutput(s, as("wait", s.ClusterName, "--timeout=0"), 1, "is not up: "+s.AppName("cni")+": "+object)
			expectOutput(s, as("why", s.AppName("cni")), 0, object, "spec.healthChecks")
			expectOutput(s, as("why", s.AppName("shop")), 0, "layer "+s.LayerName(Core)+"  Degraded", object, "strata override")
		}
		unhealthy := `strata_apps_unhealthy{layer="` + s.LayerName(Core) + `"}`
		expectMetrics(s, "strata_clusters_degraded 1", unhealthy+" 1", `strata_clusters{ready="true"} 0`,
			troubleSeries(s, "Degraded", s.Target, s.LayerName(Core), "cni", "Unhealthy"), troubleSeries(s, "Stalled", s.Target, s.LayerName(Core), "cni", "Unhealthy"))

		s.Recover("cni")
		mustRun(s, "wait", s.ClusterName)
		mustRun(s, "why", s.AppName("cni"))
		expectMetrics(s, "strata_clusters_degraded 0", unhealthy+" 0")
		expectNoTrouble(s)
	}, Only(appv1.BackendHelm), OwnController("--stall-after=1s"))
}

func TestAClusterThatCannotBeSeenIsNotUp(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		far, proxy := s.NewProxiedTarget("far")
		s.Create(far.App("shop", Customer))
		far.AwaitUp()
		proxy.SetFault(localcluster.Down)
		expectOutput(s, []string{"wait", far.ClusterName, "--timeout=0"}, 1, "! Unobserved", "kubectl edit secret")
		expectMetrics(s, "strata_clusters_unobserved 1", "strata_clusters_degraded 0", troubleSeries(s, "Unobserved", far, policy.Unassigned, "shop", "Unobserved"))

		proxy.SetFault(localcluster.Healthy)
		mustRun(s, "wait", far.ClusterName)
		expectMetrics(s, "strata_clusters_unobserved 0")
		expectNoTrouble(s)
	}, Only(appv1.BackendHelm), OwnController())
}

func TestDashboardShowsADegradedCluster(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		page, _ := openDashboard(s)
		s.StandardLayers()
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitUp()
		s.Crash("cni")

		link := `document.querySelector('a[href$="/` + s.ClusterName + `"]')`
		s.Eventually(page.Eval).WithArguments(link + `?.closest("tr").innerText`).Should(
			And(ContainSubstring("Degraded"), ContainSubstring("1 unhealthy"), ContainSubstring("Deployment cni has 0 of 1 Pods")))
		s.Expect(page.Eval(link + ".click()")).Error().NotTo(HaveOccurred())
		s.Eventually(page.Eval).WithArguments(`document.querySelector("#timeline td.trouble")?.parentNode.innerText`).Should(
			And(ContainSubstring("Unhealthy"), ContainSubstring("Deployment cni has 0 of 1 Pods")))
		s.Expect(page.Errors()).To(BeEmpty())
	}, Only(appv1.BackendHelm))
}

func TestAPolicySaysThatItCannotBeRead(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		checking := func(current string) PolicyOption {
			return func(spec *priorityv1.AppPrioritySpec) {
				spec.HealthChecks = []appv1.HealthCheck{{APIVersion: "v1", Kind: "Pod", Current: current}}
			}
		}
		s.StandardLayers(checking("status.phase =="))
		core := &priorityv1.AppPriority{ObjectMeta: metav1.ObjectMeta{Name: s.LayerName(Core)}}
		ready := func() *metav1.Condition {
			s.Must(s.Management.Client.Get(s.Context(), client.ObjectKeyFromObject(core), core))
			return meta.FindStatusCondition(core.Status.Conditions, priorityv1.ConditionReady)
		}
		s.Eventually(ready).ShouldNot(BeNil())
		s.Expect(ready()).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Message", MatchRegexp(`healthChecks\[0\]\.current.*\b16\b`))))
		s.Eventually(func() string {
			return s.Kubectl("get", "events", "-n", "default", "--field-selector", "type=Warning,involvedObject.name="+core.Name).Stdout
		}).WithPolling(Settle).Should(ContainSubstring("healthChecks[0].current"))

		// A new scheduler finds nothing to say.
		var before int
		s.CrashController(func() { before = len(s.Writes()) })
		s.Create(s.App("shop", Customer))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "healthChecks[0].current")
		s.Expect(s.Writes()[before:]).NotTo(ContainElement(HaveField("URI", ContainSubstring("/apppriorities/"))))

		s.EditPolicy(Core, checking("true"))
		s.Eventually(ready).Should(BeNil())
		s.AwaitDeployed("shop")
	}, Only(appv1.BackendHelm), OwnCluster())
}
