package objects

import (
	"errors"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// ID tells objects apart across API versions.
type ID struct {
	kind            schema.GroupKind
	namespace, name string
}

// ID returns the object's. One that names no namespace counts as in the release's, be it cluster-scoped or not.
func (c *Client) ID(u *unstructured.Unstructured) ID {
	o := c.Object(u)
	return ID{o.GVK.GroupKind(), o.Namespace, o.Name}
}

// Set holds objects of a manifest.
type Set map[ID]*unstructured.Unstructured

// SetOf returns those of the objects that have a name. Of two with one name, the later counts.
func (c *Client) SetOf(objects []*unstructured.Unstructured) Set {
	set := make(Set, len(objects))
	for _, u := range objects {
		if u.GetName() != "" {
			set[c.ID(u)] = u
		}
	}
	return set
}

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
		objects = appendFlat(objects, fields)
	}
}

func appendFlat(objects []*unstructured.Unstructured, fields map[string]any) []*unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: fields}
	items, hasItems := fields["items"]
	switch {
	case u.GetKind() == "":
		return objects
	case !hasItems || !strings.HasSuffix(u.GetKind(), "List"):
		return append(objects, u)
	}
	list, _ := items.([]any)
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			objects = appendFlat(objects, fields)
		}
	}
	return objects
}
