package operations

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/backend"
)

// Suspend keeps the App's backend from retrying by itself. It returns once that is done, or ctx ends.
func (r *Runner) Suspend(ctx context.Context, app *appv1.App) {
	at := r.Accepted(app)
	suspender, ok := r.Backends[at.Backend].(backend.Suspender)
	if !ok {
		return
	}
	unlock, err := r.lock(ctx, app, at)
	if err != nil {
		return
	}
	defer unlock()
	for retry := (delivery.Backoff{}); times.Sleep(ctx, time.Until(retry.Until)); retry.Fail(time.Now(), delivery.ClusterBackoff) {
		err := suspender.Suspend(ctx, r.Release(app, at))
		if err == nil || ctx.Err() != nil {
			return
		}
		log.FromContext(ctx).Error(err, "Cannot stop the backend's retries; will try again", "app", client.ObjectKeyFromObject(app).String())
	}
}
