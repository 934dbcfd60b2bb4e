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
	joining                   *joining
	clusters                  int
	realFlux                  bool
}

func (r *result) report(p plan, verbose bool) string {
	var out strings.Builder
	line := func(name, format string, args ...any) {
		fmt.Fprintf(&out, "  %-22s %s\n", name, fmt.Sprintf(format, args...))
	}
	fmt.Fprintf(&out, "\n%s: %d Apps on %d cluster(s)\n", p, p.apps, r.clusters)
	if p.load == small {
		line("total", "%.2f s, %.3f times the floor of %.2f s (creating them took %.2f s)",
			r.total.Seconds(), r.total.Seconds()/r.floor.Seconds(), r.floor.Seconds(), r.creation.Seconds())
	} else {
		line("total", "%.2f s", r.total.Seconds())
	}
	if len(r.handOffs) > 0 {
		line("hand-off", "%s", spread(r.handOffs))
	}
	if len(r.releaseHandOffs) > 0 {
		flux := "the stand-in"
		if r.realFlux {
			flux = "real Flux"
		}
		line("between HelmReleases", "%s (with %s)", spread(r.releaseHandOffs), flux)
	}
	for _, c := range r.rollout.controllers {
		line(c.name, "%.2f s of CPU (%.1f ms per App), peak memory %.0f MiB", c.cpu.Seconds(), c.cpu.Seconds()*1000/float64(p.apps), mebibytes(c.peak))
		if c.workers > 0 {
			line("  of that, workers", "%.0f MiB", mebibytes(c.workers))
		}
	}
	line("requests per App", "%.1f writes, %.1f reads", r.perApp(p, true), r.perApp(p, false))
	if r.idle != nil {
		line("idle", "%d writes and %.2f%% of a core in %.0f s", r.idle.count(true), r.idlePercent(), r.idle.length.Seconds())
	}
	if j := r.joining; j != nil {
		line("one more cluster", "%.2f s, %.2f s of CPU, %d writes, %d reads and %.0f reconciles; %d objects of other clusters written",
			j.total.Seconds(), j.controllers[0].cpu.Seconds(), j.count(true), j.count(false), j.reconciles, j.othersWritten)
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

func (r *result) cpu() float64 { return r.rollout.controllers[0].cpu.Seconds() }

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

func spread(durations []time.Duration) string {
	return fmt.Sprintf("%d ms median, %d-%d ms",
		median(durations).Milliseconds(), slices.Min(durations).Milliseconds(), slices.Max(durations).Milliseconds())
}

func median(durations []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(durations))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
