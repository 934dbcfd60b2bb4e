package operations

import (
	"context"
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/connect"
	"strata.dev/strata/controllers/internal/resolve"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/fakebackend"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/target"
	"strata.dev/strata/pkg/values"
)

var (
	release = types.NamespacedName{Namespace: "shop", Name: "web"}
	mine    = backend.Owner{Namespace: "team", ID: "web"}
	rivals  = backend.Owner{Namespace: "other", ID: "web"}
)

// world stands in for the API server, the target cluster's client and the chart repository.
type world struct {
	fakebackend.Backend
	cached, live *appv1.App
	// rival is an App of another namespace that claims the same release.
	rival       *appv1.App
	terminating bool
	unreachable error
	evidence    delivery.Evidence
}

func (w *world) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if app, ok := into.(*appv1.App); ok {
		w.live.DeepCopyInto(app)
	} else if w.terminating {
		into.SetDeletionTimestamp(new(metav1.Now()))
	}
	return nil
}

func (w *world) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	if w.rival != nil {
		into.(*appv1.AppList).Items = []appv1.App{*w.rival}
	}
	return nil
}

func (w *world) Client(context.Context, backend.Release, delivery.Destination) (*target.Client, error) {
	return nil, w.unreachable
}

func (w *world) Prepare(context.Context, *appv1.App, *target.Client) {}

func (w *world) Read(context.Context, *appv1.App, *target.Client) (delivery.Evidence, error) {
	return w.evidence, nil
}

func (w *world) Chart(_ context.Context, _ *appv1.App, admitted appv1.Revision, _ bool) (backend.Change, error) {
	return backend.Change{Revision: admitted, Chart: &catalog.Chart{Name: "web", Version: "1.0.0"}}, nil
}

func (w *world) Values(context.Context, *appv1.App, appv1.Revision, types.NamespacedName) (resolve.Frozen, error) {
	merged, err := values.Merge([]values.Source{{Kind: values.Secret, Data: map[string][]byte{"values": []byte("password: swordfish")}}})
	return resolve.Frozen{Merged: merged}, err
}

func (w *world) Freeze(context.Context, *appv1.App, types.NamespacedName, func() (*backend.Running, error)) error {
	return nil
}

func (w *world) BlameClusterValues(_ context.Context, _ *appv1.App, err error) error { return err }

func (w *world) Redact(_ context.Context, _ *appv1.App, message string) string { return message }

func (w *world) Redactor(context.Context, *appv1.App) (func(string) string, error) {
	return strings.NewReplacer().Replace, nil
}

func (w *world) run(ctx context.Context) *delivery.Outcome {
	unsharded, _ := labels.Parse("!" + appv1.ShardLabel)
	r := &Runner{
		Connector: &connect.Connector{
			Backends: map[appv1.Backend]backend.Backend{appv1.BackendHelm: &w.Backend}, Clusters: w, Live: w, Reads: memory.NewBudget(0),
		},
		Revisions: w, Gates: w, Serves: func(app *appv1.App) bool { return unsharded.Matches(labels.Set(app.Labels)) }, StateOf: func(error) appv1.ReleaseState { return "" }, Clock: clock.RealClock{}, Memory: memory.NewBudget(0),
	}
	group := work.NewGroup(ctx)
	job := work.Go(group, delivery.Operation{}, func() {}, func(ctx context.Context, job *work.Job[delivery.Operation]) {
		r.Run(ctx, job, w.cached, delivery.Plan{Operate: delivery.TaskOf(w.cached)})
	})
	group.Wait()
	return job.Value().Outcome
}

func newApp(edit func(*appv1.App)) *appv1.App {
	app := &appv1.App{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "web"},
		Spec: appv1.AppSpec{
			Name: "web", Namespace: "shop", Backend: appv1.BackendHelm, Wait: new(false), KubeConfig: appv1.KubeConfig{InCluster: true},
		},
		Status: appv1.AppStatus{DesiredRevision: "a", AdmittedRevision: "a", Resolution: appv1.Resolution{Chart: &appv1.Chart{Name: "web"}}},
	}
	edit(app)
	return app
}

func toInstall(app *appv1.App) {
	app.Status.Admission = appv1.Admission{At: new(metav1.NowMicro()), Operation: appv1.OperationInstall}
}

func toAdopt(app *appv1.App) {
	app.Status.DeployedRevision, app.Status.Delivery.Installation = "a", appv1.InstallationComplete
}

func toRemove(how appv1.Removal) func(*appv1.App) {
	return func(app *appv1.App) { app.DeletionTimestamp, app.Status.Admission.Removal = new(metav1.Now()), how }
}

func installed(chart string, owner backend.Owner) func(*world) {
	return func(w *world) {
		w.Releases[release] = backend.Observation{
			Installation: appv1.InstallationComplete, Owner: owner, Running: &backend.Running{Revision: "x", Chart: chart},
		}
	}
}

func newWorld(task func(*appv1.App), arrange ...func(*world)) *world {
	w := &world{cached: newApp(task)}
	w.live, w.Releases = w.cached.DeepCopy(), map[types.NamespacedName]backend.Observation{}
	for _, apply := range arrange {
		apply(w)
	}
	return w
}

func TestWhatReachesTheBackend(t *testing.T) {
	toUninstall := toRemove(appv1.RemovalUninstall)
	withRival := func(w *world) { w.rival = newApp(func(app *appv1.App) { app.Namespace = rivals.Namespace }) }
	down := func(w *world) { w.unreachable = errors.New("no route") }
	for name, test := range map[string]struct {
		world  *world
		result delivery.Result
		writes []string
	}{
		"an install":                       {newWorld(toInstall), delivery.Succeeded, []string{"Deploy"}},
		"an install that is superseded":    {newWorld(toInstall, func(w *world) { w.live.Status.AdmittedRevision = "b" }), delivery.Cancelled, nil},
		"an App that has moved to a shard": {newWorld(toInstall, func(w *world) { w.live.Labels = map[string]string{appv1.ShardLabel: "eu"} }), delivery.Cancelled, nil},
		"someone else has installed":       {newWorld(toInstall, installed("web", backend.Owner{})), delivery.Declined, nil},
		"another App holds the release":    {newWorld(toInstall, installed("web", rivals), withRival), delivery.Obstructed, nil},
		"an earlier layer is unfit":        {newWorld(toInstall, func(w *world) { w.evidence.Hold = &appv1.Hold{} }), delivery.Withdrawn, nil},
		"the cluster is another": {newWorld(toInstall, func(w *world) {
			w.live.Status.Delivery.ClusterID, w.evidence.ClusterID = "old", "new"
		}), delivery.Withdrawn, nil},
		"an adoption":                    {newWorld(toAdopt, installed("web", backend.Owner{})), delivery.Succeeded, []string{"Adopt"}},
		"its holder is gone":             {newWorld(toAdopt, installed("web", rivals)), delivery.Succeeded, []string{"Adopt"}},
		"another chart's release":        {newWorld(toAdopt, installed("db", backend.Owner{})), delivery.Declined, nil},
		"an uninstall":                   {newWorld(toUninstall, installed("web", mine)), delivery.Succeeded, []string{"Uninstall"}},
		"an uninstall of another's":      {newWorld(toUninstall, installed("web", rivals)), delivery.Declined, []string{"Abandon"}},
		"its namespace is terminating":   {newWorld(toUninstall, installed("web", mine), func(w *world) { w.terminating = true }), delivery.Cancelled, nil},
		"an uninstall without a cluster": {newWorld(toUninstall, installed("web", mine), down), delivery.Failed, nil},
		"a hand-over without a cluster":  {newWorld(toRemove(appv1.RemovalHandOver), down), delivery.Succeeded, []string{"Abandon"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, outcome := NewWithT(t), test.world.run(t.Context())
			g.Expect(outcome.Result).To(Equal(test.result), outcome.Failure)
			g.Expect(test.world.Writes).To(Equal(test.writes))
		})
	}
}

func TestAConflictNamesTheHolder(t *testing.T) {
	w := newWorld(toInstall, installed("web", rivals))
	w.rival = newApp(func(app *appv1.App) { app.Namespace = rivals.Namespace })
	NewWithT(t).Expect(w.run(t.Context()).Obstacle.Object).To(Equal(appv1.ObjectReference{Kind: "App", Namespace: "other", Name: "web"}))
}

// The deployer takes a change of annotations for a request to read the release again.
func TestTheLiveAppHasTheAnnotationsOfTheCachedOne(t *testing.T) {
	w := newWorld(toInstall)
	w.live.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: "{}"}
	NewWithT(t).Expect(w.run(t.Context()).App.Annotations).To(BeEmpty())
}

func TestAFailureQuotesNoSecretValue(t *testing.T) {
	w := newWorld(toInstall)
	w.Err = errors.New("swordfish is too short")
	NewWithT(t).Expect(w.run(t.Context()).Failure).To(And(HaveSuffix("is too short"), Not(ContainSubstring("swordfish"))))
}

func TestAnOperationEnqueuesItsAppWhenAWaitBegins(t *testing.T) {
	var told []string
	var a *attempt
	group := work.NewGroup(t.Context())
	work.Go(group, delivery.Operation{}, func() { told = append(told, a.job.Value().Waiting) }, func(_ context.Context, job *work.Job[delivery.Operation]) {
		a = &attempt{Runner: &Runner{Clock: clock.RealClock{}, Memory: memory.NewBudget(0)}, job: job}
		for _, what := range []string{"the chart", "", "a hook", "a Job"} {
			a.waitFor(what)
		}
	})
	group.Wait()
	g := NewWithT(t)
	g.Expect(told).To(Equal([]string{"the chart", "a hook"}))
	g.Expect(a.job.Value().Waiting).To(Equal("a Job"))
}
