package helm_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/localcluster"
)

const (
	inCRDs      = "crds/routes.yaml"
	inTemplates = "templates/routes.yaml"
)

func (f *fixture) group() string { return f.namespace + ".example.com" }

// shipping returns a chart that has the CRD Route at that path, with these fields.
func (f *fixture) shipping(chartVersion, path string, fields ...string) localcluster.Chart {
	return version(web, chartVersion).With(path, localcluster.RouteCRD(f.group(), fields...))
}

func (f *fixture) route(name string) string {
	return fmt.Sprintf("apiVersion: %s/v1\nkind: Route\nspec: {host: {a: 1}, retries: {b: 2}}\nmetadata:\n  name: %s\n", f.group(), name)
}

// fields returns those of the CRD Route, or nil if it is gone or going.
func (f *fixture) fields() []string {
	crd, err := f.crd("routes." + f.group())
	if err != nil || crd.DeletionTimestamp != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties))
}

func (f *fixture) expectRouteWhole() {
	route := f.object(f.route("shop"))
	f.ExpectWithOffset(1, f.exists("shop", route)).To(BeTrue())
	f.ExpectWithOffset(1, route.Object["spec"]).To(And(HaveKey("host"), HaveKey("retries")))
	f.ExpectWithOffset(1, f.fields()).To(ContainElements("host", "retries"))
}

func TestCRDsOfOthersAreLeftAlone(t *testing.T) {
	all := cases{}
	for owner, install := range map[string]func(*fixture){
		"another release's templates": func(f *fixture) { f.deploy(f.shipping("1.0.0", inTemplates, "host", "retries"), "") },
		"another release's crds":      func(f *fixture) { f.deploy(f.shipping("1.0.0", inCRDs, "host", "retries"), "") },
		"the helm command":            func(f *fixture) { f.installWithStockHelm(f.shipping("1.0.0", inCRDs, "host", "retries"), "", true) },
	} {
		for way, chart := range map[string]func(*fixture, string) localcluster.Chart{
			"crds": func(f *fixture, v string) localcluster.Chart { return f.shipping(v, inCRDs, "host") },
			"a hook": func(f *fixture, v string) localcluster.Chart {
				return edited(f.shipping(v, inTemplates, "host"), inTemplates, "metadata:\n", "metadata:\n  annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}\n")
			},
		} {
			all[owner+" against "+way] = func(f *fixture) {
				install(f)
				f.create(f.route("shop"))
				before, _ := f.crd("routes." + f.group())
				customer := f.other()
				customer.deploy(chart(f, "1.0.0"), "")
				customer.deploy(chart(f, "2.0.0"), "")
				f.Expect(customer.uninstall(f.ctx)).To(Succeed())
				f.Expect(f.crd("routes." + f.group())).To(And(HaveField("Spec", before.Spec), HaveField("Annotations", before.Annotations)))
				f.expectRouteWhole()
				f.Expect(customer.warnings).To(HaveEach(containing("CRDNotApplied", "routes."+f.group(), "v1.spec.retries", "takeOwnership")))
				f.Expect(customer.warnings).To(HaveLen(2))
			}
		}
	}
	all.run(t)
}

func TestCRDsInTheFolder(t *testing.T) {
	cases{
		"an equal one of another release is no cause for a warning": func(f *fixture) {
			f.deploy(f.shipping("1.0.0", inTemplates, "host"), "")
			customer := f.other()
			customer.deploy(f.shipping("1.0.0", inCRDs, "host"), "")
			f.Expect(customer.warnings).To(BeEmpty())
			f.Expect(f.crd("routes." + f.group())).To(HaveField("Annotations", HaveKeyWithValue("meta.helm.sh/release-namespace", f.namespace)))
		},
		"a newer one does not replace another release's": func(f *fixture) {
			f.deploy(f.shipping("1.0.0", inCRDs, "host"), "")
			customer := f.other()
			customer.deploy(web, "")
			customer.deploy(f.shipping("2.0.0", inCRDs, "host", "retries"), "")
			f.Expect(f.fields()).To(ConsistOf("host"))
			f.Expect(customer.warnings).To(ConsistOf(ContainSubstring("belongs to the release " + f.namespace + "/web")))
		},
		"the release changes its own as it likes": func(f *fixture) {
			f.deploy(f.shipping("1.0.0", inCRDs, "host", "old"), "")
			f.deploy(f.shipping("2.0.0", inCRDs, "host", "retries"), "")
			f.Expect(f.fields()).To(ConsistOf("host", "retries"))
			f.Expect(f.warnings).To(BeEmpty())
		},
		"but loses no field to a chart that does not render": func(f *fixture) {
			f.deploy(f.shipping("1.0.0", inCRDs, "host", "old"), "")
			f.Expect(errorOf(f.try(f.shipping("2.0.0", inCRDs, "host"), "fail: on purpose"))).To(MatchError(ContainSubstring("on purpose")))
			f.Expect(f.fields()).To(ConsistOf("host", "old"))
		},
		"an unmarked one keeps its conversion webhook": func(f *fixture) {
			f.installWithStockHelm(edited(f.shipping("1.0.0", inCRDs, "host"), inCRDs, "  scope:",
				"  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1:1'}}}\n  scope:"), "", true)
			f.deploy(f.shipping("2.0.0", inCRDs, "host", "retries"), "")
			f.Expect(f.crd("routes." + f.group())).To(HaveField("Spec.Conversion.Strategy", BeEquivalentTo("Webhook")))
			f.Expect(f.warnings).To(ConsistOf(ContainSubstring("conversion webhook")))
		},
		"an unmarked one may grow but not shrink": func(f *fixture) {
			f.installWithStockHelm(f.shipping("1.0.0", inCRDs, "host"), "", false)
			f.deploy(f.shipping("2.0.0", inCRDs, "host", "retries"), "")
			f.Expect(f.warnings).To(BeEmpty())
			f.deploy(f.shipping("3.0.0", inCRDs, "host"), "")
			f.Expect(f.fields()).To(ConsistOf("host", "retries"))
			f.Expect(f.warnings).To(ConsistOf(ContainSubstring("v1.spec.retries")))
		},
		"takeOwnership takes one, and its old release no longer deletes it": func(f *fixture) {
			f.installWithStockHelm(f.shipping("1.0.0", inTemplates, "host"), "", false)
			taker := f.other()
			taker.release.App.Spec.TakeOwnership = true
			taker.deploy(f.shipping("1.0.0", inCRDs, "host", "retries"), "")
			f.Expect(f.uninstall(f.ctx)).To(Succeed())
			f.Expect(f.fields()).To(ConsistOf("host", "retries"))
		},
		"one that was deleted by hand comes back": func(f *fixture) {
			chart := f.shipping("1.0.0", inCRDs, "host")
			f.deploy(chart, "")
			crd, _ := f.crd("routes." + f.group())
			f.Expect(cluster.Client.Delete(f.ctx, crd)).To(Succeed())
			f.Eventually(func() error { return errorOf(f.crd("routes." + f.group())) }).Should(HaveOccurred())
			f.deploy(chart, "")
			f.Expect(f.fields()).To(ConsistOf("host"))
		},
	}.run(t)
}

func TestACRDMayMove(t *testing.T) {
	all := cases{}
	for installer, install := range map[string]func(*fixture, localcluster.Chart){
		"Strata":           func(f *fixture, c localcluster.Chart) { f.deploy(c, "") },
		"helm":             func(f *fixture, c localcluster.Chart) { f.installWithStockHelm(c, "", true) },
		"helm client-side": func(f *fixture, c localcluster.Chart) { f.installWithStockHelm(c, "", false) },
	} {
		for _, paths := range [][2]string{{inTemplates, inCRDs}, {inCRDs, inTemplates}} {
			all[fmt.Sprintf("there and back from %.4s, installed by %s", paths[0], installer)] = func(f *fixture) {
				install(f, f.shipping("1.0.0", paths[0], "host", "retries"))
				f.create(f.route("shop"))
				f.deploy(f.shipping("2.0.0", paths[1], "host", "retries", "second"), "")
				f.Expect(f.fields()).To(ContainElement("second"))
				f.deploy(f.shipping("3.0.0", paths[0], "host", "retries", "third"), "")
				f.Expect(f.fields()).To(ConsistOf("host", "retries", "third"))
				f.expectRouteWhole()
				f.Expect(f.warnings).To(BeEmpty())
			}
		}
	}
	all["to a crds/ that is skipped"] = func(f *fixture) {
		f.release.App.Spec.Install.SkipCRDs = true
		f.deploy(f.shipping("1.0.0", inTemplates, "host"), "")
		f.deploy(f.shipping("2.0.0", inCRDs, "host"), "")
		f.Expect(f.fields()).To(ConsistOf("host"))
		f.Expect(f.warnings).To(ConsistOf(containing("ObjectKept", "ships it in crds/")))
	}
	all["to a hook"] = func(f *fixture) {
		f.deploy(f.shipping("1.0.0", inTemplates, "host"), "")
		f.deploy(edited(f.shipping("2.0.0", inTemplates, "host"), inTemplates, "metadata:\n", "metadata:\n  annotations: {helm.sh/hook: pre-install}\n"), "")
		f.Expect(f.fields()).To(ConsistOf("host"))
	}
	all.run(t)
}

func TestACRDStaysWhileItHasObjectsThatDo(t *testing.T) {
	all := cases{}
	for removal, remove := range map[string]func(*fixture){
		"an uninstall": func(f *fixture) { f.Expect(f.uninstall(f.ctx)).To(Succeed()) },
		"an upgrade":   func(f *fixture) { f.deploy(version(web, "3.0.0"), "") },
	} {
		install := func(f *fixture, route string) {
			f.deploy(f.shipping("1.0.0", inTemplates, "host", "retries"), "")
			f.deploy(f.shipping("2.0.0", inTemplates, "host", "retries").With("templates/route.yaml", route), "")
		}
		all[removal+" with someone else's object"] = func(f *fixture) {
			install(f, f.route("own"))
			f.create(f.route("shop"))
			remove(f)
			f.expectRouteWhole()
			f.Expect(f.exists("own", f.object(f.route("own")))).To(BeFalse())
			f.Expect(f.warnings).To(ConsistOf(containing("ObjectKept", "routes."+f.group(), "Route "+f.namespace+"/shop", "kubectl delete")))
		}
		all[removal+" with an object that the chart keeps"] = func(f *fixture) {
			install(f, f.route("shop")+"  annotations: {helm.sh/resource-policy: keep}\n")
			remove(f)
			f.expectRouteWhole()
		}
		all[removal+" with only its own objects, and theirs"] = func(f *fixture) {
			install(f, f.route("own"))
			own := f.object(f.route("own"))
			f.Expect(f.exists("own", own)).To(BeTrue())
			f.create(f.route("child") + fmt.Sprintf("  ownerReferences: [{apiVersion: %s/v1, kind: Route, name: own, uid: %s}]", f.group(), own.GetUID()))
			remove(f)
			f.Expect(f.fields()).To(BeNil())
			f.Expect(f.warnings).To(BeEmpty())
		}
	}
	all.run(t)
}

func TestARollbackLeavesCRDsAsTheyAre(t *testing.T) {
	f := newFixture(t)
	f.deploy(f.shipping("1.0.0", inCRDs, "host"), "")
	f.deploy(f.shipping("2.0.0", inCRDs, "host", "retries"), "")
	f.release.App.Status.RolledBack = &appv1.RolledBack{}
	f.deploy(f.shipping("1.0.0", inCRDs, "host"), "")
	f.Expect(f.fields()).To(ConsistOf("host", "retries"))
}
