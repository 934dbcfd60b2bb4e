package plan

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/window"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

// simulated is the one revision that every App has in a simulation.
const simulated appv1.Revision = "simulated"

// instant is when all of a simulation happens. With time standing still, no maxWait passes to hide a deadlock.
var instant = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// simulation is a first install of every cluster, in which all that the scheduler admits succeeds at once, and a
// bundle's children appear only when it is Deployed. Wherever that comes to a halt, the cause is noted and waived,
// so that one problem does not hide those behind it.
type simulation struct {
	fleet    *snapshot.Fleet
	world    snapshot.World
	platform types.NamespacedName
	policies map[string]manifest.Policy
	byKey    map[types.NamespacedName]*simulatedApp
	// apps holds each cluster's Apps, whether they have appeared or not.
	apps     map[types.NamespacedName][]*simulatedApp
	flux     flux
	memory   map[types.NamespacedName]*priorityv1.ClusterLayers
	waived   map[clusterLayer]bool
	findings findings
}

type clusterLayer struct {
	cluster types.NamespacedName
	rank    policy.Rank
}

// simulatedApp is an App of the input.
type simulatedApp struct {
	manifest.App
	where    placement.Placement
	parent   *simulatedApp
	children []*simulatedApp
	appeared bool
	// waived is set once its dependencies have been reported.
	waived bool
}

func newSimulation(set *manifest.Set, flux flux, settings priorityv1.Settings, problems *manifest.Problems) *simulation {
	trust := snapshot.TrustOf(settings)
	r := &simulation{
		platform: trust.Platform(),
		policies: map[string]manifest.Policy{},
		byKey:    make(map[types.NamespacedName]*simulatedApp, len(set.Apps)),
		apps:     map[types.NamespacedName][]*simulatedApp{},
		flux:     flux,
		memory:   map[types.NamespacedName]*priorityv1.ClusterLayers{},
		waived:   map[clusterLayer]bool{},
	}
	policies := make([]priorityv1.AppPriority, len(set.Policies))
	for i, p := range set.Policies {
		policies[i], r.policies[p.Name] = *p.AppPriority, p
	}
	r.world = snapshot.World{
		Policies:      policy.Compile(policies),
		Windows:       window.Compile(convert(set.Windows, func(w manifest.Window) priorityv1.ChangeWindow { return *w.ChangeWindow })),
		Settings:      priorityv1.Settings{Namespace: settings.Namespace, TrustedNamespaces: settings.TrustedNamespaces},
		ClusterLayers: func(cluster types.NamespacedName) *priorityv1.ClusterLayers { return r.memory[cluster] },
	}

	helmReleases := flux.members(r.world.Policies, trust, problems)
	flux.check(helmReleases, trust, problems)
	all := make([]*simulatedApp, len(set.Apps)+len(helmReleases))
	for i, app := range slices.Concat(set.Apps, helmReleases) {
		a := &simulatedApp{App: app, where: placement.Requested(app.App, trust)}
		all[i], r.byKey[keys.Of(app.App)], r.apps[a.where.Cluster] = a, a, append(r.apps[a.where.Cluster], a)
	}
	var first []*appv1.App
	for _, a := range all {
		key, _ := a.Parent()
		if bundle := cmp.Or(r.byKey[key], r.byKey[ordered.Key(key)]); bundle != nil && bundle != a && bundle.where.Local() && bundle.where.Cluster == a.where.Cluster {
			a.parent, bundle.children = bundle, append(bundle.children, a)
		} else {
			first = append(first, a.appear())
		}
	}
	r.fleet = snapshot.NewFleet(trust, first...)
	return r
}

// appear returns the App as it is once resolved, with nothing installed.
func (a *simulatedApp) appear() *appv1.App {
	a.appeared = true
	app := *a.App.App
	app.Status = appv1.AppStatus{
		ObservedGeneration: app.Generation,
		DesiredRevision:    simulated,
		Resolution:         appv1.Resolution{Chart: &appv1.Chart{Name: app.Spec.Name, Version: app.Spec.Version}},
		// Of two live Apps that claim one release, the one that has it still wins.
		Delivery: appv1.Delivery{Installation: appv1.InstallationAbsent, Owned: app.Status.Delivery.Owned},
	}
	return &app
}

// deploy plays the deployer.
func (r *simulation) deploy(a *simulatedApp) {
	app := *r.fleet.Get(keys.Of(a.App.App))
	s := &app.Status
	s.AdmittedRevision, s.DeployedRevision, s.Version = simulated, simulated, app.Spec.Version
	s.Delivery = appv1.Delivery{Installation: appv1.InstallationComplete, Owned: true}
	for _, child := range a.children {
		s.Delivery.Children = append(s.Delivery.Children, appv1.Reference{Namespace: child.Namespace, Name: child.Name})
		if !child.appeared {
			r.fleet.Set(child.appear())
		}
	}
	r.fleet.Set(&app)
}

// run takes the platform's cluster first, since its tenants wait for it.
func (r *simulation) run() {
	r.runCluster(r.platform)
	for _, cluster := range sortedKeys(r.apps) {
		if cluster != r.platform {
			r.runCluster(cluster)
		}
	}
}

// runCluster ends because each turn of its loop deploys an App, waives something or adds Apps, for good.
func (r *simulation) runCluster(cluster types.NamespacedName) {
	for len(r.apps[cluster]) > 0 {
		s, result := r.decide(cluster)
		if !r.deliver(s, result) && !r.explainHalt(s, result) && !r.addRemaining(cluster) {
			return
		}
	}
}

func (r *simulation) decide(cluster types.NamespacedName) (*scheduler.Snapshot, *scheduler.Result) {
	s := r.fleet.Snapshot(cluster, r.world)
	r.removeWaits(s)
	result := scheduler.Decide(s, instant)
	r.memory[cluster] = &priorityv1.ClusterLayers{Status: result.Status}
	return s, result
}

func (r *simulation) deliver(s *scheduler.Snapshot, result *scheduler.Result) (progress bool) {
	for i := range result.Apps {
		if result.Apps[i].Action == scheduler.Install {
			r.deploy(r.byKey[s.Apps[i].Key])
			progress = true
		}
	}
	return progress
}

// addRemaining adds the children of bundles that are never deployed, such as one in conflict.
func (r *simulation) addRemaining(cluster types.NamespacedName) (progress bool) {
	for _, a := range r.apps[cluster] {
		if !a.appeared {
			r.fleet.Set(a.appear())
			progress = true
		}
	}
	return progress
}

// removeWaits takes out of a snapshot the waits that time or a person ends, and those that have been reported.
func (r *simulation) removeWaits(s *scheduler.Snapshot) {
	if s.Platform != nil {
		r.removeWaits(s.Platform)
	}
	for i := range s.Layers {
		l := &s.Layers[i]
		l.Delay, l.PausedBy, l.Err, l.Clusters = 0, "", nil, nil
		// Any chart or operator may create these, so they are taken to appear.
		l.Expect.Resources = nil
		if r.waived[clusterLayer{s.Cluster, l.Rank}] {
			l.Expect = priorityv1.Expect{}
		}
	}
	for i := range s.Apps {
		app := &s.Apps[i]
		app.Pause, app.Override = pause.Pause{}, ""
		if r.byKey[app.Key].waived {
			app.Override = simulated
		}
	}
	s.HelmReleases = map[types.NamespacedName]scheduler.HelmRelease{}
	for _, key := range snapshot.HelmReleaseKeys(s) {
		if release, exists := r.flux.releases[key]; exists {
			s.HelmReleases[key] = scheduler.HelmRelease{Ready: true, Managed: snapshot.Observe(release.HelmRelease).Managed}
		}
	}
}

// review notes what the scheduler says of a cluster once all Apps of the fleet exist.
func (r *simulation) review(cluster types.NamespacedName) {
	s, result := r.decide(cluster)
	for i := range s.Apps {
		a, d := r.byKey[s.Apps[i].Key], &result.Apps[i]
		if d.Ignored != "" {
			r.findings.add(manifest.Warning, cluster, a.DependsOnAt(), "App %s: %s", a.Name, d.Ignored)
		}
		if d.Cause != scheduler.CauseClaim && d.Cause != scheduler.CauseConflict {
			continue
		}
		at, rival := a.At(), r.byKey[d.Blockers[0].Key]
		other := rival.At()
		if d.Cause == scheduler.CauseConflict {
			at, other = a.conflictsAt(), rival.conflictsAt()
		}
		where := ""
		if at.File == "" {
			at = other
		} else if other.File != "" {
			where = " (" + other.String() + ")"
		}
		r.findings.add(manifest.Error, cluster, at, "App %s is in conflict with %s%s: %s", a.Name, rival.Name, where, d.Message)
	}
}

func (a *simulatedApp) conflictsAt() manifest.Position {
	if len(a.Spec.Dependencies.ConflictsWith) == 0 {
		return a.At()
	}
	return a.At("spec", "dependencies", "conflictsWith")
}

// names returns all that the App goes by.
func (a *simulatedApp) names() []string {
	return slices.Compact([]string{member.ObjectName(a.Name), a.where.Release.Name, a.Spec.Name})
}
