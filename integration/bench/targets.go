package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// compare sets Strata's figures beside those of each rival.
func compare(results map[plan]*result) string {
	var out strings.Builder
	for _, p := range slices.SortedFunc(maps.Keys(results), func(a, b plan) int { return strings.Compare(a.String(), b.String()) }) {
		ours, theirs := results[plan{strata, p.load, p.apps}], results[p]
		if ours != nil && (p.kind == baseline || p.kind == plainFlux || p.kind == bareHelm) {
			fmt.Fprintf(&out, "  %-22s total %.3f, CPU %.3f, peak memory %.3f, writes %.3f\n", p,
				ours.total.Seconds()/theirs.total.Seconds(), ours.cpu()/theirs.cpu(), ours.peak()/theirs.peak(), ours.perApp(p, true)/theirs.perApp(p, true))
		}
	}
	if out.Len() == 0 {
		return ""
	}
	return "\nStrata's figures over those of\n" + out.String()
}

// target is a figure of one run, or with over its ratio to that of another.
type target struct {
	run, over plan
	figure    figure
	limit     float64
}

type figure struct {
	name string
	of   func(*result, plan) float64
}

var (
	total     = figure{"total in s", func(r *result, _ plan) float64 { return r.total.Seconds() }}
	overFloor = figure{"total over floor", func(r *result, _ plan) float64 { return r.total.Seconds() / r.floor.Seconds() }}
	peak      = figure{"peak memory in MiB", func(r *result, _ plan) float64 { return r.peak() }}
	cpuPerApp = figure{"CPU per App", func(r *result, p plan) float64 { return r.cpu() / float64(p.apps) }}
	writes    = figure{"writes per App", func(r *result, p plan) float64 { return r.perApp(p, true) }}

	medianHandOff  = figure{"median hand-off in ms", func(r *result, _ plan) float64 { return median(r.handOffs).Seconds() * 1000 }}
	longestHandOff = figure{"longest hand-off in ms", func(r *result, _ plan) float64 { return slices.Max(r.handOffs).Seconds() * 1000 }}
	fluxHandOff    = figure{"longest hand-off between HelmReleases in ms", func(r *result, _ plan) float64 { return slices.Max(r.releaseHandOffs).Seconds() * 1000 }}

	othersWritten  = figure{"objects of other clusters that a new one has written", func(r *result, _ plan) float64 { return float64(r.joining.othersWritten) }}
	joinReconciles = figure{"reconciles for a new cluster", func(r *result, _ plan) float64 { return r.joining.reconciles }}

	idleWrites = figure{"idle writes", func(r *result, _ plan) float64 { return float64(r.idle.count(true)) }}
	idleCPU    = figure{"idle percent of a core", func(r *result, _ plan) float64 { return r.idlePercent() }}
)

var targets = []target{
	{run: plan{strata, small, 30}, figure: overFloor, limit: 1.05},
	{run: plan{strata, small, 30}, figure: medianHandOff, limit: 100},
	{run: plan{strata, small, 30}, figure: longestHandOff, limit: 250},
	{plan{crowded, small, 30}, plan{strata, small, 30}, peak, 1.1},
	{run: plan{throughFlux, small, 30}, figure: fluxHandOff, limit: 250},
	{run: plan{orderedFlux, small, 30}, figure: fluxHandOff, limit: 250},
	{plan{orderedFlux, small, 30}, plan{defaultFlux, small, 30}, total, 0.5},
	{run: plan{defaultOrdered, small, 30}, figure: fluxHandOff, limit: 250},
	{plan{defaultOrdered, small, 30}, plan{defaultFlux, small, 30}, total, 0.5},
	{run: plan{strata, small, 1020}, figure: total, limit: 61},
	{run: plan{strata, small, 1020}, figure: peak, limit: 150},
	{run: plan{strata, small, 1020}, figure: writes, limit: 10},
	{plan{strata, small, 1020}, plan{baseline, small, 1020}, total, 1.15},
	{plan{strata, small, 1020}, plan{plainFlux, small, 1020}, total, 1.0 / 4},
	{plan{strata, small, 1020}, plan{plainFlux, small, 1020}, peak, 1.0 / 3},
	{plan{strata, small, 1020}, plan{plainFlux, small, 1020}, writes, 0.5},
	{run: plan{strata, small, 10200}, figure: peak, limit: 1024},
	{plan{strata, small, 10200}, plan{strata, small, 1020}, cpuPerApp, 1.5},
	{run: plan{strata, small, 10200}, figure: idleWrites, limit: 0},
	{run: plan{strata, small, 10200}, figure: idleCPU, limit: 2},
	{run: plan{appSet, small, 10200}, figure: peak, limit: 1024},
	{run: plan{appSet, small, 10200}, figure: idleWrites, limit: 0},
	{run: plan{appSet, small, 10200}, figure: othersWritten, limit: 0},
	// One reconcile for each of the other clusters would be more than this allows.
	{plan{appSet, small, 10200}, plan{appSet, small, 30}, joinReconciles, 1.25},
	{run: plan{strata, heavy, 60}, figure: peak, limit: 400},
	{run: plan{strata, heavy, 600}, figure: peak, limit: 1024},
	{plan{strata, heavy, 600}, plan{strata, heavy, 60}, cpuPerApp, 1.3},
	// These three are meant for kube-prometheus-stack, and the baseline 0.1.0.
	{run: plan{strata, given, givenClusters}, figure: peak, limit: 500},
	{plan{strata, given, givenClusters}, plan{baseline, given, givenClusters}, cpuPerApp, 0.5},
	{plan{strata, given, givenClusters}, plan{plainFlux, given, givenClusters}, total, 0.5},
	{run: plan{strata, sharedValues, 30}, figure: peak, limit: 1024},
	{run: plan{strata, bulky, 4}, figure: peak, limit: 1024},
	{plan{strata, manyLayers, 200}, plan{strata, fewLayers, 200}, cpuPerApp, 1.5},
}

// judge compares the results with the project's targets. A miss is a finding, and not a failure of the benchmark.
func judge(results map[plan]*result) string {
	var out strings.Builder
	for _, t := range targets {
		r, other := results[t.run], results[t.over]
		if r == nil || other == nil && t.over != (plan{}) || r.idle == nil && strings.HasPrefix(t.figure.name, "idle") {
			continue
		}
		name, value, outcome := t.figure.name, t.figure.of(r, t.run), "met"
		if other != nil {
			name, value = name+" over that of "+t.over.String(), value/t.figure.of(other, t.over)
		}
		if value > t.limit {
			outcome = "MISSED"
		}
		fmt.Fprintf(&out, "  %-6s %s, %s: %.4g, at most %.4g\n", outcome, t.run, name, value, t.limit)
	}
	if out.Len() == 0 {
		return ""
	}
	return "\nTargets (-profiles shows where a missed one goes)\n" + out.String()
}
