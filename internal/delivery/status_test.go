package delivery

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/equality"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/readiness"
)

func TestKnownFactsChangeNothing(t *testing.T) {
	for name, seen := range map[string]*Observation{
		"absent":      observed(absent),
		"current":     observed(complete("a", mine)),
		"outdated":    {Observation: complete("b", mine), Through: appv1.BackendHelm, ReadyNodes: 3, Unready: "Deployment web is not ready"},
		"unreachable": unreachable("no answer"),
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			app := newApp()
			stored, err := json.Marshal(statusAfter(factsOf(app), resolvedTo("a"), seen, now))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(json.Unmarshal(stored, &app.Status)).To(Succeed())

			again := statusAfter(factsOf(app), resolvedTo("a"), seen, now.Add(time.Hour))

			g.Expect(equality.Semantic.DeepEqual(again, &app.Status)).To(BeTrue(), "%+v", again)
		})
	}
}

func TestStorageDoesNotMakeTheAdmittedRevisionDeployed(t *testing.T) {
	g := NewWithT(t)
	app := newApp(runs("a"), admits("b", appv1.OperationUpgrade, 1))

	s := statusAfter(factsOf(app), resolvedTo("b"), observed(complete("b", mine)), now)

	g.Expect(s.DeployedRevision).To(BeEquivalentTo("a"))
	g.Expect(s.InFlight()).To(BeTrue())
}

func TestAnUnreachableClusterKeepsEarlierFacts(t *testing.T) {
	g := NewWithT(t)
	app := newApp(runs("a"))

	s := statusAfter(factsOf(app), resolvedTo("a"), unreachable("no answer"), now)

	g.Expect(s.Delivery.Obstacle).NotTo(BeNil())
	s.Delivery.Obstacle = nil
	g.Expect(s).To(Equal(&app.Status))
}

func TestTheSameNetworkErrorChangesNothing(t *testing.T) {
	status := func(port int) *appv1.AppStatus {
		reset := unreachable(fmt.Sprintf("read tcp 10.0.0.1:%d->10.0.0.2:443: connection reset by peer", port))
		return statusAfter(factsOf(newApp()), resolvedTo("a"), reset, now)
	}
	NewWithT(t).Expect(status(50001)).To(Equal(status(50002)))
}

func TestAVanishedReleaseIsForgotten(t *testing.T) {
	g := NewWithT(t)
	app := newApp(runs("a"))

	s := statusAfter(factsOf(app), resolvedTo("a"), observed(absent), now)

	g.Expect(s.DeployedRevision).To(BeEmpty())
	g.Expect(s.Delivery.Owned).To(BeFalse())
	g.Expect(s.Release).To(Equal(appv1.ReleaseStatus{Status: appv1.ReleaseNotInstalled}))
	g.Expect(s.Resolution.RequestedAt).To(Equal(times.Micro(now)))
}

func TestOutcomesOfADelivery(t *testing.T) {
	attempted := newApp(runs("a"), admits("b", appv1.OperationUpgrade, 1))
	superseded := newApp(runs("a"), admits("c", appv1.OperationUpgrade, 2))
	broken := complete("a", mine)
	broken.Installation, broken.Status = appv1.InstallationIncomplete, appv1.ReleaseFailed
	for _, test := range []struct {
		name     string
		app      *appv1.App
		outcome  Outcome
		deployed appv1.Revision
		inFlight bool
		failure  string
	}{
		{"success", attempted, Outcome{Result: Succeeded, Release: complete("b", mine)}, "b", false, ""},
		{"success, once superseded", superseded, Outcome{Result: Succeeded, Release: complete("b", mine)}, "b", true, ""},
		{"failure", attempted, Outcome{Result: Failed, Failure: "boom", Release: broken}, "a", true, "boom"},
		{"failure, once superseded", superseded, Outcome{Result: Failed, Failure: "boom", Release: broken}, "a", true, ""},
		{"timeout on a written release", attempted, Outcome{Result: Failed, Failure: "late", Release: complete("b", mine)}, "a", true, "late"},
		{"cancellation", attempted, Outcome{Result: Cancelled, Release: broken}, "a", true, ""},
		{"someone else's install", attempted, Outcome{Result: Declined, Release: complete("x", backend.Owner{})}, "x", false, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := NewWithT(t)
			test.outcome.Task, test.outcome.App = TaskOf(attempted), attempted

			s, _ := State{outcome: &test.outcome}.Status(factsOf(test.app), now)

			g.Expect(s.DeployedRevision).To(Equal(test.deployed))
			g.Expect(s.InFlight()).To(Equal(test.inFlight))
			g.Expect(s.Delivery.Failure).To(Equal(test.failure))
			g.Expect(s.Admission).To(Equal(test.app.Status.Admission))
		})
	}
}

func TestAFailedUninstallNamesTheWaysOut(t *testing.T) {
	app := newApp(runs("a"), deleted(appv1.RemovalUninstall))
	o := &Outcome{Task: TaskOf(app), Result: Failed, Failure: strings.Repeat("é", 5000)}

	s, _ := State{outcome: o}.Status(factsOf(app), now)

	NewWithT(t).Expect(s.Ready().Message).To(HaveSuffix("deletionPolicy: Orphan or delete the kubeconfig Secret team/prod-kubeconfig"))
}

func TestOnlyLocalAppsAreChildren(t *testing.T) {
	g := NewWithT(t)
	seen := complete("a", mine)
	kind := appv1.GroupVersion.WithKind("App")
	seen.Running.Objects = []health.Object{{GVK: kind, Namespace: "team", Name: "z"}, {Name: "other"}, {GVK: kind, Namespace: "team", Name: "a"}}
	remote, local := newApp(), newApp(func(app *appv1.App) { app.Spec.KubeConfig.InCluster = true })

	g.Expect(statusAfter(factsOf(remote), resolvedTo("a"), observed(seen), now).Delivery.Children).To(BeEmpty())
	g.Expect(statusAfter(factsOf(local), resolvedTo("a"), observed(seen), now).Delivery.Children).To(Equal(
		[]appv1.Reference{{Namespace: "team", Name: "a"}, {Namespace: "team", Name: "z"}}))
}

func TestReleaseStatusWords(t *testing.T) {
	missing := &Resolution{Generation: 1, Inputs: "digest", Problem: &appv1.Problem{Reason: appv1.ReasonInvalid, Message: "no such chart"}, State: appv1.ReleaseAppNotFound}
	wasCordoned := func(app *appv1.App) { app.Status.Release.Status = appv1.ReleaseCordoned }
	for _, test := range []struct {
		name       string
		app        *appv1.App
		resolution *Resolution
		want       appv1.ReleaseState
	}{
		{"no release", newApp(), resolvedTo("a"), appv1.ReleaseNotInstalled},
		{"no release and no chart", newApp(), missing, appv1.ReleaseAppNotFound},
		{"a release and no chart", newApp(runs("a")), missing, appv1.ReleaseDeployed},
		{"a held change", newApp(runs("a")), resolvedTo("b"), appv1.ReleaseDeployed},
		{"a cordon", newApp(runs("a"), cordoned(now.Add(time.Hour))), resolvedTo("a"), appv1.ReleaseCordoned},
		{"a cordon that is over", newApp(runs("a"), cordoned(earlier), wasCordoned), resolvedTo("a"), appv1.ReleaseDeployed},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := statusAfter(factsOf(test.app), test.resolution, nil, now)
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
	for _, test := range []struct {
		name    string
		app     *appv1.App
		desired appv1.Revision
		seen    backend.Observation
		want    appv1.Reason
		cause   appv1.Cause
	}{
		{"new", newApp(), "a", absent, appv1.ReasonSettling, "Settle"},
		{"unclaimed release", newApp(), "a", complete("a", mine), appv1.ReasonSettling, "Settle"},
		{"unchanged", newApp(runs("a")), "a", complete("a", mine), appv1.ReasonDeployed, ""},
		{"changed", newApp(runs("a")), "b", complete("a", mine), appv1.ReasonSettling, "Settle"},
		{"changed, with autoUpgrade off", newApp(runs("a"), manual), "b", complete("a", mine), appv1.ReasonDeployed, "Approval"},
		{"changed and approved", newApp(runs("a"), manual, annotated(appv1.ApprovedAnnotation, "b")), "b", complete("a", mine), appv1.ReasonSettling, "Settle"},
		{"gone, with autoUpgrade off", newApp(runs("a"), manual), "a", absent, appv1.ReasonSettling, "Settle"},
		{"held", newApp(desires("a"), says(appv1.ReasonWaitingForLayer)), "a", absent, appv1.ReasonWaitingForLayer, "Layer"},
		{"held and edited", newApp(desires("a"), says(appv1.ReasonWaitingForLayer)), "b", absent, appv1.ReasonSettling, "Settle"},
		{"obstacle cleared", newApp(desires("a"), obstructed), "a", absent, appv1.ReasonSettling, "Settle"},
		{"paused in flight", newApp(admits("a", appv1.OperationInstall, 1), paused, says(appv1.ReasonPaused)), "a", absent, appv1.ReasonPaused, "Layer"},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := NewWithT(t)
			r := resolvedTo(test.desired)
			r.Generation, test.app.Generation = 7, 7

			s := statusAfter(factsOf(test.app), r, observed(test.seen), now)

			g.Expect(s.Ready().Reason).To(BeEquivalentTo(test.want))
			g.Expect(s.WaitingFor.Cause).To(Equal(test.cause))
			g.Expect(s.Ready().ObservedGeneration).To(BeEquivalentTo(7))
		})
	}
}
