package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/localcluster"
)

// What every scenario starts with.
const (
	// CatalogName is the Catalog, in the scenario's namespace, that leads to its Repository.
	CatalogName = "apps"
	// ChartName is a localcluster.WorkloadChart, published as 1.0.0, 1.1.0 and 2.0.0.
	ChartName = "workload"
)

// Scenario is one test's share of a Suite. Its methods fail the test rather than return errors.
//
// Its objects are left in place at the end: removing them would cost as much again, and nothing else sees them.
type Scenario struct {
	// WithT's Eventually waits for Patience, and its Consistently watches for Quiet.
	*gomega.WithT
	// Target is the first target cluster. It is named ID, and its kubeconfig leads back to Management.
	*Target

	T       *testing.T
	Backend appv1.Backend
	// ID is unique in the Suite. Cluster-scoped objects should have it in their names.
	ID string
	// Namespace is trusted, and holds the Apps. TenantNamespace is not trusted, and exists once Tenant is called.
	Namespace, TenantNamespace string
	// Management is the cluster that holds the Apps, and Client its administrator.
	Management *localcluster.Cluster
	Client     client.Client
	Repository *localcluster.Repository
	// Controller is shared with other scenarios, and must be left running, unless OwnController was given.
	Controller *Controller

	suite   *Suite
	own     bool
	changes *changes
	targets []*Target
}

func (s *Suite) newScenario(t *testing.T, backend appv1.Backend, chosen settings) *Scenario {
	id := fmt.Sprintf("s%04d", s.count.Add(1))
	sc := &Scenario{
		WithT: gomega.NewWithT(t), T: t, Backend: backend, ID: id,
		Namespace: "org-" + id, TenantNamespace: "tenant-" + id,
		suite: s, own: chosen.own,
	}
	sc.SetDefaultEventuallyTimeout(Patience)
	sc.SetDefaultEventuallyPollingInterval(pollInterval)
	sc.SetDefaultConsistentlyDuration(Quiet)
	sc.SetDefaultConsistentlyPollingInterval(pollInterval)

	var home *site
	var err error
	if chosen.alone {
		home, err = s.startCluster()
		sc.Must(err)
	} else {
		home = sc.site(chosen.own)
	}
	sc.Management, sc.Client, sc.changes = home.Cluster, home.Client, home.changes
	sc.Must(sc.Management.CreateNamespace(sc.Context(), sc.Namespace))
	// Each admission lists every policy and AppSet, so those left behind would slow all later scenarios.
	t.Cleanup(func() {
		for _, kind := range []client.Object{&priorityv1.AppPriority{}, &priorityv1.AppSet{}} {
			sc.Must(client.IgnoreNotFound(sc.Client.DeleteAllOf(context.Background(), kind, client.MatchingLabels(sc.policyLabels()))))
		}
	})
	if chosen.own {
		sc.Controller = sc.StartController(chosen.flags...)
	} else {
		sc.Controller, err = s.shared()
		sc.Must(err)
	}
	t.Cleanup(sc.report)

	sc.Repository = sc.NewRepository(
		localcluster.WorkloadChart(ChartName, "1.0.0"),
		localcluster.WorkloadChart(ChartName, "1.1.0"),
		localcluster.WorkloadChart(ChartName, "2.0.0"),
	)
	sc.Create(sc.Catalog(CatalogName, sc.Repository.URL))
	sc.Target = sc.NewTarget("", sc.Management)
	return sc
}

func (s *Scenario) site(second bool) *site {
	start := s.suite.clusters[0]
	if second {
		start = s.suite.clusters[1]
	}
	cluster, err := start()
	s.Must(err)
	return cluster
}

// Context ends with the test.
func (s *Scenario) Context() context.Context { return s.T.Context() }

// Must fails the test if there is an error.
func (s *Scenario) Must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// SecondCluster returns an API server other than Management.
func (s *Scenario) SecondCluster() *localcluster.Cluster { return s.site(!s.own).Cluster }

// Tenant creates TenantNamespace and returns its name.
func (s *Scenario) Tenant() string {
	s.T.Helper()
	s.Must(s.Management.CreateNamespace(s.Context(), s.TenantNamespace))
	return s.TenantNamespace
}

// NewRepository serves charts until the Suite ends, so that the Apps left behind stay idle.
func (s *Scenario) NewRepository(charts ...localcluster.Chart) *localcluster.Repository {
	repository := localcluster.NewRepository(charts...)
	s.suite.atEnd(func() error { repository.Close(); return nil })
	return repository
}

// StartController starts one more controller for a scenario that has OwnController. It is killed at the end.
func (s *Scenario) StartController(flags ...string) *Controller {
	s.T.Helper()
	s.Expect(s.own).To(gomega.BeTrue(), "the scenario needs the option OwnController")
	config, err := s.Management.AuditedConfig(s.ID)
	s.Must(err)
	kubeconfig, err := s.Management.WriteKubeconfig(config)
	s.Must(err)
	controller, err := NewController(s.Management, scenarioFlags...)
	s.Must(err)
	// Its own --namespace keeps it clear of other scenarios' leases and in-cluster Apps.
	controller.SetFlags("--kubeconfig="+kubeconfig, "--backend="+string(s.Backend), "--namespace="+s.Namespace,
		"--watch-namespaces="+s.Namespace+","+s.TenantNamespace)
	controller.SetFlags(flags...)
	s.T.Cleanup(func() {
		controller.Kill()
		if crash := controller.crash(); crash != "" {
			s.T.Errorf("the controller crashed: %s", crash)
		} else if s.T.Failed() {
			s.T.Logf("the controller's log:\n%s", logTail(controller.Log(), ""))
		}
	})
	s.Must(controller.Start(s.Context()))
	return controller
}

// CrashController kills the scenario's own controller with SIGKILL, calls meanwhile, and starts it again.
func (s *Scenario) CrashController(meanwhile ...func()) {
	s.T.Helper()
	s.Expect(s.own).To(gomega.BeTrue(), "the scenario needs the option OwnController")
	s.Controller.Kill()
	for _, do := range meanwhile {
		do()
	}
	s.Must(s.Controller.Start(s.Context()))
}

// Writes returns the write requests that Management has had from the scenario's own controllers, and through
// its targets' kubeconfigs.
func (s *Scenario) Writes() []localcluster.Request {
	s.T.Helper()
	s.Expect(s.own).To(gomega.BeTrue(), "the scenario needs the option OwnController")
	requests, err := s.Management.Requests(s.ID)
	s.Must(err)
	var writes []localcluster.Request
	for _, request := range requests {
		// Policies have no namespace, so every controller reports on those of other scenarios, with events in default.
		foreign := strings.Contains(request.URI, "/namespaces/default/events") ||
			strings.Contains(request.URI, "/apppriorities/") && !strings.Contains(request.URI, "/"+s.LayerName(""))
		if request.IsWrite() && !foreign {
			writes = append(writes, request)
		}
	}
	return writes
}

// Create creates the objects on Management, in order.
func (s *Scenario) Create(objects ...client.Object) {
	s.T.Helper()
	for _, object := range objects {
		s.Must(s.Client.Create(s.Context(), object))
	}
}

// Remove deletes the objects from Management, in order.
func (s *Scenario) Remove(objects ...client.Object) {
	s.T.Helper()
	for _, object := range objects {
		s.Must(s.Client.Delete(s.Context(), object))
	}
}

// Update reads the object again, calls change, which is to modify it, and writes it.
func (s *Scenario) Update(object client.Object, change func()) {
	s.T.Helper()
	s.Must(s.TryUpdate(object, change))
}

// TryUpdate is Update for a change that the API server may refuse.
func (s *Scenario) TryUpdate(object client.Object, change func()) error {
	if err := s.Client.Get(s.Context(), client.ObjectKeyFromObject(object), object); err != nil {
		return err
	}
	before, _ := object.DeepCopyObject().(client.Object)
	change()
	// A patch does not collide with the controller's writes to the status.
	return s.Client.Patch(s.Context(), object, client.MergeFrom(before))
}

// Strata runs a command of the strata binary as Management's administrator, with -n Namespace.
func (s *Scenario) Strata(args ...string) Result {
	s.T.Helper()
	path, err := Binary()
	s.Must(err)
	return s.run(path, s.Management, append([]string{"-n", s.Namespace}, args...))
}

// Kubectl runs kubectl as Management's administrator, with -n Namespace.
func (s *Scenario) Kubectl(args ...string) Result {
	s.T.Helper()
	path, err := localcluster.Program("kubectl")
	s.Must(err)
	return s.run(path, s.Management, append([]string{"-n", s.Namespace}, args...))
}

func (s *Scenario) run(program string, cluster *localcluster.Cluster, args []string) Result {
	s.T.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), Patience)
	defer cancel()
	home := s.T.TempDir()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+cluster.KubeconfigPath, "KUBECACHEDIR="+filepath.Join(home, "kube"),
		"HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home)
	result, err := Run(cmd)
	s.Must(err)
	return result
}
