package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"

	"strata.dev/strata/integration/internal/process"
)

const (
	// loopVariable makes the benchmark the loop over Helm's SDK, and names the folder of its files.
	loopVariable = "STRATA_BENCH_HELM_LOOP"
	// loopInstalls is how many installs the loop has under way.
	loopInstalls = 4
)

// helmLoop installs the releases that a line of its input names, prints a line, and stays to be measured. It waits for
// hooks, and for nothing else.
func helmLoop(dir string) error {
	archive, err := os.ReadFile(filepath.Join(dir, "chart.tgz"))
	if err != nil {
		return err
	}
	input := bufio.NewReader(os.Stdin)
	names, err := input.ReadString('\n')
	if err != nil {
		return err
	}
	var installs errgroup.Group
	installs.SetLimit(loopInstalls)
	for name := range strings.FieldsSeq(names) {
		installs.Go(func() error {
			cluster := genericclioptions.NewConfigFlags(true).WithDiscoveryQPS(-1).WithWrapConfigFn(func(c *rest.Config) *rest.Config {
				c.QPS = -1
				return c
			})
			cluster.Namespace, cluster.CacheDir = new(releaseNamespace), new(filepath.Join(dir, "cache"))
			config := action.NewConfiguration()
			chart, err := loader.LoadArchive(bytes.NewReader(archive))
			if err := errors.Join(err, config.Init(cluster, releaseNamespace, "secret")); err != nil {
				return err
			}
			install := action.NewInstall(config)
			install.ReleaseName, install.Namespace, install.WaitStrategy, install.Timeout = name, releaseNamespace, kube.HookOnlyStrategy, time.Hour
			_, err = install.Run(chart, nil)
			return err
		})
	}
	fmt.Println(installs.Wait())
	_, err = io.Copy(io.Discard, input)
	return err
}

// startHelmLoop returns the function that has the loop install the fleet.
func (b *bench) startHelmLoop() (install func(context.Context) error, _ error) {
	self, err := os.Executable()
	if err := errors.Join(err, os.WriteFile(filepath.Join(b.cluster.Dir, "chart.tgz"), b.chart.Archive(), 0o600)); err != nil {
		return nil, err
	}
	cmd := exec.Command(self) //nolint:noctx // It runs until it is killed.
	cmd.Env = append(os.Environ(), loopVariable+"="+b.cluster.Dir, "KUBECONFIG="+b.cluster.KubeconfigPath)
	in, inErr := cmd.StdinPipe()
	out, err := cmd.StdoutPipe()
	if err := errors.Join(inErr, err); err != nil {
		return nil, err
	}
	loop, err := process.Start(cmd)
	if err != nil {
		return nil, err
	}
	b.stops, b.controllers = append(b.stops, loop.Kill), append(b.controllers, program{name: "Helm's SDK", pid: loop.PID()})
	return func(ctx context.Context) error {
		defer context.AfterFunc(ctx, loop.Kill)()
		var names string
		for _, a := range b.fleet.apps() {
			names += a.name + " "
		}
		if _, err := fmt.Fprintln(in, names); err != nil {
			return err
		}
		if answer, err := bufio.NewReader(out).ReadString('\n'); answer != "<nil>\n" {
			return errors.Join(fmt.Errorf("the loop over Helm's SDK has failed: %s", answer), err)
		}
		return nil
	}, nil
}
