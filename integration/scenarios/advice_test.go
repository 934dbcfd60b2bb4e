package scenarios

import (
	"encoding/json"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	. "strata.dev/strata/integration/internal/harness"
)

// advice is what strata why prints as data.
type advice struct {
	Chain []struct{ Name, Message string }
	Fixes []struct{ Command string }

	Warnings []string
}

// expectWhy waits until strata why, for the App of that full name, says each of the texts in its chain or its
// commands. It returns the commands.
func expectWhy(s *Scenario, app string, texts ...string) (commands []string) {
	s.T.Helper()
	s.Eventually(func(g Gomega) {
		result := s.Strata("why", app, "-o", "json")
		var got advice
		g.Expect(json.Unmarshal([]byte(result.Stdout), &got)).To(Succeed(), result.Stderr)
		lines := got.Warnings
		for _, step := range got.Chain {
			lines = append(lines, step.Name+": "+step.Message)
		}
		commands = nil
		for _, fix := range got.Fixes {
			commands = append(commands, fix.Command)
		}
		for _, text := range texts {
			g.Expect(strings.Join(append(lines, commands...), "\n")).To(ContainSubstring(text))
		}
	}).WithPolling(time.Second).Should(Succeed())
	return commands
}

// followAdvice runs the command, beginning so, that strata why offers for the App.
func followAdvice(s *Scenario, app, beginning string, texts ...string) {
	s.T.Helper()
	for _, command := range expectWhy(s, app, append(texts, beginning)...) {
		if !strings.HasPrefix(command, beginning) {
			continue
		}
		// None of the quoted words holds a space.
		words := strings.Fields(strings.ReplaceAll(command, "'", ""))
		run := s.Kubectl
		if words[0] == "strata" {
			run = s.Strata
		}
		s.Expect(run(words[1:]...)).To(HaveField("Code", 0), command)
		return
	}
	s.T.Fatalf("strata why %s offers no command that begins with %q", app, beginning)
}

// mustRun runs a strata command that should succeed.
func mustRun(s *Scenario, args ...string) {
	s.T.Helper()
	s.Expect(s.Strata(args...)).To(HaveField("Code", 0))
}
