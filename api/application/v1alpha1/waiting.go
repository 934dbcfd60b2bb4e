package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Cause is the kind of thing that an App waits for. Later releases may add values.
type Cause string

// WaitingFor says as data what the message of the Ready condition says in words.
type WaitingFor struct {
	// Cause is one of Layer, Settle, Stale, Dependency, Batch, Turn, Approval, Stage, Window, PausedApp, PausedCluster,
	// PausedPolicy, AdoptOnly, Teardown, Delivery, Unhealthy, RolledBack, Problem, Obstacle, BadDependency, Claim and Conflict.
	// +optional
	Cause Cause `json:"cause,omitempty"`
	// Layer is the layer that holds the App, or that is uninstalled before it.
	// +optional
	Layer string `json:"layer,omitempty"`
	// Platform is set if that is a layer of the trusted in-cluster Apps, and the App is a tenant's.
	// +optional
	Platform bool `json:"platform,omitempty"`
	// Blockers are the first few things at the root of the wait, the most troubling first.
	// +optional
	// +kubebuilder:validation:MaxItems=10
	Blockers []Blocker `json:"blockers,omitempty"`
	// More counts those that Blockers leaves out.
	// +optional
	More int32 `json:"more,omitempty"`
	// Until is when a soak ends or a ChangeWindow opens, if that is all that the wait needs.
	// +optional
	Until *metav1.MicroTime `json:"until,omitempty"`
}

// Blocker is something that is waited for.
//
// +kubebuilder:object:generate=false
type Blocker struct {
	// Kind is App, HelmRelease, Cluster, Policy or ChangeWindow; Missing for an App that does not exist, Misplaced for one in a later
	// layer, Unwritten for one that an AppSet has yet to create or update, MinApps for a lack of members, and Resource for an expected object on the target cluster.
	Kind string `json:"kind"`
	// Namespace is absent for a cluster, and for what does not exist.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name of what is waited for. An ordered HelmRelease is the App helmrelease/NAME.
	// +optional
	Name string `json:"name,omitempty"`
	// Reason is that of an App's Ready condition, unless the App is making ordinary progress.
	// +optional
	Reason Reason `json:"reason,omitempty"`
	// Detail says in words what is wrong with it, if that is more than not being done yet.
	// +optional
	Detail string `json:"detail,omitempty"`
}

// Problem says why an App cannot go on.
type Problem struct {
	// Reason is the reason that the Ready condition takes.
	Reason Reason `json:"reason"`
	// Message names the object and the cause.
	Message string `json:"message"`
	// Object is the one at fault, unless that is the App itself or its cluster.
	// +optional
	Object ObjectReference `json:"object,omitzero"`
	// Missing is set if the object does not exist, to what it should hold.
	// +optional
	Missing Content `json:"missing,omitempty"`
}

// ObjectReference names an object.
//
// +kubebuilder:object:generate=false
type ObjectReference struct {
	// Kind of the object.
	Kind string `json:"kind"`
	// Namespace of the object. It is empty for a cluster-scoped one.
	Namespace string `json:"namespace"`
	// Name of the object.
	Name string `json:"name"`
}

// Content is what a ConfigMap or a Secret holds for an App.
type Content string

// The contents.
const (
	ContentValues      Content = "Values"
	ContentCredentials Content = "Credentials"
	ContentKubeConfig  Content = "KubeConfig"
)
