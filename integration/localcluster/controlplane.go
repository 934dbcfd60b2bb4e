package localcluster

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"strata.dev/strata/integration/internal/process"
)

const (
	apiServerProgram = "kube-apiserver"
	etcdProgram      = "etcd"
)

// launcher stands between envtest and a program. envtest does not tell the process's ID, which is needed to
// crash the program, and to end it when this process dies. The verb is for a line that sets its environment.
const launcher = `#!/bin/sh
program="$0.real"
[ "$1" = --help ] && exec "$program" --help
echo $$ >"$0.pid"
%s
exec "$program" "$@" >>"$0.log" 2>&1
`

var defaultAPIServerFlags = map[string]string{
	// With no controller manager, the finalizers that the garbage collector and the volume protection add
	// would never be removed, and a deleted Job or claim would stay for ever.
	"enable-garbage-collector":  "false",
	"disable-admission-plugins": "ServiceAccount,StorageObjectInUseProtection",
	// The API server's own Service needs no endpoints, and loopback is not a valid one.
	"advertise-address":        "127.0.0.1",
	"endpoint-reconciler-type": "none",
	"service-cluster-ip-range": "10.0.0.0/16",
	// A chart's webhook or API would otherwise be called at its Service's address, which leads off this machine.
	"enable-aggregator-routing": "true",
}

// controlPlane is envtest's, with its files in one folder and its programs tied to this process.
type controlPlane struct {
	envtest.ControlPlane
	dir           string
	cancelCleanUp func()
}

func newControlPlane(options Options) (*controlPlane, error) {
	dir, err := os.MkdirTemp("", "strata-cluster-")
	if err != nil {
		return nil, fmt.Errorf("making the cluster's folder: %w", err)
	}
	p := &controlPlane{dir: dir}
	if err := p.configure(options); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return p, nil
}

func (p *controlPlane) configure(options Options) (err error) {
	environment := ""
	if options.SpareCPU {
		environment = "export GOGC=400"
	}
	for _, program := range []string{apiServerProgram, etcdProgram} {
		if err := p.installLauncher(program, environment); err != nil {
			return err
		}
	}

	p.Etcd = &envtest.Etcd{Path: p.path(etcdProgram), DataDir: p.path("data"), StartTimeout: startTimeout}
	p.Etcd.Configure().Set("quota-backend-bytes", strconv.Itoa(8<<30))

	server := p.GetAPIServer()
	server.Path, server.CertDir, server.StartTimeout = p.path(apiServerProgram), p.dir, startTimeout
	if err := p.choosePorts(); err != nil {
		return err
	}
	all := maps.Clone(defaultAPIServerFlags)
	all["audit-policy-file"], all["audit-log-path"] = p.path("audit.yaml"), p.path(auditLog)
	if err := os.WriteFile(all["audit-policy-file"], []byte(auditPolicy), 0o600); err != nil {
		return fmt.Errorf("writing the audit policy: %w", err)
	}
	if options.AdmissionPolicies {
		all["feature-gates"], all["runtime-config"] = "MutatingAdmissionPolicy=true", "admissionregistration.k8s.io/v1beta1=true"
	}
	maps.Copy(all, options.APIServerFlags)
	for name, value := range all {
		server.Configure().Set(name, value)
	}

	p.cancelCleanUp, err = process.AtExit(`kill -9 $(cat "$1"/*.pid); sleep 1; rm -rf "$1"`, p.dir)
	return err
}

// choosePorts does not leave it to envtest, whose ports the kernel may give to another socket before the program
// listens, or while it is restarted.
func (p *controlPlane) choosePorts() (err error) {
	var clients, peers, secure string
	for _, address := range []*string{&clients, &peers, &secure} {
		if *address, err = process.FreeAddress(); err != nil {
			return err
		}
	}
	p.Etcd.URL = &url.URL{Scheme: "http", Host: clients}
	p.Etcd.Configure().Set("listen-peer-urls", "http://"+peers)
	serving := &p.GetAPIServer().SecureServing
	serving.Address, serving.Port, err = net.SplitHostPort(secure)
	return err
}

func (p *controlPlane) installLauncher(program, environment string) error {
	target, err := Program(program)
	if err != nil {
		return err
	}
	if err := os.Symlink(target, p.path(program+".real")); err != nil {
		return fmt.Errorf("linking %s: %w", program, err)
	}
	// A fork while the script is open for writing would make running it fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(p.path(program), fmt.Appendf(nil, launcher, environment), 0o700); err != nil {
		return fmt.Errorf("writing the launcher of %s: %w", program, err)
	}
	return nil
}

func (p *controlPlane) path(name string) string { return filepath.Join(p.dir, name) }

func (p *controlPlane) start() error {
	if err := p.Start(); err != nil {
		return fmt.Errorf("starting etcd and kube-apiserver: %w\n%s", err, p.logTails())
	}
	return nil
}

func (p *controlPlane) stop() error {
	p.stopAPIServer()
	if p.kill(etcdProgram) {
		_ = p.Etcd.Stop() // Only awaits the exit, and fails if that has happened already.
	}
	p.cancelCleanUp()
	return os.RemoveAll(p.dir)
}

// stopAPIServer does not ask politely: kube-apiserver would wait a minute for open watches to end.
func (p *controlPlane) stopAPIServer() {
	if p.kill(apiServerProgram) {
		_ = p.GetAPIServer().Stop() // Only awaits the exit, and fails if that has happened already.
	}
}

// kill reports whether the program had been started.
func (p *controlPlane) kill(program string) bool {
	file := p.path(program + ".pid")
	text, err := os.ReadFile(file)
	if err != nil {
		return false
	}
	if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && pid > 0 {
		_ = syscall.Kill(pid, syscall.SIGKILL) // Fails only if the program has ended.
	}
	// The ID may soon be some other process's.
	_ = os.Remove(file)
	return true
}

func (p *controlPlane) logTails() string {
	const limit = 2000
	var tails strings.Builder
	for _, program := range []string{etcdProgram, apiServerProgram} {
		if log, err := os.ReadFile(p.path(program + ".log")); err == nil {
			fmt.Fprintf(&tails, "--- end of %s's log\n%s\n", program, log[max(0, len(log)-limit):])
		}
	}
	return tails.String()
}

// Program returns the path of a program that tests need, such as kubectl, helm or kustomize. It looks in
// $KUBEBUILDER_ASSETS, then where the Makefile installs programs, then on the PATH.
func Program(name string) (string, error) {
	var candidates []string
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		candidates = append(candidates, filepath.Join(assets, name))
	}
	if root, err := RepositoryRoot(); err == nil {
		candidates = append(candidates, filepath.Join(root, "bin", "tools", name))
	}
	for _, candidate := range append(candidates, name) {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("%s was not found in $KUBEBUILDER_ASSETS, bin/tools or the PATH: run `make tools`", name)
}
