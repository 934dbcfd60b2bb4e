package plan

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/manifest"
)

// namesShown is how many clusters or policies a problem names before it only counts the rest.
const namesShown = 3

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
		problem.Message = fmt.Sprintf("%s %s: %s", noun, console.Some(clusters, namesShown), problem.Message)
		problems = append(problems, problem)
	}
	return problems
}

func sortedKeys[V any](m map[types.NamespacedName]V) []types.NamespacedName {
	return slices.SortedFunc(maps.Keys(m), keys.Compare)
}
