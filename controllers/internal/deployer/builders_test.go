package deployer

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/readiness"
)

var (
	trust   = placement.Trust{Namespace: "strata"}
	now     = time.Date(2026, 1, 2, 3, 4, 5, 678901234, time.UTC)
	earlier = now.Add(-time.Hour)
	mine    = backend.Owner{Namespace: "team", ID: "web"}
)

type edit = func(*appv1.App)

// newApp returns the remote App team/web, which no controller has seen, after the edits.
func newApp(edits ...edit) *appv1.App {
	app := &appv1.App{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "web", Generation: 1, Labels: map[string]string{appv1.ClusterLabel: "prod"}},
		Spec:       appv1.AppSpec{Catalog: "charts", Name: "web", Namespace: "shop", Version: "1.0.0"},
	}
	for _, apply := range edits {
		apply(app)
	}
	return app
}

func pin() *appv1.Chart {
	return &appv1.Chart{Catalog: appv1.Reference{Namespace: "default", Name: "charts"}, Name: "web", Version: "1.0.0"}
}

func resolvedTo(revision appv1.Revision) *resolution {
	return &resolution{generation: 1, inputs: "digest", revision: revision, chart: pin()}
}

// desires resolves the App to a revision.
func desires(revision appv1.Revision) edit {
	return func(app *appv1.App) {
		app.Status = *facts{resolution: resolvedTo(revision), site: siteOf(app, trust, appv1.BackendHelm)}.apply(app, earlier)
	}
}

// runs makes the App Deployed at a revision, by an earlier delivery.
func runs(revision appv1.Revision) edit {
	return func(app *appv1.App) {
		desires(revision)(app)
		s := &app.Status
		s.AdmittedRevision, s.DeployedRevision, s.Version, s.Resolution.RequestedAt = revision, revision, "1.0.0", nil
		s.Admission = appv1.Admission{At: micro(earlier), Operation: appv1.OperationInstall, Chart: pin()}
		s.Delivery = appv1.Delivery{Installation: appv1.InstallationComplete, Owned: true, Fulfilled: micro(earlier), DeployedAt: micro(earlier)}
		s.Release = appv1.ReleaseStatus{Status: appv1.ReleaseDeployed, LastDeployed: &metav1.Time{Time: earlier.Truncate(time.Second)}}
		readiness.Set(s, readiness.Deployed(s))
	}
}

// admits does what the scheduler does to let a revision through, some minutes after the earlier delivery.
func admits(revision appv1.Revision, operation appv1.Operation, minutes time.Duration) edit {
	return func(app *appv1.App) {
		desires(revision)(app)
		s := &app.Status
		s.AdmittedRevision = revision
		s.Admission = appv1.Admission{At: micro(earlier.Add(minutes * time.Minute)), Operation: operation, Chart: pin()}
		readiness.Set(s, readiness.OfDelivery(s))
	}
}

func says(reason appv1.Reason) edit {
	return func(app *appv1.App) {
		readiness.Set(&app.Status, readiness.Verdict{Reason: reason, Message: "the scheduler's words"})
	}
}

func annotated(key, value string) edit {
	return func(app *appv1.App) { metav1.SetMetaDataAnnotation(&app.ObjectMeta, key, value) }
}

func deleted(removal appv1.Removal) edit {
	return func(app *appv1.App) {
		app.DeletionTimestamp, app.Status.Admission.Removal = &metav1.Time{Time: earlier}, removal
	}
}

// complete is a release whose last operation, at that revision, succeeded.
func complete(revision appv1.Revision, owner backend.Owner) backend.Observation {
	return backend.Observation{
		Installation: appv1.InstallationComplete, Owner: owner, Status: appv1.ReleaseDeployed, WrittenAt: earlier,
		Running: &backend.Running{Revision: revision, Chart: "web", Version: "1.0.0"},
	}
}

// found returns the facts of a pass that resolved the App and observed its release.
func found(app *appv1.App, revision appv1.Revision, seen *sighting) facts {
	return facts{resolution: resolvedTo(revision), site: siteOf(app, trust, appv1.BackendHelm), sighting: seen}
}
