package scheduler

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/policy"
)

// lookup is what a name stands for, seen from the App that depends on it.
type lookup struct {
	// met is set if an App of an earlier layer is Deployed in range, or if the name is the bundle's own child.
	met bool
	// blocker is an App of an earlier layer that is not.
	blocker *Blocker
	// misplaced is set if all Apps of that name lie in the same or a later layer: it is the layer of one of them.
	misplaced *policy.Layer
}

func (p *pass) lookUp(i int, dep Dependency) lookup {
	var found lookup
	rank := p.Layers[p.Apps[i].Layer].Rank
	for q := p; q != nil; q = q.platform {
		for _, j := range q.names[dep.Name] {
			switch layer := &q.Layers[q.Apps[j].Layer]; {
			case q == p && j == i, q.states[j] == outside:
			case q == p && p.descends(j, i):
				return lookup{met: true}
			case layer.Rank >= rank:
				found.misplaced = layer
			case q.states[j] != met && q.states[j] != queued:
				if found.blocker = new(q.blocker(j, "not Deployed")); q.result.Apps[j].Reason == appv1.ReasonDeployed {
					found.blocker.Detail = "unhealthy"
				}
			case !dep.allows(q.facts[j].Version):
				found.blocker = new(q.blocker(j, fmt.Sprintf("version %s is not in %s", q.facts[j].Version, dep.Range)))
			default:
				return lookup{met: true}
			}
		}
	}
	if found.blocker != nil {
		found.misplaced = nil
	}
	return found
}

// vetDependencies notes the depends-on entries that have no effect, and refuses requirements that no order of
// events can meet.
func (p *pass) vetDependencies(i int) bool {
	app, d := &p.Apps[i], &p.result.Apps[i]
	if len(app.DependsOn) > 0 {
		d.Ignored = p.ignoredDependencies(i)
	}
	if p.overridden(i) {
		return true
	}
	for _, dep := range app.Conflicts {
		if dep.Err != nil {
			d.wait(CauseBadDependency, appv1.ReasonInvalid, dep.Err.Error())
			return false
		}
	}
	for _, alternatives := range app.Requires {
		for _, dep := range alternatives {
			if dep.Err != nil {
				d.wait(CauseBadDependency, appv1.ReasonInvalid, dep.Err.Error())
				return false
			}
			if layer := p.lookUp(i, dep).misplaced; layer != nil {
				deadlock := p.misplacedRequirement(i, dep, layer)
				p.result.Deadlocks = append(p.result.Deadlocks, deadlock)
				d.wait(CauseBadDependency, appv1.ReasonInvalid, deadlock.String())
				d.Overridable = true
				return false
			}
		}
	}
	return true
}

func (p *pass) ignoredDependencies(i int) string {
	var ignored []string
	for _, dep := range p.Apps[i].DependsOn {
		if _, ok := p.foreignHelmRelease(i, dep); ok {
			continue
		}
		switch found := p.lookUp(i, Dependency{Name: dep.Name}); {
		case found.misplaced != nil:
			ignored = append(ignored, fmt.Sprintf("%s (layer %s)", dep.Name, found.misplaced.Name))
		case dep.Elsewhere && found == lookup{}:
			ignored = append(ignored, dep.Name+" (another cluster)")
		}
	}
	if len(ignored) == 0 {
		return ""
	}
	return fmt.Sprintf("depends-on counts only towards a layer before %s, and is ignored for %s; "+
		"`strata import` prints policies that keep this order", p.Layers[p.Apps[i].Layer].Name, strings.Join(ignored, ", "))
}

// foreignHelmRelease finds the HelmRelease that a depends-on entry names. One that delivers an App stands for
// that App, and the App's layer decides.
func (p *pass) foreignHelmRelease(i int, dep DependsOn) (HelmRelease, bool) {
	if !dep.HelmRelease {
		return HelmRelease{}, false
	}
	release, ok := p.HelmReleases[types.NamespacedName{Namespace: p.Apps[i].Key.Namespace, Name: dep.Name}]
	return release, ok && !release.Managed
}

func (p *pass) passesDependencies(i int) bool {
	app, d := &p.Apps[i], &p.result.Apps[i]
	var needs []string
	var all []Blocker
	for _, alternatives := range app.Requires {
		if lacking := p.unmetAlternatives(i, alternatives); len(lacking) > 1 {
			needs, all = append(needs, "one of "+blockers(lacking)), append(all, lacking...)
		} else if len(lacking) == 1 {
			needs, all = append(needs, lacking[0].String()), append(all, lacking...)
		}
	}
	for _, dep := range app.DependsOn {
		if blocker := p.unmetDependsOn(i, dep); blocker != nil {
			needs, all = append(needs, blocker.String()), append(all, *blocker)
		}
	}
	for _, j := range p.unmetInFlux(i) {
		blocker := p.blocker(j, "in its dependsOn")
		needs, all = append(needs, blocker.String()), append(all, blocker)
	}
	switch {
	case len(needs) == 0:
		return true
	case p.overridden(i):
		d.Overridden = true
		return true
	}
	d.wait(CauseDependency, appv1.ReasonWaitingForDependency, "waiting for "+strings.Join(needs, "; "))
	d.Blockers, d.Overridable, p.holding[app.Layer] = all, true, true
	return false
}

// unmetAlternatives returns nothing if one alternative is met, and else what is wrong with each.
func (p *pass) unmetAlternatives(i int, alternatives []Dependency) (lacking []Blocker) {
	for _, dep := range alternatives {
		switch found := p.lookUp(i, dep); {
		case found.met:
			return nil
		case found.blocker != nil:
			lacking = append(lacking, *found.blocker)
		default:
			lacking = append(lacking, missing(dep.Name, "does not exist"))
		}
	}
	return lacking
}

func (p *pass) unmetDependsOn(i int, dep DependsOn) *Blocker {
	if release, ok := p.foreignHelmRelease(i, dep); ok {
		if release.Ready {
			return nil
		}
		return &Blocker{Kind: BlockerHelmRelease, Key: types.NamespacedName{Namespace: p.Apps[i].Key.Namespace, Name: dep.Name}, Detail: "not Ready"}
	}
	found := p.lookUp(i, Dependency{Name: dep.Name})
	if found == (lookup{}) && !dep.Elsewhere {
		return new(missing(dep.Name, "does not exist"))
	}
	return found.blocker
}

// unmetInFlux returns the members that a HelmRelease's dependsOn has it wait for. Admitted before them, it would take a
// place in its batch that they may need, or start the moment that they are Ready, with no delay.
func (p *pass) unmetInFlux(i int) (unmet []int) {
	for _, key := range p.Apps[i].FluxDependsOn {
		j, found := p.memberAt(key)
		if !found {
			continue
		}
		dep := &p.Apps[j]
		standsIn := dep.ReadyInFlux && (dep.Layer < p.Apps[i].Layer || dep.Pause.Holds(p.now))
		if !standsIn && (dep.Stale || p.facts[j].State() != member.Current) {
			unmet = append(unmet, j)
		}
	}
	return unmet
}

func missing(name, detail string) Blocker {
	return Blocker{Kind: BlockerMissing, Key: types.NamespacedName{Name: name}, Detail: detail}
}

// ParseDependency reads NAME or NAME@RANGE.
func ParseDependency(entry appv1.Dependency) Dependency {
	name, versions, ranged := strings.Cut(string(entry), "@")
	dep := Dependency{Text: string(entry), Name: name}
	if !ranged {
		return dep
	}
	var err error
	if dep.Range, err = semver.NewConstraint(versions); err != nil {
		dep.Err = fmt.Errorf("the dependency %q has no valid version range: %w", entry, err)
		return dep
	}
	// A version such as 1.27.3-gs8 is an ordinary release of a catalog, and this one is deployed already.
	dep.Range.IncludePrerelease = true
	return dep
}

func (d Dependency) allows(version string) bool {
	if d.Range == nil {
		return d.Err == nil
	}
	v, err := semver.NewVersion(version)
	return err == nil && d.Range.Check(v)
}
