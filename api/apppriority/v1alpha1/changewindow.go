package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ChangeWindow says when upgrades may start. One that cannot be read holds all that it covers.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=giantswarm
// +kubebuilder:printcolumn:name="Clusters",type=string,JSONPath=`.spec.clusters`
// +kubebuilder:printcolumn:name="Layers",type=string,JSONPath=`.spec.layers`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ChangeWindow struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ChangeWindowSpec `json:"spec"`
}

// ChangeWindowList is a list of ChangeWindows.
//
// +kubebuilder:object:root=true
type ChangeWindowList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ChangeWindow `json:"items"`
}

// ChangeWindowSpec says which upgrades it covers. They start only inside an allow, and outside every deny.
type ChangeWindowSpec struct {
	// Clusters are globs of the names of the clusters that it covers. If absent, it covers all.
	// +optional
	Clusters []string `json:"clusters,omitempty"`
	// Layers are globs of the names of the layers that it covers. Any policy of a layer names it. If absent, it covers all.
	// +optional
	Layers []string `json:"layers,omitempty"`
	// Allow lists when upgrades may start. If absent, they may at any time.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	Allow []Period `json:"allow,omitempty"`
	// Deny lists when they may not, whatever Allow says.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	Deny []Period `json:"deny,omitempty"`
	// AllowOverride lets an App's override annotation pass the window. The default is true.
	// +optional
	AllowOverride *bool `json:"allowOverride,omitempty"`
}

// Period is a schedule with a duration, or the time between from and until.
// ---
// The times are strings because one metav1.Time that fails to parse would stop every ChangeWindow from being listed.
type Period struct {
	// Schedule says when the period begins, in cron's five fields.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule,omitempty"`
	// Duration is how long it then lasts.
	// +optional
	Duration Duration `json:"duration,omitempty"`
	// TimeZone is that of Schedule, such as Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
	// From is an RFC 3339 time. If absent, the period has begun.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	From string `json:"from,omitempty"`
	// Until is an RFC 3339 time. If absent, the period never ends.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Until string `json:"until,omitempty"`
	// Reason is shown on the Apps that the period holds.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`
}
