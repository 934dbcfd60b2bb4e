package delivery

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
)

func TestTasks(t *testing.T) {
	unclaimed := func(app *appv1.App) { app.Status.AdmittedRevision = "" }
	suspended := func(app *appv1.App) { app.Status.Admission.Suspended = true }
	obstructed := func(app *appv1.App) { app.Status.Delivery.Obstacle = &appv1.Problem{} }
	install := admits("a", appv1.OperationInstall, 1)
	for _, test := range []struct {
		name   string
		app    *appv1.App
		action Action
		held   bool
	}{
		{"resolved", newApp(desires("a")), None, false},
		{"deployed", newApp(runs("a")), None, false},
		{"changed", newApp(runs("a"), desires("b")), None, false},
		{"admitted", newApp(install), Install, false},
		{"admitted and edited", newApp(install, desires("b")), Install, false},
		{"admitted upgrade", newApp(runs("a"), admits("b", appv1.OperationUpgrade, 1)), Upgrade, false},
		{"paused", newApp(install, paused), Install, true},
		{"suspended", newApp(install, suspended), Install, true},
		{"obstructed", newApp(install, obstructed), Install, true},
		{"claim won", newApp(runs("a"), unowned), Adopt, false},
		{"claim not settled", newApp(runs("a"), unowned, unclaimed), None, false},
		{"deleted in flight", newApp(install, deleted("")), None, false},
		{"its turn", newApp(runs("a"), obstructed, deleted(appv1.RemovalUninstall)), Uninstall, false},
		{"its turn, then paused", newApp(runs("a"), deleted(appv1.RemovalUninstall), paused), Uninstall, true},
		{"its turn, then orphaned", newApp(runs("a"), deleted(appv1.RemovalUninstall), orphaned), Abandon, false},
		{"handed over", newApp(runs("a"), deleted(appv1.RemovalHandOver)), Abandon, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(TaskOf(test.app).Action).To(Equal(test.action))
			g.Expect(TaskOf(test.app).mayStart(test.app, now)).To(Equal(!test.held))
		})
	}
}

func TestAnInstallYieldsToSomeoneElsesRelease(t *testing.T) {
	g := NewWithT(t)
	install, upgrade, nobody := Task{Action: Install, Revision: "a"}, Task{Action: Upgrade, Revision: "a"}, backend.Owner{}
	g.Expect(install.InstalledByOther(mine, complete("b", nobody))).To(BeTrue())
	g.Expect(install.InstalledByOther(mine, complete("a", nobody))).To(BeFalse())
	g.Expect(install.InstalledByOther(mine, complete("b", mine))).To(BeFalse())
	g.Expect(install.InstalledByOther(mine, absent)).To(BeFalse())
	g.Expect(upgrade.InstalledByOther(mine, complete("b", nobody))).To(BeFalse())
}

var fluxByDefault = Settings{Trust: settings.Trust, DefaultBackend: appv1.BackendFlux}

func TestAReleaseNeverMoves(t *testing.T) {
	g := NewWithT(t)
	relabel := func(app *appv1.App) { app.Labels[appv1.ClusterLabel] = "test" }
	flux := func(app *appv1.App) { app.Spec.Backend = appv1.BackendFlux }

	free := fluxByDefault.Requested(newApp(desires("a"), relabel))
	g.Expect([]string{free.Cluster.Name, string(free.Backend), free.refusal}).To(Equal([]string{"test", "flux", ""}))

	bound := fluxByDefault.Requested(newApp(runs("a"), relabel))
	g.Expect([]string{bound.Cluster.Name, string(bound.Backend)}).To(Equal([]string{"prod", "helm"}))
	g.Expect(bound.refusal).To(ContainSubstring("from team/prod to team/test"))
	g.Expect(settings.Requested(newApp(runs("a"), flux)).refusal).To(ContainSubstring("from helm to flux"))

	renamed := newApp(runs("a"), func(app *appv1.App) { app.Spec.KubeConfig.Secret = &appv1.Reference{Name: "new"} })
	g.Expect(settings.Accepted(renamed).KubeConfigSecret).To(Equal("prod-kubeconfig"))
	g.Expect(statusAfter(factsOf(renamed), resolvedTo("a"), nil, now).KubeConfigSecret).To(Equal("prod-kubeconfig"))
	g.Expect(statusAfter(factsOf(renamed), resolvedTo("a"), observed(complete("a", mine)), now).KubeConfigSecret).To(Equal("new"))
}

func TestTheDefaultBackendYieldsToAnExistingRelease(t *testing.T) {
	owned := func(app *appv1.App) { app.Status.Delivery.Owned = true }
	flux := func(app *appv1.App) { app.Spec.Backend = appv1.BackendFlux }
	for name, test := range map[string]struct {
		app       *appv1.App
		backend   appv1.Backend
		defaulted bool
	}{
		"new":                          {newApp(), appv1.BackendFlux, true},
		"resolved under another":       {newApp(desires("a")), appv1.BackendFlux, true},
		"found again but not admitted": {newApp(desires("a"), owned), appv1.BackendHelm, false},
		"asked for":                    {newApp(desires("a"), owned, flux), appv1.BackendFlux, false},
		"deployed":                     {newApp(runs("a")), appv1.BackendHelm, false},
	} {
		t.Run(name, func(t *testing.T) {
			g, at := NewWithT(t), fluxByDefault.Requested(test.app)
			g.Expect(at.Backend).To(Equal(test.backend))
			g.Expect(at.BackendDefaulted).To(Equal(test.defaulted))
		})
	}
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	g := NewWithT(t)
	var b Backoff
	var waits []time.Duration
	for range 100 {
		b.Fail(now, operationBackoff)
		waits = append(waits, b.Until.Sub(now))
	}
	g.Expect(waits[:3]).To(Equal([]time.Duration{2 * time.Second, 4 * time.Second, 8 * time.Second}))
	g.Expect(waits[8:]).To(HaveEach(5 * time.Minute))
}

func TestAStaleCacheWritesNothing(t *testing.T) {
	upgrading := []edit{runs("a"), admits("b", appv1.OperationUpgrade, 1)}
	removing := []edit{runs("a"), deleted(appv1.RemovalUninstall)}
	for name, test := range map[string]struct {
		cached    []edit
		meanwhile edit
		wanted    bool
	}{
		"only the spec changed":               {upgrading, desires("c"), true},
		"delivered by the last leader":        {upgrading, runs("b"), false},
		"superseded":                          {upgrading, admits("c", appv1.OperationUpgrade, 2), false},
		"admitted anew":                       {upgrading, admits("b", appv1.OperationUpgrade, 2), false},
		"paused":                              {upgrading, paused, false},
		"deleted":                             {upgrading, deleted(""), false},
		"given another account":               {upgrading, func(app *appv1.App) { app.Spec.ServiceAccountName = "other" }, false},
		"still to be uninstalled":             {removing, edited, true},
		"orphaned":                            {removing, orphaned, false},
		"replaced by an App of the same name": {removing, func(app *appv1.App) { app.UID = "new" }, false},
	} {
		t.Run(name, func(t *testing.T) {
			cached, live := newApp(test.cached...), newApp(test.cached...)
			test.meanwhile(live)
			NewWithT(t).Expect(TaskOf(cached).StillWanted(cached, live, now)).To(Equal(test.wanted))
		})
	}
}
