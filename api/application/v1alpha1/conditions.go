package v1alpha1

// The condition types of an App.
const (
	// ConditionReady is True when the App is Deployed.
	ConditionReady = "Ready"
	// ConditionHealthy says whether the release and its objects are well on the target cluster now. It is absent
	// until there is a release, and where waiting is off.
	ConditionHealthy = "Healthy"
	// ConditionDrifted says whether objects differ from the deployed manifest. It is absent until one has.
	ConditionDrifted = "Drifted"
	// ConditionUpgradePending is True while a change awaits approval, an earlier stage or a ChangeWindow.
	ConditionUpgradePending = "UpgradePending"
	// ConditionDependencyIgnored is True while a depends-on annotation names an App that is not in an earlier layer.
	ConditionDependencyIgnored = "DependencyIgnored"
)

// Reason is the reason of an App's Ready condition.
type Reason string

// The reasons of Ready. Only ReasonDeployed goes with the status True.
const (
	ReasonDeployed             Reason = "Deployed"
	ReasonWaitingForLayer      Reason = "WaitingForLayer"
	ReasonStabilising          Reason = "Stabilising"
	ReasonSettling             Reason = "Settling"
	ReasonWaitingForBatch      Reason = "WaitingForBatch"
	ReasonWaitingForDependency Reason = "WaitingForDependency"
	ReasonWaitingForCluster    Reason = "WaitingForCluster"
	ReasonDeploying            Reason = "Deploying"
	ReasonPaused               Reason = "Paused"
	ReasonDeleting             Reason = "Deleting"
	ReasonFailed               Reason = "Failed"
	ReasonInvalid              Reason = "Invalid"
	ReasonConflict             Reason = "Conflict"
	ReasonRolledBack           Reason = "RolledBack"
)

// IsTrouble reports whether the reason needs someone's attention, as opposed to being an ordinary wait.
func (r Reason) IsTrouble() bool {
	return r == ReasonFailed || r == ReasonInvalid || r == ReasonConflict || r == ReasonRolledBack
}

// The reasons of Healthy.
const (
	// ReasonHealthy goes with True.
	ReasonHealthy = "Healthy"
	// ReasonUnhealthy and ReasonReleaseGone go with False.
	ReasonUnhealthy   = "Unhealthy"
	ReasonReleaseGone = "ReleaseGone"
	// ReasonUnobserved goes with Unknown.
	ReasonUnobserved = "Unobserved"
)

// The reasons of UpgradePending.
const (
	ReasonAwaitingApproval = "AwaitingApproval"
	ReasonWaitingForStage  = "WaitingForStage"
	ReasonWaitingForWindow = "WaitingForWindow"
)

// The reasons of Drifted.
const (
	// ReasonDrifted goes with True.
	ReasonDrifted = "Drifted"
	// ReasonNoDrift and ReasonDriftCorrected go with False.
	ReasonNoDrift        = "NoDrift"
	ReasonDriftCorrected = "DriftCorrected"
	// ReasonDriftUnchecked goes with Unknown.
	ReasonDriftUnchecked = "DriftUnchecked"
)
