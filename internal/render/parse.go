package render

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"

	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/safeyaml"
)

// Parse returns a manifest's objects, with lists flattened as Helm flattens them. It reserves the memory for that.
func Parse(ctx context.Context, manifest string) ([]*unstructured.Unstructured, error) {
	if err := reserveFor(ctx, manifest); err != nil {
		return nil, err
	}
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

var anchor, alias = regexp.MustCompile(`&[\w-]+`), regexp.MustCompile(`\*[\w-]+`)

func hasAlias(text string) bool {
	anchors := sets.New(anchor.FindAllString(text, -1)...)
	return len(anchors) > 0 && slices.ContainsFunc(alias.FindAllString(text, -1), func(name string) bool { return anchors.Has("&" + name[1:]) })
}

func reserveFor(ctx context.Context, manifest string) error {
	const maxExpanded, perExpanded, most = 64 << 20, 40, 256 << 20
	if _, err := memory.Reserve(ctx, 3*memory.OfText(manifest)); err != nil {
		return err
	}
	// Both signs are common in scripts, and measuring aliases costs as much as parsing.
	if !hasAlias(manifest) {
		return nil
	}
	expanded, err := safeyaml.Check([]byte(manifest), maxExpanded)
	if errors.Is(err, safeyaml.ErrTooLarge) {
		return err
	}
	_, err = memory.Reserve(ctx, min(perExpanded*int64(max(expanded-len(manifest), 0)), most))
	return err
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
