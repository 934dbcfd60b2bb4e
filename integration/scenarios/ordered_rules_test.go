package scenarios

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/internal/fluxcd"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/ordered"
)

func TestHelmReleasesUpgradeByStageWindowAndBatch(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		f, staging := newPlainFlux(s), s.NewTarget("staging", s.Management)
		onStaging := f.on(staging, "staging")
		f.installGates()
		s.Create(s.Policy(Core, 100, func(p *priorityv1.AppPrioritySpec) {
			p.Strategy.Type, p.Strategy.BatchSize = priorityv1.InBatches, new(intstr.FromInt32(1))
			p.Strategy.Stages = &[]priorityv1.Stage{{Clusters: []string{staging.ClusterName}}}
		}))
		// Were the first by name to take the one place in the batch, Flux would have it wait for the other for ever.
		agent := func(version string) *helmv2.HelmRelease {
			return f.release("agent", Core, fromTemplate(version), dependingOn("cni"))
		}
		f.apply(f.source("cni"), f.release("cni", Core), f.release("cni", Core, onStaging), agent("1.0.0"))
		staging.AwaitUp()
		f.await("agent", appv1.ReasonDeployed)
		s.ExpectOrder(Start, "cni", "agent")

		window := &priorityv1.ChangeWindow{ObjectMeta: metav1.ObjectMeta{Name: s.ID}}
		s.Must(yaml.UnmarshalStrict(fmt.Appendf(nil, `{clusters: [%s], deny: [{from: "2020-01-01T00:00:00Z"}]}`, s.ClusterName), &window.Spec))
		s.Create(window)
		mark := s.Mark()
		staging.Hold("cni")
		f.apply(f.tagged("cni", "1.1.0"), agent("1.1.0"))
		staging.AwaitWorkload(mark, "cni", localcluster.Restarted)
		expectWhy(s, "helmrelease/cni", "waits for an earlier stage")
		staging.Recover("cni")
		expectWhy(s, "helmrelease/cni", "waits for ChangeWindow "+s.ID)
		s.ExpectUntouched(mark)

		s.Remove(window)
		f.await("agent", appv1.ReasonDeployed, "1.1.0")
		s.ExpectOrder(mark, "cni", "agent")

		// A pause takes back what Flux has been let through for, but has not begun.
		mark = s.Mark()
		f.apply(f.release("agent", Core, fromTemplate("2.0.0"), dependingOn("late")))
		s.Eventually(func() bool { return ordered.Release{HelmRelease: f.get("agent")}.IsOpen() }).Should(BeTrue())
		mustRun(s, "pause", s.ClusterName)
		s.Eventually(func() bool { return ordered.Release{HelmRelease: f.get("agent")}.IsOpen() }).Should(BeFalse())
		f.await("agent", appv1.ReasonPaused)
		f.apply(f.release("late", Core, onStaging, fromTemplate("1.0.0"), func(hr *helmv2.HelmRelease) { hr.Name = "late" }))
		f.awaitFlux("late")
		s.ExpectHeld(mark)
		mustRun(s, "resume", s.ClusterName)
		f.await("agent", appv1.ReasonDeployed, "2.0.0")
	}, orderingHelmReleases...)
}

func TestAHelmReleaseWaitsForAnExpectedOneAndItsDelay(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		const delay = 3 * time.Second
		f := newPlainFlux(s)
		f.installGates()
		s.StandardLayers(Delay(priorityv1.Duration(delay.String())), func(p *priorityv1.AppPrioritySpec) { p.Expect.HelmReleases = []string{"cni"} })
		f.apply(f.release("shop", Customer, fromTemplate("1.0.0")))
		f.await("shop", appv1.ReasonWaitingForLayer, "cni (expected, but does not exist)")
		s.ExpectHeld(Start)

		f.apply(f.release("cni", Core, fromTemplate("1.0.0")))
		ready := s.AwaitWorkload(Start, "cni", localcluster.Ready).Time
		s.Expect(s.AwaitWorkload(Start, "shop", localcluster.Created).Time).To(BeTemporally(">=", ready.Add(delay)))
	}, orderingHelmReleases...)
}

func TestHelmReleasesTakeTurnsAndAClosingWindowTakesOneBack(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		f, other := newPlainFlux(s), s.NewTarget("other", s.Management)
		onOther := f.on(other, "other")
		f.installGates()
		s.Create(s.Policy(Core, 100, oneClusterAtOnce))
		f.apply(f.release("cni", Core, fromTemplate("1.0.0")), f.release("cni", Core, fromTemplate("1.0.0"), onOther))
		s.AwaitUp()
		other.AwaitUp()

		mark, otherMark := s.Mark(), other.Mark()
		other.Hold("cni")
		f.apply(f.release("cni", Core, fromTemplate("1.1.0"), onOther))
		other.AwaitWorkload(otherMark, "cni", localcluster.Restarted)
		f.apply(f.release("cni", Core, fromTemplate("1.1.0")))
		f.await("cni", appv1.ReasonWaitingForBatch, "turn")
		s.ExpectHeld(mark)
		other.Recover("cni")
		f.await("cni", appv1.ReasonDeployed, "1.1.0")
		s.Expect(mostAtOnce(s.Since(mark), other.Since(otherMark))).To(Equal(1))

		mark = s.Mark()
		isOpen := func() bool { return ordered.Release{HelmRelease: f.get("cni")}.IsOpen() }
		f.apply(f.release("cni", Core, fromTemplate("2.0.0"), dependingOn("late")))
		s.Eventually(isOpen).Should(BeTrue())
		window := frozenUntil(s, Core, "")
		s.Create(window)
		s.Eventually(isOpen).Should(BeFalse())
		f.apply(f.release("late", Core, onOther, fromTemplate("1.0.0"), func(hr *helmv2.HelmRelease) { hr.Name = "late" }))
		f.awaitFlux("late")
		s.ExpectHeld(mark)
		s.Remove(window)
		f.await("cni", appv1.ReasonDeployed, "2.0.0")
	}, orderingHelmReleases...)
}

func TestABundleOfHelmReleasesDoesNotWaitForThem(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		f := newPlainFlux(s)
		f.installGates()
		chart := localcluster.Chart{Name: "children", Version: "1.0.0"}
		for _, child := range []*helmv2.HelmRelease{f.release("cni", Defaults, fromTemplate("1.0.0")), f.release("shop", Customer, fromTemplate("1.0.0"))} {
			child.APIVersion, child.Kind = helmv2.GroupVersion.String(), helmv2.HelmReleaseKind
			text, err := yaml.Marshal(child)
			s.Must(err)
			chart = chart.With("templates/"+child.Name+".yaml", string(text))
		}
		s.Repository.Add(chart)
		s.StandardLayers()
		s.Hold("cni")
		s.Create(s.App("bundle", Core, Chart("children"), InCluster, func(a *appv1.App) { a.Spec.Namespace = s.Namespace }))
		s.AwaitDeployed("bundle")
		f.await("shop", appv1.ReasonWaitingForLayer, "helmrelease/cni")
		s.Recover("cni")
		f.await("shop", appv1.ReasonDeployed)
		s.ExpectOrder(Start, "cni", "shop")
	}, orderingHelmReleases...)
}

func TestWithoutAdmissionPoliciesKustomizeAddsTheGate(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		f, dir := newPlainFlux(s), s.T.TempDir()
		root, err := localcluster.RepositoryRoot()
		s.Must(err)
		s.Must(os.CopyFS(filepath.Join(dir, "gate"), os.DirFS(filepath.Join(root, "examples", "flux", "gate"))))
		gate, err := os.ReadFile(filepath.Join(dir, "gate", "gate.yaml"))
		s.Must(err)
		files := map[string][]byte{
			"gate/gate.yaml":     bytes.ReplaceAll(gate, []byte(StrataNamespace), []byte(s.Namespace)),
			"kustomization.yaml": []byte("resources: [cni.yaml, shop.yaml]\ncomponents: [gate]\n"),
		}
		for _, hr := range []*helmv2.HelmRelease{f.release("cni", Core, fromTemplate("1.0.0")), f.release("shop", Customer, fromTemplate("1.0.0"), dependingOn("cni"))} {
			hr.APIVersion, hr.Kind = helmv2.GroupVersion.String(), helmv2.HelmReleaseKind
			files[hr.Name+".yaml"], err = yaml.Marshal(hr)
			s.Must(err)
		}
		for name, text := range files {
			s.Must(os.WriteFile(filepath.Join(dir, name), text, 0o600))
		}
		s.Must(fluxcd.LabelNamespace(s.Context(), s.Management, s.Namespace, "true"))
		s.StandardLayers()
		s.Hold("cni")
		s.Expect(s.Kubectl("apply", "-k", dir)).To(HaveField("Code", 0))

		f.awaitFlux("cni")
		f.await("shop", appv1.ReasonWaitingForLayer, "helmrelease/cni")
		s.Expect(f.get("shop").Spec.DependsOn).To(HaveLen(2))
		s.ExpectHeld(Start, "shop")
		s.Recover("cni")
		f.await("shop", appv1.ReasonDeployed)
		s.ExpectOrder(Start, "cni", "shop")
	}, orderingHelmReleases...)
}
