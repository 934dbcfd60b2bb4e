package policy

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/glob"
)

type stage struct {
	clusters []string
	soak     time.Duration
}

func compileStages(sources *[]priorityv1.Stage) (stages []stage, _ error) {
	for i, source := range ptr.Deref(sources, nil) {
		soak, err := parseDuration(fmt.Sprintf("strategy.stages[%d].soak", i), source.Soak)
		if err != nil {
			return nil, err
		}
		stages = append(stages, stage{source.Clusters, soak})
	}
	return stages, nil
}

// Staged reports whether the policy has stages.
func (p *Policy) Staged() bool { return len(p.stages) > 0 }

// StageOf returns the index of the cluster's stage, which is the number of stages if none matches it.
func (p *Policy) StageOf(cluster string) int {
	if i := slices.IndexFunc(p.stages, func(s stage) bool { return glob.Index(s.clusters, cluster) >= 0 }); i >= 0 {
		return i
	}
	return len(p.stages)
}

// Precedes reports whether the first cluster lies in an earlier stage than the second by any of the layer's policies,
// and returns the longest soak that they ask of it.
func (l *Layer) Precedes(first, second string) (soak time.Duration, precedes bool) {
	for _, p := range l.Policies {
		if i := p.StageOf(first); i < p.StageOf(second) {
			soak, precedes = max(soak, p.stages[i].soak), true
		}
	}
	return soak, precedes
}
