package scheduling

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
)

// turns holds every cluster's place in the fleet's rollouts, so that an event on one cluster need not decide
// them all. Its lock is taken before the state's.
type turns struct {
	sync.Mutex
	rollouts map[types.NamespacedName][]scheduler.Rollout
	shares   map[types.NamespacedName]map[policy.Rank]scheduler.Turn
}

func newTurns() *turns { return &turns{rollouts: map[types.NamespacedName][]scheduler.Rollout{}} }

func (t *turns) of(cluster types.NamespacedName) map[policy.Rank]scheduler.Turn {
	t.Lock()
	defer t.Unlock()
	return t.shares[cluster]
}

// join records the rollouts of a pass that is not stored yet. That can take a turn but not give one up: after
// a crash the cluster would have it again. It returns the clusters whose answer has changed.
func (t *turns) join(cluster types.NamespacedName, rollouts []scheduler.Rollout) []types.NamespacedName {
	if !t.set(cluster, t.keepingTurns(cluster, rollouts)) {
		return nil
	}
	return t.shareOut()
}

// settle records the rollouts of a pass that is stored, and returns the clusters whose answer has changed.
func (t *turns) settle(cluster types.NamespacedName, rollouts []scheduler.Rollout) []types.NamespacedName {
	t.Lock()
	defer t.Unlock()
	if !t.set(cluster, rollouts) {
		return nil
	}
	return t.shareOut()
}

func (t *turns) keepingTurns(cluster types.NamespacedName, rollouts []scheduler.Rollout) []scheduler.Rollout {
	rollouts = slices.Clone(rollouts)
	for i := range rollouts {
		for _, old := range t.rollouts[cluster] {
			rollouts[i].Active = rollouts[i].Active || old.Active && old.Rank == rollouts[i].Rank
		}
	}
	return rollouts
}

func (t *turns) set(cluster types.NamespacedName, rollouts []scheduler.Rollout) (changed bool) {
	changed = !slices.EqualFunc(t.rollouts[cluster], rollouts, scheduler.Rollout.Equal)
	if t.rollouts[cluster] = rollouts; len(rollouts) == 0 {
		delete(t.rollouts, cluster)
	}
	return changed
}

func (t *turns) shareOut() (changed []types.NamespacedName) {
	before := t.shares
	t.shares = scheduler.Turns(slices.Concat(slices.Collect(maps.Values(t.rollouts))...))
	for cluster, share := range t.shares {
		if !maps.EqualFunc(before[cluster], share, func(a, b scheduler.Turn) bool {
			return a.Granted == b.Granted && slices.Equal(a.Failed, b.Failed) && slices.Equal(a.Blocked, b.Blocked)
		}) {
			changed = append(changed, cluster)
		}
	}
	return changed
}

// decideInTurn decides a confirmed cluster again and remembers the result. No other cluster can start a turn meanwhile.
func (c *Controller) decideInTurn(confirmed *pass) (*pass, error) {
	key, t := confirmed.Cluster, c.turns
	t.Lock()
	defer t.Unlock()
	p := c.decide(key, t.shares[key])
	// A layer that awaits its turn lets later layers pass. It may only seem to, because it has yet to join the line.
	awaits := slices.ContainsFunc(p.result.Layers, func(l scheduler.Layer) bool { return l.AwaitsTurn })
	if awaits || startsTurn(&p.Previous, &p.result.Status) {
		// Decided without turns, the cluster joins the line but takes none.
		t.set(key, t.keepingTurns(key, c.decide(key, nil).result.Rollouts))
		// Clusters that are still in the queue may have a turn already, or be ahead in line.
		for _, other := range c.state.undecided() {
			t.set(other, t.keepingTurns(other, c.decide(other, nil).result.Rollouts))
		}
		c.enqueue(t.shareOut()...)
		p = c.decide(key, t.shares[key])
	}
	if p.acts() && !confirmed.covers(p) {
		return nil, errStale
	}
	c.rememberInTurn(p)
	return p, nil
}

// undecided returns the clusters that have changed since their last pass.
func (s *state) undecided() (clusters []types.NamespacedName) {
	s.RLock()
	defer s.RUnlock()
	for key, c := range s.clusters {
		if c.changes != c.decided {
			clusters = append(clusters, key)
		}
	}
	return clusters
}
