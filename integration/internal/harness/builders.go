package harness

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// LayerLabel is the label by which Scenario.Policy selects Apps.
const LayerLabel = "layer"

// The layers of Scenario.StandardLayers, earliest first.
const (
	Core     = "core"
	Defaults = "defaults"
	Customer = "customer"
)

// AppOption changes an App. Any func(*appv1.App) will do.
type AppOption = func(*appv1.App)

// Version sets the App's version or range.
func Version(version string) AppOption { return func(a *appv1.App) { a.Spec.Version = version } }

// Chart sets the App's chart.
func Chart(name string) AppOption { return func(a *appv1.App) { a.Spec.Name = name } }

// FromCatalog sets the App's Catalog.
func FromCatalog(name string) AppOption { return func(a *appv1.App) { a.Spec.Catalog = name } }

// Values replaces the App's inline values with a YAML map. An empty text removes them.
func Values(text string) AppOption {
	raw, err := yaml.YAMLToJSON([]byte(text))
	utilruntime.Must(err)
	return func(a *appv1.App) {
		if a.Spec.Values = nil; text != "" {
			a.Spec.Values = &apiextensionsv1.JSON{Raw: raw}
		}
	}
}

// UserConfig refers the App to a ConfigMap or a Secret of values.
func UserConfig(values client.Object) AppOption {
	ref := &appv1.Reference{Namespace: values.GetNamespace(), Name: values.GetName()}
	if _, secret := values.(*corev1.Secret); secret {
		return func(a *appv1.App) { a.Spec.UserConfig.Secret = ref }
	}
	return func(a *appv1.App) { a.Spec.UserConfig.ConfigMap = ref }
}

// Timeout sets the App's install, upgrade and uninstall timeouts.
func Timeout(timeout appv1.Timeout) AppOption {
	return func(a *appv1.App) {
		a.Spec.Install.Timeout, a.Spec.Upgrade.Timeout, a.Spec.Uninstall.Timeout = timeout, timeout, timeout
	}
}

// Label sets a label on the App.
func Label(key, value string) AppOption {
	return func(a *appv1.App) { metav1.SetMetaDataLabel(&a.ObjectMeta, key, value) }
}

// Annotation sets an annotation on the App, or with an empty value removes it.
func Annotation(key, value string) AppOption {
	return func(a *appv1.App) {
		if metav1.SetMetaDataAnnotation(&a.ObjectMeta, key, value); value == "" {
			delete(a.Annotations, key)
		}
	}
}

// InCluster sends the App to the controller's own cluster. Its release then keeps the App's whole name.
func InCluster(a *appv1.App) { a.Spec.KubeConfig = appv1.KubeConfig{InCluster: true} }

// PolicyOption changes a policy. Any func(*priorityv1.AppPrioritySpec) will do.
type PolicyOption = func(*priorityv1.AppPrioritySpec)

// Delay sets the policy's stabilisation delay.
func Delay(delay priorityv1.Duration) PolicyOption {
	return func(p *priorityv1.AppPrioritySpec) { p.StabilisationDelay = delay }
}

// Expecting has the policy expect Apps.
func Expecting(apps ...string) PolicyOption {
	return func(p *priorityv1.AppPrioritySpec) { p.Expect.Apps = apps }
}

// LayerName returns the name of a layer's policy, which is also what Strata calls the layer.
func (s *Scenario) LayerName(layer string) string { return s.ID + "-" + layer }

// Policy builds a policy that selects the Apps built for the layer, on the scenario's clusters only.
func (s *Scenario) Policy(layer string, priority int32, options ...PolicyOption) *priorityv1.AppPriority {
	policy := &priorityv1.AppPriority{
		ObjectMeta: metav1.ObjectMeta{Name: s.LayerName(layer), Labels: s.policyLabels()},
		Spec: priorityv1.AppPrioritySpec{
			Priority: priority,
			Match:    []priorityv1.Term{{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{LayerLabel: layer}}}},
			Clusters: []string{s.ID, s.ID + "-*"},
		},
	}
	for _, option := range options {
		option(&policy.Spec)
	}
	return policy
}

// AppSet builds one for the scenario's namespaces from the YAML of its spec.
func (s *Scenario) AppSet(spec string) *priorityv1.AppSet {
	s.T.Helper()
	set := &priorityv1.AppSet{ObjectMeta: metav1.ObjectMeta{Name: s.ID, Labels: s.policyLabels()}}
	s.Must(yaml.UnmarshalStrict([]byte(spec), &set.Spec))
	set.Spec.Namespaces = []string{"*-" + s.ID}
	return set
}

func (s *Scenario) policyLabels() map[string]string { return map[string]string{"scenario": s.ID} }

// StandardLayers creates the policies Core (100, with the options), Defaults (200) and Customer (1000).
func (s *Scenario) StandardLayers(core ...PolicyOption) {
	s.T.Helper()
	s.Create(s.Policy(Core, 100, core...), s.Policy(Defaults, 200), s.Policy(Customer, 1000))
}

// EditPolicy changes a layer's policy.
func (s *Scenario) EditPolicy(layer string, options ...PolicyOption) {
	s.T.Helper()
	policy := &priorityv1.AppPriority{ObjectMeta: metav1.ObjectMeta{Name: s.LayerName(layer)}}
	s.Update(policy, func() {
		for _, option := range options {
			option(&policy.Spec)
		}
	})
}

// Catalog builds a Catalog in the scenario's namespace, with the URLs as its mirrors.
func (s *Scenario) Catalog(name string, urls ...string) *appv1.Catalog {
	catalog := &appv1.Catalog{ObjectMeta: s.meta(name)}
	for _, url := range urls {
		catalog.Spec.Repositories = append(catalog.Spec.Repositories, appv1.Repository{URL: url})
	}
	return catalog
}

// ConfigMap builds a ConfigMap of values in the scenario's namespace.
func (s *Scenario) ConfigMap(name, values string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: s.meta(name), Data: map[string]string{"values": values}}
}

// Secret builds a Secret of values in the scenario's namespace.
func (s *Scenario) Secret(name, values string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: s.meta(name), Data: map[string][]byte{"values": []byte(values)}}
}

// SetValues rewrites a ConfigMap or a Secret of values.
func (s *Scenario) SetValues(object client.Object, values string) {
	s.T.Helper()
	s.Update(object, func() {
		switch o := object.(type) {
		case *corev1.ConfigMap:
			o.Data = map[string]string{"values": values}
		case *corev1.Secret:
			o.Data = map[string][]byte{"values": []byte(values)}
		default:
			s.T.Fatalf("a %T holds no values", object)
		}
	})
}

func (s *Scenario) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name}
}
