package localcluster_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"strata.dev/strata/integration/localcluster"
)

var cluster *localcluster.Cluster

func TestMain(m *testing.M) {
	SetDefaultEventuallyTimeout(2 * time.Minute)
	var err error
	if cluster, err = localcluster.Start(localcluster.Options{Nodes: 2}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if err := cluster.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// helm runs the real helm command, whose own idea of readiness is then the judge of the simulator.
func helm(t *testing.T, namespace string, args ...string) {
	t.Helper()
	g := NewWithT(t)
	program, err := localcluster.Program("helm")
	g.Expect(err).NotTo(HaveOccurred())
	cmd := exec.CommandContext(t.Context(), program, append(args, "--namespace", namespace, "--kubeconfig", cluster.KubeconfigPath)...)
	home := t.TempDir()
	cmd.Env = append(os.Environ(), "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "KUBECACHEDIR="+filepath.Join(home, "kube"))
	output, err := cmd.CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), string(output))
}

func typesOf(events localcluster.Events) []localcluster.EventType {
	var types []localcluster.EventType
	for _, e := range events {
		types = append(types, e.Type)
	}
	return types
}

func TestHelmSeesEveryKindTurnReady(t *testing.T) {
	t.Parallel()
	repository := localcluster.NewRepository(localcluster.WorkloadChart("web", "1.0.0"))
	t.Cleanup(repository.Close)

	for _, kind := range []localcluster.Kind{localcluster.Deployment, localcluster.DaemonSet, localcluster.StatefulSet, localcluster.Job} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			namespace := strings.ToLower(string(kind))
			helm(t, namespace, "install", "web", "web", "--repo", repository.URL, "--create-namespace", "--wait", "--wait-for-jobs",
				"--set", "delay=300ms,marker=a,kind="+string(kind))
			helm(t, namespace, "uninstall", "web")

			g.Expect(cluster.Recorder.Sync(t.Context(), namespace)).To(Succeed())
			events := cluster.Recorder.Events(namespace).Of("web")
			workload := events.Workloads()
			g.Expect(typesOf(workload)).To(HaveExactElements(localcluster.Created, localcluster.Ready, localcluster.Deleted))
			g.Expect(workload[0]).To(And(HaveField("Kind", kind), HaveField("Version", "1.0.0"), HaveField("Marker", "a")))
			g.Expect(workload[1].Time.Sub(workload[0].Time)).To(BeNumerically(">=", 300*time.Millisecond))
			g.Expect(events.First()).To(And(HaveField("Status", "pending-install"), HaveField("Revision", 1)))
		})
	}
}

func TestHoldCrashAndRecover(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	const namespace = "controls"
	repository := localcluster.NewRepository(localcluster.WorkloadChart("web", "1.0.0"))
	t.Cleanup(repository.Close)
	history := func() []localcluster.EventType { return typesOf(cluster.Recorder.Events(namespace).Workloads()) }
	var want []localcluster.EventType
	expect := func(next localcluster.EventType) {
		t.Helper()
		want = append(want, next)
		g.Eventually(history).Should(Equal(want))
		g.Consistently(history, 200*time.Millisecond).Should(Equal(want))
	}

	cluster.Simulator.Hold(namespace, "")
	helm(t, namespace, "install", "web", "web", "--repo", repository.URL, "--create-namespace")
	expect(localcluster.Created)
	cluster.Simulator.Recover(namespace, "web")
	expect(localcluster.Ready)
	cluster.Simulator.Crash(namespace, "web")
	expect(localcluster.Unready)
	cluster.Simulator.Recover(namespace, "web")
	expect(localcluster.Ready)
	cluster.Simulator.Hold(namespace, "web")
	helm(t, namespace, "upgrade", "web", "web", "--repo", repository.URL, "--set", "marker=b")
	expect(localcluster.Restarted)
	cluster.Simulator.Recover(namespace, "web")
	expect(localcluster.Ready)
	helm(t, namespace, "upgrade", "web", "web", "--repo", repository.URL, "--set", "broken=true")
	expect(localcluster.Restarted)
}

func listNodes(t *testing.T, config *rest.Config) error {
	config = rest.CopyConfig(config)
	config.Timeout = 30 * time.Second
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	return err
}

// It is not parallel, so the other tests run after it and show that the simulator and the recorder carry on.
func TestCredentialsSurviveARestartAndRBACIsOn(t *testing.T) {
	g := NewWithT(t)
	user, err := cluster.UserConfig("viewer")
	g.Expect(err).NotTo(HaveOccurred())
	account, err := cluster.ServiceAccountConfig(t.Context(), "default", "robot")
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(cluster.RestartAPIServer(t.Context())).To(Succeed())

	nodes, err := cluster.Clientset.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(nodes.Items).To(HaveLen(2))
	g.Expect(listNodes(t, user)).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
	g.Expect(listNodes(t, account)).To(MatchError(ContainSubstring(`"system:serviceaccount:default:robot" cannot list`)))
}

func TestProxyFaults(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	proxy, err := cluster.NewProxy()
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(proxy.Close)

	proxy.SetFault(localcluster.Hang)
	answered := make(chan error, 1)
	go func() { answered <- listNodes(t, proxy.Config) }()
	g.Consistently(answered, 300*time.Millisecond).ShouldNot(Receive())
	proxy.SetFault(localcluster.Healthy)
	g.Eventually(answered).Should(Receive(Succeed()))

	proxy.SetFault(localcluster.Down)
	_, err = kubernetes.NewForConfigOrDie(proxy.Config).RESTClient().Get().AbsPath("/version").MaxRetries(0).DoRaw(t.Context())
	g.Expect(err).To(HaveOccurred())
}

func TestAMutedRelayAnswersReadsAndKeepsEventsBack(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	relay, err := cluster.NewRelay()
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(relay.Close)
	watch, err := kubernetes.NewForConfigOrDie(relay.Config).CoreV1().Namespaces().
		Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=muted", ResourceVersion: "0"}) // Any other can time out on a cache that lags.
	g.Expect(err).NotTo(HaveOccurred())

	relay.Mute()
	g.Expect(cluster.CreateNamespace(t.Context(), "muted")).To(Succeed())
	g.Expect(listNodes(t, relay.Config)).To(Succeed())
	g.Expect(relay.Reads()).To(ConsistOf(HavePrefix("/api/v1/nodes")))
	g.Consistently(watch.ResultChan(), 300*time.Millisecond).ShouldNot(Receive())
	relay.Unmute()
	g.Eventually(watch.ResultChan()).Should(Receive(HaveField("Type", BeEquivalentTo("ADDED"))))

	g.Expect(listNodes(t, rest.AnonymousClientConfig(relay.Config))).To(MatchError(apierrors.IsUnauthorized, "IsUnauthorized"))
}

func TestRepositoryFaults(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	repository := localcluster.NewRepository(localcluster.WorkloadChart("web", "1.0.0"))
	t.Cleanup(repository.Close)
	get := func() string {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, repository.URL+"/index.yaml", http.NoBody)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err.Error()
		}
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(response.Body)
		return response.Status + " " + string(body)
	}

	repository.SetFault(localcluster.Down)
	g.Expect(get()).To(ContainSubstring("EOF"))
	repository.SetFault(localcluster.Throttle)
	g.Expect(get()).To(HavePrefix("429"))
	repository.SetFault(localcluster.Hang)
	answered := make(chan string, 1)
	go func() { answered <- get() }()
	g.Consistently(answered, 300*time.Millisecond).ShouldNot(Receive())
	repository.SetFault(localcluster.Healthy)
	g.Eventually(answered).Should(Receive(ContainSubstring("web-1.0.0.tgz")))
	g.Expect(repository.Requests(localcluster.IndexFile)).To(Equal(3))

	repository.Remove("web", "1.0.0")
	g.Expect(get()).NotTo(ContainSubstring("web"))
}
