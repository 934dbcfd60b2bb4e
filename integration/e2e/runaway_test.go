//go:build e2e

package e2e

import (
	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// outlastRunaways has more templates run away at once than the Pod has memory for, at the default limits.
func outlastRunaways(c *cluster) {
	const pods = "kubectl get pods -n " + home + " -l app.kubernetes.io/component=controller -o jsonpath='{range .items[*]}%s{end}'"
	c.Expect(c.sh(pods, "{.status.containerStatuses[0].resources.limits.memory} ")).To(MatchRegexp(`^(1Gi )+$`))
	const lives = "{.metadata.uid} {.status.containerStatuses[0].restartCount} "
	before := c.sh(pods, lives)

	apps := []app{
		{"doubling", "acme", "runaway", "{doubling: true}"}, {"hoarding", "acme", "runaway", "{hoarding: true}"},
		{"hoarding-too", "acme", "runaway", "{hoarding: true}"}, {"looping", "acme", "runaway", "{looping: true}"},
	}
	expectFailed := func(name, limit string) {
		c.Eventually(func() string { return c.status(name).Delivery.Failure }).Should(ContainSubstring(limit), name)
		c.Expect(new(c.status(name)).Ready().Reason).To(BeEquivalentTo(appv1.ReasonFailed))
	}
	c.apply("1.0.0", apps...)
	for _, a := range apps[:3] {
		expectFailed(a.name, "--render-memory=512Mi")
	}
	apps = append(apps, app{"neighbour", "acme", "faulty", "{}"})
	c.apply("1.0.0", apps...)
	c.sh("kubectl wait --for=condition=Ready app/neighbour -n %s --timeout %s", home, patience)
	expectFailed("looping", "--render-timeout=30s")

	c.Expect(c.sh(pods, lives)).To(Equal(before))
	for _, a := range apps {
		c.sh("kubectl delete app %s -n %s --wait=false", a.name, home)
	}
	c.awaitUp()
}
