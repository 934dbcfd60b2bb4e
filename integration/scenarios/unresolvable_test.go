package scenarios

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// unresolvable is a way to break the App "cni". The function that it returns mends the cause, not the App.
type unresolvable struct {
	name   string
	reason appv1.Reason
	// mentions are the object and the cause.
	mentions []string
	cause    func(s *Scenario) (AppOption, func())
}

var unresolvables = []unresolvable{
	{"missing Catalog", appv1.ReasonInvalid, []string{"Catalog", "later"}, func(s *Scenario) (AppOption, func()) {
		return FromCatalog("later"), func() { s.Create(s.Catalog("later", s.Repository.URL)) }
	}},
	{"missing chart", appv1.ReasonInvalid, []string{CatalogName, "later"}, func(s *Scenario) (AppOption, func()) {
		return Chart("later"), func() { s.Repository.Add(localcluster.WorkloadChart("later", "1.0.0")) }
	}},
	{"missing version", appv1.ReasonInvalid, []string{ChartName, "3.0.0"}, func(s *Scenario) (AppOption, func()) {
		return Version("3.0.0"), func() { s.Repository.Add(localcluster.WorkloadChart(ChartName, "3.0.0")) }
	}},
	{"missing ConfigMap", appv1.ReasonInvalid, []string{"ConfigMap", "later"}, func(s *Scenario) (AppOption, func()) {
		values := s.ConfigMap("later", "replicas: 2")
		return UserConfig(values), func() { s.Create(values) }
	}},
	{"missing Secret", appv1.ReasonInvalid, []string{"Secret", "later"}, func(s *Scenario) (AppOption, func()) {
		values := s.Secret("later", "replicas: 2")
		return UserConfig(values), func() { s.Create(values) }
	}},
	{"bad YAML", appv1.ReasonInvalid, []string{"ConfigMap", "typo", "line 2"}, func(s *Scenario) (AppOption, func()) {
		values := s.ConfigMap("typo", "replicas: 2\nimage: a: b\n")
		s.Create(values)
		return UserConfig(values), func() { s.SetValues(values, "replicas: 2") }
	}},
	{"failing template", appv1.ReasonFailed, []string{"workload.yaml", "no licence key"}, func(s *Scenario) (AppOption, func()) {
		values := s.ConfigMap("licence", "fail: no licence key")
		s.Create(values)
		return UserConfig(values), func() { s.SetValues(values, "replicas: 2") }
	}},
}

func TestBadInputIsNamedHoldsItsLayerAndRecoversUnprompted(t *testing.T) {
	t.Parallel()
	for _, c := range unresolvables {
		t.Run(c.name, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				s.StandardLayers()
				s.Create(s.App("cni", Core))
				s.AwaitDeployed("cni")
				mark := s.Mark()

				breakApp, mend := c.cause(s)
				s.Edit("cni", breakApp, Values("marker: mended"))
				s.Create(s.App("shop", Customer))
				broken := s.AwaitReason("cni", c.reason, c.mentions...)
				s.Expect(broken.Status.Version).To(Equal("1.0.0"))
				s.AwaitEvent("cni", "Warning "+string(c.reason), c.mentions[0])
				s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni")
				s.ExpectHeld(mark)

				mend()
				s.AwaitMarker("cni", "mended")
				s.AwaitDeployed("shop")
				s.ExpectOrder(mark, "cni", "shop")
				s.Expect(s.History().Workloads().Type(localcluster.Deleted)).To(BeEmpty())
			})
		})
	}
}

func TestDeletingAValuesObjectLeavesTheReleaseAlone(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		values := s.ConfigMap("web", "marker: a")
		s.Create(values, s.App("web", Core, UserConfig(values)))
		s.AwaitDeployed("web")
		mark := s.Mark()

		s.Remove(values)
		s.Expect(s.AwaitReason("web", appv1.ReasonInvalid, "ConfigMap").Status.Release.Status).To(Equal(appv1.ReleaseDeployed))
		s.Create(s.ConfigMap("web", "# The same values, written differently.\n{\"marker\": 'a'}"))
		s.AwaitDeployed("web")
		s.ExpectHeld(mark)
	})
}

func TestARepositoryThatIsDownFailsANewAppUntilItIsBack(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.SetFault(localcluster.Down)
		s.Create(s.App("web", Core))
		s.AwaitReason("web", appv1.ReasonFailed, strings.TrimPrefix(s.Repository.URL, "http://"))
		s.ExpectUntouched(Start)

		s.Repository.SetFault(localcluster.Healthy)
		s.AwaitMarker("web", "")
	})
}

func TestADeployedAppStaysSoWhileItsRepositoryIsUnreachable(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("cni", Core), s.App("dns", Core, Version("^1.0.0")))
		s.AwaitDeployed("cni", "dns")
		mark := s.Mark()

		// The restart empties the caches.
		s.CrashController(func() { s.Repository.SetFault(localcluster.Down) })
		other := s.NewRepository(localcluster.WorkloadChart(ChartName, "1.0.0"))
		s.Create(s.Catalog("other", other.URL), s.App("shop", Customer, FromCatalog("other")))

		s.AwaitDeployed("shop")
		s.ExpectHeld(mark, "cni", "dns")
		for _, name := range []string{"cni", "dns"} {
			s.Expect(s.Get(name)).To(HaveReason(appv1.ReasonDeployed))
			s.Expect(s.Story(name)).NotTo(ContainElement(And(HavePrefix("Warning"), Not(HavePrefix("Warning RangeUnchecked")))))
		}
	}, OwnController("--catalog-interval=1s"))
}

func TestADeployedAppStaysSoWhileItsClusterIsUnreachable(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		far, proxy := s.NewProxiedTarget("far")
		s.Create(far.App("cni", Core), far.App("shop", Customer))
		far.AwaitDeployed("cni", "shop")
		mark := far.Mark()

		s.CrashController(func() { proxy.SetFault(localcluster.Down) })
		far.Edit("shop", Values("marker: b"))
		far.AwaitReason("shop", appv1.ReasonWaitingForCluster)
		s.Consistently(func() *appv1.App { return far.Get("cni") }).Should(HaveReason(appv1.ReasonDeployed))

		proxy.SetFault(localcluster.Healthy)
		far.AwaitMarker("shop", "b")
		far.ExpectUntouched(mark, "cni")
	}, OwnController())
}
