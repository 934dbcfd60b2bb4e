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
	appKind         = schema.GroupKind{Group: appv1.GroupVersion.Group, Kind: "App"}
	crdKind         = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	jobKind         = schema.GroupKind{Group: "batch", Kind: "Job"}
	podKind         = schema.GroupKind{Kind: "Pod"}
	deploymentKind  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	replicaSetKind  = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	daemonSetKind   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
)

// hasReadiness is false for the kinds that are ready as soon as they exist, which are then never read.
func (o Object) hasReadiness() bool {
	// An object with generateName has no name in the manifest.
	if o.Name == "" {
		return false
	}
	switch o.GVK.Group {
	case "":
		switch o.GVK.Kind {
		case "ConfigMap", "Secret", "ServiceAccount", "Service", "Endpoints", "LimitRange", "ResourceQuota":
			return false
		}
	case "batch":
		return o.GVK.Kind != "CronJob"
	case "rbac.authorization.k8s.io", "networking.k8s.io", "admissionregistration.k8s.io", "storage.k8s.io",
		"scheduling.k8s.io", "coordination.k8s.io", "node.k8s.io":
		return false
	}
	return !o.IsApp()
}

// monitored reports whether Watch follows the object. CRDs, Namespaces, and the kinds whose status only
// reflects a workload's are left out.
func (o Object) monitored() bool {
	switch o.GVK.Group {
	case crdKind.Group, "apiregistration.k8s.io", "autoscaling", "policy":
		return false
	}
	return o.hasReadiness() && o.GVK.GroupKind() != schema.GroupKind{Kind: "Namespace"}
}
