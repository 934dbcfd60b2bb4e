// Package crd holds the generated CustomResourceDefinitions, so that manifests can be checked without a cluster.
package crd

import "embed"

// FS holds one YAML file per kind.
//
//go:embed *_*.yaml
var FS embed.FS
