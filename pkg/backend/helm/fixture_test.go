package helm_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/backend/helm"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/revision"
	"strata.dev/strata/pkg/target"
)

var (
	cluster    *localcluster.Cluster
	namespaces atomic.Int32
	web        = localcluster.WorkloadChart("web", "1.0.0")
)

func TestMain(m *testing.M) {
	var err error
	if cluster, err = localcluster.Start(localcluster.Options{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	SetDefaultEventuallyTimeout(time.Minute)
	code := m.Run()
	_ = cluster.Stop()
	os.Exit(code)
}

// fixture is the release "web" in a namespace of its own, which does not exist yet.
type fixture struct {
	*WithT
	ctx       context.Context // It is the test's.
	namespace string
	pool      *target.Pool
	release   backend.Release
	waits     chan string

	mu       sync.Mutex
	requests []string
	warnings []string
	// intercept may answer a request in the cluster's place.
	intercept func(*http.Request) (*http.Response, error)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{WithT: NewWithT(t), ctx: t.Context(), waits: make(chan string, 1000)}
	f.namespace = fmt.Sprintf("test-%d", namespaces.Add(1))
	config := rest.CopyConfig(cluster.Config)
	config.WrapTransport = transport.WrapperFunc(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			f.mu.Lock()
			f.requests = append(f.requests, r.Method+" "+r.URL.RequestURI())
			intercept := f.intercept
			f.mu.Unlock()
			if intercept != nil {
				if resp, err := intercept(r); resp != nil || err != nil {
					return resp, err
				}
			}
			return next.RoundTrip(r)
		})
	})
	var err error
	f.pool, err = target.NewPool(config)
	f.Expect(err).NotTo(HaveOccurred())
	f.release = backend.Release{
		App:     &appv1.App{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "web-app"}},
		Key:     types.NamespacedName{Namespace: f.namespace, Name: "web"},
		Backend: appv1.BackendHelm,
		Target:  f.pool.Local(),
		Waiting: func(what string) { f.waits <- what },
		Warn:    func(w appv1.Warning) { f.warnings = append(f.warnings, string(w.Reason)+": "+w.Message) },
	}
	return f
}

func (f *fixture) setIntercept(intercept func(*http.Request) (*http.Response, error)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.intercept = intercept
}

// takeRequests returns the backend's requests since it was last called.
func (f *fixture) takeRequests() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	requests := f.requests
	f.requests = nil
	return requests
}

func (f *fixture) takeWrites() []string {
	return slices.DeleteFunc(f.takeRequests(), func(r string) bool { return strings.HasPrefix(r, "GET ") })
}

func (f *fixture) change(source localcluster.Chart, values string) backend.Change {
	chart, err := catalog.Load(source.Archive())
	f.Expect(err).NotTo(HaveOccurred())
	change := backend.Change{Chart: chart, Wait: true}
	f.Expect(yaml.Unmarshal([]byte(values), &change.Values)).To(Succeed())
	change.Revision, err = revision.Of(revision.Content{
		Chart: chart.Name, Version: chart.Version, ReleaseName: "web", ReleaseNamespace: f.namespace, Values: change.Values,
	})
	f.Expect(err).NotTo(HaveOccurred())
	return change
}

func (f *fixture) try(chart localcluster.Chart, values string) (backend.Observation, error) {
	return helm.New().Deploy(f.ctx, f.release, f.change(chart, values))
}

func (f *fixture) deploy(chart localcluster.Chart, values string) backend.Observation {
	o, err := f.try(chart, values)
	f.ExpectWithOffset(1, err).NotTo(HaveOccurred())
	f.ExpectWithOffset(1, o.Installation).To(Equal(appv1.InstallationComplete))
	f.ExpectWithOffset(1, o.Running.Revision).To(Equal(f.change(chart, values).Revision))
	return o
}

// start runs an operation until it waits for something that the text is part of.
func (f *fixture) start(waitsFor string, operation func(context.Context) error) (done <-chan error, cancel func()) {
	for len(f.waits) > 0 {
		<-f.waits
	}
	ctx, cancel := context.WithCancel(f.ctx)
	result := make(chan error, 1)
	go func() { result <- operation(ctx) }()
	f.EventuallyWithOffset(1, func() string {
		select {
		case what := <-f.waits:
			return what
		case err := <-result:
			StopTrying(fmt.Sprintf("the operation ended with: %v", err)).Now()
		default:
		}
		return ""
	}).Should(ContainSubstring(waitsFor))
	return result, cancel
}

func (f *fixture) deploying(chart localcluster.Chart, values string) func(context.Context) error {
	change := f.change(chart, values)
	return func(ctx context.Context) error {
		_, err := helm.New().Deploy(ctx, f.release, change)
		return err
	}
}

// fail leaves a failed revision whose objects have been applied.
func (f *fixture) fail(chart localcluster.Chart, values string) {
	done, cancel := f.start(" web ", f.deploying(chart, values))
	cancel()
	f.EventuallyWithOffset(1, done).Should(Receive(MatchError(context.Canceled)))
}

func (f *fixture) uninstall(ctx context.Context) error { return helm.New().Uninstall(ctx, f.release) }

func (f *fixture) observe() backend.Observation {
	o, err := helm.New().Observe(f.ctx, f.release)
	f.ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return o
}

// storage is Helm's own view of the release.
func (f *fixture) storage() *storage.Storage {
	return storage.Init(driver.NewSecrets(cluster.Clientset.CoreV1().Secrets(f.namespace)))
}

func (f *fixture) firstRecord() *releasev1.Release {
	release, err := f.storage().Get("web", 1)
	f.ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return release.(*releasev1.Release)
}

// history returns "<version> <status>" for each record, as Helm's own driver reads them.
func (f *fixture) history() []string {
	records, err := f.storage().ListReleases()
	f.ExpectWithOffset(1, err).NotTo(HaveOccurred())
	var history []string
	for _, record := range records {
		release := record.(*releasev1.Release)
		history = append(history, fmt.Sprintf("%d %s", release.Version, release.Info.Status))
	}
	return history
}

// stockHelm is configured as the helm command is.
func (f *fixture) stockHelm() *action.Configuration {
	flags := genericclioptions.NewConfigFlags(false)
	flags.KubeConfig, flags.Namespace, flags.CacheDir = &cluster.KubeconfigPath, &f.namespace, &cluster.Dir
	config := action.NewConfiguration()
	f.Expect(config.Init(flags, f.namespace, "secret")).To(Succeed())
	return config
}

func (f *fixture) installWithStockHelm(chart localcluster.Chart, values string, serverSide bool) {
	install := action.NewInstall(f.stockHelm())
	install.ReleaseName, install.Namespace = "web", f.namespace
	install.WaitStrategy, install.ServerSideApply, install.DisableOpenAPIValidation = kube.HookOnlyStrategy, serverSide, true
	f.Expect(cluster.CreateNamespace(f.ctx, f.namespace)).To(Succeed())
	change := f.change(chart, values)
	_, err := install.Run(change.Chart.Helm(), change.Values)
	f.ExpectWithOffset(1, err).NotTo(HaveOccurred())
}

func (f *fixture) exists(name string, object client.Object) bool {
	err := cluster.Client.Get(f.ctx, types.NamespacedName{Namespace: f.namespace, Name: name}, object)
	if !apierrors.IsNotFound(err) {
		f.ExpectWithOffset(1, err).NotTo(HaveOccurred())
	}
	return err == nil
}

func (f *fixture) hasConfigMap(name string) bool { return f.exists(name, &corev1.ConfigMap{}) }

func (f *fixture) deployment() *appsv1.Deployment {
	deployment := &appsv1.Deployment{}
	f.ExpectWithOffset(1, f.exists("web", deployment)).To(BeTrue())
	return deployment
}

func (f *fixture) patch(name string, object client.Object, patch string) {
	object.SetNamespace(f.namespace)
	object.SetName(name)
	f.ExpectWithOffset(1, cluster.Client.Patch(f.ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)),
		client.FieldOwner("someone-else"))).To(Succeed())
}

// story returns "<name> <event>" for what has happened to the namespace's workloads, in order.
func (f *fixture) story() []string {
	f.Expect(cluster.Recorder.Sync(f.ctx, f.namespace)).To(Succeed())
	var story []string
	for _, event := range cluster.Recorder.Events(f.namespace).Workloads() {
		story = append(story, event.Name+" "+string(event.Type))
	}
	return story
}

func version(chart localcluster.Chart, version string) localcluster.Chart {
	chart.Version = version
	return chart
}

// withConfigMap adds a ConfigMap. The rest follows its name, so indented lines of it belong to the metadata.
func withConfigMap(chart localcluster.Chart, name, rest string) localcluster.Chart {
	return chart.With("templates/"+name+".yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "+name+"\n"+rest)
}

// withHook adds a hook Job with further annotations. It fails while the value brokenHook is true.
func withHook(chart localcluster.Chart, name, events, annotations string) localcluster.Chart {
	chart = chart.WithHook(name, events+"\n    "+annotations)
	path := "templates/hook-" + name + ".yaml"
	return chart.With(path, strings.Replace(chart.Files[path], "      labels:",
		"      annotations: {"+localcluster.BrokenAnnotation+": '{{ .Values.brokenHook }}'}\n      labels:", 1))
}

// other returns a fixture for the release "web" in another namespace of the same test.
func (f *fixture) other() *fixture {
	other := &fixture{WithT: f.WithT, ctx: f.ctx, waits: f.waits, namespace: f.namespace + "-other", release: f.release}
	other.release.App, other.release.Key.Namespace = f.release.App.DeepCopy(), other.namespace
	other.release.Warn = func(w appv1.Warning) { other.warnings = append(other.warnings, string(w.Reason)+": "+w.Message) }
	return other
}

// object returns the first object of a manifest, in the fixture's namespace.
func (f *fixture) object(manifest string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	f.ExpectWithOffset(1, yaml.Unmarshal([]byte(manifest), u)).To(Succeed())
	u.SetNamespace(f.namespace)
	return u
}

// create waits until the object's kind is served.
func (f *fixture) create(manifest string) {
	u := f.object(manifest)
	f.EventuallyWithOffset(1, func() error { return cluster.Client.Create(f.ctx, u) }).Should(Succeed())
}

func (f *fixture) configMap(name string) *corev1.ConfigMap {
	configMap := &corev1.ConfigMap{}
	f.ExpectWithOffset(1, f.exists(name, configMap)).To(BeTrue(), "there is no ConfigMap %s", name)
	return configMap
}

func (f *fixture) remove(name string, object client.Object) {
	f.ExpectWithOffset(1, f.exists(name, object)).To(BeTrue())
	f.ExpectWithOffset(1, cluster.Client.Delete(f.ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
}

// edited returns the chart with a text of one of its files replaced.
func edited(chart localcluster.Chart, path, from, to string) localcluster.Chart {
	return chart.With(path, strings.Replace(chart.Files[path], from, to, 1))
}

// containing matches a text that holds each of the parts.
func containing(parts ...string) gomegatypes.GomegaMatcher {
	var all []gomegatypes.GomegaMatcher
	for _, part := range parts {
		all = append(all, ContainSubstring(part))
	}
	return And(all...)
}

// cases runs each function as a test with a fixture of its own.
type cases map[string]func(*fixture)

func (c cases) run(t *testing.T) {
	t.Parallel()
	for name, test := range c {
		t.Run(name, func(t *testing.T) { test(newFixture(t)) })
	}
}

func errorOf[T any](_ T, err error) error { return err }
