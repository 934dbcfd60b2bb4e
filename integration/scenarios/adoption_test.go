package scenarios

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// installByHand installs version 1.0.0 with the helm command, and waits until its workload is ready.
func installByHand(s *Scenario, release, values string, flags ...string) {
	s.T.Helper()
	file := filepath.Join(s.T.TempDir(), "values.yaml")
	s.Must(os.WriteFile(file, []byte(values), 0o600))
	args := []string{"install", release, ChartName, "--repo", s.Repository.URL, "--version", "1.0.0", "--create-namespace", "-f", file}
	s.Expect(s.Helm(append(args, flags...)...)).To(HaveField("Code", 0))
	s.AwaitWorkload(Start, release, localcluster.Ready)
}

func helmRevisions(s *Scenario, release string) int {
	return len(s.History().Of(release).Records().Type(localcluster.Created))
}

func TestReleaseOfTheHelmCommandIsAdopted(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		installByHand(s, "shop", "marker: kept\nbig: 12345678\nnested: {list: [1, 2.5], off: ~}", "--set", "replicas=2", "--server-side=false")
		mark := s.Mark()
		plain, secret := s.ConfigMap("shop", "nested:\n  off: null\n  list:\n  - 1.0\n  - 2.5\nbig: 12345678\n"), s.Secret("shop", "marker: kept")
		s.Create(plain, secret, s.App("shop", Core, Version("v1.0.0"), UserConfig(plain), UserConfig(secret), Values("replicas: 2")))

		s.AwaitApp(s.Get("shop"), And(HaveReason(appv1.ReasonDeployed), HaveField("Status.Delivery.Owned", true)))
		s.Pass(Quiet)
		s.Expect(s.Since(mark).Workloads().Type(localcluster.Created, localcluster.Restarted, localcluster.Deleted)).To(BeEmpty())
		// Flux takes a release over by upgrading it.
		s.Expect(helmRevisions(s, "shop")).To(Equal(map[appv1.Backend]int{appv1.BackendHelm: 1, appv1.BackendFlux: 2}[s.Backend]))

		s.SetValues(secret, "marker: changed")
		s.AwaitMarker("shop", "changed")
		s.Delete("shop")
		s.AwaitGone("shop")
		s.Expect(s.Running("shop").Type).To(Equal(localcluster.Deleted))
	})
}

func TestAdoptingADifferentReleaseIsAnUpgrade(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		installByHand(s, "gated", "marker: old")
		installByHand(s, "unapproved", "marker: old")
		mark := s.Mark()
		s.StandardLayers()
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("gated", Customer, Values("marker: new")),
			s.App("unapproved", Customer, Version("1.1.0"), func(a *appv1.App) { a.Spec.AutoUpgrade = new(false) }))

		held := s.AwaitReason("gated", appv1.ReasonWaitingForLayer)
		s.Expect(held.Status.Release.Status).To(Equal(appv1.ReleaseDeployed))
		s.Pass(Quiet)
		s.Expect(s.Since(mark).Of("gated", "unapproved").Workloads()).To(BeEmpty())

		s.Recover("cni")
		s.AwaitMarker("gated", "new")
		s.AwaitApp(s.Get("unapproved"), And(HaveReason(appv1.ReasonDeployed),
			HaveField("Status.Conditions", ContainElement(HaveField("Type", appv1.ConditionUpgradePending)))))
		s.Expect(helmRevisions(s, "gated")).To(Equal(2))
		s.Expect(helmRevisions(s, "unapproved")).To(Equal(1))
	})
}

func TestAReleaseThatForestallsItsInstallCountsOnlyOnceItIsReady(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Hold("cni")
		manual := func(a *appv1.App) { a.Spec.AutoUpgrade = new(false) }
		s.Create(s.App("cni", Core), s.App("metrics", Defaults, Version("1.1.0"), manual), s.App("shop", Customer))
		s.AwaitReason("metrics", appv1.ReasonWaitingForLayer)
		installByHand(s, "metrics", "marker: theirs")
		mark := s.Mark()
		s.Crash("metrics")
		s.AwaitWorkload(mark, "metrics", localcluster.Unready)

		s.Recover("cni")
		s.AwaitReason("metrics", appv1.ReasonDeploying, "Deployment metrics is not ready")
		s.ExpectHeld(mark, "shop")

		s.Recover("metrics")
		s.AwaitDeployed("shop")
		s.Expect(helmRevisions(s, "metrics")).To(Equal(1))
	})
}

func TestAdoptOnlyReportsAndChangesNothing(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		installByHand(s, "same", "marker: kept")
		installByHand(s, "different", "db: {password: stored-password, host: same}")
		mark := s.Mark()
		secret := s.Secret("different", "db: {password: wanted-password, host: same}")
		s.Create(secret, s.App("same", Core, Values("marker: kept")), s.App("absent", Core), s.App("deleted", Core),
			s.App("different", Core, Version("1.1.0"), UserConfig(secret)))

		s.AwaitDeployed("same")
		s.AwaitReason("absent", appv1.ReasonPaused, "--adopt-only")
		s.AwaitReason("different", appv1.ReasonPaused, "--adopt-only", "db.password", "1.1.0")
		s.Expect(s.Kubectl("get", "apps,events,clusterlayers", "-o", "yaml").Stdout + s.Controller.Log()).
			NotTo(Or(ContainSubstring("stored-password"), ContainSubstring("wanted-password"), ContainSubstring("db.host")))
		s.Delete("deleted", "different")
		s.AwaitGone("deleted", "different")
		s.ExpectHeld(mark)

		s.CrashController(func() { s.Controller.SetFlags("--adopt-only=false") })
		s.AwaitDeployed("absent")
		s.AwaitApp(s.Get("same"), And(HaveReason(appv1.ReasonDeployed), HaveField("Status.Delivery.Owned", true)))
		s.Expect(helmRevisions(s, "same")).To(Equal(1))
	}, OwnController("--adopt-only=true"), Only(appv1.BackendHelm))
}

func TestSecondClaimOnAReleaseInheritsIt(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("shop", Core))
		s.AwaitDeployed("shop")
		mark := s.Mark()
		heir := s.App("", Core, func(a *appv1.App) { a.Name = "shop-" + s.ClusterName })
		s.Create(heir)
		s.AwaitApp(heir, HaveReason(appv1.ReasonConflict, s.AppName("shop")))
		s.ExpectHeld(mark)

		s.Delete("shop")
		s.AwaitGone("shop")
		s.AwaitApp(heir, And(HaveReason(appv1.ReasonDeployed), HaveField("Status.Delivery.Owned", true)))
		s.Expect(s.Since(mark).Workloads().Type(localcluster.Restarted, localcluster.Deleted)).To(BeEmpty())
	})
}
