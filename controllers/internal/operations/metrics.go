package operations

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
)

var (
	operationDuration = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "strata_operation_duration_seconds",
		Help:    "How long attempts at operations on releases took, waiting included. Cancelled attempts are left out.",
		Buckets: []float64{0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800},
	}, []string{"backend", "operation"})
	operationFailures = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "strata_operation_failures_total",
		Help: "Attempts at operations on releases that failed.",
	}, []string{"backend", "operation"})
	operationsInFlight = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "strata_operations_in_flight",
		Help: "Attempts at operations on releases that are under way.",
	}, []string{"backend"})
)

// InitMetrics creates the backend's series, so that a rate sees the first failure too.
func InitMetrics(backend appv1.Backend) {
	operationsInFlight.WithLabelValues(string(backend))
	for _, a := range []delivery.Action{delivery.Install, delivery.Upgrade, delivery.Adopt, delivery.Uninstall, delivery.Abandon} {
		operationDuration.WithLabelValues(string(backend), string(a))
		operationFailures.WithLabelValues(string(backend), string(a))
	}
}

// measure counts an attempt as under way, and returns the function that records its end.
func measure(backend appv1.Backend, a delivery.Action) func(delivery.Result) {
	start := time.Now()
	inFlight := operationsInFlight.WithLabelValues(string(backend))
	inFlight.Inc()
	return func(r delivery.Result) {
		inFlight.Dec()
		if r == delivery.Cancelled || r == delivery.Declined || r == delivery.Withdrawn {
			return
		}
		operationDuration.WithLabelValues(string(backend), string(a)).Observe(time.Since(start).Seconds())
		if r != delivery.Succeeded {
			operationFailures.WithLabelValues(string(backend), string(a)).Inc()
		}
	}
}
