package deployer

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
)

func TestTasks(t *testing.T) {
	unowned := func(app *appv1.App) { app.Status.Delivery.Owned = false }
	unclaimed := func(app *appv1.App) { app.Status.AdmittedRevision = "" }
	orphan := func(app *appv1.App) { app.Spec.DeletionPolicy = appv1.DeletionOrphan }
	suspended := func(app *appv1.App) { app.Status.Admission.Suspended = true }
	obstructed := func(app *appv1.App) { app.Status.Delivery.Obstacle = &appv1.Problem{} }
	paused := annotated(appv1.PausedAnnotation, "true")
	install := admits("a", appv1.OperationInstall, 1)
	for _, test := range []struct {
		name   string
		app    *appv1.App
		action action
		held   bool
	}{
		{"resolved", newApp(desires("a")), actionNone, false},
		{"deployed", newApp(runs("a")), actionNone, false},
		{"changed", newApp(runs("a"), desires("b")), actionNone, false},
		{"admitted", newApp(install), actionInstall, false},
		{"admitted and edited", newApp(install, desires("b")), actionInstall, false},
		{"admitted upgrade", newApp(runs("a"), admits("b", appv1.OperationUpgrade, 1)), actionUpgrade, false},
		{"paused", newApp(install, paused), actionInstall, true},
		{"suspended", newApp(install, suspended), actionInstall, true},
		{"obstructed", newApp(install, obstructed), actionInstall, true},
		{"claim won", newApp(runs("a"), unowned), actionAdopt, false},
		{"claim not settled", newApp(runs("a"), unowned, unclaimed), actionNone, false},
		{"deleted in flight", newApp(install, deleted("")), actionNone, false},
		{"its turn", newApp(runs("a"), obstructed, deleted(appv1.RemovalUninstall)), actionUninstall, false},
		{"its turn, then paused", newApp(runs("a"), deleted(appv1.RemovalUninstall), paused), actionUninstall, true},
		{"its turn, then orphaned", newApp(runs("a"), deleted(appv1.RemovalUninstall), orphan), actionAbandon, false},
		{"handed over", newApp(runs("a"), deleted(appv1.RemovalHandOver)), actionAbandon, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(taskOf(test.app).action).To(Equal(test.action))
			g.Expect(mayStart(test.app, taskOf(test.app), now)).To(Equal(!test.held))
		})
	}
}

func TestAnInstallYieldsToSomeoneElsesRelease(t *testing.T) {
	g := NewWithT(t)
	install, upgrade, nobody := task{action: actionInstall}, task{action: actionUpgrade}, backend.Owner{}
	g.Expect(isForestalled(install, "a", mine, complete("b", nobody))).To(BeTrue())
	g.Expect(isForestalled(install, "a", mine, complete("a", nobody))).To(BeFalse())
	g.Expect(isForestalled(install, "a", mine, complete("b", mine))).To(BeFalse())
	g.Expect(isForestalled(install, "a", mine, absent)).To(BeFalse())
	g.Expect(isForestalled(upgrade, "a", mine, complete("b", nobody))).To(BeFalse())
}

func TestAReleaseNeverMoves(t *testing.T) {
	g := NewWithT(t)
	relabel := func(app *appv1.App) { app.Labels[appv1.ClusterLabel] = "test" }
	flux := func(app *appv1.App) { app.Spec.Backend = appv1.BackendFlux }

	free := siteOf(newApp(desires("a"), relabel), trust, appv1.BackendFlux)
	g.Expect([]string{free.Cluster.Name, string(free.backend), free.refusal}).To(Equal([]string{"test", "flux", ""}))

	bound := siteOf(newApp(runs("a"), relabel), trust, appv1.BackendFlux)
	g.Expect([]string{bound.Cluster.Name, string(bound.backend)}).To(Equal([]string{"prod", "helm"}))
	g.Expect(bound.refusal).To(ContainSubstring("from team/prod to team/test"))
	g.Expect(siteOf(newApp(runs("a"), flux), trust, appv1.BackendHelm).refusal).To(ContainSubstring("from helm to flux"))

	renamed := newApp(runs("a"), func(app *appv1.App) { app.Spec.KubeConfig.Secret = &appv1.Reference{Name: "new"} })
	g.Expect(boundSiteOf(renamed, trust, appv1.BackendHelm).KubeConfigSecret).To(Equal("prod-kubeconfig"))
	g.Expect(found(renamed, "a", nil).apply(renamed, now).KubeConfigSecret).To(Equal("prod-kubeconfig"))
	g.Expect(found(renamed, "a", &sighting{Observation: complete("a", mine)}).apply(renamed, now).KubeConfigSecret).To(Equal("new"))
}

func TestTheDefaultBackendIsOnlyPresumed(t *testing.T) {
	owned := func(app *appv1.App) { app.Status.Delivery.Owned = true }
	flux := func(app *appv1.App) { app.Spec.Backend = appv1.BackendFlux }
	for name, test := range map[string]struct {
		app      *appv1.App
		backend  appv1.Backend
		presumed bool
	}{
		"new":                          {newApp(), appv1.BackendFlux, true},
		"resolved under another":       {newApp(desires("a")), appv1.BackendFlux, true},
		"found again but not admitted": {newApp(desires("a"), owned), appv1.BackendHelm, false},
		"asked for":                    {newApp(desires("a"), owned, flux), appv1.BackendFlux, false},
		"deployed":                     {newApp(runs("a")), appv1.BackendHelm, false},
	} {
		t.Run(name, func(t *testing.T) {
			g, at := NewWithT(t), siteOf(test.app, trust, appv1.BackendFlux)
			g.Expect(at.backend).To(Equal(test.backend))
			g.Expect(at.presumed).To(Equal(test.presumed))
		})
	}
}

func TestAKnownChartStandsInOnlyForAKnownRevision(t *testing.T) {
	values := map[string]any{"replicas": 2.0}
	at := siteOf(newApp(), trust, appv1.BackendHelm)
	running, _ := revisionOf(pin(), at, values)
	for _, test := range []struct {
		name, chart, version string
		values               map[string]any
		known                bool
	}{
		{"same", "web", "1.0.0", values, true},
		{"another spelling", "web", "v1.0.0", values, true},
		{"a range that fits", "web", "^1.0.0", values, true},
		{"a range that does not", "web", "^2.0.0", values, false},
		{"another version", "web", "1.0.1", values, false},
		{"another chart", "api", "1.0.0", values, false},
		{"other values", "web", "1.0.0", nil, false},
	} {
		for status, app := range map[string]*appv1.App{"with a status": newApp(runs(running)), "restored": newApp()} {
			t.Run(test.name+", "+status, func(t *testing.T) {
				app.Spec.Name, app.Spec.Version = test.chart, test.version
				_, revision := knownPin(app, deployed{running, "web", "1.0.0"}, at, test.values)
				NewWithT(t).Expect(revision == running).To(Equal(test.known))
			})
		}
	}
}

func TestAnotherChartsVersionIsNoFloor(t *testing.T) {
	g := NewWithT(t)
	g.Expect(floorOf(newApp(), deployed{chart: "web", version: "3.0.0"})).To(Equal("3.0.0"))
	g.Expect(floorOf(newApp(), deployed{chart: "api", version: "3.0.0"})).To(BeEmpty())
}

func TestDifferencesNameKeysAndNoValues(t *testing.T) {
	running := &backend.Running{Chart: "web", Version: "v0.9.0", Values: map[string]any{"password": "old", "same": true}}
	NewWithT(t).Expect(differencesOf(running, pin(), map[string]any{"password": "new", "same": true})).To(Equal(
		[]string{"version: v0.9.0, not 1.0.0", "values: password"}))
}

func TestLongNamesGiveDistinctValidSnapshots(t *testing.T) {
	g := NewWithT(t)
	long := strings.Repeat("a.", 126)
	one := snapshotKey(types.NamespacedName{Name: long + "a"}, "0123456789abcdef0123")
	g.Expect(validation.IsDNS1123Subdomain(one.Name)).To(BeEmpty())
	g.Expect(snapshotKey(types.NamespacedName{Name: long + "b"}, "0123456789abcdef0123")).NotTo(Equal(one))
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	g := NewWithT(t)
	var b backoff
	var waits []time.Duration
	for range 100 {
		b.fail(now, failureBackoff)
		waits = append(waits, b.until.Sub(now))
	}
	g.Expect(waits[:3]).To(Equal([]time.Duration{2 * time.Second, 4 * time.Second, 8 * time.Second}))
	g.Expect(waits[8:]).To(HaveEach(5 * time.Minute))
}

func TestALeaseThatIsHeldLapses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		l, start := newLimiter(1), time.Now()
		late := l.acquire(t.Context())
		defer l.acquire(t.Context())()
		g.Expect(time.Since(start)).To(Equal(leaseTime))

		late()
		g.Expect(l).To(HaveLen(1), "giving up a lapsed lease must not free another's place")
	})
}

func TestOneOperationPerRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var l locks
		unlock, _ := l.lock(t.Context(), "a")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		unlockOther, err := l.lock(ctx, "b")
		g.Expect(err).NotTo(HaveOccurred())
		unlockOther()
		_, err = l.lock(ctx, "a")
		g.Expect(err).To(MatchError(context.DeadlineExceeded))

		time.AfterFunc(time.Second, unlock)
		unlock, _ = l.lock(t.Context(), "a")
		unlock()
		g.Expect(l.held).To(BeEmpty())
	})
}
