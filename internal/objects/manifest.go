package objects

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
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

// HadCRDs reports whether an earlier revision's manifest has one.
func (c *Client) HadCRDs() bool {
	for id := range c.Earlier() {
		if id.kind == CRDKind {
			return true
		}
	}
	return false
}
