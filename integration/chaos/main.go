// Command chaos runs the real controller through installs, upgrades and teardowns while it kills or freezes
// the leader, restarts the API servers, spoils the network and damages what the target runs. After each round it judges
// what reached the target.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"strata.dev/strata/internal/times"
)

type settings struct {
	seed     uint64
	kills    int
	freezes  int
	upgrades int
	faults   int
	damage   int
	restarts bool
	backend  string
	lease    time.Duration
	timeout  time.Duration
	patience time.Duration
	report   string
}

func main() {
	var s settings
	flag.Uint64Var(&s.seed, "seed", 0, "chooses the changes and the faults; 0 picks one")
	flag.IntVar(&s.kills, "kills", 100, "repeat the cycle until a leader has been killed this often in the middle of a round")
	flag.IntVar(&s.freezes, "freezes", 0, "in place of -kills and the other faults, freeze a leader this often")
	flag.IntVar(&s.upgrades, "upgrades", 4, "rounds between a cycle's install and its teardown")
	flag.IntVar(&s.faults, "faults", 12, "the most faults in one round")
	flag.IntVar(&s.damage, "damage", 3, "the most times in one round that workloads, releases or clusters are damaged at a random moment; 0 is no damage at all")
	flag.BoolVar(&s.restarts, "restarts", true, "restart the API servers too, which takes most of the time on a busy machine")
	flag.StringVar(&s.backend, "backend", "helm", "helm or flux")
	flag.DurationVar(&s.lease, "lease", 3*time.Second, "the controllers' lease duration")
	flag.DurationVar(&s.timeout, "timeout", 5*time.Second, "the Apps' timeout, which an attempt waits out if its workload is edited under it")
	flag.DurationVar(&s.patience, "patience", 6*time.Minute, "how long a round may take after its last fault; the longest backoff is 5m")
	flag.StringVar(&s.report, "report", "bin/chaos-report", "the folder for the logs and objects of a run that fails")
	flag.Parse()
	if s.seed == 0 {
		s.seed = rand.Uint64N(1_000_000) + 1
	}
	if s.freezes > 0 {
		s.damage = 0
	}
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	log.SetOutput(os.Stdout)
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s)
	stop()
	if err != nil {
		log.Fatalf("FAILED with seed %d: %v", s.seed, err)
	}
}

func run(ctx context.Context, s settings) error {
	log.Printf("seed %d, backend %s", s.seed, s.backend)
	began := time.Now()
	w := &world{settings: s}
	defer w.close()
	if err := w.start(ctx); err != nil {
		return err
	}
	// Separate streams, so that how many faults fit into a round does not alter the next round's changes.
	changes := rand.New(rand.NewPCG(s.seed, 1))
	faults := newInjector(w, rand.New(rand.NewPCG(s.seed, 2)))
	vandal := newVandal(w, rand.New(rand.NewPCG(s.seed, 3)))
	f, rounds := newFleet(), 0
	for cycle := 1; cycle == 1 || !faults.enough(); cycle++ {
		for i := range s.upgrades + 2 {
			rounds++
			r := f.plan(changes, rounds, i, s)
			// A process that is never killed is the only one that can show a leak.
			r.spareProcesses = rounds%5 == 0 && s.freezes == 0
			if err := w.play(ctx, f, r, faults, vandal); ctx.Err() != nil {
				return fmt.Errorf("interrupted in round %d (%s)", rounds, r.name)
			} else if err != nil {
				w.writeReport(context.WithoutCancel(ctx))
				return fmt.Errorf("round %d (%s): %w\nlogs and objects are in %s", rounds, r.name, err, s.report)
			}
		}
	}
	counts := []string{w.starts.String()}
	for _, kind := range damages {
		counts = append(counts, fmt.Sprintf("%s: %d", kind, vandal.count[kind]))
	}
	for _, name := range slices.Sorted(maps.Keys(faults.count)) {
		counts = append(counts, fmt.Sprintf("%s: %d", name, faults.count[name]))
	}
	log.Printf("PASSED with seed %d: %d rounds in %s\n  %s", s.seed, rounds, time.Since(began).Round(time.Second), strings.Join(counts, "\n  "))
	return nil
}

// retry repeats a call until it succeeds. The API servers are restarted under the run's own clients too.
func retry(ctx context.Context, limit time.Duration, do func(context.Context) error) error {
	deadline := time.Now().Add(limit)
	for {
		attempt, cancel := context.WithTimeout(ctx, 30*time.Second)
		err := do(attempt)
		cancel()
		if err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
		times.Sleep(ctx, 200*time.Millisecond)
	}
}
