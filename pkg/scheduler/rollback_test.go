package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

const rollsBack = "onFailure: Rollback"

// giveUp has the App's admitted upgrade fail, and be rolled back.
func (w *world) giveUp(name string) {
	w.THelper()
	w.fail(name)
	w.expectActed(name)
	w.finish(name)
	w.Expect(w.releases[claimOf(w.app(name))].revision).To(BeEquivalentTo("1.0.0+0"))
}

func TestRollback(t *testing.T) {
	cases{
		"it keeps the cause, holds later layers and is not tried again": func(w *world) {
			w.add("shop", customer)
			w.converge()
			w.rollOut("cni", rollsBack)
			w.edit("shop", version("2.0.0"))
			w.expectSettled("cni")
			w.giveUp("cni")
			clear(w.deployers)
			clear(w.memory)
			w.resolve("cni shop")
			w.pass(24 * time.Hour)
			w.expectActed("")
			w.expectReason("cni", appv1.ReasonRolledBack, "the upgrade to 2.0.0 was rolled back to 1.0.0: the template is broken")
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "cni (RolledBack)")
			w.edit("cni", version("1.0.0"))
			w.expectSettled("shop")
			w.Expect(w.app("cni").Status.RolledBack).To(BeNil())
		},
		"a redeploy tries once more, and so does another revision": func(w *world) {
			w.rollOut("cni", rollsBack)
			for _, ask := range []option{resumed, redeployed, version("3.0.0")} {
				w.edit("cni", ask)
				w.expectSettled("cni")
				w.giveUp("cni")
				w.expectSettled("")
			}
		},
		"health counts until the layer is stable": func(w *world) {
			w.rollOut("cni", rollsBack+", stabilisationDelay: 1m")
			w.expectSettled("cni")
			w.finish("cni")
			w.pass(30 * time.Second)
			w.crash("cni")
			w.expectActed("cni")
			w.finish("cni")
			w.expectReason("cni", appv1.ReasonRolledBack, "back to 1.0.0: Deployment cni is not ready")

			w.edit("cni", version("3.0.0"))
			w.expectSettled("cni")
			w.finish("cni")
			w.pass(time.Minute)
			w.crash("cni")
			w.expectSettled("")
		},
		"a failed rollback is retried": func(w *world) {
			w.rollOut("cni", rollsBack)
			w.expectSettled("cni")
			w.fail("cni")
			w.expectActed("cni")
			w.fail("cni")
			w.expectReason("cni", appv1.ReasonFailed, "is being rolled back to 1.0.0", "the rollback failed and will be retried")
			w.finish("cni")
			w.expectReason("cni", appv1.ReasonRolledBack)
		},
		"a first install is retried": func(w *world) {
			w.layer(core, rollsBack)
			w.add("cni", core)
			w.expectSettled("cni")
			w.fail("cni")
			w.expectSettled("")
			w.expectReason("cni", appv1.ReasonFailed)
		},
		"the App has the last word": func(w *world) {
			w.rollOut("cni", rollsBack)
			w.edit("cni", func(app *appv1.App) { app.Spec.OnFailure = appv1.OnFailureRetry })
			w.expectSettled("cni")
			w.fail("cni")
			w.expectSettled("")
		},
		"a pause comes first": func(w *world) {
			w.rollOut("cni", rollsBack)
			w.expectSettled("cni")
			w.paused[home] = true
			w.fail("cni")
			w.expectSettled("")
			clear(w.paused)
			w.expectActed("cni")
		},
		"it holds its batch": func(w *world) {
			w.rollOut("a b", rollsBack+", strategy: {type: InBatches, batchSize: 1}")
			w.expectSettled("a")
			w.giveUp("a")
			w.expectReason("b", appv1.ReasonWaitingForBatch, "a (RolledBack)")
			w.edit("a", version("3.0.0"))
			w.expectSettled("a")
		},
		"it keeps its turn": func(w *world) {
			w.rollOut("a/cni b/cni", rollsBack+", strategy: {clusters: 1}")
			w.expectSettled("a/cni")
			w.giveUp("a/cni")
			w.pass(time.Hour)
			w.expectActed("")
		},
	}.run(t)
}

func TestRedeploy(t *testing.T) {
	cases{
		"it goes through the gate, once": func(w *world) {
			w.up()
			w.crash("cni")
			w.edit("shop", redeployed)
			w.expectSettled("")
			w.recover("cni")
			w.expectActed("shop")
			w.finish("shop")
			clear(w.deployers)
			w.resolve("shop")
			w.expectSettled("")
			w.expectReason("shop", appv1.ReasonDeployed)
		},
		"a restore from backup repeats none": func(w *world) {
			w.up()
			w.edit("cni", redeployed)
			w.converge()
			w.restore()
			w.resolve("cni certs shop")
			w.expectSettled("")
		},
	}.run(t)
}
