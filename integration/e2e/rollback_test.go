//go:build e2e

package e2e

import (
	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

func rollBack(c *cluster) {
	agent, shop := app{"agent", "core", "faulty", "{}"}, c.stack()[0]
	c.apply("1.0.0", agent)
	c.sh(`kubectl patch app agent -n %s --type=merge -p '{"spec": {"onFailure": "Rollback", "upgrade": {"timeout": "10s"}, "rollback": {"timeout": "2m"}}}'`, home)
	c.awaitUp()
	pods, before := c.recordPods(), c.releases(shop)

	agent.values = `{container: {image: "` + crashingImage + `", ` + neverReady + `}}`
	c.apply("2.0.0", agent, shop)
	c.Eventually(func() string { return new(c.status("agent")).Ready().Reason }).Should(BeEquivalentTo(appv1.ReasonRolledBack))
	c.expectOrder(pods, "agent 2.0.0 created", "agent 2.0.0 restarted", "agent 2.0.0 gone")
	c.Expect(c.sh("kubectl get pods -n agent -o jsonpath={.items[*].spec.containers[0].image}")).To(Equal(image))
	const cause = `^the upgrade to 2.0.0 was rolled back to 1.0.0: .*Pod web-\S+ of Deployment web .*container main exited with code 42$`
	c.Expect(new(c.status("agent")).Ready().Message).To(MatchRegexp(cause))
	c.Expect(c.why("shop").Chain).To(HaveExactElements(HaveField("Name", "shop"), HaveField("Name", "core"), HaveField("Message", MatchRegexp(cause))))
	c.Expect(c.releases(shop)).To(Equal(before))

	c.apply("1.0.0", shop)
	c.sh("kubectl delete app agent -n %s --wait=false", home)
}
