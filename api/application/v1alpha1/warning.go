package v1alpha1

// Warning tells of something that Strata did not do, or did in another way, without failing the App.
//
// +kubebuilder:object:generate=false
type Warning struct {
	// Reason is that of the Warning event: CRDNotApplied, ObjectKept, ClientSideApply, BackendLimit or RangeUnchecked; for an
	// ordered HelmRelease, Ungated, SourceUnheld or ReleaseUnread.
	Reason WarningReason `json:"reason"`
	// Object is the one that the warning is about, if any.
	// +optional
	Object ObjectReference `json:"object,omitzero"`
	// Message names the object, the cause and the way forward.
	Message string `json:"message"`
}

// WarningReason is the kind of a Warning. Later releases may add values.
type WarningReason string

// The reasons of warnings.
const (
	// WarningCRDNotApplied says that a CRD differs from the chart's, and was left alone.
	WarningCRDNotApplied WarningReason = "CRDNotApplied"
	// WarningObjectKept says that an upgrade or an uninstall did not delete an object.
	WarningObjectKept WarningReason = "ObjectKept"
	// WarningClientSideApply says that the release is applied client-side from now on.
	WarningClientSideApply WarningReason = "ClientSideApply"
	// WarningBackendLimit says that the App's backend did what the built-in one would not.
	WarningBackendLimit WarningReason = "BackendLimit"
	// WarningRangeUnchecked says that the repository could not be asked for a newer version.
	WarningRangeUnchecked WarningReason = "RangeUnchecked"
	// WarningUngated says that an ordered HelmRelease lacks its gate.
	WarningUngated WarningReason = "Ungated"
	// WarningSourceUnheld says that the edits of an ordered HelmRelease's source do not wait for it.
	WarningSourceUnheld WarningReason = "SourceUnheld"
	// WarningReleaseUnread says that Strata cannot read an ordered HelmRelease's release, and takes Flux's word for it.
	WarningReleaseUnread WarningReason = "ReleaseUnread"
)

// Refusal says as data why a delivery failed, where a field of the App's spec may end that.
//
// +kubebuilder:object:generate=false
type Refusal struct {
	// Reason is NotOwned, Immutable, Irreplaceable or ClusterValues.
	Reason RefusalReason `json:"reason"`
	// Object is the one that was refused.
	Object ObjectReference `json:"object"`
	// Release is the namespace/name of the release that the object belongs to, if that is another.
	// +optional
	Release string `json:"release,omitempty"`
}

// RefusalReason is the kind of a Refusal. Later releases may add values.
type RefusalReason string

// The reasons of refusals.
const (
	// RefusalNotOwned says that an object of the chart exists, and is not the release's.
	RefusalNotOwned RefusalReason = "NotOwned"
	// RefusalImmutable says that the chart changes a field which cannot change, of an object that could be replaced.
	RefusalImmutable RefusalReason = "Immutable"
	// RefusalIrreplaceable is RefusalImmutable for an object that holds data, and is never replaced.
	RefusalIrreplaceable RefusalReason = "Irreplaceable"
	// RefusalClusterValues says that the chart's schema refuses a key of the implied cluster values.
	RefusalClusterValues RefusalReason = "ClusterValues"
)
