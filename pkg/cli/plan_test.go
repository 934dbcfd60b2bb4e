package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"strata.dev/strata/integration/localcluster"
)

var (
	// threePolicies takes lines 1 to 15.
	threePolicies = policyYAML("first", 100, "match: [{catalog: default}]") +
		policyYAML("second", 200, "notMatch: [{catalog: default}]") + policyYAML("third", 1000, "")

	smallFleet = policyYAML("core", 100, "match: [{name: cni}], stabilisationDelay: 30s") + policyYAML("network", 100, "match: [{name: dns}]") +
		policyYAML("unused", 150, "match: [{name: none}]") + appYAML("shop", "shop", "version='^2'") + appYAML("dns", "default") + appYAML("cni", "default")
)

func TestPlanFormats(t *testing.T) {
	g := NewWithT(t)
	plan := func(format string) string {
		return execute(t, smallFleet, "strata", "plan", "-f", "-", "-o", format).Out
	}
	const document = `{"clusters": [{"namespace": "org-acme", "name": "demo", "layers": [
		{"priority": 100, "policies": ["core", "network"], "apps": ["demo-cni", "demo-dns"]},
		{"policies": [], "apps": ["demo-shop"]}]}], "problems": []}`
	g.Expect(plan("json")).To(MatchJSON(document))
	g.Expect(yaml.YAMLToJSON([]byte(plan("yaml")))).To(MatchJSON(document))
	g.Expect(plan("table")).To(Equal(`Cluster org-acme/demo
  PRIORITY  LAYER       APP        VERSION  POLICY
  100       core        demo-cni   1.0.0    core
  100       core        demo-dns   1.0.0    network
  last      unassigned  demo-shop  ^2       -
  core: stabilises for 30s

3 Apps on 1 cluster: 0 errors, 0 warnings
`))
	g.Expect(plan("mermaid")).To(Equal(`flowchart TB
  subgraph c0["org-acme/demo"]
    direction LR
    c0l0["<b>core (100)</b><br/>demo-cni<br/>demo-dns (network)"]
    c0l1["<b>unassigned (last)</b><br/>demo-shop"]
    c0l0 -->|"30s"| c0l1
  end
`))
}

func TestPlanTakesExpectedResourcesToAppear(t *testing.T) {
	input := policyYAML("issuers", 100, `match: [{name: none}], healthChecks: [{apiVersion: cert-manager.io/v1, kind: Issuer, current: "true"}], `+
		"expect: {resources: [{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, name: letsencrypt}, {apiVersion: v1, kind: Secret, name: ca, namespace: pki}]}") +
		appYAML("shop", "shop", `healthChecks=[{apiVersion: apps/v1, kind: Deployment, name: web, current: "status.readyReplicas > 0", failed: "false"}]`)
	NewWithT(t).Expect(execute(t, input, "strata", "plan", "--strict", "-f", "-")).To(And(
		succeedsWith("issuers     (none)"),
		succeedsWith("issuers: expects the objects ClusterIssuer letsencrypt, Secret pki/ca"),
		succeedsWith("0 errors, 0 warnings"),
	))

	// What the layer waits for hides no problem behind it.
	p, _ := planOf(t, input+appYAML("blog", "shop", "dependencies={requiresDeployed: [db]}"))
	NewWithT(t).Expect(p.Problems).To(ConsistOf(HaveField("Message", ContainSubstring("needs db, which is not in the input"))))
}

func TestPlanFindsBadExpressions(t *testing.T) {
	checks := func(current, failed string) string {
		return fmt.Sprintf("[{apiVersion: v1, kind: Pod, current: 'true'},\n {apiVersion: v1, kind: Node,\n current: %q,\n failed: %q}]", current, failed)
	}
	for name, test := range map[string]struct{ input, want string }{
		"App":         {appYAML("a", "x", "healthChecks="+checks("status.phase ==", "false")), `:9: App demo-a: .*healthChecks\[1\]\.current.*\b16\b`},
		"policy":      {policyYAML("p", 1, "healthChecks: "+checks("true", "1 +* 2")), `:8: policy p cannot be read: .*healthChecks\[1\]\.failed.*\b4\b`},
		"none at all": {appYAML("a", "x", "healthChecks=[{apiVersion: v1, kind: Pod}]"), `healthChecks\[0\]\.current is missing`},
	} {
		t.Run(name, func(t *testing.T) {
			p, status := planOf(t, test.input)
			NewWithT(t).Expect(p.Problems).To(ConsistOf(HaveField("Message", MatchRegexp(test.want))))
			NewWithT(t).Expect(status).To(Equal(exitProblem))
		})
	}
}

func TestTheExampleInTheREADMEPlansCleanly(t *testing.T) {
	g := NewWithT(t)
	readme, err := os.ReadFile("../../README.md")
	g.Expect(err).NotTo(HaveOccurred())
	_, example, _ := strings.Cut(string(readme), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	g.Expect(execute(t, example, "strata", "plan", "-f", "-")).To(succeedsWith("2 Apps on 1 cluster: 0 errors, 0 warnings"))
}

func TestPlanKeepsEscapesInFilesAsText(t *testing.T) {
	for _, format := range []string{"table", "json", "yaml", "mermaid"} {
		result := execute(t, appYAML("a", "x", `metadata.name="\e[2J\"]<i>"`, `version="\x9b1"`), "strata", "plan", "-f", "-", "-o", format)
		NewWithT(t).Expect(result.Status).To(Equal(exitProblem))
		NewWithT(t).Expect(result.Out + result.Err).To(And(ContainSubstring("2J"), Not(MatchRegexp("[\x1b\u009b]"))))
	}
}

func TestFilesAsPeopleSaveThemGiveTheSamePlan(t *testing.T) {
	clean := policyYAML("core", 100, "match: [{name: '*-crd'}]") + platformYAML("demo")
	var objects []string
	for _, document := range strings.Split(clean, "---\n")[1:] {
		object, err := yaml.YAMLToJSON([]byte(document))
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		objects = append(objects, string(object))
	}
	list := "{\n\t\"apiVersion\": \"v1\", \"kind\": \"List\",\n\t\"items\": [" + strings.Join(objects, ",\n\t") + "]}"
	yamlList, err := yaml.JSONToYAML([]byte(list))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	encode := func(e encoding.Encoding, text string) string {
		encoded, err := e.NewEncoder().String(text)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		return encoded
	}
	windows := strings.ReplaceAll(clean, "\n", "\r\n")

	want, _ := planOf(t, clean)
	NewWithT(t).Expect(want.layers(0)).To(HaveLen(2))
	for name, text := range map[string]string{
		"BOM":             "\uFEFF" + clean,
		"joined BOMs":     strings.ReplaceAll(clean, "---\n", "---\n\uFEFF"),
		"CRLF":            windows,
		"UTF-16LE":        encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), windows),
		"UTF-16BE":        encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean),
		"empty documents": strings.ReplaceAll(clean, "---\n", "---\n# Source: empty\n\n--- # note\nnull\n---\n") + "---",
		"YAML List":       string(yamlList),
		"JSON List":       list,
		"JSON in UTF-16":  encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), list),
		"JSON stream":     strings.Join(objects, "\n"),
		"JSON documents":  strings.Join(objects, "\n---\n"),
		"other kinds":     "apiVersion: v1\nkind: ConfigMap\ndata: {rule: '{{ $value }}'}\n" + clean + "---\nkind: Kustomization\nresources: [a]\n",
		"no namespace":    strings.ReplaceAll(clean, ", namespace: org-acme,\n", ",\n"),
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(text).NotTo(Equal(clean))
			got, status := planOf(t, text, "-n", "org-acme")
			g.Expect(status).To(Equal(exitFine))
			g.Expect(got.Clusters).To(Equal(want.Clusters))
			g.Expect(got.Problems).To(HaveLen(len(want.Problems)))
		})
	}
}

func TestPlanFindsProblems(t *testing.T) {
	core := func(spec string) string { return policyYAML("core", 100, "match: [{catalog: core}], "+spec) }
	const in = "cluster org-acme/demo: "
	for name, test := range map[string]struct {
		input string
		want  []string
	}{
		"a policy that can never win":     {threePolicies, []string{"warning stdin:12: policy third is shadowed: every App that it could match goes to an earlier layer, by first, second"}},
		"a null that kubectl drops":       {appYAML("a", "x", "values={limits: {cpu: null}, list: [null]}"), []string{"warning stdin:7: App demo-a: kubectl apply drops the null at spec.values.limits.cpu"}},
		"a narrower glob, later":          {policyYAML("a", 1, "match: [{name: 'cert-*'}]") + policyYAML("b", 2, "match: [{name: 'cert-m*'}]"), []string{"warning stdin:7: policy b is shadowed"}},
		"a wider glob, later":             {policyYAML("a", 1, "match: [{name: 'cert-m*'}]") + policyYAML("b", 2, "match: [{name: 'cert-*'}]"), nil},
		"an exception":                    {policyYAML("a", 1, "notMatch: [{name: shop}]") + policyYAML("b", 2, ""), nil},
		"an excepted cluster":             {policyYAML("a", 1, "notClusters: ['prod-*']") + policyYAML("b", 2, ""), nil},
		"an absent label":                 {policyYAML("a", 1, "match: [{selector: {matchExpressions: [{key: k, operator: DoesNotExist}]}}]") + policyYAML("b", 2, ""), nil},
		"a policy that wins no App":       {core("") + policyYAML("b", 200, "match: [{name: cni}]") + appYAML("cni", "core"), []string{"warning stdin:7: policy b is shadowed: every App of the input"}},
		"an idle catch-all":               {core("") + policyYAML("rest", 200, "") + appYAML("cni", "core"), nil},
		"a bad selector":                  {policyYAML("a", 1, "match: [{selector: {matchExpressions: [{key: k, operator: Is}]}}]") + appYAML("a", "x"), []string{"error stdin:5: policy a cannot be read"}},
		"an unknown field":                {core("stabilizationDelay: 1s"), []string{"error stdin:5: AppPriority core: unknown field spec.stabilizationDelay; did you mean stabilisationDelay?"}},
		"an empty version":                {appYAML("a", "x", "version=''"), []string{"error stdin:7: App demo-a: spec.version is empty"}},
		"no version":                      {appYAML("a", "x", "version=null"), []string{"error stdin:7: App demo-a: spec.version is missing"}},
		"a release name that is too long": {appYAML(strings.Repeat("a", 54), "x"), []string{"error stdin:2: App demo-" + strings.Repeat("a", 54) + ": the release name"}},
		"an odd version":                  {appYAML("a", "x", "version=latest"), []string{`warning stdin:7: App demo-a: spec.version "latest" is neither`}},
		"unmet expectations": {core("expect: {apps: [cni, dns], minApps: 2, helmReleases: [cilium]}") + appYAML("cni", "core"), []string{
			"error stdin:5: " + in + "layer core expects at least 2 Apps, and the input has 1",
			"error stdin:5: " + in + "layer core expects dns, which is not in the input",
			"warning stdin:5: " + in + "layer core expects the HelmRelease cilium",
		}},
		"met expectations": {core("expect: {apps: [cni], minApps: 1, helmReleases: [cilium]}, stabilisationDelay: 1h, paused: true") +
			appYAML("cni", "core") + appYAML("shop", "x") + peerYAML("HelmRelease", "org-acme", "demo-cilium", "", ""), nil},
		"an expectation on two clusters": {core("expect: {apps: [dns]}") + appYAML("a", "x") + strings.ReplaceAll(appYAML("a", "x"), "demo", "prod"),
			[]string{"error stdin:5: clusters org-acme/demo, org-acme/prod: layer core expects dns"}},
		"an expectation with maxWait":     {core("expect: {apps: [dns]}, maxWait: 5m") + appYAML("a", "x"), []string{"warning stdin:5: " + in + "layer core expects dns, which is not in the input; later layers go ahead only when its maxWait of 5m0s"}},
		"what a bundle may provide":       {core("expect: {apps: [dns]}") + appYAML("kit", "core", asBundle), []string{"warning stdin:5: " + in + "layer core expects dns, which is not in the input; it waits unless a bundle"}},
		"what a bundle provides":          {core("expect: {apps: [dns], minApps: 2}") + appYAML("kit", "core", asBundle) + appYAML("dns", "core", childOf("kit")), nil},
		"expecting a later App":           {core("expect: {apps: [shop]}") + appYAML("shop", "x"), []string{"error stdin:5: " + in + "deadlock: layer core holds every later layer for demo-shop"}},
		"expecting a held bundle's child": {core("expect: {apps: [dns]}") + appYAML("kit", "x", asBundle) + appYAML("dns", "core", childOf("kit")), []string{"error stdin:5: " + in + "deadlock: layer core expects dns, but only the bundle demo-kit creates demo-dns, and layer core holds that bundle; put the bundle in an earlier layer"}},
		"counting a held bundle's child":  {core("expect: {minApps: 1}") + appYAML("kit", "x", asBundle) + appYAML("dns", "core", childOf("kit")), []string{"error stdin:5: " + in + "deadlock: layer core expects at least 1 App, but only the bundle demo-kit"}},
		"needing a held bundle's unknown": {core("") + appYAML("cni", "core", dependsOn("crds")) + appYAML("kit", "x", asBundle), []string{"error stdin:11: " + in + "deadlock: demo-cni needs demo-crds, which does not exist, while layer core holds the bundle that may create it: demo-kit"}},
		"a bundle that needs its child":   {appYAML("kit", "x", asBundle, dependsOn("part")) + appYAML("part", "x", childOf("kit")), []string{"error stdin:6: " + in + "deadlock: demo-kit, in layer unassigned, needs demo-part, but only the bundle demo-kit creates"}},
		"bundles inside each other":       {appYAML("a", "x", asBundle, childOf("b")) + appYAML("b", "x", asBundle, childOf("a")), nil},
		"requiring the same layer":        {appYAML("a", "x", "dependencies={requiresDeployed: [b]}") + appYAML("b", "x"), []string{"error stdin:7: " + in + "deadlock: demo-a, in layer unassigned, requires b, which lies in the same layer"}},
		"requiring another version":       {core("") + appYAML("a", "x", "dependencies={requiresDeployed: ['b@>=2']}") + appYAML("b", "core"), []string{"error stdin:12: " + in + "demo-a, in layer unassigned, needs demo-b, whose version 1.0.0 is not in >=2"}},
		"requiring a range":               {core("") + appYAML("a", "x", "dependencies={requiresOneOf: [['b@>=2', c]]}") + appYAML("b", "core", "version='>=1'"), nil},
		"requiring nothing there":         {appYAML("a", "x", "dependencies={requiresDeployed: [b]}"), []string{"error stdin:7: " + in + "demo-a, in layer unassigned, needs b, which is not in the input"}},
		"a bad range":                     {appYAML("a", "x", "dependencies={conflictsWith: [b@new]}"), []string{"error stdin:7: " + in + `App demo-a: the dependency "b@new" has no valid version range`}},
		"an ignored depends-on":           {appYAML("a", "x", dependsOn("b")) + appYAML("b", "x"), []string{"warning stdin:6: " + in + "App demo-a: depends-on counts only towards a layer before unassigned, and is ignored for demo-b"}},
		"a conflict":                      {appYAML("a", "x", "dependencies={conflictsWith: [b]}") + appYAML("b", "x"), []string{"error stdin:9: " + in + "App demo-b is in conflict with demo-a (stdin:7)"}},
		"one release, two Apps":           {appYAML("a", "x") + appYAML("a", "x", "metadata.name=a-demo"), []string{"error stdin:2: " + in + "App demo-a is in conflict with a-demo (stdin:9): the release a belongs"}},
		"one problem behind another": {core("") + policyYAML("mid", 200, "match: [{catalog: mid}], expect: {apps: [shop]}") + appYAML("cni", "core", dependsOn("absent")) + appYAML("shop", "x"), []string{
			"error stdin:10: " + in + "deadlock: layer mid holds",
			"warning stdin:16: " + in + "demo-cni, in layer core, needs demo-absent, which is not in the input; it waits until that exists",
		}},
		"a tenant behind the platform": {core("expect: {apps: [cni]}") + strings.ReplaceAll(
			appYAML("cni", "core", "metadata.namespace=strata-system;kubeConfig={inCluster: true}")+
				appYAML("shop", "x", "kubeConfig={inCluster: true};dependencies={requiresDeployed: [cni]}"), "giantswarm.io/cluster: demo", ""), nil},
		"nothing": {"# empty\n", []string{"warning the input holds no App and no AppPriority"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			p, status := planOf(t, test.input)
			want := make([]any, len(test.want))
			for i, prefix := range test.want {
				want[i] = HavePrefix(prefix)
			}
			g.Expect(p.problems()).To(ConsistOf(want...))
			g.Expect(status == exitProblem).To(Equal(len(test.want) > 0 && strings.HasPrefix(test.want[0], "error")))
			_, status = planOf(t, test.input, "--strict")
			g.Expect(status == exitProblem).To(Equal(len(test.want) > 0))
		})
	}
}

func TestPlanTellsPoliciesThatDeadlockNestedBundlesFromThoseThatDoNot(t *testing.T) {
	g := NewWithT(t)
	// The outermost bundle must be in the first layer, or it would create every App before any is held.
	apps := strings.Replace(platformYAML("demo"), "catalog: cluster", "catalog: default", 1)
	p, status := planOf(t, threePolicies+apps)
	g.Expect(status).To(Equal(exitProblem))
	g.Expect(p.problems()).To(ContainElement(MatchRegexp(
		`^error stdin:\d+: .*deadlock: demo-certs-exporter, in layer first, needs demo-policy-crds, but only the bundle demo-guard-bundle .* a priority below 100`)))

	root, err := localcluster.RepositoryRoot()
	g.Expect(err).NotTo(HaveOccurred())
	p, status = planOf(t, apps, "-f", filepath.Join(root, "config", "policies"))
	g.Expect(p.problems()).To(HaveEach(ContainSubstring("is ignored for")))
	g.Expect(status).To(Equal(exitFine))
}

func TestPlanNeedsInput(t *testing.T) {
	g := NewWithT(t)
	g.Expect(execute(t, "", "strata", "plan")).To(failsWith(exitUsage, "with -f"))
	g.Expect(execute(t, "", "strata", "plan", "-f", "absent.yaml")).To(failsWith(exitUsage, `"absent.yaml" does not exist`))
}

func TestAnInterruptEndsTheWaitForStandardInput(t *testing.T) {
	g := NewWithT(t)
	silent, writer := io.Pipe()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	g.Expect(Run(ctx, []string{"strata", "plan", "-f", "-"}, Streams{silent, io.Discard, io.Discard})).To(Equal(exitProblem))
	g.Expect(writer.Close()).To(Succeed())
}

// BenchmarkPlan runs the whole command. The time per App should not grow with their number.
func BenchmarkPlan(b *testing.B) {
	for _, shape := range []struct{ apps, perCluster int }{{1000, 25}, {10000, 25}, {1000, 1000}, {10000, 10000}} {
		var input strings.Builder
		input.WriteString(policyYAML("bundles", 10, "match: [{bundle: true}]") + policyYAML("core", 100, "match: [{catalog: core}], expect: {minApps: 1}") +
			policyYAML("defaults", 200, "match: [{catalog: default}]") + policyYAML("customer", 1000, ""))
		for i := range shape.apps {
			name, bundle, needed := fmt.Sprint("app", i), fmt.Sprint("app", i/25*25), fmt.Sprint("app", i/25*25+1)
			app := appYAML(name, "shop", "dependencies={requiresDeployed: ["+needed+"@1.x]}")
			switch place := i % 25; {
			case place == 0:
				app = appYAML(name, "default", asBundle)
			case place < 5:
				app = appYAML(name, "core", childOf(bundle))
			case place < 17:
				app = appYAML(name, "default", childOf(bundle), dependsOn(needed))
			}
			input.WriteString(strings.ReplaceAll(app, "demo", fmt.Sprint("c", i/shape.perCluster)))
		}
		b.Run(fmt.Sprintf("apps=%d/clusters=%d", shape.apps, shape.apps/shape.perCluster), func(b *testing.B) {
			for b.Loop() {
				if result := execute(b, input.String(), "strata", "plan", "-f", "-", "--strict"); result.Status != exitFine {
					b.Fatal(result.Out[max(0, len(result.Out)-1000):], result.Err)
				}
			}
		})
	}
}
