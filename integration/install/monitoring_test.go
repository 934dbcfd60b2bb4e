package install

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/internal/harness"
)

// The queries are read with patterns: Prometheus' own parser would bring much of Prometheus into go.mod.
var (
	samplePattern   = regexp.MustCompile(`(?m)^(\w+)(\{.*\})? (\S+)$`)
	selectorPattern = regexp.MustCompile(`([a-z]\w*)\s*(\(|\{[^}]*\})?`)
	matcherPattern  = regexp.MustCompile(`(\w+)(=~|!~|!=|=)"([^"]*)"`)
	groupingPattern = regexp.MustCompile(`\b(?:by|on) \(([^)]*)\)`)
	rangePattern    = regexp.MustCompile(`\[[^\]]*\]`)
	mentionPattern  = regexp.MustCompile(`\{\{ ?(?:\$labels\.)?([a-z]+) ?\}\}`)
)

// targetLabels are added by Prometheus to all that the ServiceMonitor scrapes.
var targetLabels = map[string]string{"job": "strata", "pod": "any"}

type sample struct {
	name, text string
	labels     map[string]string
	value      float64
}

type samples []sample

func (s *site) scrape(controllers ...*harness.Controller) samples {
	s.t.Helper()
	var all samples
	for _, controller := range controllers {
		text, err := controller.Metrics(s.t.Context())
		s.must(err)
		for _, line := range samplePattern.FindAllStringSubmatch(text, -1) {
			value, err := strconv.ParseFloat(line[3], 64)
			s.must(err)
			pairs := map[string]string{}
			for _, label := range matcherPattern.FindAllStringSubmatch(line[2], -1) {
				pairs[label[1]] = label[3]
			}
			all = append(all, sample{name: line[1], text: line[0], labels: pairs, value: value})
		}
	}
	return all
}

func (s sample) label(name string) string { return s.labels[name] + targetLabels[name] }

// matching returns the samples that a selector such as `name{label=~"a|b"}` selects.
func (all samples) matching(selector string) samples {
	name, matchers, _ := strings.Cut(selector, "{")
	return slices.DeleteFunc(slices.Clone(all), func(s sample) bool {
		return s.name != name || slices.ContainsFunc(matcherPattern.FindAllStringSubmatch(matchers, -1), func(matcher []string) bool {
			value := s.label(matcher[1])
			return value == "" || regexp.MustCompile("^(?:"+matcher[3]+")$").MatchString(value) == (matcher[2][0] == '!')
		})
	})
}

func (all samples) sum(selector string) (total float64) {
	for _, s := range all.matching(selector) {
		total += s.value
	}
	return total
}

// query is an alert's or a panel's expression, and the text that quotes its labels.
type query struct{ expression, text string }

// check returns an error unless each selector finds a series that has the labels that the query groups by or quotes.
func (q query) check(scraped samples) error {
	var needed []string
	for _, found := range slices.Concat(groupingPattern.FindAllStringSubmatch(q.expression, -1), mentionPattern.FindAllStringSubmatch(q.text, -1)) {
		needed = append(needed, strings.Split(found[1], ", ")...)
	}
	selectors := 0
	bare := rangePattern.ReplaceAllString(groupingPattern.ReplaceAllString(q.expression, ""), "")
	for _, found := range selectorPattern.FindAllStringSubmatch(bare, -1) {
		if found[2] == "(" || slices.Contains([]string{"and", "or", "unless"}, found[1]) {
			continue
		}
		selectors++
		series := scraped.matching(found[1] + found[2])
		if len(series) == 0 {
			return fmt.Errorf("nothing scraped matches %s", found[0])
		}
		for _, label := range needed {
			if series[0].label(label) == "" {
				return fmt.Errorf("%s has no label %q", series[0].text, label)
			}
		}
	}
	if selectors == 0 {
		return fmt.Errorf("no selector in %q", q.expression)
	}
	return nil
}

// installedQueries reads the alerts and the panels back from the cluster.
func (s *site) installedQueries() []query {
	var rules []struct {
		Expr        string
		Annotations map[string]string
	}
	s.must(json.Unmarshal([]byte(s.kubectl("get", "prometheusrule", "strata", "--namespace", home, "--output", "jsonpath={.spec.groups[0].rules}")), &rules))
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	s.must(json.Unmarshal([]byte(s.kubectl("get", "configmap", "strata-grafana-dashboard", "--namespace", home, "--output", `jsonpath={.data.strata\.json}`)), &dashboard))
	s.Expect(rules).NotTo(BeEmpty())
	s.Expect(dashboard.Panels).NotTo(BeEmpty())

	var queries []query
	for _, rule := range rules {
		// Prometheus records that series, and TestAlertRules runs the rules that read it.
		if !strings.Contains(rule.Expr, "strata:cluster_trouble") {
			queries = append(queries, query{rule.Expr, fmt.Sprint(rule.Annotations)})
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, query{target.Expr, target.LegendFormat})
		}
	}
	return queries
}

// serviceMonitor follows the selectors from the ServiceMonitor to the port that each controller serves metrics on.
func (s *site) serviceMonitor() {
	var monitor struct {
		JobLabel  string
		Selector  metav1.LabelSelector
		Endpoints []struct{ Port string }
	}
	s.must(json.Unmarshal([]byte(s.kubectl("get", "servicemonitor", "strata", "--namespace", home, "--output", "jsonpath={.spec}")), &monitor))
	var services corev1.ServiceList
	s.must(s.Client.List(s.t.Context(), &services, client.InNamespace(home), client.MatchingLabels(monitor.Selector.MatchLabels)))
	s.Expect(services.Items).To(HaveLen(1))
	service := services.Items[0]
	s.Expect(service.Labels).To(HaveKeyWithValue(monitor.JobLabel, targetLabels["job"]))
	s.Expect(service.Spec.Ports).To(ConsistOf(HaveField("Name", monitor.Endpoints[0].Port)))

	for _, deployment := range s.deployments() {
		pod := deployment.Spec.Template
		container := pod.Spec.Containers[0]
		port := slices.IndexFunc(container.Ports, func(p corev1.ContainerPort) bool { return p.Name == service.Spec.Ports[0].TargetPort.StrVal })
		scraped := port >= 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels))
		s.Expect(scraped).To(Equal(container.Args[0] == "controller"), deployment.Name)
		if scraped {
			s.Expect(container.Args).To(ContainElement(fmt.Sprintf("--metrics-bind-address=:%d", container.Ports[port].ContainerPort)))
		}
	}
}

// monitoring breaks a cluster's core, so that there is trouble to report, beside a cluster that is up.
func (s *site) monitoring(running pods) {
	// Its metric has a series for each AppSet, and so none without one.
	s.create(&priorityv1.AppSet{ObjectMeta: metav1.ObjectMeta{Name: "empty"}, Spec: priorityv1.AppSetSpec{Namespaces: []string{home}}})
	r := s.newRollout("broken", home, "broken")
	r.start(harness.Values("fail: on purpose"))
	r.awaitReason("network", appv1.ReasonFailed)
	queries := s.installedQueries()
	s.Eventually(func(g Gomega) {
		scraped := s.scrape(running.all()...)
		for _, q := range queries {
			g.Expect(q.check(scraped)).To(Succeed(), q.expression)
		}
		g.Expect(scraped.sum(`strata_apps{layer="core", reason="Failed"}`)).To(Equal(1.0))
		g.Expect(scraped.sum(`strata_clusters{ready="false"}`)).To(Equal(1.0))
		g.Expect(scraped.sum(`strata_cluster_trouble{trouble="Failing", layer="core", root_app="` + r.release("network") + `"}`)).To(Equal(1.0))
		g.Expect(scraped.sum("strata_operation_failures_total")).To(BeNumerically(">", 0))
		g.Expect(scraped.sum("strata_handoff_duration_seconds_count")).To(BeNumerically(">", 0))
	}).WithPolling(harness.Settle).Should(Succeed())

	documentation := readFile(s.t, inRepository(s.t, "docs/monitoring.md"))
	for _, sample := range s.scrape(running.all()...) {
		if sample.name != "strata_cluster_trouble" {
			s.Expect(sample.text).NotTo(ContainSubstring(r.name), "no other label may name an App or a cluster")
		}
		if family := regexp.MustCompile(`_(bucket|count|sum)$`).ReplaceAllString(sample.name, ""); strings.HasPrefix(family, "strata_") {
			s.Expect(strings.Contains(documentation, "`"+family+"`")).To(BeTrue(), "%s is not in docs/monitoring.md", family)
		}
	}
}

func TestQueryCheckFindsMistakes(t *testing.T) {
	scraped := samples{{name: "apps", labels: map[string]string{"layer": "core"}}}
	g := NewWithT(t)
	g.Expect(query{`max by (layer) (rate(apps{job="strata", layer!="a"}[5m])) or vector(0)`, "{{layer}}"}.check(scraped)).To(Succeed())
	for _, q := range []query{
		{expression: `max(app)`},
		{expression: `apps / other`},
		{expression: `apps{layer="Core"}`},
		{expression: `apps{state!="Stable"}`},
		{expression: `max by (state) (apps)`},
		{expression: `apps`, text: "{{ $labels.state }}"},
	} {
		g.Expect(q.check(scraped)).NotTo(Succeed(), q.expression)
	}
}
