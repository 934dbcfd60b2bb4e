package view_test

import (
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"

	"strata.dev/strata/internal/view"
)

func TestAQuotedWordReachesTheProgramAsItIs(t *testing.T) {
	for _, word := range []string{"plain-1.0", "", "two words", "it's", "$(echo no)", "`echo no`", "a;b", "*", "line\n", `{"a":"b"}`, "~"} {
		g := NewWithT(t)
		out, err := exec.CommandContext(t.Context(), "sh", "-c", "printf '[%s]' "+view.Quote(word)).Output()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(out)).To(Equal("[" + word + "]"))
	}
}

func TestShellAdaptsCommands(t *testing.T) {
	fixes := []view.Fix{{Command: "strata resume a"}, {Command: "kubectl edit app a"}}
	view.Shell{Plugin: true, Flags: " --context b"}.Adapt(fixes)
	NewWithT(t).Expect(commandsOf(fixes)).To(HaveExactElements("kubectl strata resume a --context b", "kubectl edit app a --context b"))
}
