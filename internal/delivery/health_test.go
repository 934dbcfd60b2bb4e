package delivery

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/times"
)

// watching is the health of the release of runs("a"), which has just been read and is well, after the edit.
func watching(edit func(*Health)) *Health {
	h := KnownHealth(&newApp(runs("a")).Status)
	h.Watching, h.ReadAt = true, now
	edit(&h)
	return &h
}

func well(*Health) {}

func down(h *Health) { h.Unhealthy, h.Degraded = "down", "down" }

func statusWith(app *appv1.App, h *Health, seen *Observation) *appv1.AppStatus {
	f := factsOf(app)
	f.Health = h
	return statusAfter(f, resolvedTo("a"), seen, now)
}

func TestHealthIsConfirmedOnlyByAReadAtTheEndOfTheDelay(t *testing.T) {
	due := watchedUntil(now)
	for name, test := range map[string]struct {
		app       *appv1.App
		health    *Health
		confirmed bool
	}{
		"healthy":                      {newApp(runs("a"), due), watching(well), true},
		"silent since an earlier read": {newApp(runs("a"), due), watching(func(h *Health) { h.ReadAt = earlier }), false},
		"no monitor yet":               {newApp(runs("a"), due), nil, false},
		"not waited for":               {newApp(runs("a"), due, noWait), nil, true},
		"too early":                    {newApp(runs("a"), watchedUntil(now.Add(time.Millisecond)), noWait), nil, false},
		"unhealthy":                    {newApp(runs("a"), due), watching(down), false},
		"the watch has failed":         {newApp(runs("a"), due), watching(func(h *Health) { h.Watching = false }), false},
		"another revision":             {newApp(runs("a"), due), watching(func(h *Health) { h.Revision = "b" }), false},
		"an earlier delivery of it":    {newApp(runs("a"), due), watching(func(h *Health) { h.DeployedAt-- }), false},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(OwesWatch(statusWith(test.app, test.health, nil))).To(Equal(!test.confirmed))
		})
	}
}

func TestAFailureBetweenTwoReconcilesCounts(t *testing.T) {
	g := NewWithT(t)
	recoveredInTheFuture := func(app *appv1.App) { app.Status.Delivery.RecoveredAt = times.Micro(now.Add(time.Hour)) }

	s := statusWith(newApp(runs("a"), recoveredInTheFuture), new(watching(down).With(*watching(well), now)), nil)

	g.Expect(s.Delivery.Unhealthy).To(BeEmpty())
	g.Expect(s.Delivery.RecoveredAt).To(Equal(times.Micro(now)))
}

func TestTheConditionHealthy(t *testing.T) {
	degraded := func(app *appv1.App) { app.Status = *statusWith(app, watching(down), nil) }
	unread := watching(func(h *Health) { h.ReadAt, h.Watching = time.Time{}, false })
	for name, test := range map[string]struct {
		app    *appv1.App
		health *Health
		seen   *Observation
		reason string
		ready  metav1.ConditionStatus
	}{
		"well":                      {newApp(runs("a")), watching(well), nil, appv1.ReasonHealthy, "True"},
		"lacking a Pod":             {newApp(runs("a")), watching(func(h *Health) { h.Unhealthy = "3 of 4" }), nil, appv1.ReasonHealthy, "True"},
		"down":                      {newApp(runs("a")), watching(down), nil, appv1.ReasonUnhealthy, "True"},
		"never ready":               {newApp(runs("a")), watching(func(h *Health) { down(h); h.WasReady = false }), nil, appv1.ReasonUnhealthy, "False"},
		"out of sight":              {newApp(runs("a")), watching(func(h *Health) { h.WatchError = "no route" }), nil, appv1.ReasonUnobserved, "True"},
		"not read since a restart":  {newApp(runs("a"), degraded), unread, nil, appv1.ReasonUnhealthy, "True"},
		"gone":                      {newApp(runs("a")), watching(well), observed(absent), appv1.ReasonReleaseGone, "False"},
		"not installed yet":         {newApp(), nil, observed(absent), "", "False"},
		"adopted and ready":         {newApp(), nil, observed(complete("a", mine)), appv1.ReasonHealthy, "False"},
		"no longer waited for":      {newApp(runs("a"), degraded, noWait), nil, nil, "", "True"},
		"down while it is upgraded": {newApp(runs("a"), admits("b", appv1.OperationUpgrade, 1)), watching(down), nil, appv1.ReasonUnhealthy, "False"},
	} {
		t.Run(name, func(t *testing.T) {
			g, s := NewWithT(t), statusWith(test.app, test.health, test.seen)
			g.Expect(s.Healthy().Reason).To(Equal(test.reason))
			g.Expect(s.Ready().Status).To(Equal(test.ready))
		})
	}
}

func TestAConsentIsSpentUntilItIsGivenAgain(t *testing.T) {
	g, approves := NewWithT(t), annotated(appv1.ApprovedAnnotation, "a")
	rolledBack := finds(resolvedTo("a"), observed(complete("old", mine)))
	spent := []step{{plan: "observe"}, {news: rolledBack, plan: "monitor, prune, wake in 5m0s"}}
	g.Expect(play(t, newApp(runs("a"), approves), spent).Approved()).To(BeEmpty())

	renewed := change(func(app *appv1.App) { app.Annotations[appv1.ApprovedAtAnnotation] = "now" })
	g.Expect(play(t, newApp(runs("a"), approves), then(spent, step{news: renewed, plan: "observe, reread"})).Approved()).To(BeEquivalentTo("a"))

	quickly := then(spent, step{news: change(annotated("other", "")), conflict: true, plan: "observe, reread"}, step{news: change(approves)})
	g.Expect(play(t, newApp(runs("a"), approves), quickly).Approved()).To(BeEquivalentTo("a"))
}
