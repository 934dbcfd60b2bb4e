package helmreleases

import (
	"context"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"strata.dev/strata/internal/gating"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/fluxwatch"
)

// Disable removes what ordering has left behind, if the placeholder shows that it has been on. It returns once that is
// done, or ctx ends. The placeholder stays, open, for the gates that a kustomize patch may still add.
func Disable(ctx context.Context, c client.Client, helmReleases *fluxwatch.Cache[*helmv2.HelmRelease], strata string, namespaces []string) {
	awaitKnown(ctx, helmReleases, func(error) {}) // An installation that has never ordered may lack the right.
	placeholder := helmReleases.Get(gating.PlaceholderKey(strata))
	if placeholder == nil || placeholder.Annotations[ordered.OpenAnnotation] == gating.Disabled {
		return
	}
	for delay := time.Duration(0); times.Sleep(ctx, delay); delay = min(2*delay+firstRetry, lastRetry) {
		done, err := gating.OpenAll(ctx, c, strata, namespaces, gating.Disabling)
		if err == nil && done.StillGated == 0 {
			if err = gating.SetPlaceholder(ctx, c, strata, gating.Disabled); err == nil {
				log.FromContext(ctx).Info("HelmReleases are no longer ordered, and their gates are removed")
				return
			}
		}
		log.FromContext(ctx).Error(err, "Cannot remove every gate of the HelmReleases yet; `strata open-gates` does it with your own rights", "stillGated", done.StillGated)
	}
}
