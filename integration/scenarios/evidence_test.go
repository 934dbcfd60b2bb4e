package scenarios

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/delivery"
)

// expectInstalledInOrder is ExpectOrder for a history that also holds the test's own uninstalls.
func expectInstalledInOrder(s *Scenario, on *Target, mark Mark, first string, later ...string) {
	s.T.Helper()
	s.Must(CheckOrder(on.Since(mark).Type(localcluster.Created, localcluster.Ready), []string{first}, later))
}

func pausing(paused bool) PolicyOption {
	return func(p *priorityv1.AppPrioritySpec) { p.Paused = paused }
}

func TestAnEmptiedClusterIsInstalledAgainInOrder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitDeployed("cni", "shop")
		mark := s.Mark()

		s.Hold("cni")
		s.Expect(s.Helm("uninstall", "cni", "shop")).To(HaveField("Code", 0))
		s.Create(s.App("blog", Customer))
		s.AwaitHeld(mark, "blog", "cni")
		s.AwaitHealth("shop", appv1.ReasonReleaseGone)
		s.AwaitWorkload(mark, "cni", localcluster.Created)

		s.Recover("cni")
		s.AwaitDeployed("cni", "shop", "blog")
		s.AwaitUp()
		expectInstalledInOrder(s, s.Target, mark, "cni", "shop", "blog")
	})
}

func TestASilentWatchIsNoEvidence(t *testing.T) {
	for name, fault := range map[string]func(*Scenario, *Target){
		"dead": func(_ *Scenario, far *Target) { takeDown(far, "cni") },
		"uninstalled": func(s *Scenario, far *Target) {
			far.Hold("cni")
			s.Expect(far.Helm("uninstall", "cni")).To(HaveField("Code", 0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				far, relay := s.NewRelayedTarget("far")
				s.StandardLayers()
				s.Create(far.App("cni", Core))
				far.AwaitUp()
				mark := far.Mark()

				relay.Mute()
				fault(s, far)
				s.Create(far.App("shop", Customer))
				far.AwaitHeld(mark, "shop", s.LayerName(Core), "cni")

				relay.Unmute()
				far.Recover("cni")
				far.AwaitDeployed("shop")
				expectInstalledInOrder(s, far, mark, "cni", "shop")
			})
		})
	}
}

func TestWhatWasReadForOneGateDoesNotServeALaterEdit(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		far, relay := s.NewRelayedTarget("far")
		s.StandardLayers()
		s.Create(far.App("cni", Core))
		far.AwaitUp()
		s.Create(far.App("blog", Customer))
		far.AwaitWorkload(Start, "blog", localcluster.Created)
		mark := far.Mark()

		relay.Mute()
		takeDown(far, "cni")
		s.Create(far.App("shop", Customer))
		far.AwaitHeld(mark, "shop", "cni")
		relay.Unmute()
		far.Recover("cni")
		far.AwaitDeployed("shop")
	}, Only(appv1.BackendHelm))
}

func TestAnEarlierLayerInAnotherNamespaceIsReadToo(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		far, relay := s.NewRelayedTarget("far")
		cni := far.App("cni", Core, func(a *appv1.App) {
			a.Namespace, a.Spec.CatalogNamespace = s.Namespace+"-platform", s.Namespace
			a.Spec.KubeConfig.Secret = &appv1.Reference{Namespace: s.Namespace, Name: far.ClusterName + "-kubeconfig"}
		})
		s.Must(s.Management.CreateNamespace(s.Context(), cni.Namespace))
		s.StandardLayers()
		s.Create(cni)
		far.AwaitUp()
		mark := far.Mark()

		relay.Mute()
		takeDown(far, "cni")
		s.Create(far.App("shop", Customer))
		far.AwaitHeld(mark, "shop", "cni")

		relay.Unmute()
		far.Recover("cni")
		far.AwaitDeployed("shop")
		far.ExpectOrder(mark, "cni", "shop")
	})
}

func TestTheStatusOfAShardWithoutADeployerIsNoEvidence(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		other := s.StartController("--components=deployer", "--shard=other")
		s.StandardLayers()
		s.Create(s.App("cni", Core, Label(appv1.ShardLabel, "other")))
		s.AwaitUp()
		mark := s.Mark()

		other.Kill()
		takeDown(s.Target, "cni")
		s.Create(s.App("shop", Customer))
		s.AwaitHeld(mark, "shop", "cni")
		held := s.Get("shop").ResourceVersion
		s.Pass(3 * delivery.MinBackoff)
		s.Expect(s.Get("shop").ResourceVersion).To(Equal(held), "to read the cluster again costs no write")

		// What counts is the cluster, so the other shard is not needed to open the gate either.
		s.Recover("cni")
		s.AwaitDeployed("shop")
		s.ExpectOrder(mark, "cni", "shop")
	}, OwnController())
}

func TestAnAdmissionThatWaitedForTheDeployerIsCheckedAgain(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		mark := threeLayersUp(s)
		s.EditPolicy(Customer, pausing(true))
		s.Edit("shop", Values("marker: new"))
		s.Create(s.App("blog", Customer))
		revisions := map[string]appv1.Revision{}
		for _, name := range []string{"shop", "blog"} {
			app := s.Get(name)
			s.AwaitApp(app, And(HaveReason(appv1.ReasonPaused), Satisfy(func(a *appv1.App) bool {
				return a.Status.DesiredRevision != a.Status.AdmittedRevision
			})))
			revisions[name] = app.Status.DesiredRevision
		}
		s.CrashController(func() { s.Controller.SetFlags("--components=scheduler") })
		s.EditPolicy(Customer, pausing(false))
		for name, revision := range revisions {
			s.AwaitApp(s.Get(name), HaveField("Status.AdmittedRevision", revision))
		}

		takeDown(s.Target, "cni")
		s.CrashController(func() { s.Controller.SetFlags("--components=scheduler,deployer") })
		s.AwaitHeld(mark, "shop", "cni")
		s.AwaitReason("blog", appv1.ReasonWaitingForLayer, "cni")

		s.Recover("cni")
		s.AwaitDeployed("shop", "blog")
		s.ExpectOrder(mark, "cni", "shop blog")
	}, OwnController())
}

func TestOneReadingServesAllAppsOfALayer(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		far, relay := s.NewRelayedTarget("far")
		// Nothing but a reading of core has any business in its namespace.
		system := far.ReleaseNamespace + "-system"
		s.StandardLayers()
		s.Create(far.App("cni", Core, func(a *appv1.App) { a.Spec.Namespace = system }))
		far.AwaitUp()
		readsFor := func(apps int) (reads int) {
			s.EditPolicy(Customer, pausing(true))
			var names []string
			for i := range apps {
				names = append(names, fmt.Sprintf("shop-%d-of-%d", i, apps))
				s.Create(far.App(names[i], Customer))
			}
			for _, name := range names {
				s.AwaitApp(far.Get(name), And(HaveReason(appv1.ReasonPaused), HaveField("Status.DesiredRevision", Not(BeEmpty()))))
			}
			before := len(relay.Reads())
			s.EditPolicy(Customer, pausing(false))
			far.AwaitDeployed(names...)
			for _, uri := range relay.Reads()[before:] {
				if strings.Contains(uri, "/namespaces/"+system+"/") {
					reads++
				}
			}
			return reads
		}

		const many = 12
		one := readsFor(1)
		s.Expect(one).To(BeNumerically(">", 0), "core was not read")
		// A slow machine may need a few readings, since each serves for five seconds.
		s.Expect(readsFor(many)).To(BeNumerically("<=", one*many/3))
	})
}
