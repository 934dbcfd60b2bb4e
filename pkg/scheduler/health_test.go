package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// expectShopWithdrawn has shop's admitted change attempted, and checks that nothing of it reaches the target.
func (w *world) expectShopWithdrawn() {
	const name = "shop"
	w.THelper()
	before := w.releases[claimOf(w.app(name))]
	w.finish(name)
	w.Expect(w.releases[claimOf(w.app(name))]).To(Equal(before))
	w.Expect(w.app(name).Status.AdmittedRevision).To(Equal(before.revision))
	w.resolve(name)
}

func inNamespace(namespace string) option { return func(app *appv1.App) { app.Namespace = namespace } }

func TestHealth(t *testing.T) {
	cases{
		"a degraded layer holds later ones, and serves its delay again": func(w *world) {
			w.layer(core, "stabilisationDelay: 10s")
			w.up()
			w.crash("cni")
			w.edit("shop", version("2.0.0"))
			w.expectSettled("")
			w.expectReason("cni", appv1.ReasonDeployed)
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "layer core: cni (unhealthy)")
			w.Expect(w.condition(priorityv1.ConditionReady).Reason).To(Equal(priorityv1.ReasonDegraded))
			w.recover("cni")
			w.pass(9 * time.Second)
			w.expectActed("")
			w.pass(time.Second)
			w.expectActed("shop")
		},
		"one that holds nothing degrades the cluster too": func(w *world) {
			w.layer(core, "gate: Bootstrap")
			w.up()
			w.crash("cni")
			w.edit("shop", version("2.0.0"))
			w.expectSettled("shop")
			w.finish("shop")
			w.expectReason("shop", appv1.ReasonDeployed)
			w.Expect(w.condition(priorityv1.ConditionReady).Reason).To(Equal(priorityv1.ReasonDegraded))
		},
		"an illness stops the rollout that it is part of, but no later fix": func(w *world) {
			w.layer(core, "strategy: {type: InBatches, batchSize: 1}")
			w.add("a b config", core)
			w.converge()
			w.edit("a b config", version("2.0.0"))
			w.expectSettled("a")
			w.finish("a")
			w.crash("a")
			w.expectSettled("")
			w.expectReason("b", appv1.ReasonWaitingForBatch, "a (unhealthy)")
			w.edit("config", version("2.0.1"))
			w.expectSettled("config")
		},
		"the unhealthy App's own upgrade goes first": func(w *world) {
			w.layer(core, "strategy: {type: InBatches, batchSize: 1}")
			w.add("a z", core)
			w.converge()
			w.crash("z")
			w.pass(time.Second)
			w.edit("a z", version("2.0.0"))
			w.expectSettled("z")
		},
		"an admission is withdrawn if the target says otherwise than the status": func(w *world) {
			w.up()
			w.kill("cni")
			w.edit("shop", version("2.0.0"))
			w.expectSettled("shop")
			w.expectShopWithdrawn()
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "layer core: cni")
			w.expectActed("")
			w.recover("cni")
			w.converge()
			w.Expect(w.app("shop").Status.Version).To(Equal("2.0.0"))
		},
		"what only the reading sees holds without a write, and runs maxWait": func(w *world) {
			w.layer(core, "maxWait: 5m")
			w.up()
			w.kill("cni")
			w.edit("shop", version("2.0.0"))
			w.expectSettled("shop")
			w.expectShopWithdrawn()
			w.schedule()
			serial := w.serial
			w.pass(4 * time.Minute)
			w.resolve("shop")
			w.expectActed("")
			w.Expect(w.serial).To(Equal(serial))
			w.pass(time.Minute)
			w.expectActed("shop")
			w.finish("shop")
			w.Expect(w.app("shop").Status.Version).To(Equal("2.0.0"))
		},
		"an App that no deployer serves is not asked for expected resources": func(w *world) {
			w.layer(core, "expect: {resources: [{apiVersion: v1, kind: Secret, name: ca}]}")
			w.create("a-lost", customer)
			w.schedule()
			w.add("dns", defaults)
			w.schedule()
			w.monitor("dns")
			w.expectSettled("dns")
		},
		"an App that is deleted during the delay holds its layer": func(w *world) {
			w.layer(core, "stabilisationDelay: 10s")
			w.threeLayers()
			w.expectSettled("cni")
			w.finish("cni")
			w.pass(time.Second)
			w.delete("cni")
			w.expectSettled("cni")
			w.pass(time.Minute)
			w.expectActed("")
		},
		"a bundle's own children are not read": func(w *world) {
			w.add("bundle", defaults, asBundle)
			w.add("cni", core, childOf("bundle"))
			w.converge()
			w.crash("cni")
			w.edit("bundle", version("2.0.0"))
			w.expectSettled("bundle")
			w.finish("bundle")
			w.Expect(w.app("bundle").Status.Version).To(Equal("2.0.0"))
		},
		"a new cluster is bootstrapped again, whoever finds out first": func(w *world) {
			w.layer(core, "gate: Bootstrap")
			w.add("cni", core)
			w.converge()
			w.replace(home)
			w.add("shop", customer)
			w.expectSettled("")
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "cni (the cluster has been replaced")
			w.resolve("cni")
			w.expectSettled("cni")
			w.finish("cni")
			w.expectSettled("shop")
		},
		"no admission carries over to a new cluster": func(w *world) {
			w.layer(core, "gate: Bootstrap")
			w.add("cni", core)
			w.converge()
			w.add("shop", customer)
			w.expectSettled("shop")
			w.replace(home)
			w.expectShopWithdrawn()
			w.expectSettled("")
		},
		"an override does not serve a second delivery": func(w *world) {
			w.up()
			w.edit("shop", overridden)
			w.replace(home)
			w.resolve("cni certs shop")
			w.expectSettled("cni")
		},
		"a layer waits for the resources that it expects": func(w *world) {
			w.layer(core, "expect: {resources: [{apiVersion: v1, kind: Secret, name: ca}]}")
			w.resources["ca"] = "does not exist"
			w.add("shop", customer)
			w.expectSettled("")
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "Secret ca (expected, but has not been read yet by the deployer of shop)")
			w.monitor("shop")
			w.expectReason("shop", appv1.ReasonWaitingForLayer, "Secret ca (expected, but does not exist)")
			w.resources["ca"] = ""
			w.monitor("shop")
			w.expectActed("shop")
			w.resources["ca"] = "does not exist"
			w.expectShopWithdrawn()
		},
		"a deleted App that held its layer holds it until it is gone and the cluster has settled": func(w *world) {
			w.threeLayers()
			w.expectSettled("cni")
			w.delete("cni")
			w.expectSettled("cni")
			w.expectReason("certs", appv1.ReasonWaitingForLayer, "cni (being deleted)")
			w.remove("cni")
			w.pass(settle - time.Millisecond)
			w.expectActed("")
			w.pass(time.Millisecond)
			w.expectActed("certs")
		},
		"one that did not is no member": func(w *world) {
			w.up()
			w.delete("cni")
			w.edit("shop", version("2.0.0"))
			w.expectSettled("cni shop")
		},
		"a clock that is set back lengthens no wait": func(w *world) {
			w.layer(core, "stabilisationDelay: 10s")
			w.threeLayers()
			w.schedule()
			w.now = w.now.Add(-time.Hour)
			w.expectSettled("cni")
			w.finish("cni")
			w.schedule()
			w.now = w.now.Add(-time.Hour)
			w.pass(10 * time.Second)
			w.expectActed("certs")
		},
		"a tenant's illness holds its own Apps, and no trusted one of the same cluster": func(w *world) {
			w.add("guest", core, inNamespace("tenant"))
			w.add("own", customer, inNamespace("tenant"))
			w.add("shop", customer, func(app *appv1.App) {
				app.Spec.KubeConfig.Secret = &appv1.Reference{Namespace: "tenant", Name: home + "-kubeconfig"}
			})
			w.converge()
			w.crash("guest")
			w.edit("shop own", version("2.0.0"))
			w.expectSettled("shop")
			w.finish("shop")
			w.expectReason("shop", appv1.ReasonDeployed)
			w.expectReason("own", appv1.ReasonWaitingForLayer, "guest (unhealthy)")
		},
		"a tenant's cluster waits for trusted ones, and holds only its own namespace": func(w *world) {
			w.layer(core, "strategy: {clusters: 1}")
			w.add("a/cni b/cni", core, inNamespace("tenant"))
			w.add("c/cni", core, inNamespace("other"))
			w.add("z/cni", core)
			w.converge()
			w.edit("a/cni b/cni", version("2.0.0"))
			w.expectSettled("a/cni")
			w.fail("a/cni")
			w.edit("c/cni z/cni", version("2.0.0"))
			w.expectSettled("z/cni")
			w.finish("z/cni")
			w.expectActed("c/cni")
		},
	}.run(t)
}
