package importer

import (
	"cmp"
	"strings"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// term is the part of a policy's term that import writes.
type term struct{ name, namespace string }

func (t term) String() string { return strings.TrimPrefix(t.namespace+"/"+t.name, "/") }

func (t term) api() priorityv1.Term { return priorityv1.Term{Name: t.name, Namespace: t.namespace} }

func compareTerms(a, b term) int {
	return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.namespace, b.namespace))
}

// withoutCluster returns a name less its cluster's prefix or suffix, and the name with a * in their place.
func withoutCluster(name, cluster string) (plain, glob string) {
	plain, before, after := name, "", ""
	if rest, ok := strings.CutPrefix(plain, cluster+"-"); ok && cluster != "" {
		plain, before = rest, "*-"
	}
	if rest, ok := strings.CutSuffix(plain, "-"+cluster); ok && cluster != "" {
		plain, after = rest, "-*"
	}
	return plain, before + plain + after
}

// portableName returns a name that selects an App and its counterparts on other clusters. A glob is the last
// resort, since it may select more than was meant.
func portableName(name, release, chart, cluster string) string {
	plain, glob := withoutCluster(name, cluster)
	switch {
	case plain == release, plain == chart:
		return plain
	case name == cluster && chart != "":
		return chart
	}
	return glob
}
