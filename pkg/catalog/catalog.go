// Package catalog finds and fetches charts, and shares what it has fetched among all Apps.
package catalog

import (
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// Chart is a fetched chart. It is shared, and so never modified.
type Chart struct {
	// Name, Version and AppVersion are those of Chart.yaml.
	Name       string
	Version    string
	AppVersion string

	parsed *chart.Chart
}

// Helm returns a copy of the chart that Helm may modify.
func (c *Chart) Helm() *chart.Chart { return c.parsed }

// Repository is how a chart was reached.
type Repository struct {
	// URL is the mirror that served the chart.
	URL string
}
