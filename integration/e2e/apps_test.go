//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/view"
)

// app is an App in Strata's namespace, whose release has a namespace of its own name. The shipped policies go by its catalog.
type app struct {
	name, catalog, chart string
	// values are YAML in flow style.
	values string
}

// apply writes the Apps at a version, and their Catalogs, with one kubectl apply.
func (c *cluster) apply(version string, apps ...app) {
	c.t.Helper()
	var manifest strings.Builder
	for _, a := range apps {
		fmt.Fprintf(&manifest, `---
{apiVersion: application.giantswarm.io/v1alpha1, kind: App, metadata: {name: %[1]s},
 spec: {catalog: %[2]s, name: %[3]s, version: %[4]s, namespace: %[1]s, kubeConfig: {inCluster: true}, values: %[5]s}}
---
{apiVersion: application.giantswarm.io/v1alpha1, kind: Catalog, metadata: {name: %[2]s}, spec: {repositories: [{URL: %[6]q}]}}
`, a.name, a.catalog, a.chart, version, a.values, c.repository)
	}
	c.sh("kubectl apply --server-side -n %s -f - <<'END'\n%sEND", home, manifest.String())
}

func (c *cluster) awaitUp() {
	c.t.Helper()
	c.sh("strata wait in-cluster -n %s --timeout %s", home, patience)
}

func (c *cluster) status(name string) appv1.AppStatus {
	c.t.Helper()
	var a appv1.App
	c.must(c.client.Get(c.t.Context(), client.ObjectKey{Namespace: home, Name: name}, &a))
	return a.Status
}

func (c *cluster) why(name string) (e view.Explanation) {
	c.t.Helper()
	c.must(json.Unmarshal([]byte(c.sh("strata why %s -n %s -o json", name, home)), &e))
	return e
}

// view returns what strata status says of the cluster.
func (c *cluster) view() (shown view.Cluster) {
	c.t.Helper()
	c.must(json.Unmarshal([]byte(c.sh("strata status in-cluster -n %s -o json", home)), &shown))
	return shown
}

// follow runs the first command that is offered, which must begin so, until it prints the text. A container that has
// just been restarted has no log yet.
func (c *cluster) follow(fixes []view.Fix, beginning, text string) {
	c.t.Helper()
	c.Expect(fixes).NotTo(BeEmpty())
	c.Expect(fixes[0].Command).To(HavePrefix(beginning))
	c.Eventually(c.try).WithArguments(fixes[0].Command).Should(HaveField("Stdout", ContainSubstring(text)))
}

// releases returns the Apps' Pods, but for terminating ones, and Helm's records. Neither changes without a redeploy.
func (c *cluster) releases(apps ...app) (found string) {
	c.t.Helper()
	for _, a := range apps {
		found += c.sh(`kubectl get pods,secrets -n %s -o go-template='{{range .items}}{{with .metadata}}{{if not .deletionTimestamp}}{{.name}} {{.uid}}
{{end}}{{end}}{{end}}'`, a.name)
	}
	return found
}
