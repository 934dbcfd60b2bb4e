package plan

import (
	"maps"
	"slices"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
)

// shadows finds the policies whose Apps all go to earlier layers.
type shadows struct {
	set     policy.Set
	sources map[string]manifest.Policy
	// effective holds the policies that have an App in their own layer, and takers who has the others' Apps.
	effective map[*policy.Policy]bool
	takers    map[*policy.Policy]map[string]bool
}

func newShadows(set policy.Set, sources map[string]manifest.Policy) *shadows {
	return &shadows{set, sources, map[*policy.Policy]bool{}, map[*policy.Policy]map[string]bool{}}
}

// observe takes the Apps in the order of the snapshot.
func (sh *shadows) observe(s *scheduler.Snapshot, apps []*appv1.App) {
	for i := range s.Apps {
		app := &s.Apps[i]
		for layer := app.Layer; layer < len(s.Layers); layer++ {
			for _, p := range s.Layers[layer].Policies {
				switch {
				case sh.effective[p] || !p.Matches(policy.Subject{App: apps[i], Release: app.Release}):
				case layer == app.Layer:
					sh.effective[p] = true
				case sh.takers[p] == nil:
					sh.takers[p] = map[string]bool{app.Policy: true}
				default:
					sh.takers[p][app.Policy] = true
				}
			}
		}
	}
}

func (sh *shadows) report(problems *manifest.Problems) {
	for _, p := range sh.set {
		source := sh.sources[p.Name]
		if sh.effective[p] || p.Err != nil {
			continue
		}
		if takers := alwaysTakenBy(p, sh.set, sh.sources); len(takers) > 0 {
			problems.Warnf(source.At(), "policy %s is shadowed: every App that it could match goes to an earlier layer, by %s",
				p.Name, console.Some(takers, namesShown))
			continue
		}
		// It is no fault in a catch-all that these files leave it nothing.
		if len(sh.takers[p]) > 0 && len(source.Spec.Match) > 0 {
			problems.Warnf(source.At(), "policy %s is shadowed: every App of the input that it matches goes to an earlier layer, by %s",
				p.Name, console.Some(slices.Sorted(maps.Keys(sh.takers[p])), namesShown))
		}
	}
}
