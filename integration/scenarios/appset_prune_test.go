package scenarios

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/crdtest"
)

const inFleet = "clusterSelector: {matchLabels: {fleet: 'yes'}}\n"

func awaitAppSetGone(s *Scenario) {
	s.T.Helper()
	s.Eventually(s.Client.Get).WithArguments(s.Context(), client.ObjectKey{Name: s.ID}, &priorityv1.AppSet{}).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func TestWithoutPruneAppsStayAndAreReported(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		cni, dns := entry("cni", Core, "1.0.0"), entry("dns", Core, "1.0.0")
		labelCluster(s, s.Target, map[string]string{"fleet": "yes"})
		s.Create(s.AppSet(inFleet + entries(cni, dns)))
		s.AwaitDeployed("cni", "dns")
		mark := s.Mark()

		editAppSet(s, inFleet+entries(cni))
		awaitAppSet(s, priorityv1.AppSetWritten, 1, 1, problem(s.Target, "dns", priorityv1.AppSetLeft, "no longer has this entry"))
		s.AwaitEvent("dns", "Warning Left", "no longer has this entry")
		labelCluster(s, s.Target, nil)
		awaitAppSet(s, priorityv1.AppSetWritten, 0, 0,
			problem(s.Target, "cni", priorityv1.AppSetLeft, "no longer selects"), problem(s.Target, "dns", priorityv1.AppSetLeft, "no longer selects"))

		s.CrashController(func() { s.Remove(s.AppSet("")) })
		s.AwaitApp(s.Get("cni"), HaveField("Annotations", HaveKeyWithValue(priorityv1.AppSetLeftAnnotation, "the AppSet has been deleted")))
		expectOutput(s, []string{"plan", "--live"}, 0, "leaves its App cni in place")

		s.Create(s.AppSet(entries(cni, dns)))
		awaitAppSet(s, priorityv1.AppSetWritten, 1, 2)
		s.Expect(s.Get("cni").Annotations).NotTo(HaveKey(priorityv1.AppSetLeftAnnotation))
		s.ExpectHeld(mark)

		// An App that loses the label is not reported any more, even where no AppSet seeks clusters.
		set := s.AppSet("")
		s.Update(set, func() { set.Spec.Namespaces = []string{"elsewhere"} })
		left := func(name string) OmegaMatcher {
			return problem(s.Target, name, priorityv1.AppSetLeft, "no longer selects")
		}
		awaitAppSet(s, priorityv1.AppSetWritten, 0, 0, left("cni"), left("dns"))
		s.AwaitApp(s.Get("dns"), HaveField("Annotations", HaveKey(priorityv1.AppSetLeftAnnotation)))
		s.Edit("dns", func(a *appv1.App) { delete(a.Labels, priorityv1.AppSetLabel) })
		awaitAppSet(s, priorityv1.AppSetWritten, 0, 0, left("cni"))
	}, OwnController(), Only(appv1.BackendHelm))
}

func TestPruneDeletesOnlyWhatTheAppSetNoLongerAsksFor(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		other := s.NewTarget("other", s.Management)
		spec := func(each ...string) string { return "prune: true\n" + inFleet + entries(each...) }
		cni := entry("cni", Core, "1.0.0")
		labelCluster(s, s.Target, map[string]string{"fleet": "yes"})
		labelCluster(s, other, map[string]string{"fleet": "yes"})
		s.Create(s.AppSet(spec(cni, entry("dns", Core, "1.0.0"))))
		s.AwaitDeployed("cni", "dns")
		other.AwaitDeployed("cni", "dns")
		// As kubectl get -o yaml would give it.
		original := s.Get("dns")
		s.Create(s.App("copy", Core, func(a *appv1.App) { a.Labels, a.Annotations = original.Labels, original.Annotations }))
		mark, otherMark := s.Mark(), other.Mark()

		editAppSet(s, spec(cni))
		s.AwaitGone("dns")
		s.AwaitWorkload(mark, "dns", localcluster.Deleted)

		// While it is paused, a mistake can still be taken back.
		other.AwaitGone("dns")
		s.Create(s.Policy(Core, 100, func(p *priorityv1.AppPrioritySpec) { p.Paused = true }))
		mustRun(s, "pause", other.ClusterName)
		labelCluster(s, other, nil)
		for _, resume := range []func(){func() { mustRun(s, "resume", other.ClusterName) }, func() { s.Remove(s.Policy(Core, 100)) }} {
			s.Pass(Quiet)
			awaitAppSet(s, priorityv1.AppSetWritten, 1, 1, problem(other, "cni", priorityv1.AppSetLeft, "when its pause ends"))
			resume()
		}
		other.AwaitGone("cni")
		other.AwaitWorkload(otherMark, "cni", localcluster.Deleted)

		// Its Secret may only be being replaced, so the release stays, and is adopted again.
		s.Remove(s.KubeconfigSecret(nil))
		s.AwaitGone("cni")
		secret := s.KubeconfigSecret(s.Management.Kubeconfig)
		secret.Labels = map[string]string{"fleet": "yes"}
		s.Create(secret)
		s.AwaitDeployed("cni")
		s.Expect(s.Since(mark).Of("cni").Workloads()).To(BeEmpty())

		// An App that another AppSet wrote is never pruned, so it must not keep this one from going.
		written := fmt.Sprintf(`{"app": "%s/%s", "cluster": %q, "set": "another"}`, s.Namespace, s.AppName("given"), s.ClusterName)
		s.Create(s.App("given", Core, func(a *appv1.App) { a.Labels = original.Labels }, Annotation(priorityv1.AppSetAppliedAnnotation, written)))
		s.CrashController(func() { s.Remove(s.AppSet("")) })
		s.AwaitGone("cni")
		awaitAppSetGone(s)
		s.AwaitWorkload(mark, "cni", localcluster.Deleted)
		s.Expect([]*appv1.App{s.Get("copy"), s.Get("given")}).To(HaveEach(HaveField("DeletionTimestamp", BeNil())))
	}, OwnController(), Only(appv1.BackendHelm))
}

func TestNothingIsPrunedOnTheWordOfAWatchThatIsBehind(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		relay := relayController(s)
		labelCluster(s, s.Target, map[string]string{"fleet": "yes"})
		s.Create(s.AppSet("prune: true\n" + inFleet + entries(entry("cni", Core, "1.0.0"))))
		s.AwaitDeployed("cni")
		mark := s.Mark()

		// The cluster has the label that the edit asks for, but the controller has not heard.
		relay.Mute("secrets")
		labelCluster(s, s.Target, map[string]string{"fleet": "yes", "tier": "gold"})
		editAppSet(s, "prune: true\nclusterSelector: {matchLabels: {tier: gold}}\n"+entries(entry("cni", Core, "1.0.0")))
		s.Pass(Quiet)
		s.ExpectHeld(mark)
		relay.Unmute()
		awaitAppSet(s, priorityv1.AppSetWritten, 1, 1)
		s.Expect(s.Get("cni").DeletionTimestamp).To(BeNil())
		s.ExpectUntouched(mark)
	}, OwnController(), Only(appv1.BackendHelm))
}

func TestAClustersLabelsComeFromClusterAPIWhileItIsInstalled(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		labelCluster(s, s.Target, map[string]string{"region": "secret", "zone": "a"})
		s.Create(s.AppSet("prune: true\n" + entries(entry("cni", Core, "1.0.0", `values: {marker: "${cluster.labels.region}-${cluster.labels.zone}"}`)) +
			`overrides: [{clusterSelector: {matchLabels: {env: staging}}, app: cni, spec: {version: 2.0.0}}]`))
		s.AwaitMarker("cni", "secret-a")

		for _, version := range []string{"v1beta1", "v1beta2"} {
			crd := crdtest.Schemaless(schema.GroupVersion{Group: "cluster.x-k8s.io", Version: version}, "Cluster")
			_, err := envtest.InstallCRDs(s.Management.Config, envtest.CRDInstallOptions{CRDs: []*apiextensionsv1.CustomResourceDefinition{crd}, MaxTime: Patience})
			s.Must(err)
			cluster := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "cluster.x-k8s.io/" + version, "kind": "Cluster"}}
			cluster.SetNamespace(s.Namespace)
			cluster.SetName(s.ClusterName)
			cluster.SetLabels(map[string]string{"region": version})
			s.Create(cluster)
			s.AwaitMarker("cni", version+"-a")

			s.Update(cluster, func() { cluster.SetLabels(map[string]string{"region": "edited", "env": "staging"}) })
			s.AwaitMarker("cni", "edited-a")
			s.Expect(s.Running("cni").Version).To(Equal("2.0.0"))
			if version == "v1beta2" {
				break
			}
			s.Expect(s.Kubectl("delete", "crd", crd.Name).Code).To(BeZero())
			s.AwaitMarker("cni", "secret-a")
		}
		mark := s.Mark()
		s.CrashController()
		expectOutput(s, []string{"plan", "--live"}, 0, "1 App on 1 cluster: 0 errors")

		// Removing Strata's CRD deletes the AppSet, which asks for nothing to be pruned.
		s.Expect(s.Kubectl("delete", "crd", "appsets."+priorityv1.GroupVersion.Group).Code).To(BeZero())
		s.ExpectHeld(mark)
		s.Expect(s.Get("cni")).To(And(HaveField("DeletionTimestamp", BeNil()), HaveField("Spec.Version", "2.0.0")))
		s.Delete("cni")
		s.AwaitGone("cni")
	}, OwnCluster(), Only(appv1.BackendHelm))
}
