package scheduler

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/pkg/policy"
)

// findDeadlocks names the waits that the policies have made endless.
func (p *pass) findDeadlocks() {
	for i := range p.result.Layers {
		l := &p.result.Layers[i]
		if !l.Holds {
			continue
		}
		for _, root := range l.Roots {
			if root.Kind == BlockerMisplaced {
				p.result.Deadlocks = append(p.result.Deadlocks, Deadlock{
					Layer: i, Needs: root.Key.Name,
					Message: fmt.Sprintf("layer %s holds every later layer for %s", l.Name, root),
					Fix:     fmt.Sprintf("make the policy %s match %s, or remove it from expect.apps", l.Name, root.Key.Name),
				})
			}
		}
		if bundles := p.bundlesHeldBy(l); len(bundles) > 0 && p.settled(time.Time{}) {
			p.blameBundles(i, bundles)
		}
	}
}

// bundlesHeldBy returns the bundles that the layer holds, unless another bundle may be about to create Apps.
func (p *pass) bundlesHeldBy(l *Layer) (held []Blocker) {
	for i := range p.Apps {
		switch d := &p.result.Apps[i]; {
		case !p.Apps[i].Bundle || p.states[i] == outside:
		case d.HeldBy == l:
			held = append(held, p.blocker(i, ""))
		case d.Cause == CauseStale, d.Cause == CauseSettle, d.Cause == CauseDelivery:
			return nil
		}
	}
	return held
}

// blameBundles reports what the layer lacks as a deadlock. What a bundle holds is known only once it has been
// rendered on its cluster, so the message says "if".
func (p *pass) blameBundles(layer int, bundles []Blocker) {
	l := &p.result.Layers[layer]
	var seen []string
	blame := func(app types.NamespacedName, needs, lack string) {
		if slices.Contains(seen, needs) {
			return
		}
		seen = append(seen, needs)
		p.result.Deadlocks = append(p.result.Deadlocks, Deadlock{
			Layer: layer, App: app, Needs: needs, uncertain: true,
			Message: fmt.Sprintf("%s, while layer %s holds the bundle that may create it: %s", lack, l.Name, blockers(bundles)),
			Fix: fmt.Sprintf("put the bundle in an earlier layer: add a policy with match: [{bundle: true}] and %s",
				priorityBefore(l.Policy)),
		})
	}
	for _, root := range l.Roots {
		switch root.Kind {
		case BlockerMissing:
			blame(types.NamespacedName{}, root.Key.Name, fmt.Sprintf("layer %s expects %s, which does not exist", l.Name, root.Key.Name))
		case BlockerMinApps:
			blame(types.NamespacedName{}, "", fmt.Sprintf("layer %s lacks an App (%s)", l.Name, root.Detail))
		default:
		}
	}
	for _, i := range p.members[layer] {
		if d := &p.result.Apps[i]; d.Cause == CauseDependency {
			for _, need := range d.Blockers {
				if key := p.Apps[i].Key; need.Kind == BlockerMissing {
					blame(key, need.Key.Name, fmt.Sprintf("%s needs %s, which does not exist", key.Name, need.Key.Name))
				}
			}
		}
	}
}

func (p *pass) misplacedRequirement(i int, dep Dependency, layer *policy.Layer) Deadlock {
	app := &p.Apps[i]
	own := &p.Layers[app.Layer]
	where := "the later layer " + layer.Name
	if layer.Rank == own.Rank {
		where = "the same layer"
	}
	return Deadlock{
		Layer: app.Layer, App: app.Key, Needs: dep.Name,
		Message: fmt.Sprintf("%s, in layer %s, requires %s, which lies in %s", app.Key.Name, own.Name, dep.Name, where),
		Fix: fmt.Sprintf("only an earlier layer can be required: add a policy with match: [{name: %s}] and %s",
			dep.Name, priorityBefore(own)),
	}
}

func priorityBefore(l *policy.Layer) string {
	if l.Rank == policy.Last {
		return "any priority"
	}
	return fmt.Sprintf("a priority below %d", l.Rank)
}
