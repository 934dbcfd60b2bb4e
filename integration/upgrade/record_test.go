package upgrade

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

var release = flag.String("record", "", "record testdata/RELEASE from the binary that "+BinaryVariable+" names")

const (
	objectsFile = "objects.jsonl"
	// repositoryURL stands for the chart repository's address in objectsFile.
	repositoryURL = "$REPOSITORY"

	// awkward holds the values whose spelling could change with a parser or an encoder, and with it the hash.
	awkward = `numbers: [0, -1, 1.0, 1.5, 1000000, 12345678, 9007199254740993, 1.0e+21, 1.0e-7]
texts: ["1", "1e3", "<a & b>", "grüße", "two\nlines", ""]
others: {bool: yes, nothing: null, map: {}, list: []}
`
)

// The recorded Apps of each target. A change that was pending or in flight has the marker "new".
var (
	idle     = []string{"bare", "configmap", "secret", "inline"}
	changing = []string{"paused", "unapproved", "in-flight", "held-upgrade", "held-install"}
)

func TestRecord(t *testing.T) {
	if *release == "" {
		t.Skip("it runs only with -record")
	}
	w := newWorld(t)
	w.Expect(os.Getenv(BinaryVariable)).NotTo(BeEmpty(), "set %s to the released binary", BinaryVariable)
	w.start()
	w.StandardLayers()
	w.Create(w.Catalog(CatalogName, w.Repository.URL))
	for _, backend := range backends {
		w.Backend = backend
		w.populate(w.targets[backend])
	}
	metrics := w.metrics()
	w.Must(w.Controller.Stop())

	folder := filepath.Join("testdata", *release)
	w.Must(os.MkdirAll(folder, 0o750))
	w.Must(os.WriteFile(filepath.Join(folder, objectsFile), w.dump(), 0o600))
	for file, lines := range map[string][]string{namesFile: names(t), metricsFile: metrics} {
		w.Must(os.WriteFile(filepath.Join(folder, file), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	}
}

func (w *world) populate(t *Target) {
	values := func(marker string) string { return awkward + "marker: " + marker }
	byApproval := func(a *appv1.App) { a.Spec.AutoUpgrade = new(false) }
	deployed := HaveReason(appv1.ReasonDeployed)
	pending := Satisfy(func(a *appv1.App) bool { return a.Status.DesiredRevision != a.Status.AdmittedRevision })

	configMap := w.ConfigMap(t.AppName("configmap"), values("12345678"))
	secret := w.Secret(t.AppName("secret"), values("made-up"))
	frozen := w.Secret(t.AppName("in-flight"), values("old"))
	w.Create(t.KubeconfigSecret(w.Management.Kubeconfig), configMap, secret, frozen,
		t.App("bare", Core),
		t.App("configmap", Core, UserConfig(configMap)),
		t.App("secret", Core, UserConfig(secret), UserConfig(configMap), Version("1.x")),
		t.App("inline", Core, Values(values("1000000"))),
		t.App("paused", Core),
		t.App("unapproved", Core, byApproval),
		// It is to be within its timeout however old the recording is.
		t.App("in-flight", Defaults, byApproval, UserConfig(frozen), Timeout("99999999m")),
		t.App("held-upgrade", Customer))
	w.await(t, deployed, "held-upgrade")

	change := []AppOption{Version("1.1.0"), Values(values("new"))}
	t.Edit("paused", append(change, Annotation(appv1.PausedAnnotation, "true"))...)
	t.Edit("unapproved", change...)
	w.SetValues(frozen, values("new"))
	w.await(t, pending, "paused", "unapproved", "in-flight")

	mark := t.Mark()
	t.Hold("in-flight")
	t.Edit("in-flight", Annotation(appv1.ApprovedAnnotation, string(t.Get("in-flight").Status.DesiredRevision)))
	t.AwaitWorkload(mark, "in-flight", localcluster.Restarted)
	// From here on, only its snapshot holds the values of the revision in flight.
	w.SetValues(frozen, values("newer"))
	w.await(t, And(pending, HaveReason(appv1.ReasonDeploying)), "in-flight")

	t.Edit("held-upgrade", change...)
	w.Create(t.App("held-install", Customer, change...))
	w.await(t, HaveReason(appv1.ReasonWaitingForLayer), "held-upgrade", "held-install")
	w.await(t, HaveReason(appv1.ReasonPaused), "paused")
	w.await(t, deployed, append(idle, "unapproved")...)
}

// dump returns the stored objects, one to a line. What they refer to comes before the Apps.
func (w *world) dump() []byte {
	var lines bytes.Buffer
	for _, kind := range []schema.GroupVersionKind{
		corev1.SchemeGroupVersion.WithKind("ConfigMap"), corev1.SchemeGroupVersion.WithKind("Secret"),
		appsv1.SchemeGroupVersion.WithKind("Deployment"),
		sourcev1.GroupVersion.WithKind("HelmRepository"), sourcev1.GroupVersion.WithKind("HelmChart"),
		helmv2.GroupVersion.WithKind("HelmRelease"),
		priorityv1.GroupVersion.WithKind("AppPriority"), priorityv1.GroupVersion.WithKind("ClusterLayers"),
		appv1.GroupVersion.WithKind("Catalog"), appv1.GroupVersion.WithKind("App"),
	} {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind)
		w.Must(w.Client.List(w.Context(), &list))
		for _, object := range list.Items {
			switch {
			case object.GetNamespace() == "kube-system":
				continue
			case isKubeconfig(&object):
				delete(object.Object, "data")
			case kind.Group == appsv1.GroupName, kind.Group == sourcev1.GroupVersion.Group:
				// The simulator and the stand-in write these again. The stand-in has lost its downloads by then.
				delete(object.Object, "status")
			}
			line, err := object.MarshalJSON()
			w.Must(err)
			lines.Write(line)
		}
	}
	return bytes.ReplaceAll(lines.Bytes(), []byte(w.Repository.URL), []byte(repositoryURL))
}

func isKubeconfig(object *unstructured.Unstructured) bool {
	return strings.HasSuffix(object.GetName(), "-kubeconfig")
}
