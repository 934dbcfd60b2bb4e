//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/view"
)

const (
	upgrade = "helm upgrade strata dist/strata-*.tgz --namespace strata-system --wait --timeout 2m "
	// The delays cover what follows a Pod's readiness: its endpoints, and kube-proxy's rules.
	shortDelays = "--set policies.overrides.core.stabilisationDelay=3s --set policies.overrides.defaults.stabilisationDelay=3s "
)

// stack returns the Apps of a cluster in the worst order, the last layer first.
func (c *cluster) stack() []app {
	return []app{
		{"shop", "acme", "shop", fmt.Sprintf("{dns: %s}", c.dns)},
		{"widgets", "default", "widgets", "{}"},
		{"dns", "core", "dns", fmt.Sprintf("{address: %s}", c.dns)},
		{"cni", "core", "cni", fmt.Sprintf("{install: %t}", !c.hasCNI)},
	}
}

// expectNoCNI waits for the node to say that it has no network.
func (c *cluster) expectNoCNI() {
	c.t.Helper()
	if !c.hasCNI {
		c.Eventually(func() string { return c.sh("kubectl get nodes -o jsonpath={..taints}") }).Should(ContainSubstring(corev1.TaintNodeNotReady))
	}
}

func installWithoutCNI(c *cluster) {
	c.expectNoCNI()
	c.sh("%s --set bootstrap.apiServer.port=%d --set dashboard.enabled=true --set policies.enabled=false --wait --timeout 2m",
		strings.Replace(c.documented("bootstrap.enabled=true"), "192.0.2.10", c.apiServer.Addr().String(), 1), c.apiServer.Port())
	c.sh("kubectl create namespace cni; kubectl label namespace cni pod-security.kubernetes.io/enforce=privileged")
}

func bootstrapWithoutPolicies(c *cluster) {
	failures := c.recordFailures()
	c.apply("1.0.0", c.stack()...)
	c.awaitUp()
	c.t.Log(failures.all())
	c.Expect(failures.all()).To(ContainElement(SatisfyAll(HavePrefix("shop: "), ContainSubstring("e2e.strata.dev"))))
}

func tearDown(c *cluster) {
	c.sh(upgrade + shortDelays + "--reuse-values --set policies.enabled=true; kubectl apply -f testdata/network.yaml")
	pods := c.recordPods()
	c.sh("kubectl delete apps --all -n %s --timeout %s", home, patience)
	c.expectOrder(pods, "shop 1.0.0 gone", "widgets 1.0.0 deleted", "widgets 1.0.0 gone", "dns 1.0.0 deleted", "dns 1.0.0 gone", "cni 1.0.0 deleted", "cni 1.0.0 gone")
	c.Expect(c.sh("kubectl get pods -A -l version -o name")).To(BeEmpty())
	c.Expect(c.sh("kubectl get crds,validatingwebhookconfigurations -o name")).NotTo(ContainSubstring("e2e"))
}

func bootstrapWithPolicies(c *cluster) {
	c.expectNoCNI()
	pods, failures := c.recordPods(), c.recordFailures()
	c.apply("1.0.0", c.stack()...)
	c.awaitUp()
	c.expectOrder(pods, "cni 1.0.0 ready", "dns 1.0.0 created", "dns 1.0.0 ready", "widgets 1.0.0 created", "widgets 1.0.0 ready", "shop 1.0.0 created", "shop 1.0.0 ready")
	c.Expect(pods.all()).NotTo(ContainElement(HaveSuffix("restarted")))
	c.Expect(failures.all()).To(BeEmpty())
	c.Expect(c.sh("kubectl logs deployment/shop -n shop")).To(MatchRegexp(`kubernetes.default.svc.cluster.local\s+Address`))
	c.sh("kubectl get widget shop -n shop")
}

func upgradeInOrder(c *cluster) {
	pods, failures := c.recordPods(), c.recordFailures()
	c.apply("2.0.0", slices.DeleteFunc(c.stack(), func(a app) bool { return a.name == "cni" })...)
	c.awaitUp()
	c.expectOrder(pods, "dns 2.0.0 ready", "widgets 2.0.0 created", "widgets 2.0.0 ready", "shop 2.0.0 created", "shop 2.0.0 ready")
	c.Expect(pods.all()).NotTo(ContainElement(HaveSuffix("restarted")))
	c.Expect(failures.all()).To(BeEmpty())
}

func loseCore(c *cluster) {
	const restart = "kubectl delete pods -n dns -l app=dns"
	c.sh(`kubectl patch configmap dns -n dns -p '{"data": {"Corefile": ".:1053 {\n misspelt\n}"}}'; ` + restart)
	c.Eventually(c.view).Should(HaveField("State", view.Degraded))

	pods := c.recordPods()
	c.apply("1.0.0", c.stack()[0])
	const cause = "is in CrashLoopBackOff: container main exited with code 1"
	c.Eventually(c.why).WithArguments("shop").Should(HaveField("Chain", HaveExactElements(
		HaveField("State", string(appv1.ReasonWaitingForLayer)),
		HaveField("Name", "core"),
		SatisfyAll(HaveField("Name", "dns"), HaveField("Message", ContainSubstring(cause))))))
	c.Expect(new(c.status("dns")).Healthy().Message).To(ContainSubstring(cause))
	c.Expect(c.try("strata wait in-cluster -n strata-system --timeout 0")).To(SatisfyAll(HaveField("Code", 1), HaveField("Stderr", ContainSubstring(cause))))
	c.follow(c.why("shop").Fixes, "kubectl logs", "misspelt")

	c.sh(`kubectl patch configmap dns -n dns -p '{"data": {"Corefile": ".:1053 {\n ready\n kubernetes cluster.local\n}"}}'; ` + restart)
	c.awaitUp()
	c.expectOrder(pods, "dns 2.0.0 ready", "shop 1.0.0 created", "shop 1.0.0 ready")
	c.Expect(pods.all()).NotTo(ContainElement("shop 1.0.0 restarted"))
	c.Expect(c.status("dns").Delivery.Diagnosis).To(BeZero())
}
