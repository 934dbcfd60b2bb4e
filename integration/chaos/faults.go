package main

import (
	"context"
	"log"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/times"
)

// fault names a kind of fault.
type fault string

const (
	killLeader         fault = "kill -9 of a leader"
	stopLeader         fault = "SIGTERM to a leader"
	cutOffLeader       fault = "leader cut off"
	freezeLeader       fault = "leader frozen"
	restartManagement  fault = "management API server restart"
	restartTarget      fault = "target API server restart"
	troubledManagement fault = "management API server misbehaves"
	troubledTarget     fault = "target cluster misbehaves"
	troubledRepository fault = "repository misbehaves"
	staleCache         fault = "stale cache"
	silentWatch        fault = "target's watches silent"
)

// deck is shuffled and dealt to its end before it is shuffled again, so that even a short run meets most kinds.
var deck = slices.Concat(
	slices.Repeat([]fault{killLeader}, 9),
	slices.Repeat([]fault{freezeLeader, troubledTarget, staleCache}, 3),
	[]fault{stopLeader, cutOffLeader, restartManagement, restartTarget, troubledManagement, troubledManagement, troubledRepository, silentWatch},
)

func (f fault) needsLeader() bool {
	return f == killLeader || f == stopLeader || f == cutOffLeader || f == freezeLeader
}

func (f fault) endsProcess() bool { return f.needsLeader() || f == restartManagement }

// injector causes faults, one at a time.
type injector struct {
	*world
	rng  *rand.Rand
	hand []fault
	// count holds the faults that began while a round was unfinished.
	count map[fault]int
}

func newInjector(w *world, rng *rand.Rand) *injector {
	return &injector{world: w, rng: rng, count: map[fault]int{}}
}

// enough reports whether the run needs no further cycle.
func (in *injector) enough() bool {
	if in.freezes > 0 {
		return in.count[freezeLeader] >= in.freezes
	}
	return in.count[killLeader] >= in.kills
}

func (in *injector) deal() fault {
	if in.freezes > 0 {
		return freezeLeader
	}
	if len(in.hand) == 0 {
		in.hand = slices.Clone(deck)
		in.rng.Shuffle(len(in.hand), func(i, j int) { in.hand[i], in.hand[j] = in.hand[j], in.hand[i] })
	}
	next := in.hand[0]
	in.hand = in.hand[1:]
	return next
}

// run causes a round's faults until they are used up or faulting ends. It returns with everything fixed.
func (in *injector) run(ctx, faulting context.Context, r *round) error {
	budget := in.faults
	if len(r.changed) == 0 {
		budget = min(budget, 3)
	}
	// A repository or a cache does its harm as the changes arrive, so one of them is the round's first fault.
	if len(r.changed) > 0 && r.effect != localcluster.Deleted && !r.whileDown {
		first := pick(in.rng, troubledRepository, staleCache, staleCache)
		if r.prelude.victim != nil {
			// Only a reading can then keep the later layers from starting.
			first = pick(in.rng, silentWatch, silentWatch, staleCache)
		}
		if _, err := in.cause(ctx, faulting, first); err != nil {
			return err
		}
	}
	for budget > 0 {
		in.awaitMoment(faulting, in.rng)
		if faulting.Err() != nil {
			return nil
		}
		next := in.deal()
		for r.spareProcesses && next.endsProcess() || !in.restarts && (next == restartManagement || next == restartTarget) {
			next = in.deal()
		}
		caused, err := in.cause(ctx, faulting, next)
		if err != nil {
			return err
		}
		if caused {
			budget--
		} else {
			in.hand = append(in.hand, next)
		}
	}
	return nil
}

// awaitMoment mostly returns just after something is written to the target: that is when an operation is half done.
func (w *world) awaitMoment(ctx context.Context, rng *rand.Rand) {
	seen := len(w.target.Recorder.Events(""))
	deadline := time.Now().Add(between(rng, 200*time.Millisecond, 4*time.Second))
	for ctx.Err() == nil && time.Now().Before(deadline) && len(w.target.Recorder.Events("")) == seen {
		times.Sleep(ctx, 10*time.Millisecond)
	}
	times.Sleep(ctx, between(rng, 0, pick(rng, 20*time.Millisecond, 200*time.Millisecond, time.Second)))
}

// cause returns false if the fault needs a leader and there is none.
func (in *injector) cause(ctx, faulting context.Context, f fault) (bool, error) {
	component := pick(in.rng, "deployer", "deployer", "scheduler")
	var leader *replica
	if f.needsLeader() {
		if leader = in.leader(faulting, component); leader == nil {
			return false, nil
		}
	}
	in.count[f]++
	span := between(in.rng, 500*time.Millisecond, 3*time.Second)
	note := func(details ...any) { log.Println(append([]any{"  ", f}, details...)...) }
	switch f {
	case killLeader:
		note(leader.name, component)
		leader.kill()
	case stopLeader:
		note(leader.name, component)
		leader.terminate()
	case cutOffLeader:
		note(leader.name, component)
		spoil(faulting, span+in.lease, pick(in.rng, hang, down), []*gateway{leader.gateway})
	case freezeLeader:
		note(leader.name, component, span+in.lease)
		return true, in.freeze(ctx, leader, span)
	case restartManagement:
		note()
		return true, in.management.RestartAPIServer(ctx)
	case restartTarget:
		in.hands.Lock()
		defer in.hands.Unlock()
		note()
		if err := in.target.RestartAPIServer(ctx); err != nil {
			return true, err
		}
		return true, touchCRDs(ctx, in.target.Client)
	case troubledManagement:
		m := pick(in.rng, throttle, lossy, lossy)
		note(m, span)
		spoil(faulting, span, m, in.ownGateways())
	case troubledTarget:
		cluster, m := pick(in.rng, clusters...), pick(in.rng, down, hang, throttle, lossy)
		note(cluster, m, span)
		spoil(faulting, span, m, []*gateway{in.gateways[cluster]})
	case troubledRepository:
		m := pick(in.rng, localcluster.Down, localcluster.Hang, localcluster.Throttle)
		note(m, span)
		in.repository.SetFault(m)
		times.Sleep(faulting, span)
		in.repository.SetFault(localcluster.Healthy)
	case staleCache:
		resources := pick(in.rng, []string{"apps"}, []string{"configmaps"}, []string{"secrets"}, []string{"configmaps", "secrets"},
			[]string{"clusterlayers"}, []string{"apps", "clusterlayers", "helmreleases"})
		note(resources, span+time.Second)
		spoil(faulting, span+time.Second, stale, in.ownGateways(), resources...)
	case silentWatch:
		note(span + time.Second)
		spoil(faulting, span+time.Second, stale, slices.Collect(maps.Values(in.gateways)), "deployments", "secrets")
	}
	return true, nil
}

// leader waits a while for a replica to hold the component's lease.
func (in *injector) leader(ctx context.Context, component string) *replica {
	for deadline := time.Now().Add(3 * in.lease); ctx.Err() == nil && time.Now().Before(deadline); in.awaitMoment(ctx, in.rng) {
		for _, r := range in.replicas {
			if r.leads(ctx, component) {
				return r
			}
		}
	}
	return nil
}

func (in *injector) ownGateways() []*gateway {
	var gateways []*gateway
	for _, r := range in.replicas {
		gateways = append(gateways, r.gateway)
	}
	return gateways
}

func spoil(ctx context.Context, span time.Duration, m mode, gateways []*gateway, resources ...string) {
	for _, g := range gateways {
		g.set(m, resources...)
		defer g.set(healthy)
	}
	times.Sleep(ctx, span)
}

func between(rng *rand.Rand, least, most time.Duration) time.Duration {
	return (least + time.Duration(rng.Int64N(int64(most-least)))).Round(time.Millisecond)
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }
