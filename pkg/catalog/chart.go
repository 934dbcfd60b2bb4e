package catalog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/runtime"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// Chart is a fetched chart. It is shared, and so never modified.
type Chart struct {
	// Name, Version and AppVersion are those of Chart.yaml.
	Name       string
	Version    string
	AppVersion string
	// Digest is that of the archive, as "sha256:" and hexadecimal digits.
	Digest string
	// TwoStep is set if the chart renders part of itself only once its own CRDs are served, so that an upgrade
	// must follow its install.
	TwoStep bool

	parsed  *chart.Chart
	size    int
	schemas func() error
}

// Load reads a chart's archive, within the same limits as one that is fetched.
func Load(archive []byte) (*Chart, error) {
	if len(archive) > maxArchive {
		return nil, tooLarge(maxArchive)
	}
	return loadChart(context.Background(), archive, newParseLimiter())
}

func loadChart(ctx context.Context, archive []byte, parsing parseLimiter) (*Chart, error) {
	var checked archiveCheck
	if err := checked.archive(bytes.NewReader(archive), 0); err != nil {
		return nil, invalid(appv1.ReleaseChartPullFailed, "%v", err)
	}
	done, err := parsing.acquire(ctx, checked.unpacked)
	if err != nil {
		return nil, err
	}
	defer done()
	parsed, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, invalid(appv1.ReleaseChartPullFailed, "the chart is not valid: %.500v", err)
	}
	// Helm's buffers are up to twice as large as the files, and parsed YAML several times.
	size := int(checked.unpacked)*3/2 + 4*checked.yaml
	annotations := parsed.Metadata.Annotations
	return &Chart{
		Name: parsed.Name(), Version: parsed.Metadata.Version, AppVersion: parsed.AppVersion(),
		Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(archive)),
		TwoStep: annotations["io.giantswarm.application.two-step-install"] == "true" ||
			annotations["application.giantswarm.io/two-step-install"] == "true",
		parsed: parsed, size: size, schemas: sync.OnceValue(func() error { return checkSchemas(parsed) }),
	}, nil
}

// checkInstallable makes the checks that the helm command makes and Helm's library does not. Without them an upgrade
// succeeds, and deletes the objects that the chart no longer renders.
func (c *Chart) checkInstallable() error {
	if c.parsed.Metadata.Type == "library" {
		return invalid(appv1.ReleaseChartPullFailed, "chart %s %s is a library chart, which cannot be installed", c.Name, c.Version)
	}
	for _, listed := range c.parsed.Metadata.Dependencies {
		if !slices.ContainsFunc(c.parsed.Dependencies(), func(subchart *chart.Chart) bool { return subchart.Name() == listed.Name }) {
			return invalid(appv1.ReleaseChartPullFailed, "the archive of chart %s %s lacks the subchart %.100s, which it lists as a dependency: "+
				"package it after helm dependency build", c.Name, c.Version, listed.Name)
		}
	}
	return nil
}

// Helm returns a copy of the chart that Helm may modify. The files' contents are shared: Helm only reads them.
func (c *Chart) Helm() *chart.Chart { return copyChart(c.parsed) }

func copyChart(original *chart.Chart) *chart.Chart {
	metadata := *original.Metadata
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, shared := range metadata.Dependencies {
		dependency := *shared
		metadata.Dependencies[i] = &dependency
	}
	copied := *original
	copied.Metadata = &metadata
	copied.Values = runtime.DeepCopyJSON(original.Values) // Helm decodes them by way of JSON.
	copied.Raw, copied.Templates, copied.Files = slices.Clone(original.Raw), slices.Clone(original.Templates), slices.Clone(original.Files)
	copied.SetDependencies()
	for _, subchart := range original.Dependencies() {
		copied.AddDependency(copyChart(subchart))
	}
	return &copied
}

// CheckSchemas refuses a chart if validating values against its values.schema.json, or a subchart's, would make
// Helm read a file or fetch a URL. Its error is an *Error.
func (c *Chart) CheckSchemas() error { return c.schemas() }

func checkSchemas(parsed *chart.Chart) error {
	if parsed.Schema != nil {
		if err := checkSchema(parsed.Schema); err != nil {
			return invalid(appv1.ReleaseValuesSchemaViolation, "values.schema.json of chart %s %.500v", parsed.ChartFullPath(), err)
		}
	}
	for _, subchart := range parsed.Dependencies() {
		if err := checkSchemas(subchart); err != nil {
			return err
		}
	}
	return nil
}

// checkSchema compiles the schema as Helm does, but with a loader that loads nothing. Searching for "$ref" would
// miss what $id, $schema and $dynamicRef can do, and refuse a property that happens to have that name.
func checkSchema(text []byte) error {
	const location = "file:///values.schema.json"
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return fmt.Errorf("is not valid JSON: %w", err)
	}
	var outside noLoader
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(&outside)
	if err = compiler.AddResource(location, schema); err == nil {
		_, err = compiler.Compile(location)
	}
	if outside.asked != "" {
		return fmt.Errorf("has a $ref to %q: only an App in a trusted namespace may use a schema that refers to a file or a URL", outside.asked)
	}
	if err != nil {
		// Helm's compilation might reach a reference before it reaches this error.
		return fmt.Errorf("is not a valid schema: %w", err)
	}
	return nil
}

type noLoader struct{ asked string }

func (l *noLoader) Load(location string) (any, error) {
	// Helm takes any URN for a schema that allows everything.
	if strings.HasPrefix(location, "urn:") {
		return true, nil
	}
	l.asked = location
	return nil, errors.New("refused")
}
