package policy_test

import (
	"math"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/policy"
)

// compile takes policies written as "NAME SPEC".
func compile(g *WithT, policies ...string) policy.Set {
	list := make([]priorityv1.AppPriority, len(policies))
	for i, text := range policies {
		name, spec, _ := strings.Cut(text, " ")
		list[i].Name = name
		g.Expect(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &list[i].Spec)).To(Succeed())
	}
	return policy.Compile(list)
}

var dns = policy.Subject{Release: "coredns", App: &appv1.App{
	ObjectMeta: metav1.ObjectMeta{Namespace: "org-acme", Name: "prod-coredns", Labels: map[string]string{"tier": "core"}},
	Spec:       appv1.AppSpec{Catalog: "default", Name: "coredns-app", Namespace: "kube-system"},
}}

func TestMatching(t *testing.T) {
	for spec, want := range map[string]bool{
		"":                                                     true,
		"match: [{catalog: def*}]":                             true,
		"match: [{catalog: def}]":                              false,
		"match: [{name: prod-coredns}]":                        true,
		"match: [{name: coredns}]":                             true,
		`match: [{name: "*-app"}]`:                             true,
		"match: [{namespace: org-*}]":                          true,
		"match: [{namespace: kube-system}]":                    false,
		"match: [{bundle: true}]":                              false,
		"match: [{bundle: false}]":                             true,
		"match: [{selector: {matchLabels: {tier: core}}}]":     true,
		"match: [{selector: {matchLabels: {tier: other}}}]":    false,
		"match: [{catalog: default, name: cilium}]":            false,
		"match: [{name: cilium}, {catalog: default}]":          true,
		"notMatch: [{name: cilium}, {name: core*}]":            false,
		"clusters: [staging, pro*]":                            true,
		"clusters: [staging]":                                  false,
		"clusters: [pro*], notClusters: [prod]":                false,
		"match: [{selector: {matchLabels: {'not a key': x}}}]": false,
	} {
		g := NewWithT(t)
		_, by := compile(g, "p priority: 1, "+spec).For("prod").Place(dns)
		g.Expect(by == "p").To(Equal(want), spec)
	}
}

func TestTheLowestPriorityWinsAndTheFirstNameNamesTheLayer(t *testing.T) {
	g := NewWithT(t)
	layers := compile(g, "rest priority: 9", "z priority: -5", "a priority: -5, match: [{name: other}]").For("prod")
	g.Expect(layers).To(HaveExactElements(HaveField("Name", "a"), HaveField("Name", "rest"), HaveField("Name", policy.Unassigned)))
	layer, by := layers.Place(dns)
	g.Expect([]any{layer, by}).To(Equal([]any{0, "z"}))
}

func TestPoliciesOfOnePriorityMergeToTheStrictest(t *testing.T) {
	g := NewWithT(t)
	const lax = "lax priority: 1, gate: Bootstrap, maxWait: 1m, wait: false, stabilisationDelay: 1s, expect: {minApps: 1, apps: [b]}"
	alone := compile(g, lax).For("prod")[0]
	g.Expect(alone).To(And(HaveField("Bootstrap", true), HaveField("MaxWait", time.Minute), HaveField("NoWait", true), HaveField("AllowOverride", true)))

	layer := compile(g, lax, `strict priority: 1, stabilisationDelay: 9s, allowOverride: false, paused: true,
		expect: {minApps: 3, apps: [a, b]}, strategy: {type: InBatches, clusters: "10%"}`).For("prod")[0]
	layer.Policies = nil
	g.Expect(layer).To(Equal(policy.Layer{
		Name: "lax", Rank: 1, Delay: 9 * time.Second, PausedBy: "strict", Order: 1,
		Expect: priorityv1.Expect{MinApps: 3, Apps: []string{"a", "b"}},
		Batch:  policy.Limits{{}}, Clusters: policy.Limits{{Percent: 10}},
	}))
	g.Expect(compile(g, lax, "patient priority: 1, maxWait: 1h").For("prod")[0].MaxWait).To(Equal(time.Hour))
}

func TestLimits(t *testing.T) {
	g := NewWithT(t)
	g.Expect(policy.Limits{}.Of(10, 3)).To(Equal(math.MaxInt))
	g.Expect(policy.Limits{{}}.Of(10, 3)).To(Equal(3))
	g.Expect(policy.Limits{{}}.Of(10, 0)).To(Equal(1))
	g.Expect(policy.Limits{{Percent: 29}}.Of(10, 3)).To(Equal(2))
	g.Expect(policy.Limits{{Percent: 90}, {Count: 4}}.Of(10, 3)).To(Equal(4))
}

func TestAPolicyThatCannotBeReadNamesItsField(t *testing.T) {
	for spec, field := range map[string]string{
		"stabilisationDelay: 9999999999h":                "stabilisationDelay",
		"maxWait: soon":                                  "maxWait",
		"strategy: {clusters: half}":                     "strategy.clusters",
		"strategy: {type: InBatches, batchSize: 0}":      "strategy.batchSize",
		"notMatch: [{selector: {matchLabels: {'': x}}}]": "notMatch[0].selector",
	} {
		g := NewWithT(t)
		g.Expect(compile(g, "p priority: 1, "+spec).For("prod")[0].Err).To(MatchError(ContainSubstring("policy p cannot be read: " + field)))
	}
}
