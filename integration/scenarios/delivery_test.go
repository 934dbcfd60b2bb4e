package scenarios

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func TestAllAppsOfALayerStartBeforeAnyIsReady(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		// Flux bounds its own work with --concurrent.
		count := map[appv1.Backend]int{appv1.BackendHelm: 50, appv1.BackendFlux: 10}[s.Backend]
		s.Repository.Add(localcluster.WorkloadChart("hooked", "1.0.0").WithHook("migrate", "pre-install"))
		s.Hold("")
		var names []string
		for i := range count {
			names = append(names, fmt.Sprintf("app-%d", i))
			s.Create(s.App(names[i], Core, Chart([]string{ChartName, "hooked"}[i%2])))
		}
		for _, name := range names {
			s.AwaitWorkload(Start, name, localcluster.Created)
		}
		s.Expect(s.History().Type(localcluster.Ready)).To(BeEmpty())

		s.Recover("")
		s.AwaitDeployed(names...)
	})
}

func TestDeployedMeansThatEveryKindOfWorkloadIsReady(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		names := []string{"deployment", "daemonset", "statefulset", "job"}
		s.Hold("")
		for i, kind := range []localcluster.Kind{localcluster.Deployment, localcluster.DaemonSet, localcluster.StatefulSet, localcluster.Job} {
			s.Create(s.App(names[i], Core, Values("kind: "+string(kind))))
		}
		for _, name := range names {
			s.AwaitWorkload(Start, name, localcluster.Created)
		}
		s.Pass(Quiet)
		for _, name := range names {
			s.Expect(s.Get(name)).To(HaveReason(appv1.ReasonDeploying))
		}

		s.Recover("")
		s.AwaitDeployed(names...)
	})
}

func TestHooksRunAroundTheReleaseAndHoldTheNextLayer(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Repository.Add(localcluster.WorkloadChart("hooked", "1.0.0").WithHook("before", "pre-install").WithHook("after", "post-install"))
		s.Hold("db-after")
		s.Create(s.App("db", Core, Chart("hooked")), s.App("shop", Customer))
		created := func() localcluster.Events { return s.History().Of("db").Workloads().Type(localcluster.Created) }
		s.Eventually(created).Should(HaveExactElements(HaveField("Name", "db-before"), HaveField("Name", "db"), HaveField("Name", "db-after")))
		s.ExpectHeld(Start, "shop")

		s.Recover("db-after")
		s.AwaitDeployed("shop")
		s.ExpectOrder(Start, "db", "shop")
	})
}

func TestAppsOfOneLayerMayNeedEachOther(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		group := s.ID + ".example.com"
		s.Repository.Add(
			localcluster.WorkloadChart("needy", "1.0.0").WithCustomResource(group, "Widget"),
			localcluster.WorkloadChart("widgets", "1.0.0").WithCRD(group, "Widget"),
		)
		s.Create(s.App("needy", Core, Chart("needy")))
		s.AwaitReason("needy", appv1.ReasonFailed, "Widget")

		s.Create(s.App("widgets", Core, Chart("widgets")))
		s.AwaitDeployed("widgets", "needy")
		s.ExpectOrder(Start, "widgets needy")
	})
}

func TestAFailedJobIsRetriedUntilItCompletes(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(localcluster.WorkloadChart("hooked", "1.0.0").WithHook("migrate", "pre-install,pre-upgrade"))
		s.Crash("db-migrate")
		s.Create(s.App("db", Core, Chart("hooked")))
		s.AwaitReason("db", appv1.ReasonFailed, "migrate")
		s.Eventually(func() int { return len(s.History().Type(localcluster.Unready)) }).Should(BeNumerically(">=", 2))

		s.Recover("db-migrate")
		s.AwaitMarker("db", "")
		s.AwaitDeployed("db")
	})
}

func TestAFailureIsRetriedAtOnceWhenAnotherAppBecomesDeployed(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(localcluster.WorkloadChart("hooked", "1.0.0").WithHook("migrate", "pre-install,pre-upgrade"))
		s.Crash("db-migrate")
		s.Hold("")
		// The backoff doubles from 2 s, so by the last round it alone would outlast Patience.
		const rounds = 8
		s.Create(s.App("db", Core, Chart("hooked")))
		for i := range rounds {
			s.Create(s.App(fmt.Sprintf("other-%d", i), Core))
		}
		s.AwaitReason("db", appv1.ReasonFailed)

		for i := range rounds {
			other := fmt.Sprintf("other-%d", i)
			s.AwaitWorkload(Start, other, localcluster.Created)
			mark := s.Mark()
			s.Recover(other)
			s.AwaitDeployed(other)
			s.AwaitWorkload(mark, "db", localcluster.Unready)
		}
	}, Only(appv1.BackendHelm))
}

func TestAWorkloadThatIsReadyAfterTheTimeoutEndsInDeployed(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Hold("slow")
		s.Create(s.App("slow", Core, Timeout("1s")))
		s.AwaitWorkload(Start, "slow", localcluster.Created)
		s.AwaitReason("slow", appv1.ReasonFailed, "slow")

		s.Recover("slow")
		s.AwaitDeployed("slow")
		s.Expect(s.History().Workloads().Type(localcluster.Created, localcluster.Restarted, localcluster.Deleted)).To(HaveLen(1))
	})
}

func TestANewRevisionSupersedesAStuckOne(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("web", Core, Values("{broken: true, marker: stuck-install}"), Timeout("60m")))
		s.AwaitWorkload(Start, "web", localcluster.Created)
		s.Edit("web", Values("marker: installed"))
		s.AwaitMarker("web", "installed")
		s.AwaitDeployed("web")

		mark := s.Mark()
		s.Edit("web", Values("{broken: true, marker: stuck-upgrade}"))
		s.AwaitWorkload(mark, "web", localcluster.Restarted)
		s.Edit("web", Values("marker: upgraded"))
		s.AwaitMarker("web", "upgraded")
		s.AwaitDeployed("web")
		s.Expect(s.History().Workloads().Type(localcluster.Deleted)).To(BeEmpty())
	})
}

func TestEmptiedValuesAreReallyGoneAndHistoryIsCapped(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("web", Core, Values("marker: first")))
		s.AwaitDeployed("web")
		for i := range 10 {
			s.Edit("web", Values(fmt.Sprintf("marker: edit-%d", i)))
			s.AwaitDeployed("web")
		}
		s.Edit("web", Values(""))
		s.AwaitDeployed("web")

		s.Expect(s.Running("web").Marker).To(BeEmpty())
		records := s.History().Records()
		s.Expect(records.Type(localcluster.Created)).To(HaveLen(12))
		s.Expect(records.Type(localcluster.Deleted)).To(HaveLen(2))
	})
}

func TestReplicasSetByAnotherManagerAreLeftUntilTheNextUpgrade(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("web", Core))
		s.AwaitDeployed("web")
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: s.ReleaseNamespace, Name: "web"}}
		scale := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":5}}`))
		s.Must(s.Cluster.Client.Patch(s.Context(), deployment, scale, client.FieldOwner("autoscaler")))
		mark := s.Mark()

		// An edit that changes no revision has the deployer look at the release again.
		s.Edit("web", Timeout("4m"))
		s.AwaitDeployed("web")
		s.ExpectHeld(mark)

		s.Edit("web", Values("{marker: b, replicas: 2}"))
		s.AwaitDeployed("web")
		s.Expect(s.Running("web")).To(And(HaveField("Marker", "b"), HaveField("Replicas", BeEquivalentTo(2))))
	})
}

func TestCRDsAreAppliedOnUpgradeUnlessSkipped(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		group := s.ID + ".example.com"
		s.Repository.Add(
			localcluster.WorkloadChart("applied", "1.0.0"),
			localcluster.WorkloadChart("applied", "2.0.0").WithCRD(group, "Widget").WithCustomResource(group, "Widget"),
			localcluster.WorkloadChart("skipped", "1.0.0").WithCRD(group, "Gadget"),
			localcluster.WorkloadChart("skipped", "2.0.0").WithCRD(group, "Gadget"),
		)
		skip := func(a *appv1.App) { a.Spec.Install.SkipCRDs = true }
		s.Create(s.App("applied", Core, Chart("applied")), s.App("skipped", Core, Chart("skipped"), skip))
		s.AwaitDeployed("applied", "skipped")
		s.Edit("applied", Version("2.0.0"))
		s.Edit("skipped", Version("2.0.0"))
		s.AwaitDeployed("applied", "skipped")

		getCRD := func(plural string) error {
			return s.Cluster.Client.Get(s.Context(), client.ObjectKey{Name: plural + "." + group}, &apiextensionsv1.CustomResourceDefinition{})
		}
		s.Expect(getCRD("widgets")).To(Succeed())
		s.Expect(getCRD("gadgets")).To(MatchError(ContainSubstring("not found")))
	})
}
