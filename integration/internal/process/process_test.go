package process_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"strata.dev/strata/integration/internal/process"
)

const parentVariable = "PROCESS_TEST_IS_PARENT"

func TestMain(m *testing.M) {
	if os.Getenv(parentVariable) == "" {
		os.Exit(m.Run())
	}
	cmd := exec.Command("sleep", "300") //nolint:noctx // The test is of what else ends it.
	cmd.Stdout = os.Stdout
	child, err := process.Start(cmd)
	if err != nil {
		panic(err)
	}
	_, _ = io.WriteString(os.Stdout, "started\n")
	<-child.Done()
}

func TestAChildDiesWithAParentThatIsKilled(t *testing.T) {
	g := NewWithT(t)
	output, input, err := os.Pipe()
	g.Expect(err).NotTo(HaveOccurred())
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stdout = append(os.Environ(), parentVariable+"=1"), input
	parent, err := process.Start(cmd)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(input.Close()).To(Succeed())
	g.Expect(output.SetReadDeadline(time.Now().Add(2 * time.Minute))).To(Succeed())
	lines := bufio.NewReader(output)
	g.Expect(lines.ReadString('\n')).To(Equal("started\n"))

	parent.Kill()

	// The pipe ends only when the child, which holds it too, has gone.
	_, err = lines.ReadString('\n')
	g.Expect(err).To(MatchError(io.EOF))
}
