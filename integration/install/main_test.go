package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

const (
	chartDir = "helm/strata"
	// home is Strata's own namespace.
	home = harness.StrataNamespace
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	m.Run()
}

type command struct {
	program string
	args    []string
	// dir is a new, empty folder unless it is given.
	dir        string
	stdin      string
	kubeconfig string
}

// execute returns what the command printed. Its error holds the standard error.
func execute(t *testing.T, c command) (string, error) {
	t.Helper()
	scratch := t.TempDir()
	cmd := exec.CommandContext(t.Context(), c.program, c.args...)
	cmd.Dir, cmd.Stdin = scratch, strings.NewReader(c.stdin)
	if c.dir != "" {
		cmd.Dir = c.dir
	}
	if c.kubeconfig == "" {
		// Never the developer's own cluster.
		c.kubeconfig = os.DevNull
	}
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.kubeconfig, "KUBECACHEDIR="+filepath.Join(scratch, "kube"),
		"HELM_CACHE_HOME="+scratch, "HELM_CONFIG_HOME="+scratch, "HELM_DATA_HOME="+scratch)
	result, err := harness.Run(cmd)
	if err == nil && result.Code != 0 {
		err = fmt.Errorf("%s %s exited with %d:\n%s%s", filepath.Base(c.program), strings.Join(c.args, " "), result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout, err
}

func mustExecute(t *testing.T, c command) string {
	t.Helper()
	output, err := execute(t, c)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := localcluster.Program(name)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return path
}

func inRepository(t *testing.T, path string) string {
	t.Helper()
	root, err := localcluster.RepositoryRoot()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return filepath.Join(root, path)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(data)
}
