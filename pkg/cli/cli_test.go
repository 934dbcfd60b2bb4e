package cli

import (
	"errors"
	"io"
	"runtime/debug"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
)

func TestExitStatuses(t *testing.T) {
	for line, want := range map[string]OmegaMatcher{
		"":                                 succeedsWith("Available Commands"),
		"version":                          succeedsWith("strata "),
		"version -o yaml":                  succeedsWith("goVersion: go"),
		"completion bash":                  succeedsWith("__start_strata"),
		"aprove":                           failsWith(exitUsage, "approve"),
		"version --nope":                   failsWith(exitUsage, "unknown flag: --nope"),
		"version -o xml":                   failsWith(exitUsage, "use one of text, json, yaml"),
		"approve":                          failsWith(exitUsage, "approve takes the name of one App"),
		"approve web --revision=":          failsWith(exitUsage, "--revision is empty"),
		"pause a b":                        failsWith(exitUsage, "See 'strata pause --help'"),
		"pause demo":                       failsWith(exitProblem, "no cluster is configured"),
		"pause demo --context absent":      failsWith(exitProblem, "absent"),
		"pause demo --kubeconfig \x1b[2Jx": failsWith(exitProblem, `\x1b[2Jx`),
	} {
		NewWithT(t).Expect(execute(t, "", strings.Fields("strata "+line)...)).To(want, line)
	}
}

func TestUseAsKubectlPlugin(t *testing.T) {
	g := NewWithT(t)
	g.Expect(execute(t, "", "/bin/kubectl-strata", "approve", "--help")).To(succeedsWith("kubectl strata approve APP"))
	g.Expect(execute(t, "", "kubectl-strata.exe", "pause")).To(failsWith(exitUsage, "See 'kubectl strata pause --help'"))
	g.Expect(execute(t, "", "kubectl_complete-strata", "res").Out).To(HavePrefix("resume\t"))
}

func TestStandaloneCommandsTakeOnlyTheirOwnFlags(t *testing.T) {
	for line, want := range map[string]int{
		"serve --namespace a":     exitFine,
		"serve --namespace fails": exitProblem,
		"serve --context prod":    exitUsage,
		"--context prod serve":    exitUsage,
		"serve -A":                exitUsage,
	} {
		serve := &cobra.Command{Use: "serve"}
		namespace := serve.Flags().String("namespace", "", "")
		serve.RunE = func(*cobra.Command, []string) error {
			if *namespace == "fails" {
				return errors.New("failed")
			}
			return nil
		}
		status := Run(t.Context(), strings.Fields("strata "+line), Streams{Out: io.Discard, Err: io.Discard}, serve)
		NewWithT(t).Expect(status).To(Equal(want), line)
	}
}

func TestVersionFallsBackOnBuildInformation(t *testing.T) {
	g := NewWithT(t)
	installed := &debug.BuildInfo{Main: debug.Module{Version: "v0.2.0"}, Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}}}
	g.Expect(describeBuild("1.0.0", installed)).To(And(HaveField("Version", "1.0.0"), HaveField("Commit", "abc")))
	g.Expect(describeBuild("", installed).Version).To(Equal("v0.2.0"))
	g.Expect(describeBuild("", &debug.BuildInfo{Main: debug.Module{Version: "(devel)"}}).Version).To(Equal("devel"))
}
