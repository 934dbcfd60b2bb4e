package upgrade

import (
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func TestAnUpgradeRedeploysNothingAndLosesNothing(t *testing.T) {
	eachRelease(t, func(t *testing.T, folder string) {
		t.Run("in place", func(t *testing.T) { upgrade(t, folder, true) })
		t.Run("resolved again", func(t *testing.T) { upgrade(t, folder, false) })
	})
}

func upgrade(t *testing.T, folder string, inPlace bool) {
	t.Parallel()
	w := newWorld(t)
	for _, target := range w.targets {
		w.Must(w.Management.CreateNamespace(w.Context(), target.ReleaseNamespace))
		target.Hold("in-flight")
	}
	recorded := w.load(folder, inPlace)
	var marks []Mark
	for _, backend := range backends {
		for _, name := range append(idle, "paused", "unapproved", "held-upgrade") {
			w.targets[backend].AwaitWorkload(Start, name, localcluster.Ready)
		}
		marks = append(marks, w.targets[backend].Mark())
	}

	w.start()
	for i, backend := range backends {
		w.Backend, w.Target = backend, w.targets[backend]
		old := func(name string) *appv1.AppStatus { return &recorded[w.AppName(name)].Status }
		w.expectUnchanged(marks[i], old, inPlace)
		w.Eventually(func(g Gomega) { expectAll(g, filepath.Join(folder, metricsFile), w.metrics()) }).Should(Succeed())
		w.expectAlive(marks[i], old)
	}
}

// facts is what an upgrade must keep of a status. Anything else may be rewritten.
type facts struct {
	Desired, Admitted, Deployed appv1.Revision
	Version, Layer, Reason      string
	Backend                     appv1.Backend
}

func factsOf(s *appv1.AppStatus) facts {
	return facts{s.DesiredRevision, s.AdmittedRevision, s.DeployedRevision, s.Version, s.Layer, s.Ready().Reason, s.Backend}
}

func haveFacts(want facts) OmegaMatcher {
	return WithTransform(func(a *appv1.App) facts { return factsOf(&a.Status) }, Equal(want))
}

func (w *world) expectUnchanged(mark Mark, old func(string) *appv1.AppStatus, inPlace bool) {
	// The loaded status proves nothing until the controller has been at work on this cluster.
	w.Create(w.App("probe", Core))
	w.await(w.Target, HaveReason(appv1.ReasonDeployed), "probe")
	for _, name := range slices.Concat(idle, changing) {
		if !inPlace {
			w.await(w.Target, HaveField("Status.Resolution.Inputs", Not(Equal(old(name).Resolution.Inputs))), name)
		}
		w.await(w.Target, haveFacts(factsOf(old(name))), name)
	}
	running := slices.Concat(idle, []string{"paused", "unapproved", "held-upgrade"})
	w.await(w.Target, HaveHealth(appv1.ReasonHealthy), running...)
	w.ExpectUntouched(mark, append(running, "held-install")...)
}

func (w *world) expectAlive(mark Mark, old func(string) *appv1.AppStatus) {
	deliver := func(name string, revision appv1.Revision) {
		w.T.Helper()
		w.await(w.Target, And(HaveReason(appv1.ReasonDeployed), HaveField("Status.DeployedRevision", revision)), name)
		w.Expect(w.Running(name)).To(And(HaveField("Marker", "new"), HaveField("Version", old(name).Resolution.Chart.Version)))
	}
	w.Recover("in-flight")
	deliver("in-flight", old("in-flight").AdmittedRevision)
	deliver("held-upgrade", old("held-upgrade").DesiredRevision)
	deliver("held-install", old("held-install").DesiredRevision)
	w.ExpectOrder(mark, "in-flight", "held-upgrade held-install")
	w.ExpectUntouched(mark, append(idle, "paused", "unapproved")...)

	w.Edit("paused", Annotation(appv1.PausedAnnotation, ""))
	deliver("paused", old("paused").DesiredRevision)
	w.ExpectUntouched(mark, append(idle, "unapproved")...)
	w.Edit("unapproved", Annotation(appv1.ApprovedAnnotation, string(old("unapproved").DesiredRevision)))
	deliver("unapproved", old("unapproved").DesiredRevision)

	// A release has one operation at a time, so a redeploy, however late, would show before this upgrade.
	for _, name := range idle {
		w.Edit(name, Version("2.0.0"))
	}
	w.await(w.Target, And(HaveReason(appv1.ReasonDeployed), HaveField("Status.Version", "2.0.0")), idle...)
	since := w.Since(mark)
	for _, name := range slices.Concat(idle, changing) {
		writes := since.Of(name).Workloads().Writes()
		if name == "in-flight" {
			// Its workload had been written. Its pending record may be closed or followed by another.
			w.Expect(writes).To(BeEmpty())
			continue
		}
		w.Expect(writes).To(HaveLen(1))
		// The recorded records and one more, numbered without a gap.
		records := w.History().Of(name).Records().Type(localcluster.Created)
		w.Expect(records.After(uint64(mark))).To(HaveExactElements(HaveField("Revision", len(records))))
	}
}
