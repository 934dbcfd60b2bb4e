// Package health says whether the objects of a release are ready, and watches them until that changes.
//
// Each object has a watch of its own, selected by name. The API server indexes such watches, so their cost does not
// depend on what else is in the namespace, and they need no rights beyond the release's own kinds and namespaces.
package health

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/judge"
)

// Object identifies an object of a release.
type Object struct {
	GVK schema.GroupVersionKind
	// Namespace is ignored for cluster-scoped kinds.
	Namespace string
	Name      string
	// Replicas is the count that the release's manifest asks for, or 1 where it asks for none.
	Replicas int64
	// UID, if set, tells WaitGone that any other object of the name is not this one.
	UID types.UID
	// Rules are what else its judgement depends on.
	Rules judge.Rules
}

func (o Object) String() string { return o.GVK.Kind + " " + o.Name }

// IsApp reports whether the object is an App. Apps are never waited for: they may wait for the release that holds them.
func (o Object) IsApp() bool { return o.GVK.GroupKind() == appKind }

// ObjectOf identifies an object of a manifest. The namespace is used where the object names none.
func ObjectOf(u *unstructured.Unstructured, namespace string) Object {
	o := Object{GVK: u.GroupVersionKind(), Namespace: u.GetNamespace(), Name: u.GetName(), Replicas: 1}
	if o.Namespace == "" {
		o.Namespace = namespace
	}
	if replicas, found, _ := unstructured.NestedInt64(u.Object, "spec", "replicas"); found {
		o.Replicas = replicas
	}
	return o
}

var (
	appKind = schema.GroupKind{Group: appv1.GroupVersion.Group, Kind: "App"}
	crdKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	jobKind = schema.GroupKind{Group: "batch", Kind: "Job"}
	podKind = schema.GroupKind{Kind: "Pod"}

	namespaceKind = schema.GroupKind{Kind: "Namespace"}
)

// hasReadiness is false for the objects that are never read. One with generateName has no name in the manifest.
func (o Object) hasReadiness() bool { return o.Name != "" && o.Rules.HasReadiness(o.GVK.GroupKind()) }

// staysReady reports whether the object, once it is ready, need not be read again.
func (o Object) staysReady() bool {
	kind := o.GVK.GroupKind()
	return o.Rules.Check == nil && (kind == crdKind || kind == namespaceKind)
}

// monitored reports whether Watch follows the object. CRDs, Namespaces, and the kinds whose status only
// reflects a workload's are left out.
func (o Object) monitored() bool {
	if o.Rules.Expected || o.Rules.Check != nil {
		return o.hasReadiness()
	}
	switch o.GVK.Group {
	case crdKind.Group, "apiregistration.k8s.io", "autoscaling", "policy":
		return false
	}
	return o.hasReadiness() && o.GVK.GroupKind() != namespaceKind
}
