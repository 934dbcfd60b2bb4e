// Package harness runs the real strata binary against the local cluster.
//
// Binary and Controller serve anything that needs the controller as a process. Suite and Scenario add what
// tests need to run side by side, on every backend, and to judge the outcome by what reached the target.
package harness

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/localcluster"
)

const (
	// StrataNamespace is the controller's --namespace.
	StrataNamespace = "strata-system"
	// Settle is the --settle of the scenarios' controllers.
	Settle = 500 * time.Millisecond
	// Patience is how long anything that should happen may take. It is long because tests share few cores.
	Patience = 2 * time.Minute
	// Quiet is how long a scenario watches for what should not happen.
	Quiet = 3 * Settle
	// Nodes is the number of ready Nodes in a Suite's clusters.
	Nodes = 3

	// BackendsVariable is the environment variable that limits a Suite to some backends, such as "helm".
	BackendsVariable = "STRATA_TEST_BACKENDS"

	pollInterval = 200 * time.Millisecond
	// glanceInterval is for waits that look at this process's memory, and mostly ask the API server nothing.
	glanceInterval = 20 * time.Millisecond
	// parallelism replaces go test's default, the number of cores: scenarios mostly wait.
	parallelism = 12
)

// Backend is a way of delivering releases that scenarios run against.
type Backend struct {
	Name appv1.Backend
	// Install puts what the backend needs on a cluster that will hold Apps. It may be nil.
	Install func(*localcluster.Cluster) (stop func(), err error)
}

// Helm is the built-in backend.
var Helm = Backend{Name: appv1.BackendHelm}

// Suite is what the scenarios of one test package share: two clusters, each started when first needed. One
// controller serves all Apps of the first. On the second, scenarios run controllers of their own, each confined
// to its namespaces. To a scenario on either, the other is a second API server.
type Suite struct {
	backends []Backend
	clusters [2]func() (*site, error)
	shared   func() (*Controller, error)
	count    atomic.Int32

	mu       sync.Mutex
	cleanups []func() error
}

// site is one of a Suite's clusters.
type site struct {
	*localcluster.Cluster
	changes *changes
}

// NewSuite returns a Suite for the backends. Keep it in a package variable and call Main from TestMain.
func NewSuite(backends ...Backend) *Suite {
	s := &Suite{}
	for _, backend := range backends {
		if only := os.Getenv(BackendsVariable); only == "" || slices.Contains(strings.Split(only, ","), string(backend.Name)) {
			s.backends = append(s.backends, backend)
		}
	}
	s.clusters[0], s.clusters[1] = sync.OnceValues(s.startCluster), sync.OnceValues(s.startCluster)
	s.shared = sync.OnceValues(s.startSharedController)
	return s
}

// Main runs the tests and stops all that was started for them.
func (s *Suite) Main(m *testing.M) {
	log.SetLogger(logr.Discard())
	flag.Parse()
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == "test.parallel" })
	var err error
	if !given {
		err = flag.Set("test.parallel", strconv.Itoa(parallelism))
	}

	code := m.Run()
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = errors.Join(err, cleanup())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

// Option changes how a scenario is run.
type Option func(*settings)

type settings struct {
	only       appv1.Backend
	own, alone bool
	flags      []string
}

// Only runs the scenario on one backend.
func Only(backend appv1.Backend) Option { return func(s *settings) { s.only = backend } }

// OwnController gives the scenario a controller that it may stop and kill, with these flags of the form
// --name=value. It watches only the scenario's Namespace and TenantNamespace, and is running when the scenario begins.
func OwnController(flags ...string) Option {
	return func(s *settings) { s.own, s.flags = true, flags }
}

// OwnCluster is OwnController on a cluster that no other scenario shares. Policies have no namespace, so on a shared one
// any scenario's controller may be the one to report on them, and be killed halfway.
func OwnCluster() Option { return func(s *settings) { s.own, s.alone = true, true } }

// Run runs the scenario once for each backend, in parallel with all others. It calls t.Parallel.
func (s *Suite) Run(t *testing.T, scenario func(*Scenario), options ...Option) {
	t.Helper()
	t.Parallel()
	var chosen settings
	for _, option := range options {
		option(&chosen)
	}
	for _, backend := range s.backends {
		if chosen.only == "" || chosen.only == backend.Name {
			t.Run(string(backend.Name), func(t *testing.T) {
				t.Parallel()
				scenario(s.newScenario(t, backend.Name, chosen))
			})
		}
	}
}

func (s *Suite) atEnd(cleanup func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *Suite) startCluster() (*site, error) {
	cluster, err := localcluster.Start(localcluster.Options{Nodes: Nodes, SpareCPU: true, AdmissionPolicies: true})
	if err != nil {
		return nil, err
	}
	s.atEnd(cluster.Stop)
	for _, backend := range s.backends {
		if backend.Install == nil {
			continue
		}
		stop, err := backend.Install(cluster)
		if err != nil {
			return nil, fmt.Errorf("installing the backend %s: %w", backend.Name, err)
		}
		s.atEnd(func() error { stop(); return nil })
	}
	changes, stop, err := watchChanges(cluster)
	if err != nil {
		return nil, err
	}
	s.atEnd(func() error { stop(); return nil })
	return &site{cluster, changes}, cluster.CreateNamespace(context.Background(), StrataNamespace)
}

func (s *Suite) startSharedController() (*Controller, error) {
	cluster, err := s.clusters[0]()
	if err != nil {
		return nil, err
	}
	controller, err := NewController(cluster.Cluster, scenarioFlags...)
	if err != nil {
		return nil, err
	}
	if err := controller.Start(context.Background()); err != nil {
		return nil, err
	}
	s.atEnd(func() error {
		err := controller.Stop()
		if crash := controller.crash(); crash != "" {
			return fmt.Errorf("the shared controller crashed: %s", crash)
		}
		return err
	})
	return controller, nil
}

var scenarioFlags = []string{"--settle=" + Settle.String(), "--trusted-namespaces=" + StrataNamespace + ",org-*"}
