// Command bench rolls a fleet out on a local cluster, and prints what that took. docs/performance.md has the method.
// It reads /proc, and so runs only on Linux.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"strata.dev/strata/integration/internal/fluxcd"
)

// kind is what a run measures.
type kind string

const (
	// strata is the built-in backend.
	strata kind = "strata"
	// baseline is the built-in backend of an earlier commit.
	baseline kind = "baseline"
	// crowded is the built-in backend on a cluster that holds many unrelated large Secrets.
	crowded kind = "secrets"
	// appSet is the built-in backend, with one AppSet in place of the Apps. One more cluster then joins.
	appSet kind = "appset"
	// throughFlux is the Flux backend.
	throughFlux kind = "flux-backend"
	// plainFlux is Flux with dependsOn, and no Strata.
	plainFlux kind = "flux"
	// orderedFlux is those HelmReleases without dependsOn, under Strata.
	orderedFlux kind = "ordered"
	// defaultFlux and defaultOrdered are the last two with helm-controller's default flags.
	defaultFlux    kind = "flux-default"
	defaultOrdered kind = "ordered-default"
	// bareHelm is a loop over Helm's SDK, with no controller.
	bareHelm kind = "helm"
)

var kinds = []kind{strata, baseline, crowded, appSet, throughFlux, plainFlux, orderedFlux, defaultFlux, defaultOrdered, bareHelm}

func (k kind) isOrdered() bool { return k == orderedFlux || k == defaultOrdered }

// hasHelmReleases reports whether the run creates HelmReleases in place of Apps.
func (k kind) hasHelmReleases() bool { return k == plainFlux || k == defaultFlux || k.isOrdered() }

type options struct {
	seed      uint64
	idle      time.Duration
	timeout   time.Duration
	profiles  string
	fluxDir   string
	chartPath string
	// baselineDir holds an earlier commit's binary, strata, and its CRDs in crd.
	baselineDir string
	verbose     bool
}

type plan struct {
	kind kind
	load load
	apps int
}

func (p plan) String() string { return fmt.Sprintf("%s:%s:%d", p.kind, p.load, p.apps) }

func main() {
	if dir := os.Getenv(loopVariable); dir != "" {
		fmt.Println(helmLoop(dir))
		return
	}
	o := options{fluxDir: os.Getenv(fluxcd.DirVariable)}
	sizes := flag.String("apps", "30,1020", "the sizes of the fleets of small Apps, each a multiple of 30")
	heavySizes := flag.String("heavy", "60", "the numbers of clusters that get the heavy chart")
	flag.StringVar(&o.chartPath, "chart", "", "a chart's folder or archive, with its subcharts, for 50 clusters")
	repeat := flag.Int("repeat", 1, "how often to make each run; hand-offs are judged over all, and the rest by the last")
	only := flag.String("runs", "", fmt.Sprintf("exact runs in place of all those, such as strata:small:300,flux:heavy:20; the kinds are %v, and the loads %v", kinds, loads))
	flag.Uint64Var(&o.seed, "seed", 1, "seeds the workloads' delays")
	flag.DurationVar(&o.idle, "idle", 20*time.Second, "how long to watch the idle controller after a rollout")
	flag.DurationVar(&o.timeout, "timeout", time.Hour, "how long one run may take")
	flag.StringVar(&o.profiles, "profiles", "", "a folder for CPU and heap profiles")
	flag.StringVar(&o.baselineDir, "baseline", "", "a folder with an earlier commit's strata and crd/, to run before each size")
	flag.BoolVar(&o.verbose, "v", false, "also list the requests")
	flag.Parse()
	ctrllog.SetLogger(logr.Discard())

	plans, err := choose(*sizes, *heavySizes, *only, o)
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := runAll(slices.Repeat(plans, max(*repeat, 1)), o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runAll(plans []plan, o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	results := map[plan]*result{}
	for _, p := range plans {
		r, err := run(ctx, p, o)
		if err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
		fmt.Print(r.report(p, o.verbose))
		if before := results[p]; before != nil {
			r.handOffs = append(r.handOffs, before.handOffs...)
		}
		results[p] = r
	}
	fmt.Print(compare(results), judge(results))
	return nil
}
