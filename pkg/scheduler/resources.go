package scheduler

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/judge"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/policy"
)

// chooseObserver picks the App whose deployer follows the layers' expect.resources. The scheduler cannot reach the
// target, and a layer may have no member of its own.
func (p *pass) chooseObserver() {
	r := p.result
	for i := range p.Layers {
		for _, resource := range p.Layers[i].Expect.Resources {
			r.expectations = append(r.expectations, expectation(&p.Layers[i], resource))
		}
	}
	r.observer = -1
	if r.expectations == nil {
		return
	}
	best := -1
	for i := range p.Apps {
		if fitness := p.fitnessToObserve(i); p.Apps[i].Status != nil && p.states[i] != outside && (fitness > best || fitness == best && p.Apps[i].Layer < p.Apps[r.observer].Layer) {
			r.observer, best = i, fitness
		}
	}
}

// fitnessToObserve prefers an App that leads to the cluster that the layers are for, has reached it, and has the most rights.
// Among equals the present observer stays, so that its answers do.
func (p *pass) fitnessToObserve(i int) (fitness int) {
	app, f := &p.Apps[i], &p.facts[i]
	for _, merit := range [...]bool{
		app.KubeConfigSecret != "", !app.Guest, f.Installation != "" && f.Obstacle == nil && (app.Status == nil || member.WhyUnread(app.Status) == ""), app.ServiceAccount == "",
		app.Status != nil && app.Status.Expectations != nil,
	} {
		if fitness *= 2; merit {
			fitness++
		}
	}
	return fitness
}

func expectation(l *policy.Layer, resource appv1.Resource) appv1.Expectation {
	e := appv1.Expectation{Resource: resource, Layer: l.Name, Priority: *l.Rank.Priority()}
	if check := judge.Match(l.HealthChecks, schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind).GroupKind(), resource.Name); check != nil {
		e.Check = *check
	}
	return e
}

// answer returns what the observer has found wrong with an expected resource, and whether it has answered at all.
func (p *pass) answer(layer int, resource appv1.Resource) (problem string, answered bool) {
	if i := p.result.observer; i >= 0 {
		asked := expectation(&p.Layers[layer], resource)
		for _, found := range p.Apps[i].Status.Delivery.Expected {
			if found.Expectation == asked {
				return found.Problem, true
			}
		}
	}
	return "", false
}

// unanswered lists the layer's expected resources that nothing is known of.
func (p *pass) unanswered(layer int) (unknown []Blocker) {
	for _, resource := range p.Layers[layer].Expect.Resources {
		if _, answered := p.answer(layer, resource); !answered {
			detail := "expected, but has not been read yet"
			if i := p.result.observer; i >= 0 {
				detail += " by the deployer of " + p.Apps[i].Key.Name
			}
			unknown = append(unknown, resourceBlocker(resource, detail))
		}
	}
	return unknown
}

func resourceBlocker(r appv1.Resource, detail string) Blocker {
	return Blocker{Kind: BlockerResource, Key: types.NamespacedName{Namespace: r.Namespace, Name: r.Kind + " " + r.Name}, Detail: detail}
}
