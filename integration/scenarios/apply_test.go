package scenarios

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// editedWorkload returns the workload chart with pairs of old and new texts replaced in its template.
func editedWorkload(version string, pairs ...string) localcluster.Chart {
	const path = "templates/workload.yaml"
	chart := workloadAt(version)
	return chart.With(path, strings.NewReplacer(pairs...).Replace(chart.Files[path]))
}

func TestAChartThatOnlyServerSideApplyRefusesIsDeployed(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(
			editedWorkload("3.0.0", "- name: main\n", "- name: main\n          env: [{name: A, value: a}, {name: A, value: b}]\n"),
			editedWorkload("4.0.0", "\nspec:\n", "\nspec:\n  colour: red\n"),
			withRoutes(s, ChartName, "5.0.0", inCRDs, "host", "retries").With("templates/route.yaml", strings.Replace(routeManifest(s), "{b: 2}", "null", 1)))
		s.Create(s.App("env", Core, Version("3.0.0")), s.App("field", Core), s.App("empty", Core, Version("5.0.0")))
		s.AwaitDeployed("env", "field", "empty")
		s.Edit("field", Version("4.0.0"))
		s.Edit("env", Values("marker: two"))
		s.AwaitDeployed("env", "field")
		s.AwaitEvent("env", "Warning ClientSideApply", "duplicate entries")
		s.AwaitEvent("field", "Warning ClientSideApply", "colour")
		s.AwaitEvent("empty", "Warning ClientSideApply", "spec.retries")
	})
}

func TestImmutableChanges(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(editedWorkload("3.0.0", "    matchLabels:\n", "    matchLabels:\n      a: b\n", "      labels:\n", "      labels:\n        a: b\n"))
		s.Create(s.App("job", Core, Values("kind: Job")), s.App("web", Core))
		s.AwaitDeployed("job", "web")

		s.Edit("job", Version("2.0.0"))
		s.Edit("web", Version("3.0.0"))
		s.AwaitDeployed("job")
		s.Expect(s.Running("job").Version).To(Equal("2.0.0"))
		s.AwaitReason("web", appv1.ReasonFailed, "spec.selector: field is immutable", "spec.upgrade.recreate")
		s.Expect(s.History().Of("web").Type(localcluster.Deleted)).To(BeEmpty())

		followAdvice(s, s.AppName("web"), "kubectl patch", "recreate")
		s.AwaitDeployed("web")
		s.Expect(reread(s, deploymentOf(s, "web")).Spec.Selector.MatchLabels).To(HaveKey("a"))
		s.Expect(s.TryEdit("web", func(a *appv1.App) { a.Spec.Uninstall.Recreate = true })).To(MatchError(ContainSubstring("belongs under upgrade")))
	})
}

func TestAStuckJobGivesWayToItsFix(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("job", Core, Values("{kind: Job, delay: 1h}")))
		s.AwaitWorkload(Start, "job", localcluster.Created)
		s.Edit("job", Values("kind: Job"))
		s.AwaitDeployed("job")
	})
}

func TestWholeNumbers(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		const numbers = `{apiVersion: v1, kind: ConfigMap, metadata: {name: numbers}, data: {all: '{{ .Values.max }} {{ printf "%d" .Values.port }}'}}`
		s.Repository.Add(workloadAt("3.0.0").With("templates/numbers.yaml", numbers))
		s.Create(s.App("web", Core, Version("3.0.0"), Values("{max: 10485760, port: 8080, unused: 20000000}")))
		s.AwaitDeployed("web")
		if s.Backend == appv1.BackendFlux {
			s.AwaitEvent("web", "Warning BackendLimit", "as such: max, port;")
		} else {
			s.Expect(reread(s, onTarget(s, numbers)).Object["data"]).To(HaveKeyWithValue("all", "10485760 8080"))
		}
	})
}

func TestClusterValuesThatASchemaRefusesAreNamed(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(workloadAt("3.0.0").With("values.schema.json", `{"additionalProperties": false, "properties": {"marker": {"type": "string"}}}`))
		clusterValues := s.ConfigMap(s.ClusterName+"-cluster-values", "{baseDomain: example.com, marker: cluster}")
		s.Create(clusterValues, s.App("web", Core, Version("3.0.0"), Values("typo: true")))
		s.AwaitReason("web", appv1.ReasonFailed, "refuses baseDomain", clusterValues.Name, "clusterValues: false")

		followAdvice(s, s.AppName("web"), "kubectl patch", "clusterValues")
		s.Expect(s.AwaitReason("web", appv1.ReasonFailed, "typo").Status.Ready().Message).NotTo(ContainSubstring("baseDomain"))
		s.Edit("web", Values(""))
		s.AwaitDeployed("web")
		s.Expect(s.Running("web").Marker).To(BeEmpty())
	})
}
