package flux

import (
	"context"
	"fmt"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/acl"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/revision"
)

// phase is what a Flux object's status says of its current spec.
type phase string

const (
	// working: Flux is on it, or has yet to begin.
	working phase = "working"
	// awaitingSource: helm-controller does not see the chart yet. A healthy rollout may pass through this.
	awaitingSource phase = "awaitingSource"
	// blocked: Flux cannot begin, for another reason. If that lasts, it is a failure.
	blocked phase = "blocked"
	failed  phase = "failed"
	done    phase = "done"
)

type progress struct {
	phase   phase
	message string
}

// releaseProgress reads a HelmRelease whose spec asks for the chart.
//
// helm-controller writes conditions, history and observedGeneration in separate requests, and stamps a condition
// with the generation at the time of writing. So no single field can be trusted.
func releaseProgress(hr *helmv2.HelmRelease, chart, version string) progress {
	ready := currentReady(hr.Status.Conditions, hr.Generation)
	switch {
	case ready == nil:
		return progress{working, "helm-controller has not taken it up yet"}
	case ready.Status == metav1.ConditionUnknown && meta.FindStatusCondition(hr.Status.Conditions, fluxmeta.ReconcilingCondition) == nil:
		// helm-controller has finished. If it failed to write an install's result, Ready stays Unknown until the next upgrade.
		return readyProgress(hr, chart, version)
	case ready.Status == metav1.ConditionUnknown, ready.Reason == fluxmeta.HealthCheckCanceledReason:
		return progress{working, ready.Message}
	case ready.Status == metav1.ConditionTrue:
		return readyProgress(hr, chart, version)
	case ready.Reason == "SourceNotReady",
		ready.Reason == helmv2.ArtifactFailedReason && strings.Contains(ready.Message, "Source"):
		return progress{awaitingSource, ready.Message}
	case ready.Reason == acl.AccessDeniedReason:
		return progress{blocked, ready.Message + "; Strata needs helm-controller to run without --no-cross-namespace-refs, " +
			"and for a catalog that has no index, with --feature-gates=ExternalArtifact=true"}
	case ready.Reason != helmv2.InstallFailedReason && ready.Reason != helmv2.UpgradeFailedReason:
		return progress{blocked, ready.Message}
	case hr.Status.LastAttemptedGeneration != hr.Generation:
		return progress{working, "helm-controller is finishing an earlier revision"}
	case strings.HasSuffix(ready.Message, context.Canceled.Error()):
		// This is written before HealthCheckCanceled is. helm-controller goes on by itself.
		return progress{working, "helm-controller has interrupted its wait, and starts again"}
	}
	// A chart that fails to render never advances observedGeneration.
	return progress{failed, ready.Message}
}

func readyProgress(hr *helmv2.HelmRelease, chart, version string) progress {
	newest, reconciling := newestEntry(hr), meta.FindStatusCondition(hr.Status.Conditions, fluxmeta.ReconcilingCondition)
	switch {
	case reconciling != nil && reconciling.Reason == fluxmeta.ProgressingWithRetryReason && reconciling.ObservedGeneration == hr.Generation:
		// helm-controller has succeeded, and then found a newer revision. It would look again only after retryInterval.
		return progress{failed, "someone else has changed the release meanwhile, as `helm rollback` does"}
	case hr.Status.ObservedGeneration != hr.Generation, reconciling != nil && reconciling.Status == metav1.ConditionTrue:
		return progress{working, "helm-controller is recording the result"}
	case newest == nil:
		return progress{blocked, "Flux reports success, but no release"}
	case newest.Status != string(appv1.ReleaseDeployed), newest.ChartName != chart,
		revision.CanonicalVersion(newest.ChartVersion) != revision.CanonicalVersion(version):
		return progress{blocked, fmt.Sprintf("Flux reports %s@%s as %s, but %s@%s was admitted",
			newest.ChartName, newest.ChartVersion, newest.Status, chart, version)}
	}
	return progress{phase: done}
}

// newestEntry is History.Latest without its sorting in place, which would modify a shared object.
func newestEntry(hr *helmv2.HelmRelease) *helmv2.Snapshot {
	var newest *helmv2.Snapshot
	for _, entry := range hr.Status.History {
		if entry != nil && (newest == nil || entry.Version > newest.Version) {
			newest = entry
		}
	}
	return newest
}

// chartProgress calls a HelmChart done when helm-controller would use it.
func chartProgress(chart *sourcev1.HelmChart) progress {
	if chart.Status.Artifact != nil && chart.Status.ObservedGeneration == chart.Generation &&
		!meta.IsStatusConditionTrue(chart.Status.Conditions, fluxmeta.StalledCondition) {
		return progress{phase: done}
	}
	// NoSourceArtifact only says that the repository's index is still on its way.
	ready := currentReady(chart.Status.Conditions, chart.Generation)
	if ready != nil && ready.Status == metav1.ConditionFalse && ready.Reason != "NoSourceArtifact" {
		return progress{failed, ready.Message}
	}
	return progress{working, "source-controller has not fetched the chart yet"}
}

// repositoryFailure returns why the index could not be fetched, or "".
func repositoryFailure(repository *sourcev1.HelmRepository) string {
	if ready := currentReady(repository.Status.Conditions, repository.Generation); ready != nil && ready.Status == metav1.ConditionFalse {
		return ready.Message
	}
	return ""
}

func currentReady(conditions []metav1.Condition, generation int64) *metav1.Condition {
	if ready := meta.FindStatusCondition(conditions, fluxmeta.ReadyCondition); ready != nil && ready.ObservedGeneration == generation {
		return ready
	}
	return nil
}
