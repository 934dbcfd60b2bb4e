package scheduler_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/pkg/scheduler"
)

var (
	simulatedLayers   = []string{core, defaults, customer}
	simulatedClusters = []string{"a", "b", "c"}
)

// rules are a simulated layer's settings, in the form that the checks read.
type rules struct {
	delay, maxWait  time.Duration
	bootstrap       bool
	paused          bool
	batch, clusters int
	rollback        bool
	// A staged layer has each cluster in a stage of its own, in the order of their names.
	staged bool
	soak   time.Duration
}

func (r rules) yaml() string {
	text := fmt.Sprintf("stabilisationDelay: %s, paused: %t", r.delay, r.paused)
	if r.maxWait > 0 {
		text += fmt.Sprintf(", maxWait: %s", r.maxWait)
	}
	if r.bootstrap {
		text += ", gate: Bootstrap"
	}
	if r.rollback {
		text += ", onFailure: Rollback"
	}
	var strategy []string
	if r.staged {
		strategy = append(strategy, fmt.Sprintf("stages: [{clusters: [a], soak: %s}, {clusters: [b], soak: %[1]s}]", r.soak))
	}
	if r.batch > 0 {
		strategy = append(strategy, fmt.Sprintf("type: InBatches, batchSize: %d", r.batch))
	}
	if r.clusters > 0 {
		strategy = append(strategy, fmt.Sprintf("clusters: %d", r.clusters))
	}
	return text + ", strategy: {" + strings.Join(strategy, ", ") + "}"
}

// simulation drives a world at random. Its checks read the specs and the releases, not what the scheduler says.
type simulation struct {
	*world
	rules map[string]rules
	// promoted is a name that a policy of core's priority matches on every cluster.
	promoted string
	// cache is what the scheduler sees until it catches up.
	cache objects
	// completed marks the layers, as "CLUSTER ID/LAYER", that have been complete, and firstSeen holds each cluster's birth.
	completed map[string]bool
	firstSeen map[string]time.Time
	// unlimited marks the changes in flight that no limit applies to.
	unlimited map[string]bool
	// limitsChanged marks the layers in which more clusters may have a turn than the present policy would give one.
	limitsChanged map[string]bool
	// allowed holds what the scheduler last let each App do.
	allowed map[types.UID]permission
	// tampered marks the Apps whose release has been interfered with, which their status may not show.
	tampered map[string]bool
	// enforced are the windows that the scheduler last had before it.
	enforced map[string]priorityv1.ChangeWindow
	// ran marks each revision that has been delivered, as "APP REVISION". givenUp holds each App's that was rolled back.
	ran     map[string]bool
	givenUp map[string]appv1.Revision
}

type permission struct {
	action   scheduler.Action
	revision appv1.Revision
	// behind are the members of the layers that gated an admission.
	behind []*appv1.App
	// cluster is the one that it was admitted for.
	cluster types.UID
	// after are the Apps of earlier stages that it waited for, and timed is set if windows apply to it.
	after []*appv1.App
	timed bool
}

// TestSimulation is quick by default. For a long run, pass -rapid.checks=100000.
func TestSimulation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		t.Repeat(s.actions())
		s.heal()
	})
}

func newSimulation(t *rapid.T) *simulation {
	s := &simulation{
		world: newWorld(t), rules: map[string]rules{},
		completed: map[string]bool{}, firstSeen: map[string]time.Time{}, unlimited: map[string]bool{}, limitsChanged: map[string]bool{},
		allowed: map[types.UID]permission{}, tampered: map[string]bool{}, ran: map[string]bool{}, givenUp: map[string]appv1.Revision{},
	}
	s.onAction, s.onWrite = s.checkAction, s.checkWrite
	for _, layer := range simulatedLayers {
		s.setRules(layer, rules{
			delay:     rapid.SampledFrom([]time.Duration{0, 0, 10 * time.Second}).Draw(t, "delay"),
			maxWait:   rapid.SampledFrom([]time.Duration{0, 0, 0, time.Minute}).Draw(t, "maxWait"),
			bootstrap: rapid.IntRange(0, 4).Draw(t, "gate") == 4,
			batch:     rapid.IntRange(0, 2).Draw(t, "batch"),
			clusters:  rapid.IntRange(0, 2).Draw(t, "clusters"),
			rollback:  rapid.IntRange(0, 2).Draw(t, "rollback") == 2,
			staged:    rapid.IntRange(0, 2).Draw(t, "staged") == 2,
			soak:      rapid.SampledFrom([]time.Duration{0, 10 * time.Second}).Draw(t, "soak"),
		})
	}
	for range rapid.IntRange(0, 12).Draw(t, "apps") {
		s.createAny(t)
	}
	if rapid.Bool().Draw(t, "window") {
		s.changeWindow(t)
	}
	if rapid.IntRange(0, 3).Draw(t, "start") > 0 {
		s.converge()
	}
	s.cache = s.clone()
	return s
}

func (s *simulation) setRules(layer string, r rules) {
	s.rules[layer] = r
	s.layer(layer, r.yaml())
	if layer == core && s.promoted != "" {
		s.policy("promotion", fmt.Sprintf("priority: %d, match: [{name: %s}], %s", priorities[core], s.promoted, r.yaml()))
	}
}

func (s *simulation) createAny(t *rapid.T) {
	layer := rapid.SampledFrom(simulatedLayers).Draw(t, "layer")
	number := rapid.IntRange(1, 3).Draw(t, "number")
	clusters := []string{rapid.SampledFrom(simulatedClusters).Draw(t, "cluster")}
	// Stages matter only to an App that several clusters have.
	if s.rules[layer].staged && rapid.Bool().Draw(t, "everywhere") {
		clusters = simulatedClusters
	}
	for _, cluster := range clusters {
		if name := fmt.Sprintf("%s/%s%d", cluster, layer, number); s.apps[objectName(name)] == nil {
			s.create(name, layer)
			s.firstSeen[cluster] = cmp.Or(s.firstSeen[cluster], s.now)
		}
	}
}

// some does something to a random choice of the Apps that qualify.
func (s *simulation) some(qualifies func(*appv1.App) bool, do func(t *rapid.T, name string)) func(*rapid.T) {
	return func(t *rapid.T) {
		for _, name := range s.names() {
			if qualifies(s.apps[name]) && rapid.Bool().Draw(t, name) {
				do(t, name)
			}
		}
	}
}

// one does something to one App that is not being deleted.
func (s *simulation) one(do func(t *rapid.T, name string)) func(*rapid.T) {
	return func(t *rapid.T) {
		if names := slices.DeleteFunc(s.names(), func(name string) bool { return !alive(s.apps[name]) }); len(names) > 0 {
			do(t, rapid.SampledFrom(names).Draw(t, "app"))
		}
	}
}

func alive(app *appv1.App) bool { return app.DeletionTimestamp == nil }

func (s *simulation) actions() map[string]func(*rapid.T) {
	versions := rapid.SampledFrom([]string{"1.0.0", "2.0.0", "3.0.0"})
	every := func(*appv1.App) bool { return true }
	inspected := func(app *appv1.App) bool { return s.deployer(app.Name).findings != nil }
	cached := func(app *appv1.App) bool {
		return s.cache.apps[app.Name] != nil && s.cache.apps[app.Name].UID == app.UID
	}
	actions := map[string]func(*rapid.T){
		"create":  s.createAny,
		"upgrade": s.some(alive, func(t *rapid.T, name string) { s.update(name, version(versions.Draw(t, "version"))) }),
		"values":  s.some(alive, func(_ *rapid.T, name string) { s.values[name]++ }),
		"edit": s.one(func(t *rapid.T, name string) {
			edits := []option{version(unresolvable), manual, approved, overridden, paused, resumed, redeployed}
			s.update(name, edits[rapid.IntRange(0, len(edits)-1).Draw(t, "edit")])
		}),
		"delete":          s.some(alive, func(t *rapid.T, name string) { s.deleteRarely(t, name) }),
		"policy":          s.changePolicy,
		"window":          s.changeWindow,
		"resolve":         s.some(alive, func(_ *rapid.T, name string) { s.resolve(name) }),
		"reconcile":       s.some(every, func(_ *rapid.T, name string) { s.reconcile(name, delivery.Facts{}) }),
		"stale reconcile": s.some(cached, func(_ *rapid.T, name string) { s.reconcileFrom(s.cache.apps[name], delivery.Facts{}) }),
		"end inspection":  s.some(inspected, func(_ *rapid.T, name string) { s.endInspection(name) }),
		"finish":          s.some(s.operating, func(_ *rapid.T, name string) { s.endOperation(name, true) }),
		"fail":            s.some(s.operating, func(_ *rapid.T, name string) { s.endOperation(name, false) }),
		// A new leader's cache may lack the last one's writes.
		"restart deployer": s.some(cached, func(_ *rapid.T, name string) {
			s.deployers[s.apps[name].UID] = &deployer{app: s.cache.apps[name]}
		}),
		"health":    s.some(watched, func(_ *rapid.T, name string) { s.toggleHealth(name) }),
		"watch":     s.some(alive, func(_ *rapid.T, name string) { s.monitor(name) }),
		"interfere": s.one(s.interfere),
		"time": func(t *rapid.T) {
			s.now = s.now.Add(rapid.SampledFrom([]time.Duration{time.Millisecond, time.Second, 5 * time.Second, 40 * time.Second}).Draw(t, "time"))
			s.confirmWatches()
		},
		"stale pass": func(*rapid.T) {
			if _, wantsToAct := s.round(s.cache, false); wantsToAct {
				s.freshPass()
			}
		},
		"catch up": func(*rapid.T) { s.cache = s.clone() },
		// Every pass reads the stored clocks, so a restart differs only if they have been lost.
		"restart without clocks": func(t *rapid.T) {
			if rapid.IntRange(0, 2).Draw(t, "lost") == 2 {
				clear(s.memory)
			}
			s.freshPass()
		},
		"": func(*rapid.T) { s.noteProgress() },
	}
	// Without more weight on progress, few runs would get as far as a second batch.
	for i := range 4 {
		actions[fmt.Sprint("progress ", i)] = func(t *rapid.T) {
			actions["resolve"](t)
			s.freshPass()
			s.now = s.now.Add(settle)
			s.confirmWatches()
			s.freshPass()
			actions["reconcile"](t)
		}
	}
	return actions
}

func (s *simulation) deleteRarely(t *rapid.T, name string) {
	if rapid.IntRange(0, 2).Draw(t, "really") == 2 {
		s.delete(name)
	}
}

// interfere does something to the target that no watch reports until the action "watch".
func (s *simulation) interfere(t *rapid.T, name string) {
	faults := []func(string){s.kill, s.uninstallByHand, s.editByHand, s.rollBack}
	if fault := rapid.IntRange(0, len(faults)).Draw(t, "fault"); fault < len(faults) {
		faults[fault](name)
		s.tampered[name] = true
		return
	}
	cluster := clusterOf(s.apps[name])
	s.replace(cluster)
	for _, layer := range simulatedLayers {
		for _, member := range s.members(cluster, layer) {
			s.tampered[member.Name] = true
		}
	}
}

func (s *simulation) toggleHealth(name string) {
	if status := &s.apps[name].Status; s.releases[claimOf(s.apps[name])].unhealthy != "" {
		s.recover(name)
	} else if status.Delivery.Installation == appv1.InstallationComplete && !status.InFlight() {
		s.crash(name)
	}
}

func (s *simulation) changePolicy(t *rapid.T) {
	layer := rapid.SampledFrom(simulatedLayers).Draw(t, "layer")
	r := s.rules[layer]
	switch rapid.IntRange(0, 4).Draw(t, "change") {
	case 0:
		r.paused = !r.paused
	case 1:
		r.batch = rapid.IntRange(0, 2).Draw(t, "batch")
	case 2:
		before := r.clusters
		r.clusters = rapid.IntRange(0, 2).Draw(t, "clusters")
		s.limitsChanged[layer] = s.limitsChanged[layer] || before == 0 || r.clusters < before
	case 3:
		cluster := rapid.SampledFrom(simulatedClusters).Draw(t, "cluster")
		s.paused[cluster] = !s.paused[cluster]
	default:
		s.promoted = fmt.Sprint(layer, rapid.IntRange(1, 3).Draw(t, "number"))
		s.setRules(core, s.rules[core])
		for _, layer := range simulatedLayers {
			s.limitsChanged[layer] = true
		}
	}
	s.setRules(layer, r)
}

// changeWindow deletes the window, or sets one that is open in every even minute.
func (s *simulation) changeWindow(t *rapid.T) {
	if delete(s.windows, "even"); rapid.IntRange(0, 3).Draw(t, "set") > 0 {
		s.window("even", fmt.Sprintf(`clusters: [%q], layers: [%q], allow: [{schedule: "*/2 * * * *", duration: 1m}]`,
			rapid.SampledFrom(append([]string{"*"}, simulatedClusters...)).Draw(t, "cluster"),
			rapid.SampledFrom(append([]string{"*"}, simulatedLayers...)).Draw(t, "layer")))
	}
}

func (s *simulation) freshPass() {
	s.noteProgress()
	s.cache, s.enforced = s.clone(), maps.Clone(s.windows)
	s.round(s.cache, true)
	for name, d := range s.decisions {
		if s.apps[name] != nil {
			s.require(d.Reason != "" && d.Message != "", name+" does not explain itself")
			s.require(d.Reason == appv1.ReasonDeployed || d.Cause != scheduler.NoCause, name+" waits for no cause")
		}
	}
}

// heal stops the faults, and checks that timers and the deployer's writes alone then finish everything.
func (s *simulation) heal() {
	clear(s.paused)
	for _, layer := range simulatedLayers {
		r := s.rules[layer]
		r.paused = false
		s.setRules(layer, r)
	}
	for _, name := range s.names() {
		s.update(name, resumed, func(app *appv1.App) { app.Spec.AutoUpgrade = nil })
		if s.apps[name].Spec.Version == unresolvable {
			s.update(name, version("1.0.0"))
		}
		// A stage waits for ever for a version that earlier ones lack, and so does a revision that was rolled back.
		if r := s.rules[s.layerOf(s.apps[name])]; r.staged {
			s.update(name, version("3.0.0"))
		}
		if s.rules[s.layerOf(s.apps[name])].rollback || s.apps[name].Status.RolledBack != nil {
			s.values[name]++
		}
		if r := s.releases[claimOf(s.apps[name])]; alive(s.apps[name]) && r.unhealthy+r.edited != "" {
			s.recover(name)
		}
	}
	s.enforced = s.windows
	s.converge()
	for _, app := range s.apps {
		s.Expect(app.DeletionTimestamp).To(BeNil(), app.Name)
		s.Expect(app.Status.Ready().Reason).To(BeEquivalentTo(appv1.ReasonDeployed), "%s: %s", app.Name, app.Status.Ready().Message)
		s.Expect(s.releases[claimOf(app)]).To(Satisfy(func(r release) bool { return r.revision == s.desired(app) && !r.broken }), app.Name)
	}
	for cluster := range maps.Keys(s.memory) {
		s.Expect(s.memory[cluster].Conditions).To(ContainElement(And(
			HaveField("Type", priorityv1.ConditionReady), HaveField("Status", BeEquivalentTo("True")))), cluster.Name)
	}
}
