package scenarios

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// entry is the YAML of an AppSet's entry for a layer, with further fields of its spec.
func entry(name, layer, version string, fields ...string) string {
	return fmt.Sprintf(`{name: %s, labels: {layer: %s}, spec: {catalog: apps, name: workload, version: %s, namespace: "on-${cluster.name}", %s}}`,
		name, layer, version, strings.Join(fields, ", "))
}

func entries(each ...string) string { return "apps: [" + strings.Join(each, ", ") + "]\n" }

func editAppSet(s *Scenario, spec string) {
	s.T.Helper()
	set := s.AppSet("")
	s.Update(set, func() { set.Spec = s.AppSet(spec).Spec })
}

// labelCluster replaces the labels of a cluster's Secret.
func labelCluster(s *Scenario, cluster *Target, labels map[string]string) {
	s.T.Helper()
	secret := cluster.KubeconfigSecret(nil)
	s.Update(secret, func() { secret.Labels = labels })
}

// awaitAppSet waits until the status is of the AppSet's generation, has the counts, and lists exactly those problems.
func awaitAppSet(s *Scenario, reason priorityv1.AppSetReason, clusters, apps int32, problems ...types.GomegaMatcher) {
	s.T.Helper()
	s.Eventually(func(g Gomega) {
		set := &priorityv1.AppSet{}
		g.Expect(s.Client.Get(s.Context(), client.ObjectKey{Name: s.ID}, set)).To(Succeed())
		g.Expect(set.Status).To(And(HaveField("ObservedGeneration", set.Generation), HaveField("Clusters", clusters), HaveField("Apps", apps),
			HaveField("Problems", ConsistOf(problems))))
		g.Expect(meta.FindStatusCondition(set.Status.Conditions, priorityv1.ConditionReady)).To(HaveField("Reason", string(reason)))
	}).Should(Succeed())
}

func problem(cluster *Target, name string, reason priorityv1.AppSetReason, text string) types.GomegaMatcher {
	return And(HaveField("Cluster", cluster.ClusterName), HaveField("App", cluster.AppName(name)), HaveField("Reason", reason), HaveField("Message", ContainSubstring(text)))
}

func TestANewClusterGetsItsDefaultAppsBeforeItsCustomers(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		fresh := s.NewTargetWithoutKubeconfig("new", s.Management)
		// The API server fills the defaults of extraConfigs in, which must not look like someone's edit.
		s.Create(s.ConfigMap("shared", "{}"), fresh.App("shop", Customer), s.AppSet(inFleet+entries(
			entry("cni", Core, "1.0.0", `values: {marker: "${cluster.labels.region}"}`),
			entry("dns", Defaults, "1.0.0", `extraConfigs: [{name: shared, namespace: "${cluster.namespace}"}]`))))
		awaitAppSet(s, priorityv1.AppSetWritten, 0, 0)
		fresh.AwaitReason("shop", appv1.ReasonWaitingForCluster)

		secret := fresh.KubeconfigSecret(s.Management.Kubeconfig)
		secret.Labels = map[string]string{"fleet": "yes"}
		s.CrashController(func() { s.Create(secret) })
		const cause = "cannot create it: the cluster has no label region"
		fresh.AwaitHeld(Start, "shop", fresh.AppName("cni"), "AppSet "+s.ID, cause)
		fresh.ExpectUntouched(Start)
		awaitAppSet(s, priorityv1.AppSetMissingLabel, 1, 1, problem(fresh, "cni", priorityv1.AppSetMissingLabel, "region"))
		s.Expect(expectWhy(s, fresh.AppName("shop"), cause)).To(ContainElement("kubectl describe appsets"))
		expectOutput(s, []string{"why", fresh.AppName("cni")}, 1, cause)
		expectMetrics(s, `strata_appset_problems{appset="`+s.ID+`"} 1`)

		labelCluster(s, fresh, map[string]string{"fleet": "yes", "region": "eu-1"})
		fresh.AwaitDeployed("shop")
		fresh.ExpectOrder(Start, "cni", "dns", "shop")
		s.Expect(fresh.Running("cni").Marker).To(Equal("eu-1"))
		awaitAppSet(s, priorityv1.AppSetWritten, 1, 2)

		fresh.AwaitUp()
		s.Controller.Kill()
		before := len(s.Writes())
		s.CrashController()
		s.Pass(2 * Quiet)
		s.Expect(s.Writes()[before:]).NotTo(ContainElement(Or(HaveField("URI", ContainSubstring("/appsets")), HaveField("URI", MatchRegexp(`/apps(/[^/]*)?$`)))))
	}, OwnController())
}

func TestAnEntryWhoseLayerCannotBeToldHoldsTheFirst(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.Policy(Core, 100, func(p *priorityv1.AppPrioritySpec) { p.Match = []priorityv1.Term{{Catalog: "core"}} }), s.Policy(Customer, 1000))
		// The controller's cache leaves such a Secret out, so the API server must not count it either.
		odd := s.NewTargetWithoutKubeconfig("odd", s.Management)
		secret := odd.KubeconfigSecret(nil)
		secret.Type = "helm.sh/release.v1"
		s.Create(secret, s.AppSet(strings.Replace(entries(entry("cni", "none", "1.0.0")), "catalog: apps", "catalogue: core", 1)),
			s.App("shop", Customer), odd.App("shop", Customer, InCluster))
		s.AwaitHeld(Start, "shop", `unknown field "catalogue"`)
		odd.AwaitDeployed("shop")
	}, Only(appv1.BackendHelm))
}

func TestCustomersWaitForAnAppSetOrAClusterThatNoWatchHasShown(t *testing.T) {
	for _, resource := range []string{"appsets", "secrets"} {
		t.Run(resource, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				relay := relayController(s)
				s.StandardLayers()
				set := s.AppSet(inFleet + entries(entry("cni", Core, "1.0.0")))
				steps := []func(){func() { s.Create(set) }, func() { labelCluster(s, s.Target, map[string]string{"fleet": "yes"}) }}
				if resource == "appsets" {
					steps[0], steps[1] = steps[1], steps[0]
				}
				steps[0]()
				// An in-cluster App of the cluster does not read its Secret, so only the AppSet makes that matter.
				s.Create(s.App("first", Customer, InCluster))
				s.AwaitDeployed("first")

				relay.Mute(resource)
				steps[1]()
				s.Create(s.App("shop", Customer, InCluster))
				s.AwaitApp(s.Get("shop"), HaveField("Status.DesiredRevision", Not(BeEmpty())))
				s.ExpectHeld(Start, s.AppName("shop"))
				relay.Unmute()
				s.AwaitDeployed("shop")
				s.ExpectOrder(Start, "cni", s.AppName("shop"))
			}, OwnController(), Only(appv1.BackendHelm))
		})
	}
}

// relayController restarts the scenario's controller behind a relay.
func relayController(s *Scenario) *localcluster.Relay {
	relay, err := s.Management.NewRelay()
	s.Must(err)
	s.T.Cleanup(relay.Close)
	kubeconfig, err := s.Management.WriteKubeconfig(relay.Config)
	s.Must(err)
	s.CrashController(func() { s.Controller.SetFlags("--kubeconfig=" + kubeconfig) })
	return relay
}

func TestOneEditOfAnAppSetGoesThroughLayersStagesAndWindows(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		prod := s.NewTarget("prod", s.Management)
		s.Create(s.Policy(Core, 100, stagedAfter(s.Target, 0)), s.Policy(Defaults, 200))
		spec := func(marker string) string {
			return entries(entry("cni", Core, "1.0.0", "values: {marker: "+marker+"}"), entry("dns", Defaults, "1.0.0", "values: {marker: "+marker+"}"))
		}
		window := frozenUntil(s, Core, "2999-01-01T00:00:00Z")
		window.Spec.Clusters = []string{prod.ClusterName}
		s.Create(s.AppSet(spec("old")))
		s.AwaitUp()
		prod.AwaitUp()
		s.Edit("dns", Annotation("example.com/ticket", "42"))
		mark, prodMark := s.Mark(), prod.Mark()

		next := s.AppSet(strings.Replace(spec("new"), "[", "["+entry("odd", Core, `"${cluster.labels.absent}"`)+", ", 1))
		next.SetGroupVersionKind(priorityv1.GroupVersion.WithKind("AppSet"))
		file := filepath.Join(s.T.TempDir(), "set.json")
		text, err := json.Marshal(next)
		s.Must(cmp.Or(err, os.WriteFile(file, text, 0o600)))
		expectOutput(s, []string{"diff", "-f", file}, 1, "# App "+s.Namespace+"/"+s.AppName("cni"), "# App "+s.Namespace+"/"+prod.AppName("dns"), "no label absent")

		// Only values change, so nothing but the AppSet tells that this App has an upgrade coming.
		lift := refuseUpdates(s, "cni", "apps")
		editAppSet(s, spec("new"))
		s.AwaitHeld(mark, "dns", s.AppName("cni"), "cannot update it", policySays)
		awaitPending(s, prod, "cni", appv1.ReasonWaitingForStage, s.ClusterName+" has a change pending")
		awaitAppSet(s, priorityv1.AppSetFailed, 2, 3, problem(s.Target, "cni", priorityv1.AppSetFailed, policySays))

		s.CrashController(lift, func() { s.Create(window) })
		s.AwaitMarker("dns", "new")
		s.ExpectOrder(mark, "cni", "dns")
		awaitPending(s, prod, "cni", appv1.ReasonWaitingForWindow)
		prod.ExpectUntouched(prodMark, "cni")
		s.Remove(window)
		prod.AwaitMarker("cni", "new")
		s.Expect(s.Get("dns").Annotations).To(HaveKeyWithValue("example.com/ticket", "42"))
	}, OwnController(), Only(appv1.BackendHelm))
}

func TestAnAppSetKeepsItsOwnAppsAndLeavesOthersAlone(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("dns", Defaults, Values("marker: mine")))
		s.AwaitDeployed("dns")
		s.Create(s.AppSet(entries(entry("cni", Core, "1.0.0"), entry("dns", Defaults, "2.0.0"))), s.App("shop", Customer))
		awaitAppSet(s, priorityv1.AppSetConflict, 1, 1, problem(s.Target, "dns", priorityv1.AppSetConflict, "is no AppSet's"))
		s.AwaitDeployed("shop")
		s.Expect(s.Get("dns").Generation).To(BeEquivalentTo(1))

		s.Edit("cni", Version("1.1.0"), Annotation(appv1.PausedAnnotation, "true"))
		s.AwaitApp(s.Get("cni"), And(HaveField("Spec.Version", "1.0.0"), HaveField("Annotations", HaveKey(appv1.PausedAnnotation))))
		s.Edit("cni", Annotation(appv1.PausedAnnotation, ""))
		deleted := s.Get("cni").UID
		s.Delete("cni")
		s.AwaitApp(&appv1.App{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.AppName("cni")}},
			And(HaveField("UID", Not(Equal(deleted))), HaveReason(appv1.ReasonDeployed)))

		mark := s.Mark()
		s.Edit("dns", Label(priorityv1.AppSetLabel, s.ID))
		s.Expect(s.AwaitWorkload(mark, "dns", localcluster.Restarted).Version).To(Equal("2.0.0"))
		awaitAppSet(s, priorityv1.AppSetWritten, 1, 2)
	}, Only(appv1.BackendHelm))
}

func TestAnAppSetsAppsHaveTheRightsOfTheirNamespace(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		tenant := s.Tenant()
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: tenant, Name: s.ClusterName + "-t-kubeconfig", Labels: map[string]string{"from": s.Namespace}},
			Data:       map[string][]byte{"value": s.Management.Kubeconfig},
		}
		s.Create(s.Secret("platform", "marker: secret"), secret, s.AppSet("clusterSelector: {matchExpressions: [{key: from, operator: Exists}]}\n"+entries(
			entry("fixed", Core, "1.0.0", "catalogNamespace: "+s.Namespace, "userConfig: {secret: {name: platform, namespace: "+s.Namespace+"}}"),
			entry("chosen", Core, "1.0.0", `userConfig: {secret: {name: platform, namespace: "${cluster.labels.from}"}}`))))
		s.AwaitApp(&appv1.App{ObjectMeta: metav1.ObjectMeta{Namespace: tenant, Name: s.ClusterName + "-t-fixed"}}, HaveReason(appv1.ReasonInvalid, s.Namespace+"/platform"))
		awaitAppSet(s, priorityv1.AppSetInvalid, 1, 1, HaveField("Message", ContainSubstring("may name no namespace but the cluster's")))
	}, Only(appv1.BackendHelm))
}
