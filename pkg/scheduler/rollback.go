package scheduler

import (
	"cmp"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
)

// lastGood returns what an upgrade of the App would be rolled back to, or nil. admitting says that one is being admitted.
func (p *pass) lastGood(i int, admitting bool) *appv1.LastGood {
	app, f := &p.Apps[i], &p.facts[i]
	l := &p.result.Layers[app.Layer]
	switch {
	case cmp.Or(app.OnFailure, l.Policy.OnFailure) != appv1.OnFailureRollback || f.Deployed == "":
		return nil
	// The layer's clocks can be stored before the write that drops it from the App.
	case f.LastGood != nil && (f.InFlight() || !l.Clocks.LastStable.After(f.AdmittedAt)):
		return f.LastGood
	case !admitting && !f.Upgrading():
		return nil
	}
	// Of a release that Strata did not deliver, only the version is known.
	chart := f.AdmittedChart
	if chart == nil || f.Admitted != f.Deployed {
		chart = new(*cmp.Or(chart, f.DesiredChart))
		chart.Version = f.Version
	}
	return &appv1.LastGood{Revision: member.WithoutPrefix(f.Deployed), Chart: *chart}
}

// rollsBack admits the last good revision if the App's upgrade has failed or lost its health. No gate or limit holds that.
func (p *pass) rollsBack(i int) bool {
	f, d := &p.facts[i], &p.result.Apps[i]
	if d.lastGood == nil || d.lastGood.Revision == f.Admitted {
		return false
	}
	failed := appv1.RolledBack{Revision: f.Admitted}
	switch {
	case f.Upgrading() && f.Failure != "" && !f.Untried:
		failed.Version, failed.Cause = f.AdmittedChart.Version, f.Failure
	case f.Running() && f.Admitted == f.Deployed && f.Degraded() && p.waits(&p.Apps[i]):
		failed.Version, failed.Cause = f.Version, f.Unhealthy
	default:
		return false
	}
	failed.Diagnosis = f.Diagnosis
	d.Action, d.Suspended, d.rolledBack = Rollback, false, new(failed)
	admitted := member.Facts{Operation: appv1.OperationUpgrade, AdmittedChart: &d.lastGood.Chart, RolledBack: d.rolledBack}
	d.set(admitted.OfRollback())
	return true
}

// fit reports whether the App is healthy, and has not had to give an upgrade up for that.
func (p *pass) fit(i int) bool { return p.healthy(i) && !p.facts[i].UpgradeFailed() }
