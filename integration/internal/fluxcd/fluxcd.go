// Package fluxcd puts Flux on a local cluster: its real CRDs, and either its real controllers or a stand-in.
//
// The stand-in runs real Helm, and writes statuses in the order and the pieces that the real controllers do, with
// the states in between that mislead a reader. It plays only the fields that Strata and the scenarios set. It behaves like
// helm-controller with the feature gates in Gates, but learns of readiness at once rather than every 5 s.
package fluxcd

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/internal/process"
	"strata.dev/strata/integration/localcluster"
)

const (
	// DirVariable is the environment variable that names a folder with helm-controller and source-controller.
	DirVariable = "FLUX_DIR"
	// Gates are the feature gates that Strata wants of helm-controller.
	Gates = "CancelHealthCheckOnNewRevision=true,ExternalArtifact=true"

	workers = 100
)

// Backend runs a suite's scenarios through Flux.
var Backend = harness.Backend{Name: appv1.BackendFlux, Install: Install}

// Install installs Flux's CRDs and starts its controllers.
func Install(cluster *localcluster.Cluster) (stop func(), err error) {
	if err := InstallCRDs(cluster); err != nil {
		return nil, err
	}
	return Start(cluster)
}

// Start starts the real controllers if DirVariable is set, and otherwise the stand-in. The CRDs must be served.
func Start(cluster *localcluster.Cluster) (stop func(), err error) {
	dir := os.Getenv(DirVariable)
	if dir == "" {
		return startStandIn(cluster)
	}
	helm, source, err := StartReal(cluster, dir, fmt.Sprintf("--concurrent=%d", workers), "--feature-gates="+Gates)
	return func() { helm.Kill(); source.Kill() }, err
}

// StartReal runs source-controller and helm-controller from the folder, on loopback, the latter with the flags.
// Their logs are in the cluster's Dir.
func StartReal(cluster *localcluster.Cluster, dir string, helmFlags ...string) (helm, source *process.Process, err error) {
	storage, err := os.MkdirTemp(cluster.Dir, "artifacts-")
	if err != nil {
		return nil, nil, fmt.Errorf("making source-controller's storage: %w", err)
	}
	address, err := process.FreeAddress()
	if err != nil {
		return nil, nil, err
	}
	source, err = startController(cluster, filepath.Join(dir, "source-controller"),
		"--storage-path="+storage, "--storage-addr="+address, "--storage-adv-addr="+address, "--concurrent=10")
	if err != nil {
		return nil, nil, err
	}
	if helm, err = startController(cluster, filepath.Join(dir, "helm-controller"), helmFlags...); err != nil {
		source.Kill()
	}
	return helm, source, err
}

// startController runs one of Flux's binaries as the cluster's administrator, with neither metrics nor probes.
func startController(cluster *localcluster.Cluster, binary string, flags ...string) (*process.Process, error) {
	log, err := os.Create(filepath.Join(cluster.Dir, filepath.Base(binary)+".log"))
	if err != nil {
		return nil, fmt.Errorf("creating the log of %s: %w", binary, err)
	}
	cmd := exec.Command(binary, append(flags, "--metrics-addr=0", "--health-addr=0")...) //nolint:noctx // It runs until it is killed.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+cluster.KubeconfigPath, "HOME="+cluster.Dir, "TMPDIR="+cluster.Dir)
	cmd.Stdout, cmd.Stderr = log, log
	started, err := process.Start(cmd)
	return started, errors.Join(err, log.Close())
}
