package scenarios

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/internal/process"
	"strata.dev/strata/integration/localcluster"
)

// runningStrata is a command that goes on in the background, with its output in a pipe.
type runningStrata struct {
	*process.Process
	output *gbytes.Buffer
}

func startStrata(s *Scenario, config *rest.Config, args ...string) runningStrata {
	s.T.Helper()
	binary, err := Binary()
	s.Must(err)
	cmd := exec.CommandContext(s.Context(), binary, append([]string{"-n", s.Namespace}, args...)...)
	running := runningStrata{output: gbytes.NewBuffer()}
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfigFile(s, config))
	cmd.Stdout, cmd.Stderr = running.output, running.output
	running.Process, err = process.Start(cmd)
	s.Must(err)
	s.T.Cleanup(running.Kill)
	return running
}

func (r runningStrata) exitCode(s *Scenario) int {
	s.T.Helper()
	s.Eventually(r.Done()).Should(BeClosed(), func() string { return string(r.output.Contents()) })
	return r.State().ExitCode()
}

func kubeconfigFile(s *Scenario, config *rest.Config) string {
	s.T.Helper()
	path, err := s.Management.WriteKubeconfig(config)
	s.Must(err)
	return path
}

// newViewer returns a service account with no rights.
func newViewer(s *Scenario, name string) *rest.Config {
	s.T.Helper()
	config, err := s.Management.ServiceAccountConfig(s.Context(), s.Namespace, name)
	s.Must(err)
	return config
}

// letView lets the service account read the Apps and ClusterLayers of the scenario's namespace, and nothing else.
func letView(s *Scenario, name string, config *rest.Config) *rbacv1.RoleBinding {
	s.T.Helper()
	meta := metav1.ObjectMeta{Namespace: s.Namespace, Name: name}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: s.Namespace, Name: name}},
	}
	s.Create(&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{appv1.GroupVersion.Group, priorityv1.GroupVersion.Group},
		Resources: []string{"apps", "clusterlayers"}, Verbs: []string{"get", "list", "watch"},
	}}}, binding)
	path := kubeconfigFile(s, config)
	s.Eventually(func() int { return s.Strata("status", "--kubeconfig", path).Code }).Should(BeZero())
	return binding
}

func TestWaitFollowsAClusterFromBeforeItExists(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		wait := startStrata(s, s.Management.Config, "wait", s.ClusterName)
		s.Eventually(wait.output).Should(gbytes.Say("waiting: no cluster is named " + s.ClusterName))

		s.StandardLayers(Delay("1s"), Expecting("cni"))
		s.Hold("shop")
		// With cni alone, the cluster would be up.
		s.Create(s.App("shop", Customer), s.App("cni", Core))
		s.Eventually(wait.output).Should(gbytes.Say("layer " + s.LayerName(Customer) + ": Deploying, 0/1 deployed"))

		timedOut := s.Strata("wait", s.ClusterName, "--timeout=0")
		s.Expect(timedOut.Code).To(Equal(1))
		s.Expect(timedOut.Stderr).To(ContainSubstring("is not up: " + s.AppName("shop")))
		s.Expect(wait.Done()).NotTo(BeClosed())

		s.Recover("shop")
		s.Expect(wait.exitCode(s)).To(BeZero())
		s.Expect(s.Get("shop")).To(HaveReason(appv1.ReasonDeployed))
		s.Expect(string(wait.output.Contents())).To(And(ContainSubstring(" is up after "), Not(ContainSubstring("\x1b"))))
	}, Only(appv1.BackendHelm))
}

func TestWaitIsNotFooledByAReadyFromBeforeAnEdit(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		values := s.ConfigMap("values", "marker: old")
		s.Create(values, s.App("shop", Customer, UserConfig(values)))
		s.AwaitUp()
		s.Expect(s.Strata("wait", s.ClusterName).Code).To(BeZero())

		var wait runningStrata
		s.CrashController(func() {
			s.SetValues(values, "marker: new")
			result := s.Strata("wait", s.ClusterName, "--timeout=0")
			s.Expect(result.Code).To(Equal(1), "no App shows an edit of its values")
			s.Expect(result.Stderr).To(ContainSubstring("waiting for the deployer"))

			s.Edit("shop", Version("2.0.0"))
			wait = startStrata(s, s.Management.Config, "wait", s.ClusterName)
			s.Eventually(wait.output).Should(gbytes.Say("Progressing"))
		})
		s.Expect(wait.exitCode(s)).To(BeZero())
		s.Expect(s.Get("shop").Status.Version).To(Equal("2.0.0"))
	}, Only(appv1.BackendHelm), OwnController())
}

func TestWhyLeadsToTheErrorAndItsCommandsWork(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("cni", Core, Values(`fail: "bad \e[2J mode"`)), s.App("shop", Customer))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "(Failed)")
		s.AwaitLayer(Core, priorityv1.LayerFailed)
		customer := newViewer(s, "customer")
		asCustomer := "--kubeconfig=" + kubeconfigFile(s, customer)
		s.Expect(s.Strata("why", s.AppName("shop"), asCustomer)).To(And(
			HaveField("Code", 1), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring("forbidden"))))
		letView(s, "customer", customer)

		for _, args := range [][]string{
			{"why", s.AppName("shop")}, {"why", s.AppName("shop"), asCustomer},
			{"status", s.ClusterName}, {"status", s.ClusterName, asCustomer}, {"status"}, {"wait", s.ClusterName, "--timeout=0"},
		} {
			result := s.Strata(args...)
			s.Expect(result.Stdout).To(ContainSubstring(`bad \x1b[2J mode`), "%v: %s", args, result.Stderr)
			s.Expect(result.Stdout + result.Stderr).NotTo(ContainSubstring("\x1b"))
			s.Expect(strings.Contains(result.Stdout, "you may read only the namespace")).To(Equal(args[len(args)-1] == asCustomer))
		}

		var why struct{ Fixes []struct{ Command string } }
		s.Must(json.Unmarshal([]byte(s.Strata("why", s.AppName("shop"), "-o", "json", "--kubeconfig", s.Management.KubeconfigPath).Stdout), &why))
		s.Expect(why.Fixes).To(HaveLen(2))
		binary, err := Binary()
		s.Must(err)
		folder := s.T.TempDir()
		s.Must(os.Symlink(binary, filepath.Join(folder, "strata")))
		override := exec.CommandContext(s.Context(), "sh", "-c", why.Fixes[1].Command)
		override.Env = []string{"PATH=" + folder, "KUBECONFIG=" + os.DevNull}
		s.Expect(Run(override)).To(HaveField("Code", 0))
		s.AwaitDeployed("shop")
	}, Only(appv1.BackendHelm))
}

func TestAWatchOwnsUpToAnOutageAndEndsWithItsRights(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		proxy, err := s.Management.NewProxy()
		s.Must(err)
		defer proxy.Close()
		viewer := newViewer(s, "viewer")
		binding := letView(s, "viewer", viewer)
		direct := kubeconfigFile(s, viewer)
		viewer.Host = proxy.Config.Host
		s.Hold("shop")
		s.Create(s.App("shop", Customer))

		watch := startStrata(s, viewer, "status", "--watch")
		s.Eventually(watch.output).Should(gbytes.Say("Progressing"))
		proxy.SetFault(localcluster.Down)
		s.Eventually(watch.output).Should(gbytes.Say("out of date"))
		s.Recover("shop")
		s.AwaitUp()
		proxy.SetFault(localcluster.Healthy)
		s.Eventually(watch.output).Should(gbytes.Say(s.ClusterName + ": Up"))

		s.Remove(binding)
		s.Eventually(func() int { return s.Strata("status", "--kubeconfig", direct).Code }).Should(Equal(1))
		proxy.SetFault(localcluster.Down)
		s.Eventually(watch.output).Should(gbytes.Say("out of date"))
		proxy.SetFault(localcluster.Healthy)
		s.Expect(watch.exitCode(s)).To(Equal(1))
		s.Expect(watch.output).To(gbytes.Say("forbidden"))
	}, Only(appv1.BackendHelm))
}
