package command

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"strata.dev/strata/internal/kube"
)

func TestBadFlagsAreNamed(t *testing.T) {
	for want, args := range map[string][]string{
		`--backend is "argo"`:           {"--backend=argo"},
		`--settle is "-1s"`:             {"--settle=-1s"},
		`--catalog-interval is "0s"`:    {"--catalog-interval=0"},
		`--stall-after is "0s"`:         {"--stall-after=0"},
		`--namespace is ""`:             {"--namespace="},
		`--trusted-namespaces is "o-?"`: {"--trusted-namespaces=org-*,o-?"},
		`--watch-namespaces is "org-*"`: {"--watch-namespaces=org-*"},
		`--components is "dashboard"`:   {"--components=scheduler,dashboard"},
		`--components is ""`:            {"--components="},
		`--shard is "A"`:                {"--shard=A"},
		`--components has no deployer`:  {"--shard=a", "--components=scheduler"},
		`--app-selector is "a in b"`:    {"--app-selector=a in b"},
		`--log-level is "trace"`:        {"--log-level=trace"},
		`--log-format is "xml"`:         {"--log-format=xml"},
	} {
		t.Run(want, func(t *testing.T) {
			g := NewWithT(t)
			cmd := New()
			cmd.SetErr(io.Discard)
			g.Expect(cmd.ParseFlags(args)).To(Succeed())
			g.Expect(cmd.PreRunE(cmd, nil)).To(MatchError(ContainSubstring(want)))
		})
	}
}

func TestTheDefaultsAreValid(t *testing.T) {
	cmd := New()
	NewWithT(t).Expect(cmd.PreRunE(cmd, nil)).To(Succeed())
}

func TestTheContextChoosesTheCluster(t *testing.T) {
	g := NewWithT(t)
	f := flags{kubeconfig: filepath.Join(t.TempDir(), "config"), context: "b"}
	g.Expect(os.WriteFile(f.kubeconfig, []byte(`current-context: a
contexts: [{name: a, context: {cluster: a}}, {name: b, context: {cluster: b}}]
clusters: [{name: a, cluster: {server: "https://a.example"}}, {name: b, cluster: {server: "https://b.example"}}]
`), 0o600)).To(Succeed())
	g.Expect(kube.Config(f.kubeconfig, f.context)).To(HaveField("Host", "https://b.example"))
}

func TestHelmsWarningsAreLoggedWithoutValues(t *testing.T) {
	g := NewWithT(t)
	var out bytes.Buffer
	logger, err := newLogger(&out, "debug", formatJSON)
	g.Expect(err).NotTo(HaveOccurred())

	slog.New(&helmHandler{logger}).With("values", "hunter2").
		Warn("destination for db.password is a table. Ignoring non-table value (hunter2)", "message", "hunter2")

	g.Expect(out.String()).To(ContainSubstring("db.password"))
	g.Expect(out.String()).NotTo(ContainSubstring("hunter2"))
}

func TestCancellationsAreNotLoggedAsErrors(t *testing.T) {
	g := NewWithT(t)
	var out bytes.Buffer
	logger, err := newLogger(&out, "info", formatJSON)
	g.Expect(err).NotTo(HaveOccurred())

	logger.WithValues("app", "web").Error(fmt.Errorf("reading: %w", context.Canceled), "Watch ended")
	logger.V(1).Info("Too detailed")
	g.Expect(out.String()).To(BeEmpty())
	logger.Error(context.DeadlineExceeded, "Watch ended")
	g.Expect(out.String()).To(ContainSubstring("deadline exceeded"))
}
