package scheduler_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/delivery"
)

// node is an App of a real release's default apps.
type node struct {
	Catalog   string   `json:"catalog"`
	DependsOn []string `json:"dependsOn"`
	Bundle    bool     `json:"bundle"`
	Parent    string   `json:"parent"`
}

func (w *world) read(path string, into any) {
	text, err := os.ReadFile(filepath.Clean(path))
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(yaml.UnmarshalStrict(text, into)).To(Succeed())
}

// bootstrap brings a graph as far as it gets. A bundle's children appear only when the bundle is delivered.
func (w *world) bootstrap(file string) map[string]node {
	var graph map[string]node
	w.read(filepath.Join("testdata", file), &graph)
	create := func(parent string) {
		for name, n := range graph {
			if n.Parent != parent {
				continue
			}
			var needs []string
			for _, need := range n.DependsOn {
				needs = append(needs, home+"-"+need)
			}
			options := []option{dependsOn(strings.Join(needs, ",")), childOf(home + "-" + parent)}
			if n.Bundle {
				options = append(options, asBundle)
			}
			w.create(home+"/"+name, n.Catalog, options...)
		}
	}
	create("")
	w.onWrite = func(app *appv1.App, _ delivery.Task) { create(strings.TrimPrefix(app.Name, home+"-")) }
	w.converge()
	return graph
}

func TestShippedPoliciesCompleteRealGraphs(t *testing.T) {
	for file, inCore := range map[string][]string{
		"default-apps-aws-0.52.0.yaml": {"prometheus-operator-crd", "kyverno-crds"},
		"release-aws-34.5.0.yaml":      {"cilium", "coredns", "cloud-provider-aws", "prometheus-operator-crd", "kyverno-crds", "vertical-pod-autoscaler-crd"},
	} {
		t.Run(file, func(t *testing.T) {
			w := newWorld(t)
			for _, name := range []string{"bundles", core, defaults, customer} {
				var shipped priorityv1.AppPriority
				w.read(filepath.Join("..", "..", "config", "policies", name+".yaml"), &shipped)
				w.policies[name] = shipped
			}
			for name, n := range w.bootstrap(file) {
				w.expectReason(home+"/"+name, appv1.ReasonDeployed)
				layer := w.app(home + "/" + name).Status.Layer
				w.Expect(layer == core).To(Equal(slices.Contains(inCore, name)), name)
				w.Expect(layer == "bundles").To(Equal(n.Bundle), name)
			}
			w.Expect(w.condition(priorityv1.ConditionReady).Status).To(Equal(metav1.ConditionTrue))
		})
	}
}

func TestPoliciesByCatalogAloneDeadlockOnABundlesCRDs(t *testing.T) {
	w := newWorld(t)
	w.policy("first", "priority: 100, match: [{catalog: default}]")
	w.policy("second", "priority: 200, notMatch: [{catalog: default}]")
	w.policy("third", "priority: 1000")
	w.bootstrap("release-aws-34.5.0.yaml")
	w.Expect(w.apps).NotTo(HaveKey("prod-kyverno-crds"))
	w.Expect(w.condition(priorityv1.ConditionStalled).Message).To(And(
		ContainSubstring("needs prod-kyverno-crds"), ContainSubstring("prod-security-bundle"), ContainSubstring("a priority below 100")))
}
