package scheduler_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"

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

// BenchmarkEvent measures all that one App's event costs short of writing, in fleets of clusters of 30 Apps.
func BenchmarkEvent(b *testing.B) {
	for _, clusters := range []int{1, 34, 340} {
		b.Run(fmt.Sprintf("%d clusters", clusters), func(b *testing.B) {
			w := newWorld(b)
			for layer := range priorities {
				w.layer(layer, "")
				for i := range 10 * clusters {
					w.add(fmt.Sprintf("c%d/%s%d", i%clusters, layer, i), layer)
				}
			}
			fleet := snapshot.NewFleet(snapshot.TrustOf(settings), slices.Collect(maps.Values(w.apps))...)
			world := w.worldOf(w.objects, policy.Compile(slices.Collect(maps.Values(w.policies))))
			app := w.app("c0/core0")
			b.ReportAllocs()
			for b.Loop() {
				fleet.Set(app)
				for _, cluster := range fleet.Affected(types.NamespacedName{Namespace: app.Namespace, Name: app.Name}) {
					scheduler.Decide(fleet.Snapshot(cluster, world), w.now)
				}
			}
		})
	}
}
