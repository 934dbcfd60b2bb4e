package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/pkg/internal/manifest"
)

// findings holds problems with the clusters that have them, so that a policy's fault is told once for a fleet.
type findings struct{ clusters map[manifest.Problem][]string }

func (f *findings) add(severity manifest.Severity, cluster types.NamespacedName, at manifest.Position, format string, args ...any) {
	if f.clusters == nil {
		f.clusters = map[manifest.Problem][]string{}
	}
	problem := manifest.Problem{Severity: severity, Position: at, Message: fmt.Sprintf(format, args...)}
	f.clusters[problem] = append(f.clusters[problem], cluster.String())
}

func (f *findings) problems() (problems manifest.Problems) {
	for problem, clusters := range f.clusters {
		slices.Sort(clusters)
		noun := "cluster"
		if clusters = slices.Compact(clusters); len(clusters) > 1 {
			noun = "clusters"
		}
		problem.Message = fmt.Sprintf("%s %s: %s", noun, firstFew(clusters), problem.Message)
		problems = append(problems, problem)
	}
	return problems
}

// firstFew names some and counts the rest.
func firstFew(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

func sortedKeys[V any](m map[types.NamespacedName]V) []types.NamespacedName {
	return slices.SortedFunc(maps.Keys(m), compareKeys)
}

func compareKeys(a, b types.NamespacedName) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
