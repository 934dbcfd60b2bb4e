package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HealthCheck replaces the judgement of the objects that it matches. Its expressions are CEL over an object's
// top-level fields. One that cannot be evaluated means that the object is not ready.
type HealthCheck struct {
	// APIVersion of the objects. Only its group has to match.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	APIVersion string `json:"apiVersion"`
	// Kind of the objects.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`
	// Name of the object. If absent, every object of the kind matches.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
	// Current is true of an object that is ready. "true" ignores the object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	Current string `json:"current"`
	// Failed is true of an object that has failed. It is evaluated first.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Failed string `json:"failed,omitempty"`
}

// Resource names an object on a target cluster.
type Resource struct {
	// APIVersion of the object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	APIVersion string `json:"apiVersion"`
	// Kind of the object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`
	// Name of the object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Namespace of the object. It is ignored for a cluster-scoped kind, and otherwise defaults to "default".
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// Expectation is an entry of a policy's expect.resources.
type Expectation struct {
	Resource `json:",inline"`
	// Layer is the one that expects the object.
	Layer string `json:"layer"`
	// Priority is that of the layer.
	Priority int32 `json:"priority"`
	// Check is the layer's health check that matches the object, if any does.
	// +optional
	Check HealthCheck `json:"check,omitzero"`
}

// ExpectedResource is what was found of an expected object.
type ExpectedResource struct {
	Expectation `json:",inline"`
	// Problem is empty if the object exists and is ready.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// Gates are the earlier layers that an admission has passed by their Apps' status. The deployer reads them on the
// target cluster before the change begins.
type Gates struct {
	// Priorities are those of the layers of the App's own cluster.
	// +optional
	Priorities []int32 `json:"priorities,omitempty"`
	// PlatformPriorities are those of the layers of the trusted in-cluster Apps, if the App is a tenant's.
	// +optional
	PlatformPriorities []int32 `json:"platformPriorities,omitempty"`
	// Namespaces are those of the Apps to read.
	// +optional
	Namespaces []string `json:"namespaces,omitempty"`
	// OtherShards is set if one of those Apps belongs to another shard.
	// +optional
	OtherShards bool `json:"otherShards,omitempty"`
	// Except are a bundle's own descendants, which never hold it.
	// +optional
	Except []Reference `json:"except,omitempty"`
}

// Hold is an earlier layer that the deployer found unfit on the target cluster when a change was about to begin.
type Hold struct {
	// Stage is set if Blocker is instead a cluster of an earlier stage.
	// +optional
	Stage bool `json:"stage,omitempty"`
	// Layer is empty if the layers could not be read at all.
	// +optional
	Layer string `json:"layer,omitempty"`
	// Platform is set if it is a layer of the trusted in-cluster Apps, and the App is a tenant's.
	// +optional
	Platform bool `json:"platform,omitempty"`
	// Blocker is what was found.
	Blocker Blocker `json:"blocker"`
	// Priority is that of the layer.
	// +optional
	Priority int32 `json:"priority,omitempty"`
	// Since is when the admission was withdrawn. The layer's maxWait runs from then.
	// +optional
	Since metav1.MicroTime `json:"since,omitzero"`
}

// Consents holds the approval and the override that are spent, because their revision has been Deployed.
type Consents struct {
	// Approval is the spent value of the annotation strata.dev/approved.
	// +optional
	Approval Consent `json:"approval,omitzero"`
	// Override is the spent value of the annotation strata.dev/override.
	// +optional
	Override Consent `json:"override,omitzero"`
}

// Consent is an approval or an override.
type Consent struct {
	// Revision is the one that it is for.
	// +optional
	Revision Revision `json:"revision,omitempty"`
	// At tells one consent to the revision from the next. It repeats strata.dev/approved-at or strata.dev/override-at.
	// +optional
	At string `json:"at,omitempty"`
}

// Consents returns those that the App's annotations give, spent or not.
func (a *App) Consents() Consents {
	return Consents{
		Approval: Consent{Revision(a.Annotations[ApprovedAnnotation]), a.Annotations[ApprovedAtAnnotation]},
		Override: Consent{Revision(a.Annotations[OverrideAnnotation]), a.Annotations[OverrideAtAnnotation]},
	}
}

// Approved returns the revision that the App has an unspent approval for, if any.
func (a *App) Approved() Revision {
	return a.Consents().Approval.unless(a.Status.Delivery.Spent.Approval)
}

// Overridden returns the revision that the App has an unspent override for, if any.
func (a *App) Overridden() Revision {
	return a.Consents().Override.unless(a.Status.Delivery.Spent.Override)
}

func (c Consent) unless(spent Consent) Revision {
	if c == spent {
		return ""
	}
	return c.Revision
}
