package harness

import (
	"context"
	"fmt"
	"strings"

	"github.com/onsi/gomega"

	"strata.dev/strata/integration/localcluster"
)

// Mark is a point in a target's history. Start is before everything.
type Mark uint64

// Start is the Mark that precedes all events.
const Start Mark = 0

// History returns all that has reached the target's release namespace up to now.
func (t *Target) History() localcluster.Events {
	t.s.T.Helper()
	ctx, cancel := context.WithTimeout(t.s.Context(), Patience)
	defer cancel()
	t.s.Must(t.Cluster.Recorder.Sync(ctx, t.ReleaseNamespace))
	return t.Cluster.Recorder.Events(t.ReleaseNamespace)
}

// Mark returns the present, once no operation is about to end. Helm closes a release's record only after the
// workloads are ready, Flux seconds after, and that write would pass for the start of the next change.
// An operation whose workloads are not ready is not waited for.
func (t *Target) Mark() Mark {
	t.s.T.Helper()
	history := t.History()
	t.s.Eventually(func() []string {
		if len(ending(history)) > 0 {
			history = t.History()
		}
		return ending(history)
	}).Should(gomega.BeEmpty(), "these releases have nothing to wait for, but their records stay pending")
	return Mark(history.Last().ResourceVersion)
}

// ending returns the releases whose newest record is pending although none of their workloads is waited for.
func ending(events localcluster.Events) (releases []string) {
	newest, workloads := map[string]localcluster.Event{}, map[string]localcluster.Event{}
	for _, e := range events {
		switch last := newest[e.Release]; {
		case e.Kind != localcluster.ReleaseRecord:
			workloads[string(e.Kind)+"/"+e.Name] = e
		case e.Type == localcluster.Deleted && e.Revision == last.Revision:
			delete(newest, e.Release)
		case e.Type != localcluster.Deleted && e.Revision >= last.Revision:
			newest[e.Release] = e
		}
	}
	for _, e := range workloads {
		if e.Type != localcluster.Ready && e.Type != localcluster.Deleted {
			delete(newest, e.Release)
		}
	}
	for release, record := range newest {
		if strings.HasPrefix(record.Status, "pending-") {
			releases = append(releases, release)
		}
	}
	return releases
}

// Since returns what has reached the target since the mark.
func (t *Target) Since(mark Mark) localcluster.Events {
	t.s.T.Helper()
	return t.History().After(uint64(mark))
}

// AwaitWorkload waits for an event of the type on a workload of the release since the mark, and returns the first.
func (t *Target) AwaitWorkload(mark Mark, release string, what localcluster.EventType) localcluster.Event {
	t.s.T.Helper()
	var found localcluster.Events
	t.s.Eventually(func() localcluster.Events {
		found = t.Cluster.Recorder.Events(t.ReleaseNamespace).After(uint64(mark)).Of(release).Workloads().Type(what)
		return found
	}).WithPolling(glanceInterval).ShouldNot(gomega.BeEmpty(), "no workload of %s was %s", release, what)
	return found.First()
}

// AwaitMarker waits until the release's workload is ready with that value of "marker", and its record is closed.
func (t *Target) AwaitMarker(release, marker string) {
	t.s.T.Helper()
	t.s.Eventually(func(g gomega.Gomega) {
		events := t.Cluster.Recorder.Events(t.ReleaseNamespace).Of(release)
		g.Expect(events.Workloads().Last()).To(gomega.And(gomega.HaveField("Type", localcluster.Ready), gomega.HaveField("Marker", marker)))
		g.Expect(ending(events)).To(gomega.BeEmpty(), "the record is still pending")
	}).WithPolling(glanceInterval).Should(gomega.Succeed())
}

// Running returns the last state of the release's workload: its Type, Version and Marker.
func (t *Target) Running(release string) localcluster.Event {
	t.s.T.Helper()
	return t.History().Of(release).Workloads().Last()
}

// ExpectUntouched asserts that nothing has been written for the releases, or for any if none is named, since the mark.
func (t *Target) ExpectUntouched(mark Mark, releases ...string) {
	t.s.T.Helper()
	writes := t.Since(mark).Writes()
	if len(releases) > 0 {
		writes = writes.Of(releases...)
	}
	t.s.Expect(writes).To(gomega.BeEmpty(), "releases that should have been left alone were written to")
}

// ExpectHeld is ExpectUntouched after Quiet has passed.
func (t *Target) ExpectHeld(mark Mark, releases ...string) {
	t.s.T.Helper()
	t.s.Pass(Quiet)
	t.ExpectUntouched(mark, releases...)
}

// ExpectOrder asserts CheckOrder on what has reached the target since the mark. Each layer is a list of
// releases separated by spaces: ExpectOrder(mark, "cni dns", "metrics", "shop").
func (t *Target) ExpectOrder(mark Mark, layers ...string) {
	t.s.T.Helper()
	releases := make([][]string, 0, len(layers))
	for _, layer := range layers {
		releases = append(releases, strings.Fields(layer))
	}
	t.s.Must(CheckOrder(t.Since(mark), releases...))
}

// CheckOrder returns an error unless every release ended up ready, and nothing was written for a release until
// all those of earlier layers had turned ready for the last time.
func CheckOrder(events localcluster.Events, layers ...[]string) error {
	var gate localcluster.Event
	for _, layer := range layers {
		if first := events.Of(layer...).Writes().First(); first.Type != "" && first.ResourceVersion < gate.ResourceVersion {
			return fmt.Errorf("%s started before %s was ready:\n  %s\n  %s", first.Release, gate.Release, first, gate)
		}
		for _, release := range layer {
			last, ready := outcome(events.Of(release))
			if !ready {
				return fmt.Errorf("%s did not end up ready; its last event: %s", release, last)
			}
			if last.ResourceVersion > gate.ResourceVersion {
				gate = last
			}
		}
	}
	return nil
}

// outcome returns the event that says whether a release ended up ready.
func outcome(events localcluster.Events) (localcluster.Event, bool) {
	// A hook's Job may be deleted after the release's workloads are ready.
	workloads := events.Workloads().Where(func(e localcluster.Event) bool {
		return e.Kind != localcluster.Job || e.Type != localcluster.Deleted
	})
	if len(workloads) > 0 {
		return workloads.Last(), workloads.Last().Type == localcluster.Ready
	}
	deployed := events.Records().Type(localcluster.Created, localcluster.Updated).Where(func(e localcluster.Event) bool {
		return e.Status == "deployed"
	})
	return deployed.Last(), len(deployed) > 0
}
