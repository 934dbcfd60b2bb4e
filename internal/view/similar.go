package view

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/text"
)

// DidYouMean asks after the Apps that a key may have been meant for, or returns "". Those of its namespace come first,
// and then a misspelt name before one that it is a part of, as a chart's name is of CLUSTER-NAME.
func (m *Model) DidYouMean(key types.NamespacedName) string {
	const few = 3
	var own, others []string
	namespaces := map[string][]string{}
	for _, a := range m.objects.Apps {
		if a.Namespace == key.Namespace {
			own = append(own, a.Name)
		} else if namespaces[a.Name] = append(namespaces[a.Name], keys.Of(a).String()); len(namespaces[a.Name]) == 1 {
			others = append(others, a.Name)
		}
	}
	meant := similar(key.Name, own)
	for _, name := range similar(key.Name, others) {
		meant = append(meant, slices.Sorted(slices.Values(namespaces[name]))...)
	}
	if len(meant) == 0 {
		return ""
	}
	return "did you mean " + strings.Join(meant[:min(len(meant), few)], " or ") + "?"
}

func similar(name string, names []string) []string {
	slices.Sort(names)
	near := text.Close(name, names)
	for _, other := range names {
		if strings.Contains(other, strings.ToLower(name)) && !slices.Contains(near, other) {
			near = append(near, other)
		}
	}
	return near
}
