package scenarios

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
)

func TestEventsTellAnAppsStory(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers(Delay("1h"))
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni")
		s.Recover("cni")
		s.AwaitReason("shop", appv1.ReasonStabilising)
		s.EditPolicy(Core, Delay("0"))
		s.AwaitEvent("shop", "Deployed")

		story := s.Story("shop")
		// A new App is said to settle only if that takes long.
		if strings.HasPrefix(story[0], "Normal Settling") {
			story = story[1:]
		}
		s.Expect(story).To(HaveExactElements(
			And(HavePrefix("Normal WaitingForLayer"), ContainSubstring(s.LayerName(Core)), ContainSubstring("cni")),
			And(HavePrefix("Normal Stabilising"), ContainSubstring(s.LayerName(Core))),
			And(HavePrefix("Normal Deploying"), ContainSubstring(ChartName+" 1.0.0")),
			And(HavePrefix("Normal Deployed"), ContainSubstring("1.0.0")),
		))
		s.Expect(s.Kubectl("describe", "app", s.AppName("shop")).Stdout).To(MatchRegexp(`(?s)Events:.*WaitingForLayer.*Deployed`))
	})
}

func TestKubectlShowsLayerAndReasonAndWaitsForACluster(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer)
		s.AwaitLayer(Core, priorityv1.LayerDeploying)
		s.Expect(s.Kubectl("get", "apps").Stdout).To(MatchRegexp(`shop .* %s +WaitingForLayer`, s.LayerName(Customer)))
		s.Expect(s.Kubectl("get", "clusterlayers").Stdout).To(MatchRegexp(`%s +False +0 +2 +%s`, s.ClusterName, s.LayerName(Core)))

		s.Recover("cni")
		s.Expect(s.Kubectl("wait", "--for=condition=Ready", "clusterlayers/"+s.ClusterName, "--timeout=2m")).To(HaveField("Code", 0))
		s.ExpectOrder(Start, "cni", "shop")
	}, Only(appv1.BackendHelm))
}
