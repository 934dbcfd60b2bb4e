package preview

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/values"
)

const masked = "[redacted]"

// Value is one of an App's merged values. A list counts as one, and so does an empty map.
type Value struct {
	Path  []string `json:"path"`
	Value any      `json:"value"`
	// From is the object that has the last word on it, or spec.values.
	From string `json:"from"`
}

// Values returns the App's merged values in the order of their keys, with those from Secrets masked.
func (r *Reader) Values(ctx context.Context, app *appv1.App) ([]Value, error) {
	in, err := r.read(ctx, app)
	if err != nil {
		return nil, err
	}
	merged, err := values.Merge(in.values)
	if err != nil {
		return nil, err
	}
	all := leaves(nil, merged.Values)
	for _, source := range in.values {
		alone, err := values.Merge([]values.Source{source})
		if err != nil {
			return nil, err
		}
		for i, v := range all {
			final, _, _ := unstructured.NestedFieldNoCopy(merged.Values, v.Path...)
			if own, found, _ := unstructured.NestedFieldNoCopy(alone.Values, v.Path...); found && reflect.DeepEqual(own, final) {
				if all[i].From = strings.TrimSpace(string(source.Kind) + " " + source.Name); source.Kind == values.Secret {
					all[i].Value = masked
				}
			}
		}
	}
	return all, nil
}

func leaves(path []string, table map[string]any) []Value {
	all := []Value{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		at := append(slices.Clip(path), key)
		if nested, ok := table[key].(map[string]any); ok && len(nested) > 0 {
			all = append(all, leaves(at, nested)...)
		} else {
			all = append(all, Value{Path: at, Value: table[key]})
		}
	}
	return all
}
