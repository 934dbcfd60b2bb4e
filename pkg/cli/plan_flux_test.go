package cli

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// releaseYAML is a HelmRelease of the chart NAME-chart, with its OCIRepository.
func releaseYAML(namespace, name, spec string) string {
	return fmt.Sprintf(`---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %[2]s, namespace: %[1]s}
spec: {interval: 1h, chartRef: {kind: OCIRepository, name: %[2]s-source}, %[3]s}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: %[2]s-source, namespace: %[1]s}
spec: {interval: 1h, url: "oci://registry.example/%[2]s-chart", ref: {tag: 1.0.0}}
`, namespace, name, spec)
}

func orderedNamespaceYAML(name string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Namespace\nmetadata: {name: %s, labels: {strata.dev/order-helmreleases: 'true'}}\n", name)
}

func TestPlanPutsHelmReleasesInLayersBesideApps(t *testing.T) {
	g := NewWithT(t)
	const remote = "kubeConfig: {secretRef: {name: demo-kubeconfig}}, "
	input := appYAML("cni", "x") + appYAML("shop", "x") +
		releaseYAML("org-acme", "cni", remote+"releaseName: cilium") + releaseYAML("org-acme", "dns", remote) + releaseYAML("org-acme", "logs", remote) +
		releaseYAML("org-acme", "metrics", remote+"releaseName: prometheus") + releaseYAML("elsewhere", "dns", "") +
		policyYAML("apps", 1, "match: [{kind: App, name: cni}]") + policyYAML("by-name", 2, "match: [{name: cni}, {name: dns-chart}, {name: prometheus}]") +
		policyYAML("by-source", 3, "match: [{catalog: logs-source}]")

	p, _ := planOf(t, input)
	g.Expect(p.layers(0)).To(Equal([]string{"cni", "shop"}), "nothing says that they are ordered")

	p, status := planOf(t, input+orderedNamespaceYAML("org-acme"))
	g.Expect(status).To(Equal(exitFine))
	g.Expect(p.layers(0)).To(Equal([]string{"cni", "cni dns metrics", "logs", "shop"}))
	g.Expect(p.Clusters[0].Layers[2].HelmReleases).To(ConsistOf("org-acme/logs"))
	g.Expect(p.problems()).To(ConsistOf(MatchRegexp(`^warning .*a policy matches elsewhere/dns, but only a namespace with the label`)))
}

func TestPlanFindsProblemsOfHelmReleases(t *testing.T) {
	core := policyYAML("core", 1, "match: [{name: cni}]")
	for want, input := range map[string]string{
		`^error stdin:5.*deadlock: helmrelease/cni, in layer core, has helmrelease/dns in its dependsOn, which lies in the later layer unassigned`: releaseYAML("a", "cni", "dependsOn: [{name: dns}]") + releaseYAML("a", "dns", "") + core,
		`^warning .*deadlock: helmrelease/cni.*maxWait of 1m0s`:                      releaseYAML("a", "cni", "dependsOn: [{name: dns}]") + releaseYAML("a", "dns", "") + policyYAML("core", 1, "maxWait: 1m, match: [{name: cni}]"),
		`^error .*circle: helmrelease/a -> helmrelease/b -> helmrelease/a`:           releaseYAML("a", "a", "dependsOn: [{name: b}]") + releaseYAML("a", "b", "dependsOn: [{name: a}]"),
		`^error .*deadlock: helmrelease/cni.* of the untrusted namespace a in its`:   releaseYAML("strata-system", "cni", "dependsOn: [{name: dns, namespace: a}]") + releaseYAML("a", "dns", "") + core,
		`^error .*deadlock: layer core .*helmrelease/dns .*from expect.helmReleases`: releaseYAML("a", "dns", "") + orderedNamespaceYAML("a") + policyYAML("core", 1, "match: [{name: cni}], expect: {helmReleases: [dns]}"),
		`^warning the HelmReleases of a hold none in another namespace`:              releaseYAML("a", "cni", "") + releaseYAML("b", "shop", "") + core,
		`^warning .*an edit of a valuesFrom object of a/cni goes out in no order`:    releaseYAML("a", "cni", "valuesFrom: [{kind: ConfigMap, name: v}]"),
		`^warning .*the version of a/cni can move with no edit`:                      strings.Replace(releaseYAML("a", "cni", ""), "tag: 1.0.0", "semver: 1.x", 1),
		`^warning .*Flux has the bundle a/cni wait`:                                  strings.Replace(releaseYAML("a", "cni", ""), "namespace: a", "namespace: a, labels: {giantswarm.io/cluster: c}", 1),
		`^warning .*an edit of the source of a/cni goes out in no order`:             strings.NewReplacer("cni-source}", "cni-source, namespace: b}", "cni-source, namespace: a", "cni-source, namespace: b").Replace(releaseYAML("a", "cni", "")),
		`^warning .*the source of a/cni is not in the input`:                         strings.Replace(releaseYAML("a", "cni", ""), "name: cni-source", "name: other", 1),
	} {
		p, _ := planOf(t, input)
		NewWithT(t).Expect(p.problems()).To(ConsistOf(MatchRegexp(want)))
	}

	fine := releaseYAML("a", "cni", "dependsOn: [{name: crds}, {name: absent}]") + releaseYAML("a", "crds", "") + releaseYAML("b", "shop", "dependsOn: [{name: cni, namespace: a}]") +
		policyYAML("core", 1, "match: [{kind: HelmRelease, namespace: a}]")
	NewWithT(t).Expect(execute(t, fine, "strata", "plan", "--strict", "--trusted-namespaces=*", "-f", "-")).To(succeedsWith("0 Apps and 3 HelmReleases on 1 cluster"))
}
