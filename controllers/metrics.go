package controllers

import (
	"github.com/prometheus/client_golang/prometheus/collectors"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// controller-runtime registers these only in a program that links its controller package, which this one need not.
func init() {
	// The one possible error is that it has registered them after all.
	_ = metrics.Registry.Register(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	_ = metrics.Registry.Register(collectors.NewGoCollector())
}
