// Package viewtest makes the objects that views are tested on. The real scheduler writes their statuses.
package viewtest

import (
	"slices"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/view"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

// Where objects go unless they say otherwise.
const (
	Namespace = "org"
	Cluster   = "prod"
)

// World is an API server's objects, and a clock.
type World struct {
	Now          time.Time
	Settings     priorityv1.Settings
	Apps         []*appv1.App
	Policies     []*priorityv1.AppPriority
	Layers       map[types.NamespacedName]*priorityv1.ClusterLayers
	HelmReleases []*helmv2.HelmRelease
}

// New returns a World with the layers core (100), defaults (200) and customer (1000), which match by Catalog.
func New() *World {
	w := &World{
		Now: time.Date(2030, 1, 1, 3, 0, 0, 0, time.UTC),
		Settings: priorityv1.Settings{
			Namespace: "strata", Settle: metav1.Duration{Duration: 2 * time.Second}, StallAfter: metav1.Duration{Duration: 15 * time.Minute},
		},
		Layers: map[types.NamespacedName]*priorityv1.ClusterLayers{},
	}
	for name, priority := range map[string]int32{"core": 100, "defaults": 200, "customer": 1000} {
		w.Policies = append(w.Policies, &priorityv1.AppPriority{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       priorityv1.AppPrioritySpec{Priority: priority, Match: []priorityv1.Term{{Catalog: name}}},
		})
	}
	return w
}

// Key returns the key of an App or a cluster in Namespace.
func Key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: Namespace, Name: name}
}

// Policy returns a policy's spec, to be edited.
func (w *World) Policy(name string) *priorityv1.AppPrioritySpec {
	return &w.Policies[slices.IndexFunc(w.Policies, func(p *priorityv1.AppPriority) bool { return p.Name == name })].Spec
}

// App returns an App, to be edited.
func (w *World) App(name string) *appv1.App {
	return w.Apps[slices.IndexFunc(w.Apps, func(a *appv1.App) bool { return a.Name == name })]
}

// Add creates an App on Cluster, resolved to version 1.0.0 and not installed.
func (w *World) Add(name, layer string) *appv1.App { return w.AddOn(Cluster, name, layer) }

// AddOn is Add for any cluster.
func (w *World) AddOn(cluster, name, layer string) *appv1.App {
	app := &appv1.App{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: Namespace, Name: name, CreationTimestamp: metav1.NewTime(w.Now), Finalizers: []string{appv1.Finalizer},
			Labels: map[string]string{appv1.ClusterLabel: cluster}, Annotations: map[string]string{},
		},
		Spec: appv1.AppSpec{Catalog: layer, Name: strings.TrimPrefix(name, cluster+"-"), Namespace: "default"},
	}
	app.Status.Delivery.Installation = appv1.InstallationAbsent
	w.Apps = append(w.Apps, app)
	w.Ask(name, "1.0.0")
	return app
}

// Ask edits an App's version, and resolves it.
func (w *World) Ask(name, version string) {
	app := w.App(name)
	app.Generation++
	app.Spec.Version = version
	s := &app.Status
	s.ObservedGeneration, s.DesiredRevision = app.Generation, appv1.Revision("rev-"+version)
	s.Resolution = appv1.Resolution{Chart: &appv1.Chart{Name: app.Spec.Name, Version: version}, RequestedAt: w.stamp()}
}

// Break gives an App a problem in place of its desired revision.
func (w *World) Break(name string, reason appv1.Reason, message string) {
	s := &w.App(name).Status
	s.DesiredRevision, s.Resolution.Chart, s.Resolution.Problem = "", nil, &appv1.Problem{Reason: reason, Message: message}
}

// Deliver completes the Apps' admissions.
func (w *World) Deliver(names ...string) {
	for _, name := range names {
		s := &w.App(name).Status
		s.DeployedRevision, s.Version, s.Resolution.RequestedAt = s.AdmittedRevision, s.Admission.Chart.Version, nil
		s.Delivery = appv1.Delivery{Installation: appv1.InstallationComplete, Owned: true, Fulfilled: s.Admission.At, DeployedAt: w.stamp()}
	}
	w.Schedule()
}

// Fail fails an App's attempt.
func (w *World) Fail(name, message string) {
	w.App(name).Status.Delivery.Failure = message
	w.Schedule()
}

// SetHealth gives a Deployed App the condition Healthy with that reason.
func (w *World) SetHealth(name, reason, message string) {
	s := &w.App(name).Status
	healthy := metav1.Condition{Type: appv1.ConditionHealthy, Status: metav1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(w.Now)}
	if reason == appv1.ReasonUnobserved {
		healthy.Status = metav1.ConditionUnknown
	} else {
		s.Delivery.Unhealthy, s.Delivery.WasReady = message, true
	}
	meta.SetStatusCondition(&s.Conditions, healthy)
}

// Delete marks Apps as deleted.
func (w *World) Delete(names ...string) {
	for _, name := range names {
		w.App(name).DeletionTimestamp = new(metav1.NewTime(w.Now))
	}
}

// Pass lets time go by with the scheduler running.
func (w *World) Pass(d time.Duration) {
	w.Schedule()
	w.Now = w.Now.Add(d)
	w.Schedule()
}

// Settle lets the settle window pass.
func (w *World) Settle() { w.Pass(w.Settings.Settle.Duration) }

// RollOut delivers whatever is admitted, a second later, until nothing is.
func (w *World) RollOut() {
	for w.Settle(); ; {
		var admitted []string
		for _, app := range w.Apps {
			if app.Status.InFlight() && app.Status.Delivery.Failure == "" {
				admitted = append(admitted, app.Name)
			}
		}
		if len(admitted) == 0 {
			return
		}
		w.Now = w.Now.Add(time.Second)
		w.Deliver(admitted...)
	}
}

// Schedule decides every cluster, and writes what the controller would.
func (w *World) Schedule() {
	trust := snapshot.TrustOf(w.Settings)
	fleet := snapshot.NewFleet(trust, w.Apps...)
	var policies []priorityv1.AppPriority
	for _, p := range w.Policies {
		policies = append(policies, *p)
	}
	world := snapshot.World{
		Policies: policy.Compile(policies), Settings: w.Settings, HelmRelease: w.helmRelease,
		ClusterLayers: func(key types.NamespacedName) *priorityv1.ClusterLayers { return w.Layers[key] },
	}
	var rollouts []scheduler.Rollout
	for _, key := range fleet.Clusters() {
		rollouts = append(rollouts, scheduler.Decide(fleet.Snapshot(key, world), w.Now).Rollouts...)
	}
	turns := scheduler.Turns(rollouts)
	for _, key := range fleet.Clusters() {
		s := fleet.Snapshot(key, world)
		s.Turns = turns[key]
		result := scheduler.Decide(s, w.Now)
		for i, app := range fleet.Apps(key) {
			app.Status = result.AppStatus(s, i)
			// This is the deployer's part.
			s, where := &app.Status, placement.Of(app, trust)
			s.Cluster, s.ClusterNamespace, s.KubeConfigSecret, s.ReleaseName = where.Cluster.Name, where.Cluster.Namespace, where.KubeConfigSecret, where.Release.Name
		}
		if w.Layers[key] == nil {
			w.Layers[key] = &priorityv1.ClusterLayers{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		}
		w.Layers[key].Status = result.Status
	}
}

func (w *World) helmRelease(key types.NamespacedName) *helmv2.HelmRelease {
	for _, release := range w.HelmReleases {
		if release.Namespace == key.Namespace && release.Name == key.Name {
			return release
		}
	}
	return nil
}

func (w *World) stamp() *metav1.MicroTime { return &metav1.MicroTime{Time: w.Now} }

// Objects returns what an administrator sees.
func (w *World) Objects() view.Objects {
	objects := view.Objects{Apps: w.Apps, Policies: w.Policies, HelmReleases: w.HelmReleases}
	for _, layers := range w.Layers {
		objects.ClusterLayers = append(objects.ClusterLayers, layers)
	}
	return objects
}

// Model is an administrator's.
func (w *World) Model() *view.Model { return view.New(w.Objects(), w.Now) }

// CustomerModel is that of a reader who sees only Namespace, and no policies.
func (w *World) CustomerModel() *view.Model {
	all := w.Objects()
	return view.New(view.Objects{
		Namespace: Namespace, PoliciesHidden: true,
		Apps:          slices.DeleteFunc(slices.Clone(all.Apps), func(a *appv1.App) bool { return a.Namespace != Namespace }),
		ClusterLayers: slices.DeleteFunc(all.ClusterLayers, func(l *priorityv1.ClusterLayers) bool { return l.Namespace != Namespace }),
	}, w.Now)
}
