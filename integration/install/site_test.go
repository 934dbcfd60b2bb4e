package install

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// site is a cluster of a test's own, which starts without Strata's CRDs.
type site struct {
	*WithT
	*localcluster.Cluster
	t *testing.T
	// binary stands in for the image.
	binary string
	// repository serves the charts of every rollout.
	repository *localcluster.Repository
}

func newSite(t *testing.T, options localcluster.Options) *site {
	t.Helper()
	s := &site{WithT: NewWithT(t), t: t}
	s.SetDefaultEventuallyTimeout(harness.Patience)
	s.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	options.Bare, options.Nodes, options.SpareCPU = true, 1, true
	var err error
	s.Cluster, err = localcluster.Start(options)
	s.must(err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("what reached the cluster:\n%s", s.Recorder.Events(""))
		}
		s.Expect(s.Stop()).To(Succeed())
	})
	s.repository = localcluster.NewRepository(localcluster.WorkloadChart("workload", "1.0.0"), localcluster.WorkloadChart("workload", "2.0.0"))
	t.Cleanup(s.repository.Close)
	s.binary, err = harness.Binary()
	s.must(err)
	return s
}

// in returns the same cluster for a subtest.
func (s *site) in(t *testing.T) *site {
	sub := *s
	sub.t, sub.WithT = t, NewWithT(t)
	sub.DurationBundle = s.DurationBundle
	return &sub
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) create(objects ...client.Object) {
	s.t.Helper()
	for _, object := range objects {
		s.must(s.Client.Create(s.t.Context(), object))
	}
}

func (s *site) kubectl(args ...string) string {
	s.t.Helper()
	return mustExecute(s.t, command{program: tool(s.t, "kubectl"), args: args, kubeconfig: s.KubeconfigPath})
}

func (s *site) apply(manifest string) {
	s.t.Helper()
	mustExecute(s.t, command{program: tool(s.t, "kubectl"), args: []string{"apply", "-f", "-"}, stdin: manifest, kubeconfig: s.KubeconfigPath})
}

// helm runs a command on Strata's own release. The values are YAML.
func (s *site) helm(values string, args ...string) string {
	s.t.Helper()
	args = append(args, "--namespace", home)
	if values != "" {
		args = append(args, "--values", "-")
	}
	return mustExecute(s.t, command{program: tool(s.t, "helm"), args: args, stdin: values, kubeconfig: s.KubeconfigPath})
}

// install installs the chart, with a short settle window and short delays.
func (s *site) install(values string) {
	s.t.Helper()
	s.helm(values, "install", "strata", inRepository(s.t, chartDir), "--create-namespace", "--set", "settle="+harness.Settle.String(),
		"--set", "policies.overrides.core.stabilisationDelay=500ms,policies.overrides.defaults.stabilisationDelay=0s")
}

func (s *site) kubeconfig(config *rest.Config, err error) string {
	s.t.Helper()
	s.must(err)
	path, err := s.WriteKubeconfig(config)
	s.must(err)
	return path
}

func (s *site) deployments() []appsv1.Deployment {
	s.t.Helper()
	var list appsv1.DeploymentList
	s.must(s.Client.List(s.t.Context(), &list, client.InNamespace(home), client.MatchingLabels{"app.kubernetes.io/name": "strata"}))
	return list.Items
}

// pods are the running controllers, by the name of their Deployment.
type pods map[string][]*harness.Controller

// run does the kubelet's work for the controllers that are installed. Only their ports are changed.
func (s *site) run() pods {
	s.t.Helper()
	running := pods{}
	for _, deployment := range s.deployments() {
		if deployment.Spec.Template.Spec.Containers[0].Args[0] != "controller" {
			continue
		}
		for range *deployment.Spec.Replicas {
			controller := s.container(&deployment)
			s.t.Cleanup(func() { s.reap(deployment.Name, controller) })
			s.must(controller.Start(s.t.Context()))
			running[deployment.Name] = append(running[deployment.Name], controller)
		}
	}
	s.Expect(running).NotTo(BeEmpty())
	return running
}

// container prepares a Deployment's process, in an empty folder and with no rights but its service account's.
func (s *site) container(deployment *appsv1.Deployment) *harness.Controller {
	s.t.Helper()
	pod := deployment.Spec.Template.Spec
	// Reading it first shows that it was installed: ServiceAccountConfig would create it.
	_, err := s.Clientset.CoreV1().ServiceAccounts(home).Get(s.t.Context(), pod.ServiceAccountName, metav1.GetOptions{})
	s.must(err)
	dir := s.t.TempDir()
	process := &harness.Controller{
		Binary: s.binary, Args: slices.Clone(pod.Containers[0].Args), Dir: dir, LogPath: filepath.Join(s.t.TempDir(), "log"),
		Env: []string{"HOME=" + dir, "KUBECONFIG=" + s.kubeconfig(s.ServiceAccountConfig(s.t.Context(), home, pod.ServiceAccountName))},
	}
	for _, variable := range pod.Containers[0].Env {
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" {
			for i, arg := range process.Args {
				process.Args[i] = strings.ReplaceAll(arg, fmt.Sprintf("$(%s)", variable.Name), deployment.Namespace)
			}
		}
	}
	return process
}

func (s *site) reap(name string, controller *harness.Controller) {
	controller.Kill()
	if s.t.Failed() {
		const limit = 6000
		log := controller.Log()
		s.t.Logf("the log of %s:\n%s", name, log[max(0, len(log)-limit):])
	}
}

func (p pods) all() []*harness.Controller {
	var all []*harness.Controller
	for _, replicas := range p {
		all = append(all, replicas...)
	}
	return all
}

// stop ends the controllers as the kubelet would.
func (s *site) stop(running pods) {
	s.t.Helper()
	for _, controller := range running.all() {
		s.must(controller.Stop())
	}
}

// expectNoRefusals finds a missing right even where the controller got by without it.
func (s *site) expectNoRefusals(running pods) {
	s.t.Helper()
	for _, controller := range running.all() {
		for line := range strings.Lines(controller.Log()) {
			s.Expect(strings.ToLower(line)).NotTo(ContainSubstring("forbidden"))
		}
	}
}
