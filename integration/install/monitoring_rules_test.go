package install

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"strata.dev/strata/integration/localcluster"
)

const ruleTests = "integration/install/testdata/alerts_test.yaml"

func TestAlertRules(t *testing.T) {
	t.Parallel()
	if _, err := localcluster.Program("promtool"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	mustExecute(t, command{program: tool(t, "promtool"), args: []string{"test", "rules", inRepository(t, ruleTests)}})
}

type alertRule struct {
	Alert       string
	Annotations map[string]string
}

func renderedAlerts(t *testing.T, values string) (alerts []alertRule) {
	t.Helper()
	type prometheusRule struct {
		Spec struct{ Groups []struct{ Rules []alertRule } }
	}
	for _, object := range render(t, "monitoring: {alerts: {enabled: true, "+values+"}}") {
		if object.GetKind() != "PrometheusRule" {
			continue
		}
		var rule prometheusRule
		encoded, err := object.MarshalJSON()
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(json.Unmarshal(encoded, &rule)).To(Succeed())
		for _, r := range rule.Spec.Groups[0].Rules {
			if r.Alert != "" {
				alerts = append(alerts, r)
			}
		}
	}
	NewWithT(t).Expect(alerts).NotTo(BeEmpty())
	return alerts
}

func TestEveryAlertHasACommandARunbookAndTests(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	var file struct {
		Tests []struct {
			Cases []struct {
				Alertname string
				Firing    []any `json:"exp_alerts"`
			} `json:"alert_rule_test"`
		}
	}
	g.Expect(yaml.Unmarshal([]byte(readFile(t, inRepository(t, ruleTests))), &file)).To(Succeed())
	fires := map[string][]bool{}
	for _, test := range file.Tests {
		for _, c := range test.Cases {
			fires[c.Alertname] = append(fires[c.Alertname], len(c.Firing) > 0)
		}
	}
	const page = "https://wiki.example.com/strata?page=troubleshooting"
	troubleshooting := strings.Split(readFile(t, inRepository(t, "docs/troubleshooting.md")), "\n")
	monitoring := readFile(t, inRepository(t, "docs/monitoring.md"))
	for _, rule := range renderedAlerts(t, `runbookURL: "`+page+`"`) {
		g.Expect(rule.Annotations).To(HaveKeyWithValue("description", ContainSubstring("Run `")))
		g.Expect(rule.Annotations).To(HaveKeyWithValue("runbook_url", page+"#"+strings.ToLower(rule.Alert)))
		g.Expect(troubleshooting).To(ContainElement("### "+rule.Alert), "the link's anchor is that of this heading")
		g.Expect(monitoring).To(ContainSubstring("| `" + rule.Alert + "` |"))
		g.Expect(fires[rule.Alert]).To(ContainElements(true, false), "%s needs a test in which it fires, and one in which it does not", rule.Alert)
	}

	// An upgrade with --reuse-values has no such value.
	g.Expect(renderedAlerts(t, "runbookURL: null")[0].Annotations["runbook_url"]).To(HavePrefix("docs/troubleshooting.md#"))
	g.Expect(template(t, `monitoring: {alerts: {runbookURL: "https://a.example/b#c"}}`)).Error().To(MatchError(ContainSubstring("/runbookURL")))
}
