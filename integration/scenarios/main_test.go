// Package scenarios tests the real strata binary on a real API server, with every backend. Each file covers one
// topic. A scenario is judged by what reaches the target cluster.
package scenarios

import (
	"testing"

	"strata.dev/strata/integration/internal/fluxcd"
	"strata.dev/strata/integration/internal/harness"
)

var suite = harness.NewSuite(harness.Helm, fluxcd.Backend)

func TestMain(m *testing.M) { suite.Main(m) }
