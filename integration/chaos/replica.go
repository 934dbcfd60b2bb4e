package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/times"
)

// replica is one controller process, with a gateway of its own to the management cluster.
type replica struct {
	name    string
	gateway *gateway

	// mu is held while the process is replaced, and to keep it from being replaced.
	mu         sync.Mutex
	controller *harness.Controller
}

func newReplica(name string, cluster *localcluster.Cluster, g *gateway, s settings) (*replica, error) {
	kubeconfig := filepath.Join(cluster.Dir, name+".kubeconfig")
	if err := os.WriteFile(kubeconfig, g.kubeconfig, 0o600); err != nil {
		return nil, err
	}
	controller, err := harness.NewController(cluster, "--kubeconfig="+kubeconfig, "--backend="+s.backend, "--settle=300ms",
		"--leader-elect=true", "--leader-elect-lease-duration="+s.lease.String(), "--log-level=debug", "--log-format=console")
	if err != nil {
		return nil, err
	}
	r := &replica{name: name, gateway: g, controller: controller}
	return r, r.controller.Launch()
}

// supervise starts the process again whenever it ends, as a kubelet would, until ctx ends.
func (r *replica) supervise(ctx context.Context) error {
	defer r.kill()
	for {
		r.mu.Lock()
		ended := r.controller.Process.Done()
		r.mu.Unlock()
		select {
		case <-ctx.Done():
			return nil
		case <-ended:
		}
		times.Sleep(ctx, 300*time.Millisecond)
		r.mu.Lock()
		err := r.controller.Launch()
		r.mu.Unlock()
		if err != nil {
			return fmt.Errorf("starting %s again: %w", r.name, err)
		}
	}
}

func (r *replica) kill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.controller.Kill()
}

// current returns the controller as it is now: signals to it never reach a later process.
func (r *replica) current() harness.Controller {
	r.mu.Lock()
	defer r.mu.Unlock()
	return *r.controller
}

// terminate asks for a graceful end. The exit status is not judged: the lease may be lost at the same moment.
func (r *replica) terminate() {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.controller.Stop()
}

// leads reports whether the process holds the component's lease.
func (r *replica) leads(ctx context.Context, component string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	metrics, err := r.controller.Metrics(ctx)
	return err == nil && strings.Contains(metrics, `leader_election_master_status{name="strata-`+component+`"} 1`)
}

// goroutines returns the process's stacks, one for each set of goroutines that share one.
func (r *replica) goroutines(ctx context.Context) ([]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	dump, err := r.controller.Profile(ctx, "goroutine?debug=1")
	return strings.Split(dump, "\n\n"), err
}
