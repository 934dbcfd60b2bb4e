package ordered

import (
	"cmp"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/revision"
)

// Newest returns the last Helm revision that Flux has recorded, or an empty one.
func (r Release) Newest() *helmv2.Snapshot {
	newest := &helmv2.Snapshot{}
	for _, entry := range r.Status.History {
		if entry != nil && entry.Version > newest.Version {
			newest = entry
		}
	}
	return newest
}

func (r Release) ready() *metav1.Condition {
	return cmp.Or(meta.FindStatusCondition(r.Status.Conditions, fluxmeta.ReadyCondition), &metav1.Condition{})
}

// Delivered returns the revision that Flux's status shows as delivered, or "" if it shows none.
func (r Release) Delivered() appv1.Revision {
	if r.Source.fetched() && r.deliveredAt(r.Generation) {
		return r.Revision()
	}
	if generation, opened := r.Opened(); r.deliveredAt(generation) {
		return opened
	}
	return ""
}

// deliveredAt reports whether Flux has delivered that generation with the source's present artifact. That stays so
// while a gate holds a later one. helm-controller writes its conditions apart from the rest, so no one field will do.
func (r Release) deliveredAt(generation int64) bool {
	s, ready, newest := &r.Status, r.ready(), r.Newest()
	return s.ObservedGeneration >= generation && r.attemptedAt(generation) && !r.Failed() &&
		(ready.Status == metav1.ConditionTrue || ready.Reason == helmv2.DependencyNotReadyReason) &&
		newest.Status == string(appv1.ReleaseDeployed) && revision.CanonicalVersion(newest.ChartVersion) == revision.CanonicalVersion(s.LastAttemptedRevision)
}

// attemptedAt reports whether Flux's last attempt was at that generation and the source's present artifact.
func (r Release) attemptedAt(generation int64) bool {
	switch s := &r.Status; {
	case s.LastAttemptedGeneration != generation, r.Source == nil:
		return s.LastAttemptedGeneration == generation
	case r.Source.Kind == sourcev1.HelmChartKind:
		return r.Source.artifact == s.LastAttemptedRevision
	default:
		return strings.HasSuffix(r.Source.artifact, s.LastAttemptedRevisionDigest)
	}
}

// Begun reports whether Flux has gone through the gate since that was opened for the revision. It can wait for a source
// or a dependency for any length of time.
func (r Release) Begun(admitted appv1.Revision) bool {
	generation, opened := r.Opened()
	return opened == admitted && (r.attemptedAt(generation) || r.ready().Status == metav1.ConditionUnknown)
}

// Failed reports whether Flux's last install, upgrade or test has failed, whether or not it was remediated.
func (r Release) Failed() bool {
	return meta.IsStatusConditionFalse(r.Status.Conditions, helmv2.ReleasedCondition) ||
		meta.IsStatusConditionFalse(r.Status.Conditions, helmv2.TestSuccessCondition) && r.ready().Status != metav1.ConditionTrue && !r.ignoresTests()
}

func (r Release) ignoresTests() bool {
	ignore, remediation := r.GetTest().IgnoreFailures, r.GetActiveRemediation()
	return ignore && remediation == nil || remediation != nil && remediation.MustIgnoreTestFailures(ignore)
}

// Phase is how far an admitted revision has come.
type Phase int

// The phases.
const (
	// Waiting for Flux.
	Waiting Phase = iota
	// Closed has only its gate left to open.
	Closed
	// Done has been delivered, and Failed has not.
	Done
	Failed
	// Superseded can no longer be delivered, because the HelmRelease asks for another.
	Superseded
)

// Progress is a Phase, with what it waits for or has failed with.
type Progress struct {
	Phase   Phase
	Message string
}

// waits are the reasons of Ready=False that every rollout may pass through.
var waits = []string{helmv2.DependencyNotReadyReason, helmv2.ArtifactFailedReason, fluxmeta.HealthCheckCanceledReason, "SourceNotReady"}

// ProgressOf says how far Flux is with an admitted revision. users are the ordered HelmReleases of its source.
func (r Release) ProgressOf(admitted appv1.Revision, users []Release, trust placement.Trust) Progress {
	_, opened := r.Opened()
	ready := r.ready()
	if r.Revision() != admitted {
		switch {
		case r.Delivered() == admitted:
			return Progress{Phase: Done}
		case opened == admitted && ready.Status == metav1.ConditionUnknown && !r.Spec.Suspend:
			return Progress{Waiting, ready.Message}
		}
		return Progress{Phase: Superseded}
	}
	switch {
	case r.Spec.Suspend && r.Delivered() == admitted:
		return Progress{Phase: Done}
	case r.Spec.Suspend:
		return Progress{Waiting, "the HelmRelease is suspended"}
	case r.Pending() || !r.IsOpen():
		return r.sourceProgress(users, trust)
	case r.Status.LastHandledReconcileAt != r.Annotations[fluxmeta.ReconcileRequestAnnotation] && ready.Status != metav1.ConditionUnknown,
		ready.ObservedGeneration != r.Generation:
		return Progress{Waiting, "helm-controller has not taken it up yet"}
	case ready.Status == metav1.ConditionTrue && r.Delivered() == admitted:
		return Progress{Phase: Done}
	case ready.Status == metav1.ConditionTrue:
		return Progress{Waiting, "helm-controller is recording the result"}
	case ready.Status == metav1.ConditionUnknown, slices.Contains(waits, ready.Reason):
		return Progress{Waiting, ready.Message}
	}
	// After a remediation, Ready speaks of that and not of the cause.
	if released := meta.FindStatusCondition(r.Status.Conditions, helmv2.ReleasedCondition); released != nil && released.Status == metav1.ConditionFalse &&
		meta.FindStatusCondition(r.Status.Conditions, helmv2.RemediatedCondition) != nil {
		return Progress{Failed, released.Message + "; " + ready.Message}
	}
	return Progress{Failed, ready.Message}
}

// sourceProgress keeps the gate closed until the source holds the admitted chart, and its next edit would be held.
func (r Release) sourceProgress(users []Release, trust placement.Trust) Progress {
	source := r.Source
	if source.fetched() && (!r.MayHoldSource(trust) || source.Labels[OrderedByLabel] != "") {
		return Progress{Phase: Closed}
	}
	name, ready := source.Key().String(), meta.FindStatusCondition(source.conditions, fluxmeta.ReadyCondition)
	switch plan := PlanSource(source, users, trust); {
	case source.Held() && plan.WaitsFor != nil && !r.SpeaksForSource(trust):
		return Progress{Waiting, name + " is held for another HelmRelease that refers to it"}
	case source.Held() && plan.WaitsFor != nil:
		return Progress{Waiting, name + " is held until helm-controller has finished with HelmRelease " + plan.WaitsFor.Name + ", and seen its gate closed"}
	case source.Held(), source.fetched():
		return Progress{Waiting, "Strata has yet to write " + name}
	case source.Suspended:
		return Progress{Waiting, name + " is suspended"}
	case ready != nil && ready.Status == metav1.ConditionFalse && ready.ObservedGeneration == source.Generation && ready.Reason != "NoSourceArtifact":
		return Progress{Failed, name + ": " + ready.Message}
	}
	return Progress{Waiting, "source-controller has not fetched " + name + " yet"}
}
