package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// ClusterLayers shows the layers of one target cluster, and holds the scheduler's clocks. Strata writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=clusterlayers,singular=clusterlayers,categories=giantswarm
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Deployed",type=integer,JSONPath=`.status.deployed`
// +kubebuilder:printcolumn:name="Apps",type=integer,JSONPath=`.status.apps`
// +kubebuilder:printcolumn:name="Layer",type=string,JSONPath=`.status.currentLayer`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Stalled",type=string,JSONPath=`.status.conditions[?(@.type=="Stalled")].status`
// +kubebuilder:printcolumn:name="Paused",type=string,JSONPath=`.metadata.annotations.strata\.dev/paused`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type ClusterLayers struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Status ClusterLayersStatus `json:"status,omitzero"`
}

// Paused reports whether the cluster is paused. A ClusterLayers that is nil is not.
func (c *ClusterLayers) Paused() bool {
	return c != nil && c.Annotations[appv1.PausedAnnotation] == "true"
}

// ClusterLayersList is a list of ClusterLayers.
//
// +kubebuilder:object:root=true
type ClusterLayersList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterLayers `json:"items"`
}

// The condition types of a ClusterLayers.
const (
	// ConditionReady is True when every layer is stable: the cluster is up.
	ConditionReady = "Ready"
	// ConditionStalled is True when a layer has held something for --stall-after. It opens nothing.
	ConditionStalled = "Stalled"
)

// ReasonDeadlock is the reason of either condition while only a change of a policy or an App can end the cluster's wait.
const ReasonDeadlock = "Deadlock"

// The reasons of Ready that speak of the members' condition Healthy.
const (
	// ReasonDegraded goes with False. A layer is Degraded, which need not be the current one.
	ReasonDegraded = string(LayerDegraded)
	// ReasonUnobserved goes with Unknown. Every layer was stable when it was last seen.
	ReasonUnobserved = appv1.ReasonUnobserved
)

// ClusterLayersStatus is the state of one cluster. Its size does not grow with the number of Apps.
// ---
// It is always written whole, so the API server need not track an owner for each field.
// +structType=atomic
type ClusterLayersStatus struct {
	// Apps is the number of members of all layers.
	// +optional
	Apps int32 `json:"apps"`
	// Deployed is how many of them are Deployed.
	// +optional
	Deployed int32 `json:"deployed"`
	// CurrentLayer is the first layer that is not stable.
	// +optional
	CurrentLayer string `json:"currentLayer,omitempty"`
	// Layers lists the layers that have members, expect some, or have a past to remember, earliest first.
	// +optional
	Layers []LayerStatus `json:"layers,omitempty"`
	// Rollout is present from when an App has a change to make until none has, and every delay is served.
	// +optional
	Rollout RolloutTimes `json:"rollout,omitzero"`
	// LastRollout is the latest that has ended and deployed something.
	// +optional
	LastRollout RolloutTimes `json:"lastRollout,omitzero"`
	// Clocks are the scheduler's memory of the cluster as a whole.
	// +optional
	Clocks ClusterClocks `json:"clocks,omitzero"`
	// Settings repeats the controller's flags, so that the command line reaches the same decisions.
	// +optional
	Settings Settings `json:"settings,omitzero"`
	// Conditions are Ready and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// RolloutTimes are what the Apps' statuses forget of a rollout. No decision rests on them.
type RolloutTimes struct {
	// Start is when the scheduler saw the first change. One that is paused, or awaits approval, a stage or a window, does not count yet.
	// +optional
	Start metav1.MicroTime `json:"start,omitzero"`
	// LastRequest is when the last of its changes was asked for.
	// +optional
	LastRequest metav1.MicroTime `json:"lastRequest,omitzero"`
	// End is when the last App was Deployed, or the last delay ran out.
	// +optional
	End metav1.MicroTime `json:"end,omitzero"`
	// Readmitted holds the first few Apps whose change was replaced while under way, as by the fix of a failure.
	// +optional
	// +kubebuilder:validation:MaxItems=10
	Readmitted []FirstAdmission `json:"readmitted,omitempty"`
}

// FirstAdmission is when an App was first admitted in a rollout.
type FirstAdmission struct {
	// App is a member of a layer.
	App appv1.Reference `json:"app"`
	// At is what the App's admission.at was then.
	At metav1.MicroTime `json:"at"`
}

// FirstAdmission returns when a readmitted App was first admitted, and the zero time for any other.
func (r *RolloutTimes) FirstAdmission(app types.NamespacedName) time.Time {
	for _, first := range r.Readmitted {
		if first.App.Namespace == app.Namespace && first.App.Name == app.Name {
			return first.At.UTC()
		}
	}
	return time.Time{}
}

// LayerState is how far a layer has come.
// +kubebuilder:validation:Enum=Empty;Waiting;Deploying;Failed;Stabilising;Stable;Degraded
type LayerState string

// The states of a layer.
const (
	// LayerEmpty has no members and expects none. It is skipped.
	LayerEmpty LayerState = "Empty"
	// LayerWaiting has members that are held, or lacks something that it expects.
	LayerWaiting LayerState = "Waiting"
	// LayerDeploying has members under way.
	LayerDeploying LayerState = "Deploying"
	// LayerFailed has a member that is Failed or Invalid, or a policy that cannot be read.
	LayerFailed LayerState = "Failed"
	// LayerStabilising is Deployed and serving its delay.
	LayerStabilising LayerState = "Stabilising"
	// LayerStable holds nothing.
	LayerStable LayerState = "Stable"
	// LayerDegraded has a member that was Deployed and is not Healthy.
	LayerDegraded LayerState = "Degraded"
)

// LayerStatus is the state of one layer on one cluster.
type LayerStatus struct {
	// Name is the name of the layer's first policy, or "unassigned".
	Name string `json:"name"`
	// Priority is absent in the layer "unassigned".
	// +optional
	Priority *int32 `json:"priority,omitempty"`
	// State is how far the layer has come.
	State LayerState `json:"state"`
	// Apps is the number of members.
	Apps int32 `json:"apps"`
	// Deployed is how many members are Deployed.
	Deployed int32 `json:"deployed"`
	// Failed is how many members are Failed or Invalid.
	// +optional
	Failed int32 `json:"failed,omitempty"`
	// Unhealthy is how many members were Deployed and are not Healthy.
	// +optional
	Unhealthy int32 `json:"unhealthy,omitempty"`
	// Blockers names the first few things that keep the layer from being stable.
	// +optional
	// +kubebuilder:validation:MaxItems=10
	Blockers []string `json:"blockers,omitempty"`
	// WaitingFor is Blockers as data.
	// +optional
	// +kubebuilder:validation:MaxItems=10
	WaitingFor []appv1.Blocker `json:"waitingFor,omitempty"`
	// StableAt is when the layer became stable, or will if nothing breaks.
	// +optional
	StableAt *metav1.MicroTime `json:"stableAt,omitempty"`
	// Expired is set once maxWait has passed: the layer holds nothing until it is next stable.
	// +optional
	Expired bool `json:"expired,omitempty"`
	// Clocks are the scheduler's memory of the layer.
	// +optional
	Clocks LayerClocks `json:"clocks,omitzero"`
}

// Roster stands for a set of Apps in constant space.
type Roster struct {
	// Digest changes with any member.
	// +optional
	Digest int64 `json:"digest,omitempty"`
	// Count is the number of members.
	// +optional
	Count int32 `json:"count,omitempty"`
	// Latest is the newest of the members' timestamps.
	// +optional
	Latest metav1.MicroTime `json:"latest,omitzero"`
}

// LayerClocks are what the scheduler remembers of a layer. Losing them can only lengthen a wait.
type LayerClocks struct {
	// DeployedSince is when the stabilisation delay began. It is absent while a member is not Deployed.
	// +optional
	DeployedSince metav1.MicroTime `json:"deployedSince,omitzero"`
	// Members are the Deployed members that DeployedSince speaks of.
	// +optional
	Members Roster `json:"members,omitzero"`
	// UnstableSince is when maxWait began. It is absent while the layer is stable.
	// +optional
	UnstableSince metav1.MicroTime `json:"unstableSince,omitzero"`
	// LastStable is when the layer last became stable.
	// +optional
	LastStable metav1.MicroTime `json:"lastStable,omitzero"`
	// Bootstrapped is set once the layer has been stable with members.
	// +optional
	Bootstrapped bool `json:"bootstrapped,omitempty"`
	// ClusterID is the target cluster that DeployedSince, UnstableSince and Bootstrapped speak of.
	// +optional
	ClusterID types.UID `json:"clusterID,omitempty"`
	// Leaving is set while a member that held the layer is being deleted.
	// +optional
	Leaving bool `json:"leaving,omitempty"`
	// Left is when the last such member was gone. It is absent once the settle window has passed.
	// +optional
	Left metav1.MicroTime `json:"left,omitzero"`
	// HoldingSince is when the layer began to hold something.
	// +optional
	HoldingSince metav1.MicroTime `json:"holdingSince,omitzero"`
	// TurnSince is when the cluster got its turn to upgrade this layer.
	// +optional
	TurnSince metav1.MicroTime `json:"turnSince,omitzero"`
	// TurnEnded is when the cluster lost its turn before the layer was stable.
	// +optional
	TurnEnded metav1.MicroTime `json:"turnEnded,omitzero"`
	// TurnExpired is set if it lost the turn to maxWait, which sends it to the back of the queue.
	// +optional
	TurnExpired bool `json:"turnExpired,omitempty"`
}

// ClusterClocks are what the scheduler remembers of a cluster. Losing them can only lengthen a wait.
type ClusterClocks struct {
	// Digest stands for the Apps, their inputs and the policies as last seen.
	// +optional
	Digest int64 `json:"digest,omitempty"`
	// LastChange is when Digest last changed.
	// +optional
	LastChange metav1.MicroTime `json:"lastChange,omitzero"`
	// ChangingSince is when the present run of changes began. It is absent once they have stopped.
	// +optional
	ChangingSince metav1.MicroTime `json:"changingSince,omitzero"`
	// Deleting are the Apps that are being deleted.
	// +optional
	Deleting Roster `json:"deleting,omitzero"`
	// LastDeletion is when an App last joined them.
	// +optional
	LastDeletion metav1.MicroTime `json:"lastDeletion,omitzero"`
}

// Settings are the controller's flags that bear on scheduling.
type Settings struct {
	// Namespace is --namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// TrustedNamespaces is --trusted-namespaces.
	// +optional
	TrustedNamespaces []string `json:"trustedNamespaces,omitempty"`
	// AppSelector is --app-selector.
	// +optional
	AppSelector string `json:"appSelector,omitempty"`
	// WatchNamespaces is --watch-namespaces, with Namespace added. It is empty if all namespaces are watched.
	// +optional
	WatchNamespaces []string `json:"watchNamespaces,omitempty"`
	// OrderHelmReleases is --order-helmreleases.
	// +optional
	OrderHelmReleases bool `json:"orderHelmReleases,omitempty"`
	// LeaderElect is --leader-elect. The Leases in Namespace then say whether the controller runs.
	// +optional
	LeaderElect bool `json:"leaderElect,omitempty"`
	// Settle is --settle.
	// +optional
	Settle metav1.Duration `json:"settle,omitzero"`
	// StallAfter is --stall-after.
	// +optional
	StallAfter metav1.Duration `json:"stallAfter,omitzero"`
}
