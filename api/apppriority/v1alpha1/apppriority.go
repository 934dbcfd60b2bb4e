package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// AppPriority is a policy that sorts Apps into a layer.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,path=apppriorities,categories=giantswarm
// +kubebuilder:printcolumn:name="Priority",type=integer,JSONPath=`.spec.priority`
// +kubebuilder:printcolumn:name="Delay",type=string,JSONPath=`.spec.stabilisationDelay`
// +kubebuilder:printcolumn:name="Gate",type=string,JSONPath=`.spec.gate`
// +kubebuilder:printcolumn:name="Paused",type=boolean,JSONPath=`.spec.paused`
// +kubebuilder:printcolumn:name="Problem",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AppPriority struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AppPrioritySpec `json:"spec"`
	// +optional
	Status AppPriorityStatus `json:"status,omitzero"`
}

// AppPriorityStatus is empty unless the policy cannot be read.
type AppPriorityStatus struct {
	// Conditions holds Ready, which is False with the reason Invalid, while the policy cannot be read.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AppPriorityList is a list of policies.
//
// +kubebuilder:object:root=true
type AppPriorityList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AppPriority `json:"items"`
}

// AppPrioritySpec says which Apps form a layer, and how the layer holds later ones.
type AppPrioritySpec struct {
	// Priority orders the layers: a lower number deploys earlier.
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	Priority int32 `json:"priority"`
	// Match selects an App if any term does. If absent, every App is selected.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	Match []Term `json:"match,omitempty"`
	// NotMatch excludes an App if any term selects it.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	NotMatch []Term `json:"notMatch,omitempty"`
	// Clusters are globs of the cluster names that the policy applies to. If absent, it applies to all.
	// Their order is the order in which clusters take turns to upgrade.
	// +optional
	Clusters []string `json:"clusters,omitempty"`
	// NotClusters are globs of the cluster names that the policy does not apply to.
	// +optional
	NotClusters []string `json:"notClusters,omitempty"`
	// StabilisationDelay is how long the layer must stay Deployed and healthy before later layers start.
	// +optional
	StabilisationDelay Duration `json:"stabilisationDelay,omitempty"`
	// Expect keeps the layer incomplete until these exist.
	// +optional
	Expect Expect `json:"expect,omitzero"`
	// HealthChecks replace the judgement of the objects that they match, in every member's release and in
	// expect.resources. An App's own come first.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	HealthChecks []appv1.HealthCheck `json:"healthChecks,omitempty"`
	// OnFailure is that of the members that set none. The default is Retry.
	// +optional
	OnFailure appv1.OnFailure `json:"onFailure,omitempty"`
	// Drift is that of the members that set none. The default is Ignore.
	// +optional
	Drift appv1.Drift `json:"drift,omitempty"`
	// Gate says when the layer holds later ones. The default is Always.
	// +optional
	Gate Gate `json:"gate,omitempty"`
	// MaxWait is how long the layer may hold later ones. If absent, it holds them for ever.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="maxWait must be longer than zero; leave it out to hold for ever"
	MaxWait Duration `json:"maxWait,omitempty"`
	// AllowOverride lets an App's override annotation pass this layer's gate, batches and stages. The default is true.
	// +optional
	AllowOverride *bool `json:"allowOverride,omitempty"`
	// Wait, if false, acts as spec.wait: false on every member. The default is true.
	// +optional
	Wait *bool `json:"wait,omitempty"`
	// Paused stops installs, upgrades and uninstalls of this layer on every cluster that the policy applies to.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Strategy limits how many upgrades run at once, and where they run first.
	// +optional
	Strategy Strategy `json:"strategy,omitzero"`
}

// Duration is a length of time such as "30s" or "1h30m".
//
// It is a string because one metav1.Duration that fails to parse would stop every policy from being listed.
// +kubebuilder:validation:Pattern=`^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$`
// +kubebuilder:validation:MaxLength=32
type Duration string

// Term selects an App if every field that is set does. Names take * globs.
//
// +kubebuilder:validation:MinProperties=1
type Term struct {
	// Kind selects only Apps, or only the Flux HelmReleases that Strata orders.
	// +optional
	// +kubebuilder:validation:Enum=App;HelmRelease
	Kind string `json:"kind,omitempty"`
	// Catalog is matched against spec.catalog, or the name of a HelmRelease's source.
	// +optional
	// +kubebuilder:validation:MinLength=1
	Catalog string `json:"catalog,omitempty"`
	// Name is matched against the App's name, its release name and its chart name.
	// +optional
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name,omitempty"`
	// Namespace is matched against the App's own namespace.
	// +optional
	// +kubebuilder:validation:MinLength=1
	Namespace string `json:"namespace,omitempty"`
	// Selector is matched against the App's labels.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Bundle selects bundles if true, and all other Apps if false.
	// +optional
	Bundle *bool `json:"bundle,omitempty"`
}

// Expect lists what a layer waits for even though it does not exist yet.
type Expect struct {
	// MinApps is the least number of members.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MinApps int32 `json:"minApps,omitempty"`
	// Apps must exist in this layer or an earlier one. An App's name, release name or chart name will do.
	// +optional
	Apps []string `json:"apps,omitempty"`
	// HelmReleases are Flux HelmReleases, NAME or <cluster>-NAME in the cluster's namespace, that must be
	// Ready at their generation. They are only observed.
	// +optional
	HelmReleases []string `json:"helmReleases,omitempty"`
	// Resources are objects on the target cluster that must exist and be ready. They are only observed.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	Resources []appv1.Resource `json:"resources,omitempty"`
}

// Gate says when a layer holds later ones.
// +kubebuilder:validation:Enum=Always;Bootstrap
type Gate string

// The gates.
const (
	// GateAlways holds later changes whenever the layer is not stable.
	GateAlways Gate = "Always"
	// GateBootstrap holds them only until the layer has been stable once, with members.
	GateBootstrap Gate = "Bootstrap"
)

// StrategyType says whether a layer's Apps upgrade together.
// +kubebuilder:validation:Enum=AllAtOnce;InBatches
type StrategyType string

// The strategies.
const (
	AllAtOnce StrategyType = "AllAtOnce"
	InBatches StrategyType = "InBatches"
)

// Strategy limits how many upgrades run at once, and where they run first. First installs are never limited.
//
// +kubebuilder:validation:XValidation:rule="!has(self.batchSize) || (has(self.type) && self.type == 'InBatches')",message="batchSize needs type: InBatches"
type Strategy struct {
	// Type is AllAtOnce, the default, or InBatches.
	// +optional
	Type StrategyType `json:"type,omitempty"`
	// BatchSize is how many of a cluster's Apps in this layer upgrade at once: a number or a percentage,
	// rounded down, at least 1. The default is the cluster's count of ready nodes.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number of at least 1, or a percentage from 1% to 100%"
	BatchSize *intstr.IntOrString `json:"batchSize,omitempty"`
	// Clusters is how many clusters upgrade this layer at once: a number or a percentage, rounded down,
	// at least 1. If absent, there is no limit.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number of at least 1, or a percentage from 1% to 100%"
	Clusters *intstr.IntOrString `json:"clusters,omitempty"`
	// Stages promote an upgrade through the fleet. A cluster belongs to the first that matches it, else to a last one.
	// ---
	// It is a pointer so that Strategy stays comparable.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	Stages *[]Stage `json:"stages,omitempty"`
}

// Stage is a group of clusters that run an upgrade before those of later stages get it.
type Stage struct {
	// Clusters are globs of the clusters' names.
	// +kubebuilder:validation:MinItems=1
	Clusters []string `json:"clusters"`
	// Soak is how long each of them must have been Healthy with it. The default is 0.
	// +optional
	Soak Duration `json:"soak,omitempty"`
}
