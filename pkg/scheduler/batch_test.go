package scheduler_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

// rollOut installs the Apps in a core layer with these settings, then asks for an upgrade of them all.
func (w *world) rollOut(names, settings string) {
	w.layer(core, settings)
	w.add(names, core)
	w.expectSettled(names)
	w.converge()
	w.edit(names, version("2.0.0"))
}

func TestBatches(t *testing.T) {
	for size, first := range map[string]string{"batchSize: 2": "a b", `batchSize: "80%"`: "a b c d", `batchSize: "1%"`: "a", "": "a b c"} {
		cases{"size " + size: func(w *world) {
			w.rollOut("a b c d e", "strategy: {type: InBatches, "+size+"}")
			w.expectSettled(first)
		}}.run(t)
	}
	const pairs = "strategy: {type: InBatches, batchSize: 2}"
	cases{
		"the next batch waits for the whole of the last": func(w *world) {
			w.rollOut("a b c d e", pairs)
			w.expectSettled("a b")
			w.finish("a")
			w.expectActed("")
			w.expectReason("c", appv1.ReasonWaitingForBatch, "2 at a time; waiting for b")
			w.finish("b")
			w.expectActed("c d")
		},
		"a failure stops the rollout, and its fix goes ahead": func(w *world) {
			w.rollOut("a b c", pairs)
			w.expectSettled("a b")
			w.finish("a")
			w.fail("b")
			w.expectReason("c", appv1.ReasonWaitingForBatch, "b (Failed)")
			w.edit("a b c", version("3.0.0"))
			w.expectSettled("b")
		},
		"a member that is unhealthy stalls the rollout": func(w *world) {
			w.rollOut("a b", pairs)
			w.edit("a", version("1.0.0"))
			w.crash("a")
			w.pass(settle + stallAfter)
			w.expectActed("")
			w.Expect(w.condition(priorityv1.ConditionStalled).Status).To(BeEquivalentTo("True"))
		},
		"an install passes a batch": func(w *world) {
			w.rollOut("a b c", pairs)
			w.add("new", core)
			w.expectSettled("a b new")
		},
		"a restore does not forget a failed batch": func(w *world) {
			w.rollOut("a b c d e", pairs)
			w.expectSettled("a b")
			w.finish("a")
			w.fail("b")
			w.restore()
			w.resolve("a c d e")
			w.expectSettled("")
			w.resolve("b")
			w.expectActed("b")
		},
	}.run(t)
}

func TestTurns(t *testing.T) {
	const single = "strategy: {clusters: 1}"
	cases{
		"an override lets one revision past the turn, and not the one that replaces it": func(w *world) {
			w.layer(core, "strategy: {clusters: 1}")
			w.add("a/cni b/cni", core)
			w.converge()
			w.edit("a/cni b/cni", version("2.0.0"))
			w.expectSettled("a/cni")
			w.update("b/cni", overridden)
			w.expectSettled("b/cni")
			w.edit("b/cni", version("3.0.0"))
			w.expectSettled("")
		},
		"go by the policy's globs, then by name": func(w *world) {
			w.rollOut("a/x b/x staging/x", `clusters: ["stag*", "*"], `+single)
			w.expectSettled("staging/x")
			w.expectReason("a/x", appv1.ReasonWaitingForBatch, "this cluster's turn")
			w.finish("staging/x")
			w.expectActed("a/x")
			w.finish("a/x")
			w.expectActed("b/x")
		},
		"a percentage is of the clusters that have the layer": func(w *world) {
			w.add("e/shop f/shop", customer)
			w.converge()
			w.rollOut("a/x b/x c/x d/x", `strategy: {clusters: "50%"}`)
			w.expectSettled("a/x b/x")
		},
		"a cluster keeps its place before it is resolved or settled": func(w *world) {
			w.rollOut("a/x b/x", single)
			w.pass(time.Second)
			w.update("a/x", version("3.0.0"))
			w.pass(time.Minute)
			w.expectActed("")
			w.resolve("a/x")
			w.expectActed("a/x")
		},
		"a turn lasts through the batches and the delay": func(w *world) {
			w.rollOut("b/x b/y", "stabilisationDelay: 30s, strategy: {type: InBatches, batchSize: 1, clusters: 1}")
			w.add("a/x", core)
			w.expectSettled("a/x b/x")
			w.finish("a/x b/x")
			w.edit("a/x", version("2.0.0"))
			w.expectSettled("b/y")
			w.finish("b/y")
			w.pass(29 * time.Second)
			w.expectActed("")
			w.pass(time.Second)
			w.expectActed("a/x")
		},
		"a failure stops further clusters, though there is room": func(w *world) {
			w.rollOut("a/x b/x c/x", "strategy: {clusters: 2}")
			w.expectSettled("a/x b/x")
			w.fail("a/x")
			w.finish("b/x")
			w.expectActed("")
			w.expectReason("c/x", appv1.ReasonWaitingForBatch, "an upgrade has failed on a")
			w.edit("a/x", version("3.0.0"))
			w.expectSettled("a/x")
			w.finish("a/x")
			w.expectActed("c/x")
		},
		"a paused cluster gives its turn up, and needs a new one": func(w *world) {
			w.rollOut("a/x b/x", single)
			w.expectSettled("a/x")
			w.fail("a/x")
			w.paused["a"] = true
			w.expectActed("b/x")
			w.paused["a"] = false
			w.expectActed("")
			w.Expect(deliverable(w.app("a/x"))).To(BeFalse())
			w.finish("b/x")
			w.expectActed("a/x")
		},
		"maxWait ends a turn, and sends the cluster to the back": func(w *world) {
			w.rollOut("a/x a/y b/x c/x", "maxWait: 1m, strategy: {type: InBatches, batchSize: 1, clusters: 1}")
			w.expectSettled("a/x")
			w.fail("a/x")
			w.pass(time.Minute)
			w.expectActed("b/x")
			w.finish("a/x b/x")
			w.expectActed("c/x")
			w.finish("c/x")
			w.expectActed("a/y")
		},
		"a cluster that cannot use its turn is named, and stalls those behind it": func(w *world) {
			w.rollOut("a/x x", single)
			w.edit("a/x", requires("absent"))
			w.pass(stallAfter)
			w.expectReason("x", appv1.ReasonWaitingForBatch, "the turn is with a")
			w.Expect(w.condition(priorityv1.ConditionStalled).Status).To(BeEquivalentTo("True"))
		},
		"maxWait also ends a turn that cannot be used": func(w *world) {
			w.rollOut("a/x b/x", "maxWait: 1m, "+single)
			w.edit("a/x", requires("absent"))
			w.pass(time.Minute)
			w.expectActed("b/x")
		},
		"waiting for a turn holds only the layers that take turns too": func(w *world) {
			w.layer(customer, "strategy: {clusters: 2}")
			w.add("b/certs", defaults)
			w.add("b/shop", customer)
			w.add("a/x b/x", core)
			w.layer(core, single)
			w.converge()
			w.edit("a/x b/x b/certs b/shop", version("2.0.0"))
			w.expectSettled("a/x b/certs")
			w.finish("b/certs")
			w.expectReason("b/shop", appv1.ReasonWaitingForLayer, "layer core: b-x (WaitingForBatch)")
		},
		"until the fleet has answered, it holds them all": func(w *world) {
			w.layer(core, single)
			w.up()
			w.edit("cni shop", version("2.0.0"))
			w.schedule()
			fleet := snapshot.NewFleet(snapshot.TrustOf(settings), w.app("cni"), w.app("certs"), w.app("shop"))
			s := fleet.Snapshot(fleet.Clusters()[0], w.worldOf(w.objects, policy.Compile(slices.Collect(maps.Values(w.policies)))))
			w.Expect(scheduler.Decide(s, w.now.Add(settle)).Apps).To(HaveEach(HaveField("Action", scheduler.NoAction)))
		},
		"the limit holds when the clocks are lost": func(w *world) {
			w.add("a/x", core)
			w.converge()
			w.rollOut("b/x", single)
			w.expectSettled("b/x")
			w.edit("a/x", version("2.0.0"))
			clear(w.memory)
			w.expectSettled("")
		},
		"and across a restore in the middle of a failure": func(w *world) {
			w.add("a/x", core)
			w.converge()
			w.rollOut("b/x", single)
			w.expectSettled("b/x")
			w.fail("b/x")
			w.edit("a/x", version("2.0.0"))
			w.restore()
			w.resolve("a/x")
			w.expectSettled("")
			w.resolve("b/x")
			w.expectSettled("b/x")
		},
	}.run(t)
}
