package upgrade

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/placement"
)

// load stores a release's objects, and returns its Apps by name as they were recorded.
//
// A new API server gives each object another UID and resourceVersion, so the digests of the Apps' inputs no longer
// match, as after a restore from backup. With inPlace they are made to match, as they do in an upgrade.
func (w *world) load(folder string, inPlace bool) map[string]*appv1.App {
	text, err := os.ReadFile(filepath.Join(folder, objectsFile))
	w.Must(err)
	apps, then, now := map[string]*appv1.App{}, newSource(), newSource()
	trust := placement.Trust{Namespace: namespace}
	for line := range bytes.Lines(bytes.ReplaceAll(text, []byte(repositoryURL), []byte(w.Repository.URL))) {
		object := &unstructured.Unstructured{}
		w.Must(object.UnmarshalJSON(line))
		if isKubeconfig(object) {
			object.Object["stringData"] = map[string]any{"value": string(w.Management.Kubeconfig)}
		}
		if object.GetKind() == "App" {
			app := &appv1.App{}
			w.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, app))
			apps[app.Name] = app
			if inPlace {
				w.Expect(inputs.Of(app, trust, then).Digest).To(Equal(app.Status.Resolution.Inputs), "the inputs digest of %s", app.Name)
				w.Must(unstructured.SetNestedField(object.Object, inputs.Of(app, trust, now).Digest, "status", "resolution", "inputs"))
			}
		}
		w.note(then, object)
		w.note(now, w.store(object))
	}
	return apps
}

func newSource() inputs.Static {
	return inputs.Static{Catalogs: map[types.NamespacedName]*appv1.Catalog{}, Versions: map[inputs.Key]inputs.Version{}}
}

func (w *world) note(source inputs.Static, object *unstructured.Unstructured) {
	key := inputs.Key{Kind: inputs.Kind(object.GetKind()), Namespace: object.GetNamespace(), Name: object.GetName()}
	source.Versions[key] = inputs.Version{UID: object.GetUID(), ResourceVersion: object.GetResourceVersion()}
	if key.Kind == inputs.KindCatalog {
		source.Catalogs[key.Object()] = &appv1.Catalog{}
		w.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, source.Catalogs[key.Object()]))
	}
}

// store creates an object with its recorded generation, status and field managers, and returns what was stored.
func (w *world) store(recorded *unstructured.Unstructured) *unstructured.Unstructured {
	// A field that the CRDs no longer have is then refused, not dropped.
	strict := client.WithFieldValidation(w.Client, metav1.FieldValidationStrict)
	ctx, object := w.Context(), recorded.DeepCopy()
	object.SetResourceVersion("")
	// Only an edit of the spec raises the generation, to which the status refers.
	scratch, edited := map[string]string{"App": "version", "HelmRelease": "interval"}[object.GetKind()]
	behind := func(generation int64) bool { return edited && generation < recorded.GetGeneration() }
	setSpec := func(generation int64) {
		if object.Object["spec"] = recorded.DeepCopy().Object["spec"]; behind(generation) {
			w.Must(unstructured.SetNestedField(object.Object, fmt.Sprintf("%ds", generation), "spec", scratch))
		}
	}
	if edited {
		setSpec(1)
	}
	w.Must(strict.Create(ctx, object))
	for behind(object.GetGeneration()) {
		setSpec(object.GetGeneration() + 1)
		w.Must(strict.Update(ctx, object))
	}
	if status, ok := recorded.Object["status"]; ok {
		object.Object["status"] = status
		w.Must(strict.Status().Update(ctx, object))
	}
	// The writes above made this test the manager of every field.
	before := object.DeepCopy()
	object.SetManagedFields(recorded.GetManagedFields())
	w.Must(strict.Patch(ctx, object, client.MergeFrom(before)))
	return object
}
