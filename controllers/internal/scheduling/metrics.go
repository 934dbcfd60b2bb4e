package scheduling

import (
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/policy"
)

// None of these is labelled by App or cluster, so the number of their series follows the policies and not the fleet.
var (
	passDuration = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
		Name:    "strata_scheduler_pass_duration_seconds",
		Help:    "Time to gather and decide one cluster.",
		Buckets: prometheus.ExponentialBuckets(0.00005, 3, 10),
	})
	handOffDuration = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
		Name:    "strata_handoff_duration_seconds",
		Help:    "Time from a layer's last App becoming Deployed, plus the layer's delay, to the admission of what it held.",
		Buckets: prometheus.ExponentialBuckets(0.005, 2, 14),
	})

	appsDesc   = prometheus.NewDesc("strata_apps", "Apps by layer and by the reason of their Ready condition.", []string{"layer", "reason"}, nil)
	layersDesc = prometheus.NewDesc("strata_layers", "Clusters on which the layer is in this state.", []string{"layer", "state"}, nil)
	heldDesc   = prometheus.NewDesc("strata_layer_held_since_timestamp_seconds",
		"When the layer began to hold Apps, on the cluster where that was longest ago. Absent while it holds none.", []string{"layer"}, nil)
	clustersDesc = prometheus.NewDesc("strata_clusters", "Clusters by whether they are Ready.", []string{"ready"}, nil)
	stalledDesc  = prometheus.NewDesc("strata_clusters_stalled", "Clusters that are Stalled.", nil, nil)

	degradedDesc   = prometheus.NewDesc("strata_clusters_degraded", "Clusters that have a Degraded layer.", nil, nil)
	unobservedDesc = prometheus.NewDesc("strata_clusters_unobserved", "Clusters that were up, and cannot be seen.", nil, nil)
	unhealthyDesc  = prometheus.NewDesc("strata_apps_unhealthy", "Apps that were Deployed and are not Healthy.", []string{"layer"}, nil)

	helmReleasesDesc = prometheus.NewDesc("strata_helmreleases", "Ordered HelmReleases by whether they have their gate. They count as Apps in the other metrics.",
		[]string{"layer", "gated"}, nil)

	driftedDesc      = prometheus.NewDesc("strata_apps_drifted", "Apps whose objects differ from their release's manifest.", []string{"layer"}, nil)
	pendingDesc      = prometheus.NewDesc("strata_upgrades_pending", "Apps by the reason of their UpgradePending condition.", []string{"layer", "reason"}, nil)
	pendingUntilDesc = prometheus.NewDesc("strata_upgrades_pending_until_timestamp_seconds",
		"When the next soak ends or ChangeWindow opens. Absent while time alone ends no such wait.", []string{"layer", "reason"}, nil)
)

type layerReason struct {
	layer  string
	reason appv1.Reason
}

type layerGated struct {
	layer string
	gated bool
}

// census counts Apps.
type census struct {
	apps, pending map[layerReason]int
	pendingUntil  map[layerReason]time.Time
	drifted       map[string]int
	helmReleases  map[layerGated]int
	troubles      []trouble
}

func newCensus() *census {
	return &census{map[layerReason]int{}, map[layerReason]int{}, map[layerReason]time.Time{}, map[string]int{}, map[layerGated]int{}, nil}
}

func censusOf(p *pass) *census {
	c := newCensus()
	c.troubles = troublesOf(p)
	for i, app := range p.objects {
		layer, d := p.Layers[p.Apps[i].Layer].Name, &p.result.Apps[i]
		c.apps[layerReason{layer, d.Reason}]++
		if d.Pending != "" {
			key := layerReason{layer, appv1.Reason(d.PendingReason())}
			c.pending[key]++
			c.pendingUntil[key] = times.Earlier(c.pendingUntil[key], d.Until)
		}
		if app.Status.Drifted().Status == metav1.ConditionTrue {
			c.drifted[layer]++
		}
		if ordered.Is(app) {
			c.helmReleases[layerGated{layer, !ordered.Ungated(app)}]++
		}
	}
	return c
}

func (c *census) add(other *census) {
	for key, n := range other.apps {
		c.apps[key] += n
	}
	for key, n := range other.pending {
		c.pending[key] += n
		c.pendingUntil[key] = times.Earlier(c.pendingUntil[key], other.pendingUntil[key])
	}
	for layer, n := range other.drifted {
		c.drifted[layer] += n
	}
	for key, n := range other.helmReleases {
		c.helmReleases[key] += n
	}
	c.troubles = append(c.troubles, other.troubles...)
}

// observeHandOff measures a pass that admits what a layer held until now.
func observeHandOff(p *pass) {
	var opened time.Time
	for _, layer := range p.result.Layers[:max(p.lastChangedLayer(), 0)] {
		for _, before := range p.Previous.Layers {
			if policy.RankOf(before.Priority) != layer.Policy.Rank || before.Clocks.HoldingSince.IsZero() || layer.State != priorityv1.LayerStable {
				continue
			}
			if t := layer.Clocks.Members.Latest.Add(layer.Policy.Delay); t.After(opened) && t.After(before.Clocks.HoldingSince.Time) {
				opened = t
			}
		}
	}
	if !opened.IsZero() {
		handOffDuration.Observe(max(time.Since(opened), 0).Seconds())
	}
}

// fleetCollector sums the clusters up when it is scraped, so that no series outlives its layer.
type fleetCollector struct {
	state   *state
	started time.Time
}

func (fleetCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		appsDesc, layersDesc, heldDesc, clustersDesc, stalledDesc, degradedDesc, unobservedDesc, unhealthyDesc, driftedDesc, pendingDesc, pendingUntilDesc,
		helmReleasesDesc, troubleDesc, omittedDesc,
	} {
		out <- desc
	}
}

func (f fleetCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	t := f.state.totals()
	for key, n := range t.apps {
		gauge(appsDesc, float64(n), key.layer, string(key.reason))
	}
	for key, n := range t.pending {
		gauge(pendingDesc, float64(n), key.layer, string(key.reason))
		if until := t.pendingUntil[key]; !until.IsZero() {
			gauge(pendingUntilDesc, float64(until.Unix()), key.layer, string(key.reason))
		}
	}
	for layer, n := range t.drifted {
		gauge(driftedDesc, float64(n), layer)
	}
	for key, n := range t.helmReleases {
		gauge(helmReleasesDesc, float64(n), key.layer, strconv.FormatBool(key.gated))
	}
	for key, n := range t.layers {
		gauge(layersDesc, float64(n), key.layer, string(key.state))
	}
	for layer, since := range t.held {
		gauge(heldDesc, float64(since.Unix()), layer)
	}
	for _, ready := range []bool{true, false} {
		gauge(clustersDesc, float64(t.ready[ready]), strconv.FormatBool(ready))
	}
	gauge(stalledDesc, float64(t.stalled))
	gauge(degradedDesc, float64(t.degraded))
	gauge(unobservedDesc, float64(t.unobserved))
	for layer, n := range t.unhealthy {
		gauge(unhealthyDesc, float64(n), layer)
	}
	// A new leader's first scrapes must not pass for the end of the trouble that it has yet to look at.
	if time.Since(f.started) < firstPasses && t.undecided {
		return
	}
	listed, omitted := capTroubles(t.troubles, time.Now())
	for _, one := range listed {
		gauge(troubleDesc, 1, one.labels()...)
	}
	for _, kind := range troubleKinds {
		gauge(omittedDesc, float64(omitted[kind]), string(kind))
	}
}

type layerState struct {
	layer string
	state priorityv1.LayerState
}

type totals struct {
	*census
	layers    map[layerState]int
	held      map[string]time.Time
	ready     map[bool]int
	unhealthy map[string]int32

	stalled, degraded, unobserved int
	// undecided is set if a cluster has Apps and has had no pass.
	undecided bool
}

func (s *state) totals() totals {
	t := totals{
		census: newCensus(), layers: map[layerState]int{}, held: map[string]time.Time{}, ready: map[bool]int{}, unhealthy: map[string]int32{},
	}
	s.RLock()
	defer s.RUnlock()
	for key, c := range s.clusters {
		if c.census == nil {
			t.undecided = t.undecided || len(s.fleet.Apps(key)) > 0
			continue
		}
		t.add(c.census)
		for _, layer := range c.memory.Layers {
			t.layers[layerState{layer.Name, layer.State}]++
			t.unhealthy[layer.Name] += layer.Unhealthy
			if since := layer.Clocks.HoldingSince; !since.IsZero() {
				t.held[layer.Name] = times.Earlier(t.held[layer.Name], since.Time)
			}
		}
		t.ready[meta.IsStatusConditionTrue(c.memory.Conditions, priorityv1.ConditionReady)]++
		if meta.IsStatusConditionTrue(c.memory.Conditions, priorityv1.ConditionStalled) {
			t.stalled++
		}
		if slices.ContainsFunc(c.memory.Layers, func(l priorityv1.LayerStatus) bool { return l.State == priorityv1.LayerDegraded || l.Unhealthy > 0 }) {
			t.degraded++
		}
		if meta.IsStatusConditionPresentAndEqual(c.memory.Conditions, priorityv1.ConditionReady, metav1.ConditionUnknown) {
			t.unobserved++
		}
	}
	return t
}
