package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

func importOf(t *testing.T, input string) outcome {
	return execute(t, input, "strata", "import", "-f", "-")
}

func layerOf(layers []string, name string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return slices.Contains(strings.Fields(layer), name) })
}

func TestImportedPoliciesKeepEveryDependencyOnEveryCluster(t *testing.T) {
	g := NewWithT(t)
	imported := importOf(t, platformYAML("demo"))
	g.Expect(imported).To(succeedsWith("kind: AppPriority"))
	g.Expect(imported.Out).NotTo(ContainSubstring("demo"))
	g.Expect(importOf(t, platformYAML("prod-7")+platformYAML("demo"))).To(Equal(imported))

	p, status := planOf(t, imported.Out+platformYAML("demo")+platformYAML("prod-7"))
	g.Expect(p.problems()).To(BeEmpty())
	g.Expect(status).To(Equal(exitFine))
	g.Expect(p.Clusters).To(HaveLen(2))
	for cluster := range p.Clusters {
		layers := p.layers(cluster)
		g.Expect(layers).To(HaveLen(3), "the longest chain has three Apps")
		for _, app := range platform {
			g.Expect(layerOf(layers, app.name)).To(BeNumerically(">=", max(layerOf(layers, app.parent), 0)), app.name)
			for need := range strings.FieldsSeq(app.needs) {
				g.Expect(layerOf(layers, app.name)).To(BeNumerically(">", layerOf(layers, need)), "%s needs %s", app.name, need)
			}
		}
	}
}

func TestImportOrdersAnyGraphInTheFewestLayers(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		g, input, longest := NewWithT(rt), "", 0
		needs := make([][]string, rapid.IntRange(1, 8).Draw(rt, "apps"))
		depth := map[string]int{}
		for i := range needs {
			name := fmt.Sprint("a", i)
			for j := range i {
				if other := fmt.Sprint("a", j); rapid.IntRange(0, 2).Draw(rt, "edge") == 0 {
					needs[i], depth[name] = append(needs[i], other), max(depth[name], depth[other]+1)
				}
			}
			// Sharing the chart of the first App makes its name select others too.
			options := []string{"name=" + rapid.SampledFrom([]string{name, "a0", "shared"}).Draw(rt, "chart")}
			if len(needs[i]) > 0 {
				options = append(options, dependsOn(needs[i]...))
			}
			input, longest = appYAML(name, "default", options...)+input, max(longest, depth[name]+1)
		}
		p, _ := planOf(t, importOf(t, input).Out+input)
		g.Expect(p.problems()).To(BeEmpty())
		g.Expect(p.layers(0)).To(HaveLen(longest))
		for name, want := range depth {
			g.Expect(layerOf(p.layers(0), name)).To(Equal(want))
		}
	})
}

func peerYAML(kind, namespace, name, metadata, spec string) string {
	apiVersion := map[string]string{
		"HelmRelease": "helm.toolkit.fluxcd.io/v2", "Kustomization": "kustomize.toolkit.fluxcd.io/v1", "Application": "argoproj.io/v1alpha1",
	}[kind]
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {namespace: %s, name: %s, %s}\nspec: {%s}\n", apiVersion, kind, namespace, name, metadata, spec)
}

func wave(value string) string { return "annotations: {argocd.argoproj.io/sync-wave: " + value + "}" }

// termsOf returns each policy's match terms, joined by spaces.
func termsOf(t *testing.T, list string) (layers []string) {
	t.Helper()
	var policies priorityv1.AppPriorityList
	NewWithT(t).Expect(yaml.UnmarshalStrict([]byte(list), &policies)).To(Succeed())
	for _, policy := range policies.Items {
		var names []string
		for _, term := range policy.Spec.Match {
			names = append(names, strings.TrimPrefix(term.Namespace+"/"+term.Name, "/"))
		}
		layers = append(layers, strings.Join(names, " "))
	}
	return layers
}

func TestImportReadsOtherKindsOfOrder(t *testing.T) {
	for name, test := range map[string]struct {
		input   string
		want    []string
		warning string
	}{
		"Flux": {
			input: peerYAML("HelmRelease", "web", "shop", "", "dependsOn: [{name: ingress, namespace: infra}, {name: db}]") +
				peerYAML("HelmRelease", "web", "db", "", "") + peerYAML("HelmRelease", "infra", "certs", "", "") +
				peerYAML("HelmRelease", "infra", "ingress", "", "dependsOn: [{name: certs}]"),
			want:    []string{"certs db", "ingress", "shop"},
			warning: "warning: the HelmReleases of infra, web hold those of other namespaces only if",
		},
		"Flux for a remote cluster": {
			input: peerYAML("HelmRelease", "org", "demo-dns", "", "kubeConfig: {secretRef: {name: demo-kubeconfig}}, dependsOn: [{name: demo-cni}]") +
				peerYAML("HelmRelease", "org", "demo-cni", "", "kubeConfig: {secretRef: {name: demo-kubeconfig}}"),
			want: []string{"*-cni", "*-dns"},
		},
		"namesakes": {
			input:   peerYAML("HelmRelease", "a", "redis", "", "dependsOn: [{name: redis, namespace: b}]") + peerYAML("HelmRelease", "b", "redis", "", ""),
			want:    []string{"b/redis", "a/redis"},
			warning: "warning: the HelmReleases of b hold those of other namespaces only if",
		},
		"Argo CD": {
			input: peerYAML("Application", "argocd", "shop", wave(`"10"`), "") + peerYAML("Application", "argocd", "db", wave("2"), "destination: {name: in-cluster}") +
				peerYAML("Application", "argocd", "dns", "", "") + peerYAML("Application", "argocd", "cni", wave(`"-5"`), "") +
				peerYAML("Application", "argocd", "cache", wave(`"2"`), ""),
			want: []string{"cni", "dns", "cache db", "shop"},
		},
		"waves on Apps": {
			input: appYAML("shop", "x") + appYAML("cni", "x", "annotation.argocd.argoproj.io/sync-wave='-1'"),
			want:  []string{"cni", "shop"},
		},
		"requirements": {
			input: appYAML("shop", "x", "dependencies={requiresDeployed: [db@1.x], requiresOneOf: [[cache, absent]]}") + appYAML("db", "x") + appYAML("cache", "x"),
			want:  []string{"cache db", "shop"},
		},
		"a name that is also a chart's": {
			input: appYAML("db", "x") + appYAML("shop", "x", "dependencies={requiresDeployed: [db]}") + appYAML("replica", "x", "name=db", dependsOn("shop")),
			want:  []string{"db", "shop", "replica"},
		},
		"a dependency on another cluster": {
			input:   appYAML("shop", "x", dependsOn("db")) + appYAML("db", "x", "label.giantswarm.io/cluster=other"),
			want:    []string{"demo-db shop"},
			warning: "stdin:6: warning: demo-shop depends on demo-db, which belongs to another cluster",
		},
		"a dependency that is not in the input": {
			input:   appYAML("shop", "x", dependsOn("db"), "label.giantswarm.io/managed-by=flux"),
			want:    []string{"db", "shop"},
			warning: "stdin:6: warning: demo-shop depends on demo-db, which is not in the input",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			result := execute(t, test.input, "strata", "import", "-f", "-", "-o", "json")
			g.Expect(result).To(And(HaveField("Status", exitFine), HaveField("Err", HavePrefix(test.warning))))
			g.Expect(result.Err == "").To(Equal(test.warning == ""), result.Err)
			g.Expect(termsOf(t, result.Out)).To(Equal(test.want))
		})
	}
}

func TestImportOrdersWhatKustomizationsHold(t *testing.T) {
	g, root := NewWithT(t), t.TempDir()
	for path, text := range map[string]string{
		"clusters/prod/all.yaml": peerYAML("Kustomization", "flux", "apps", "", "path: ./apps, dependsOn: [{name: infra}]") +
			peerYAML("Kustomization", "flux", "infra", "", "path: ./infra/controllers"),
		"infra/controllers/all.yaml": peerYAML("HelmRelease", "a", "certs", "", "") + peerYAML("HelmRelease", "a", "ingress", "", "dependsOn: [{name: certs}]"),
		"apps/base/shop.yaml":        peerYAML("HelmRelease", "b", "shop", "", ""),
	} {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o750)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(root, path), []byte(text), 0o600)).To(Succeed())
	}
	g.Expect(termsOf(t, execute(t, "", "strata", "import", "-f", root, "-o", "json").Out)).To(Equal([]string{"certs", "ingress", "shop"}))
}

func TestStandardInputLiesInNoKustomizationsFolder(t *testing.T) {
	g, folder := NewWithT(t), filepath.Join(t.TempDir(), "apps")
	g.Expect(os.Mkdir(folder, 0o750)).To(Succeed())
	t.Chdir(folder)
	input := peerYAML("Kustomization", "flux", "apps", "", "path: ./apps, dependsOn: [{name: infra}]") +
		peerYAML("Kustomization", "flux", "infra", "", "path: ./infra") + peerYAML("HelmRelease", "a", "certs", "", "")
	g.Expect(termsOf(t, execute(t, input, "strata", "import", "-f", "-", "-o", "json").Out)).To(Equal([]string{"certs infra", "apps"}))
}

func TestImportPrintsNothingRatherThanAWrongOrder(t *testing.T) {
	for name, test := range map[string]struct{ input, want string }{
		"a cycle": {
			appYAML("a", "x", dependsOn("b")) + appYAML("b", "x", dependsOn("c")) + appYAML("c", "x", dependsOn("a")) + appYAML("d", "x", dependsOn("a")),
			"stdin:6: error: no order of layers can serve the cycle of a, b, c: a depends on b (stdin:6); b depends on c (stdin:13); c depends on a (stdin:20)\n",
		},
		"a bundle that needs its child": {
			appYAML("kit", "x", asBundle, dependsOn("part")) + appYAML("part", "x", childOf("kit")),
			"kit depends on part (stdin:6); part comes from the bundle kit (stdin:12)",
		},
		"clusters that disagree": {
			appYAML("a", "x", dependsOn("b")) + appYAML("b", "x") + strings.ReplaceAll(appYAML("a", "x")+appYAML("b", "x", dependsOn("a")), "demo", "prod"),
			"the cycle of a, b",
		},
		"swapped names":  {appYAML("a", "x", "name=b", dependsOn("b")) + appYAML("b", "x", "name=a"), "no policy can tell demo-b"},
		"a bad wave":     {peerYAML("Application", "argocd", "shop", wave("first"), ""), `stdin:4: error: shop: the sync wave must be a whole number, not "first"`},
		"a template":     {peerYAML("HelmRelease", "a", "shop", "", "dependsOn: [{name: '${db}'}]"), "stdin:5: error: HelmRelease: unrendered template ${db}"},
		"a broken file":  {appYAML("a", "x") + "---\na:\n\tb: c\n", "stdin:10: error: a tab"},
		"nothing to use": {"", "the input holds no App"},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(importOf(t, test.input)).To(failsWith(exitProblem, test.want)) })
	}
}
