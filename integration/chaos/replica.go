package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/internal/process"
	"strata.dev/strata/integration/localcluster"
)

// replica is one controller process, with a gateway of its own to the management cluster.
type replica struct {
	name    string
	gateway *gateway

	// mu is held while the process is replaced, and to keep it from being replaced.
	mu           sync.Mutex
	controller   *harness.Controller
	pprofAddress string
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
	return r, r.launch()
}

func (r *replica) launch() (err error) {
	if r.pprofAddress, err = process.FreeAddress(); err != nil {
		return err
	}
	r.controller.SetFlags("--pprof-bind-address=" + r.pprofAddress)
	return r.controller.Launch()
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
		pause(ctx, 300*time.Millisecond)
		r.mu.Lock()
		err := r.launch()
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
	address := r.pprofAddress
	r.mu.Unlock()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/debug/pprof/goroutine?debug=1", http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("asking %s for its goroutines: %w", r.name, err)
	}
	defer func() { _ = response.Body.Close() }()
	dump, err := io.ReadAll(response.Body)
	return strings.Split(string(dump), "\n\n"), err
}
