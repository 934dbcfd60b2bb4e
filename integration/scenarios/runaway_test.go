package scenarios

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/internal/charts"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func TestARunawayTemplateFailsByTheNameOfItsLimit(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(charts.Runaway("doubling", charts.Doubling), charts.Runaway("looping", charts.Looping))
		s.Create(s.App("doubling", Core, Chart("doubling")), s.App("looping", Core, Chart("looping")), s.App("neighbour", Core))
		s.AwaitDeployed("neighbour")
		for name, limit := range map[string]string{"doubling": "--render-memory=64Mi", "looping": "--render-timeout=5s"} {
			s.AwaitReason(name, appv1.ReasonFailed, limit)
			s.Expect(strings.Split(s.Controller.Log(), "\n")).To(ContainElement(And(ContainSubstring(s.AppName(name)), ContainSubstring(limit))))
		}
		s.ExpectUntouched(Start, "doubling", "looping")
	}, OwnController("--render-timeout=5s", "--render-memory=64Mi"), Only(appv1.BackendHelm))
}

func TestAChartOfTooManyObjectsWritesNone(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(charts.Runaway("many", charts.ConfigMaps))
		s.Create(s.App("many", Core, Chart("many")))
		s.AwaitReason("many", appv1.ReasonFailed, "limit of 5,000 objects")
		s.ExpectUntouched(Start)
	}, OwnController("--render-timeout=10m"), Only(appv1.BackendHelm))
}

func TestAFixADeletionOrACrashEndsARender(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it finds the workers in /proc")
	}
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(charts.Runaway("looping", charts.Looping))
		loop := func(name string) procfs.Proc {
			s.Create(s.App(name, Core, Chart("looping")))
			var busy procfs.Proc
			s.Eventually(func() bool {
				all, err := procfs.AllProcs()
				s.Must(err)
				return slices.ContainsFunc(all, func(p procfs.Proc) bool {
					stat, err := p.Stat()
					busy = p
					return err == nil && stat.PPID == s.Controller.Process.PID() && stat.CPUTime() > 1
				})
			}).Should(BeTrue())
			return busy
		}
		expectEnd := func(worker procfs.Proc) {
			s.Eventually(func() bool {
				stat, err := worker.Stat()
				return err != nil || stat.State == "Z"
			}).Should(BeTrue())
		}

		worker := loop("fixed")
		s.Edit("fixed", Values("tame: true"))
		s.AwaitDeployed("fixed")
		expectEnd(worker)

		worker = loop("deleted")
		s.Delete("deleted")
		s.AwaitGone("deleted")
		expectEnd(worker)

		worker = loop("orphaned")
		s.CrashController(func() { expectEnd(worker) })
	}, OwnController("--render-timeout=1h"), Only(appv1.BackendHelm))
}

func TestLargeReleasesThatWaitLeaveTheirMemoryToOthers(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		// Together, these need several times the memory that operations may hold.
		names, values := strings.Fields("a b c d e f g h"), s.ConfigMap("values", charts.ManyMaps())
		s.Hold(names...)
		s.Create(values)
		for _, name := range names {
			s.Create(s.App(name, Core, UserConfig(values)))
		}
		for _, name := range names {
			s.AwaitWorkload(Start, name, localcluster.Created)
		}
		s.Recover(names...)
		s.AwaitDeployed(names...)
	}, OwnController(), Only(appv1.BackendHelm))
}
