package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/scheduler"
)

const stages = `strategy: {stages: [{clusters: ["staging*"], soak: 1h}, {clusters: [canary]}]}`

// soaking has staging begin its soak of 2.0.0, which prod waits for.
func (w *world) soaking() {
	w.rollOut("staging/cni cni", stages)
	w.expectSettled("staging/cni")
	w.finish("staging/cni")
}

func TestStages(t *testing.T) {
	cases{
		"each stage waits for every earlier one, and its soak": func(w *world) {
			w.rollOut("staging1/cni staging2/cni canary/cni cni", stages)
			w.expectSettled("staging1/cni staging2/cni")
			w.finish("staging2/cni")
			w.pass(10 * time.Minute)
			w.expectPending("cni", appv1.ReasonWaitingForStage, "has a change pending")
			w.finish("staging1/cni")
			end := w.now.Add(time.Hour)
			w.pass(12 * time.Minute)
			w.expectPending("canary/cni", appv1.ReasonWaitingForStage, "staging1 has run 2.0.0 for less than its soak of 1h, until "+end.Format(time.RFC3339))
			w.Expect(w.decisions["canary-cni"].Progress).To(Equal("staging1 has run 2.0.0 for 12m of 1h"))
			w.pass(end.Sub(w.now) - time.Microsecond)
			w.expectActed("")
			w.pass(time.Microsecond)
			w.expectActed("canary/cni")
			w.finish("canary/cni")
			w.expectActed("cni")
		},
		"a break in health starts the soak again": func(w *world) {
			w.soaking()
			w.pass(50 * time.Minute)
			w.crash("staging/cni")
			w.expectPending("cni", appv1.ReasonWaitingForStage, "staging is not healthy with 2.0.0")
			w.recover("staging/cni")
			w.pass(59 * time.Minute)
			w.expectActed("")
			w.pass(2 * time.Minute)
			w.expectActed("cni")
		},
		"a failure that no status shows withdraws the admission": func(w *world) {
			w.soaking()
			w.kill("staging/cni")
			w.pass(time.Hour)
			w.expectActed("cni")
			w.finish("cni")
			w.Expect(w.releases[claimOf(w.app("cni"))].revision).To(BeEquivalentTo("1.0.0+0"))
			w.expectPending("cni", appv1.ReasonWaitingForStage, "staging (unfit)")
		},
		"what is admitted and has not begun waits again if staging goes back": func(w *world) {
			w.soaking()
			w.pass(time.Hour)
			w.edit("staging/cni", version("1.0.0"))
			w.expectSettled("cni staging/cni")
			w.finish("staging/cni cni")
			w.expectPending("cni", appv1.ReasonWaitingForStage, "staging runs 1.0.0, not 2.0.0")
		},
		"or is paused": func(w *world) {
			w.soaking()
			w.pass(time.Hour)
			w.paused["staging"] = true
			w.expectActed("cni")
			w.finish("cni")
			w.expectPending("cni", appv1.ReasonWaitingForStage, "staging is paused")
		},
		"an App in conflict holds, unless another runs its chart": func(w *world) {
			w.add("staging/dns", core)
			w.converge()
			w.add("staging/cni", core, conflictsWith("dns"))
			w.rollOut("cni", stages)
			w.expectSettled("")
			w.expectPending("cni", appv1.ReasonWaitingForStage, "staging has the App in conflict")
			w.edit("staging/cni", conflictsWith(), version("2.0.0"))
			w.expectSettled("staging/cni")
			w.finish("staging/cni")
			w.add("staging/twin", core, func(app *appv1.App) { app.Spec.Name, app.Spec.ReleaseName = "cni-chart", "cni" })
			w.pass(time.Hour)
			w.expectActed("cni")
		},
		"a tenant that waits for its own stage holds no trusted App": func(w *world) {
			w.layer(defaults, stages)
			w.add("certs", defaults, func(app *appv1.App) {
				app.Spec.KubeConfig.Secret = &appv1.Reference{Namespace: "tenant", Name: "prod-kubeconfig"}
			})
			w.add("staging/agent agent", core, func(app *appv1.App) { app.Namespace = "tenant" })
			w.converge()
			w.layer(core, stages)
			w.edit("agent certs", version("2.0.0"))
			w.expectSettled("certs")
			w.expectPending("agent", appv1.ReasonWaitingForStage)
		},
		"a newer version will do": func(w *world) {
			w.rollOut("staging/cni cni", stages)
			w.edit("staging/cni", version("10.0.0"))
			w.expectSettled("staging/cni")
			w.finish("staging/cni")
			w.pass(time.Hour)
			w.expectActed("cni")
		},
		"a stage that lacks the App holds nothing": func(w *world) {
			w.add("staging/dns", core)
			w.converge()
			w.rollOut("cni", stages)
			w.expectSettled("cni")
		},
		"a tenant's cluster holds nobody else": func(w *world) {
			w.add("staging/cni", core, func(app *appv1.App) { app.Namespace = "tenant" })
			w.converge()
			w.rollOut("cni", stages)
			w.expectSettled("cni")
		},
		"an install and a return are not held": func(w *world) {
			w.soaking()
			w.add("canary/cni", core, version("2.0.0"))
			w.edit("cni", overridden)
			w.expectSettled("canary/cni cni")
			w.fail("cni")
			w.edit("cni", version("1.0.0"))
			w.expectSettled("cni")
		},
		"a return to the last good revision rests on no stage": func(w *world) {
			w.rollOut("staging/cni cni", stages+", onFailure: Rollback, stabilisationDelay: 24h")
			w.expectSettled("staging/cni")
			w.finish("staging/cni")
			w.pass(time.Hour)
			w.expectActed("cni")
			w.finish("cni")
			w.paused["staging"] = true
			w.onAction = func(_ string, d scheduler.Decision) { w.Expect(d.Promotes()).To(BeFalse()) }
			w.edit("cni", version("1.0.0"))
			w.expectSettled("cni")
		},
		"allowOverride: false": func(w *world) {
			w.soaking()
			w.layer(core, stages+", allowOverride: false")
			w.edit("cni", overridden)
			w.expectSettled("")
		},
		"only later layers with stages are held, and nothing stalls": func(w *world) {
			w.layer(defaults, stages)
			w.add("certs", defaults)
			w.add("shop", customer)
			w.converge()
			w.soaking()
			w.edit("certs shop", version("2.0.0"))
			w.expectSettled("shop")
			w.finish("shop")
			w.expectPending("certs", appv1.ReasonWaitingForStage, "waits for layer core, where cni")
			w.pass(2 * stallAfter)
			w.Expect(w.condition(priorityv1.ConditionStalled).Status).To(Equal(metav1.ConditionFalse))
			w.pass(time.Hour)
			w.expectActed("cni")
		},
		"a failure in a later stage lets its fix through the earlier one, and nobody else": func(w *world) {
			w.rollOut("a/cni b/cni z/cni", "onFailure: Rollback, strategy: {clusters: 1, stages: [{clusters: [z]}]}")
			w.expectSettled("z/cni")
			w.finish("z/cni")
			w.expectActed("a/cni")
			w.giveUp("a/cni")
			w.edit("a/cni", version("3.0.0"))
			w.expectSettled("")
			w.edit("z/cni", version("3.0.0"))
			w.expectSettled("z/cni")
			w.finish("z/cni")
			w.expectActed("a/cni")
		},
		"a held cluster takes no turn": func(w *world) {
			w.rollOut("a/cni z/cni", "strategy: {clusters: 1, stages: [{clusters: [z]}]}")
			w.expectSettled("z/cni")
		},
	}.run(t)
}

func TestAnEarlierStageInTroubleHolds(t *testing.T) {
	for lack, befall := range map[string]func(w *world){
		"has failed to deploy the App": func(w *world) { w.fail("staging/cni") },
		"cannot resolve the App":       func(w *world) { w.finish("staging/cni"); w.edit("staging/cni", version(unresolvable)) },
		"is paused":                    func(w *world) { w.finish("staging/cni"); w.paused["staging"] = true },
		"is removing the App":          func(w *world) { w.finish("staging/cni"); w.delete("staging/cni") },
		"cannot be reached or read": func(w *world) {
			w.finish("staging/cni")
			w.update("staging/cni", func(app *appv1.App) {
				app.Status.Delivery.Obstacle = &appv1.Problem{Reason: appv1.ReasonWaitingForCluster}
			})
		},
		"runs 1.0.0, not 2.0.0": func(w *world) {
			w.finish("staging/cni")
			w.edit("staging/cni", version("1.0.0"))
			w.expectSettled("staging/cni")
			w.finish("staging/cni")
		},
		"has rolled 2.0.0 back": func(w *world) {
			w.layer(core, stages+", onFailure: Rollback")
			w.fail("staging/cni")
			w.expectActed("staging/cni")
			w.finish("staging/cni")
		},
	} {
		cases{lack: func(w *world) {
			w.rollOut("staging/cni cni", stages)
			w.expectSettled("staging/cni")
			befall(w)
			w.pass(24 * time.Hour)
			w.Expect(w.acted).NotTo(ContainElement("cni"))
			w.expectPending("cni", appv1.ReasonWaitingForStage, "staging "+lack)
		}}.run(t)
	}
}
