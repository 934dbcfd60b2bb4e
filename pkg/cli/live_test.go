package cli

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestLivePlanShowsWhatWouldMove(t *testing.T) {
	g, namespace, kube := NewWithT(t), testNamespace(t), testCluster(t).Client
	here := strings.NewReplacer("org-acme", namespace, "demo", "live").Replace
	core := func(match string) string { return policyYAML("core", 100, "clusters: [demo], match: "+match) }
	var created []*unstructured.Unstructured
	for _, text := range []string{
		core("[{name: cni}, {name: dns}, {selector: {matchLabels: {tier: core}}}]"), policyYAML("rest", 200, "clusters: [demo]"),
		appYAML("cni", "x"), appYAML("dns", "x"), appYAML("certs", "x"), appYAML("proxy", "x", "label.tier=core"),
	} {
		object := &unstructured.Unstructured{}
		g.Expect(yaml.Unmarshal([]byte(here(text)), object)).To(Succeed())
		g.Expect(kube.Create(t.Context(), object)).To(Succeed())
		created = append(created, object)
	}
	plan := func(input string, args ...string) outcome {
		return executeLive(t, here(input), append([]string{"plan", "--live", "-f", "-", "-n", namespace}, args...)...)
	}

	change := core("[{name: cni}, {name: certs}, {selector: {matchLabels: {tier: core}}}]") + appYAML("new", "x") + appYAML("proxy", "x")
	g.Expect(plan(change)).To(And(succeedsWith("2 Apps would move"), succeedsWith("5 Apps on 1 cluster: 0 errors"),
		HaveField("Out", MatchRegexp(`live-dns +core \(100\) +rest \(200\)`))))
	var document struct{ Moves json.RawMessage }
	g.Expect(json.Unmarshal([]byte(plan(change, "-o", "json").Out), &document)).To(Succeed())
	g.Expect(document.Moves).To(MatchJSON(here(`[
		{"namespace": "org-acme", "name": "demo-certs", "cluster": "demo", "from": {"layer": "rest", "priority": 200}, "to": {"layer": "core", "priority": 100}},
		{"namespace": "org-acme", "name": "demo-dns", "cluster": "demo", "from": {"layer": "core", "priority": 100}, "to": {"layer": "rest", "priority": 200}}]`)))

	g.Expect(plan(appYAML("cni", "x", "version=2.0.0"))).To(succeedsWith("No App would move"))
	g.Expect(plan(appYAML("cni", "x", "namespace=other"))).To(And(HaveField("Status", exitProblem),
		HaveField("Out", ContainSubstring("stdin:2: error: App live-cni: spec.namespace cannot change"))))
	g.Expect(plan(appYAML("a", "x", "dependencies={conflictsWith: [dns]}")).Out).To(ContainSubstring("App live-a is in conflict with live-dns"))

	for _, object := range created {
		version := object.GetResourceVersion()
		annotationsOf(t, object)
		g.Expect(object.GetResourceVersion()).To(Equal(version), "plan wrote to %s", object.GetName())
	}
}
