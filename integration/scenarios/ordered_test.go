package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/internal/fluxcd"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/gating"
	"strata.dev/strata/internal/ordered"
)

func TestHelmReleasesAndAppsInstallAndUpgradeInOneOrder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		f, password := newPlainFlux(s), s.Secret("password", "password: hunter2hunter2")
		cni := func(values string) *helmv2.HelmRelease {
			return f.release("cni", Core, fluxWaits, withValues(values), func(hr *helmv2.HelmRelease) {
				// Flux's default keeps Helm's records beside the HelmRelease.
				hr.Spec.StorageNamespace, hr.Spec.ValuesFrom = "", []helmv2.ValuesReference{{Kind: "Secret", Name: password.Name, ValuesKey: "values"}}
			})
		}
		s.CrashController(func() {
			f.installGates()
			s.Hold("cni", "metrics")
			f.apply(f.release("shop", Customer, dependingOn("metrics")), f.source("shop"), f.release("metrics", Defaults, fromTemplate("1.0.0")))
			s.Create(s.App("cart", Customer), s.App("dns", Core), password)
			f.apply(cni(`{"kind":"DaemonSet"}`), f.source("cni"))
			s.StandardLayers(Delay("1s"))
			s.ExpectHeld(Start)
		})

		const cause = "Pod cni-x of DaemonSet cni cannot start container main (CreateContainerConfigError): [redacted]"
		addPod(s, s.Target, "cni", &appsv1.DaemonSet{}, "CreateContainerConfigError", "hunter2hunter2")
		f.await("cni", appv1.ReasonDeploying, cause)
		f.await("shop", appv1.ReasonWaitingForLayer, "helmrelease/cni")
		expectWhy(s, "helmrelease/shop", cause, "kubectl describe pod cni-x", "strata override helmrelease/shop")
		expectOutput(s, []string{"wait", s.ClusterName, "--timeout=0"}, 1, "is not up: helmrelease/cni: "+cause)
		s.Expect(s.Kubectl("describe", "helmrelease", "shop").Stdout).To(ContainSubstring("waiting for layer " + s.LayerName(Core)))
		expectMetrics(s, `strata_helmreleases{gated="true",layer="`+s.LayerName(Core)+`"} 1`, `strata_apps{layer="`+s.LayerName(Customer)+`",reason="WaitingForLayer"} 2`)

		s.CrashController(func() { s.Recover("cni") })
		s.AwaitWorkload(Start, "metrics", localcluster.Created)
		f.await("metrics", appv1.ReasonDeploying, "the release is written")
		s.ExpectUntouched(Start, "shop", "cart")
		s.Recover("metrics")
		mustRun(s, "wait", s.ClusterName)
		s.ExpectOrder(Start, "cni dns", "metrics", "shop cart")

		mark := s.Mark()
		s.CrashController(func() {
			f.apply(f.tagged("shop", "2.0.0"), f.release("shop", Customer, dependingOn("metrics"), withValues(`{"marker":"new"}`)))
			f.apply(f.release("metrics", Defaults, fromTemplate("1.1.0"), withValues(`{"marker":"new"}`)))
			f.apply(cni(`{"kind":"DaemonSet","marker":"new"}`), f.tagged("cni", "1.1.0"))
			s.Edit("cart", Version("2.0.0"))
			s.ExpectHeld(mark)
		})
		s.AwaitMarker("shop", "new")
		mustRun(s, "wait", s.ClusterName)
		s.ExpectOrder(mark, "cni", "metrics", "shop cart")
		f.expectOneUpgrade(mark, "cni", "1.1.0", "new")
		f.expectOneUpgrade(mark, "metrics", "1.1.0", "new")
		f.expectOneUpgrade(mark, "shop", "2.0.0", "new")

		// Neither applying the same again nor a restart writes anything.
		s.Pass(5 * Settle)
		writes, generation := len(s.Writes()), f.get("shop").Generation
		f.apply(f.tagged("shop", "2.0.0"), f.release("shop", Customer, dependingOn("metrics"), withValues(`{"marker":"new"}`)))
		s.CrashController()
		s.Pass(Quiet)
		s.Expect(slices.DeleteFunc(s.Writes()[writes:], func(r localcluster.Request) bool { return strings.Contains(r.URI, "/events") })).To(BeEmpty())
		s.Expect(f.get("shop").Generation).To(Equal(generation))
	}, orderingHelmReleases...)
}

func TestASourceThatTwoLayersShareGoesOutLayerByLayer(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		f, shared := newPlainFlux(s), fromSource(sourcev1.OCIRepositoryKind, "", "shared")
		chart := func(version string) *sourcev1.HelmChart {
			return &sourcev1.HelmChart{ObjectMeta: f.meta("metrics"), Spec: sourcev1.HelmChartSpec{
				Chart: ChartName, Version: version, Interval: hourly, SourceRef: sourcev1.LocalHelmChartSourceReference{Kind: sourcev1.HelmRepositoryKind, Name: CatalogName},
			}}
		}
		f.installGates()
		s.StandardLayers()
		f.apply(f.source("shared"), f.release("cni", Core, shared), chart("1.0.0"), f.release("metrics", Defaults, fromSource(sourcev1.HelmChartKind, "", "metrics")))
		f.apply(f.release("shop", Customer, shared))
		f.await("shop", appv1.ReasonDeployed)

		mark := s.Mark()
		s.Hold("cni")
		f.apply(f.tagged("shared", "1.1.0"), chart("1.1.0"))
		s.AwaitWorkload(mark, "cni", localcluster.Restarted)
		f.await("shop", appv1.ReasonWaitingForLayer, "helmrelease/cni")
		s.ExpectHeld(mark, "metrics", "shop")
		s.CrashController(func() { s.Recover("cni") })
		f.await("shop", appv1.ReasonDeployed, "1.1.0")
		s.ExpectOrder(mark, "cni", "metrics", "shop")
		f.expectOneUpgrade(mark, "metrics", "1.1.0", "")

		// An edit that is undone while it is held deploys nothing, and leaves nothing suspended.
		mark = s.Mark()
		mustRun(s, "pause", s.ClusterName)
		f.apply(f.tagged("shared", "2.0.0"))
		f.await("cni", appv1.ReasonPaused)
		f.awaitFlux("cni", "shop")
		f.apply(f.tagged("shared", "1.1.0"))
		s.Eventually(func() bool { return f.getSource("shared").Spec.Suspend }).Should(BeFalse())

		// A person suspends the source while it is held, and Strata leaves it so.
		suspended := f.tagged("shared", "2.0.0")
		f.apply(suspended)
		f.await("cni", appv1.ReasonPaused)
		suspended.Spec.Suspend = true
		f.apply(suspended)
		f.await("cni", appv1.ReasonDeployed, "1.1.0")
		mustRun(s, "resume", s.ClusterName)
		s.ExpectHeld(mark)
		s.Expect(f.getSource("shared").Spec.Suspend).To(BeTrue())

		// Their resuming it is an edit like any other.
		s.Hold("cni")
		f.apply(f.tagged("shared", "2.0.0"))
		s.AwaitWorkload(mark, "cni", localcluster.Restarted)
		f.await("shop", appv1.ReasonWaitingForLayer)
		s.ExpectUntouched(mark, "shop")
		followAdvice(s, "helmrelease/shop", "strata override")
		f.await("shop", appv1.ReasonDeployed, "2.0.0")
		f.expectOneUpgrade(mark, "shop", "2.0.0", "")
	}, orderingHelmReleases...)
}

func TestOrderingGoesOnAndOffOverLiveReleases(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		f := newPlainFlux(s)
		shop := func(options ...releaseOption) *helmv2.HelmRelease {
			return f.release("shop", Customer, append(options, dependingOn("cni"))...)
		}
		expectGates := func(gated bool) {
			s.T.Helper()
			for _, name := range []string{"cni", "shop"} {
				s.Eventually(func() bool { return ordered.Release{HelmRelease: f.get(name)}.Gated() }).Should(Equal(gated), name)
			}
		}
		// Flux polls for a dependency, so that comes first.
		f.apply(f.source("cni"), f.source("shop"), f.release("cni", Core))
		f.awaitFlux("cni")
		f.apply(shop())
		f.awaitFlux("shop")
		s.StandardLayers()
		mark := s.Mark()
		expectOutput(s, []string{"why", "helmrelease/shop"}, 1, "is not ordered", ordered.NamespaceLabel)

		// With no admission policy, they are members that lack their gates.
		s.Must(fluxcd.LabelNamespace(s.Context(), s.Management, s.Namespace, "true"))
		expectWhy(s, "helmrelease/shop", "lacks its gate")
		expectOutput(s, []string{"status", s.ClusterName}, 0, "helmrelease/shop", "it lacks its gate")
		expectMetrics(s, `strata_helmreleases{gated="false",layer="`+s.LayerName(Core)+`"} 1`)
		// The policy gives a release that runs an open gate, whoever writes to it first.
		var policies []client.Object
		s.CrashController(func() {
			policies = f.installGates()
			f.apply(f.release("cni", Core))
			s.Expect(ordered.Release{HelmRelease: f.get("cni")}.Gated()).To(BeTrue())
			f.awaitFlux("cni")
		})
		expectGates(true)
		f.await("shop", appv1.ReasonDeployed)
		f.awaitFlux("cni", "shop")
		s.ExpectUntouched(mark)

		// Off for the namespace, with an edit held.
		mustRun(s, "pause", s.ClusterName)
		f.apply(f.tagged("cni", "1.1.0"))
		f.await("cni", appv1.ReasonPaused)
		s.Must(fluxcd.LabelNamespace(s.Context(), s.Management, s.Namespace, "false"))
		expectGates(false)
		s.AwaitWorkload(mark, "cni", localcluster.Ready)
		f.awaitFlux("cni")
		s.Expect(f.get("shop").Annotations).NotTo(HaveKey(ordered.StatusAnnotation))
		s.Expect(f.getSource("cni").Labels).To(BeEmpty())
		s.Eventually(func() string { return s.Layers().Name }).Should(BeEmpty())
		s.ExpectUntouched(mark, "shop")
		// Removing the gate has left dependsOn to its owner.
		f.apply(f.release("shop", Customer, func(hr *helmv2.HelmRelease) {
			hr.Spec.DependsOn = []helmv2.DependencyReference{{Name: "cni", Namespace: s.Namespace}}
		}), shop())
		f.awaitFlux("shop")

		// On again, and then Strata is gone.
		s.Must(fluxcd.LabelNamespace(s.Context(), s.Management, s.Namespace, "true"))
		expectGates(true)
		f.awaitFlux("cni")
		s.Eventually(func() map[string]string { return f.getSource("shop").Labels }).Should(HaveKey(ordered.OrderedByLabel))
		mark = s.Mark()
		s.CrashController(func() {
			f.apply(f.tagged("shop", "2.0.0"), shop(withValues(`{"marker":"new"}`)))
			s.ExpectHeld(mark)
			expectOutput(s, []string{"open-gates", "--strata-namespace", s.Namespace}, 0, "Opened 2 gates, and let go of 2 sources", "keeps 2 of them")
			s.AwaitMarker("shop", "new")
			f.expectOneUpgrade(mark, "shop", "2.0.0", "new")

			// Off altogether.
			mark = s.Mark()
			s.Remove(policies...)
			s.Controller.SetFlags("--order-helmreleases=false")
		})
		expectGates(false)
		s.Eventually(func() map[string]string { return f.get(ordered.GateName).Annotations }).Should(HaveKeyWithValue(ordered.OpenAnnotation, gating.Disabled))
		f.awaitFlux("cni")
		s.ExpectUntouched(mark)
	}, orderingHelmReleases...)
}

func TestAHelmReleaseThatFailsOrLosesItsHealthHoldsLaterLayers(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		f := newPlainFlux(s)
		f.installGates()
		s.StandardLayers()
		f.apply(f.tagged("cni", "9.9.9"), f.release("cni", Core, withValues(`{"fail":"no such interface"}`)), f.source("shop"), f.release("shop", Customer))
		f.await("cni", appv1.ReasonFailed, "OCIRepository "+s.Namespace+"/cni")
		f.apply(f.source("cni"))
		f.await("cni", appv1.ReasonFailed, "no such interface")
		expectWhy(s, "helmrelease/shop", "no such interface", "kubectl edit helmrelease cni")
		s.ExpectUntouched(Start, "shop")
		f.apply(f.release("cni", Core))
		s.AwaitUp()
		s.ExpectOrder(Start, "cni", "shop")

		// What happens while Strata is stopped is found on the target, although Flux and the status say that all is well.
		mark := s.Mark()
		s.CrashController(func() {
			s.Crash("cni")
			s.AwaitWorkload(mark, "cni", localcluster.Unready)
			f.apply(f.release("shop", Customer, withValues(`{"marker":"new"}`)))
		})
		s.AwaitLayer(Core, priorityv1.LayerDegraded)
		f.await("shop", appv1.ReasonWaitingForLayer, "helmrelease/cni (unhealthy)")
		s.ExpectUntouched(mark, "shop")

		// A release that is gone is installed again, and first.
		s.Expect(s.Helm("uninstall", "cni")).To(HaveField("Code", 0))
		s.Recover("cni")
		s.AwaitMarker("shop", "new")
		s.ExpectOrder(mark, "cni", "shop")

		page, _ := openDashboard(s)
		s.Eventually(page.Text).Should(ContainSubstring("Stuck first"))
		_, err := page.Eval(fmt.Sprintf(`location.hash = "#/cluster/%s/%s"`, s.Namespace, s.ClusterName))
		s.Must(err)
		s.Eventually(page.Text).Should(ContainSubstring("helmrelease/shop"))
		_, err = page.Eval(`[...document.querySelectorAll("tbody a")].at(-1).click()`)
		s.Must(err)
		s.Eventually(page.Text).Should(And(ContainSubstring("helmrelease/shop"), ContainSubstring("in layer "+s.LayerName(Customer))))

		// A deletion is Flux's alone.
		s.Remove(f.get("cni"))
		s.AwaitWorkload(s.Mark(), "cni", localcluster.Deleted)
	}, orderingHelmReleases...)
}

func TestATenantsHelmReleaseHoldsNoTrustedOne(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		f, tenant := newPlainFlux(s), s.Tenant()
		f.installGates(tenant)
		inCluster := func(hr *helmv2.HelmRelease) { hr.Spec.KubeConfig = nil }
		theirs := func(name, layer string, options ...releaseOption) *helmv2.HelmRelease {
			hr := f.release(name, layer, append(options, inCluster)...)
			hr.Namespace = tenant
			return hr
		}
		for i, layer := range []string{Core, Defaults, Customer} {
			s.Create(s.Policy(layer, int32(i), func(p *priorityv1.AppPrioritySpec) {
				p.Clusters, p.Match[0].Kind, p.Match[0].Namespace = []string{"in-cluster"}, "HelmRelease", "*-"+s.ID
			}))
		}
		shared := fromSource(sourcev1.OCIRepositoryKind, s.Namespace, "dns")
		s.Hold("dns")
		f.apply(f.source("dns"), f.source("flux-system"), f.release("dns", Defaults, inCluster))
		f.await("dns", appv1.ReasonDeploying)
		f.apply(theirs("shop", Customer, shared))
		f.awaitIn(tenant, "shop", appv1.ReasonWaitingForLayer, "the platform's layer", "helmrelease/dns")
		s.Recover("dns")
		// Strata has no more rights than the tenant, and so takes Flux's word.
		shop := f.awaitIn(tenant, "shop", appv1.ReasonDeployed)
		s.Expect(shop.Status.Resolution.Warnings).To(ConsistOf(HaveField("Message", ContainSubstring("service account default, which may not list Secrets"))))
		s.ExpectOrder(Start, "dns", "shop")

		// One fails in the first layer, one names the trusted release and forges a status, and one refers to Flux's own source.
		claimant := theirs("dns", Core, shared, dependingOn("nothing"))
		f.apply(theirs("broken", Core, shared, withValues(`{"fail":"on purpose"}`)), claimant, theirs("stray", Customer, fromSource(sourcev1.OCIRepositoryKind, s.Namespace, "flux-system")))
		f.awaitIn(tenant, "broken", appv1.ReasonFailed)
		s.Expect(f.awaitIn(tenant, "stray", appv1.ReasonWaitingForLayer).Status.Resolution.Warnings).To(ContainElement(HaveField("Reason", appv1.WarningSourceUnheld)))
		forged := f.awaitIn(tenant, "dns", appv1.ReasonConflict)
		forged.Status.AdmittedRevision, forged.Status.Admission = forged.Status.DesiredRevision, appv1.Admission{At: new(metav1.NowMicro()), Chart: &appv1.Chart{}}
		status, err := ordered.Storing(forged)
		s.Must(err)
		s.Update(claimant, func() { maps.Copy(claimant.Annotations, status) })

		mark := s.Mark()
		f.apply(f.tagged("dns", "1.1.0"), f.tagged("flux-system", "1.1.0"))
		s.Expect(f.getSource("flux-system").Spec.Suspend).To(BeFalse())
		f.await("dns", appv1.ReasonDeployed, "1.1.0")
		f.awaitIn(tenant, "shop", appv1.ReasonWaitingForLayer, "helmrelease/broken")
		s.ExpectHeld(mark, "shop")
	}, orderingHelmReleases...)
}
