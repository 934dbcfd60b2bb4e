package values

import (
	"reflect"
	"slices"
)

// DifferingKeys returns the sorted, dotted paths at which a and b differ. A list counts as one value, and so
// does a map that only one side has.
func DifferingKeys(a, b map[string]any) []string {
	paths := differing(nil, "", a, b)
	slices.Sort(paths)
	return paths
}

func differing(paths []string, prefix string, a, b map[string]any) []string {
	for key, left := range a {
		right, inBoth := b[key]
		leftMap, leftIsMap := left.(map[string]any)
		rightMap, rightIsMap := right.(map[string]any)
		if leftIsMap && rightIsMap {
			paths = differing(paths, prefix+key+".", leftMap, rightMap)
		} else if !inBoth || !reflect.DeepEqual(left, right) {
			paths = append(paths, prefix+key)
		}
	}
	for key := range b {
		if _, inBoth := a[key]; !inBoth {
			paths = append(paths, prefix+key)
		}
	}
	return paths
}
