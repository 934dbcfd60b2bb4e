package plan

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/glob"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/policy"
)

// anything stands in a probe's names for any text. Only a * matches it, so a pattern that matches a probe matches
// every App that the probe stands for.
const anything = "\x00"

// probeBudget bounds a search that can grow exponentially with the number of notMatch terms.
const probeBudget = 20000

// probe is the most general App that meets some terms.
type probe struct {
	cluster, catalog, namespace string
	// names are the App's own, its release's and its chart's, as far as a term has asked for one.
	names  []string
	labels map[string]string
	bundle bool
	kind   member.Kind
}

// search looks for an App that would stay in a policy's layer, by showing made-up Apps to the real policies.
type search struct {
	target  *policy.Policy
	set     policy.Set
	sources map[string]manifest.Policy
	takers  map[string]bool
	budget  int
	// open is set once there is such an App, or may be.
	open bool
}

// alwaysTakenBy returns the earlier policies that between them take every App the target could ever match.
// It returns nothing unless that is certain.
func alwaysTakenBy(target *policy.Policy, set policy.Set, sources map[string]manifest.Policy) []string {
	s := &search{target: target, set: set, sources: sources, takers: map[string]bool{}, budget: probeBudget}
	spec := &sources[target.Name].Spec
	clusters, terms := spec.Clusters, spec.Match
	if len(clusters) == 0 {
		clusters = []string{"*"}
	}
	if len(terms) == 0 {
		terms = []priorityv1.Term{{}}
	}
	for _, cluster := range clusters {
		for _, term := range terms {
			for _, bundle := range []bool{false, true} {
				for _, kind := range []member.Kind{member.App, member.HelmRelease} {
					s.narrow(probe{cluster: instance(cluster), catalog: anything, namespace: anything, bundle: bundle, kind: kind}, term)
				}
			}
		}
	}
	if s.open {
		return nil
	}
	return slices.Sorted(maps.Keys(s.takers))
}

func instance(pattern string) string { return strings.ReplaceAll(pattern, "*", anything) }

// narrow tries those of the probe's Apps that also meet the term.
func (s *search) narrow(p probe, term priorityv1.Term) {
	if term.Kind != "" && member.Kind(term.Kind) != p.kind || term.Bundle != nil && *term.Bundle != p.bundle ||
		!s.fit(&p.catalog, term.Catalog) || !s.fit(&p.namespace, term.Namespace) {
		return
	}
	if term.Name != "" {
		p.names = append(slices.Clip(p.names), instance(term.Name))
	}
	if term.Selector != nil {
		labels := map[string]string{}
		maps.Copy(labels, p.labels)
		for key, value := range term.Selector.MatchLabels {
			if have, set := labels[key]; set && have != value {
				return
			}
			labels[key] = value
		}
		p.labels = labels
	}
	s.open = s.open || hasExpressions(term) || len(p.names) > 3
	s.try(p)
}

// fit narrows a value to a pattern, and reports whether anything is left of it.
func (s *search) fit(value *string, pattern string) bool {
	current := strings.ReplaceAll(*value, anything, "*")
	switch {
	case pattern == "" || glob.Match(pattern, *value):
		return true
	case glob.Match(current, instance(pattern)):
		*value = instance(pattern)
		return true
	}
	// Two globs may overlap although neither covers the other.
	s.open = s.open || strings.Contains(current, "*") && strings.Contains(pattern, "*")
	return false
}

// try finds who takes the probe, and goes on with the exceptions that the taker makes.
func (s *search) try(p probe) {
	if s.budget--; s.budget < 0 {
		s.open = true
	}
	subject := p.subject()
	if s.open || !s.target.AppliesTo(p.cluster) {
		return
	}
	if !s.target.Matches(subject) {
		s.open = slices.ContainsFunc(s.sources[s.target.Name].Spec.NotMatch, hasExpressions)
		return
	}
	layers := s.set.For(p.cluster)
	layer, taker := layers.Place(subject)
	if layers[layer].Rank >= s.target.Rank {
		s.open = true
		return
	}
	s.takers[taker] = true
	spec := &s.sources[taker].Spec
	s.open = slices.ContainsFunc(spec.Match, hasExpressions)
	for _, term := range spec.NotMatch {
		s.narrow(p, term)
	}
	for _, pattern := range spec.NotClusters {
		if narrowed := p; s.fit(&narrowed.cluster, pattern) {
			s.try(narrowed)
		}
	}
}

// hasExpressions reports whether a term may select by a label's absence, which no one probe stands for.
func hasExpressions(term priorityv1.Term) bool {
	return term.Selector != nil && len(term.Selector.MatchExpressions) > 0
}

func (p probe) subject() policy.Subject {
	names := slices.Concat(p.names, []string{anything, anything, anything})
	if p.kind == member.HelmRelease {
		names[0] = member.HelmReleasePrefix + names[0]
	}
	app := &appv1.App{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: names[0], Labels: map[string]string{appv1.ClusterLabel: p.cluster}},
		Spec:       appv1.AppSpec{Catalog: p.catalog, Name: names[1], Namespace: p.namespace},
	}
	maps.Copy(app.Labels, p.labels)
	app.Spec.KubeConfig.InCluster = p.bundle
	return policy.Subject{App: app, Release: names[2]}
}
