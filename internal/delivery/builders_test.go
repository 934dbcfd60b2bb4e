package delivery

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/placement"
)

var (
	settings = Settings{Trust: placement.Trust{Namespace: "strata"}, DefaultBackend: appv1.BackendHelm, CatalogInterval: 5 * time.Minute}
	now      = time.Date(2026, 1, 2, 3, 4, 5, 678901234, time.UTC)
	earlier  = now.Add(-time.Hour)
	mine     = backend.Owner{Namespace: "team", ID: "web"}
	absent   = backend.Observation{Installation: appv1.InstallationAbsent}
)

type edit = func(*appv1.App)

// newApp returns the remote App team/web, which has only its finalizer from any controller, after the edits.
func newApp(edits ...edit) *appv1.App {
	app := &appv1.App{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "team", Name: "web", Generation: 1, Labels: map[string]string{appv1.ClusterLabel: "prod"}, Finalizers: []string{appv1.Finalizer},
		},
		Spec: appv1.AppSpec{Catalog: "charts", Name: "web", Namespace: "shop", Version: "1.0.0"},
	}
	for _, apply := range edits {
		apply(app)
	}
	return app
}

func factsOf(app *appv1.App) *Facts { return &Facts{Settings: settings, App: app, Inputs: "digest"} }

func pin() *appv1.Chart {
	return &appv1.Chart{Catalog: appv1.Reference{Namespace: "default", Name: "charts"}, Name: "web", Version: "1.0.0"}
}

func resolvedTo(revision appv1.Revision) *Resolution {
	return &Resolution{Generation: 1, Inputs: "digest", Revision: revision, Chart: pin()}
}

func observed(release backend.Observation) *Observation {
	return &Observation{Observation: release, Through: appv1.BackendHelm}
}

func unreachable(message string) *Observation {
	return &Observation{Obstacle: &appv1.Problem{Reason: appv1.ReasonWaitingForCluster, Message: message}}
}

// statusAfter returns the App's status at that time, once it has been resolved and, unless seen is nil, observed.
func statusAfter(f *Facts, r *Resolution, seen *Observation, at time.Time) *appv1.AppStatus {
	s, _ := State{resolution: r, observation: seen, observedFor: f.versions(at)}.Status(f, at)
	return s
}

// desires resolves the App to a revision.
func desires(revision appv1.Revision) edit {
	return func(app *appv1.App) { app.Status = *statusAfter(factsOf(app), resolvedTo(revision), nil, earlier) }
}

// runs makes the App Deployed at a revision, by an earlier delivery.
func runs(revision appv1.Revision) edit {
	return func(app *appv1.App) {
		desires(revision)(app)
		s, at := &app.Status, times.Micro(earlier)
		s.AdmittedRevision, s.DeployedRevision, s.Version, s.Resolution.RequestedAt = revision, revision, "1.0.0", nil
		s.Admission = appv1.Admission{At: at, Operation: appv1.OperationInstall, Chart: pin()}
		s.Delivery = appv1.Delivery{Installation: appv1.InstallationComplete, Owned: true, Fulfilled: at, DeployedAt: at}
		s.Release = appv1.ReleaseStatus{Status: appv1.ReleaseDeployed, LastDeployed: &metav1.Time{Time: earlier.Truncate(time.Second)}}
		new(member.Of(s)).OfDeployed().Set(s, earlier)
	}
}

// admits does what the scheduler does to let a revision through, some minutes after the earlier delivery.
func admits(revision appv1.Revision, operation appv1.Operation, minutes time.Duration) edit {
	return func(app *appv1.App) {
		desires(revision)(app)
		s := &app.Status
		s.AdmittedRevision = revision
		s.Admission = appv1.Admission{At: times.Micro(earlier.Add(minutes * time.Minute)), Operation: operation, Chart: pin()}
		new(member.Of(s)).OfDelivery().Set(s, earlier)
	}
}

func says(reason appv1.Reason) edit {
	return func(app *appv1.App) {
		member.Ready{Reason: reason, Message: "the scheduler's words", Cause: "Layer"}.Set(&app.Status, earlier)
	}
}

func annotated(key, value string) edit {
	return func(app *appv1.App) { app.Annotations = map[string]string{key: value} }
}

var paused = annotated(appv1.PausedAnnotation, "true")

func cordoned(until time.Time) edit {
	return annotated(appv1.AppOperatorCordonUntilAnnotation, until.Format(time.RFC3339Nano))
}

func deleted(removal appv1.Removal) edit {
	return func(app *appv1.App) {
		app.DeletionTimestamp, app.Status.Admission.Removal = &metav1.Time{Time: earlier}, removal
	}
}

func watchedUntil(at time.Time) edit {
	return func(app *appv1.App) { app.Status.Admission.WatchUntil = times.Micro(at) }
}

func edited(app *appv1.App)   { app.Generation++ }
func noWait(app *appv1.App)   { app.Spec.Wait = new(false) }
func unowned(app *appv1.App)  { app.Status.Delivery.Owned = false }
func orphaned(app *appv1.App) { app.Spec.DeletionPolicy = appv1.DeletionOrphan }

// complete is a release whose last operation, at that revision, succeeded.
func complete(revision appv1.Revision, owner backend.Owner) backend.Observation {
	return backend.Observation{
		Installation: appv1.InstallationComplete, Owner: owner, Status: appv1.ReleaseDeployed, WrittenAt: earlier,
		Running: &backend.Running{Revision: revision, Chart: "web", Version: "1.0.0"},
	}
}
