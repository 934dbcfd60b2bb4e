package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

const (
	// namespace holds the Apps, the Catalog and the kubeconfigs.
	namespace   = "fleet"
	catalogName = "charts"
	// secretPrefix begins every value that is kept in a Secret, and must appear in no log.
	secretPrefix = "confidential-"
	hookDelay    = 200 * time.Millisecond

	// batchSize limits the layer "defaults" in each cluster, and clusterLimit the clusters that upgrade "core".
	batchSize    = 2
	clusterLimit = 1
)

var (
	clusters = []string{"east", "west"}
	// layers holds the releases of each layer, earliest first.
	layers     = [][]string{{"cni", "dns"}, {"ingress", "logs", "metrics", "policy"}, {"blog", "shop"}}
	layerNames = []string{harness.Core, harness.Defaults, harness.Customer}
)

// The positions in layers.
const (
	coreLayer = iota
	defaultsLayer
)

func meta(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func policies() []client.Object {
	var objects []client.Object
	for i, name := range layerNames {
		spec := priorityv1.AppPrioritySpec{
			Priority: int32(100 * (i + 1)),
			Match:    []priorityv1.Term{{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{harness.LayerLabel: name}}}},
			// With this, Apps may be created in any order and at any pace.
			Expect: priorityv1.Expect{Apps: layers[i]},
			// A cluster that awaits its turn holds only the later layers that have a limit too.
			Strategy: priorityv1.Strategy{Clusters: new(intstr.FromInt(len(clusters)))},
		}
		switch i {
		case coreLayer:
			spec.StabilisationDelay, spec.Strategy.Clusters = "500ms", new(intstr.FromInt32(clusterLimit))
		case defaultsLayer:
			spec.Strategy.Type, spec.Strategy.BatchSize = priorityv1.InBatches, new(intstr.FromInt32(batchSize))
		}
		objects = append(objects, &priorityv1.AppPriority{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec})
	}
	return objects
}

// member is an App, and what it should run. Its release's namespace is named after its cluster.
type member struct {
	cluster, release string
	layer            int
	version, marker  string
}

func (m *member) name() string { return m.cluster + "-" + m.release }

func (m *member) owns(e localcluster.Event) bool {
	return e.Namespace == m.cluster && e.Release == m.release
}

// wants reports whether the event is of a workload that has the member's version and marker.
func (m *member) wants(e localcluster.Event) bool {
	return e.Kind == localcluster.Deployment && e.Version == m.version && e.Marker == m.marker
}

// chart returns the member's chart of a round. Hooks give a crash more places to land, and make uninstalls take time.
func (m *member) chart(round int) localcluster.Chart {
	chart := localcluster.WorkloadChart("plain", versionOf(round))
	if layers[m.layer][0] == m.release {
		chart = chart.WithHook("hook", "pre-install,pre-upgrade,pre-delete")
		chart.Name = "hooked"
	}
	for path, content := range m.customFiles(round) {
		chart = chart.With(path, content)
		chart.Name = m.name()
	}
	return chart
}

func versionOf(round int) string { return fmt.Sprintf("1.%d.0", round) }

// confidential says whether the marker comes from a Secret. Otherwise it comes from a ConfigMap.
func (m *member) confidential() bool { return slices.Index(layers[m.layer], m.release)%2 == 1 }

// edit is one write to the management cluster. It can be repeated.
type edit struct {
	member *member
	write  func(context.Context, client.Client) error
}

func (m *member) valuesObject() client.Object {
	if m.confidential() {
		return &corev1.Secret{ObjectMeta: meta(m.name())}
	}
	return &corev1.ConfigMap{ObjectMeta: meta(m.name())}
}

func (m *member) writeValues(rng *rand.Rand, round int) edit {
	if m.marker = fmt.Sprintf("round-%d", round); m.confidential() {
		m.marker = secretPrefix + m.marker
	}
	text := fmt.Sprintf("marker: %s\ndelay: %dms\n", m.marker, 100+rng.IntN(600))
	return edit{m, func(ctx context.Context, c client.Client) error {
		object := m.valuesObject()
		_, err := controllerutil.CreateOrUpdate(ctx, c, object, func() error {
			switch o := object.(type) {
			case *corev1.Secret:
				o.Data = map[string][]byte{"values": []byte(text)}
			case *corev1.ConfigMap:
				o.Data = map[string]string{"values": text}
			}
			return nil
		})
		return err
	}}
}

func (m *member) create(chart localcluster.Chart, timeout time.Duration) edit {
	m.version = chart.Version
	app := &appv1.App{ObjectMeta: meta(m.name()), Spec: appv1.AppSpec{Catalog: catalogName, Name: chart.Name, Namespace: m.cluster, Version: chart.Version}}
	app.Labels = map[string]string{appv1.ClusterLabel: m.cluster, harness.LayerLabel: layerNames[m.layer]}
	// A wipe just after shop's gate was read lets its crds/ create the CRD, which dns would then refuse as another's.
	app.Spec.TakeOwnership = m.release == "dns"
	harness.UserConfig(m.valuesObject())(app)
	harness.Timeout(appv1.Timeout(timeout.String()))(app)
	return edit{m, func(ctx context.Context, c client.Client) error {
		return client.IgnoreAlreadyExists(c.Create(ctx, app.DeepCopy()))
	}}
}

func (m *member) setVersion(version string) edit {
	m.version = version
	patch := client.RawPatch(client.Merge.Type(), fmt.Appendf(nil, `{"spec":{"version":%q}}`, version))
	return edit{m, func(ctx context.Context, c client.Client) error {
		return c.Patch(ctx, &appv1.App{ObjectMeta: meta(m.name())}, patch)
	}}
}

func (m *member) remove() edit {
	return edit{m, func(ctx context.Context, c client.Client) error {
		return client.IgnoreNotFound(c.Delete(ctx, &appv1.App{ObjectMeta: meta(m.name())}))
	}}
}

// fleet is what should be running.
type fleet struct {
	// members are in the order of their layers.
	members   []*member
	installed bool
}

func newFleet() *fleet {
	f := &fleet{}
	for layer, releases := range layers {
		for _, cluster := range clusters {
			for _, release := range releases {
				f.members = append(f.members, &member{cluster: cluster, release: release, layer: layer})
			}
		}
	}
	return f
}

// round is one set of changes.
type round struct {
	name    string
	members []*member
	charts  []localcluster.Chart
	edits   []edit
	// changed are the members whose Deployment must see exactly one event of the type effect. No other may be touched.
	changed []*member
	effect  localcluster.EventType
	// whileDown makes the edits while no controller runs.
	whileDown bool
	// spareProcesses leaves out the faults that end a controller.
	spareProcesses bool
	// prelude, if it has a victim, is done just before the edits, and lasts as long as the round's faults.
	prelude damage
	// fixed is the prelude's victim if the edit fix mends it, in place of a hand.
	fixed *member
	fix   edit

	// The rest is filled in as the round is played. mark and editedAt are places in the target's history.
	began    time.Time
	mark     uint64
	editedAt map[*member]uint64
	damage   []damage
}

// plan returns the round at a step of the cycle, and updates what the fleet should be running.
func (f *fleet) plan(rng *rand.Rand, number, step int, s settings) *round {
	r := &round{members: f.members, changed: f.members, editedAt: map[*member]uint64{}}
	for _, m := range f.members {
		r.charts = append(r.charts, m.chart(number))
	}
	switch step {
	case 0:
		r.name, r.effect, f.installed = "install", localcluster.Created, true
		for _, m := range f.members {
			r.edits = append(r.edits, m.writeValues(rng, number))
		}
		// Values come first, because those of the last cycle would be as good as any to install with.
		for _, i := range rng.Perm(len(f.members)) {
			r.edits = append(r.edits, f.members[i].create(r.charts[i], s.timeout))
		}
	case s.upgrades + 1:
		r.name, r.effect, f.installed = "teardown", localcluster.Deleted, false
		for _, m := range f.members {
			r.edits = append(r.edits, m.remove())
		}
		slices.Reverse(r.edits)
		r.scramble(rng)
	default:
		if s.damage > 0 && rng.IntN(2) == 0 {
			gating := slices.IndexFunc(f.members, func(m *member) bool { return m.layer > defaultsLayer })
			r.prelude = damage{kind: pick(rng, damages...), victim: pick(rng, f.members[:gating]...)}
		}
		f.planUpgrade(r, rng, number, step > 1 && rng.IntN(4) == 0)
	}
	return r
}

func (f *fleet) planUpgrade(r *round, rng *rand.Rand, number int, idle bool) {
	r.effect, r.changed = localcluster.Restarted, nil
	victim := r.prelude.victim
	for _, m := range f.members {
		// A change up to the victim's layer would hold the later ones by itself.
		if idle || rng.IntN(5) == 0 || victim != nil && m.cluster == victim.cluster && m.layer <= victim.layer {
			continue
		}
		r.changed = append(r.changed, m)
		if rng.IntN(2) == 0 {
			r.edits = append(r.edits, m.setVersion(versionOf(number)))
		} else {
			r.edits = append(r.edits, m.writeValues(rng, number))
		}
	}
	r.name = fmt.Sprintf("upgrade of %d Apps", len(r.changed))
	if kind := r.prelude.kind; (kind == deleteWorkload || kind == editWorkload) && rng.IntN(2) == 0 {
		r.changed, r.fixed, r.fix = append(r.changed, victim), victim, victim.writeValues(rng, number)
		r.name += ", and later of " + victim.name()
	}
	r.scramble(rng)
}

// scramble sometimes shuffles the edits, and then has them made while no controller runs. Otherwise they keep
// the order of the rollout: a fault can stretch them over more than --settle, and Strata cannot wait for an edit
// that it has no way to know of.
func (r *round) scramble(rng *rand.Rand) {
	if r.whileDown = rng.IntN(3) == 0; r.whileDown {
		r.name += ", shuffled while no controller runs"
		rng.Shuffle(len(r.edits), func(i, j int) { r.edits[i], r.edits[j] = r.edits[j], r.edits[i] })
	}
}
