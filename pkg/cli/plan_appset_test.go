package cli

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func appSetYAML(spec string) string {
	return "---\napiVersion: apppriority.application.giantswarm.io/v1alpha1\nkind: AppSet\nmetadata: {name: base}\nspec:\n  namespaces: [org-acme]\n" + spec
}

// cniEntry takes three lines, the last of which holds the further fields of its spec.
func cniEntry(fields string) string {
	return "  apps:\n  - name: cni\n    spec: {catalog: core, name: cni, namespace: kube-system, " + fields + "}\n"
}

func labelledYAML(apiVersion, kind, name, labels string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: org-acme, labels: {%s}}\n", apiVersion, kind, name, labels)
}

func TestPlanExpandsAppSets(t *testing.T) {
	g := NewWithT(t)
	p, status := planOf(t, appSetYAML("  clusterSelector: {matchLabels: {provider: aws}}\n"+cniEntry(`version: "${cluster.labels.cni}"`)+
		"  overrides: [{clusterSelector: {matchLabels: {env: test}}, app: cni, spec: {catalog: other, values: null}}]\n")+
		policyYAML("core", 1, "match: [{catalog: core}]")+appYAML("shop", "acme")+
		labelledYAML("v1", "Secret", "demo-kubeconfig", "provider: gcp, cni: 1.0.0")+labelledYAML("cluster.x-k8s.io/v1beta2", "Cluster", "demo", "provider: aws")+
		labelledYAML("cluster.x-k8s.io/v1beta1", "Cluster", "new", "provider: aws, cni: 1.0.0, env: test")+
		labelledYAML("v1", "Secret", "unselected-kubeconfig", "")+labelledYAML("v1", "Secret", "values", "provider: aws"), "--strict")
	g.Expect(p.problems()).To(BeEmpty())
	g.Expect(status).To(BeZero())
	g.Expect(p.Clusters).To(HaveExactElements(HaveField("Name", "demo"), HaveField("Name", "new")))
	g.Expect(p.layers(0)).To(Equal([]string{"cni", "shop"}))
	g.Expect(p.Clusters[1].Layers).To(ConsistOf(And(HaveField("Priority", BeNil()), HaveField("Apps", ConsistOf("new-cni")))))
}

func TestImportOrdersTheAppsOfAnAppSet(t *testing.T) {
	input := appSetYAML(cniEntry("version: 1.0.0")) + labelledYAML("v1", "Secret", "demo-kubeconfig", "") + appYAML("shop", "acme", dependsOn("cni"))
	result := execute(t, input, "strata", "import", "-f", "-")
	NewWithT(t).Expect(result).To(And(succeedsWith("name: cni"), HaveField("Err", BeEmpty())))
}

func TestPlanNamesAnAppSetsFaultsOnceWithTheirLine(t *testing.T) {
	clusters := labelledYAML("v1", "Secret", "demo-kubeconfig", "") + labelledYAML("v1", "Secret", "two-kubeconfig", "")
	for want, input := range map[string]string{
		`^error stdin:9: .*unknown field spec.apps\[0\].spec.verison; did you mean version`:               cniEntry("verison: 1.0.0") + clusters,
		`^error stdin:9: .*spec.version must be a string.*put it in quotes`:                               cniEntry("version: 1.10") + clusters,
		`^error stdin:9: .*version holds an unrendered.*\$\{cluster.nmae\}`:                               cniEntry(`version: "${cluster.nmae}"`) + clusters,
		`^warning stdin:9: .*\$\{cluster.label.x\} stays as it is`:                                        cniEntry(`version: 1.0.0, values: {a: "${cluster.label.x}", b: "$${cluster.x} ${HOME}"}`) + clusters,
		`^error stdin:8: clusters org-acme/demo, org-acme/two: .*App cni: the cluster has no label zone$`: cniEntry(`version: 1.0.0, values: {a: "${cluster.labels.zone}"}`) + clusters,
		`^error stdin:8: cluster org-acme/demo: .*is no AppSet's`:                                         cniEntry("version: 1.0.0") + clusters + appYAML("cni", "x"),
		`^error stdin:10: .*an override is for "cin"`:                                                     cniEntry("version: 1.0.0") + "  overrides: [{app: cin, spec: {version: 2.0.0}}]\n" + clusters,
		`^error stdin:10: .*unknown field spec.overrides\[0\].spec.vales`:                                 cniEntry("version: 1.0.0") + "  overrides: [{app: cni, spec: {vales: {}}}]\n" + clusters,
		`^warning stdin:5: AppSet base selects no cluster`:                                                cniEntry("version: 1.0.0"),
	} {
		p, _ := planOf(t, appSetYAML(input))
		NewWithT(t).Expect(p.problems()).To(ConsistOf(MatchRegexp(want)))
	}
}

func TestLivePlanExpandsAnAppSetOverTheLiveClusters(t *testing.T) {
	g, namespace := NewWithT(t), testNamespace(t)
	here := strings.NewReplacer("org-acme", namespace, "demo", "fleet").Replace
	for _, text := range []string{
		labelledYAML("v1", "Secret", "demo-kubeconfig", `cni: 1.0.0}, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"metadata": {"labels": {"cni": ""}}}'`),
		appYAML("old", "x", "label.strata.dev/app-set=base", `annotation.strata.dev/app-set-applied='{"app": "org-acme/demo-old", "cluster": "demo", "set": "base"}'`),
	} {
		object := &unstructured.Unstructured{}
		g.Expect(yaml.Unmarshal([]byte(here(text)), object)).To(Succeed())
		g.Expect(testCluster(t).Client.Create(t.Context(), object)).To(Succeed())
	}
	plan := func(more string) outcome {
		return executeLive(t, here(appSetYAML("  prune: true\n"+cniEntry(`version: "${cluster.labels.cni}"`))+more), "plan", "--live", "-f", "-", "-n", namespace)
	}
	g.Expect(plan("")).To(And(succeedsWith("fleet-cni"), succeedsWith("AppSet base deletes its App old: the AppSet no longer has this entry")))
	g.Expect(plan(labelledYAML("v1", "Secret", "demo-kubeconfig", "")).Out).To(ContainSubstring("the cluster has no label cni"))
}
