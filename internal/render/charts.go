package render

import (
	"bytes"
	"fmt"
	"slices"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/runtime"

	"strata.dev/strata/internal/helmrecord"
	"strata.dev/strata/internal/memory"
)

// keptCharts is how many bytes of charts a worker keeps beside the last one.
const keptCharts = 16 << 20

// charts are those that a worker has parsed, the last used first.
type charts []*parsedChart

type parsedChart struct {
	*chart.Chart
	digest  string
	size    int64
	records helmrecord.Writer
}

// get returns the chart of the digest, and calls fetch for its archive unless it has been parsed.
func (c *charts) get(digest string, fetch func() []byte) (*parsedChart, error) {
	found := &parsedChart{digest: digest}
	if i := slices.IndexFunc(*c, func(p *parsedChart) bool { return p.digest == digest }); i >= 0 {
		found = (*c)[i]
		*c = slices.Delete(*c, i, i+1)
	}
	var kept int64
	*c = slices.DeleteFunc(*c, func(p *parsedChart) bool { kept += p.size; return kept > keptCharts })
	if found.Chart == nil {
		var err error
		if found.Chart, err = loader.LoadArchive(bytes.NewReader(fetch())); err != nil {
			return nil, fmt.Errorf("reading the chart: %w", err)
		}
		found.size = sizeOf(found.Chart)
	}
	*c = slices.Insert(*c, 0, found)
	return found, nil
}

// sizeOf allows for Helm's buffers, which are up to twice as large as the files, and for the copy in records.
func sizeOf(c *chart.Chart) int64 {
	size := 16<<10 + memory.OfValue(c.Values)
	for _, file := range c.Raw {
		size += 3 * int64(len(file.Data))
	}
	for _, subchart := range c.Dependencies() {
		size += sizeOf(subchart)
	}
	return size
}

// copyChart returns a copy that Helm may modify. The files are shared: Helm only reads them.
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
