package catalog

import (
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/localcluster"
)

func TestHelmMayModifyItsCopy(t *testing.T) {
	g := NewWithT(t)
	leaf := localcluster.WorkloadChart("leaf", "1.0.0").With("values.yaml", "exports: {shared: {imported: true}}")
	db := localcluster.WorkloadChart("db", "1.0.0").With("charts/leaf.tgz", string(leaf.Archive())).
		With("Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0, dependencies: [{name: leaf, version: 1.0.0, import-values: [shared]}]}")
	archive := web("1.0.0").With("charts/db.tgz", string(db.Archive())).With("values.yaml", "list: [{a: 1}]").
		With("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, alias: store, condition: store.enabled}]}").Archive()
	shared, err := Load(archive)
	g.Expect(err).NotTo(HaveOccurred())

	for enabled, subcharts := range map[bool]int{false: 0, true: 1} {
		copied := shared.Helm()
		g.Expect(chartutil.ProcessDependencies(copied, map[string]any{"store": map[string]any{"enabled": enabled}})).To(Succeed())
		g.Expect(copied.Dependencies()).To(HaveLen(subcharts))
	}
	shared.Helm().Values["list"].([]any)[0].(map[string]any)["a"] = 2

	fresh, err := Load(archive)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(shared.Helm().Values).To(Equal(fresh.Helm().Values))
}

func TestCheckSchemas(t *testing.T) {
	address := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the check fetched a schema") })
	for schema, cause := range map[string]string{
		`{"$schema": "http://json-schema.org/draft-07/schema#", "definitions": {"a": {}}, "$ref": "#/definitions/a"}`: "",
		`{"$schema": "http://json-schema.org/schema#", "properties": {"$ref": {"default": {"$ref": "a.json"}}}}`:      "",
		`{"$ref": "urn:example:a"}`: "",

		`{"properties": {"a": {"$ref": "` + address + `/a.json"}}}`: "$ref to \"" + address,
		`{"$ref": "file:///nowhere.json"}`:                          "$ref to \"file:///nowhere.json",
		`{"items": {"\u0024ref": "nowhere.json"}}`:                  "$ref to \"file:///nowhere.json",
		`{"$id": "` + address + `/", "$dynamicRef": "a#b"}`:         "$ref to \"" + address,
		`{"$schema": "` + address + `/meta"}`:                       "$ref to \"" + address,
		`{"type": 7}`:                                               "not a valid schema",
	} {
		own := web("1.0.0").With("values.schema.json", schema)
		for _, chart := range []localcluster.Chart{own, web("1.0.0").With("charts/web.tgz", string(own.Archive()))} {
			g := NewWithT(t)
			loaded, err := Load(chart.Archive())
			g.Expect(err).NotTo(HaveOccurred())
			if cause == "" {
				g.Expect(loaded.CheckSchemas()).To(Succeed(), schema)
			} else {
				g.Expect(loaded.CheckSchemas()).To(failWith(appv1.ReasonInvalid, appv1.ReleaseValuesSchemaViolation, cause), schema)
			}
		}
	}
}

func TestTwoStepAnnotations(t *testing.T) {
	for _, key := range []string{"application.giantswarm.io/two-step-install", "io.giantswarm.application.two-step-install"} {
		for value, want := range map[string]bool{"true": true, "false": false} {
			chart := web("1.0.0")
			chart.Annotations = map[string]string{key: value}
			NewWithT(t).Expect(Load(chart.Archive())).To(HaveField("TwoStep", want), key)
		}
	}
}

func TestChartsThatHelmWouldNotInstall(t *testing.T) {
	with := func(metadata string) localcluster.Chart {
		return web("1.0.0").With("Chart.yaml", "{name: web, version: 1.0.0, "+metadata+"}")
	}
	const needsDB = "apiVersion: v2, dependencies: [{name: db, version: 1.0.0, alias: store, condition: store.enabled}]"
	library := localcluster.Chart{Name: "db"}.With("Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0, type: library}")
	for name, tc := range map[string]struct {
		chart localcluster.Chart
		cause string
	}{
		"library":           {with("apiVersion: v2, type: library"), "is a library chart"},
		"missing subchart":  {with(needsDB), "lacks the subchart db"},
		"disabled subchart": {with(needsDB).With("values.yaml", "store: {enabled: false}"), "lacks the subchart db"},
		"ignored subchart":  {with(needsDB).With("charts/_db.tgz", string(library.Archive())), "lacks the subchart db"},
		"requirements.yaml": {with("apiVersion: v1").With("requirements.yaml", "dependencies: [{name: db, version: 1.0.0}]"), "lacks the subchart db"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			repository, c := serveVersions(t), testCache()
			repository.Add(tc.chart)
			source := sourceOf(repository.URL)
			g.Expect(getError(t, c, source, "1.0.0")).To(failWith(appv1.ReasonInvalid, appv1.ReleaseChartPullFailed, tc.cause))

			repository.SetFault(localcluster.Down)
			_, _, err := c.Refresh(t.Context(), source, "web", "1.0.0")
			g.Expect(err).To(HaveOccurred(), "an outage does not let it through")

			repository.SetFault(localcluster.Healthy)
			repository.Add(with(needsDB).With("charts/db.tgz", string(library.Archive())))
			mustGet(t, c, source, "1.0.0")
		})
	}
}
