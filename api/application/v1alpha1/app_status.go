package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Revision is a hash of what is deployed: chart name, exact version, merged values, release name, namespace and patches.
type Revision string

// AppStatus is where the scheduler and the deployer meet. The deployer reports facts; the scheduler writes
// layer, priority, admittedRevision, admission, lastGood, rolledBack, healthChecks and expectations, and has the last word on the conditions.
// ---
// It is always written whole. Tracking an owner for each field would double the App's size, and cost the API
// server a large part of every write.
// +structType=atomic
type AppStatus struct {
	// AppVersion is the deployed chart's appVersion.
	// +optional
	AppVersion string `json:"appVersion,omitempty"`
	// Version is the deployed chart's version.
	// +optional
	Version string `json:"version,omitempty"`
	// Release describes the Helm release, also while a change to it is held.
	// +optional
	Release ReleaseStatus `json:"release,omitzero"`

	// ObservedGeneration is the generation that was last resolved.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Cluster is the name of the App's ClusterLayers.
	// +optional
	Cluster string `json:"cluster,omitempty"`
	// ClusterNamespace is the namespace of the App's ClusterLayers.
	// +optional
	ClusterNamespace string `json:"clusterNamespace,omitempty"`
	// KubeConfigSecret is the Secret, in clusterNamespace, that leads to the target. It is empty in-cluster.
	// +optional
	KubeConfigSecret string `json:"kubeConfigSecret,omitempty"`
	// ReleaseName is the name of the Helm release.
	// +optional
	ReleaseName string `json:"releaseName,omitempty"`
	// Backend delivers the release.
	// +optional
	Backend Backend `json:"backend,omitempty"`
	// Layer is the name of the App's layer.
	// +optional
	Layer string `json:"layer,omitempty"`
	// Priority is the number of the App's layer. It is absent in the layer "unassigned".
	// +optional
	Priority *int32 `json:"priority,omitempty"`

	// DesiredRevision is what the spec and its inputs resolve to. It is absent while they cannot be resolved.
	// +optional
	DesiredRevision Revision `json:"desiredRevision,omitempty"`
	// AdmittedRevision is the last revision that was let through the gate, or adopted.
	// +optional
	AdmittedRevision Revision `json:"admittedRevision,omitempty"`
	// DeployedRevision is the last revision that was deployed successfully.
	// +optional
	DeployedRevision Revision `json:"deployedRevision,omitempty"`

	// Resolution is what the deployer made of the spec and its inputs.
	// +optional
	Resolution Resolution `json:"resolution,omitzero"`
	// Admission is what the scheduler asks of the deployer.
	// +optional
	Admission Admission `json:"admission,omitzero"`
	// Delivery is what the deployer found and did on the target cluster.
	// +optional
	Delivery Delivery `json:"delivery,omitzero"`
	// LastGood is set, under onFailure: Rollback, from the admission of an upgrade until its layer is stable.
	// +optional
	LastGood *LastGood `json:"lastGood,omitempty"`
	// RolledBack is set from the admission of a rollback until the next change.
	// +optional
	RolledBack *RolledBack `json:"rolledBack,omitempty"`
	// HealthChecks repeats those of the App's policies, for the deployer.
	// +optional
	HealthChecks []HealthCheck `json:"healthChecks,omitempty"`
	// Expectations asks the deployer to follow what the cluster's layers expect. One App of the cluster has them.
	// +optional
	Expectations []Expectation `json:"expectations,omitempty"`

	// WaitingFor is the cause of the Ready condition as data. It is absent while nothing is left to do.
	// +optional
	WaitingFor WaitingFor `json:"waitingFor,omitzero"`
	// Conditions are Ready, and where they apply Healthy, Drifted, UpgradePending and DependencyIgnored.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// InFlight reports whether the admitted revision has yet to be delivered.
func (s *AppStatus) InFlight() bool {
	return s.Admission.At != nil && !s.Admission.At.Equal(s.Delivery.Fulfilled)
}

// Ready returns the Ready condition, or an empty one.
func (s *AppStatus) Ready() metav1.Condition { return s.condition(ConditionReady) }

// Healthy returns the Healthy condition, or an empty one.
func (s *AppStatus) Healthy() metav1.Condition { return s.condition(ConditionHealthy) }

// Drifted returns the Drifted condition, or an empty one.
func (s *AppStatus) Drifted() metav1.Condition { return s.condition(ConditionDrifted) }

func (s *AppStatus) condition(conditionType string) metav1.Condition {
	if c := meta.FindStatusCondition(s.Conditions, conditionType); c != nil {
		return *c
	}
	return metav1.Condition{}
}

// ReleaseStatus describes a Helm release.
type ReleaseStatus struct {
	// Status is Helm's status of the release. Where there is no release, it says why.
	// +optional
	Status ReleaseState `json:"status,omitempty"`
	// Reason explains a status other than "deployed".
	// +optional
	Reason string `json:"reason,omitempty"`
	// LastDeployed is when Helm last wrote the release.
	// +optional
	// +nullable
	LastDeployed *metav1.Time `json:"lastDeployed,omitempty"`
}

// ReleaseState is one of Helm's release statuses, or one of the app platform's words for why there is no release.
type ReleaseState string

// The release states that Strata sets or tests for. Helm's other statuses are passed on as they are.
const (
	ReleaseDeployed       ReleaseState = "deployed"
	ReleaseFailed         ReleaseState = "failed"
	ReleasePendingInstall ReleaseState = "pending-install"
	ReleasePendingUpgrade ReleaseState = "pending-upgrade"

	ReleaseNotInstalled          ReleaseState = "not-installed"
	ReleaseAppNotFound           ReleaseState = "app-not-found"
	ReleaseAppVersionNotFound    ReleaseState = "app-version-not-found"
	ReleaseCatalogEmpty          ReleaseState = "catalog-empty"
	ReleaseIndexNotFound         ReleaseState = "index-not-found"
	ReleaseChartPullFailed       ReleaseState = "chart-pull-failed"
	ReleaseConfigMapMergeFailed  ReleaseState = "configmap-merge-failed"
	ReleaseSecretMergeFailed     ReleaseState = "secret-merge-failed"
	ReleaseResourceNotFound      ReleaseState = "resource-not-found"
	ReleaseAlreadyExists         ReleaseState = "already-exists"
	ReleaseInvalidManifest       ReleaseState = "invalid-manifest"
	ReleaseValuesSchemaViolation ReleaseState = "values-schema-violation"
	ReleaseCordoned              ReleaseState = "cordoned"
	ReleaseCordonFailed          ReleaseState = "cordon-failed"
	ReleaseChartCordoned         ReleaseState = "CORDONED"
)

// Chart pins a chart exactly.
type Chart struct {
	// Catalog is where the chart is fetched from.
	Catalog Reference `json:"catalog"`
	// Entry is the chart's name in the catalog, where that differs from Name.
	// +optional
	Entry string `json:"entry,omitempty"`
	// Name is the name in the chart's Chart.yaml.
	Name string `json:"name"`
	// Version is the exact version.
	Version string `json:"version"`
}

// Resolution is what the deployer made of an App's spec and inputs.
type Resolution struct {
	// Inputs is a digest of the versions of the Catalog and values objects that were read.
	// +optional
	Inputs string `json:"inputs,omitempty"`
	// Chart belongs to desiredRevision.
	// +optional
	Chart *Chart `json:"chart,omitempty"`
	// ValuesDifferFrom is the deployed revision, if the App asks for other values or patches than that has.
	// +optional
	ValuesDifferFrom Revision `json:"valuesDifferFrom,omitempty"`
	// Redeploy is a digest of the annotation strata.dev/redeploy.
	// +optional
	Redeploy string `json:"redeploy,omitempty"`
	// RequestedAt is when the App last went from having nothing to change to having a change.
	// +optional
	RequestedAt *metav1.MicroTime `json:"requestedAt,omitempty"`
	// RevisedAt is when that change was last replaced by another.
	// +optional
	RevisedAt *metav1.MicroTime `json:"revisedAt,omitempty"`
	// Problem says why there is no desiredRevision.
	// +optional
	Problem *Problem `json:"problem,omitempty"`
	// AdoptOnly is set while the deployer runs with --adopt-only.
	// +optional
	AdoptOnly bool `json:"adoptOnly,omitempty"`
	// Differences lists, under --adopt-only, how the release differs from desiredRevision: keys, never values.
	// +optional
	Differences []string `json:"differences,omitempty"`
	// Warnings are about the resolution.
	// +optional
	Warnings []Warning `json:"warnings,omitempty"`
}

// Operation is a kind of admitted change.
// +kubebuilder:validation:Enum=Install;Upgrade
type Operation string

// The operations.
const (
	OperationInstall Operation = "Install"
	OperationUpgrade Operation = "Upgrade"
)

// Removal is the scheduler's answer to an App's deletion.
// +kubebuilder:validation:Enum=Uninstall;HandOver
type Removal string

// The removals.
const (
	// RemovalUninstall says that it is the release's turn to be uninstalled.
	RemovalUninstall Removal = "Uninstall"
	// RemovalHandOver leaves the release in place: it is an orphan, or not this App's, or another App claims it.
	RemovalHandOver Removal = "HandOver"
)

// Admission is what the scheduler asks of the deployer.
type Admission struct {
	// At is when admittedRevision was admitted. It is absent if the revision was adopted.
	// +optional
	At *metav1.MicroTime `json:"at,omitempty"`
	// Operation is the kind of change that was admitted.
	// +optional
	Operation Operation `json:"operation,omitempty"`
	// Chart belongs to admittedRevision.
	// +optional
	Chart *Chart `json:"chart,omitempty"`
	// AfterFailure is set if this admission replaced an upgrade that had failed.
	// +optional
	AfterFailure bool `json:"afterFailure,omitempty"`
	// NoWait is set where the App's policy has wait: false.
	// +optional
	NoWait bool `json:"noWait,omitempty"`
	// Gates are the earlier layers to read on the target cluster before the change begins.
	// +optional
	Gates *Gates `json:"gates,omitempty"`
	// Promotion is set if the upgrade has waited for earlier stages.
	// +optional
	Promotion *Promotion `json:"promotion,omitempty"`
	// StartBy is when a ChangeWindow closes, or an earlier stage came to hold the upgrade. One that has not begun by then is decided again.
	// +optional
	StartBy *metav1.MicroTime `json:"startBy,omitempty"`
	// Redeploy is the value of resolution.redeploy that this admission answers, if it answers one.
	// +optional
	Redeploy string `json:"redeploy,omitempty"`
	// MayHold is set where a stage or a ChangeWindow may hold the App's next change, so that it stays Ready.
	// +optional
	MayHold bool `json:"mayHold,omitempty"`
	// Drift is the App's or its policy's, unless that is Ignore. During a pause, Correct is given as Warn.
	// +optional
	Drift Drift `json:"drift,omitempty"`
	// ClusterPaused repeats the pause on the ClusterLayers, so that it outlives that object.
	// +optional
	ClusterPaused bool `json:"clusterPaused,omitempty"`
	// Suspended keeps the deployer from starting an attempt.
	// +optional
	Suspended bool `json:"suspended,omitempty"`
	// RetryAfter changes when another App of the cluster becomes Deployed, which ends a failed App's backoff.
	// +optional
	RetryAfter *metav1.MicroTime `json:"retryAfter,omitempty"`
	// Barrier is written by the scheduler to learn that its watch has caught up. It asks nothing of the deployer.
	// +optional
	Barrier *metav1.MicroTime `json:"barrier,omitempty"`
	// WatchUntil asks the deployer to watch the release's workloads until then.
	// +optional
	WatchUntil *metav1.MicroTime `json:"watchUntil,omitempty"`
	// Removal is set when it is a deleted App's turn to go.
	// +optional
	Removal Removal `json:"removal,omitempty"`
	// LastToGo is set with Removal if no earlier layer is being deleted. The uninstall then does not wait for Pods.
	// +optional
	LastToGo bool `json:"lastToGo,omitempty"`
}

// Installation is what Helm's storage says of a release.
// +kubebuilder:validation:Enum=Absent;Incomplete;Complete
type Installation string

// The states of a release in Helm's storage. Empty means that the storage has not been read yet.
const (
	// InstallationAbsent means that there is no release.
	InstallationAbsent Installation = "Absent"
	// InstallationIncomplete means that the last operation failed or has not finished.
	InstallationIncomplete Installation = "Incomplete"
	// InstallationComplete means that the last operation succeeded.
	InstallationComplete Installation = "Complete"
)

// Delivery is what the deployer found and did on the target cluster.
type Delivery struct {
	// Installation is what Helm's storage says of the release.
	// +optional
	Installation Installation `json:"installation,omitempty"`
	// Owned is set when this App installed or adopted the release.
	// +optional
	Owned bool `json:"owned,omitempty"`
	// Obstacle says why the release cannot be read or taken.
	// +optional
	Obstacle *Problem `json:"obstacle,omitempty"`
	// Fulfilled repeats admission.at once that admission has been delivered.
	// +optional
	Fulfilled *metav1.MicroTime `json:"fulfilled,omitempty"`
	// Progress says what a long operation is waiting for.
	// +optional
	Progress string `json:"progress,omitempty"`
	// Failure is the error of the last attempt.
	// +optional
	Failure string `json:"failure,omitempty"`
	// Untried is set with Failure if the attempt ended before it reached the release, as when the chart cannot be fetched.
	// +optional
	Untried bool `json:"untried,omitempty"`
	// Refusal gives the cause of Failure as data, where it is one that a field of the spec may end.
	// +optional
	Refusal Refusal `json:"refusal,omitzero"`
	// Diagnosis says what keeps a workload or a hook from being ready, once that has lasted some seconds.
	// +optional
	Diagnosis Diagnosis `json:"diagnosis,omitzero"`
	// Warnings are about the last admitted change. Only the first 20 are kept.
	// +optional
	Warnings []Warning `json:"warnings,omitempty"`
	// DeployedAt is when deployedRevision was first seen deployed and ready.
	// +optional
	DeployedAt *metav1.MicroTime `json:"deployedAt,omitempty"`
	// Unhealthy names an object of a complete release that keeps its layer from being stable: it has not been ready
	// yet, has lost any readiness before the layer was stable, or makes the condition Healthy False.
	// +optional
	Unhealthy string `json:"unhealthy,omitempty"`
	// WasReady is set with Unhealthy if the release has been ready. The App then stays Ready.
	// +optional
	WasReady bool `json:"wasReady,omitempty"`
	// RecoveredAt is when the workloads last recovered from being unhealthy.
	// +optional
	RecoveredAt *metav1.MicroTime `json:"recoveredAt,omitempty"`
	// WatchedUntil repeats admission.watchUntil once the workloads have been seen healthy at that time.
	// +optional
	WatchedUntil *metav1.MicroTime `json:"watchedUntil,omitempty"`
	// Held says why the last admission was withdrawn before its change began. It lasts until a reading finds the
	// layer fit, or the layer holds by its own status.
	// +optional
	Held *Hold `json:"held,omitempty"`
	// RecheckAt is written by the deployer of another shard, which has found the release unfit, to have it read again.
	// +optional
	RecheckAt *metav1.MicroTime `json:"recheckAt,omitempty"`
	// Expected answers expectations.
	// +optional
	Expected []ExpectedResource `json:"expected,omitempty"`
	// ClusterID is the UID of the target cluster's namespace kube-system, where that can be read.
	// +optional
	ClusterID types.UID `json:"clusterID,omitempty"`
	// Spent holds the approval and the override that serve no further delivery.
	// +optional
	Spent Consents `json:"spent,omitzero"`
	// Redeployed is the last value of resolution.redeploy that has been answered.
	// +optional
	Redeployed string `json:"redeployed,omitempty"`
	// ReadyNodes is the cluster's count of ready nodes, taken while an upgrade is pending.
	// +optional
	ReadyNodes int32 `json:"readyNodes,omitempty"`
	// Children are the Apps that the release holds.
	// +optional
	Children []Reference `json:"children,omitempty"`
}
