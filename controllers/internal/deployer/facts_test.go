package deployer

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/equality"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/readiness"
)

var absent = backend.Observation{Installation: appv1.InstallationAbsent}

func TestKnownFactsChangeNothing(t *testing.T) {
	for name, seen := range map[string]*sighting{
		"absent":      {Observation: absent},
		"current":     {Observation: complete("a", mine)},
		"outdated":    {Observation: complete("b", mine), readyNodes: 3, unready: "Deployment web is not ready"},
		"unreachable": {obstacle: obstaclef(appv1.ReasonWaitingForCluster, "no answer")},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			app := newApp()
			stored, err := json.Marshal(found(app, "a", seen).apply(app, now))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(json.Unmarshal(stored, &app.Status)).To(Succeed())

			again := found(app, "a", seen).apply(app, now.Add(time.Hour))

			g.Expect(equality.Semantic.DeepEqual(again, &app.Status)).To(BeTrue(), "%+v", again)
		})
	}
}

func TestStorageDoesNotMakeTheAdmittedRevisionDeployed(t *testing.T) {
	g := NewWithT(t)
	app := newApp(runs("a"), admits("b", appv1.OperationUpgrade, 1))

	s := found(app, "b", &sighting{Observation: complete("b", mine)}).apply(app, now)

	g.Expect(s.DeployedRevision).To(BeEquivalentTo("a"))
	g.Expect(s.InFlight()).To(BeTrue())
}

func TestAnUnreachableClusterKeepsEarlierFacts(t *testing.T) {
	g := NewWithT(t)
	app := newApp(runs("a"))

	s := found(app, "a", &sighting{obstacle: obstaclef(appv1.ReasonWaitingForCluster, "no answer")}).apply(app, now)

	g.Expect(s.Delivery.Obstacle).NotTo(BeNil())
	s.Delivery.Obstacle = nil
	g.Expect(s).To(Equal(&app.Status))
}

func TestTheSameNetworkErrorChangesNothing(t *testing.T) {
	status := func(port int) *appv1.AppStatus {
		reset := obstaclef(appv1.ReasonWaitingForCluster, "read tcp 10.0.0.1:%d->10.0.0.2:443: connection reset by peer", port)
		return found(newApp(), "a", &sighting{obstacle: reset}).apply(newApp(), now)
	}
	NewWithT(t).Expect(status(50001)).To(Equal(status(50002)))
}

func TestAVanishedReleaseIsForgotten(t *testing.T) {
	g := NewWithT(t)
	app := newApp(runs("a"))

	s := found(app, "a", &sighting{Observation: absent}).apply(app, now)

	g.Expect(s.DeployedRevision).To(BeEmpty())
	g.Expect(s.Delivery.Owned).To(BeFalse())
	g.Expect(s.Release).To(Equal(appv1.ReleaseStatus{Status: appv1.ReleaseNotInstalled}))
	g.Expect(s.Resolution.RequestedAt).To(Equal(micro(now)))
}

func TestOutcomesOfADelivery(t *testing.T) {
	attempted := newApp(runs("a"), admits("b", appv1.OperationUpgrade, 1))
	superseded := newApp(runs("a"), admits("c", appv1.OperationUpgrade, 2))
	broken := complete("a", mine)
	broken.Installation, broken.Status = appv1.InstallationIncomplete, appv1.ReleaseFailed
	for _, test := range []struct {
		name     string
		app      *appv1.App
		outcome  outcome
		deployed appv1.Revision
		inFlight bool
		failure  string
	}{
		{"success", attempted, outcome{result: succeeded, seen: complete("b", mine)}, "b", false, ""},
		{"success, once superseded", superseded, outcome{result: succeeded, seen: complete("b", mine)}, "b", true, ""},
		{"failure", attempted, outcome{result: failed, failure: "boom", seen: broken}, "a", true, "boom"},
		{"failure, once superseded", superseded, outcome{result: failed, failure: "boom", seen: broken}, "a", true, ""},
		{"timeout on a written release", attempted, outcome{result: failed, failure: "late", seen: complete("b", mine)}, "a", true, "late"},
		{"cancellation", attempted, outcome{result: calledOff, seen: broken}, "a", true, ""},
		{"someone else's install", attempted, outcome{result: declined, seen: complete("x", backend.Owner{})}, "x", false, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := NewWithT(t)
			test.outcome.task, test.outcome.app = taskOf(attempted), attempted

			s := facts{outcome: &test.outcome}.apply(test.app, now)

			g.Expect(s.DeployedRevision).To(Equal(test.deployed))
			g.Expect(s.InFlight()).To(Equal(test.inFlight))
			g.Expect(s.Delivery.Failure).To(Equal(test.failure))
			g.Expect(s.Admission).To(Equal(test.app.Status.Admission))
		})
	}
}

func TestAFailedUninstallNamesTheWaysOut(t *testing.T) {
	app := newApp(runs("a"), deleted(appv1.RemovalUninstall))
	o := &outcome{task: taskOf(app), result: failed, failure: strings.Repeat("é", 5000)}

	s := facts{outcome: o}.apply(app, now)
	setReady(app, s, now)

	NewWithT(t).Expect(s.Ready().Message).To(HaveSuffix("deletionPolicy: Orphan or delete the kubeconfig Secret team/prod-kubeconfig"))
}

func TestOnlyLocalAppsAreChildren(t *testing.T) {
	g := NewWithT(t)
	seen := complete("a", mine)
	kind := appv1.GroupVersion.WithKind("App")
	seen.Running.Objects = []health.Object{{GVK: kind, Namespace: "team", Name: "z"}, {Name: "other"}, {GVK: kind, Namespace: "team", Name: "a"}}
	remote, local := newApp(), newApp(func(app *appv1.App) { app.Spec.KubeConfig.InCluster = true })

	g.Expect(found(remote, "a", &sighting{Observation: seen}).apply(remote, now).Delivery.Children).To(BeEmpty())
	g.Expect(found(local, "a", &sighting{Observation: seen}).apply(local, now).Delivery.Children).To(Equal(
		[]appv1.Reference{{Namespace: "team", Name: "a"}, {Namespace: "team", Name: "z"}}))
}

func TestTheWatchIsVouchedForOnlyIfReadHealthyAtItsEnd(t *testing.T) {
	for _, test := range []struct {
		name    string
		until   time.Time
		vitals  vitals
		vouched bool
	}{
		{"healthy", now, vitals{revision: "a", live: true, readAt: now}, true},
		{"silent since an earlier read", now, vitals{revision: "a", live: true, readAt: earlier}, false},
		{"not judged", now, vitals{revision: "a", exempt: true}, true},
		{"too early", now.Add(time.Millisecond), vitals{revision: "a", exempt: true}, false},
		{"unhealthy", now, vitals{revision: "a", live: true, readAt: now, unhealthy: "down"}, false},
		{"not live", now, vitals{revision: "a", readAt: now}, false},
		{"another revision", now, vitals{revision: "b", live: true, readAt: now}, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			app := newApp(runs("a"))
			app.Status.Admission.WatchUntil = micro(test.until)
			NewWithT(t).Expect(owesWatch(facts{health: &test.vitals}.apply(app, now))).To(Equal(!test.vouched))
		})
	}
}

func TestAnIllnessBetweenTwoPassesCounts(t *testing.T) {
	g := NewWithT(t)
	v := &vitals{revision: "a"}
	v.see(health.State{Unhealthy: "down"}, earlier)
	v.see(health.State{Err: errors.New("no answer")}, earlier)
	g.Expect(v.unhealthy).To(Equal("down"), "a workload that cannot be read has not recovered")
	v.see(health.State{}, now)

	s := facts{health: v}.apply(newApp(runs("a")), now.Add(time.Second))

	g.Expect(s.Delivery.Unhealthy).To(BeEmpty())
	g.Expect(s.Delivery.RecoveredAt).To(Equal(micro(now)))
}

func TestReleaseStatusWords(t *testing.T) {
	missing := &resolution{problem: &appv1.Problem{Reason: appv1.ReasonInvalid, Message: "no such chart"}, state: appv1.ReleaseAppNotFound}
	wasCordoned := func(app *appv1.App) { app.Status.Release.Status = appv1.ReleaseCordoned }
	cordon := func(until time.Time) edit {
		return annotated(appv1.AppOperatorCordonUntilAnnotation, until.Format(time.RFC3339))
	}
	for _, test := range []struct {
		name       string
		app        *appv1.App
		resolution *resolution
		want       appv1.ReleaseState
	}{
		{"no release", newApp(), resolvedTo("a"), appv1.ReleaseNotInstalled},
		{"no release and no chart", newApp(), missing, appv1.ReleaseAppNotFound},
		{"a release and no chart", newApp(runs("a")), missing, appv1.ReleaseDeployed},
		{"a held change", newApp(runs("a")), resolvedTo("b"), appv1.ReleaseDeployed},
		{"a cordon", newApp(runs("a"), cordon(now.Add(time.Hour))), resolvedTo("a"), appv1.ReleaseCordoned},
		{"a cordon that is over", newApp(runs("a"), cordon(earlier), wasCordoned), resolvedTo("a"), appv1.ReleaseDeployed},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := facts{resolution: test.resolution, site: siteOf(test.app, trust, appv1.BackendHelm)}.apply(test.app, now)
			NewWithT(t).Expect(s.Release.Status).To(Equal(test.want))
		})
	}
}

func TestReadyFollowsTheFacts(t *testing.T) {
	manual := func(app *appv1.App) { app.Spec.AutoUpgrade = new(false) }
	obstructed := func(app *appv1.App) {
		app.Status.Delivery.Obstacle = &appv1.Problem{Reason: appv1.ReasonWaitingForCluster}
		verdict, _ := readiness.Of(&app.Status)
		readiness.Set(&app.Status, verdict)
	}
	paused := annotated(appv1.PausedAnnotation, "true")
	for _, test := range []struct {
		name    string
		app     *appv1.App
		desired appv1.Revision
		seen    backend.Observation
		want    appv1.Reason
	}{
		{"new", newApp(), "a", absent, appv1.ReasonSettling},
		{"unclaimed release", newApp(), "a", complete("a", mine), appv1.ReasonSettling},
		{"unchanged", newApp(runs("a")), "a", complete("a", mine), appv1.ReasonDeployed},
		{"changed", newApp(runs("a")), "b", complete("a", mine), appv1.ReasonSettling},
		{"changed, with autoUpgrade off", newApp(runs("a"), manual), "b", complete("a", mine), appv1.ReasonDeployed},
		{"changed and approved", newApp(runs("a"), manual, annotated(appv1.ApprovedAnnotation, "b")), "b", complete("a", mine), appv1.ReasonSettling},
		{"gone, with autoUpgrade off", newApp(runs("a"), manual), "a", absent, appv1.ReasonSettling},
		{"held", newApp(desires("a"), says(appv1.ReasonWaitingForLayer)), "a", absent, appv1.ReasonWaitingForLayer},
		{"held and edited", newApp(desires("a"), says(appv1.ReasonWaitingForLayer)), "b", absent, appv1.ReasonSettling},
		{"obstacle cleared", newApp(desires("a"), obstructed), "a", absent, appv1.ReasonSettling},
		{"paused in flight", newApp(admits("a", appv1.OperationInstall, 1), paused, says(appv1.ReasonPaused)), "a", absent, appv1.ReasonPaused},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := NewWithT(t)
			f := found(test.app, test.desired, &sighting{Observation: test.seen})
			f.resolution.generation = 7

			s := f.apply(test.app, now)
			setReady(test.app, s, now)

			g.Expect(s.Ready().Reason).To(BeEquivalentTo(test.want))
			g.Expect(s.Ready().ObservedGeneration).To(BeEquivalentTo(7))
		})
	}
}
