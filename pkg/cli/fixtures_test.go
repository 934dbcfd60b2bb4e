package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// appYAML is a remote App of the cluster "demo". Options are metadata.KEY=YAML, label.KEY=, annotation.KEY= or,
// for the spec, KEY=YAML. Each App takes the lines that its text shows, starting with ---.
func appYAML(name, catalog string, options ...string) string {
	parts := map[string][]string{
		"metadata": {"name=demo-" + name, "namespace=org-acme"},
		"label":    {"giantswarm.io/cluster=demo"},
		"spec":     {"catalog=" + catalog, "name=" + name, "namespace=kube-system", "version=1.0.0"},
	}
	for _, option := range options {
		for option := range strings.SplitSeq(option, ";") {
			part, rest, _ := strings.Cut(option, ".")
			if part != "metadata" && part != "label" && part != "annotation" {
				part, rest = "spec", option
			}
			parts[part] = append(parts[part], rest)
		}
	}
	flow := func(part string) string {
		values, keys := map[string]string{}, []string{}
		for _, pair := range parts[part] {
			key, value, _ := strings.Cut(pair, "=")
			if _, seen := values[key]; !seen {
				keys = append(keys, key)
			}
			values[key] = value
		}
		for i, key := range keys {
			keys[i] = key + ": " + values[key]
		}
		return strings.Join(keys, ", ")
	}
	return fmt.Sprintf("---\napiVersion: application.giantswarm.io/v1alpha1\nkind: App\nmetadata: {%s,\n  labels: {%s},\n  annotations: {%s}}\nspec: {%s}\n",
		flow("metadata"), flow("label"), flow("annotation"), flow("spec"))
}

const asBundle = "namespace=org-acme;kubeConfig={inCluster: true}"

func childOf(bundle string) string { return "label.giantswarm.io/managed-by=demo-" + bundle }

func dependsOn(names ...string) string {
	return "annotation.app-operator.giantswarm.io/depends-on='demo-" + strings.Join(names, ",demo-") + "'"
}

// policyYAML takes five lines, of which the last is the spec.
func policyYAML(name string, priority int, spec string) string {
	return fmt.Sprintf("---\napiVersion: apppriority.application.giantswarm.io/v1alpha1\nkind: AppPriority\nmetadata: {name: %s}\nspec: {priority: %d, %s}\n",
		name, priority, spec)
}

// planned is the documented shape of plan -o json, written out again so that a change of it fails here.
type planned struct {
	Clusters []struct {
		Namespace, Name string
		Layers          []struct {
			Priority                     *int
			Policies, Apps, HelmReleases []string
		}
	}
	Problems []struct{ Severity, Message string }
}

func planOf(t *testing.T, input string, args ...string) (planned, int) {
	t.Helper()
	result := execute(t, input, append([]string{"strata", "plan", "-f", "-", "-o", "json"}, args...)...)
	var p planned
	decoder := json.NewDecoder(strings.NewReader(result.Out))
	decoder.DisallowUnknownFields()
	NewWithT(t).Expect(decoder.Decode(&p)).To(Succeed(), result.Err)
	return p, result.Status
}

// layers returns each layer of a cluster as its Apps' names, less the cluster's, joined by spaces.
func (p planned) layers(cluster int) (layers []string) {
	for _, layer := range p.Clusters[cluster].Layers {
		layers = append(layers, strings.ReplaceAll(strings.Join(layer.Apps, " "), p.Clusters[cluster].Name+"-", ""))
	}
	return layers
}

func (p planned) problems() (lines []string) {
	for _, problem := range p.Problems {
		lines = append(lines, problem.Severity+" "+problem.Message)
	}
	return lines
}

// platformApp is one of the Apps that three nested bundles create for a cluster.
type platformApp struct{ name, catalog, parent, needs string }

var platform = []platformApp{
	{"base", "cluster", "", ""},
	{"labeller", "default", "base", ""},
	{"autoscaler", "default", "base", ""},
	{"dns-cache", "default", "base", ""},
	{"metrics", "default", "base", ""},
	{"access-agent", "default", "base", ""},
	{"certs", "default", "base", "monitor-crd"},
	{"certs-exporter", "default", "base", "policy-crds"},
	{"identity-webhook", "default", "base", "certs"},
	{"extensions", "default", "base", "monitor-crd"},
	{"cni-monitors", "default", "base", "monitor-crd"},
	{"records", "default", "base", "monitor-crd"},
	{"net-probe", "default", "base", "monitor-crd"},
	{"node-probe", "default", "base", "monitor-crd"},
	{"resizer", "default", "base", "monitor-crd"},
	{"watch-bundle", "default", "base", ""},
	{"guard-bundle", "giantswarm", "base", "monitor-crd"},
	{"monitor-crd", "default", "watch-bundle", ""},
	{"monitor", "default", "watch-bundle", "monitor-crd"},
	{"shipper-events", "default", "watch-bundle", "monitor-crd"},
	{"shipper-logs", "default", "watch-bundle", "monitor-crd"},
	{"shipper-metrics", "default", "watch-bundle", "monitor-crd"},
	{"policy-crds", "giantswarm", "guard-bundle", ""},
	{"policy", "giantswarm", "guard-bundle", "policy-crds monitor-crd shipper-logs"},
	{"policy-rules", "giantswarm", "guard-bundle", "policy-crds"},
	{"policy-operator", "giantswarm", "guard-bundle", "policy-crds shipper-logs"},
}

func platformYAML(cluster string) string {
	var b strings.Builder
	for _, app := range platform {
		var options []string
		if app.parent != "" {
			options = append(options, childOf(app.parent))
		}
		if app.needs != "" {
			options = append(options, dependsOn(strings.Fields(app.needs)...))
		}
		switch {
		case app.name == "base":
			options = append(options, asBundle, "name=base-aws")
		case strings.HasSuffix(app.name, "-bundle"):
			options = append(options, asBundle)
		case strings.HasPrefix(app.name, "shipper-"):
			options = append(options, "name=shipper")
		}
		b.WriteString(appYAML(app.name, app.catalog, options...))
	}
	return strings.ReplaceAll(b.String(), "demo", cluster)
}
