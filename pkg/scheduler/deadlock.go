package scheduler

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/policy"
)

// findDeadlocks names the waits that are endless.
func (p *pass) findDeadlocks() {
	for i := range p.Apps {
		p.findOwnershipDeadlock(i)
		p.findFluxDeadlocks(i)
	}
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
					Fix:     fmt.Sprintf("make the policy %s match %s, or remove it from expect.%s", l.Name, root.Key.Name, expectFieldOf(l, root)),
				})
			}
		}
		if bundles := p.bundlesHeldBy(l); len(bundles) > 0 && p.settled(time.Time{}) {
			p.blameBundles(i, bundles)
		}
	}
}

func expectFieldOf(l *Layer, misplaced Blocker) string {
	if member.IsHelmRelease(misplaced.Key.Name) && len(l.Policy.Expect.HelmReleases) > 0 {
		return "helmReleases"
	}
	return "apps"
}

// findFluxDeadlocks names the HelmReleases that one waits for in Flux, while its own layer holds them.
func (p *pass) findFluxDeadlocks(i int) {
	app := &p.Apps[i]
	own := &p.result.Layers[app.Layer]
	if p.result.Apps[i].Cause != CauseDependency || !own.Holds {
		return
	}
	for _, j := range p.unmetInFlux(i) {
		if dep := &p.Apps[j]; dep.Layer > app.Layer && p.result.Apps[j].Cause == CauseLayer {
			p.result.Deadlocks = append(p.result.Deadlocks, Deadlock{
				Layer: app.Layer, App: app.Key, Needs: dep.Key.Name,
				Message: fmt.Sprintf("%s, in layer %s, has %s in its dependsOn, which lies in the later layer %s", app.Key.Name, own.Name, dep.Key.Name, p.Layers[dep.Layer].Name),
				Fix:     fmt.Sprintf("remove that entry, or add a policy with match: [{name: %s}] and %s", member.ObjectName(dep.Key.Name), priorityBefore(own.Policy)),
			})
		}
	}
}

// findOwnershipDeadlock names two Apps that wait for each other over one object: the first is refused it, and the change
// that would have the other give it up waits for the first.
func (p *pass) findOwnershipDeadlock(i int) {
	app, refusal := &p.Apps[i], p.facts[i].Refusal
	if refusal == nil || p.states[i] == outside || app.Stale || p.facts[i].State() != member.Delivering {
		return
	}
	j := slices.IndexFunc(p.Apps, func(other App) bool { return releaseOf(&other) == refusal.Release })
	if j < 0 || p.states[j] == outside {
		return
	}
	var waits string
	switch owner, layer := &p.Apps[j], &p.result.Layers[app.Layer]; {
	case p.facts[j].Refusal != nil && p.facts[j].Refusal.Release == releaseOf(app):
		waits = "that App's change needs an object of " + app.Key.Name
	case p.result.Apps[j].Cause == CauseLayer && owner.Layer > app.Layer && layer.Holds:
		waits = "that App's change waits for layer " + layer.Name
	default:
		return
	}
	p.result.Deadlocks = append(p.result.Deadlocks, Deadlock{
		Layer: app.Layer, App: app.Key, Needs: p.Apps[j].Key.Name,
		Message: fmt.Sprintf("%s needs %s %s, which belongs to %s, and %s", app.Key.Name, refusal.Object.Kind, refusal.Object.Name, p.Apps[j].Key.Name, waits),
		Fix:     "set spec.takeOwnership: true on " + app.Key.Name,
	})
}

func releaseOf(app *App) string { return app.ReleaseNamespace + "/" + app.Release }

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
