package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"strata.dev/strata/integration/localcluster"
)

// server is the package's one API server, started by the first test that needs it. No controller runs on it.
var server struct {
	once       sync.Once
	cluster    *localcluster.Cluster
	err        error
	namespaces atomic.Int32
}

func TestMain(m *testing.M) {
	// No test may reach the cluster of whoever runs it.
	for key, value := range map[string]string{"KUBECONFIG": os.DevNull, "KUBERNETES_SERVICE_HOST": ""} {
		if err := os.Setenv(key, value); err != nil {
			panic(err)
		}
	}
	status := m.Run()
	if server.cluster != nil {
		if err := server.cluster.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			status = 1
		}
	}
	os.Exit(status)
}

func testCluster(t *testing.T) *localcluster.Cluster {
	t.Helper()
	server.once.Do(func() { server.cluster, server.err = localcluster.Start(localcluster.Options{}) })
	NewWithT(t).Expect(server.err).NotTo(HaveOccurred())
	return server.cluster
}

func testNamespace(t *testing.T) string {
	t.Helper()
	name := fmt.Sprintf("test-%d", server.namespaces.Add(1))
	NewWithT(t).Expect(testCluster(t).CreateNamespace(t.Context(), name)).To(Succeed())
	return name
}

// outcome is what a command line did.
type outcome struct {
	Status   int
	Out, Err string
}

// execute runs a command line, whose first word is the program's name.
func execute(t testing.TB, stdin string, args ...string) outcome {
	var out, errOut strings.Builder
	status := Run(t.Context(), args, Streams{strings.NewReader(stdin), &out, &errOut})
	return outcome{status, out.String(), errOut.String()}
}

// executeLive runs strata against the package's API server.
func executeLive(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	return execute(t, stdin, append([]string{"strata", "--kubeconfig", testCluster(t).KubeconfigPath}, args...)...)
}

func succeedsWith(text string) OmegaMatcher {
	return And(HaveField("Err", ""), HaveField("Status", exitFine), HaveField("Out", ContainSubstring(text)))
}

func failsWith(status int, text string) OmegaMatcher {
	return And(HaveField("Err", ContainSubstring(text)), HaveField("Status", status), HaveField("Out", ""))
}
