package inputs_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/placement"
)

var trust = placement.Trust{Namespace: "strata", Trusted: []string{"strata", "org-*"}}

// world is a Source that records what it was asked.
type world struct {
	inputs.Static
	asked []inputs.Key
}

func (w *world) Catalog(key types.NamespacedName) *appv1.Catalog {
	w.asked = append(w.asked, inputs.Key{Kind: inputs.KindCatalog, Namespace: key.Namespace, Name: key.Name})
	return w.Static.Catalog(key)
}

func (w *world) Version(key inputs.Key) (inputs.Version, bool) {
	w.asked = append(w.asked, key)
	return w.Static.Version(key)
}

// newWorld holds objects written as "Kind namespace/name".
func newWorld(objects ...string) *world {
	w := &world{Static: inputs.Static{Catalogs: map[types.NamespacedName]*appv1.Catalog{}, Versions: map[inputs.Key]inputs.Version{}}}
	for _, object := range objects {
		w.add(object)
	}
	return w
}

func (w *world) add(object string) {
	key := parse(object)
	if key.Kind == inputs.KindCatalog {
		w.Catalogs[key.Object()] = &appv1.Catalog{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: types.UID(object)}}
		return
	}
	w.Versions[key] = inputs.Version{UID: types.UID(object), ResourceVersion: "1"}
}

func (w *world) edit(object string) {
	w.Versions[parse(object)] = inputs.Version{UID: types.UID(object), ResourceVersion: "2"}
}

func (w *world) catalog(namespace string) *appv1.Catalog {
	return w.Catalogs[types.NamespacedName{Namespace: namespace, Name: "charts"}]
}

func parse(object string) inputs.Key {
	kind, rest, _ := strings.Cut(object, " ")
	namespace, name, _ := strings.Cut(rest, "/")
	return inputs.Key{Kind: inputs.Kind(kind), Namespace: namespace, Name: name}
}

func newApp(namespace string) *appv1.App {
	return &appv1.App{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web", Labels: map[string]string{appv1.ClusterLabel: "prod"}},
		Spec:       appv1.AppSpec{Catalog: "charts", Name: "web", Namespace: "web", Version: "1.0.0"},
	}
}

func ref(namespace, name string) *appv1.Reference {
	return &appv1.Reference{Namespace: namespace, Name: name}
}

func names(objects []inputs.Object) []string {
	var out []string
	for _, object := range objects {
		out = append(out, object.Key.Name)
	}
	return out
}

func TestCatalogIsSoughtInOrder(t *testing.T) {
	g := NewWithT(t)
	order := []string{"default", "giantswarm", "strata", "team"}
	for i, want := range order {
		w := newWorld("Catalog elsewhere/charts")
		for _, namespace := range order[i:] {
			w.add("Catalog " + namespace + "/charts")
		}
		g.Expect(inputs.Of(newApp("team"), trust, w).Catalog.Namespace).To(Equal(want))
	}

	pinned := newApp("team")
	pinned.Spec.CatalogNamespace = "team"
	g.Expect(inputs.Of(pinned, trust, newWorld("Catalog default/charts")).Problem).To(Equal(&inputs.Problem{
		Message: `Catalog "charts" was not found in the namespace team`, State: appv1.ReleaseResourceNotFound, Missing: true,
	}))
}

func TestValuesAreInMergeOrder(t *testing.T) {
	g := NewWithT(t)
	w := newWorld("Catalog default/charts")
	w.catalog("default").Spec.Config = appv1.ValuesConfig{ConfigMap: ref("giantswarm", "catalog"), Secret: ref("", "catalog-secret")}
	app := newApp("team")
	app.Spec.Config = appv1.ValuesConfig{ConfigMap: ref("team", "config"), Secret: ref("team", "")}
	app.Spec.UserConfig = appv1.ValuesConfig{ConfigMap: ref("", "user"), Secret: ref("team", "user-secret")}
	app.Spec.ExtraConfigs = []appv1.ExtraConfig{
		{Name: "101", Priority: 101}, {Name: "100", Priority: 100}, {Name: "51", Priority: 51}, {Name: "50", Priority: 50},
		{Name: "25-z"}, {Name: "25-a", Priority: 25}, {Name: "1", Priority: 1}, {Name: "1-secret", Kind: appv1.ExtraSecret, Priority: 1},
	}
	for _, key := range slices.Concat(inputs.Keys(app, trust), inputs.CatalogKeys(w.catalog("default"))) {
		w.Versions[key] = inputs.Version{}
	}

	set := inputs.Of(app, trust, w)

	g.Expect(set.Problem).To(BeNil(), "Keys and CatalogKeys cover every lookup")
	g.Expect(names(set.Values)).To(Equal([]string{
		"catalog", "1", "prod-cluster-values", "25-z", "25-a", "50", "config", "51", "100", "user", "101",
		"catalog-secret", "1-secret", "user-secret",
	}))
}

func TestClusterValuesAreImpliedOnlyIfPresentAndUnnamed(t *testing.T) {
	g := NewWithT(t)
	app := newApp("team")
	set := inputs.Of(app, trust, newWorld("Catalog default/charts"))
	g.Expect(set.Problem).To(BeNil())
	g.Expect(set.Values).To(BeEmpty())

	app.Spec.UserConfig.ConfigMap = ref("team", "prod-cluster-values")
	set = inputs.Of(app, trust, newWorld("Catalog default/charts", "ConfigMap team/prod-cluster-values"))
	g.Expect(names(set.Values)).To(Equal([]string{"prod-cluster-values"}))

	set = inputs.Of(app, trust, newWorld("Catalog default/charts"))
	g.Expect(set.Problem.Message).To(ContainSubstring("ConfigMap team/prod-cluster-values"))
	g.Expect(set.Problem.State).To(Equal(appv1.ReleaseConfigMapMergeFailed))
}

func TestReferencesAcrossNamespaces(t *testing.T) {
	foreignValues := func(app *appv1.App, _ *world) { app.Spec.UserConfig.Secret = ref("other", "x") }
	foreignKubeConfig := func(app *appv1.App, _ *world) { app.Spec.KubeConfig.Secret = ref("other", "x") }
	catalogIn := func(namespace string, values *appv1.Reference) func(*appv1.App, *world) {
		return func(app *appv1.App, w *world) {
			w.add("Catalog " + namespace + "/charts")
			w.catalog(namespace).Spec.Config.Secret = values
			app.Spec.CatalogNamespace = namespace
		}
	}
	for _, test := range []struct {
		name, namespace string
		edit            func(*appv1.App, *world)
		refused         string
	}{
		{"tenant's values", "team", foreignValues, "Secret other/x"},
		{"tenant's extra config", "team", func(app *appv1.App, _ *world) {
			app.Spec.ExtraConfigs = []appv1.ExtraConfig{{Namespace: "default", Name: "x"}}
		}, "ConfigMap default/x"},
		{"tenant's kubeconfig", "team", foreignKubeConfig, "Secret other/x"},
		{"tenant's ignored kubeconfig", "team", func(app *appv1.App, w *world) {
			foreignKubeConfig(app, w)
			app.Spec.KubeConfig.InCluster = true
		}, ""},
		{"another tenant's Catalog", "team", catalogIn("other", nil), "Catalog other/charts"},
		{"trusted Catalog", "team", catalogIn("org-a", ref("other", "x")), ""},
		{"platform's Catalog", "team", catalogIn("giantswarm", ref("other", "x")), ""},
		{"tenant's Catalog with foreign values", "team", catalogIn("team", ref("other", "x")), "Secret other/x"},
		{"trusted App with such a Catalog", "org-a", catalogIn("team", ref("other", "x")), "Secret other/x"},
		{"trusted App's values", "org-a", foreignValues, ""},
		{"trusted App's kubeconfig", "org-a", foreignKubeConfig, ""},
		{"trusted App with a tenant's Catalog", "org-a", catalogIn("other", nil), ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := NewWithT(t)
			app, w := newApp(test.namespace), newWorld("Catalog default/charts", "Secret other/x", "ConfigMap default/x")
			test.edit(app, w)

			set := inputs.Of(app, trust, w)

			if test.refused == "" {
				g.Expect(set.Problem).To(BeNil())
				return
			}
			g.Expect(set.Problem.Message).To(HavePrefix(test.refused + " is refused"))
			g.Expect(w.asked).NotTo(ContainElement(parse(test.refused)))
		})
	}
}

func TestDigestFollowsWhatBearsOnResolving(t *testing.T) {
	for _, test := range []struct {
		name    string
		edit    func(*appv1.App, *world)
		changes bool
	}{
		{"values edited", func(_ *appv1.App, w *world) { w.edit("ConfigMap team/user") }, true},
		{"values deleted", func(_ *appv1.App, w *world) { delete(w.Versions, parse("ConfigMap team/user")) }, true},
		{"cluster values created", func(_ *appv1.App, w *world) { w.add("ConfigMap team/prod-cluster-values") }, true},
		{"credentials edited", func(_ *appv1.App, w *world) { w.edit("Secret team/login") }, true},
		{"Catalog edited", func(_ *appv1.App, w *world) { w.catalog("team").Generation++ }, true},
		{"Catalog made internal", func(_ *appv1.App, w *world) {
			w.catalog("team").Labels = map[string]string{appv1.CatalogVisibilityLabel: "internal"}
		}, true},
		{"Catalog shadowed", func(_ *appv1.App, w *world) { w.add("Catalog default/charts") }, true},
		{"kubeconfig deleted", func(_ *appv1.App, w *world) { delete(w.Versions, parse("Secret team/access")) }, true},
		{"cluster label edited", func(app *appv1.App, _ *world) { app.Labels[appv1.ClusterLabel] = "test" }, true},
		{"kubeconfig rotated", func(_ *appv1.App, w *world) { w.edit("Secret team/access") }, false},
		{"Catalog annotated", func(_ *appv1.App, w *world) { w.catalog("team").ResourceVersion = "2" }, false},
		{"unrelated object", func(_ *appv1.App, w *world) { w.add("Secret team/user") }, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			app, w := newApp("team"), newWorld("Catalog team/charts", "ConfigMap team/user", "Secret team/login", "Secret team/access")
			app.Spec.UserConfig.ConfigMap = ref("team", "user")
			app.Spec.KubeConfig.Secret = ref("team", "access")
			w.catalog("team").Spec.SecretRef = &appv1.LocalReference{Name: "login"}
			before := inputs.Of(app, trust, w).Digest

			test.edit(app, w)

			NewWithT(t).Expect(inputs.Of(app, trust, w).Digest != before).To(Equal(test.changes))
		})
	}
}
