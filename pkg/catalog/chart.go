package catalog

import (
	"bytes"
	"cmp"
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

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/safeyaml"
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

	// Parsed, a chart takes ten times its archive or far more, so only who renders it keeps it that way.
	archive []byte
	// use parses the archive, when it is the turn of a chart of its size.
	use func(context.Context, func(*chart.Chart)) error
	// uninstallable says why the helm command would refuse the chart, if it would.
	uninstallable error
	schemas       func() error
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
	c := &Chart{archive: slices.Clone(archive), Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(archive))} // The clone has no spare capacity.
	c.use = func(ctx context.Context, use func(*chart.Chart)) error {
		done, err := parsing.acquire(ctx, checked.unpacked)
		if err != nil {
			return err
		}
		defer done()
		parsed, err := loader.LoadArchive(bytes.NewReader(c.archive))
		if err != nil {
			return invalid(appv1.ReleaseChartPullFailed, "the chart is not valid: %.500v", err)
		}
		use(parsed)
		return nil
	}
	c.schemas = sync.OnceValue(func() (refusal error) {
		err := c.use(context.Background(), func(parsed *chart.Chart) { refusal = checkSchemas(parsed) })
		return cmp.Or(err, refusal)
	})
	err := c.use(ctx, func(parsed *chart.Chart) {
		annotations := parsed.Metadata.Annotations
		c.Name, c.Version, c.AppVersion, c.uninstallable = parsed.Name(), parsed.Metadata.Version, parsed.AppVersion(), checkInstallable(parsed)
		c.TwoStep = annotations["io.giantswarm.application.two-step-install"] == "true" || annotations["application.giantswarm.io/two-step-install"] == "true"
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// checkInstallable makes the checks that the helm command makes and Helm's library does not. Without them an upgrade
// succeeds, and deletes the objects that the chart no longer renders.
func checkInstallable(c *chart.Chart) error {
	if c.Metadata.Type == "library" {
		return invalid(appv1.ReleaseChartPullFailed, "chart %s %s is a library chart, which cannot be installed", c.Name(), c.Metadata.Version)
	}
	for _, listed := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(subchart *chart.Chart) bool { return subchart.Name() == listed.Name }) {
			return invalid(appv1.ReleaseChartPullFailed, "the archive of chart %s %s lacks the subchart %.100s, which it lists as a dependency: "+
				"package it after helm dependency build", c.Name(), c.Metadata.Version, listed.Name)
		}
	}
	return nil
}

// Archive returns the chart as it was fetched, which must not be modified.
func (c *Chart) Archive() []byte { return c.archive }

// Helm parses the chart anew, so Helm may modify it.
func (c *Chart) Helm() (parsed *chart.Chart) {
	_ = c.use(context.Background(), func(p *chart.Chart) { parsed = p }) // It has been parsed before.
	return parsed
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
	if len(text) > maxSchema {
		return fmt.Errorf("is too large: outside the trusted namespaces, the limit is %s", safeyaml.Size(maxSchema))
	}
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
