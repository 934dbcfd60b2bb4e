package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// breakCore leaves a cluster that was up with a failed core upgrade, and a customer's change behind it.
func (w *world) breakCore() {
	w.up()
	w.edit("cni", version("2.0.0"))
	w.expectSettled("cni")
	w.fail("cni")
	w.edit("shop", version("2.0.0"))
}

func TestGates(t *testing.T) {
	cases{
		"Bootstrap holds only until the layer has been stable": func(w *world) {
			w.layer(core, "gate: Bootstrap")
			w.threeLayers()
			w.expectSettled("cni")
			w.converge()
			w.edit("cni shop", version("2.0.0"))
			w.expectSettled("cni shop")
		},
		"having been empty does not count": func(w *world) {
			w.layer(core, "gate: Bootstrap")
			w.add("blog", customer)
			w.converge()
			w.threeLayers()
			w.expectSettled("cni")
		},
		"nor does the first half of an apply": func(w *world) {
			w.layer(core, "gate: Bootstrap")
			w.add("dns", core)
			w.converge()
			w.restore()
			w.resolve("dns")
			w.pass(time.Second)
			w.threeLayers()
			w.expectSettled("cni")
		},
		"maxWait runs from the break, and starts anew once the layer is stable": func(w *world) {
			w.layer(core, "maxWait: 1m")
			w.breakCore()
			w.pass(time.Minute - settle - time.Microsecond)
			w.expectActed("")
			w.pass(time.Microsecond)
			w.expectActed("shop")
			w.converge()
			w.edit("cni shop", version("3.0.0"))
			w.expectSettled("cni")
		},
		"maxWait also ends a wait for what never comes": func(w *world) {
			w.layer(core, "maxWait: 1m, expect: {apps: [cni]}")
			w.add("shop", customer)
			w.pass(time.Minute)
			w.expectActed("shop")
			w.Expect(w.results[home].Layers[0].Expired).To(BeTrue())
		},
		"Stalled warns and opens nothing": func(w *world) {
			w.breakCore()
			w.pass(time.Minute)
			w.values["shop"]++
			w.schedule()
			w.resolve("shop")
			w.pass(stallAfter - time.Minute - time.Second)
			w.Expect(w.condition(priorityv1.ConditionStalled).Status).To(Equal(metav1.ConditionFalse))
			w.pass(time.Second)
			w.Expect(w.condition(priorityv1.ConditionStalled)).To(And(
				HaveField("Status", metav1.ConditionTrue), HaveField("Message", ContainSubstring("cni (Failed)"))))
			w.expectActed("")
			w.converge()
			w.Expect(w.condition(priorityv1.ConditionStalled).Status).To(Equal(metav1.ConditionFalse))
		},
	}.run(t)
}

func TestOverride(t *testing.T) {
	cases{
		"lets one revision past": func(w *world) {
			w.breakCore()
			w.update("shop", overridden)
			w.expectSettled("shop")
			w.finish("shop")
			w.edit("shop", version("3.0.0"))
			w.expectSettled("")
		},
		"unless the layer forbids it": func(w *world) {
			w.layer(core, "allowOverride: false")
			w.breakCore()
			w.update("shop", overridden)
			w.expectSettled("")
			w.Expect(w.decisions["shop"].Overridable).To(BeFalse())
		},
		"passes dependencies": func(w *world) {
			w.add("shop", customer, requires("db"))
			w.expectSettled("")
			w.update("shop", overridden)
			w.expectSettled("shop")
		},
		"passes batches and turns": func(w *world) {
			w.layer(core, "strategy: {type: InBatches, batchSize: 1, clusters: 1}")
			w.add("a/x a/y b/x", core)
			w.converge()
			w.edit("a/x a/y b/x", version("2.0.0"))
			w.expectSettled("a/x")
			w.update("a/y b/x", overridden)
			w.expectSettled("a/y b/x")
		},
		"passes neither a pause nor an approval": func(w *world) {
			w.add("shop blog", customer)
			w.converge()
			w.edit("shop", version("2.0.0"), manual)
			w.edit("blog", version("2.0.0"), paused)
			w.update("shop blog", overridden)
			w.expectSettled("")
		},
	}.run(t)
}

func TestPause(t *testing.T) {
	annotation := func(options ...option) func(*world, bool) {
		return func(w *world, on bool) {
			w.update("cni", func(app *appv1.App) { clear(app.Annotations) })
			if on {
				w.update("cni", options...)
			}
		}
	}
	for name, set := range map[string]func(w *world, on bool){
		"Strata's annotation": annotation(paused),
		"app-operator's":      annotation(annotated(appv1.AppOperatorPausedAnnotation, "true")),
		"chart-operator's":    annotation(annotated(appv1.ChartOperatorPausedAnnotation, "true")),
		"an unreadable date":  annotation(annotated(appv1.AppOperatorCordonUntilAnnotation, "soon")),
		"a cordon whose date is not checked": annotation(
			annotated(appv1.ChartOperatorCordonUntilAnnotation, "2000-01-01T00:00:00Z"), annotated(appv1.ChartOperatorCordonReasonAnnotation, "why")),
		"the cluster": func(w *world, on bool) { w.paused[home] = on },
		"the policy": func(w *world, on bool) {
			w.layer(core, map[bool]string{true: "paused: true"}[on])
		},
	} {
		cases{name + " stops installs, retries and uninstalls": func(w *world) {
			w.add("cni", core)
			set(w, true)
			w.expectSettled("")
			w.expectReason("cni", appv1.ReasonPaused)
			set(w, false)
			w.expectSettled("cni")

			set(w, true)
			w.schedule()
			w.Expect(deliverable(w.app("cni"))).To(BeFalse())
			set(w, false)
			w.converge()

			set(w, true)
			w.delete("cni")
			w.expectSettled("")
			set(w, false)
			w.expectActed("cni")
		}}.run(t)
	}
	cases{
		"a paused App's running release stands in": func(w *world) {
			w.up()
			w.edit("cni", version("2.0.0"), paused)
			w.edit("shop", version("2.0.0"))
			w.expectSettled("shop")
		},
		"a paused App that is not installed holds its layer": func(w *world) {
			w.threeLayers()
			w.update("cni", paused)
			w.expectSettled("")
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "cni (Paused)")
		},
		"a cordon ends by itself": func(w *world) {
			w.add("cni", core, annotated(appv1.AppOperatorCordonUntilAnnotation, "2030-01-01T01:00:00Z"))
			w.pass(59 * time.Minute)
			w.expectActed("")
			w.pass(time.Minute)
			w.expectActed("cni")
		},
	}.run(t)
}

func TestApproval(t *testing.T) {
	pending := func(w *world) {
		w.up()
		w.edit("cni", manual, version("2.0.0"))
		w.expectSettled("")
	}
	cases{
		"an unapproved App stays Ready and holds nothing": func(w *world) {
			pending(w)
			w.expectReason("cni", appv1.ReasonDeployed)
			w.Expect(meta.FindStatusCondition(w.app("cni").Status.Conditions, appv1.ConditionUpgradePending).Message).
				To(ContainSubstring("strata approve -n org cni"))
			w.edit("shop", version("2.0.0"))
			w.expectSettled("shop")
		},
		"an approval is for one revision": func(w *world) {
			pending(w)
			w.update("cni", approved)
			w.expectSettled("cni")
			w.Expect(meta.FindStatusCondition(w.app("cni").Status.Conditions, appv1.ConditionUpgradePending)).To(BeNil())
			w.finish("cni")
			w.values["cni"]++
			w.resolve("cni")
			w.expectSettled("")
		},
		"an approved upgrade goes through the gate": func(w *world) {
			w.breakCore()
			w.edit("shop", manual)
			w.update("shop", approved)
			w.expectSettled("")
			w.finish("cni")
			w.expectActed("shop")
		},
		"turning autoUpgrade on approves": func(w *world) {
			pending(w)
			w.edit("cni", func(app *appv1.App) { app.Spec.AutoUpgrade = new(true) })
			w.expectSettled("cni")
		},
		"a release that never succeeded needs none": func(w *world) {
			w.add("cni", core, manual)
			w.expectSettled("cni")
			w.fail("cni")
			w.edit("cni", version("2.0.0"))
			w.expectSettled("cni")
		},
		"nor does going back after a failed upgrade, but going on does": func(w *world) {
			pending(w)
			w.update("cni", approved)
			w.expectSettled("cni")
			w.fail("cni")
			w.edit("cni", version("3.0.0"))
			w.expectSettled("")
			w.edit("cni", version("1.0.0"))
			w.expectSettled("cni")
		},
		"a restore from backup redeploys nothing and skips no approval": func(w *world) {
			pending(w)
			w.restore()
			w.expectSettled("")
			w.resolve("cni certs shop")
			w.expectSettled("")
			w.expectReason("shop", appv1.ReasonDeployed)
			w.Expect(w.app("cni").Status.AdmittedRevision).To(Equal(w.app("cni").Status.DeployedRevision))
		},
	}.run(t)
}
