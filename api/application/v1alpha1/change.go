package v1alpha1

import (
	"crypto/sha256"
	"encoding/hex"
)

// OnFailure says what becomes of an upgrade that fails.
// +kubebuilder:validation:Enum=Retry;Rollback
type OnFailure string

// The answers to a failure.
const (
	// OnFailureRetry retries the upgrade for ever.
	OnFailureRetry OnFailure = "Retry"
	// OnFailureRollback deploys the last good revision in its place.
	OnFailureRollback OnFailure = "Rollback"
)

// Drift says what is done about objects that differ from their release's manifest.
// +kubebuilder:validation:Enum=Ignore;Warn;Correct
type Drift string

// The answers to drift.
const (
	DriftIgnore  Drift = "Ignore"
	DriftWarn    Drift = "Warn"
	DriftCorrect Drift = "Correct"
)

// Patch is a kustomize patch of the rendered chart.
type Patch struct {
	// Target selects the objects to patch. A strategic merge patch without one names its object itself.
	// +optional
	Target PatchTarget `json:"target,omitzero"`
	// Patch is a strategic merge patch or a JSON 6902 patch, in YAML or JSON.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=65536
	Patch string `json:"patch"`
}

// PatchTarget selects the objects that meet every field that is set. All but the selectors are regular expressions.
//
// +kubebuilder:object:generate=false
// +kubebuilder:validation:MinProperties=1
type PatchTarget struct {
	// Group of the objects.
	// +optional
	Group string `json:"group,omitempty"`
	// Version of the objects.
	// +optional
	Version string `json:"version,omitempty"`
	// Kind of the objects.
	// +optional
	Kind string `json:"kind,omitempty"`
	// Namespace of the objects, as the chart renders it.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name of the objects.
	// +optional
	Name string `json:"name,omitempty"`
	// AnnotationSelector is a label selector, which is matched against the objects' annotations.
	// +optional
	AnnotationSelector string `json:"annotationSelector,omitempty"`
	// LabelSelector is matched against the objects' labels.
	// +optional
	LabelSelector string `json:"labelSelector,omitempty"`
}

// LastGood is the revision that a failed upgrade is rolled back to.
type LastGood struct {
	// Revision has its values kept in a snapshot.
	Revision Revision `json:"revision"`
	// Chart belongs to Revision.
	Chart Chart `json:"chart"`
}

// RolledBack is an upgrade that has been given up.
type RolledBack struct {
	// Revision is not tried again until a redeploy is asked for.
	Revision Revision `json:"revision"`
	// Version is that of its chart.
	// +optional
	Version string `json:"version,omitempty"`
	// Cause is the error of the upgrade, or what made it unhealthy.
	Cause string `json:"cause"`
	// Diagnosis is what its Pods said.
	// +optional
	Diagnosis Diagnosis `json:"diagnosis,omitzero"`
}

// Promotion is what an upgrade rests on in earlier stages.
type Promotion struct {
	// Apps are the first of those that have soaked it. The deployer reads them on their clusters before the upgrade begins.
	// +kubebuilder:validation:MaxItems=10
	Apps []Reference `json:"apps"`
}

// RedeployRequest returns a digest of the annotation strata.dev/redeploy that fits into a label, or "" if there is none.
func (a *App) RedeployRequest() string {
	asked := a.Annotations[RedeployAnnotation]
	if asked == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(asked))
	return hex.EncodeToString(sum[:8])
}
