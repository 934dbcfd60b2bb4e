package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// What Strata puts on an AppSet and its Apps.
const (
	// AppSetLabel names the AppSet that an App belongs to.
	AppSetLabel = "strata.dev/app-set"
	// AppSetAppliedAnnotation records what the AppSet last wrote to the App.
	AppSetAppliedAnnotation = "strata.dev/app-set-applied"
	// AppSetLeftAnnotation says why the AppSet no longer asks for the App.
	AppSetLeftAnnotation = "strata.dev/app-set-left"
	// PruneFinalizer keeps an AppSet that prunes until its Apps have been deleted.
	PruneFinalizer = "strata.dev/prune"
)

// AppSet keeps a list of Apps on each cluster that it selects.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=giantswarm
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name becomes a label of the Apps, and may have at most 63 characters"
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name="Apps",type=integer,JSONPath=`.status.apps`
// +kubebuilder:printcolumn:name="Left",type=integer,JSONPath=`.status.left`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type AppSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AppSetSpec `json:"spec"`
	// The default keeps kstatus from calling an AppSet current before Strata has seen it.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status AppSetStatus `json:"status,omitzero"`
}

// AppSetList is a list of AppSets.
//
// +kubebuilder:object:root=true
type AppSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AppSet `json:"items"`
}

// AppSetSpec says which clusters get which Apps. A cluster is a Secret NAME-kubeconfig. Its labels are the Secret's,
// and over them those of a Cluster API Cluster of that name.
type AppSetSpec struct {
	// Namespaces are globs of the namespaces in which clusters are sought.
	// +kubebuilder:validation:MinItems=1
	Namespaces []string `json:"namespaces"`
	// ClusterSelector chooses among those clusters by their labels. If absent, it chooses all.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`
	// Apps are what each cluster gets.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=500
	Apps []AppSetEntry `json:"apps,omitempty"`
	// Overrides change the Apps of some clusters, in order.
	// +optional
	// +kubebuilder:validation:MaxItems=500
	Overrides []AppSetOverride `json:"overrides,omitempty"`
	// Prune deletes the Apps that the AppSet no longer asks for, and all of them when it is deleted.
	// +optional
	Prune bool `json:"prune,omitempty"`
}

// AppSetEntry makes one App for each cluster. In its strings, ${cluster.name}, ${cluster.namespace} and
// ${cluster.labels.KEY} are replaced, and $${ is a literal ${.
type AppSetEntry struct {
	// Name makes the App <cluster>-<name>.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// Labels for the App.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations for the App.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
	// Spec is the App's. It is checked for each cluster, once the overrides and replacements are made.
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec apiextensionsv1.JSON `json:"spec"`
}

// AppSetOverride changes one App on some clusters.
type AppSetOverride struct {
	// ClusterSelector chooses the clusters. If absent, it chooses all.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`
	// App is the name of an entry.
	// +kubebuilder:validation:MaxLength=63
	App string `json:"app"`
	// Spec is a JSON merge patch of the entry's spec.
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec apiextensionsv1.JSON `json:"spec"`
}

// AppSetStatus says whether the Apps are written. Whether they are deployed is for their ClusterLayers to say.
type AppSetStatus struct {
	// ObservedGeneration is the generation that every cluster has been brought in line with, as far as it can be.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Clusters counts those that are selected.
	// +optional
	Clusters int32 `json:"clusters"`
	// Apps counts those that are written as the AppSet asks.
	// +optional
	Apps int32 `json:"apps"`
	// Left counts the AppSet's Apps that it no longer asks for.
	// +optional
	Left int32 `json:"left"`
	// Problems lists the first few, one of each cluster before the second of any.
	// +optional
	// +kubebuilder:validation:MaxItems=50
	Problems []AppSetProblem `json:"problems,omitempty"`
	// MoreProblems counts those that Problems leaves out.
	// +optional
	MoreProblems int32 `json:"moreProblems,omitempty"`
	// Conditions holds Ready, which is True while there is no problem other than Apps that are left.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AppSetProblem is something that keeps an App from being as the AppSet asks.
type AppSetProblem struct {
	// Namespace is the cluster's. Like Cluster and App, it is absent for a fault of the AppSet as a whole.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Cluster is the cluster's name.
	// +optional
	Cluster string `json:"cluster,omitempty"`
	// App is the App's name.
	// +optional
	App string `json:"app,omitempty"`
	// Reason is Invalid, MissingLabel, Conflict, Failed or Left. Later releases may add values.
	Reason AppSetReason `json:"reason"`
	// Message names the cause.
	Message string `json:"message"`
}

// AppSetReason is the reason of a problem, or of an AppSet's Ready condition.
type AppSetReason string

// The reasons.
const (
	// AppSetWritten goes with Ready.
	AppSetWritten AppSetReason = "Written"
	// AppSetInvalid is a fault in the AppSet, and AppSetMissingLabel a label that an entry needs and the cluster lacks.
	AppSetInvalid      AppSetReason = "Invalid"
	AppSetMissingLabel AppSetReason = "MissingLabel"
	// AppSetConflict is an App of the entry's name that is not the AppSet's.
	AppSetConflict AppSetReason = "Conflict"
	// AppSetFailed is a request that the API server refused, or did not answer.
	AppSetFailed AppSetReason = "Failed"
	// AppSetLeft is an App that the AppSet no longer asks for.
	AppSetLeft AppSetReason = "Left"
)
