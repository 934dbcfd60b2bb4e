package scenarios

import (
	"cmp"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// inBatchesOf takes a number, a percentage, or "" for the default.
func inBatchesOf(size string) PolicyOption {
	return func(p *priorityv1.AppPrioritySpec) {
		if p.Strategy.Type = priorityv1.InBatches; size != "" {
			p.Strategy.BatchSize = new(intstr.Parse(size))
		}
	}
}

func oneClusterAtOnce(p *priorityv1.AppPrioritySpec) { p.Strategy.Clusters = new(intstr.FromInt32(1)) }

// restarted returns the releases whose workloads have been changed since the mark, in that order.
func restarted(t *Target, mark Mark) (releases []string) {
	for _, event := range t.Since(mark).Type(localcluster.Restarted) {
		if !slices.Contains(releases, event.Release) {
			releases = append(releases, event.Release)
		}
	}
	return releases
}

// awaitExactly waits until that many releases have been changed since the mark, and sees that no more are.
func awaitExactly(s *Scenario, mark Mark, n int) []string {
	s.T.Helper()
	s.Eventually(func() int { return len(restarted(s.Target, mark)) }).Should(BeNumerically(">=", n))
	s.Pass(Quiet)
	s.Expect(restarted(s.Target, mark)).To(HaveLen(n))
	return restarted(s.Target, mark)
}

// mostAtOnce returns the greatest number of workloads that were between a change and being ready again.
func mostAtOnce(histories ...localcluster.Events) (most int) {
	events := slices.Concat(histories...)
	slices.SortFunc(events, func(a, b localcluster.Event) int { return cmp.Compare(a.ResourceVersion, b.ResourceVersion) })
	changing := map[string]bool{}
	for _, event := range events.Type(localcluster.Restarted, localcluster.Ready) {
		key := event.Namespace + "/" + event.Release
		if changing[key] = true; event.Type == localcluster.Ready {
			delete(changing, key)
		}
		most = max(most, len(changing))
	}
	return most
}

func except(names, some []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(some, name) })
}

// offerTogether edits the values that Apps of Core share, and lets none be upgraded until all are resolved.
// A batch does not wait for a slow deployer, and would rightly start with fewer Apps than it has room for.
func offerTogether(s *Scenario, names []string, values client.Object, text string) {
	s.T.Helper()
	s.EditPolicy(Core, pausing(true))
	s.SetValues(values, text)
	for _, name := range names {
		s.AwaitReason(name, appv1.ReasonPaused)
	}
	s.EditPolicy(Core, pausing(false))
}

func TestUpgradesGoInWholeBatchesAndInstallsDoNot(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		names, values := []string{"a", "b", "c", "d"}, s.ConfigMap("shared", "marker: old")
		s.Create(values, s.Policy(Core, 100, inBatchesOf("50%")))
		s.Hold(names...)
		for _, name := range names {
			s.Create(s.App(name, Core, UserConfig(values)))
		}
		for _, name := range names {
			s.AwaitWorkload(Start, name, localcluster.Created)
		}
		s.Recover(names...)
		s.AwaitDeployed(names...)
		mark := s.Mark()

		s.Hold(names...)
		offerTogether(s, names, values, "marker: new")
		first := awaitExactly(s, mark, 2)
		waiting := except(names, first)
		s.Recover(first[0])
		s.AwaitDeployed(first[0])
		s.AwaitReason(waiting[0], appv1.ReasonWaitingForBatch, first[1])
		expectWhy(s, s.AppName(waiting[0]), s.AppName(first[1]), "strata override")
		s.ExpectHeld(mark, waiting...)

		s.Recover(names...)
		s.AwaitMarker(waiting[0], "new")
		s.AwaitMarker(waiting[1], "new")
		s.ExpectOrder(mark, first[0]+" "+first[1], waiting[0]+" "+waiting[1])

		// Without a size, a batch is as large as the cluster has ready nodes.
		s.AwaitDeployed(names...)
		s.EditPolicy(Core, func(p *priorityv1.AppPrioritySpec) { p.Strategy.BatchSize = nil })
		mark = s.Mark()
		s.Hold(names...)
		offerTogether(s, names, values, "marker: newer")
		awaitExactly(s, mark, Nodes)
	})
}

func TestAFailureStopsTheBatchesAcrossARestartAndItsFixGoesAhead(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		names, values := []string{"a", "b", "c"}, s.ConfigMap("shared", "marker: old")
		s.Create(values, s.Policy(Core, 100, inBatchesOf("1")))
		for _, name := range names {
			s.Create(s.App(name, Core, UserConfig(values)))
		}
		s.AwaitDeployed(names...)
		for _, name := range names {
			s.Edit(name, func(a *appv1.App) { a.Spec.Upgrade.Timeout = "2s" })
		}
		mark := s.Mark()

		s.SetValues(values, "{marker: bad, broken: true}")
		failed := awaitExactly(s, mark, 1)[0]
		waiting := except(names, []string{failed})
		s.AwaitReason(failed, appv1.ReasonFailed)
		s.CrashController()
		s.AwaitReason(waiting[0], appv1.ReasonWaitingForBatch, failed)
		expectWhy(s, s.AppName(waiting[0]), "kubectl edit app "+s.AppName(failed))
		s.ExpectHeld(mark, waiting...)

		s.SetValues(values, "marker: mended")
		for _, name := range names {
			s.AwaitMarker(name, "mended")
		}
		s.Expect(mostAtOnce(s.Since(mark))).To(Equal(1))
		s.Expect(s.Since(mark).Of(waiting...)).NotTo(ContainElement(HaveField("Marker", "bad")))
	}, OwnController())
}

// fleetUp brings up prod-a, prod-b and staging, each with a core App "cni" that takes the shared values, under a
// policy that upgrades one cluster at a time, staging first. It returns them in the order of their turns.
func fleetUp(s *Scenario, values AppOption, core ...PolicyOption) []*Target {
	s.T.Helper()
	s.StandardLayers(append(core, oneClusterAtOnce, func(p *priorityv1.AppPrioritySpec) {
		p.Clusters = []string{s.ID + "-staging", s.ID + "-prod-*"}
	})...)
	var fleet []*Target
	for _, name := range []string{"staging", "prod-a", "prod-b"} {
		target := s.NewTarget(name, s.Management)
		s.Create(target.App("cni", Core, values))
		fleet = append(fleet, target)
	}
	for _, target := range fleet {
		target.AwaitDeployed("cni")
		target.AwaitUp()
	}
	return fleet
}

func TestClustersTakeTurnsStagingFirst(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		values := s.ConfigMap("shared", "marker: old")
		s.Create(values)
		fleet := fleetUp(s, UserConfig(values))
		staging, prodA, prodB := fleet[0], fleet[1], fleet[2]
		marks := []Mark{staging.Mark(), prodA.Mark(), prodB.Mark()}

		staging.Hold("cni")
		prodA.Hold("cni")
		s.SetValues(values, "marker: new")
		staging.AwaitWorkload(marks[0], "cni", localcluster.Restarted)
		prodB.AwaitReason("cni", appv1.ReasonWaitingForBatch, "turn")
		expectWhy(s, prodB.AppName("cni"), staging.AppName("cni"))

		// A cluster that only awaits its turn goes on serving its customers.
		s.Create(prodB.App("shop", Customer))
		prodB.AwaitDeployed("shop")
		s.CrashController()
		prodA.ExpectHeld(marks[1])

		staging.Recover("cni")
		prodA.AwaitWorkload(marks[1], "cni", localcluster.Restarted)
		prodB.ExpectHeld(marks[2], "cni")
		prodA.Recover("cni")
		prodB.AwaitMarker("cni", "new")
		s.Expect(mostAtOnce(staging.Since(marks[0]), prodA.Since(marks[1]), prodB.Since(marks[2]))).To(Equal(1))
	}, OwnController())
}

func TestAFailedClusterStopsTheFleetUntilItIsPaused(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		values := s.ConfigMap("shared", "marker: old")
		s.Create(values)
		fleet := fleetUp(s, UserConfig(values))
		staging, prodA := fleet[0], fleet[1]
		mark := prodA.Mark()

		staging.Hold("cni")
		staging.Edit("cni", Timeout("1s"))
		s.SetValues(values, "marker: new")
		staging.AwaitReason("cni", appv1.ReasonFailed)
		prodA.AwaitReason("cni", appv1.ReasonWaitingForBatch, "has failed on "+staging.ClusterName)
		prodA.ExpectHeld(mark)

		followAdvice(s, prodA.AppName("cni"), "strata pause "+staging.ClusterName)
		prodA.AwaitMarker("cni", "new")
		fleet[2].AwaitMarker("cni", "new")
	}, OwnController())
}

func TestAClusterLosesItsTurnToMaxWait(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		values := s.ConfigMap("shared", "marker: old")
		s.Create(values)
		fleet := fleetUp(s, UserConfig(values), holdingAtMost(shortMaxWait))
		staging, prodA := fleet[0], fleet[1]
		stagingMark, mark := staging.Mark(), prodA.Mark()

		staging.Hold("cni")
		edited := time.Now()
		s.SetValues(values, "marker: new")
		staging.AwaitWorkload(stagingMark, "cni", localcluster.Restarted)
		s.Expect(prodA.AwaitWorkload(mark, "cni", localcluster.Restarted).Time).To(BeTemporally(">=", edited.Add(shortMaxWait)))
		fleet[2].AwaitMarker("cni", "new")
	}, OwnController())
}
