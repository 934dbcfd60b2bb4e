package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// App is one Helm release on one cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=common;giantswarm
// +kubebuilder:printcolumn:name="Desired Version",type=string,JSONPath=`.spec.version`,priority=1
// +kubebuilder:printcolumn:name="Installed Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Created At",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Last Deployed",type=date,JSONPath=`.status.release.lastDeployed`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.release.status`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.status.cluster`,priority=1
// +kubebuilder:printcolumn:name="Layer",type=string,JSONPath=`.status.layer`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type App struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AppSpec `json:"spec"`
	// The default keeps kstatus from calling an App current before Strata has seen it.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status AppStatus `json:"status,omitzero"`
}

// AppList is a list of Apps.
//
// +kubebuilder:object:root=true
type AppList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []App `json:"items"`
}

// AppSpec says which chart goes where, with which values.
//
// +kubebuilder:validation:XValidation:rule="(has(self.kubeConfig) && has(self.kubeConfig.inCluster) && self.kubeConfig.inCluster) == (has(oldSelf.kubeConfig) && has(oldSelf.kubeConfig.inCluster) && oldSelf.kubeConfig.inCluster)",message="kubeConfig.inCluster cannot be changed: a release cannot move between clusters; create a new App"
type AppSpec struct {
	// Catalog is the name of the Catalog that holds the chart.
	Catalog string `json:"catalog"`
	// CatalogNamespace is the Catalog's namespace. If empty, the Catalog is sought in "default", "giantswarm",
	// Strata's namespace and the App's, in that order.
	// +optional
	// +nullable
	CatalogNamespace string `json:"catalogNamespace,omitempty"`
	// Name is the chart's name.
	Name string `json:"name"`
	// Namespace is the release's namespace on the target cluster. It is created if absent.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="namespace cannot be changed: a release cannot move between namespaces; create a new App"
	Namespace string `json:"namespace"`
	// ReleaseName is the Helm release's name. The default is the App's name, less its cluster's if that is another one.
	// +optional
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf || self.size() == 0 || oldSelf.size() == 0",message="releaseName cannot be changed: a release cannot be renamed; create a new App"
	ReleaseName string `json:"releaseName,omitempty"`
	// Version is an exact chart version or a semver range.
	Version string `json:"version"`

	// KubeConfig selects the target cluster.
	// +optional
	// +nullable
	KubeConfig KubeConfig `json:"kubeConfig,omitzero"`
	// ServiceAccountName is the account, in the App's namespace, that installs an in-cluster App.
	// Outside the trusted namespaces it defaults to "default".
	// +optional
	// +nullable
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$`
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// Config holds cluster-level values.
	// +optional
	// +nullable
	Config ValuesConfig `json:"config,omitzero"`
	// UserConfig holds user-level values.
	// +optional
	// +nullable
	UserConfig ValuesConfig `json:"userConfig,omitzero"`
	// ExtraConfigs holds further values, merged by priority.
	// +optional
	// +nullable
	// +listType=map
	// +listMapKey=kind
	// +listMapKey=name
	// +listMapKey=namespace
	ExtraConfigs []ExtraConfig `json:"extraConfigs,omitempty"`
	// Values are merged after all ConfigMaps and before Secrets.
	// +optional
	// +nullable
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *apiextensionsv1.JSON `json:"values,omitempty"`
	// ClusterValues, if false, leaves out the ConfigMap "<cluster>-cluster-values" unless the App refers to it.
	// The default is true.
	// +optional
	// +nullable
	ClusterValues *bool `json:"clusterValues,omitempty"`

	// Patches are applied to the rendered chart, in order. One that matches nothing fails the attempt.
	// +optional
	// +nullable
	// +kubebuilder:validation:MaxItems=64
	Patches []Patch `json:"patches,omitempty"`

	// NamespaceConfig is put on the target namespace.
	// +optional
	// +nullable
	NamespaceConfig NamespaceConfig `json:"namespaceConfig,omitzero"`
	// Install tunes installs.
	// +optional
	// +nullable
	Install InstallOptions `json:"install,omitzero"`
	// Upgrade tunes upgrades.
	// +optional
	// +nullable
	Upgrade OperationOptions `json:"upgrade,omitzero"`
	// Rollback tunes the rollbacks of onFailure. Its timeout defaults to that of upgrades.
	// +optional
	// +nullable
	// +kubebuilder:validation:XValidation:rule="!has(self.recreate)",message="recreate belongs under upgrade"
	Rollback OperationOptions `json:"rollback,omitzero"`
	// Uninstall tunes uninstalls.
	// +optional
	// +nullable
	// +kubebuilder:validation:XValidation:rule="!has(self.recreate)",message="recreate belongs under upgrade"
	Uninstall OperationOptions `json:"uninstall,omitzero"`

	// AutoUpgrade, if false, keeps the installed release until a change is approved. The default is true.
	// +optional
	// +nullable
	AutoUpgrade *bool `json:"autoUpgrade,omitempty"`
	// OnFailure says what becomes of an upgrade that fails. The default is the policy's.
	// +optional
	OnFailure OnFailure `json:"onFailure,omitempty"`
	// Drift says what is done about objects that differ from the deployed manifest. The default is the policy's.
	// +optional
	Drift Drift `json:"drift,omitempty"`
	// Wait, if false, makes the App Deployed as soon as its release is written. The default is true.
	// +optional
	// +nullable
	Wait *bool `json:"wait,omitempty"`
	// HealthChecks replace the judgement of the release's objects that they match. The first match counts, and
	// these come before those of the App's policies.
	// +optional
	// +nullable
	// +kubebuilder:validation:MaxItems=32
	HealthChecks []HealthCheck `json:"healthChecks,omitempty"`
	// TakeOwnership makes the chart's objects and CRDs the release's even if they exist, and are someone else's.
	// +optional
	// +nullable
	TakeOwnership bool `json:"takeOwnership,omitempty"`
	// Dependencies names Apps of the same cluster that this one needs or excludes.
	// +optional
	// +nullable
	Dependencies Dependencies `json:"dependencies,omitzero"`
	// Backend delivers the release. The default is the controller's --backend. An App keeps the backend
	// that it was installed with.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="backend cannot be changed: an App keeps the backend that it was installed with"
	Backend Backend `json:"backend,omitempty"`
	// DeletionPolicy says what becomes of the release when the App is deleted. The default is Uninstall.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// AutoUpgrades reports whether changes go ahead without approval.
func (s *AppSpec) AutoUpgrades() bool { return s.AutoUpgrade == nil || *s.AutoUpgrade }

// Waits reports whether Deployed includes the readiness of the release's objects.
func (s *AppSpec) Waits() bool { return s.Wait == nil || *s.Wait }

// Backend names a way of delivering releases.
// +kubebuilder:validation:Enum=helm;flux
type Backend string

// The backends.
const (
	BackendHelm Backend = "helm"
	BackendFlux Backend = "flux"
)

// DeletionPolicy says what becomes of a release when its App is deleted.
// +kubebuilder:validation:Enum=Uninstall;Orphan
type DeletionPolicy string

// The deletion policies.
const (
	DeletionUninstall DeletionPolicy = "Uninstall"
	DeletionOrphan    DeletionPolicy = "Orphan"
)

// KubeConfig selects an App's target cluster.
type KubeConfig struct {
	// InCluster targets the cluster that Strata runs in. Secret is then ignored.
	// +optional
	// +nullable
	InCluster bool `json:"inCluster,omitempty"`
	// Secret holds a kubeconfig under the key "kubeConfig" or "value". The default is "<cluster>-kubeconfig".
	// +optional
	// +nullable
	Secret *Reference `json:"secret,omitempty"`
	// Context is ignored: the kubeconfig's current context is used.
	// +optional
	// +nullable
	Context *KubeConfigContext `json:"context,omitempty"`
}

// KubeConfigContext names a kubeconfig context.
type KubeConfigContext struct {
	// Name of the context.
	Name string `json:"name"`
}

// ExtraConfigKind is the kind of object that an ExtraConfig names.
// +kubebuilder:validation:Enum=configMap;secret
type ExtraConfigKind string

// The kinds of ExtraConfig.
const (
	ExtraConfigMap ExtraConfigKind = "configMap"
	ExtraSecret    ExtraConfigKind = "secret"
)

// DefaultExtraConfigPriority is the priority of an ExtraConfig that sets none.
const DefaultExtraConfigPriority = 25

// ExtraConfig names an object with further values.
type ExtraConfig struct {
	// Kind of the object.
	// +optional
	// +kubebuilder:default=configMap
	Kind ExtraConfigKind `json:"kind,omitempty"`
	// Name of the object.
	Name string `json:"name"`
	// Namespace of the object.
	Namespace string `json:"namespace"`
	// Priority is the merge position: 1-50 before config, 51-100 before userConfig, 101-150 after it.
	// +optional
	// +kubebuilder:default=25
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=150
	Priority int32 `json:"priority,omitempty"`
}

// NamespaceConfig holds metadata for the target namespace. Keys are added or overwritten, never removed.
type NamespaceConfig struct {
	// Labels for the namespace.
	// +optional
	// +nullable
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations for the namespace.
	// +optional
	// +nullable
	Annotations map[string]string `json:"annotations,omitempty"`
}

// InstallOptions tunes installs.
type InstallOptions struct {
	// SkipCRDs omits the chart's crds/ folder, on installs and upgrades.
	// +optional
	// +nullable
	SkipCRDs bool `json:"skipCRDs,omitempty"`
	// Timeout bounds each wait of an attempt. The default is 5m.
	// +optional
	Timeout Timeout `json:"timeout,omitempty"`
}

// OperationOptions tunes one kind of Helm operation.
type OperationOptions struct {
	// Timeout bounds each wait of an attempt. The default is 5m.
	// +optional
	Timeout Timeout `json:"timeout,omitempty"`
	// Recreate, under upgrade only, replaces an object whose immutable field changes. Claims, volumes, namespaces and
	// CRDs are never replaced.
	// +optional
	// +nullable
	Recreate bool `json:"recreate,omitempty"`
}

// Dependency is NAME or NAME@RANGE. NAME is an App's name, release name or chart name.
// +kubebuilder:validation:Pattern=`^[^@\s]+(@.+)?$`
// +kubebuilder:validation:MaxLength=400
type Dependency string

// Dependencies names Apps of the same cluster.
type Dependencies struct {
	// RequiresDeployed holds the App until each of these is Deployed. They must lie in earlier layers.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	RequiresDeployed []Dependency `json:"requiresDeployed,omitempty"`
	// RequiresOneOf holds the App until one App of each list is Deployed. They must lie in earlier layers.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	RequiresOneOf []Alternatives `json:"requiresOneOf,omitempty"`
	// ConflictsWith keeps this App and each of these from both being installed.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	ConflictsWith []Dependency `json:"conflictsWith,omitempty"`
}

// Alternatives lists dependencies of which one is enough.
// +kubebuilder:validation:MinItems=1
// +kubebuilder:validation:MaxItems=100
type Alternatives []Dependency
