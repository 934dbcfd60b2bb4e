package scheduler_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

// BenchmarkPass measures one cluster of 1,000 Apps in mid-rollout: core is Deployed, the defaults are under way,
// and the customers' Apps wait, every tenth with a dependency.
func BenchmarkPass(b *testing.B) {
	w := newWorld(b)
	for layer := range priorities {
		w.layer(layer, "")
	}
	for i := range 150 {
		w.add(fmt.Sprint("core", i), core)
	}
	w.converge()
	for i := range 500 {
		w.add(fmt.Sprint("default", i), defaults)
	}
	for i := range 350 {
		if name := fmt.Sprint("customer", i); i%10 == 0 {
			w.add(name, customer, dependsOn(fmt.Sprint("default", i)))
		} else {
			w.add(name, customer)
		}
	}
	w.pass(settle)

	fleet := snapshot.NewFleet(snapshot.TrustOf(settings), slices.Collect(maps.Values(w.apps))...)
	world := w.worldOf(w.objects, policy.Compile(slices.Collect(maps.Values(w.policies))))
	s := fleet.Snapshot(fleet.Clusters()[0], world)
	b.Run("decide", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			scheduler.Decide(s, w.now)
		}
	})
	b.Run("gather", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			fleet.Snapshot(s.Cluster, world)
		}
	})
}
