package install

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/internal/bootstrap"
	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// stack is one App for each of the shipped layers core, defaults and customer, by its Catalog.
var stack = []struct{ release, catalog string }{{"network", "core"}, {"metrics", "cluster"}, {"shop", "customer"}}

// rollout is the stack, installed in-cluster, on a cluster name of its own.
type rollout struct {
	*site
	name string
	// namespace holds the Apps, and target the releases.
	namespace, target string
	// mark is where the history that is judged begins.
	mark uint64
}

// newRollout creates the Catalogs. The Apps' names begin with name, which must be new to the site.
func (s *site) newRollout(name, namespace, target string) *rollout {
	s.t.Helper()
	for _, member := range stack {
		catalog := &appv1.Catalog{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: member.catalog}}
		catalog.Spec.Repositories = []appv1.Repository{{URL: s.repository.URL}}
		s.must(client.IgnoreAlreadyExists(s.Client.Create(s.t.Context(), catalog)))
	}
	return &rollout{site: s, name: name, namespace: namespace, target: target}
}

func (r *rollout) release(member string) string { return r.name + "-" + member }

func (r *rollout) app(member string) *appv1.App {
	return &appv1.App{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: r.release(member)}}
}

// start creates the Apps. Each takes a while to turn ready, so that one that starts early is seen to.
func (r *rollout) start(options ...harness.AppOption) {
	r.t.Helper()
	values := &corev1.Secret{ObjectMeta: r.app("values").ObjectMeta, StringData: map[string]string{"values": "delay: 300ms"}}
	r.create(values)
	for _, member := range stack {
		app := r.app(member.release)
		app.Labels = map[string]string{appv1.ClusterLabel: r.name}
		app.Spec = appv1.AppSpec{Catalog: member.catalog, CatalogNamespace: r.namespace, Name: "workload", Version: "1.0.0", Namespace: r.target}
		for _, option := range append([]harness.AppOption{harness.InCluster, harness.UserConfig(values)}, options...) {
			option(app)
		}
		r.create(app)
	}
}

func (r *rollout) patch(member, patch string) {
	r.t.Helper()
	r.must(r.Client.Patch(r.t.Context(), r.app(member), client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (r *rollout) upgrade() {
	r.t.Helper()
	r.markHistory()
	for _, member := range stack {
		r.patch(member.release, `{"spec": {"version": "2.0.0"}}`)
	}
}

func (r *rollout) awaitReason(member string, reason appv1.Reason) {
	r.t.Helper()
	r.awaitApp(r.app(member), reason)
}

func (s *site) awaitApp(app *appv1.App, reason appv1.Reason, texts ...string) {
	s.t.Helper()
	s.Eventually(func() (*appv1.App, error) {
		return app, s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(app), app)
	}).Should(harness.HaveReason(reason, texts...))
}

func (s *site) history(namespace string) localcluster.Events {
	s.t.Helper()
	s.must(s.Recorder.Sync(s.t.Context(), namespace))
	return s.Recorder.Events(namespace)
}

func (r *rollout) markHistory() { r.mark = r.history(r.target).Last().ResourceVersion }

func (r *rollout) since() localcluster.Events {
	return r.history(r.target).After(r.mark).Where(func(e localcluster.Event) bool { return strings.HasPrefix(e.Release, r.name+"-") })
}

// finish waits for the Apps, and checks the order in which they reached the cluster.
func (r *rollout) finish() {
	r.t.Helper()
	var layers [][]string
	for _, member := range stack {
		r.awaitReason(member.release, appv1.ReasonDeployed)
		layers = append(layers, []string{r.release(member.release)})
	}
	r.must(harness.CheckOrder(r.since(), layers...))
}

func (r *rollout) setPaused(paused bool) {
	r.t.Helper()
	layers := &priorityv1.ClusterLayers{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: r.name}}
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "%t"}}}`, appv1.PausedAnnotation, paused)
	r.must(r.Client.Patch(r.t.Context(), layers, client.RawPatch(types.MergePatchType, patch)))
}

// remove deletes the Apps, and checks that their workloads went last layer first.
func (r *rollout) remove() {
	r.t.Helper()
	r.markHistory()
	// The API server deletes them by name, and on a busy machine not within one settle window.
	r.setPaused(true)
	r.must(r.Client.DeleteAllOf(r.t.Context(), &appv1.App{}, client.InNamespace(r.namespace), client.MatchingLabels{appv1.ClusterLabel: r.name}))
	r.setPaused(false)
	for _, member := range stack {
		app := r.app(member.release)
		r.Eventually(func() error {
			if err := r.Client.Get(r.t.Context(), client.ObjectKeyFromObject(app), app); err != nil {
				return err
			}
			return fmt.Errorf("%s is still there: %s", app.Name, app.Status.Ready().Message)
		}).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	}
	r.Expect(r.since().Workloads().Type(localcluster.Deleted)).To(HaveExactElements(
		HaveField("Release", r.release("shop")), HaveField("Release", r.release("metrics")), HaveField("Release", r.release("network"))))
}

// everyRight makes a rollout use the right that only some policies call for: to count nodes.
const everyRight = `
policies: {overrides: {core: {strategy: {type: InBatches}}}}
`

// lifecycle installs, upgrades and removes the stack.
func (r *rollout) lifecycle(options ...harness.AppOption) {
	r.t.Helper()
	r.start(options...)
	r.finish()
	r.upgrade()
	r.finish()
	r.remove()
	r.Eventually(func() string {
		return r.kubectl("get", "clusterlayers", "--namespace", r.namespace, "--field-selector", "metadata.name="+r.name, "--output", "name")
	}).Should(BeEmpty())
	r.Expect(r.kubectl("get", "events", "--namespace", r.namespace, "--output", "jsonpath={.items[*].source.component}")).To(
		SatisfyAll(ContainSubstring("strata-scheduler"), ContainSubstring("strata-deployer")))
}

// bootstrap brings up examples/bootstrap under the shipped policies. Its Apps are dealt to the shards in turn.
func (s *site) bootstrap(shards ...string) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*harness.Patience)
	defer cancel()
	// Core's Apps are created last, which on a busy machine can be later than the settle window allows for.
	core := strings.Count(readFile(s.t, inRepository(s.t, "examples/bootstrap/5-core-apps.yaml")), "\nkind: App\n")
	s.create(&priorityv1.AppPriority{ObjectMeta: metav1.ObjectMeta{Name: "expected"}, Spec: priorityv1.AppPrioritySpec{
		Priority: 100, Clusters: []string{bootstrap.ClusterName}, Match: []priorityv1.Term{{Catalog: "core"}},
		Expect: priorityv1.Expect{MinApps: int32(core)},
	}})

	dealt := 0
	example, err := bootstrap.Apply(ctx, s.Cluster, bootstrap.Options{WithoutPolicies: true, Edit: func(app *appv1.App) {
		if dealt++; len(shards) > 0 && shards[dealt%len(shards)] != "" {
			harness.Label(appv1.ShardLabel, shards[dealt%len(shards)])(app)
		}
	}})
	s.must(err)
	s.t.Cleanup(example.Close)
	s.must(example.Await(ctx))
	s.must(example.CheckOrder(ctx))
	s.kubectl("wait", "--for=condition=Ready", "--namespace", bootstrap.Namespace, "clusterlayers/"+bootstrap.ClusterName, "--timeout", harness.Patience.String())
}
