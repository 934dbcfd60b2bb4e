//go:build e2e

package e2e

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/view"
)

const (
	home = harness.StrataNamespace
	// patience is far beyond what any wait takes, and below an App's timeout: a cause must show before that.
	patience = 2 * time.Minute
)

// cluster is the one under test, as one step sees it.
type cluster struct {
	*facts
	*WithT
	t *testing.T
}

type facts struct {
	client client.WithWatch
	// root is the repository's. Commands run in dir, which looks like a checkout after make dist.
	root, dir, kubeconfig string
	// load is the command that puts an image archive onto the nodes.
	load string
	// hasCNI is set if the cluster came with one. The CNI's App then leaves that alone.
	hasCNI          bool
	apiServer       netip.AddrPort
	dns, repository string
}

func connect(t *testing.T) *cluster {
	c := &cluster{facts: &facts{dir: t.TempDir(), load: os.Getenv("E2E_LOAD")}, WithT: NewWithT(t), t: t}
	c.Expect(os.Getenv("E2E_KUBECONFIG")).NotTo(BeEmpty(), "E2E_KUBECONFIG is not set: run make e2e")
	var err error
	c.kubeconfig, err = filepath.Abs(os.Getenv("E2E_KUBECONFIG"))
	c.must(err)
	kubeconfig, err := clientcmd.LoadFromFile(c.kubeconfig)
	c.must(err)
	if name, isKind := strings.CutPrefix(kubeconfig.CurrentContext, "kind-"); isKind && c.load == "" {
		c.load = "kind load image-archive --name " + view.Quote(name)
	}
	c.Expect(c.load).NotTo(BeEmpty(), "set E2E_LOAD to a command that loads an image archive, its last argument, onto every node")
	config, err := clientcmd.NewDefaultClientConfig(*kubeconfig, nil).ClientConfig()
	c.must(err)
	c.client, err = client.NewWithWatch(config, client.Options{Scheme: localcluster.NewScheme()})
	c.must(err)

	c.root, err = localcluster.RepositoryRoot()
	c.must(err)
	for name, target := range map[string]string{
		"dist": "bin/e2e/dist", "strata": "bin/e2e/dist/strata-linux-" + runtime.GOARCH, "released": *released, "config": "config", "testdata": "integration/e2e/testdata",
	} {
		c.must(os.Symlink(filepath.Join(c.root, target), filepath.Join(c.dir, name)))
	}
	c.survey()
	return c
}

// survey learns the cluster's addresses, and refuses one that the scenarios would harm or fail on.
func (c *cluster) survey() {
	c.Expect(c.sh("kubectl get crds -o name")).NotTo(ContainSubstring("application.giantswarm.io"),
		"the cluster has the App CRD, which the scenarios would delete: use a new, disposable one")
	var nodes corev1.NodeList
	c.must(c.client.List(c.t.Context(), &nodes))
	c.Expect(nodes.Items).NotTo(BeEmpty(), "the cluster has no node")
	c.Expect(nodes.Items).To(HaveEach(HaveField("Status.NodeInfo.Architecture", runtime.GOARCH)), "the images are built for this machine")
	if c.hasCNI = slices.ContainsFunc(nodes.Items, isReady); c.hasCNI {
		c.t.Log("The cluster has a CNI, so only DNS, the CRD and the webhook are missing at first.")
	} else {
		c.Expect(nodes.Items).To(HaveLen(1), "no node is ready, and the scenarios' own CNI serves only one")
	}

	key := client.ObjectKey{Namespace: "default", Name: "kubernetes"}
	var service corev1.Service
	var endpoints discoveryv1.EndpointSlice
	c.must(c.client.Get(c.t.Context(), key, &service))
	c.must(c.client.Get(c.t.Context(), key, &endpoints))
	c.apiServer = netip.AddrPortFrom(netip.MustParseAddr(endpoints.Endpoints[0].Addresses[0]), uint16(*endpoints.Ports[0].Port))
	c.Expect(c.apiServer.Addr().Is4()).To(BeTrue(), "the scenarios need IPv4")
	// The API server's Service has the first address of the range, and the first few are never given out.
	c.dns = netip.MustParseAddr(service.Spec.ClusterIP).Next().Next().String()
}

func isReady(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// in returns the cluster for a step, and describes it should the step fail.
func (c *cluster) in(t *testing.T) *cluster {
	step := &cluster{facts: c.facts, WithT: NewWithT(t), t: t}
	step.SetDefaultEventuallyTimeout(patience)
	step.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(step.try(`set +e; kubectl get nodes,pods -A; kubectl get events -A --field-selector type=Warning | tail -n 30
				strata status in-cluster -n strata-system; kubectl logs -n strata-system -l app.kubernetes.io/name=strata --tail 30`).Stdout)
		}
	})
	return step
}

func (c *cluster) must(err error) {
	c.t.Helper()
	c.Expect(err).NotTo(HaveOccurred())
}

// command is a script that sees only this cluster, and none of the user's kubeconfigs or Helm settings.
func (c *cluster) command(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-ec", script) //nolint:noctx // It must work in a clean-up too, and ends with this process.
	cmd.Dir = c.dir
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "HELM_") }),
		"KUBECONFIG="+c.kubeconfig, "KUBECACHEDIR="+c.dir+"/cache", "KUBERC=off",
		"HELM_CACHE_HOME="+c.dir+"/cache", "HELM_CONFIG_HOME="+c.dir+"/cache", "HELM_DATA_HOME="+c.dir+"/cache",
		"PATH="+c.dir+":"+filepath.Join(c.root, "bin", "tools")+":"+os.Getenv("PATH"))
	return cmd
}

func (c *cluster) try(script string) harness.Result {
	c.t.Helper()
	result, err := harness.Run(c.command(script))
	c.must(err)
	return result
}

// sh runs a script that must succeed, and returns its output.
func (c *cluster) sh(format string, args ...any) string {
	c.t.Helper()
	script := fmt.Sprintf(format, args...)
	result := c.try(script)
	c.Expect(result.Code).To(BeZero(), "%s\n%s%s", script, result.Stdout, result.Stderr)
	return result.Stdout
}

// documented returns the commands of docs/install.md that stand in one block with the text.
func (c *cluster) documented(text string) string {
	c.t.Helper()
	page, err := os.ReadFile(filepath.Join(c.root, "docs", "install.md"))
	c.must(err)
	for _, block := range strings.Split(string(page), "```sh\n")[1:] {
		if block, _, _ = strings.Cut(block, "```"); strings.Contains(block, text) {
			return strings.TrimSpace(block)
		}
	}
	c.t.Fatalf("docs/install.md has no commands with %q", text)
	return ""
}
