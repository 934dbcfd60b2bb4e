package main

import (
	"fmt"
	"time"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"strata.dev/strata/integration/internal/charts"
	"strata.dev/strata/integration/localcluster"
)

// load is what a run rolls out.
type load string

const (
	// small is 30 Apps of one Deployment per cluster, in three layers.
	small load = "small"
	// heavy is the generated heavy chart, once per cluster. No workload turns ready before all have been written.
	heavy load = "heavy"
	// given is the chart of -chart, once per cluster.
	given load = "chart"
	// sharedValues is the small chart once per cluster, with 760 KiB of values from one ConfigMap.
	sharedValues load = "values"
	// bulky is a chart that unpacks to 99 MiB, once per cluster.
	bulky load = "bulky"
	// fewLayers and manyLayers are Apps of the small chart on one cluster, 10 or 1 to a layer. They are ready at once.
	fewLayers  load = "layers-of-10"
	manyLayers load = "layers-of-1"
)

var loads = []load{small, heavy, given, sharedValues, bulky, fewLayers, manyLayers}

// givenDelay is how long the workloads and Jobs of a given chart take.
const givenDelay = time.Second

func (l load) fleet(apps int, seed uint64) fleet {
	switch l {
	case small:
		return newFleet(apps, seed)
	case fewLayers:
		return newColumn(apps, 10)
	case manyLayers:
		return newColumn(apps, 1)
	default:
		return newRow(apps)
	}
}

func (l load) chart(path string) (localcluster.Chart, error) {
	switch l {
	case heavy:
		return charts.Heavy("heavy"), nil
	case bulky:
		return charts.Bulky("bulky"), nil
	case given:
		return readChart(path)
	default:
		return localcluster.WorkloadChart("workload", charts.Version), nil
	}
}

// readChart reads a folder or an archive.
func readChart(path string) (localcluster.Chart, error) {
	loaded, err := loader.Load(path)
	if err != nil {
		return localcluster.Chart{}, fmt.Errorf("reading the chart %q, which -chart names: %w", path, err)
	}
	chart := localcluster.Chart{Name: loaded.Name(), Version: loaded.Metadata.Version, Files: map[string]string{}}
	for _, file := range loaded.Raw {
		chart.Files[file.Name] = string(file.Data)
	}
	return chart, nil
}
