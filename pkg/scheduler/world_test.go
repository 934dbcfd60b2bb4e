package scheduler_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/window"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

const (
	settle     = 2 * time.Second
	stallAfter = 15 * time.Minute
	// home is the cluster of an App whose name does not begin with "CLUSTER/".
	home = "prod"
)

var settings = priorityv1.Settings{
	Namespace: "strata", TrustedNamespaces: []string{"strata", "org"},
	Settle: metav1.Duration{Duration: settle}, StallAfter: metav1.Duration{Duration: stallAfter},
}

// objects are what the API server holds. They are replaced, never modified, so a shallow copy is a cache.
type objects struct {
	apps     map[string]*appv1.App
	policies map[string]priorityv1.AppPriority
	windows  map[string]priorityv1.ChangeWindow
	// values holds the version of each App's ConfigMap, which also stands for its content.
	values       map[string]int
	paused       map[string]bool
	helmReleases map[string]*helmv2.HelmRelease
}

func (o objects) clone() objects {
	return objects{maps.Clone(o.apps), maps.Clone(o.policies), maps.Clone(o.windows), maps.Clone(o.values), maps.Clone(o.paused), maps.Clone(o.helmReleases)}
}

// Catalog and Version make the objects an inputs.Source in which every Catalog exists.
func (objects) Catalog(types.NamespacedName) *appv1.Catalog { return &appv1.Catalog{} }

func (o objects) Version(key inputs.Key) (inputs.Version, bool) {
	name, isValues := strings.CutSuffix(key.Name, ".values")
	return inputs.Version{ResourceVersion: strconv.Itoa(o.values[name])}, isValues
}

// world is a fleet with a model of the target clusters, around the real decisions of the scheduler and the deployer.
type world struct {
	*WithT
	objects
	now    time.Time
	serial int
	memory map[types.NamespacedName]priorityv1.ClusterLayersStatus
	// releases is what is on the target clusters.
	releases  map[string]release
	deployers map[types.UID]*deployer
	// replacements counts how often each cluster has been replaced, and resources holds what is wrong with expected ones.
	replacements map[string]int
	resources    map[string]string
	// decisions, results and wake are from the last round.
	decisions map[string]scheduler.Decision
	results   map[string]*scheduler.Result
	wake      time.Time
	// acted lists the Apps that were let through since it was last looked at.
	acted []string
	// deployerWatches has the members' health confirmed at the end of each delay.
	deployerWatches bool
	// onAction is told of each action before it is stored.
	onAction func(name string, d scheduler.Decision)
	// onWrite is told of each operation before it changes a release.
	onWrite func(app *appv1.App, task delivery.Task)
}

func newWorld(t gomegatypes.GomegaTestingT) *world {
	return &world{
		WithT: NewWithT(t),
		objects: objects{
			map[string]*appv1.App{}, map[string]priorityv1.AppPriority{}, map[string]priorityv1.ChangeWindow{},
			map[string]int{}, map[string]bool{}, map[string]*helmv2.HelmRelease{},
		},
		now:          time.Date(2030, 1, 1, 0, 0, 0, 400_000_000, time.UTC),
		memory:       map[types.NamespacedName]priorityv1.ClusterLayersStatus{},
		releases:     map[string]release{},
		replacements: map[string]int{},
		resources:    map[string]string{},
		deployers:    map[types.UID]*deployer{},
		decisions:    map[string]scheduler.Decision{},
		results:      map[string]*scheduler.Result{},

		deployerWatches: true,
	}
}

// policy creates or replaces a policy, given its spec as YAML.
func (w *world) policy(name, spec string) {
	w.serial++
	p := priorityv1.AppPriority{ObjectMeta: metav1.ObjectMeta{Name: name, Generation: int64(w.serial)}}
	w.Expect(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &p.Spec)).To(Succeed())
	w.policies[name] = p
}

// window creates or replaces a ChangeWindow, given its spec as YAML.
func (w *world) window(name, spec string) {
	w.serial++
	window := priorityv1.ChangeWindow{ObjectMeta: metav1.ObjectMeta{Name: name, Generation: int64(w.serial)}}
	w.Expect(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &window.Spec)).To(Succeed())
	w.windows[name] = window
}

// The standard layers. Each takes the Apps of the catalog of its name.
const (
	core     = "core"
	defaults = "defaults"
	customer = "customer"
)

var priorities = map[string]int{core: 100, defaults: 200, customer: 1000}

// layer sets a standard layer's policy, with more settings as YAML.
func (w *world) layer(name, more string) {
	w.policy(name, fmt.Sprintf("priority: %d, match: [{catalog: %s}], %s", priorities[name], name, more))
}

type option func(*appv1.App)

// objectName turns "CLUSTER/NAME" into the App's name, and leaves a plain name as it is.
func objectName(name string) string { return strings.Replace(name, "/", "-", 1) }

// create adds Apps, given as names separated by spaces, that no deployer has seen yet.
func (w *world) create(names, catalog string, options ...option) {
	for name := range strings.FieldsSeq(names) {
		cluster, release, elsewhere := strings.Cut(name, "/")
		if !elsewhere {
			cluster, release = home, name
		}
		w.serial++
		name = objectName(name)
		app := &appv1.App{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "org", Name: name, UID: types.UID(strconv.Itoa(w.serial)), Generation: 1,
				ResourceVersion: strconv.Itoa(w.serial), CreationTimestamp: metav1.NewTime(w.now).Rfc3339Copy(),
				Labels: map[string]string{appv1.ClusterLabel: cluster}, Annotations: map[string]string{}, Finalizers: []string{appv1.Finalizer},
			},
			Spec: appv1.AppSpec{
				Catalog: catalog, Name: release + "-chart", Namespace: "apps", Version: "1.0.0",
				UserConfig: appv1.ValuesConfig{ConfigMap: &appv1.Reference{Name: name + ".values"}},
			},
		}
		for _, option := range options {
			option(app)
		}
		w.apps[name] = app
	}
}

// add creates Apps and has them resolved.
func (w *world) add(names, catalog string, options ...option) {
	w.create(names, catalog, options...)
	w.resolve(names)
}

// update replaces each App with an edited copy, as the API server would.
func (w *world) update(names string, options ...option) {
	for name := range strings.FieldsSeq(names) {
		before := w.app(name)
		app := before.DeepCopy()
		for _, option := range options {
			option(app)
		}
		if equality.Semantic.DeepEqual(app, before) {
			continue
		}
		if !equality.Semantic.DeepEqual(app.Spec, before.Spec) {
			app.Generation++
		}
		w.serial++
		app.ResourceVersion = strconv.Itoa(w.serial)
		w.apps[app.Name] = app
	}
}

// edit updates Apps and has them resolved.
func (w *world) edit(names string, options ...option) {
	w.update(names, options...)
	w.resolve(names)
}

func (w *world) delete(names string) {
	w.update(names, func(app *appv1.App) {
		app.DeletionTimestamp = cmp.Or(app.DeletionTimestamp, new(metav1.NewTime(w.now).Rfc3339Copy()))
	})
}

func (w *world) app(name string) *appv1.App {
	app := w.apps[objectName(name)]
	if app == nil {
		w.Expect(w.apps).To(HaveKey(name))
	}
	return app
}

func (w *world) names() []string { return slices.Sorted(maps.Keys(w.apps)) }

// round decides every cluster once, from the given view, and stores what still applies. It reports whether that
// changed anything. Like the controller, it changes a target only if the view is confirmed.
func (w *world) round(view objects, confirmed bool) (changed, wantsToAct bool) {
	fleet := snapshot.NewFleet(snapshot.TrustOf(settings), slices.Collect(maps.Values(view.apps))...)
	clusters := fleet.Clusters()
	maps.DeleteFunc(w.memory, func(key types.NamespacedName, _ priorityv1.ClusterLayersStatus) bool {
		return !slices.Contains(clusters, key)
	})
	policies := policy.Compile(slices.Collect(maps.Values(view.policies)))
	snapshots := make([]*scheduler.Snapshot, len(clusters))
	var rollouts []scheduler.Rollout
	for i, cluster := range clusters {
		snapshots[i] = fleet.Snapshot(cluster, w.worldOf(view, policies))
		rollouts = append(rollouts, scheduler.Decide(snapshots[i], w.now).Rollouts...)
	}

	w.wake = time.Time{}
	for _, s := range snapshots {
		s.Turns = scheduler.Turns(rollouts)[s.Cluster]
		result := scheduler.Decide(s, w.now)
		if !confirmed && slices.ContainsFunc(result.Apps, func(d scheduler.Decision) bool { return d.Action.Changes() }) {
			wantsToAct = true
			continue
		}
		rollouts = append(slices.DeleteFunc(rollouts, func(r scheduler.Rollout) bool { return r.Cluster == s.Cluster }), result.Rollouts...)
		changed = w.store(view, s, result) || changed
	}
	return changed, wantsToAct
}

func (w *world) worldOf(view objects, policies policy.Set) snapshot.World {
	return snapshot.World{
		Policies: policies, Windows: window.Compile(slices.Collect(maps.Values(view.windows))), Settings: settings, Inputs: view,
		HelmRelease: func(key types.NamespacedName) *helmv2.HelmRelease { return view.helmReleases[key.Name] },
		ClusterLayers: func(key types.NamespacedName) *priorityv1.ClusterLayers {
			annotations := map[string]string{appv1.PausedAnnotation: strconv.FormatBool(view.paused[key.Name])}
			return &priorityv1.ClusterLayers{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}, Status: w.memory[key]}
		},
	}
}

func (w *world) store(view objects, s *scheduler.Snapshot, result *scheduler.Result) bool {
	serial := w.serial
	// The memory goes through its stored form, so every round is also a restart.
	text, err := json.Marshal(result.Status)
	w.Expect(err).NotTo(HaveOccurred())
	var status priorityv1.ClusterLayersStatus
	w.Expect(json.Unmarshal(text, &status)).To(Succeed())
	changed := !equality.Semantic.DeepEqual(w.memory[s.Cluster], status)
	w.memory[s.Cluster], w.results[s.Cluster.Name] = status, result
	if !result.Wake.IsZero() && (w.wake.IsZero() || result.Wake.Before(w.wake)) {
		w.wake = result.Wake
	}

	for i, d := range result.Apps {
		name := s.Apps[i].Key.Name
		w.decisions[name] = d
		if w.apps[name] != view.apps[name] {
			continue
		}
		if d.Action.Changes() {
			w.acted = append(w.acted, name)
		}
		if d.Action != scheduler.NoAction && w.onAction != nil {
			w.onAction(name, d)
		}
		w.update(name, func(app *appv1.App) { app.Status = result.AppStatus(s, i) })
		view.apps[name] = w.apps[name]
	}
	return changed || w.serial != serial
}

// schedule runs the scheduler until it has nothing more to write.
func (w *world) schedule() {
	for rounds := 0; ; rounds++ {
		w.Expect(rounds).To(BeNumerically("<", 20), "the scheduler never comes to rest")
		if changed, _ := w.round(w.clone(), true); !changed {
			return
		}
	}
}

// pass lets time go by. The scheduler runs only when it has asked to be woken, so a missing timer fails a test.
func (w *world) pass(d time.Duration) {
	end := w.now.Add(d)
	for w.schedule(); !w.wake.IsZero() && !w.wake.After(end); w.schedule() {
		w.now = w.wake
		if w.deployerWatches {
			w.confirmWatches()
		}
	}
	w.now = end
}

// expectActed runs the scheduler and checks which Apps it has let through since the last check.
func (w *world) expectActed(names string) {
	w.THelper()
	w.schedule()
	w.Expect(w.acted).To(ConsistOf(strings.Fields(strings.ReplaceAll(names, "/", "-"))))
	w.acted = nil
}

// expectSettled is expectActed once the settle window has passed.
func (w *world) expectSettled(names string) {
	w.THelper()
	w.pass(settle)
	w.expectActed(names)
}

// expectReason checks the App's stored Ready condition.
func (w *world) expectReason(name string, reason appv1.Reason, texts ...string) {
	w.THelper()
	w.schedule()
	ready := w.app(name).Status.Ready()
	w.Expect(ready.Reason).To(BeEquivalentTo(reason), ready.Message)
	for _, text := range texts {
		w.Expect(ready.Message).To(ContainSubstring(text))
	}
}

// expectPending checks that the App stays Ready while its change waits.
func (w *world) expectPending(name, reason string, texts ...string) {
	w.THelper()
	w.expectReason(name, appv1.ReasonDeployed)
	pending := cmp.Or(meta.FindStatusCondition(w.app(name).Status.Conditions, appv1.ConditionUpgradePending), &metav1.Condition{})
	w.Expect(pending.Reason).To(Equal(reason), pending.Message)
	for _, text := range texts {
		w.Expect(pending.Message).To(ContainSubstring(text))
	}
}

// layerStatus returns the stored status of the App's layer.
func (w *world) layerStatus(app *appv1.App) priorityv1.LayerStatus {
	for _, l := range w.memory[types.NamespacedName{Namespace: app.Status.ClusterNamespace, Name: app.Status.Cluster}].Layers {
		if l.Name == app.Status.Layer {
			return l
		}
	}
	return priorityv1.LayerStatus{}
}

func (w *world) condition(conditionType string) metav1.Condition {
	w.schedule()
	conditions := w.results[home].Status.Conditions
	return conditions[slices.IndexFunc(conditions, func(c metav1.Condition) bool { return c.Type == conditionType })]
}

func version(v string) option { return func(app *appv1.App) { app.Spec.Version = v } }

func annotated(key, value string) option {
	return func(app *appv1.App) { app.Annotations[key] = value }
}

func requires(deps ...appv1.Dependency) option {
	return func(app *appv1.App) { app.Spec.Dependencies.RequiresDeployed = deps }
}

func conflictsWith(deps ...appv1.Dependency) option {
	return func(app *appv1.App) { app.Spec.Dependencies.ConflictsWith = deps }
}

func dependsOn(names string) option { return annotated(appv1.DependsOnAnnotation, names) }

func childOf(bundle string) option {
	return func(app *appv1.App) {
		app.Annotations["meta.helm.sh/release-name"], app.Annotations["meta.helm.sh/release-namespace"] = bundle, app.Namespace
	}
}

// inCluster makes an unlabelled in-cluster App of the namespace.
func inCluster(namespace string) option {
	return func(app *appv1.App) { app.Namespace, app.Labels, app.Spec.KubeConfig.InCluster = namespace, nil, true }
}

func asBundle(app *appv1.App) {
	app.Spec.KubeConfig.InCluster, app.Spec.Namespace = true, app.Namespace
}
func manual(app *appv1.App)  { app.Spec.AutoUpgrade = new(false) }
func paused(app *appv1.App)  { app.Annotations[appv1.PausedAnnotation] = "true" }
func resumed(app *appv1.App) { delete(app.Annotations, appv1.PausedAnnotation) }

func approved(app *appv1.App) {
	app.Annotations[appv1.ApprovedAnnotation] = string(app.Status.DesiredRevision)
}

func overridden(app *appv1.App) {
	app.Annotations[appv1.OverrideAnnotation] = string(app.Status.DesiredRevision)
}

func redeployed(app *appv1.App) { app.Annotations[appv1.RedeployAnnotation] += "again" }
