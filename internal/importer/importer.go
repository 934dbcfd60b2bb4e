// Package importer turns other ways of stating an order into the fewest layers that keep it.
package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/policy"
)

// priorityStep leaves room for layers in between.
const priorityStep = 100

// Import returns one policy per layer, earliest first, and the problems found, those of the Set included.
// If any is an error there are no policies: an order with something left out would pass for a complete one.
func Import(set *manifest.Set) ([]priorityv1.AppPriority, manifest.Problems) {
	// Trust only decides which clusters unlabelled in-cluster Apps form. As one cluster, all their order counts.
	trust := placement.Trust{Trusted: []string{"*"}}
	o := readOrder(set, trust)
	o.level()
	o.warnOfOthers(set.Others)
	problems := slices.Concat(set.Problems, o.problems)
	if len(o.named) == 0 && problems.Count(manifest.Error) == 0 {
		problems.Errorf(manifest.Position{}, "the input holds no App, HelmRelease or Argo CD Application")
	}
	if problems.Count(manifest.Error) > 0 {
		return nil, problems.Sorted()
	}

	policies, layerOf := writePolicies(o.named)
	var members []member
	for _, u := range o.units {
		if u.subject.App != nil {
			members = append(members, member{u.subject, u, layerOf[u.vertex.level]})
		}
	}
	excludeStrays(policies, members)
	warnOfNamespaces(members, &problems)
	layers := policy.Compile(policies).For("")
	for _, m := range members {
		if layer, _ := layers.Place(m.Subject); layer != m.layer {
			problems.Errorf(m.unit.At(), "no policy can tell %s by name from a member of another layer: "+
				"a name in a policy stands for a member's own name, its release's and its chart's alike", m.App.Name)
		}
	}
	if problems.Count(manifest.Error) > 0 {
		policies = nil
	}
	return policies, problems.Sorted()
}

// level assigns the levels. It breaks each cycle that has a doubtful edge, and reports the others.
func (o *order) level() {
	for {
		cycles, broken := assignLevels(o.vertices), false
		for _, c := range cycles {
			if doubtful := slices.DeleteFunc(slices.Clone(c.loop), func(s step) bool { return s.doubt == nil }); len(doubtful) > 0 {
				weakest := slices.MaxFunc(doubtful, func(a, b step) int { return cmp.Compare(a.doubt.rank, b.doubt.rank) })
				weakest.from.after = slices.DeleteFunc(weakest.from.after, func(e edge) bool { return e == weakest.edge })
				o.problems.Warnf(weakest.at, "%s", weakest.doubt.warning)
				broken = true
			}
		}
		if !broken {
			for _, c := range cycles {
				o.problems.Errorf(c.loop[0].at, "%s", c)
			}
			return
		}
	}
}

// member is an App or a HelmRelease, and the layer that it belongs in.
type member struct {
	policy.Subject
	unit  *unit
	layer int
}

// writePolicies returns a policy for each level that has names, and which policy serves which level.
func writePolicies(named map[term]*vertex) (policies []priorityv1.AppPriority, layerOf map[int]int) {
	terms := map[int][]priorityv1.Term{}
	for _, t := range slices.SortedFunc(maps.Keys(named), compareTerms) {
		terms[named[t].level] = append(terms[named[t].level], t.api())
	}
	layerOf = map[int]int{}
	for i, level := range slices.Sorted(maps.Keys(terms)) {
		layerOf[level] = i
		policies = append(policies, priorityv1.AppPriority{
			TypeMeta:   metav1.TypeMeta{APIVersion: priorityv1.GroupVersion.String(), Kind: "AppPriority"},
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("layer-%d", i+1)},
			Spec: priorityv1.AppPrioritySpec{
				Priority: int32((i + 1) * priorityStep),
				Match:    terms[level],
			},
		})
	}
	return policies, layerOf
}

// excludeStrays keeps each policy from taking an App of a later layer, as it would one that shares a chart with
// a member.
func excludeStrays(policies []priorityv1.AppPriority, members []member) {
	for i, compiled := range policy.Compile(policies) {
		strays := map[term]bool{}
		for _, m := range members {
			if m.layer > i && compiled.Matches(m.Subject) {
				strays[m.unit.vertex.term] = true
			}
		}
		for _, t := range slices.SortedFunc(maps.Keys(strays), compareTerms) {
			policies[i].Spec.NotMatch = append(policies[i].Spec.NotMatch, t.api())
		}
	}
}

func (c cycle) String() string {
	var members, steps []string
	for _, v := range c.members {
		if v.term != (term{}) {
			members = append(members, v.label)
		}
	}
	slices.Sort(members)
	for _, s := range c.loop {
		steps = append(steps, fmt.Sprintf("%s %s %s (%s)", s.from.label, s.relation, s.to.label, s.at))
	}
	return fmt.Sprintf("no order of layers can serve the cycle of %s: %s", strings.Join(members, ", "), strings.Join(steps, "; "))
}
