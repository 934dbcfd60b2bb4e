package objects

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

func typed(u *unstructured.Unstructured) (*apiextensionsv1.CustomResourceDefinition, error) {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, crd)
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&crd.Spec)
	return crd, err
}

// withoutEqualSchemas returns copies of two CRDs without the schemas that they spell alike. Those are nearly all of a
// CRD, and converting them is most of what installing a chart with many would cost.
func withoutEqualSchemas(a, b *unstructured.Unstructured) (_, _ *unstructured.Unstructured) {
	open := func(crd *unstructured.Unstructured) (*unstructured.Unstructured, []any) {
		spec, _ := crd.Object["spec"].(map[string]any)
		versions, ok := spec["versions"].([]any)
		if !ok {
			return crd, nil
		}
		spec, versions = maps.Clone(spec), slices.Clone(versions)
		spec["versions"] = versions
		return &unstructured.Unstructured{Object: map[string]any{"spec": spec}}, versions
	}
	a, as := open(a)
	b, bs := open(b)
	for i := range min(len(as), len(bs)) {
		x, _ := as[i].(map[string]any)
		y, _ := bs[i].(map[string]any)
		if x, y = maps.Clone(x), maps.Clone(y); sameJSON(x["name"], y["name"]) && sameJSON(x["schema"], y["schema"]) {
			delete(x, "schema")
			delete(y, "schema")
			as[i], bs[i] = x, y
		}
	}
	return a, b
}

// sameJSON is reflect.DeepEqual for decoded JSON, without the cost of reflection.
func sameJSON(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameJSON)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameJSON)
	}
	return a == b
}

// typedPair is typed for two CRDs that are to be compared.
func typedPair(live, wanted *unstructured.Unstructured) (before, after *apiextensionsv1.CustomResourceDefinition, _ error) {
	live, wanted = withoutEqualSchemas(live, wanted)
	before, liveErr := typed(live)
	after, err := typed(wanted)
	return before, after, cmp.Or(liveErr, err)
}

// compare reports whether an object of crds/ differs from the live one. Of a CRD, it also names a version, a field
// or a conversion webhook that only the live one has.
func compare(live, wanted *unstructured.Unstructured) (differs bool, lost string) {
	before, after, err := typedPair(live, wanted)
	if KindOf(live) != CRDKind || err != nil {
		return !equality.Semantic.DeepDerivative(wanted.Object["spec"], live.Object["spec"]), ""
	}
	// The conversion alone is no difference: operators fill it in on the live CRD.
	differs = !equality.Semantic.DeepEqual(before.Spec.Versions, after.Spec.Versions) || !equality.Semantic.DeepEqual(before.Spec.Names, after.Spec.Names)
	for _, old := range before.Spec.Versions {
		i := slices.IndexFunc(after.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == old.Name })
		if i < 0 || old.Served && !after.Spec.Versions[i].Served {
			return differs, "the version " + old.Name
		}
		if schema := after.Spec.Versions[i].Schema; old.Schema != nil && schema != nil {
			if field := lostField(old.Schema.OpenAPIV3Schema, schema.OpenAPIV3Schema, old.Name); field != "" {
				return differs, "the field " + field
			}
		}
	}
	if webhook := conversionOf(before); webhook != "" && webhook != conversionOf(after) {
		return differs, "the conversion webhook " + webhook
	}
	return differs, ""
}

// Specs returns a CRD of crds/ as it is, or nil, and as the chart has it, each reduced to what can be compared.
func (f Found) Specs() (live, wanted *unstructured.Unstructured) {
	reduce := func(u *unstructured.Unstructured) *unstructured.Unstructured {
		spec := u.Object["spec"]
		if crd, err := typed(u); err == nil && KindOf(u) == CRDKind {
			crd.Spec.Conversion = nil // Operators fill it in on the live CRD.
			spec, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&crd.Spec)
		}
		// Labels and annotations that others have added stay.
		shipped := func(all, wanted map[string]string) map[string]string {
			maps.DeleteFunc(all, func(key, _ string) bool { _, set := wanted[key]; return !set })
			return all
		}
		reduced := &unstructured.Unstructured{Object: map[string]any{"kind": u.GetKind(), "metadata": map[string]any{"name": u.GetName()}, "spec": spec}}
		reduced.SetLabels(shipped(u.GetLabels(), f.Wanted.GetLabels()))
		reduced.SetAnnotations(shipped(u.GetAnnotations(), f.Wanted.GetAnnotations()))
		return reduced
	}
	if f.Live == nil {
		return nil, f.Wanted
	}
	return reduce(f.Live), reduce(f.Wanted)
}

// conversionOf returns where the CRD's conversion webhook is, or "".
func conversionOf(crd *apiextensionsv1.CustomResourceDefinition) string {
	webhook := crd.Spec.Conversion.Webhook
	switch {
	case webhook == nil || webhook.ClientConfig == nil:
		return ""
	case webhook.ClientConfig.Service != nil:
		return webhook.ClientConfig.Service.Namespace + "/" + webhook.ClientConfig.Service.Name
	}
	return ptr.Deref(webhook.ClientConfig.URL, "")
}

// OnlyShrinks reports whether writing the CRD would lose something, and serve no version that is not served yet.
func (f Found) OnlyShrinks() bool {
	if f.Live == nil {
		return false
	}
	_, lost := compare(f.Live, f.Wanted)
	before, after, _ := typedPair(f.Live, f.Wanted)
	return lost != "" && !slices.ContainsFunc(after.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return v.Served && !apihelpers.HasServedCRDVersion(before, v.Name)
	})
}

// lostField returns the path of a field that objects can hold under the first schema, and lose under the second.
func lostField(before, after *apiextensionsv1.JSONSchemaProps, path string) string {
	keepsAll := func(s *apiextensionsv1.JSONSchemaProps) bool {
		return s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields
	}
	switch {
	case before == nil:
		return ""
	case after == nil, after.Type != "" && after.Type != before.Type:
		return path
	case keepsAll(before) && !keepsAll(after):
		return path + ".*"
	}
	old, now := childrenOf(before), childrenOf(after)
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if now[name] == nil && keepsAll(after) {
			continue
		}
		if field := lostField(old[name], now[name], path+name); field != "" {
			return field
		}
	}
	return ""
}

// childrenOf returns the schemas within a schema, by their step in a path.
func childrenOf(s *apiextensionsv1.JSONSchemaProps) map[string]*apiextensionsv1.JSONSchemaProps {
	children := map[string]*apiextensionsv1.JSONSchemaProps{}
	for name, property := range s.Properties {
		children["."+name] = &property
	}
	if s.Items != nil {
		children["[]"] = s.Items.Schema
	}
	if s.AdditionalProperties != nil {
		children[".*"] = s.AdditionalProperties.Schema
	}
	return children
}
