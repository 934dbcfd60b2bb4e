// Command demo starts the local cluster and the real controller, brings up examples/bootstrap, and upgrades examples/fleet.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"strata.dev/strata/integration/internal/bootstrap"
	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/internal/process"
	"strata.dev/strata/integration/localcluster"
)

const timeout = 5 * time.Minute

type demo struct {
	keep, policies bool

	cluster    *localcluster.Cluster
	controller *harness.Controller
}

func main() {
	var d demo
	flag.BoolVar(&d.keep, "keep", false, "serve the dashboard, print a kubeconfig and keep running until Ctrl-C")
	flag.BoolVar(&d.policies, "policies", true, "apply the policies; without them everything starts at once")
	flag.Parse()
	log.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := d.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func (d *demo) run(ctx context.Context) (err error) {
	step("Starting etcd and kube-apiserver")
	if d.cluster, err = localcluster.Start(localcluster.Options{Nodes: 3}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.cluster.Stop()) }()

	step("Starting strata controller")
	if d.controller, err = harness.NewController(d.cluster); err != nil {
		return err
	}
	if err := d.cluster.CreateNamespace(ctx, harness.StrataNamespace); err != nil {
		return err
	}
	if err := d.controller.Start(ctx); err != nil {
		return err
	}
	defer d.controller.Kill()

	var dashboard string
	if d.keep {
		var server *process.Process
		if server, dashboard, err = d.serveDashboard(); err != nil {
			return err
		}
		defer server.Kill()
		step("The dashboard is at " + dashboard)
	}

	step("Applying examples/bootstrap, customers' Apps first")
	began := time.Now()
	example, err := bootstrap.Apply(ctx, d.cluster, bootstrap.Options{WithoutPolicies: !d.policies})
	if err != nil {
		return err
	}
	defer example.Close()

	if d.policies {
		step("Applying examples/fleet: an AppSet, and the kubeconfigs of three clusters")
		if err = d.applyFleet(ctx, example); err == nil {
			err = d.showRollout(ctx, example, began)
		}
		if err == nil {
			err = d.showPromotion(ctx)
		}
	} else {
		err = d.showFailure(ctx)
	}
	if d.keep && ctx.Err() == nil {
		if err != nil {
			fmt.Println(err)
		}
		d.invite(dashboard)
		<-ctx.Done()
		return nil
	}
	return err
}

// strata prepares a command of the binary that prints to the terminal.
func (d *demo) strata(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, d.controller.Binary, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+d.cluster.KubeconfigPath)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	// The live view has the terminal to restore.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

func (d *demo) serveDashboard() (*process.Process, string, error) {
	address, err := process.FreeAddress()
	if err != nil {
		return nil, "", err
	}
	cmd := d.strata(context.Background(), "dashboard", "--listen="+address)
	cmd.Stdout = nil
	server, err := process.Start(cmd)
	return server, "http://" + address, err
}

func (d *demo) invite(dashboard string) {
	step("Still running; Ctrl-C ends it. In another terminal, in this folder:")
	fmt.Printf(`
    export KUBECONFIG=%s PATH="$PWD/bin:$PWD/bin/tools:$PATH"
    strata status -A
    strata versions -n org-fleet
    kubectl get apps,appsets -A

  Change a core App and a customer's at once, and see which goes first:

    kubectl patch app demo-coredns -n org-acme --type=merge -p '{"spec":{"values":{"startup":"20s"}}}'
    kubectl patch app demo-blog -n org-acme --type=merge -p '{"spec":{"values":{"replicas":2}}}'
    strata why demo-blog -n org-acme

  Dashboard:        %s
  Controller's log: %s
`, d.cluster.KubeconfigPath, dashboard, d.controller.LogPath)
}

func step(text string) { fmt.Println("==>", text) }
