//go:build e2e

package e2e

import (
	"strings"

	. "github.com/onsi/gomega"

	"strata.dev/strata/internal/view"
)

const controllerPods = "pods -n strata-system -l app.kubernetes.io/component=controller"

// pair is two Apps in two layers that need nothing but a network.
var pair = []app{{"second", "acme", "faulty", "{}"}, {"first", "core", "faulty", "{}"}}

func loseWebhook(c *cluster) {
	const change = upgrade + "--reuse-values --set logLevel=debug"
	running := c.sh("kubectl get %s -o name", controllerPods)
	c.sh("kubectl label namespace %s webhook=down", home)
	c.Expect(c.try(change)).To(SatisfyAll(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("down.e2e.strata.dev"))))
	c.Expect(c.sh("kubectl get %s -o name", controllerPods)).To(Equal(running))
	c.awaitUp()

	// The Pod can be lost all the same, as to a drain.
	c.sh("kubectl delete %s", controllerPods)
	shown := c.view()
	c.Expect(shown).To(SatisfyAll(HaveField("State", view.Unobserved), HaveField("Message", ContainSubstring("Strata is not running"))))
	c.Expect(c.try("strata wait in-cluster -n strata-system --timeout 0")).To(HaveField("Code", 1))
	c.follow(shown.Fixes, "kubectl describe", "down.e2e.strata.dev")

	before := c.releases(c.stack()...)
	c.sh("kubectl label namespace %s webhook-; %s", home, change)
	c.awaitUp()
	c.Expect(c.releases(c.stack()...)).To(Equal(before))
}

// uninstall runs the documented commands, and fails if they change the Apps' releases.
func (c *cluster) uninstall(withHelm bool, apps ...app) {
	c.t.Helper()
	script := c.documented("helm uninstall")
	if !withHelm {
		from, to := strings.Index(script, "helm uninstall"), strings.Index(script, "# or: ")
		script = script[:from] + script[to+len("# or: "):]
	}
	before := c.releases(apps...)
	c.sh("%s\nkubectl wait --for=delete pods -n %s -l app.kubernetes.io/name=strata --timeout %s", script, home, patience)
	c.Expect(c.releases(apps...)).To(Equal(before))
}

func removeStrata(c *cluster) { c.uninstall(true, c.stack()...) }

func upgradeStrata(c *cluster) {
	c.sh(`kubectl label namespace %s --overwrite pod-security.kubernetes.io/enforce=restricted
		helm install strata released/strata-*.tgz --namespace strata-system %s`, home, shortDelays)
	c.apply("1.0.0", pair...)
	c.awaitUp()
	before := c.releases(pair...)

	c.sh("%s", c.documented("helm show crds"))
	c.sh(upgrade + shortDelays + "--set split=true --set dashboard.enabled=true")
	c.Eventually(func() []string {
		return strings.Fields(c.sh(`kubectl get pods -n %s -o jsonpath='{range .items[*]}{.spec.serviceAccountName}={.spec.containers[0].image} {end}'`, home))
	}).Should(ConsistOf(HavePrefix("strata-scheduler=localhost/strata:"), HavePrefix("strata-deployer=localhost/strata:"), HavePrefix("strata-dashboard=")))
	// Only the new deployer writes this condition.
	c.sh("kubectl wait --for=condition=Healthy apps --all -n %s --timeout %s", home, patience)
	c.awaitUp()
	c.Expect(c.releases(pair...)).To(Equal(before))

	pods := c.recordPods()
	c.apply("2.0.0", pair...)
	c.expectOrder(pods, "first 2.0.0 ready", "second 2.0.0 created", "second 2.0.0 ready", "second 1.0.0 gone")
	c.awaitUp()
	c.uninstall(true, pair...)
}

func installAsDocumented(c *cluster) {
	// The Apps adopt the releases that the last step has left, so that no delay is served.
	c.sh("kubectl delete namespace %s; %s", home, c.documented("--create-namespace"))
	c.apply("2.0.0", pair[0])
	c.awaitUp()
	c.uninstall(true, pair[0])

	c.sh("kubectl create namespace team-a; kubectl create namespace team-b; %s --wait", c.documented("watchNamespaces"))
	c.uninstall(true)

	c.sh("%s", c.documented("dist/policies.yaml"))
	c.apply("1.0.0", pair[0])
	c.awaitUp()
	c.Eventually(func() string { return c.sh("kubectl get pods -n second -o jsonpath={..labels.version}") }).Should(Equal("1.0.0"))
	c.uninstall(false, pair[0])
}
