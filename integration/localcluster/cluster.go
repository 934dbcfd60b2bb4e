// Package localcluster is the cluster that the tests, the benchmarks and the demo share: a real kube-apiserver
// and etcd, a simulator in place of nodes, a recorder of what reaches the cluster, and chart repositories.
//
// No controller manager runs. Deleting an owner deletes nothing else, a deleted namespace stays Terminating
// with all that it holds, namespaces get no default service account, and ClusterRoles are not aggregated.
package localcluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"strata.dev/strata/internal/kube"
)

// startTimeout is generous because test packages start their API servers side by side on few cores.
const startTimeout = 3 * time.Minute

// Options say what a cluster starts with. The zero value gives Strata's CRDs, the simulator and the recorder.
type Options struct {
	// Bare leaves out Strata's CRDs, as on a target cluster or before Strata is installed.
	Bare bool
	// CRDs and CRDPaths, which name files or folders, are installed too.
	CRDs     []*apiextensionsv1.CustomResourceDefinition
	CRDPaths []string
	// Nodes is the number of ready Nodes.
	Nodes int
	// AdmissionPolicies has MutatingAdmissionPolicies served, as they are by default from Kubernetes 1.36.
	AdmissionPolicies bool
	// APIServerFlags are set on kube-apiserver, by name without the dashes.
	APIServerFlags map[string]string
	// SpareCPU has kube-apiserver and etcd collect garbage less often, for about twice the memory.
	// It is not for benchmarks, whose figures should be those of a stock server.
	SpareCPU bool
}

// Cluster is a running kube-apiserver, with RBAC on, and its etcd.
type Cluster struct {
	// Config, Client and Clientset act as an administrator, with no cache and no rate limit.
	// Client.Scheme() is the cluster's own, so further types may be added to it before it is used.
	Config    *rest.Config
	Client    client.WithWatch
	Clientset kubernetes.Interface
	// Kubeconfig is the administrator's, and KubeconfigPath a file that holds it.
	Kubeconfig     []byte
	KubeconfigPath string
	// Dir is removed when the cluster stops. It holds kube-apiserver.log and etcd.log.
	Dir string

	Simulator *Simulator
	Recorder  *Recorder

	plane        *controlPlane
	stopWatching func()
}

// Start starts a cluster. It ends with Stop, or with this process. Call it again for a second one.
func Start(options Options) (*Cluster, error) {
	plane, err := newControlPlane(options)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: plane.dir, plane: plane, stopWatching: func() {}}
	if err := c.start(options); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(options Options) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*startTimeout)
	defer cancel()

	if err := c.plane.start(); err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}
	if err := c.awaitReady(ctx); err != nil {
		return err
	}
	if err := c.installCRDs(options); err != nil {
		return err
	}
	for i := range options.Nodes {
		if err := c.AddNode(ctx, fmt.Sprintf("node-%d", i+1), true); err != nil {
			return err
		}
	}
	return c.watch(ctx)
}

func (c *Cluster) connect() (err error) {
	if c.Config, err = c.UserConfig("admin", "system:masters"); err != nil {
		return err
	}
	if c.Kubeconfig, err = Kubeconfig(c.Config); err != nil {
		return err
	}
	if c.KubeconfigPath, err = c.WriteKubeconfig(c.Config); err != nil {
		return err
	}
	if c.Clientset, err = kubernetes.NewForConfig(c.Config); err != nil {
		return fmt.Errorf("making a clientset: %w", err)
	}
	if c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: NewScheme()}); err != nil {
		return fmt.Errorf("making a client: %w", err)
	}
	return nil
}

// awaitReady waits for more than envtest does: for the default roles and the system namespaces.
func (c *Cluster) awaitReady(ctx context.Context) error {
	err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		for _, path := range []string{"/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system"} {
			var code int
			if c.Clientset.Discovery().RESTClient().Get().AbsPath(path).Do(ctx).StatusCode(&code); code != http.StatusOK {
				return false, nil
			}
		}
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the API server: %w\n%s", err, c.plane.logTails())
	}
	return nil
}

func (c *Cluster) installCRDs(options Options) error {
	install := envtest.CRDInstallOptions{
		CRDs:               options.CRDs,
		Paths:              options.CRDPaths,
		ErrorIfPathMissing: true,
		MaxTime:            startTimeout,
	}
	if !options.Bare {
		root, err := RepositoryRoot()
		if err != nil {
			return err
		}
		install.Paths = append([]string{filepath.Join(root, "config", "crd")}, install.Paths...)
	}
	if _, err := envtest.InstallCRDs(c.Config, install); err != nil {
		return fmt.Errorf("installing CRDs: %w", err)
	}
	return nil
}

// Stop ends the cluster and removes its files.
func (c *Cluster) Stop() error {
	c.stopWatching()
	return c.plane.stop()
}

// StopAPIServer kills kube-apiserver. etcd keeps running.
func (c *Cluster) StopAPIServer() {
	c.stopWatching()
	c.plane.stopAPIServer()
}

// StartAPIServer starts kube-apiserver again, at the same address and with the same certificates.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	if err := c.plane.GetAPIServer().Start(); err != nil {
		return fmt.Errorf("starting kube-apiserver: %w\n%s", err, c.plane.logTails())
	}
	if err := c.awaitReady(ctx); err != nil {
		return err
	}
	return c.watch(ctx)
}

// RestartAPIServer kills kube-apiserver and waits until a new one is ready.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.StopAPIServer()
	return c.StartAPIServer(ctx)
}

// NewScheme returns a scheme with Kubernetes' own kinds, CRDs, and Strata's and Flux's kinds.
func NewScheme() *runtime.Scheme {
	scheme := kube.Scheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(scheme))
	return scheme
}

// RepositoryRoot returns the nearest folder, from the working directory upwards, that holds a go.mod.
func RepositoryRoot() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("finding the repository: %w", err)
	}
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("no go.mod in or above %s: run this inside Strata's repository", start)
}
