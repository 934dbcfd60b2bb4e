package helm_test

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"weak"

	. "github.com/onsi/gomega"

	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/pkg/backend/helm"
)

// large has a record that is not kept through a wait.
func large(chart localcluster.Chart) localcluster.Chart {
	return chart.With("README.md", strings.Repeat("x", 200<<10)).With("templates/NOTES.txt", "notes of {{ .Release.Revision }}").
		WithHook("before", "pre-install,pre-upgrade,pre-delete").WithHook("after", "post-install,post-upgrade,post-delete")
}

func TestALargeReleaseGoesOnAfterEachWait(t *testing.T) {
	f := newFixture(t)
	through := func(operation func(context.Context) error, waits ...string) {
		for _, name := range waits {
			cluster.Simulator.Hold(f.namespace, name)
		}
		done, _ := f.start(waits[0], operation)
		for i, name := range waits {
			if i > 0 {
				f.Eventually(f.waits).Should(Receive(MatchRegexp(" " + name + " (is|has) not")))
			}
			cluster.Simulator.Recover(f.namespace, name)
		}
		f.Eventually(done).Should(Receive(Succeed()))
	}
	through(f.deploying(large(withConfigMap(web, "dropped", "")), "{marker: a}"), "web-before", "web", "web-after")
	through(f.deploying(large(web), "{marker: b}"), "web-before", "web", "web-after")

	f.Expect(f.hasConfigMap("dropped")).To(BeFalse())
	f.Expect(f.storage().History("web")).To(ConsistOf(
		And(HaveField("Info.Status", BeEquivalentTo("superseded")), HaveField("Info.Notes", "notes of 1"), HaveField("Manifest", ContainSubstring("dropped"))),
		And(HaveField("Info.Status", BeEquivalentTo("deployed")), HaveField("Info.Notes", "notes of 2"), HaveField("Config", HaveKeyWithValue("marker", "b")),
			HaveField("Chart.Files", HaveLen(1)), HaveField("Hooks", HaveEach(HaveField("Manifest", ContainSubstring("kind: Job"))))),
	))
	through(f.uninstall, "web-before", "web-after")
	f.Expect(f.history()).To(BeEmpty())
}

func TestARecordThatWasReplacedDuringAWaitIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	cluster.Simulator.Hold(f.namespace, "web-before")
	done, _ := f.start("web-before", f.deploying(large(web), "{marker: ours}"))
	theirs := f.firstRecord()
	theirs.Config["marker"] = "theirs"
	f.Expect(f.storage().Update(theirs)).To(Succeed())

	cluster.Simulator.Recover(f.namespace, "web-before")
	f.Eventually(done).Should(Receive(MatchError(ContainSubstring("someone else has replaced revision 1"))))
	f.Expect(f.firstRecord().Config).To(HaveKeyWithValue("marker", "theirs"))
}

func TestAWaitingReleaseKeepsNeitherItsValuesNorItsChart(t *testing.T) {
	f := newFixture(t)
	cluster.Simulator.Hold(f.namespace, "web")
	var list weak.Pointer[any]
	var archive weak.Pointer[byte]
	done, _ := f.start(" web ", func(ctx context.Context) error {
		change := f.change(web, "list: [a, b, c]")
		list, archive = weak.Make(&change.Values["list"].([]any)[0]), weak.Make(&change.Chart.Archive()[0])
		_, err := helm.New().Deploy(ctx, f.release, change)
		return err
	})
	runtime.GC()
	f.Expect(list.Value()).To(BeNil())
	f.Expect(archive.Value()).To(BeNil())
	cluster.Simulator.Recover(f.namespace, "web")
	f.Eventually(done).Should(Receive(Succeed()))
}
