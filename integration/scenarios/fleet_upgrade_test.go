package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

const fleetExample = "../../examples/fleet-upgrade"

// fleetFile copies a file of the example, with the scenario's names in place of its own, and these further replacements.
func fleetFile(s *Scenario, name string, targets []*Target, pairs ...string) string {
	text, err := os.ReadFile(filepath.Join(fleetExample, name))
	s.Must(err)
	documents := strings.Split(strings.NewReplacer(append(pairs, "org-acme", s.Namespace, "https://charts.example.com", s.Repository.URL,
		"core", s.LayerName(Core), "staging-", s.ID+"-staging-", "prod-", s.ID+"-prod-")...).Replace(string(text)), "---\n")
	for i, document := range documents {
		for _, t := range targets {
			if strings.Contains(document, t.ClusterName) {
				documents[i] = strings.ReplaceAll(document, "kube-system", t.ReleaseNamespace)
			}
		}
	}
	path := filepath.Join(s.T.TempDir(), name)
	s.Must(os.WriteFile(path, []byte(strings.Join(documents, "---\n")), 0o600))
	return path
}

// This follows "Upgrade a fleet" in docs/operations.md. To spare the wait, it moves the soak and the window.
func TestTheFleetUpgradeExample(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		chart, err := localcluster.LoadChart(os.DirFS(fleetExample + "/chart"))
		s.Must(err)
		next := chart.With("Chart.yaml", strings.Replace(chart.Files["Chart.yaml"], "1.0.0", "1.1.0", 1))
		next.Version = "1.1.0"
		s.Repository.Add(chart, next)
		staging, one, two := s.NewTarget("staging-1", s.Management), s.NewTarget("prod-1", s.Management), s.NewTarget("prod-2", s.Management)
		fleet := []*Target{staging, one, two}
		apply := func(name string, pairs ...string) {
			s.T.Helper()
			s.Expect(s.Kubectl("apply", "-f", fleetFile(s, name, fleet, pairs...))).To(HaveField("Code", 0))
		}
		awaitImage := func(t *Target, version string) {
			s.T.Helper()
			s.Eventually(func() string { return imageOf(s, t, "dns") }).Should(HaveSuffix(":" + version))
		}
		const nightly = "0 22 * * MON-THU"
		distant := fmt.Sprintf("0 22 1 %d *", time.Now().AddDate(0, 6, 0).Month())
		s.Expect(s.Strata("plan", "--strict", "-f", fleetExample+"/1-policies.yaml", "-f", fleetExample+"/2-apps.yaml")).To(HaveField("Code", 0))
		apply("1-policies.yaml", nightly, distant)
		apply("2-apps.yaml")
		for _, t := range fleet {
			t.AwaitDeployed("dns")
		}
		marks := []Mark{one.Mark(), two.Mark()}

		diff := s.Strata("diff", "-f", fleetFile(s, "3-upgrade.yaml", fleet))
		s.Expect(strings.Count(diff.Stdout, "\n+      - image: registry.example.com/dns:1.1.0\n")).To(Equal(3), diff.Stdout+diff.Stderr)
		apply("3-upgrade.yaml")
		awaitImage(staging, "1.1.0")
		expectOutput(s, []string{"why", one.AppName("dns")}, 0, staging.ClusterName+" has run 1.1.0 for ", "s of 1h")

		apply("1-policies.yaml", nightly, distant, "soak: 1h", "soak: 1s")
		awaitPending(s, one, "dns", appv1.ReasonWaitingForWindow, "weeknights only")
		one.ExpectHeld(marks[0])
		two.ExpectUntouched(marks[1])

		apply("1-policies.yaml", nightly, "* * * * *", "soak: 1h", "soak: 1s")
		awaitImage(one, "1.1.0")
		awaitImage(two, "1.1.0")
		two.AwaitReason("dns", appv1.ReasonDeployed, "1.1.0")
		two.Crash("dns")
		awaitImage(two, "1.0.0")
		two.Recover("dns")
		two.AwaitReason("dns", appv1.ReasonRolledBack, "the upgrade to 1.1.0 was rolled back to 1.0.0")

		apply("4-fix.yaml")
		two.AwaitReason("dns", appv1.ReasonDeployed, "1.1.0")
		awaitImage(two, "1.1.0")
		s.Expect(s.Strata("diff", two.AppName("dns"))).To(Equal(Result{}))
	}, OwnController())
}
