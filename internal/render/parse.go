package render

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Parse returns a manifest's objects, with lists flattened as Helm flattens them.
func Parse(manifest string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifest), 512)
	for {
		var document runtime.RawExtension
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(document.Raw) == 0 {
			continue
		}
		var fields map[string]any
		if err := utiljson.Unmarshal(document.Raw, &fields); err != nil {
			return nil, err
		}
		if len(fields) == 0 {
			continue
		}
		// An object that is passed over would count as having left the chart, and be deleted.
		flat := flatten(&unstructured.Unstructured{Object: fields})
		if i := slices.IndexFunc(flat, func(u *unstructured.Unstructured) bool { return u.GetKind() == "" }); i >= 0 {
			return nil, fmt.Errorf("the object %q has no kind", flat[i].GetName())
		}
		objects = append(objects, flat...)
	}
}

func flatten(u *unstructured.Unstructured) (objects []*unstructured.Unstructured) {
	items, hasItems := u.Object["items"]
	itemKind, isList := strings.CutSuffix(u.GetKind(), "List")
	if !hasItems || !isList {
		return append(objects, u)
	}
	list, _ := items.([]any)
	for _, fields := range list {
		if fields, ok := fields.(map[string]any); ok {
			item := &unstructured.Unstructured{Object: fields}
			if item.GetKind() == "" && item.GetAPIVersion() == "" {
				item.SetGroupVersionKind(u.GroupVersionKind().GroupVersion().WithKind(itemKind))
			}
			objects = append(objects, flatten(item)...)
		}
	}
	return objects
}
