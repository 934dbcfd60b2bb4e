package scheduler

import (
	"cmp"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/pkg/policy"
)

// Rollout is where one cluster stands in a layer that limits how many clusters upgrade at once.
// It does not depend on Snapshot.Turns, unless a turn starts or runs out in that very pass.
type Rollout struct {
	Cluster types.NamespacedName
	Rank    policy.Rank
	Order   int
	// Stage is lower for a cluster of an earlier stage.
	Stage  int
	Limits policy.Limits
	// Tenant is that of the cluster's Snapshot.
	Tenant bool
	// Pending is set if the cluster has, or may turn out to have, an upgrade to make.
	Pending bool
	// Active is set if it takes up a turn, and Failed if an upgrade has failed in that turn.
	Active, Failed bool
	// Blocked is set if something that needs attention keeps it from making its upgrades.
	Blocked bool
	// Lends is set if its turn cannot end before an earlier stage has run a fix. Those clusters may then use that turn.
	Lends bool
	// Unknown is set while it may be in the middle of a turn for all we know. That takes up a turn too.
	Unknown bool
	// Expired is when it lost its last turn to maxWait.
	Expired time.Time
}

// Equal reports whether two rollouts are the same.
func (r Rollout) Equal(o Rollout) bool {
	return r.Cluster == o.Cluster && r.Rank == o.Rank && r.Order == o.Order && slices.Equal(r.Limits, o.Limits) &&
		r.Pending == o.Pending && r.Active == o.Active && r.Failed == o.Failed && r.Blocked == o.Blocked &&
		r.Stage == o.Stage && r.Lends == o.Lends && r.Unknown == o.Unknown && r.Tenant == o.Tenant && r.Expired.Equal(o.Expired)
}

// Turn is the fleet's answer to a cluster that has an upgrade pending.
type Turn struct {
	Granted bool
	// Ahead are the clusters that have the turns, Failed are those of them where an upgrade has failed, and
	// Blocked those that cannot use their turn.
	Ahead, Failed, Blocked []Blocker
}

// Turns shares out the turns of every layer, given the Rollouts of every cluster. Each tenant namespace has a line of
// its own, behind the trusted clusters, so that it holds nobody else.
func Turns(rollouts []Rollout) map[types.NamespacedName]map[policy.Rank]Turn {
	type lineKey struct {
		rank   policy.Rank
		tenant string
	}
	lines := map[lineKey][]Rollout{}
	for _, r := range rollouts {
		key := lineKey{rank: r.Rank}
		if r.Tenant {
			key.tenant = r.Cluster.Namespace
		}
		lines[key] = append(lines[key], r)
	}
	turns := map[types.NamespacedName]map[policy.Rank]Turn{}
	for key, line := range lines {
		var trusted []Rollout
		if key.tenant != "" {
			trusted = lines[lineKey{rank: key.rank}]
		}
		for cluster, turn := range shareOut(trusted, line) {
			if turns[cluster] == nil {
				turns[cluster] = map[policy.Rank]Turn{}
			}
			turns[cluster][key.rank] = turn
		}
	}
	return turns
}

// shareOut answers the clusters of a line, once those that go first have had their turns.
func shareOut(first, own []Rollout) map[types.NamespacedName]Turn {
	order := func(a, b Rollout) int {
		return cmp.Or(a.Expired.Compare(b.Expired), cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Order, b.Order),
			cmp.Compare(a.Cluster.Name, b.Cluster.Name), cmp.Compare(a.Cluster.Namespace, b.Cluster.Namespace))
	}
	line := slices.Concat(first, own)
	slices.SortFunc(line[:len(first)], order)
	slices.SortFunc(line[len(first):], order)
	free, lent, lentBelow, stopped := math.MaxInt, 0, math.MaxInt, false
	var ahead, failed []Blocker
	for _, r := range line {
		free = min(free, r.Limits.Of(len(line), 0))
		if r.Lends {
			lent, lentBelow = lent+1, min(lentBelow, r.Stage)
		}
		if stopped = stopped || r.Failed && !r.Lends; r.Failed {
			failed = append(failed, Blocker{Kind: BlockerCluster, Key: r.Cluster})
		} else if r.Active || r.Unknown {
			ahead = append(ahead, Blocker{Kind: BlockerCluster, Key: r.Cluster})
		}
	}
	ahead = slices.Concat(failed, ahead)
	free -= len(ahead)
	// If more are active than the limit allows, because it was just lowered, none of them may start a turn anew.
	withinLimit := free >= 0

	granted := map[types.NamespacedName]bool{}
	var blocked []Blocker
	for _, r := range line {
		switch {
		case r.Active:
			granted[r.Cluster] = withinLimit
		case !r.Pending || r.Unknown:
		case free > 0 && len(failed) == 0, lent > 0 && r.Stage < lentBelow && free+lent > 0 && !stopped:
			free--
			granted[r.Cluster] = true
			ahead = append(ahead, Blocker{Kind: BlockerCluster, Key: r.Cluster})
		}
		if r.Blocked && granted[r.Cluster] {
			blocked = append(blocked, Blocker{Kind: BlockerCluster, Key: r.Cluster})
		}
	}
	turns := map[types.NamespacedName]Turn{}
	for _, r := range own {
		if r.Pending {
			turns[r.Cluster] = Turn{Granted: granted[r.Cluster], Ahead: ahead, Failed: failed, Blocked: blocked}
		}
	}
	return turns
}
