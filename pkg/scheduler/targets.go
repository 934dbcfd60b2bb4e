package scheduler

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// target is a cluster that members of a layer were last read on, and the first of those members.
type target struct {
	secret string
	id     types.UID
	member int
}

// noteTargets starts the layer's clocks over if they speak of a cluster that none of its members is on any more.
func (p *pass) noteTargets(layer int) {
	witnesses := p.members[layer]
	if len(witnesses) == 0 && len(p.Layers[layer].Expect.Resources) > 0 && p.result.observer >= 0 {
		witnesses = []int{p.result.observer}
	}
	var targets []target
	for _, i := range witnesses {
		t := target{p.Apps[i].KubeConfigSecret, p.facts[i].ClusterID, i}
		if t.id != "" && !slices.ContainsFunc(targets, func(known target) bool { return known.secret == t.secret && known.id == t.id }) {
			targets = append(targets, t)
		}
	}
	// Beside remote Apps, in-cluster ones such as bundles say nothing of the cluster that the layer is for.
	if slices.ContainsFunc(targets, func(t target) bool { return t.secret != "" }) {
		targets = slices.DeleteFunc(targets, func(t target) bool { return t.secret == "" })
	}
	p.targets[layer] = targets
	c := &p.result.Layers[layer].Clocks
	if len(targets) == 0 || slices.ContainsFunc(targets, func(t target) bool { return t.id == c.ClusterID }) {
		return
	}
	if c.ClusterID != "" {
		c.DeployedSince, c.UnstableSince, c.LastStable = metav1.MicroTime{}, metav1.MicroTime{}, metav1.MicroTime{}
		c.Members, c.Bootstrapped = priorityv1.Roster{}, false
	}
	c.ClusterID = targets[0].id
}

// elsewhere returns a member of the layer that has reached another cluster than the App through the same kubeconfig.
// The cluster has been replaced, and one of the two has yet to find out.
func (p *pass) elsewhere(layer int, secret string, id types.UID) (Blocker, bool) {
	for _, t := range p.targets[layer] {
		if id != "" && t.secret == secret && t.id != id {
			return p.blocker(t.member, "the cluster has been replaced, and not every App has been read on the new one"), true
		}
	}
	return Blocker{}, false
}
