// Package health says whether the objects of a release are ready, and watches them until that changes.
package health

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object identifies an object of a release.
type Object struct {
	GVK schema.GroupVersionKind
	// Namespace is ignored for cluster-scoped kinds.
	Namespace string
	Name      string
	// Replicas is the count that the release's manifest asks for, or 1 where it asks for none.
	Replicas int64
}

func (o Object) String() string { return o.GVK.Kind + " " + o.Name }
