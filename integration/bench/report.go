package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// result is what one run measured.
type result struct {
	// total runs from the first create to the last Ready. creation is the part of it that creating took.
	total, creation, floor time.Duration
	// handOffs are between workloads, and releaseHandOffs between HelmReleases.
	handOffs, releaseHandOffs []time.Duration
	rollout, idle             *usage
	realFlux                  bool
}

func (r *result) report(p plan, verbose bool) string {
	var out strings.Builder
	line := func(name, format string, args ...any) {
		fmt.Fprintf(&out, "  %-22s %s\n", name, fmt.Sprintf(format, args...))
	}
	fmt.Fprintf(&out, "\n%s: %d Apps on %d cluster(s)\n", p.kind, p.apps, p.apps/appsPerCluster)
	line("total", "%.2f s, %.3f times the floor of %.2f s (creating them took %.2f s)",
		r.total.Seconds(), r.total.Seconds()/r.floor.Seconds(), r.floor.Seconds(), r.creation.Seconds())
	line("hand-off", "%s", spread(r.handOffs))
	if p.kind == throughFlux {
		flux := "the stand-in"
		if r.realFlux {
			flux = "real Flux"
		}
		line("between HelmReleases", "%s (with %s)", spread(r.releaseHandOffs), flux)
	}
	for _, c := range r.rollout.controllers {
		line(c.name, "%.2f s of CPU (%.1f ms per App), peak memory %.0f MiB", c.cpu.Seconds(), c.cpu.Seconds()*1000/float64(p.apps), mebibytes(c.peak))
	}
	line("requests per App", "%.1f writes, %.1f reads", r.perApp(p, true), r.perApp(p, false))
	if r.idle != nil {
		line("idle", "%d writes and %.2f%% of a core in %.0f s", r.idle.count(true), r.idlePercent(), r.idle.length.Seconds())
	}
	var platform []string
	for _, c := range r.rollout.platform {
		platform = append(platform, fmt.Sprintf("%s %.1f s", c.name, c.cpu.Seconds()))
	}
	line("other CPU", "%s", strings.Join(platform, ", "))
	if verbose {
		out.WriteString(r.listRequests(p))
	}
	return out.String()
}

func (r *result) listRequests(p plan) string {
	var out strings.Builder
	counts := r.rollout.requests
	for _, request := range slices.SortedFunc(maps.Keys(counts), func(a, b request) int { return cmp.Compare(counts[b], counts[a]) }) {
		outcome := ""
		if !request.succeeded {
			outcome = " (failed)"
		}
		if perApp := float64(counts[request]) / float64(p.apps); perApp >= 0.01 {
			fmt.Fprintf(&out, "    %6.2f %s %s%s\n", perApp, request.verb, request.resource, outcome)
		}
	}
	return out.String()
}

func (r *result) perApp(p plan, writes bool) float64 {
	return float64(r.rollout.count(writes)) / float64(p.apps)
}

func (r *result) idlePercent() float64 {
	return 100 * r.idle.controllers[0].cpu.Seconds() / r.idle.length.Seconds()
}

func (r *result) peak() float64 { return mebibytes(r.rollout.controllers[0].peak) }

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

func spread(durations []time.Duration) string {
	return fmt.Sprintf("%d ms median, %d-%d ms",
		median(durations).Milliseconds(), slices.Min(durations).Milliseconds(), slices.Max(durations).Milliseconds())
}

func median(durations []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(durations))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// compare sets each size's figures beside the baseline's.
func compare(plans []plan, results map[plan]*result) string {
	var out strings.Builder
	for _, p := range plans {
		now, then := results[p], results[plan{baseline, p.apps}]
		if p.kind != strata || then == nil {
			continue
		}
		fmt.Fprintf(&out, "\n%d Apps, and the baseline's in brackets\n", p.apps)
		fmt.Fprintf(&out, "  total %.2f s (%.2f s): %.3f times\n", now.total.Seconds(), then.total.Seconds(), now.total.Seconds()/then.total.Seconds())
		fmt.Fprintf(&out, "  hand-off %s (%s)\n", spread(now.handOffs), spread(then.handOffs))
		fmt.Fprintf(&out, "  peak memory %.0f MiB (%.0f MiB), writes per App %.1f (%.1f)\n", now.peak(), then.peak(), now.perApp(p, true), then.perApp(p, true))
	}
	return out.String()
}

// judge compares the results with the project's targets. A miss is a finding, and not a failure of the benchmark.
func judge(results map[plan]*result) string {
	var out strings.Builder
	target := func(name string, value, limit float64) {
		outcome := "met"
		if value > limit {
			outcome = "MISSED"
		}
		fmt.Fprintf(&out, "  %-6s %s: %.4g, at most %.4g\n", outcome, name, value, limit)
	}
	smallPlan, mediumPlan, largePlan := plan{strata, 30}, plan{strata, 1020}, plan{strata, 10200}
	small, medium, large := results[smallPlan], results[mediumPlan], results[largePlan]
	if small != nil {
		target("30 Apps, total over floor", small.total.Seconds()/small.floor.Seconds(), 1.05)
		target("30 Apps, median hand-off in ms", median(small.handOffs).Seconds()*1000, 150)
		target("30 Apps, longest hand-off in ms", float64(slices.Max(small.handOffs).Milliseconds()), 250)
	}
	if r := results[plan{crowded, 30}]; r != nil && small != nil {
		target("peak memory with unrelated Secrets over that without", r.peak()/small.peak(), 1.10)
	}
	if r := results[plan{throughFlux, 30}]; r != nil {
		target("Flux backend, longest hand-off in ms", float64(slices.Max(r.releaseHandOffs).Milliseconds()), 250)
	}
	if medium != nil {
		target("1,020 Apps, total in s", medium.total.Seconds(), 61)
		target("1,020 Apps, peak memory in MiB", medium.peak(), 150)
		target("1,020 Apps, writes per App", medium.perApp(mediumPlan, true), 10)
	}
	if before := results[plan{baseline, 1020}]; before != nil && medium != nil {
		target("1,020 Apps, total over the baseline's", medium.total.Seconds()/before.total.Seconds(), 1.15)
	}
	if flux := results[plan{plainFlux, 1020}]; flux != nil && medium != nil {
		target("1,020 Apps, total over Flux's", medium.total.Seconds()/flux.total.Seconds(), 1.0/3)
		target("1,020 Apps, peak memory over helm-controller's", medium.peak()/flux.peak(), 0.5)
		target("1,020 Apps, writes over Flux's", medium.perApp(mediumPlan, true)/flux.perApp(mediumPlan, true), 0.5)
	}
	if large != nil {
		target("10,200 Apps, peak memory in MiB", large.peak(), 1024)
	}
	if large != nil && medium != nil {
		target("10,200 Apps, CPU per App over that at 1,020", large.rollout.controllers[0].cpu.Seconds()/medium.rollout.controllers[0].cpu.Seconds()/10, 1.5)
	}
	if large != nil && large.idle != nil {
		target("10,200 Apps, idle writes", float64(large.idle.count(true)), 0)
		target("10,200 Apps, idle percent of a core", large.idlePercent(), 2)
	}
	if out.Len() == 0 {
		return ""
	}
	return "\nTargets\n" + out.String()
}
