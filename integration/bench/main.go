// Command bench rolls a fleet out on a local cluster, and prints what that took. docs/performance.md has the method.
// It reads /proc, and so runs only on Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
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
	// throughFlux is the Flux backend.
	throughFlux kind = "flux-backend"
	// plainFlux is Flux with dependsOn, and no Strata.
	plainFlux kind = "flux"
)

var kinds = []kind{strata, baseline, crowded, throughFlux, plainFlux}

type options struct {
	seed     uint64
	idle     time.Duration
	timeout  time.Duration
	profiles string
	fluxDir  string
	// baselineDir holds an earlier commit's binary, strata, and its CRDs in crd.
	baselineDir string
	verbose     bool
}

type plan struct {
	kind kind
	apps int
}

func (p plan) String() string { return fmt.Sprintf("%s:%d", p.kind, p.apps) }

func main() {
	o := options{fluxDir: os.Getenv(fluxcd.DirVariable)}
	sizes := flag.String("apps", "30,1020", "the fleets' sizes, each a multiple of 30")
	only := flag.String("runs", "", fmt.Sprintf("exact runs in place of -apps, such as strata:300,flux:30; the kinds are %v", kinds))
	flag.Uint64Var(&o.seed, "seed", 1, "seeds the workloads' delays")
	flag.DurationVar(&o.idle, "idle", 20*time.Second, "how long to watch the idle controller after a rollout")
	flag.DurationVar(&o.timeout, "timeout", time.Hour, "how long one run may take")
	flag.StringVar(&o.profiles, "profiles", "", "a folder for CPU and heap profiles")
	flag.StringVar(&o.baselineDir, "baseline", "", "a folder with an earlier commit's strata and crd/, to run before each size")
	flag.BoolVar(&o.verbose, "v", false, "also list the requests")
	flag.Parse()
	ctrllog.SetLogger(logr.Discard())

	plans, err := choose(*sizes, *only, o)
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := runAll(plans, o); err != nil {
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
		results[p] = r
		fmt.Print(r.report(p, o.verbose))
	}
	fmt.Print(compare(plans, results), judge(results))
	return nil
}

// largestFlux is the largest fleet that plain Flux gets unasked.
const largestFlux = 1020

func choose(sizes, only string, o options) ([]plan, error) {
	var plans []plan
	if only != "" {
		for text := range strings.SplitSeq(only, ",") {
			name, size, _ := strings.Cut(text, ":")
			apps, err := parseSize(size)
			switch k := kind(name); {
			case !slices.Contains(kinds, k):
				return nil, fmt.Errorf("%q is not one of %v", name, kinds)
			case err != nil:
				return nil, err
			case k == plainFlux && o.fluxDir == "":
				return nil, errors.New("plain Flux needs its controllers in $" + fluxcd.DirVariable)
			case k == baseline && o.baselineDir == "":
				return nil, errors.New("the baseline needs -baseline, which make bench BASELINE=COMMIT sets")
			}
			plans = append(plans, plan{kind(name), apps})
		}
		return plans, nil
	}
	for size := range strings.SplitSeq(sizes, ",") {
		apps, err := parseSize(size)
		if err != nil {
			return nil, err
		}
		// The two follow each other, because a machine's speed drifts.
		if o.baselineDir != "" {
			plans = append(plans, plan{baseline, apps})
		}
		plans = append(plans, plan{strata, apps})
		if apps == appsPerCluster {
			plans = append(plans, plan{crowded, apps}, plan{throughFlux, apps})
		}
		if o.fluxDir != "" && apps <= largestFlux {
			plans = append(plans, plan{plainFlux, apps})
		}
	}
	return plans, nil
}

func parseSize(text string) (int, error) {
	apps, err := strconv.Atoi(text)
	if err != nil || apps <= 0 || apps%appsPerCluster != 0 {
		return 0, fmt.Errorf("the number of Apps must be a multiple of %d, not %q", appsPerCluster, text)
	}
	return apps, nil
}
