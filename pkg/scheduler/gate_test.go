package scheduler_test

import (
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// cases are stories, each told in a world of its own that has the standard layers.
type cases map[string]func(w *world)

func (c cases) run(t *testing.T) {
	for name, story := range c {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for layer := range priorities {
				w.layer(layer, "")
			}
			story(w)
		})
	}
}

// threeLayers adds an App to each standard layer.
func (w *world) threeLayers() {
	w.add("cni", core)
	w.add("certs", defaults)
	w.add("shop", customer)
}

// up brings those three Apps up.
func (w *world) up() {
	w.threeLayers()
	w.converge()
}

func TestLayers(t *testing.T) {
	cases{
		"each layer starts as one, when all earlier ones are Deployed": func(w *world) {
			w.add("shop blog", customer)
			w.add("certs logs", defaults)
			w.add("cni dns", core)
			w.expectSettled("cni dns")
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "layer core: cni, dns")
			w.finish("cni")
			w.expectActed("")
			w.finish("dns")
			w.expectActed("certs logs")
			w.finish("certs logs")
			w.expectActed("shop blog")
			w.Expect(w.condition(priorityv1.ConditionReady).Status).To(Equal(metav1.ConditionFalse))
			w.finish("shop blog")
			w.Expect(w.condition(priorityv1.ConditionReady).Status).To(Equal(metav1.ConditionTrue))
		},
		"an unmatched App goes last": func(w *world) {
			w.add("stray", "unknown")
			w.add("shop", customer)
			w.expectSettled("shop")
			w.Expect(w.app("stray").Status).To(And(HaveField("Layer", "unassigned"), HaveField("Priority", BeNil())))
			w.finish("shop")
			w.expectActed("stray")
		},
		"clusters do not hold each other": func(w *world) {
			w.add("a/cni", core)
			w.add("a/shop b/shop", customer)
			w.expectSettled("a/cni b/shop")
		},
		"an unchanged middle layer lets nothing past": func(w *world) {
			w.up()
			w.edit("cni shop", version("2.0.0"))
			w.expectSettled("cni")
			w.expectReason("certs", appv1.ReasonDeployed)
			w.finish("cni")
			w.expectActed("shop")
		},
		"a change of policy redeploys nothing": func(w *world) {
			w.up()
			w.policy("first", "priority: 1, match: [{name: shop}]")
			w.expectSettled("")
			w.Expect(w.app("shop").Status.Layer).To(Equal("first"))
		},
		"a policy that cannot be read holds its own Apps and all later ones": func(w *world) {
			w.policy(core, "priority: 100, match: [{selector: {matchExpressions: [{key: a, operator: Near}]}}]")
			w.threeLayers()
			w.expectSettled("")
			w.expectReason("certs", appv1.ReasonWaitingForLayer, "policy core cannot be read", "Near")
		},
		"an App that cannot be resolved holds its layer": func(w *world) {
			w.up()
			w.edit("cni", version(unresolvable))
			w.edit("shop", version("2.0.0"))
			w.expectSettled("")
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "cni (Invalid)")
			w.edit("cni", version("1.0.0"))
			w.expectSettled("shop")
		},
		"an unreachable cluster matters only to an App that has a change": func(w *world) {
			w.up()
			w.edit("shop", version("2.0.0"))
			w.update("cni shop", func(app *appv1.App) {
				app.Status.Delivery.Obstacle = &appv1.Problem{Reason: appv1.ReasonWaitingForCluster, Message: "no route"}
			})
			w.expectSettled("")
			w.expectReason("cni", appv1.ReasonDeployed)
			w.expectReason("shop", appv1.ReasonWaitingForCluster)
		},
	}.run(t)
}

func TestStaleStatus(t *testing.T) {
	for name, change := range map[string]func(w *world){
		"a new generation": func(w *world) { w.update("cni", version("2.0.0")) },
		"edited values":    func(w *world) { w.values["cni"]++ },
	} {
		cases{name + " holds the gate however late the deployer is": func(w *world) {
			w.up()
			change(w)
			w.edit("shop", version("2.0.0"))
			w.pass(time.Hour)
			w.expectActed("")
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "cni (not resolved yet)")
			w.resolve("cni")
			w.expectActed("cni")
		}}.run(t)
	}
	cases{
		"an edit that changes no revision does not restart the delay": func(w *world) {
			w.layer(core, "stabilisationDelay: 1m")
			w.up()
			w.update("cni", func(app *appv1.App) { app.Spec.Install.Timeout = "9m" })
			w.edit("shop", version("2.0.0"))
			w.expectSettled("")
			w.resolve("cni")
			w.expectActed("shop")
		},
	}.run(t)
}

func TestAdmissions(t *testing.T) {
	cases{
		"an admitted revision stays admitted when the gate closes, and the next one is held": func(w *world) {
			w.up()
			w.edit("shop", version("2.0.0"))
			w.expectSettled("shop")
			w.edit("cni shop", version("3.0.0"))
			w.expectSettled("cni")
			w.Expect(w.app("shop").Status.Admission.Chart.Version).To(Equal("2.0.0"))
			w.Expect(deliverable(w.app("shop"))).To(BeTrue())
		},
		"reverting a failed upgrade is a change, and mends the layer": func(w *world) {
			w.up()
			w.edit("cni shop", version("2.0.0"))
			w.expectSettled("cni")
			w.fail("cni")
			w.expectReason("cni", appv1.ReasonFailed, "the template is broken")
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "cni (Failed)")
			w.edit("cni", version("1.0.0"))
			w.expectSettled("cni")
			w.expectReason("cni", appv1.ReasonDeploying)
			w.finish("cni")
			w.expectActed("shop")
		},
		"a failed App is retried when another becomes Deployed": func(w *world) {
			w.add("cni dns", core)
			w.expectSettled("cni dns")
			w.fail("dns")
			w.pass(time.Second)
			w.Expect(w.app("dns").Status.Admission.RetryAfter).To(BeNil())
			w.finish("cni")
			w.schedule()
			w.Expect(w.app("dns").Status.Admission.RetryAfter.Time).To(BeTemporally("==", w.now))
		},
		"a release that has vanished is installed again": func(w *world) {
			w.add("shop", customer, manual)
			w.converge()
			clear(w.releases)
			w.edit("shop", version("2.0.0"))
			w.expectSettled("shop")
			w.Expect(w.app("shop").Status.Admission.Operation).To(Equal(appv1.OperationInstall))
		},
		"a rebuilt cluster is installed in order, whichever App finds out first": func(w *world) {
			w.up()
			clear(w.releases)
			w.update("cni", func(app *appv1.App) {
				app.Status.Delivery.Obstacle = &appv1.Problem{Reason: appv1.ReasonWaitingForCluster}
			})
			w.resolve("shop")
			w.expectSettled("")
			w.update("cni", func(app *appv1.App) { app.Status.Delivery.Obstacle = nil })
			w.resolve("certs")
			w.expectActed("")
			w.resolve("cni")
			w.expectSettled("cni")
		},
		"a change of a policy's wait reaches what was admitted before": func(w *world) {
			w.add("cni", core)
			w.expectSettled("cni")
			w.layer(core, "wait: false")
			w.expectSettled("")
			w.Expect(w.app("cni").Status.Admission.NoWait).To(BeTrue())
		},
		"a policy without wait is passed on, and health is then ignored": func(w *world) {
			w.layer(core, "wait: false, stabilisationDelay: 1s")
			w.deployerWatches = false
			w.threeLayers()
			w.expectSettled("cni")
			w.Expect(w.app("cni").Status.Admission.NoWait).To(BeTrue())
			w.finish("cni")
			w.crash("cni")
			w.expectSettled("certs")
		},
	}.run(t)
}

func TestSettling(t *testing.T) {
	cases{
		"an App waits for the rest of its apply": func(w *world) {
			w.add("shop", customer)
			w.pass(settle - time.Microsecond)
			w.expectReason("shop", appv1.ReasonSettling)
			w.add("cni", core)
			w.expectSettled("cni")
		},
		"a new policy restarts the window": func(w *world) {
			w.add("shop blog", customer)
			w.pass(time.Second)
			w.policy("first", "priority: 1, match: [{name: blog}]")
			w.pass(time.Second)
			w.expectActed("")
			w.pass(time.Second)
			w.expectActed("blog")
		},
		"endless changes hold an App for ten windows at most": func(w *world) {
			w.add("cni", core)
			w.add("shop", customer)
			for range 19 {
				w.pass(time.Second)
				w.values["shop"]++
				w.expectActed("")
			}
			w.pass(time.Second)
			w.expectActed("cni")
		},
		"also if the scheduler is too busy to look within a window": func(w *world) {
			w.add("cni", core)
			w.add("shop", customer)
			for range 4 {
				w.expectActed("")
				w.now = w.now.Add(5 * time.Second)
				w.values["shop"]++
			}
			w.expectActed("cni")
		},
		"an empty layer is skipped with its delay": func(w *world) {
			w.layer(core, "stabilisationDelay: 1h")
			w.add("shop", customer)
			w.expectSettled("shop")
		},
	}.run(t)
}

func TestExpectations(t *testing.T) {
	helmRelease := func(generation, observed int64) *helmv2.HelmRelease {
		return &helmv2.HelmRelease{ObjectMeta: metav1.ObjectMeta{Generation: generation}, Status: helmv2.HelmReleaseStatus{
			ObservedGeneration: observed, Conditions: []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue}},
		}}
	}
	cases{
		"named Apps, by any of their names": func(w *world) {
			w.layer(core, "expect: {apps: [cni-chart, dns]}")
			w.add("shop", customer)
			w.add("cni", core)
			w.converge()
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "dns (expected, but does not exist)")
			w.add("prod/dns", core)
			w.converge()
			w.expectReason("shop", appv1.ReasonDeployed)
		},
		"a number of Apps": func(w *world) {
			w.layer(core, "expect: {minApps: 2}")
			w.up()
			w.expectReason("certs", appv1.ReasonWaitingForLayer, "only 1 of the 2")
			w.add("dns", core)
			w.converge()
			w.expectReason("certs", appv1.ReasonDeployed)
		},
		"a layer is unstable again when an expected App goes, and only then": func(w *world) {
			w.layer(core, "expect: {apps: [cni]}, stabilisationDelay: 1h")
			w.add("dns", core)
			w.up()
			w.delete("dns")
			w.edit("shop", version("2.0.0"))
			w.expectSettled("dns shop")
			w.delete("cni")
			w.edit("shop", version("3.0.0"))
			w.expectSettled("cni")
		},
		"a HelmRelease must be Ready at its generation": func(w *world) {
			w.layer(core, "expect: {helmReleases: [cilium]}")
			w.add("shop", customer)
			w.expectSettled("")
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "HelmRelease cilium (expected")
			w.helmReleases["prod-cilium"] = helmRelease(2, 1)
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "HelmRelease prod-cilium (not Ready)")
			w.helmReleases["prod-cilium"] = helmRelease(2, 2)
			w.expectActed("shop")
		},
	}.run(t)
}

func TestStabilisation(t *testing.T) {
	const delay = 30 * time.Second
	stabilising := func(w *world) {
		w.layer(core, "stabilisationDelay: 30s")
		w.threeLayers()
		w.expectSettled("cni")
		w.finish("cni")
	}
	expectOpensAfter := func(w *world, d time.Duration, names string) {
		w.THelper()
		w.pass(d - time.Microsecond)
		w.expectActed("")
		w.pass(time.Microsecond)
		w.expectActed(names)
	}
	cases{
		"the delay is served to the microsecond": func(w *world) {
			stabilising(w)
			w.expectReason("certs", appv1.ReasonStabilising, "layer core", "30s")
			expectOpensAfter(w, delay, "certs")
		},
		"a stable layer adds no delay, even if its delay is raised": func(w *world) {
			stabilising(w)
			w.converge()
			w.layer(core, "stabilisationDelay: 100h")
			w.edit("shop", version("2.0.0"))
			w.expectSettled("shop")
		},
		"an unhealthy workload restarts the clock at recovery": func(w *world) {
			stabilising(w)
			w.pass(20 * time.Second)
			w.crash("cni")
			w.pass(time.Minute)
			w.expectReason("certs", appv1.ReasonWaitingForLayer, "cni (unhealthy)")
			w.recover("cni")
			expectOpensAfter(w, delay, "certs")
		},
		"so does a lapse that no pass has seen": func(w *world) {
			stabilising(w)
			w.pass(20 * time.Second)
			w.crash("cni")
			w.recover("cni")
			expectOpensAfter(w, delay, "certs")
		},
		"the delay does not end unwatched": func(w *world) {
			w.deployerWatches = false
			stabilising(w)
			w.pass(time.Minute)
			w.expectReason("certs", appv1.ReasonStabilising, "cni (its health has not been confirmed)")
			w.confirmWatches()
			w.expectActed("certs")
		},
		"a member that a policy moves in restarts it": func(w *world) {
			stabilising(w)
			w.converge()
			w.policy(core, "priority: 100, match: [{catalog: core}, {name: certs}], stabilisationDelay: 30s")
			w.edit("shop", version("2.0.0"))
			expectOpensAfter(w, delay, "shop")
		},
		"losing the clocks only lengthens it": func(w *world) {
			stabilising(w)
			w.pass(20 * time.Second)
			clear(w.memory)
			expectOpensAfter(w, delay, "certs")
		},
	}.run(t)
}

func TestBundles(t *testing.T) {
	family := func(w *world) {
		w.add("apps", defaults, asBundle)
		w.converge()
		w.add("nested", core, asBundle, childOf("apps"))
		w.add("cni", core, childOf("nested"))
		w.expectSettled("nested cni")
		w.finish("nested")
		w.fail("cni")
	}
	cases{
		"a bundle is not held by its descendants": func(w *world) {
			family(w)
			w.add("certs", defaults)
			w.edit("apps", version("2.0.0"), requires("cni"))
			w.expectSettled("apps")
		},
		"nor by their failed batch": func(w *world) {
			w.layer(core, "strategy: {type: InBatches, batchSize: 1}")
			w.add("apps", core, asBundle)
			w.add("cni dns", core, childOf("apps"))
			w.converge()
			w.edit("cni dns", version("2.0.0"))
			w.expectSettled("cni")
			w.fail("cni")
			w.edit("apps", version("2.0.0"))
			w.expectSettled("apps")
		},
		"but it is by their neighbours, and for their delay": func(w *world) {
			w.layer(core, "stabilisationDelay: 30s")
			family(w)
			w.add("dns", core)
			w.edit("apps", version("2.0.0"))
			w.expectSettled("dns")
			w.finish("dns")
			w.pass(29 * time.Second)
			w.expectActed("")
			w.pass(time.Second)
			w.expectActed("apps")
		},
	}.run(t)
}

func TestTenants(t *testing.T) {
	cases{
		"the platform's earlier layers hold a tenant": func(w *world) {
			w.add("cni", core, inCluster("strata"))
			w.add("shop", customer, inCluster("team"), requires("cni"))
			w.add("portal", customer, inCluster("org"))
			w.expectSettled("cni")
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "the platform's layer core: cni")
			w.finish("cni")
			w.expectActed("shop portal")
		},
		"a tenant holds only itself": func(w *world) {
			w.add("trap", core, inCluster("team"))
			w.add("shop", customer, inCluster("team"))
			w.add("blog", customer, inCluster("other"))
			w.add("portal", customer, inCluster("strata"))
			w.expectSettled("trap blog portal")
		},
		"the platform meets the expectations": func(w *world) {
			w.layer(core, "expect: {apps: [cni]}")
			w.add("shop", customer, inCluster("team"))
			w.expectSettled("")
			w.add("cni", core, inCluster("strata"))
			w.converge()
			w.expectReason("shop", appv1.ReasonDeployed)
		},
		"a tenant takes no turn from the fleet": func(w *world) {
			w.layer(customer, "strategy: {clusters: 1}")
			w.add("blog", customer, inCluster("team"))
			w.add("shop", customer)
			w.converge()
			w.edit("blog shop", version("2.0.0"))
			w.expectSettled("blog shop")
		},
	}.run(t)
}
